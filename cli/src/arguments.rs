//! The command line. Its names are a contract: add to them, and rename none.

use std::{
    ffi::OsString,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use archsweep_client::Webhook;
use archsweep_model::{
    Capability, Compiler, EXPLAIN_BUDGET, Goal, Release, Request, Scope, millis, typed,
};
use archsweep_store::tokens::Role;
use clap::{Args, Parser, Subcommand, ValueEnum};

/// Runs CUDA kernels across toolkits, flags and GPUs, and reports every result that differs.
#[derive(Parser)]
#[command(name = "archsweep", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Take this machine's toolkits and host compilers from an agent's settings
    #[arg(long, global = true, value_name = "FILE", env = "ARCHSWEEP_AGENT_CONFIG")]
    pub agent_config: Option<PathBuf>,
    /// With json, each line of the log is one object
    #[arg(long, global = true, value_name = "FORMAT", env = "ARCHSWEEP_LOG_FORMAT")]
    #[arg(default_value = "text", ignore_case = true)]
    pub log_format: crate::logs::LogFormat,
}

impl Arguments {
    pub fn read() -> Self {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        // In `run --reference suite.toml` the suite is not the option's value.
        let is_suite =
            |word: &Path| word.is_file() || word.extension().is_some_and(|it| it == "toml");
        if let Some(at) = words
            .split(|it| it == "--")
            .next()
            .unwrap_or_default()
            .windows(2)
            .position(|it| it[0] == "--reference" && is_suite(it[1].as_ref()))
        {
            words.swap(at, at + 1);
        }
        Self::parse_from(words)
    }
}

const EXIT_CODES: &str = "Exit codes: 0 covered and consistent, 1 findings, \
                          2 bad usage, suite, settings or token, 3 no finding but incomplete.";

