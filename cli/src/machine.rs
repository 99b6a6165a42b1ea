//! What every command needs from the machine that it runs on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use archsweep_agent::{Agent, Settings};
use archsweep_client::Remote;
use archsweep_model::Suite;
use archsweep_store::Home;
use archsweep_suite::plan::generations;
use archsweep_toolchain::Search;

use crate::{
    arguments::Fleet,
    credentials, reference,
    settings::{
        AgentFile, {self},
    },
};

pub struct Machine {
    pub home: Home,
    /// This binary, which agents start again for compilers and devices.
    pub helper: PathBuf,
    search: Search,
    cache_bytes: Option<u64>,
}

impl Machine {
    /// `config` is an agent's settings file, for what it says about toolkits and limits.
    pub fn locate(config: Option<&Path>) -> Result<Self> {
        let helper = std::env::current_exe().context("cannot find archsweep's own binary")?;
        let home = Home::locate()?;
        let file = settings::read::<AgentFile>(config)?.with_variables()?;
        let search = file.steer(Search::from_env(home.path(), helper.clone()), config)?;
        Ok(Self { home, helper, search, cache_bytes: file.cache_size })
    }

    pub fn search(&self) -> Search {
        self.search.clone()
    }

    pub fn token(&self) -> Result<String> {
        credentials::token(&self.home)
    }

    /// `None` when the command is about this machine alone.
    pub async fn connect(&self, fleet: &Fleet) -> Result<Option<Remote>> {
        let Some(address) = fleet.address() else { return Ok(None) };
        let trust = credentials::trust(&self.home)?;
        Ok(Some(Remote::connect_trusting(address, &self.token()?, &trust).await?))
    }

    /// An agent with the devices that a run of this suite on this machine uses.
    pub async fn agent_for(&self, suite: &Suite, coordinator: &str, token: &str) -> Result<Agent> {
        let named = suite.request.reference.as_ref();
        let gpus = named.is_none() && !suite.is_inspection();
        let settings = Settings { gpus, ..self.agent_settings(coordinator, token) };
        let mut agent = Agent::start(settings).await?;
        if let Some(named) = named {
            reference::offer(&mut agent, named, |compilers| generations(suite, compilers))?;
        }
        Ok(agent)
    }

    pub fn agent_settings(&self, coordinator: &str, token: &str) -> Settings {
        Settings {
            coordinator: coordinator.to_owned(),
            token: token.to_owned(),
            home: self.home.clone(),
            cache_bytes: self.cache_bytes,
            search: self.search(),
            helper: self.helper.clone(),
            build_slots: None,
            gpus: true,
        }
    }
}
