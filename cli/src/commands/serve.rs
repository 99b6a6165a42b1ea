//! `coordinator` and `agent`, which serve until they are told to stop.

use std::{
    env,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use archsweep_agent::Agent;
use archsweep_coordinator::{Coordinator, Listen, Settings, Tls, inventory};
use archsweep_model::{Capability, typed};
use archsweep_slurm::AUTHORITY_VARIABLE;
use archsweep_store::Home;
use archsweep_suite::plan::common_generations;
use clap::Args;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{
    arguments::Fleet,
    credentials,
    exit::Exit,
    machine::Machine,
    reference, reports,
    settings::{
        AgentFile, CoordinatorFile, {self},
    },
    signals, slurm,
};

const DEFAULT_PORT: u16 = 7411;

#[derive(Args)]
pub struct Placement {
    /// The name by which `run --pool` selects this agent's devices
    #[arg(long, value_name = "NAME")]
    pub pool: Option<String>,
    /// In the job scripts of Slurm pools: hand all work back after this long
    #[arg(long, hide = true, value_parser = typed::duration)]
    pub allocation: Option<Duration>,
}

pub async fn coordinator(
    machine: &Machine,
    listen: Option<SocketAddr>,
    config: Option<&Path>,
    insecure_plain_text: bool,
) -> Result<Exit> {
    let file: CoordinatorFile = settings::read(config)?;
    let address = listen.or(file.listen).unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
    let given = credentials::given_token()?;
    let token = given.clone().map_or_else(|| machine.home.ensure_token(), Ok)?;
    let mut settings = Settings::new(machine.home.clone(), token, Listen::Tcp(address));
    settings.follows_home_token = given.is_none();
    settings.insecure_plain_text = insecure_plain_text || file.insecure_plain_text;
    secure(&mut settings, &file, config, address)?;
    settings.wait_for_agents = file.wait_for_agents.unwrap_or(settings.wait_for_agents);
    (settings.retention.max_age, settings.retention.max_bytes) = (file.keep_for, file.keep_size);
    settings.heartbeat = file.heartbeat.unwrap_or(settings.heartbeat);
    settings.max_attempts = file.max_attempts.map_or(settings.max_attempts, Into::into);
    settings.inventory = Some(machine.home.path().join(inventory::FILE));
    settings.slurm = slurm::pools(&file, config)?;
    let builds = settings.slurm.as_ref().is_some_and(|slurm| slurm.builder);
    if settings.slurm.is_some() && !builds {
        tracing::info!(
            "this coordinator builds nothing, so its pools need an agent with toolkits, \
             or `builder = true` under [slurm]"
        );
    }

    // Each agent has two connections, so the usual 1,024 open files would stop a fleet at 500.
    let files = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }) {
        tracing::warn!("cannot raise the limit of open files: {error}");
    }

    let stop = signals::stop_token()?;
    let coordinator = Coordinator::bind(settings).await?;
    let mut building = None;
    if let Some(credentials) = coordinator.credentials().filter(|_| builds) {
        let serving = slurm::builder(machine, &credentials).await?.serve(stop.clone());
        building = Some(tokio::spawn(async {
            serving.await.unwrap_or_else(|error| tracing::error!("the builder stopped: {error}"));
        }));
    }
    reports::print(&format!("listening on {}", coordinator.url()))?;
    coordinator.serve(stop).await?;
    if let Some(building) = building {
        building.await?;
    }
    Ok(Exit::Success)
}

/// Where TLS is needed and the file names no certificate, the home's is used.
fn secure(
    settings: &mut Settings,
    file: &CoordinatorFile,
    config: Option<&Path>,
    address: SocketAddr,
) -> Result<()> {
    let beside = |path: &PathBuf| config.and_then(Path::parent).unwrap_or(Path::new("")).join(path);
    settings.token_files = file.token_files.iter().map(|(role, it)| (*role, beside(it))).collect();
    let is_plain = settings.insecure_plain_text || address.ip().to_canonical().is_loopback();
    settings.tls = match (&file.certificate, &file.key) {
        (Some(certificate), Some(key)) => {
            Some(Tls { certificate: beside(certificate), key: beside(key) })
        }
        (None, None) => Some(Tls::in_folder(&settings.home.certificates()))
            .filter(|own| !is_plain && own.certificate.exists()),
        _ => bail!(
            "{}: give both `certificate` and `key`, or neither",
            config.unwrap_or(Path::new("")).display()
        ),
    };
    Ok(())
}

pub async fn agent(
    machine: &Machine,
    fleet: &Fleet,
    reference: Option<Vec<Capability>>,
    config: Option<&Path>,
    Placement { pool, allocation }: Placement,
) -> Result<Exit> {
    let file: AgentFile = settings::read(config)?;
    let address = fleet.address().or(file.coordinator.as_deref());
    let address =
        address.context("an agent needs --coordinator URL, or `coordinator` in its settings")?;
    let mut settings = machine.agent_settings(address, &machine.token()?);
    settings.build_slots = file.build_slots;
    let reference = reference.or(file.reference);
    settings.gpus = file.gpus.unwrap_or(reference.is_none());

    let stop = signals::stop_token()?;
    let slurm_says = |name| env::var(name).with_context(|| format!("--allocation needs {name}"));
    let (mut job, mut node, mut _scratch) = (None, None, None);
    if let Some(lifetime) = allocation {
        (job, node) = (Some(slurm_says("SLURM_JOB_ID")?), Some(slurm_says("SLURMD_NODENAME")?));
        // The node need not have the coordinator's home, and its cores are not there to build.
        let scratch =
            archsweep_toolchain::temporary_folder().context("cannot make a folder for blobs")?;
        (settings.home, _scratch) = (Home::at(scratch.path().to_owned()), Some(scratch));
        settings.build_slots.get_or_insert(0);
        let stop = stop.clone();
        tokio::spawn(async move {
            tokio::time::sleep(lifetime).await;
            tracing::info!("leaving before the job's time limit");
            stop.cancel();
        });
    }
    let mut agent = Agent::start(settings).await?;
    if let Some(node) = &node {
        agent.allocate(node);
    }
    let home = machine.home.clone();
    agent.trust(slurm::trust(env::var(AUTHORITY_VARIABLE).unwrap_or_default(), &home)?);
    agent.renew_token_by(move || credentials::token(&home).ok());
    if let Some(named) = reference {
        reference::offer(&mut agent, &named, |compilers| common_generations(compilers.iter()))?;
    }
    agent.label(pool.or(file.pool).as_deref(), job.as_deref());
    if let Some(reason) = agent.no_device_reason().filter(|_| job.is_some()) {
        bail!("the job has no device: {reason}");
    }
    agent.serve(stop).await?;
    Ok(Exit::Success)
}
