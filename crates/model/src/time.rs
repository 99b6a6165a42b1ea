//! Moments and days.

use std::{
    fmt,
    str::FromStr,
    time::{Duration, UNIX_EPOCH},
};

use crate::{ParseError, serde_as_text};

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

serde_as_text!(Date, { "type": "string", "format": "date" });

/// Milliseconds since the Unix epoch.
pub type Time = u64;

pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
