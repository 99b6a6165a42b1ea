//! A coordinator and an agent inside this process, talking gRPC on a private socket.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use archsweep_agent::Agent;
use archsweep_client::Remote;
use archsweep_coordinator::{Coordinator, Listen, Settings};
use archsweep_model::Suite;
use archsweep_process::temporary::TemporaryFolder;
use archsweep_store::Home;
use archsweep_suite::plan::Planner;
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::{exit::NothingRan, local_journal, machine::Machine};

pub struct LocalFleet {
    pub remote: Remote,
    /// The agent first, so that it does not see its coordinator vanish.
    parts: [Part; 2],
    _folders: (TemporaryFolder, TempDir),
}

struct Part {
    stop: CancellationToken,
    task: JoinHandle<Result<()>>,
}

impl Part {
    fn spawn<F, E>(serve: impl FnOnce(CancellationToken) -> F) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        anyhow::Error: From<E>,
    {
        let stop = CancellationToken::new();
        let serving = serve(stop.clone());
        Self { stop, task: tokio::spawn(async move { Ok(serving.await?) }) }
    }
}

impl LocalFleet {
    pub async fn start(machine: &Machine, suite: &Suite) -> Result<Self> {
        let agent = async |address: &str, token: &str| {
            let agent = machine.agent_for(suite, address, token).await?;
            // Here the whole fleet is known, so a matrix that is too large is a mistake in the suite.
            Planner::resume(
                suite.clone().into(),
                &agent.offer().compilers,
                &agent.offer().devices,
            )?;
            Ok(agent)
        };
        Self::start_in(&machine.home, !suite.is_inspection(), agent).await
    }

    /// Keeps its runs in `home`. `agent` is given the coordinator's address and token.
    pub async fn start_in(
        home: &Home,
        needs_device: bool,
        agent: impl AsyncFnOnce(&str, &str) -> Result<Agent>,
    ) -> Result<Self> {
        let token = home.ensure_token()?;
        // A home's path may be too long for a socket, or lie on a file system that has none.
        let sockets =
            archsweep_toolchain::temporary_folder().context("cannot make a socket's folder")?;
        let socket = sockets.path().join("socket");
        let journals = home.journals();
        let journal = local_journal::create(&journals)
            .with_context(|| format!("cannot write to {}", journals.display()))?;

        let address = format!("unix:{}", socket.display());
        let mut settings = Settings::new(home.clone(), token.clone(), Listen::Unix(socket));
        settings.journal = journal.path().join(local_journal::JOURNAL);
        settings.wait_for_agents = Duration::ZERO;
        let (agent, coordinator) =
            tokio::join!(agent(&address, &token), Coordinator::bind(settings));
        let (agent, coordinator) = (agent?, coordinator?);
        if needs_device && agent.offer().devices.is_empty() {
            bail!(NothingRan(format!(
                "this machine has no GPU to run on: {}\n\
                 Add --reference to run on the CPU's reference devices, or --coordinator URL to use a fleet.",
                agent.no_device_reason().unwrap_or("none was found")
            )));
        }
        let coordinator = Part::spawn(|stop| coordinator.serve(stop));
        let agent = Part::spawn(|stop| agent.serve(stop));
        let remote = Remote::connect(&address, &token).await?;
        while remote.fleet().await?.is_empty() {
            if agent.task.is_finished() {
                agent.task.await??;
                bail!("the local agent stopped before it joined");
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(Self { remote, parts: [agent, coordinator], _folders: (sockets, journal) })
    }

    /// Resolves only if the agent or the coordinator ends by itself, with the reason.
    pub async fn failure(&mut self) -> anyhow::Error {
        let [agent, coordinator] = &mut self.parts;
        let ended = tokio::select! {
            ended = &mut agent.task => ended,
            ended = &mut coordinator.task => ended,
        };
        let reason = match ended {
            Ok(Ok(())) => "it gave no reason".to_owned(),
            Ok(Err(error)) => format!("{error:#}"),
            Err(error) => error.to_string(),
        };
        NothingRan(format!("the run broke off: {reason}")).into()
    }

    /// Returns once every child process is gone.
    pub async fn stop(self) {
        drop(self.remote);
        for Part { stop, task } in self.parts {
            stop.cancel();
            if !task.is_finished()
                && let Ok(Err(error)) = task.await
            {
                tracing::warn!("while stopping: {error:#}");
            }
        }
    }
}
