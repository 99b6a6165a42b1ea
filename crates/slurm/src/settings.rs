//! The `[slurm]` table of a coordinator's settings.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, time::Duration};

use archsweep_model::{Capability, typed};
use serde::{Deserialize, Deserializer, de::Error};

const YEAR: Duration = Duration::from_secs(365 * 86_400);

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Slurm {
    /// The name by which compute nodes reach this machine.
    pub host: Option<String>,
    /// Whether a coordinator builds for the pools, and so runs submitted code as its own user.
    pub builder: bool,
    /// Where jobs write their output.
    pub logs: Option<PathBuf>,
    #[serde(deserialize_with = "duration::<100, _>")]
    pub poll: Duration,
    /// How long a job is kept with nothing to do.
    #[serde(deserialize_with = "duration::<1000, _>")]
    pub idle: Duration,
    /// How long a job may take to bring its agent.
    #[serde(deserialize_with = "duration::<1000, _>")]
    pub queue_limit: Duration,
    /// How many jobs in a row may fail before a run does without them.
    pub attempts: NonZeroU32,
    pub pools: BTreeMap<String, Pool>,
}

impl Default for Slurm {
    fn default() -> Self {
        Self {
            host: None,
            builder: false,
            logs: None,
            poll: Duration::from_secs(10),
            idle: Duration::from_secs(30),
            queue_limit: Duration::from_secs(12 * 3600),
            attempts: const { NonZeroU32::new(5).unwrap() },
            pools: BTreeMap::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    #[serde(deserialize_with = "capability")]
    pub compute_capability: Capability,
    pub partition: String,
    pub gres: Option<String>,
    pub constraint: Option<String>,
    pub account: Option<String>,
    #[serde(default = "half_an_hour", deserialize_with = "duration::<60_000, _>")]
    pub time_limit: Duration,
    #[serde(default = "four")]
    pub max_jobs: NonZeroU32,
    /// The `archsweep` binary on the nodes. The default is this one's path.
    pub agent: Option<PathBuf>,
    pub agent_config: Option<PathBuf>,
    /// More arguments for `sbatch`.
    #[serde(default, deserialize_with = "options")]
    pub options: Vec<String>,
    /// Whether its jobs give a reference device in place of GPUs.
    #[serde(default)]
    pub reference: bool,
}

impl Pool {
    pub(super) fn gres(&self) -> Option<&str> {
        self.gres.as_deref().or((!self.reference).then_some("gpu:1"))
    }

    /// Slurm counts in whole minutes.
    pub(super) fn minutes(&self) -> u64 {
        self.time_limit.as_secs().div_ceil(60)
    }
}

fn half_an_hour() -> Duration {
    Duration::from_secs(1800)
}

fn four() -> NonZeroU32 {
    const { NonZeroU32::new(4).unwrap() }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a text in quotes was expected")]
enum Typed {
    Text(String),
    Number(f64),
}

fn duration<'de, const LEAST_MS: u64, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    let least = Duration::from_millis(LEAST_MS);
    let parsed = match Typed::deserialize(from)? {
        Typed::Text(text) => typed::duration(&text).ok(),
        Typed::Number(_) => None,
    };
    parsed.filter(|it| (least..=YEAR).contains(it)).ok_or_else(|| {
        let least = humantime::format_duration(least);
        Error::custom(format!(
            "give a duration with its unit, such as \"30m\", from {least} to a year"
        ))
    })
}

fn capability<'de, D: Deserializer<'de>>(from: D) -> Result<Capability, D::Error> {
    let text = match Typed::deserialize(from)? {
        Typed::Text(text) => text,
        Typed::Number(number) => number.to_string(),
    };
    typed::capability(&text).map_err(Error::custom)
}

/// The pool's own keys come later on `sbatch`'s command line, and would win without a word.
fn options<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    const KEYS: [(&str, &str); 5] = [
        ("--time", "time_limit"),
        ("-t", "time_limit"),
        ("--partition", "partition"),
        ("-p", "partition"),
        ("--gres", "gres"),
    ];
    let options = Vec::<String>::deserialize(from)?;
    for option in &options {
        let name = option.split(['=', ' ']).next().unwrap_or_default();
        // A short option's value may follow it directly.
        let is_given = |flag: &str| name == flag || flag.len() == 2 && name.starts_with(flag);
        if let Some((_, key)) = KEYS.iter().find(|(flag, _)| is_given(flag)) {
            return Err(Error::custom(format!("`{option}` would be overruled: set `{key}`")));
        }
    }
    Ok(options)
}
