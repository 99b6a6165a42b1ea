//! What a suite's owners have accepted. It travels with the suite, so a run's record holds it.

use std::{
    fmt,
    str::FromStr,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};

use super::Baseline;
use crate::{
    Digest, ParseError,
    execute::Status,
    finding::{Cause, Symptom},
    suite::{Exclusion, Selection, Tolerance},
    text_form::serde_as_text,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub waivers: Vec<Waiver>,
    pub baseline: Option<Arc<Baseline>>,
    /// The baseline's path as it was given, for reports.
    pub baseline_file: String,
    /// Those of the baseline's arrays that were found beside it.
    pub arrays: Vec<Digest>,
    /// The run is there to judge an upgrade, so a device that its newest toolkit loses is a finding
    /// even with no baseline.
    pub judges_upgrade: bool,
    /// What the command line narrowed the run to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<Selection>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    /// Where it is declared, as `suite.toml:40`.
    pub origin: String,
    pub case: String,
    pub cause: Cause,
    /// `None` for the symptoms that go with the cause, of which a crash is never one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symptom: Option<Symptom>,
    /// How the cells may fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The cells that may deviate.
    pub when: Option<Exclusion>,
    pub within: Option<Tolerance>,
    pub reason: String,
    /// The last day on which it holds.
    pub until: Date,
}

/// A day in UTC, as `2027-06-30`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(u64);

const DAY_SECONDS: u64 = 24 * 60 * 60;

impl Date {
    pub fn of(unix_ms: u64) -> Self {
        // The format ends with the year 9999.
        Self((unix_ms / 1000).min(253_402_300_799) / DAY_SECONDS)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let midnight = UNIX_EPOCH + Duration::from_secs(self.0 * DAY_SECONDS);
        write!(f, "{:.10}", humantime::format_rfc3339_seconds(midnight).to_string())
    }
}

impl FromStr for Date {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let midnight = Some(text.trim())
            .filter(|it| it.is_ascii())
            .and_then(|it| humantime::parse_rfc3339(&format!("{it}T00:00:00Z")).ok());
        let since = midnight.and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        let day = since.map(|it| Self(it.as_secs() / DAY_SECONDS));
        day.ok_or_else(|| ParseError::new(text, "a date such as 2027-06-30"))
    }
}

serde_as_text!(Date);
