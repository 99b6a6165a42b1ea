//! The command line. Its names are a contract: add to them, and rename none.

mod shared;

use std::{
    ffi::OsString,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use archsweep_client::Webhook;
use archsweep_model::{Capability, typed};
use clap::{Parser, Subcommand, ValueEnum};

pub use self::shared::{Fleet, ReportFiles, RunOptions, Selection};
use crate::commands::{
    baseline::BaselineCommand,
    check::CheckOptions,
    credentials::{CertificateOptions, TokenCommand},
    extract::ExtractOptions,
    hunt::HuntOptions,
    inspect::InspectOptions,
    repro::ReproOptions,
    serve::Placement,
    toolkit::ToolkitCommand,
};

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
    Hunt(HuntOptions),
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
    Toolkit(ToolkitCommand),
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

#[test]
fn the_command_line_is_well_formed() {
    <Arguments as clap::CommandFactory>::command().debug_assert();
}
