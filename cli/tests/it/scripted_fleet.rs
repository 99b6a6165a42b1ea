//! A real coordinator and builder, with devices that answer by a script, to stand for any GPU.

use archsweep_agent::{
    Agent, Settings,
    runner::{Finished, Job, Runner},
};
use archsweep_launcher::Array;
use archsweep_model::{
    Capability, Device, DeviceClass, DeviceKind, Digest, Outcome, OutputResult, Release, Status,
};
use archsweep_store::Home;
use archsweep_testkit::{Background, Site, Swept, wait_until};
use archsweep_toolchain::Search;
use tokio::{runtime::Runtime, sync::mpsc};
use tokio_util::sync::CancellationToken;

/// The byte that fills a device's outputs. With `None`, its cells never end.
pub type Script = fn(Capability) -> Option<u8>;

pub const AGREEING: Script = |_| Some(1);

pub struct ScriptedFleet {
    pub site: Site,
    pub url: String,
    devices: Runtime,
    _servers: [Background; 2],
}

impl ScriptedFleet {
    pub fn start(capabilities: &str, script: Script) -> Self {
        let site = crate::site();
        let (coordinator, url) = site.coordinator("wait_for_agents = '0s'");
        let builder = site.agent("builder", &url, "", "");
        let devices = connect(&site, &url, capabilities, script);
        let site = site.set("ARCHSWEEP_COORDINATOR", &url);
        wait_until("both agents join", || {
            let listed = site.run("fleet").expect(0, "").stdout.clone();
            listed.contains("Scripted") && listed.contains("12.4")
        });
        Self { site, url, devices, _servers: [builder, coordinator] }
    }

    /// The devices' agent leaves, and one with these devices joins.
    pub fn replace_devices(&mut self, capabilities: &str, script: Script) {
        self.devices = connect(&self.site, &self.url, capabilities, script);
        wait_until("only those devices are on offer", || {
            let listed = self.site.run("fleet").stdout;
            listed.matches("Scripted").count() == capabilities.split_whitespace().count()
        });
    }

    pub fn sweep(&self, matrix: &str, cases: &str) -> Swept {
        crate::write_suite(&self.site, matrix, cases);
        self.site.sweep("run suite.toml")
    }
}

fn connect(site: &Site, url: &str, capabilities: &str, script: Script) -> Runtime {
    let home = Home::at(site.path("node"));
    let settings = Settings {
        cache_bytes: None,
        coordinator: url.to_owned(),
        token: site.token(),
        search: Search::from_env(home.path(), crate::BINARY.into()),
        home,
        helper: crate::BINARY.into(),
        build_slots: Some(0),
        gpus: false,
    };
    let runtime = Runtime::new().unwrap();
    runtime.block_on(async {
        let mut agent = Agent::start(settings).await.unwrap();
        for capability in capabilities.split_whitespace() {
            agent.add_runner(runner(capability.parse().unwrap(), script));
        }
        tokio::spawn(agent.serve(CancellationToken::new()));
    });
    runtime
}

fn runner(capability: Capability, script: Script) -> Runner {
    let class = DeviceClass {
        kind: DeviceKind::Gpu,
        compute_capability: capability,
        name: format!("Scripted {capability}"),
        driver: "580.1".to_owned(),
        driver_cuda: Release::new(13, 0),
    };
    let uuid = format!("GPU-{capability}");
    let device = Device {
        class,
        uuid,
        host: "node".to_owned(),
        memory_bytes: 1 << 30,
        platform: None,
        details: Default::default(),
    };
    let (jobs, mut queue) = mpsc::unbounded_channel::<Job>();
    let (answers, finished) = mpsc::channel(1);
    tokio::spawn(async move {
        while let Some(job) = queue.recv().await {
            let _ = answers.send(answer(job, script(capability)).await).await;
        }
    });
    Runner { device, jobs, finished, loans: None }
}

async fn answer(job: Job, byte: Option<u8>) -> Finished {
    let mut outcome = Outcome::without_output(Status::NotRun, "cancelled");
    let mut arrays = Vec::new();
    if let Some(byte) = byte {
        (outcome.status, outcome.reason) = (Status::Ok, None);
        for (_, buffer) in job.execution.launch.outputs() {
            let bytes = vec![byte; buffer.bytes() as usize];
            outcome
                .outputs
                .push(OutputResult { digests: vec![Digest::of(&bytes)], unwritten: None });
            arrays.push((Digest::of(&bytes), Array::Memory(bytes)));
        }
    } else {
        job.cancel.cancelled().await;
    }
    Finished { id: job.id, outcome, arrays }
}
