//! Runs a worker under compute-sanitizer, and reads what that says.

mod log;
#[cfg(test)]
mod tests;

use std::{ffi::OsString, path::Path, time::Duration};

use archsweep_model::Sanitizer;

pub(crate) use self::log::hazards;

/// The name of the sanitizer's output in the worker's scratch folder.
pub(crate) const LOG: &str = "sanitizer.log";

/// What goes between the sanitizer's path and the worker's.
pub(crate) fn arguments(tool: Sanitizer, scratch: &Path) -> Vec<OsString> {
    // `%` starts a placeholder in the name of the log.
    let log = scratch.join(LOG).to_string_lossy().replace('%', "%%");
    let common = ["--tool", tool.as_str(), "--log-file", &log, "--show-backtrace", "no"];
    // The worker reports failed calls itself, and its copies are not the kernel's doing.
    let own: &[&str] = match tool {
        // Without padding, the byte behind one buffer may be the first of the next.
        Sanitizer::Memcheck => &["--report-api-errors", "no", "--padding", "4096"],
        Sanitizer::Initcheck => &["--check-api-memory-access", "no"],
        Sanitizer::Racecheck | Sanitizer::Synccheck => &[],
    };
    common.iter().chain(own).map(OsString::from).collect()
}

/// The time for one launch, which includes the patching of its code.
pub(crate) fn kernel_limit(timeout: Duration) -> Duration {
    timeout.saturating_mul(2).saturating_add(Duration::from_secs(5))
}
