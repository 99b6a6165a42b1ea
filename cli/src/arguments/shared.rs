//! The options that several commands share. Those of one command stand beside it.

use std::{path::PathBuf, time::Duration};

use archsweep_client::Webhook;
use archsweep_model::{
    Capability, Compiler, EXPLAIN_BUDGET, Goal, Release, Request, Scope, millis, typed,
};
use clap::Args;

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub devices: DeviceOptions,
    /// Compare with these accepted results too, and fail on new findings only
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// A file of [[waiver]] tables, besides those in the suite (repeatable)
    #[arg(long, value_name = "FILE")]
    pub waivers: Vec<PathBuf>,
    /// Unless the run passes, post why to this chat or JSON webhook [default: ARCHSWEEP_WEBHOOK]
    #[arg(long, value_name = "URL", conflicts_with = "detach")]
    pub webhook: Option<Webhook>,
    /// Whether a GPU that the newest toolkit loses is a finding even with no baseline.
    #[arg(skip)]
    pub judges_upgrade: bool,
    /// Stop after this long, such as 30m, and report what has run
    #[arg(long, value_name = "DURATION", value_parser = typed::duration)]
    pub timeout: Option<Duration>,
    /// With --every-device, go on for this long with fresh inputs, to find a GPU that is rarely wrong
    #[arg(long = "for", value_name = "DURATION", value_parser = typed::duration, conflicts_with = "detach")]
    pub soak: Option<Duration>,
    /// Only compare: run no experiments and name no causes
    #[arg(long)]
    pub no_explain: bool,
    /// GPU time for all the experiments that look for causes [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = typed::duration)]
    #[arg(conflicts_with = "no_explain")]
    pub explain_budget: Option<Duration>,
    /// Print the run's id and leave it running on the fleet
    #[arg(long, requires = "coordinator", conflicts_with = "ReportFiles")]
    pub detach: bool,
    #[command(flatten)]
    pub files: ReportFiles,
    #[command(flatten)]
    pub fleet: Fleet,
}

impl RunOptions {
    /// The variable keeps a secret URL out of the list of processes.
    pub fn webhook(&self) -> anyhow::Result<Option<Webhook>> {
        match archsweep_process::secrets::variable("ARCHSWEEP_WEBHOOK") {
            Some(url) if self.webhook.is_none() && !url.is_empty() => url
                .to_string_lossy()
                .parse()
                .map(Some)
                .map_err(|it| anyhow::anyhow!("ARCHSWEEP_WEBHOOK: {it}")),
            _ => Ok(self.webhook.clone()),
        }
    }

    pub fn request(&self) -> Request {
        let DeviceOptions { hosts, pools, every_device, min_coverage, .. } = &self.devices;
        let may_miss_ppm = min_coverage.map_or(0, |least| 1_000_000 - least);
        let budget = self.explain_budget.unwrap_or(EXPLAIN_BUDGET);
        Request {
            goal: if self.judges_upgrade { Goal::Upgrade } else { Goal::Sweep },
            every_device: *every_device,
            scope: Scope { hosts: hosts.clone(), pools: pools.clone(), may_miss_ppm },
            timeout_ms: self.timeout.map(millis),
            explain_budget_ms: (!self.no_explain).then_some(millis(budget)),
            ..self.selection.request()
        }
    }
}

#[derive(Args)]
pub struct Selection {
    /// Use this toolkit in place of those in the suite (repeatable)
    #[arg(long = "toolkit", value_name = "VERSION", value_delimiter = ',')]
    #[arg(value_parser = typed::toolkit)]
    pub toolkits: Vec<Release>,
    /// Take only the cases whose names match (repeatable)
    #[arg(long = "case", value_name = "GLOB")]
    pub cases: Vec<String>,
    /// Build every case with nvcc or with nvrtc
    #[arg(long)]
    pub compiler: Option<Compiler>,
    /// Use reference devices, which run PTX on the CPU, in place of GPUs [bare: one for each generation]
    #[arg(long, value_name = "CC,...", num_args = 0..=1, value_delimiter = ',')]
    #[arg(value_parser = typed::capability)]
    pub reference: Option<Vec<Capability>>,
}

impl Selection {
    pub fn request(&self) -> Request {
        let (toolkits, cases, reference) =
            (self.toolkits.clone(), self.cases.clone(), self.reference.clone());
        let (command, compiler) = (crate::command_line::of_this_process(), self.compiler);
        Request { command, toolkits, cases, compiler, reference, ..Request::default() }
    }
}

#[derive(Args)]
pub struct ReportFiles {
    /// Also write the report as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Also write the report as one HTML page that works offline
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also write JUnit XML, for a CI system
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write a summary in Markdown, for a ticket
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// Also write each distinct array there, as DIGEST.npy
    #[arg(long, value_name = "DIR")]
    pub outputs: Option<PathBuf>,
}

#[derive(Args)]
#[group(skip)]
pub struct Fleet {
    /// The fleet's coordinator. The token comes from ARCHSWEEP_TOKEN, ARCHSWEEP_TOKEN_FILE, or else from the home
    #[arg(long, value_name = "URL", env = "ARCHSWEEP_COORDINATOR")]
    coordinator: Option<String>,
}

impl Fleet {
    /// An empty variable is how shells and unit files unset one.
    pub fn address(&self) -> Option<&str> {
        self.coordinator.as_deref().filter(|address| !address.is_empty())
    }
}

#[derive(Args)]
pub struct DeviceOptions {
    /// Get devices from Slurm, with no coordinator of your own, as on a login node
    #[arg(long, conflicts_with = "detach")]
    pub slurm: bool,
    /// The pools for --slurm, like configs/slurm.toml [default: slurm.toml in the home]
    #[arg(long, value_name = "FILE", requires = "slurm")]
    pub config: Option<PathBuf>,
    /// Use only this host's devices; a name may end in * (repeatable)
    #[arg(long = "host", value_name = "NAME", value_delimiter = ',')]
    pub hosts: Vec<String>,
    /// Use only this pool's devices (repeatable)
    #[arg(long = "pool", value_name = "NAME", value_delimiter = ',')]
    pub pools: Vec<String>,
    /// Run on each GPU, whatever the suite says
    #[arg(long)]
    pub every_device: bool,
    /// The share of the fleet's GPUs that every_device must test, such as 95% [default: 100%]
    #[arg(long, value_name = "PERCENT", value_parser = share_ppm)]
    pub min_coverage: Option<u32>,
}

/// The sign is required, since 0.9 could mean two things.
fn share_ppm(text: &str) -> Result<u32, &'static str> {
    let percent = text.trim().strip_suffix('%').and_then(|it| it.trim().parse::<f64>().ok());
    let percent = percent.filter(|it| (0.0..=100.0).contains(it));
    Ok((percent.ok_or("give a share from 0% to 100%, with its sign")? * 1e4).round() as u32)
}

#[test]
fn a_coverage_is_a_percentage() {
    assert_eq!(share_ppm(" 99.5 % "), Ok(995_000));
    assert!(["0.9", "101%", "-1%", "NaN%", "%"].iter().all(|it| share_ppm(it).is_err()));
}
