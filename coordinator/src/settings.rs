//! How a coordinator is set up.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use archsweep_model::millis;
use archsweep_scheduler::{Explainer, Policy};
use archsweep_slurm::Slurm;
use archsweep_store::{Home, Retention, Role};

use crate::{CoordinatorError, Tls, access::check_token_file};

/// An agent is lost once it has missed this many heartbeats in a row.
const MISSED_HEARTBEATS: u64 = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Listen {
    /// Port 0 picks a free port.
    Tcp(SocketAddr),
    Unix(PathBuf),
}

#[derive(Clone)]
pub struct Settings {
    pub listen: Listen,
    /// Holds the blobs and the sealed runs.
    pub home: Home,
    /// The token that has every role. Those with fewer are in the home and in `token_files`.
    pub token: String,
    /// Whether the home's token, as it is at each call, takes the place of `token`.
    pub follows_home_token: bool,
    /// Files of the site's own with a token on each line, which have that role.
    pub token_files: Vec<(Role, PathBuf)>,
    pub tls: Option<Tls>,
    /// Allows an address that is not loopback with no `tls`.
    pub insecure_plain_text: bool,
    /// The journal's folder, which only one coordinator can have open.
    pub journal: PathBuf,
    /// How long a run waits for the toolkits and devices that its suite names, and how long for
    /// a lost one to come back.
    pub wait_for_agents: Duration,
    pub heartbeat: Duration,
    /// How often a build or cell may be begun before it ends as `not_run`.
    pub max_attempts: u32,
    pub retention: Retention,
    /// Plans each round of experiments.
    pub explainer: Explainer,
    pub slurm: Option<Slurm>,
    /// The file of the GPUs that have connected. Without one, a run knows only its own.
    pub inventory: Option<PathBuf>,
}

impl Settings {
    pub fn new(home: Home, token: String, listen: Listen) -> Self {
        Self {
            listen,
            journal: home.journals().join("coordinator"),
            home,
            token,
            follows_home_token: false,
            token_files: Vec::new(),
            tls: None,
            insecure_plain_text: false,
            wait_for_agents: Duration::from_secs(30),
            heartbeat: Duration::from_secs(5),
            max_attempts: 3,
            retention: Retention::default(),
            explainer: archsweep_explain::step,
            slurm: None,
            inventory: None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), CoordinatorError> {
        let token = self.token.trim();
        self.token_files.iter().try_for_each(|(_, path)| check_token_file(path))?;
        let needs_loopback = self.tls.is_none() && !self.insecure_plain_text;
        let mistake = match self.listen {
            Listen::Tcp(address)
                if needs_loopback && !address.ip().to_canonical().is_loopback() =>
            {
                return Err(CoordinatorError::NotLoopback(address));
            }
            _ if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                "the token must be one or more visible ASCII characters"
            }
            _ if millis(self.heartbeat) == 0 => "the heartbeat must be at least 1 ms",
            _ if self.max_attempts == 0 => "max_attempts must be at least 1",
            _ => return Ok(()),
        };
        Err(CoordinatorError::Settings(mistake))
    }

    pub(crate) fn policy(&self) -> Policy {
        Policy {
            wait_for_agents_ms: millis(self.wait_for_agents),
            silence_ms: millis(self.heartbeat).saturating_mul(MISSED_HEARTBEATS),
            max_attempts: self.max_attempts,
        }
    }
}
