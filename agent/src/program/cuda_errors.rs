//! The CUDA errors that make a run worthless, whether or not the program looked at them.

use std::{fs::File, path::Path, sync::LazyLock};

use archsweep_model::Status;
use archsweep_text::stream;
use regex::Regex;

/// The driver's `CUDA_LOG_FILE`, and compute-sanitizer's report of a failed call.
static REPORTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"Returning (?<code>\d+) \((?<name>\w+)\) from (?<call>\w+)",
        r"Program hit (?<name>\w+) \(error (?<code>\d+)\).* call to (?<call>\w+)",
    ]
    .map(|it| Regex::new(it).expect("a valid pattern"))
});

/// Parts of the names of the calls without which a kernel cannot run. Programs and libraries try
/// others, such as allocations, and rightly carry on.
const VITAL: [&str; 9] = [
    "Launch",
    "ModuleLoad",
    "LibraryLoad",
    "GetKernel",
    "GetFunction",
    "GetModule",
    "cuInit",
    "CtxRetain",
    "CtxCreate",
];
const NOT_FOUND: u32 = 500;
const OUT_OF_RESOURCES: u32 = 701;
const PTX_TOO_NEW: u32 = 222;
/// A kernel died, and has taken its context with it.
const FAULTS: [u32; 9] = [700, 702, 710, 714, 715, 716, 717, 718, 719];

/// The first, as a status and the error's name with its call.
pub(super) fn first(log: &str, flags: &[String]) -> Option<(Status, String)> {
    log.lines().find_map(|line| {
        let report = REPORTS.iter().find_map(|it| it.captures(line))?;
        let (name, call) = (&report["name"], &report["call"]);
        let status = match report["code"].parse().ok()? {
            code if FAULTS.contains(&code) => Status::Fault,
            code if code == NOT_FOUND || !VITAL.iter().any(|it| call.contains(it)) => return None,
            PTX_TOO_NEW => Status::Unsupported,
            OUT_OF_RESOURCES if is_control(flags) => {
                let why = "unoptimised code needs more registers than its block can have";
                return Some((Status::Unsupported, format!("{why}: {name} from {call}")));
            }
            _ => Status::LaunchFailed,
        };
        Some((status, format!("{name} from {call}")))
    })
}

/// Nobody ships a build with `ptxas`'s optimiser off. It is there to be compared with.
fn is_control(flags: &[String]) -> bool {
    archsweep_toolchain::jit_of_program(flags).optimization_level == Some(0)
}

/// Likewise, in a log of any length.
pub(super) fn first_in(path: &Path, flags: &[String]) -> Option<(Status, String)> {
    let mut found = None;
    let search = |block: stream::Block| {
        found = first(&block.text, flags);
        found.is_none()
    };
    stream::blocks(File::open(path).ok()?, search).ok()?;
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failed_launches_count_and_probes_do_not() {
        let recorded = archsweep_testkit::cases_dir().join("recorded/silent_launch.txt");
        let named = "CUDA_ERROR_NO_BINARY_FOR_GPU from cuLibraryGetKernel".to_owned();
        assert_eq!(
            first(&std::fs::read_to_string(recorded).unwrap(), &[]),
            Some((Status::LaunchFailed, named))
        );
        for (log, status) in [
            ("Returning 2 (CUDA_ERROR_OUT_OF_MEMORY) from cuMemAlloc_v2", None),
            ("Returning 500 (CUDA_ERROR_NOT_FOUND) from cuModuleGetFunction", None),
            (
                "Returning 700 (CUDA_ERROR_ILLEGAL_ADDRESS) from cuCtxSynchronize",
                Some(Status::Fault),
            ),
            (
                "Program hit cudaErrorUnsupportedPtxVersion (error 222) due to \"x\" on CUDA API call to cudaLaunchKernel.",
                Some(Status::Unsupported),
            ),
        ] {
            assert_eq!(first(log, &[]).map(|it| it.0), status, "{log}");
        }
        let log = "Returning 701 (CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) from cuLaunchKernel";
        let under = |flag: &str| first(log, &[flag.to_owned()]).unwrap().0;
        assert_eq!(["-G", "-Xptxas=-O0"].map(under), [Status::LaunchFailed, Status::Unsupported]);
    }
}
