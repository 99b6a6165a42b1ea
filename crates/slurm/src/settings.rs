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
    /// Where all jobs go, if not to this machine's own cluster.
    #[serde(deserialize_with = "cluster")]
    pub cluster: Option<String>,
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

impl Slurm {
    /// Slurm keeps the names of clusters in lower case.
    pub(super) fn is_on(&self, cluster: &str) -> bool {
        self.cluster.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(cluster))
    }
}

impl Default for Slurm {
    fn default() -> Self {
        Self {
            host: None,
            cluster: None,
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
    /// The most that a visit to a node asks for.
    pub max_gpus: Option<NonZeroU32>,
    /// Whether a job takes a node to itself, and uses all the GPUs that it finds there.
    #[serde(default)]
    pub whole_nodes: bool,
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
        self.gres.as_deref().or((!self.reference && !self.whole_nodes).then_some("gpu:1"))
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

fn cluster<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let name = String::deserialize(from)?;
    if name.is_empty() || name.contains(',') || name.eq_ignore_ascii_case("all") {
        return Err(Error::custom("name one cluster: jobs on several could have the same number"));
    }
    Ok(Some(name))
}

fn options<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    // A pool's own keys come later on `sbatch`'s command line, and would win without a word.
    const REFUSED: [(&[&str], &str); 6] = [
        (&["--time", "-t"], "would be overruled: set `time_limit`"),
        (&["--partition", "-p"], "would be overruled: set `partition`"),
        (&["--gres"], "would be overruled: set `gres`"),
        (
            &["--clusters", "--cluster", "-M"],
            "would reach sbatch alone: set `cluster` under [slurm]",
        ),
        (
            &["--error", "-e", "--chdir", "-D"],
            "would move the job's output: set `logs` under [slurm]",
        ),
        (
            &["--array", "-a", "--wait", "-W", "--quiet", "-Q", "--wrap", "--test-only"],
            "would not give one job that archsweep can follow",
        ),
    ];
    let options = Vec::<String>::deserialize(from)?;
    // `sbatch` would take it for the script.
    if let Some(first) = options.first().filter(|it| it.starts_with(char::is_alphanumeric)) {
        return Err(Error::custom(format!("`{first}` is no option of sbatch: start it with `--`")));
    }
    for option in &options {
        typed::check_options(option).map_err(Error::custom)?;
        let name = option.split(['=', ' ']).next().unwrap_or_default();
        // A short option's value may follow it directly.
        let is_given = |flag: &&str| name == *flag || flag.len() == 2 && name.starts_with(flag);
        if let Some((_, why)) = REFUSED.iter().find(|(flags, _)| flags.iter().any(is_given)) {
            return Err(Error::custom(format!("`{option}` {why}")));
        }
        let has_loose_value = name.starts_with("--") && option[name.len()..].starts_with(' ');
        if has_loose_value || name.starts_with('-') && option.contains(" --") {
            let advice = "give the list one word for each item, or give all options as one text";
            return Err(Error::custom(format!(
                "`{option}` would reach sbatch as one word: {advice}"
            )));
        }
    }
    Ok(options)
}
