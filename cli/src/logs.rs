//! Where the log goes, and in which form.

use std::{
    io::{IsTerminal, stderr},
    time::SystemTime,
};

use clap::ValueEnum;
use tracing_subscriber::EnvFilter;

/// As `eprintln!`, which would panic once the terminal has hung up, and so cost a run its report.
macro_rules! tell {
    ($($words:tt)+) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($words)+)));
    }};
}
pub(crate) use tell;

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl LogFormat {
    /// `filter` holds unless `RUST_LOG` is set.
    pub fn start(self, filter: &str) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(filter));
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
        // It would report a failed write with `eprintln!`.
        let log = log.log_internal_errors(false);
        match self {
            Self::Text => log.with_ansi(stderr().is_terminal()).init(),
            Self::Json => log.json().flatten_event(true).init(),
        }
    }

    /// Says why the command failed, which no filter hides.
    pub fn fatal(self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        match self {
            Self::Text => tell!("error: {message}"),
            Self::Json => {
                let now = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
                let line = serde_json::json!({
                    "timestamp": now, "level": "ERROR", "message": message, "target": "archsweep",
                });
                tell!("{line}");
            }
        }
    }
}
