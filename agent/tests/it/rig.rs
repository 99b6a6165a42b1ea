//! A real agent with a home of its own, and devices whose answers a test writes.

use std::{env, path::Path, sync::Arc};

use archsweep_agent::{
    Agent, AgentError, Settings,
    runner::{Finished, Job, Runner},
};
use archsweep_launcher::Array;
use archsweep_model::{
    Buffer, Capability, Device, DeviceClass, DeviceKind, Digest, ElementType, Execution, Init,
    Outcome, OutputResult, Release,
};
use archsweep_proto::messages::{Assign, CellTask, ToAgent};
use archsweep_store::{Blobs, Home};
use archsweep_toolchain::Search;
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{
    peer::{Peer, TOKEN, soon},
    scripted,
};

pub const UUID: &str = "scripted-0";

/// An agent with no GPU and no toolkit.
pub fn settings(address: &str, home: &Path) -> Settings {
    let tests = env::current_exe().unwrap();
    let helper = tests.ancestors().nth(2).unwrap().join("examples/agent_helper");
    let install_dir = home.join("toolkits");
    Settings {
        coordinator: address.to_owned(),
        token: TOKEN.to_owned(),
        home: Home::at(home.to_owned()),
        search: Search { install_dir, system: false, ..Search::from_env(home, helper.clone()) },
        helper,
        cache_bytes: None,
        build_slots: Some(1),
        gpus: false,
    }
}

pub struct Serving {
    stop: CancellationToken,
    task: JoinHandle<Result<(), AgentError>>,
}

impl Serving {
    pub fn start(agent: Agent) -> Self {
        let stop = CancellationToken::new();
        Self { task: tokio::spawn(agent.serve(stop.clone())), stop }
    }

    pub async fn ended(self) -> Result<(), AgentError> {
        soon(self.task).await.unwrap()
    }

    pub async fn stop(self) {
        self.stop.cancel();
        self.ended().await.unwrap();
    }
}

/// The far end of a runner.
pub struct Scripted {
    pub jobs: mpsc::UnboundedReceiver<Job>,
    pub finished: mpsc::Sender<Finished>,
}

impl Scripted {
    pub fn attach(agent: &mut Agent) -> Self {
        let class = DeviceClass {
            kind: DeviceKind::Gpu,
            compute_capability: Capability::new(9, 0),
            name: "Scripted".to_owned(),
            driver: "580.0".to_owned(),
            driver_cuda: Release::new(13, 0),
        };
        let host = "test".to_owned();
        let device = Device {
            class,
            uuid: UUID.to_owned(),
            host,
            memory_bytes: 1 << 30,
            platform: None,
            details: Default::default(),
        };
        let ((sender, jobs), (finished, receiver)) = (mpsc::unbounded_channel(), mpsc::channel(64));
        agent.add_runner(Runner { device, jobs: sender, finished: receiver, loans: None });
        Self { jobs, finished }
    }

    pub async fn job(&mut self) -> Job {
        soon(self.jobs.recv()).await.unwrap()
    }

    pub async fn finish(&self, job: &Job, output: &[u8]) {
        self.finish_with(job, Digest::of(output), Array::Memory(output.to_vec())).await;
    }

    pub async fn finish_with(&self, job: &Job, digest: Digest, array: Array) {
        let outcome = Outcome::ok(vec![OutputResult { digests: vec![digest], unwritten: None }]);
        let finished = Finished { id: job.id, outcome, arrays: vec![(digest, array)] };
        assert!(self.finished.send(finished).await.is_ok());
    }
}

pub fn execution(image: Digest, input: Init) -> Execution {
    let mut execution = scripted::execution("kernel", 1000);
    Arc::make_mut(&mut execution.artifact).image.parts.push(image);
    let buffer = Buffer { element: ElementType::U8, count: 1, init: input, output: None };
    execution.launch = archsweep_testkit::small_suites::launch([("x", buffer)]).into();
    execution
}

pub fn assign(leases: impl IntoIterator<Item = u64>, execution: &Execution) -> ToAgent {
    let cell = |lease| CellTask { lease, device: UUID.to_owned(), execution: execution.clone() };
    ToAgent::Assign(Assign { cells: leases.into_iter().map(cell).collect(), ..Assign::default() })
}

/// An agent with one scripted device, serving a scripted coordinator.
pub struct Rig {
    pub peer: Peer,
    pub device: Scripted,
    pub agent: Serving,
    pub blobs: Blobs,
    /// Of an image that the coordinator has.
    pub execution: Execution,
    _home: tempfile::TempDir,
}

impl Rig {
    pub async fn start() -> Self {
        let (peer, _home) = (Peer::start(), tempfile::tempdir().unwrap());
        let mut agent = Agent::start(settings(&peer.address, _home.path())).await.unwrap();
        let (device, blobs) = (Scripted::attach(&mut agent), agent.blobs().clone());
        let execution = execution(peer.holding(b"image"), Init::Poison);
        Self { peer, device, agent: Serving::start(agent), blobs, execution, _home }
    }
}
