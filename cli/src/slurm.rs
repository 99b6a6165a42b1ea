//! `run --slurm`: a coordinator and a builder in this process, with agents that Slurm places.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use archsweep_agent::Agent;
use archsweep_client::Remote;
use archsweep_coordinator::{Coordinator, Listen, Settings, Tls, inventory};
use archsweep_proto::Trust;
use archsweep_slurm::{AgentCredentials, Slurm};
use archsweep_store::Home;
use tokio_util::sync::CancellationToken;

use crate::{
    credentials, local_journal,
    machine::Machine,
    settings::{
        CoordinatorFile, {self},
    },
};

/// The pools of a coordinator's settings, with their paths made absolute: jobs start elsewhere.
pub fn pools(file: &CoordinatorFile, config: Option<&Path>) -> Result<Option<Slurm>> {
    let (Some(mut slurm), Some(config)) = (file.slurm.clone(), config) else { return Ok(None) };
    let beside = std::path::absolute(config)?.with_file_name("");
    slurm.logs = slurm.logs.map(|logs| beside.join(logs));
    for pool in slurm.pools.values_mut() {
        // A bare name is for the node's PATH.
        let binary = pool.agent.as_mut().filter(|it| it.components().count() > 1);
        for path in binary.into_iter().chain(&mut pool.agent_config) {
            *path = beside.join(&*path);
        }
    }
    Ok(Some(slurm).filter(|slurm| !slurm.pools.is_empty()))
}

/// An agent with this machine's toolkits and no device.
pub async fn builder(machine: &Machine, credentials: &AgentCredentials) -> Result<Agent> {
    let settings = machine.agent_settings(&credentials.url, &credentials.token);
    let mut agent = Agent::start(archsweep_agent::Settings { gpus: false, ..settings }).await?;
    agent.trust(trust(credentials.authority.clone(), &machine.home)?);
    Ok(agent)
}

pub fn trust(authority: String, home: &Home) -> Result<Trust> {
    if authority.is_empty() { credentials::trust(home) } else { Ok(Trust::Authority(authority)) }
}

/// What `run --slurm` reads.
pub fn read(machine: &Machine, config: Option<&Path>) -> Result<(CoordinatorFile, Slurm)> {
    let own = machine.home.path().join("slurm.toml");
    let config = config.unwrap_or(&own);
    let advice = "--slurm needs pools, as in configs/slurm.toml; name their file with --config";
    ensure!(config.exists(), "there is no {}: {advice}", config.display());
    let file: CoordinatorFile = settings::read(Some(config))?;
    let slurm = pools(&file, Some(config))?;
    Ok((file, slurm.with_context(|| format!("{} has no pool: {advice}", config.display()))?))
}

/// Serves the pools while `work` runs. When it returns, no job is left.
pub async fn with_pools<T>(
    machine: &Machine,
    (file, slurm): (CoordinatorFile, Slurm),
    work: impl AsyncFnOnce(&Remote) -> Result<T>,
) -> Result<T> {
    let journals = machine.home.journals();
    let folder = local_journal::create(&journals)
        .with_context(|| format!("cannot write to {}", journals.display()))?;
    // Other machines reach this port, so the run has a token and a certificate of its own.
    let token = Home::at(folder.path().to_owned()).ensure_token()?;
    let address = file.listen.unwrap_or(SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)));
    let own = gethostname::gethostname().to_string_lossy().into_owned();
    let hosts = [slurm.host.clone().unwrap_or(own), address.ip().to_string()];

    let mut settings = Settings::new(machine.home.clone(), token.clone(), Listen::Tcp(address));
    settings.tls = Some(Tls::issue(&folder.path().join("tls"), &hosts)?);
    settings.journal = folder.path().join(local_journal::JOURNAL);
    settings.wait_for_agents = Duration::ZERO;
    settings.heartbeat = file.heartbeat.unwrap_or(settings.heartbeat);
    settings.max_attempts = file.max_attempts.map_or(settings.max_attempts, Into::into);
    settings.inventory = Some(machine.home.path().join(inventory::FILE));
    settings.slurm = Some(slurm);
    let coordinator = Coordinator::bind(settings).await?;
    let credentials = coordinator.credentials().context("the pools were not set up")?;
    let builder = builder(machine, &credentials).await?;

    let (stop_builder, stop) = (CancellationToken::new(), CancellationToken::new());
    let serving = tokio::spawn(coordinator.serve(stop.clone()));
    let building = tokio::spawn(builder.serve(stop_builder.clone()));
    let working = async {
        let trust = Trust::Authority(credentials.authority);
        let remote = Remote::connect_trusting(&credentials.url, &token, &trust).await?;
        while remote.fleet().await?.is_empty() {
            if building.is_finished() {
                bail!("the builder stopped before it joined");
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        // A client would wait for this coordinator to come back.
        let ended = async {
            while !serving.is_finished() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::select! {
            done = work(&remote) => done,
            () = ended => bail!("the coordinator stopped"),
        }
    };
    let done = working.await;
    stop_builder.cancel();
    let built = building.await;
    stop.cancel();
    serving.await??;
    built??;
    done
}

#[test]
fn a_pools_paths_start_at_its_file() {
    let pool = |name, keys| {
        format!("[slurm.pools.{name}]\ncompute_capability = 9\npartition = 'p'\n{keys}\n")
    };
    let text = pool("a", "agent = 'archsweep'\nagent_config = 'agent.toml'")
        + &pool("b", "agent = 'bin/archsweep'\nagent_config = '/etc/agent.toml'");
    let file = toml::from_str(&text).unwrap();
    let slurm = pools(&file, Some(Path::new("/site/pools.toml"))).unwrap().unwrap();
    let paths = slurm.pools.into_values().flat_map(|it| [it.agent, it.agent_config]).flatten();
    let wanted = ["archsweep", "/site/agent.toml", "/site/bin/archsweep", "/etc/agent.toml"];
    assert_eq!(Vec::from_iter(paths), wanted.map(Path::new));
}
