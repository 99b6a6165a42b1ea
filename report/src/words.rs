//! Small pieces of wording that the reports share.

use std::{
    collections::BTreeSet,
    time::{Duration, UNIX_EPOCH},
};

pub(crate) use archsweep_model::words::{count, gist, is_error, list, spaced};
use archsweep_model::{
    build::CompilerId,
    fleet::{DeviceClass, DeviceKind},
};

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
