//! The CUDA errors that make a run worthless, whether or not the program looked at them.

use std::{fs::File, path::Path, sync::LazyLock};

use archsweep_model::{
    Status,
    cuda_error::{Blame, NOT_FOUND},
};
use archsweep_text::stream;
use regex::Regex;

/// The driver's `CUDA_LOG_FILE`, and compute-sanitizer's report of a failed call, which before CUDA 12
/// has the error's description in place of its name.
static REPORTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"Returning (?<code>\d+) \((?<name>\w+)\) from (?<call>\w+)",
        r"Program hit (?<name>.+?) \(error (?<code>\d+)\).* call to (?<call>\w+)",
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
const OUT_OF_RESOURCES: u32 = 701;

/// What a log shows.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Logged {
    /// The first error that spoils the run, with its name and call. `NotRun` is the machine's fault.
    pub error: Option<(Status, String)>,
    /// Whether any call before it found no memory, which a program may well get over.
    pub lacked_memory: bool,
    /// The code of `error`, if that is a kernel's death.
    pub death: Option<u32>,
}

impl Logged {
    pub fn read(log: &str, flags: &[String]) -> Self {
        let mut logged = Self::default();
        logged.add(log, flags);
        logged
    }

    /// For a log of any length.
    pub fn read_file(path: &Path, flags: &[String]) -> Self {
        let mut logged = Self::default();
        let search = |block: stream::Block| {
            logged.add(&block.text, flags);
            logged.error.is_none()
        };
        let _ = File::open(path).map(|file| stream::blocks(file, search));
        logged
    }

    fn add(&mut self, log: &str, flags: &[String]) {
        self.error = log.lines().find_map(|line| {
            let report = REPORTS.iter().find_map(|it| it.captures(line))?;
            let (name, call, code) =
                (&report["name"], &report["call"], report["code"].parse().ok()?);
            let blame = Blame::of(code);
            self.lacked_memory |= blame == Blame::Memory;
            self.death = Some(code).filter(|_| blame == Blame::Kernel);
            let status = match blame {
                Blame::Kernel => Status::Fault,
                Blame::Hardware => Status::NotRun,
                _ if code == NOT_FOUND || !VITAL.iter().any(|it| call.contains(it)) => return None,
                Blame::Machine => Status::NotRun,
                Blame::Unsupported => Status::Unsupported,
                _ if code == OUT_OF_RESOURCES && is_control(flags) => {
                    let why = "unoptimised code needs more registers than its block can have";
                    return Some((Status::Unsupported, format!("{why}: {name} from {call}")));
                }
                Blame::Caller | Blame::Memory => Status::LaunchFailed,
            };
            Some((status, format!("{name} from {call}")))
        });
    }
}

/// Nobody ships a build with `ptxas`'s optimiser off. It is there to be compared with.
fn is_control(flags: &[String]) -> bool {
    archsweep_toolchain::jit_of_program(flags).optimization_level == Some(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(log: &str, flags: &[String]) -> Option<(Status, String)> {
        Logged::read(log, flags).error
    }

    #[test]
    fn failed_launches_count_and_probes_do_not() {
        let recorded = archsweep_testkit::cases_dir().join("recorded/silent_launch.txt");
        let named = "CUDA_ERROR_NO_BINARY_FOR_GPU from cuLibraryGetKernel".to_owned();
        assert_eq!(
            first(&std::fs::read_to_string(recorded).unwrap(), &[]),
            Some((Status::LaunchFailed, named))
        );
        for (log, status) in [
            (
                "Returning 214 (CUDA_ERROR_ECC_UNCORRECTABLE) from cuMemcpyDtoH_v2",
                Some(Status::NotRun),
            ),
            (
                "Returning 721 (CUDA_ERROR_TENSOR_MEMORY_LEAK) from cuCtxSynchronize",
                Some(Status::Fault),
            ),
            ("Returning 304 (CUDA_ERROR_OPERATING_SYSTEM) from cuMemHostRegister_v2", None),
            (
                "Program hit invalid device context (error 201) on CUDA API call to cuCtxGetDevice.",
                None,
            ),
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
