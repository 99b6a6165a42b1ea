//! Small pieces of wording that the reports share.

use std::{
    collections::BTreeSet,
    time::{Duration, UNIX_EPOCH},
};

pub(crate) use archsweep_model::words::{count, gist, is_error, list, spaced};
use archsweep_model::{CompilerId, DeviceClass, DeviceKind};

pub(crate) fn class(class: &DeviceClass) -> String {
    let DeviceClass { name, compute_capability, driver, .. } = class;
    match class.kind {
        DeviceKind::Gpu => format!("{name} ({compute_capability}, driver {driver})"),
        DeviceKind::Reference => format!("{name} ({compute_capability}, reference)"),
    }
}

pub(crate) fn compilers<'a>(compilers: impl IntoIterator<Item = &'a CompilerId>) -> String {
    let distinct: BTreeSet<_> = compilers.into_iter().collect();
    let name = |CompilerId { release, compiler, version }: &CompilerId| {
        let sign = if release.label.is_empty() { "" } else { "@" };
        format!("{compiler} {version}{sign}{}", release.label)
    };
    list(distinct.into_iter().map(name), 10)
}

/// In UTC.
pub(crate) fn moment(unix_ms: u64) -> String {
    // The format ends with the year 9999.
    let seconds = (unix_ms / 1000).min(253_402_300_799);
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}

pub(crate) fn duration(ms: u64) -> String {
    match ms {
        ..60_000 => format!("{:.1}s", ms as f64 / 1000.0),
        _ => humantime::format_duration(Duration::from_secs(ms / 1000)).to_string(),
    }
}

/// At most `most` lines of a compiler's or a program's text from its first error on, so that warnings
/// do not crowd that out. The last line is always there, since it holds any advice.
pub(crate) fn excerpt(text: &str, most: usize) -> Vec<String> {
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
    let error = lines.iter().position(|line| is_error(line)).unwrap_or(0);
    let rest = &lines[error.min(lines.len().saturating_sub(most))..];
    let (head, last) = match rest.len() > most {
        true => (&rest[..most - 1], rest.last()),
        false => (rest, None),
    };
    let more =
        (lines.len() > most).then(|| format!("... and {}", count(lines.len() - most, "more line")));
    head.iter().map(ToString::to_string).chain(more).chain(last.map(ToString::to_string)).collect()
}

/// Such as `2027-03-01 14:22`, in UTC.
pub(crate) fn minute(unix_ms: u64) -> String {
    format!("{:.16}", moment(unix_ms).replace('T', " "))
}

pub(crate) fn shortened(text: &str, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