#[derive(Subcommand)]
pub enum Command {
    /// Install two toolkits and run a built-in suite, on the GPUs or, with none, on the CPU
    Demo {
        /// Use reference devices even if there is a GPU
        #[arg(long, value_name = "CC,...", num_args = 0..=1, value_delimiter = ',')]
        #[arg(value_parser = typed::capability)]
        reference: Option<Vec<Capability>>,
        #[command(flatten)]
        files: ReportFiles,
    },
    /// Build and run the program in this folder, and compare each of its kernels
    Check(CheckOptions),
    /// Run a suite here, or on a fleet
    Run {
        /// A TOML file of cases, such as `init` writes
        suite: PathBuf,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Run the built-in suite, which checks toolkits and GPUs against known answers
    Canary {
        /// Only write the suite, its kernels and its arrays to this new or empty folder
        #[arg(long, value_name = "DIR")]
        write: Option<PathBuf>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Search for faults of the compilers with generated kernels, and reduce each to a few lines
    Hunt(crate::commands::hunt::HuntOptions),
    /// Check a suite and show what would run, building nothing
    Plan {
        /// A TOML file of cases, such as `init` writes
        suite: PathBuf,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        fleet: Fleet,
    },
    /// Only build, with no GPU, and compare code and resources between toolkits and flag sets
    Inspect {
        /// A TOML file of cases, such as `init` writes
        suite: PathBuf,
        #[command(flatten)]
        options: InspectOptions,
    },
    /// Write a starter suite for the kernels in a CUDA file, or for a Make or CMake project
    Init {
        /// A CUDA file, or a folder with a Makefile or a CMakeLists.txt
        #[arg(value_name = "FILE.cu|DIR", default_value = ".")]
        source: PathBuf,
        /// Where to write it, or - for standard output [default: suite.toml beside the file, or in the folder]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Stop compiling and trying guesses for kernels after this long
        #[arg(long, value_name = "DURATION", value_parser = typed::duration, default_value = "5m")]
        timeout: Duration,
    },
    /// List or install CUDA toolkits
    #[command(subcommand)]
    Toolkit(crate::commands::toolkit::ToolkitCommand),
    /// Serve a fleet
    Coordinator {
        /// Port 0 picks a free one. Any address but loopback needs TLS [default: 127.0.0.1:7411]
        #[arg(long, value_name = "ADDR", value_parser = crate::settings::listen_address)]
        listen: Option<SocketAddr>,
        /// A settings file, like configs/coordinator.toml
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// Serve any address without TLS, so that whoever sees the traffic gets the tokens
        #[arg(long)]
        insecure_plain_text: bool,
    },
    /// Make, list and revoke the tokens of the coordinator that uses this home
    #[command(subcommand)]
    Token(TokenCommand),
    /// Make or renew the coordinator's TLS certificate, signed by an authority of the site's own
    Certificates(CertificateOptions),
    /// Offer this machine's devices and toolkits to a coordinator
    Agent {
        #[command(flatten)]
        fleet: Fleet,
        /// Offer reference devices, which run PTX on the CPU, in place of GPUs [bare: one for each generation]
        #[arg(long, value_name = "CC,...", num_args = 0..=1, value_delimiter = ',')]
        #[arg(value_parser = typed::capability)]
        reference: Option<Vec<Capability>>,
        /// A settings file, like configs/agent.toml
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        #[command(flatten)]
        placement: Placement,
    },
    /// Show every GPU that this home's coordinator has seen, and when it was last tested
    Inventory {
        /// First drop the GPUs with this host, pool, model or UUID, which have left the fleet (repeatable)
        #[arg(long, value_name = "NAME")]
        forget: Vec<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the devices and toolkits on offer
    Fleet {
        #[command(flatten)]
        fleet: Fleet,
    },
    /// Check the home, toolkits, driver, GPUs and coordinator, and say how to mend each fault
    Doctor {
        #[command(flatten)]
        fleet: Fleet,
    },
    /// List live and finished runs, and when findings appeared and the fleet changed
    Runs {
        /// How many of each suite's latest runs to look through for changes
        #[arg(long, value_name = "N", default_value_t = 14)]
        history: usize,
        #[command(flatten)]
        fleet: Fleet,
    },
    /// Report on a finished run, and exit as that run did
    Report {
        /// An id, the start of one, or `latest`. Several runs are compared as one fleet
        #[arg(value_name = "RUN", required = true)]
        runs: Vec<String>,
        /// Unless the run passes, post why to this chat or JSON webhook
        #[arg(long, value_name = "URL")]
        webhook: Option<Webhook>,
        #[command(flatten)]
        files: ReportFiles,
        #[command(flatten)]
        fleet: Fleet,
    },
    /// Keep accepted results in a file fit for git
    #[command(subcommand)]
    Baseline(BaselineCommand),
    /// Write a run, with its sources, inputs and outputs, to one file
    Export {
        /// An id, the start of one, or `latest`
        run: String,
        file: PathBuf,
        #[command(flatten)]
        fleet: Fleet,
    },
    /// Add an exported run to this home, and print its id
    Import {
        file: PathBuf,
        /// Refuse an archive that unpacks to more
        #[arg(long, value_name = "SIZE", default_value = "16GiB")]
        max_size: bytesize::ByteSize,
    },
    /// Write a folder that shows a finding with nvcc alone
    Repro(ReproOptions),
    /// Write a program's recorded launches as a suite of kernel cases
    Extract(ExtractOptions),
    /// Stop a run on a fleet and keep what it has so far
    Cancel {
        /// An id, the start of one, or `latest`
        run: String,
        #[command(flatten)]
        fleet: Fleet,
    },
    /// Print the JSON Schema of reports or of suites
    Schema { of: Format },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command into a folder
    Man {
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Report,
    Suite,
}

impl Command {
    /// Servers say what they do; other commands speak up only when something is wrong.
    pub fn log_filter(&self) -> &'static str {
        match self {
            Self::Coordinator { .. } | Self::Agent { .. } => "warn,archsweep=info",
            _ => "warn",
        }
    }

    pub fn webhook(&self) -> anyhow::Result<Option<Webhook>> {
        match self {
            Self::Run { options, .. } | Self::Canary { write: None, options } => options.webhook(),
            Self::Check(options) => options.run.webhook(),
            Self::Hunt(options) => options.run.webhook(),
            Self::Report { webhook, .. } => Ok(webhook.clone()),
            _ => Ok(None),
        }
    }
}

#[derive(Subcommand)]
pub enum BaselineCommand {
    /// Accept a run's results and findings
    Save {
        /// An id, the start of one, or `latest`
        run: String,
        file: PathBuf,
        #[command(flatten)]
        fleet: Fleet,
    },
    /// Join the baselines of several sites or queues
    Merge {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
}

#[derive(Args)]
pub struct Placement {
    /// The name by which `run --pool` selects this agent's devices
    #[arg(long, value_name = "NAME")]
    pub pool: Option<String>,
    /// In the job scripts of Slurm pools: hand all work back after this long
    #[arg(long, hide = true, value_parser = typed::duration)]
    pub allocation: Option<Duration>,
}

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

impl Selection {
    pub fn request(&self) -> Request {
        let (toolkits, cases, reference) =
            (self.toolkits.clone(), self.cases.clone(), self.reference.clone());
        let (command, compiler) = (crate::command_line::of_this_process(), self.compiler);
        Request { command, toolkits, cases, compiler, reference, ..Request::default() }
    }
}

#[derive(Args)]
pub struct CheckOptions {
    /// Builds the program, in a copy of this folder, such as `make` [default: run it as it is]
    #[arg(long, value_name = "CMD")]
    pub build: Option<String>,
    /// A set of nvcc's flags to compare, such as `exact=-fmad=false`; `default=` has none (repeatable)
    #[arg(long, value_name = "NAME=FLAGS", requires = "build", value_parser = named, allow_hyphen_values = true)]
    pub flags: Vec<(String, String)>,
    /// Installed software to compare, such as 'old=module load app/1', from the oldest on (repeatable)
    #[arg(long = "environment", value_name = "NAME=SETUP", value_parser = named)]
    pub environments: Vec<(String, String)>,
    /// A file or folder that the program reads, and that stays where it is (repeatable)
    #[arg(long, value_name = "PATH")]
    pub data: Vec<String>,
    /// What this folder holds and the program does not need, such as '*.log' (repeatable)
    #[arg(long, value_name = "GLOB")]
    pub leave_out: Vec<String>,
    /// Also write the suite to this new file, for `run`
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunOptions,
    /// The program and its arguments, or one word of shell text
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub command: Vec<String>,
}

fn named(text: &str) -> Result<(String, String), String> {
    let split = text.split_once('=').filter(|it| !it.0.trim().is_empty() && !it.0.starts_with('-'));
    let (name, value) = split.ok_or(format!("give it a name first, as in 'mine={text}'"))?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

#[derive(Args)]
pub struct ExtractOptions {
    /// An id, the start of one, or `latest`
    pub run: String,
    /// The program
    pub case: String,
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Take only the kernels whose names match (repeatable)
    #[arg(long = "kernel", value_name = "GLOB")]
    pub kernels: Vec<String>,
    #[command(flatten)]
    pub fleet: Fleet,
}

#[derive(Args)]
pub struct InspectOptions {
    #[command(flatten)]
    pub selection: Selection,
    /// Build for these [default: the suite's, else the fleet's GPUs, else one for each generation]
    #[arg(long = "compute-capability", value_name = "CC,...", value_delimiter = ',')]
    #[arg(value_parser = typed::capability)]
    pub capabilities: Vec<Capability>,
    /// Stop after this long, such as 30m, and report what was built
    #[arg(long, value_name = "DURATION", value_parser = typed::duration)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub files: ReportFiles,
    #[command(flatten)]
    pub fleet: Fleet,
}

#[derive(Args)]
pub struct ReproOptions {
    /// An id, the start of one, or `latest`
    pub run: String,
    pub case: String,
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Which of the case's findings, counting from 1 [default: the one that is easiest to show]
    #[arg(long, value_name = "N")]
    pub finding: Option<usize>,
    /// Shrink the launch, the inputs and, with C-Vise, the source, on this machine
    #[arg(long)]
    pub reduce: bool,
    /// Stop reducing after this long, and keep the smallest so far
    #[arg(long, value_name = "DURATION", value_parser = typed::duration)]
    #[arg(default_value = "10m", requires = "reduce")]
    pub timeout: Duration,
    #[command(flatten)]
    pub fleet: Fleet,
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

#[test]
fn the_command_line_is_well_formed() {
    <Arguments as clap::CommandFactory>::command().debug_assert();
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

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token and print it. Only its digest is kept
    Create {
        /// Who or what it is for
        name: String,
        /// read, submit (which includes read) or agent (repeatable)
        #[arg(long = "role", value_name = "ROLE", required = true, value_delimiter = ',')]
        roles: Vec<Role>,
    },
    /// Show the names and roles of the tokens
    List,
    /// Refuse a token from now on, also on connections that are open
    Revoke { name: String },
    /// Replace the home's own token, which has every role
    Renew,
}

#[derive(Args)]
pub struct CertificateOptions {
    /// The names and addresses by which others reach the coordinator [default: this host's name]
    #[arg(value_name = "HOST", value_delimiter = ',')]
    pub hosts: Vec<String>,
    /// Where to write [default: tls in the home, where the coordinator looks]
    #[arg(long, value_name = "DIR")]
    pub folder: Option<PathBuf>,
}
