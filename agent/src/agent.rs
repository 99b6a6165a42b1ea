//! An agent's life: find what the machine has, serve until told to stop, leave nothing running.

use std::{
    collections::BTreeSet,
    env,
    num::NonZero,
    path::PathBuf,
    sync::Arc,
    thread::available_parallelism,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use archsweep_model::{Capability, Offer, System, Tools};
use archsweep_proto::{
    PROTOCOL, Trust,
    messages::{CPU, Hello},
};
use archsweep_store::{Blobs, Home};
use archsweep_toolchain::{Search, Toolchain};
use tokio::{sync::oneshot, task::spawn_blocking, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    AgentError,
    builder::Builder,
    cells::Station,
    connection::{AgentState, Ended},
    link::Backoff,
    program::Equipment,
    reference::ANY_CAPABILITY,
    runner::Runner,
    upkeep::Upkeep,
    worker,
};

/// How long a Slurm job holds its GPUs with no coordinator. No failed greeting lasts as long.
const ORPHANED_AFTER: Duration = Duration::from_secs(60);

const FIRST_LOOK: Duration = Duration::from_secs(1);
const LOOKS_APART: Duration = Duration::from_secs(30);

pub struct Settings {
    /// `https://HOST:PORT`, `http://HOST:PORT`, `HOST:PORT` or `unix:PATH`.
    pub coordinator: String,
    pub token: String,
    /// Holds the agent's blobs and its build cache.
    pub home: Home,
    /// The limit of what the home holds that no stored run needs. `None` is the default.
    pub cache_bytes: Option<u64>,
    pub search: Search,
    /// The `archsweep` binary, which runs the workers.
    pub helper: PathBuf,
    /// Builds at once. `None` is one for each core; with zero, the agent offers no compiler.
    pub build_slots: Option<u32>,
    /// Whether to look for GPUs.
    pub gpus: bool,
}

pub struct Agent {
    coordinator: String,
    token: String,
    /// Gives the token as it is now.
    renew_token: Box<dyn Fn() -> Option<String> + Send + Sync>,
    trust: Trust,
    id: String,
    helper: PathBuf,
    offer: Offer,
    /// The Slurm node, if a coordinator submitted this agent.
    node: Option<String>,
    no_device_reason: Option<String>,
    /// How to look for GPUs, while it is meant to have some and has none.
    sought: Option<worker::Program>,
    /// The pool and the job of its devices.
    labels: [Option<String>; 2],
    state: AgentState,
    /// Resolves once the builder and its compilers are gone.
    builder_gone: oneshot::Receiver<()>,
}

impl Agent {
    /// Finds the machine's toolkits and GPUs. With no GPU, the agent is a builder.
    pub async fn start(settings: Settings) -> Result<Self, AgentError> {
        let Settings { coordinator, token, home, cache_bytes, search, helper, build_slots, gpus } =
            settings;
        let cores = || available_parallelism().map_or(1, NonZero::get) as u32;
        let build_slots = build_slots.unwrap_or_else(cores);
        let program = worker::gpu_program(&helper, &search);
        let sanitizer = !program.sanitizers.is_empty();
        let equipment = Arc::new(Equipment::new(search.clone(), program.sanitizers.clone()));
        let toolchain =
            spawn_blocking(move || (build_slots > 0).then(|| Toolchain::discover(&search)));
        let (blobs, cache) = (home.blobs()?, home.build_cache()?);
        let upkeep = Arc::new(Upkeep::new(&home, cache_bytes));
        archsweep_process::temporary::remove_abandoned_in(blobs.scratch());
        let runners = find_gpus(gpus, program.clone(), &blobs).await;
        let toolchain = toolchain.await.map_err(|error| AgentError::Search(error.to_string()))?;
        for problem in toolchain.iter().flat_map(Toolchain::problems) {
            tracing::warn!("{problem}");
        }

        let host = gethostname::gethostname().to_string_lossy().into_owned();
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let compilers = toolchain.as_ref().map(Toolchain::offers).unwrap_or_default();
        let disassembler = toolchain.as_ref().is_some_and(Toolchain::can_disassemble);
        let host_compilers = toolchain.as_ref().map(Toolchain::host_compilers).unwrap_or_default();
        let (builder, builder_gone) = Builder::new(toolchain, build_slots, blobs.clone(), cache);
        let mut agent = Self {
            coordinator,
            token,
            renew_token: Box::new(|| None),
            trust: Trust::System,
            id: format!("{host}-{started:x}-{:016x}", fastrand::u64(..)),
            helper,
            offer: Offer {
                host,
                devices: Vec::new(),
                compilers,
                build_slots,
                tools: Tools { sanitizer, disassembler },
                system: System { host_compilers, ..archsweep_toolchain::system() },
            },
            node: None,
            no_device_reason: None,
            sought: (gpus && runners.is_err()).then_some(program),
            labels: [None, None],
            state: AgentState {
                blobs,
                builder: Arc::new(builder),
                stations: Vec::new(),
                equipment,
                upkeep,
            },
            builder_gone,
        };
        agent.offer.spread_system();
        let mut cpu = worker::reference_runner(&agent.helper, agent.blobs(), ANY_CAPABILITY);
        CPU.clone_into(&mut cpu.device.uuid);
        agent.state.stations.push(Arc::new(Station::new(cpu)));
        match runners {
            Ok(runners) => runners.into_iter().for_each(|runner| agent.add_runner(runner)),
            Err(reason) => agent.no_device_reason = Some(reason),
        }
        Ok(agent)
    }

    /// Offers one more device, whose UUID must be its own. Its jobs' blobs are in `blobs`.
    pub fn add_runner(&mut self, runner: Runner) {
        self.offer.devices.push(runner.device.clone());
        self.offer.spread_system();
        self.state.stations.push(Arc::new(Station::new(runner)));
        self.no_device_reason = None;
    }

    /// Offers a reference device of each of these capabilities.
    pub fn add_reference_devices(&mut self, capabilities: &[Capability]) {
        for &capability in BTreeSet::from_iter(capabilities) {
            let mut runner = worker::reference_runner(&self.helper, self.blobs(), capability);
            if let Some(node) = &self.node {
                // The next job on this node must be able to finish this one's cells.
                runner.device.uuid = format!("REF-{capability}-{node}");
            }
            self.add_runner(runner);
        }
    }

    /// Makes this the agent of a pool's Slurm job, which ends when its coordinator is gone.
    pub fn allocate(&mut self, node: &str) {
        self.node = Some(node.to_owned());
    }

    /// Marks the devices that it has so far.
    pub fn label(&mut self, pool: Option<&str>, job: Option<&str>) {
        self.labels = [pool, job].map(|it| it.map(str::to_owned));
        if let Some(node) = &self.node {
            self.offer.host.clone_from(node);
        }
        for device in &mut self.offer.devices {
            device.host.clone_from(&self.offer.host);
            device.details.pool = pool.map(str::to_owned);
            device.details.job = job.map(str::to_owned);
        }
    }

    pub fn trust(&mut self, trust: Trust) {
        self.trust = trust;
    }

    /// When its token is refused, the agent asks `renew`, and goes on if that gives another.
    pub fn renew_token_by(&mut self, renew: impl Fn() -> Option<String> + Send + Sync + 'static) {
        self.renew_token = Box::new(renew);
    }

    pub fn blobs(&self) -> &Blobs {
        &self.state.blobs
    }

    pub fn offer(&self) -> &Offer {
        &self.offer
    }

    /// Why the agent offers no device, if it offers none.
    pub fn no_device_reason(&self) -> Option<&str> {
        self.no_device_reason.as_deref()
    }

    /// Works for the coordinator until `stop`, and connects again whenever the link breaks.
    ///
    /// It fails only where trying again cannot help. Either way, no child process is left.
    pub async fn serve(mut self, stop: CancellationToken) -> Result<(), AgentError> {
        let result = self.keep_linked(&stop).await;
        let AgentState { builder, stations, equipment, upkeep, .. } = self.state;
        drop((builder, equipment));
        // Every runner is told before any is waited for, so that they stop at the same time.
        let closing: Vec<_> =
            stations.into_iter().filter_map(Arc::into_inner).map(Station::close).collect();
        for closed in closing {
            closed.await;
        }
        let _ = self.builder_gone.await;
        upkeep.finish().await;
        result
    }

    async fn keep_linked(&mut self, stop: &CancellationToken) -> Result<(), AgentError> {
        let mut backoff = Backoff::default();
        let mut last_reason = String::new();
        let mut last_linked = Instant::now();
        loop {
            self.withdraw_stopped_devices().await;
            let began = Instant::now();
            let Self { coordinator, token, trust, state, .. } = &*self;
            // The link must end in good order, so that it leaves no work behind.
            let relink = stop.child_token();
            let link = async {
                let ended =
                    crate::connection::run(coordinator, token, trust, self.hello(), state, &relink)
                        .await;
                relink.cancel();
                ended
            };
            let looking = async {
                let found = relink.run_until_cancelled(self.await_gpus()).await;
                relink.cancel();
                found
            };
            let (ended, found) = tokio::join!(link, looking);
            if let Some(runners) = found {
                runners.into_iter().for_each(|runner| self.add_runner(runner));
                let [pool, job] = std::mem::take(&mut self.labels);
                self.label(pool.as_deref(), job.as_deref());
                self.sought = None;
                continue;
            }
            let reason = match ended {
                Ended::Stopped => return Ok(()),
                Ended::Refused(error @ AgentError::Token { .. }) => {
                    self.token =
                        (self.renew_token)().filter(|it| *it != self.token).ok_or(error)?;
                    "the token has been replaced".to_owned()
                }
                Ended::Refused(error) => return Err(error),
                Ended::Lost(reason) => reason,
            };
            if began.elapsed() > ORPHANED_AFTER {
                last_linked = Instant::now();
            } else if self.node.is_some() && last_linked.elapsed() > ORPHANED_AFTER {
                return Err(AgentError::Orphaned(reason));
            }
            let pause = backoff.after(began.elapsed());
            if reason == last_reason {
                tracing::debug!("{reason}; trying again");
            } else if !stop.is_cancelled() {
                tracing::warn!("{reason}; trying again");
            }
            last_reason = reason;
            if stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return Ok(());
            }
        }
    }

    /// The driver or Fabric Manager may start after the agent. Never ends if no GPU is sought.
    async fn await_gpus(&self) -> Vec<Runner> {
        let Some(program) = &self.sought else { return std::future::pending().await };
        let (mut pause, mut said) = (FIRST_LOOK, None);
        loop {
            tokio::time::sleep(pause).await;
            match find_gpus(true, program.clone(), self.blobs()).await {
                Ok(runners) => return runners,
                Err(reason) if said.as_ref() == Some(&reason) => {}
                Err(reason) => tracing::warn!("no GPU, and still looking: {}", said.insert(reason)),
            }
            pause = (pause * 2).min(LOOKS_APART);
        }
    }

    /// A device whose runner has ended would only swallow cells that its twins could run.
    async fn withdraw_stopped_devices(&mut self) {
        for station in std::mem::take(&mut self.state.stations) {
            if station.has_stopped().await {
                self.offer.devices.retain(|device| device.uuid != station.uuid());
                if self.offer.devices.is_empty() {
                    self.no_device_reason = Some(station.stopped_reason());
                }
            } else {
                self.state.stations.push(station);
            }
        }
    }

    fn hello(&self) -> Hello {
        Hello {
            protocol: PROTOCOL,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            agent_id: self.id.clone(),
            offer: self.offer.clone(),
            no_device_reason: self.no_device_reason.clone(),
        }
    }
}

async fn find_gpus(
    wanted: bool,
    program: worker::Program,
    blobs: &Blobs,
) -> Result<Vec<Runner>, String> {
    if !wanted {
        return Err("this agent was told to use no GPU".to_owned());
    }
    // Where Slurm does not confine devices, the driver would show such a job every GPU.
    if env::var_os("SLURM_JOB_ID").is_some()
        && env::var_os("CUDA_VISIBLE_DEVICES").is_none()
        && !env::var("ARCHSWEEP_WHOLE_NODE").is_ok_and(|it| it == "1")
    {
        return Err("this Slurm job was granted no GPU: ask for one with --gres; if the node is \
            the job's alone, set the pool's `whole_nodes`, or ARCHSWEEP_WHOLE_NODE=1"
            .to_owned());
    }
    worker::start(program, blobs).await
}
