//! The three ways in which a build gives no artifact.

use std::sync::LazyLock;

use archsweep_model::{BuildFailure, Status};
use regex::Regex;

/// A compiler exits alike for a mistake in the code and for a part of it that crashed or is absent,
/// so only its words tell them apart. A false match costs one more compile.
const MISHAPS: &[&str] = &[
    "the compiler crashed",
    "the compiler said nothing",
    "the compiler was stopped",
    "died due to signal",
    "Segmentation fault",
    "Aborted",
    "internal compiler error",
    "nternal error",
    "NVRTC error",
    ": not found",
];

/// What compilers, linkers, shells and make say when the machine gives out. Signals 9, 15, 24 and 25
/// come from outside: the killer of large processes, an operator, or a limit on time or file size.
static SHORTAGE: LazyLock<Regex> = LazyLock::new(|| {
    let words = [
        "no space left on device",
        "disk quota exceeded",
        "file (size limit exceeded|too large)",
        "cpu time limit exceeded",
        "cannot allocate memory",
        "memory (allocation fail|exhausted)",
        "out of memory",
        "std::bad_alloc",
        "failed to map segment",
        "too many open files",
        "resource temporarily unavailable|cannot fork",
        "due to signal (9|15|24|25)\\b",
        "killed signal terminated",
        "(^|[]:] |\\d )killed($| )",
        "] error 137$",
    ];
    Regex::new(&format!("(?i-u){}", words.join("|"))).expect("a valid pattern")
});
/// A message about the code, or a line of it, which may have any words in it.
static ABOUT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^\s|[\d)]: (error|warning|note|remark)\b|#error").expect("a valid pattern")
});

/// The failure of a compiler that ran out of memory, disk or the like, if its log shows that.
pub(crate) fn ran_short(log: &str) -> Option<BuildFailure> {
    let line = log.lines().find(|it| SHORTAGE.is_match(it) && !ABOUT_CODE.is_match(it))?;
    let line = &line[..line.floor_char_boundary(300)];
    Some(not_run(format!("the builder's machine ran short, which is no fault of the code: {line}")))
}

/// Whether a compiler refuses a target, or a variant such as `sm_90a` before CUDA 12.
pub(crate) fn is_unknown_target(log: &str) -> bool {
    let refusals = [
        "Unsupported gpu architecture",
        "is not defined for option 'gpu-architecture'",
        "invalid value for --gpu-architecture",
        "is not a valid value for option 'gpu-architecture'",
        // An old NVRTC knows the names of embedded GPUs, and cannot compile for them.
        "failed to load builtins for compute_",
    ];
    refusals.iter().any(|words| log.contains(words))
}

/// The code or the flags are at fault.
pub(crate) fn failed(message: impl Into<String>) -> BuildFailure {
    failure(Status::BuildFailed, message.into())
}

/// What was asked for cannot exist.
pub(crate) fn unsupported(message: impl Into<String>) -> BuildFailure {
    failure(Status::Unsupported, message.into())
}

/// This machine could not try, or was stopped.
pub(crate) fn not_run(message: impl Into<String>) -> BuildFailure {
    failure(Status::NotRun, message.into())
}

fn failure(status: Status, message: String) -> BuildFailure {
    BuildFailure {
        status,
        message: message.trim().to_owned(),
        repeatable: status != Status::NotRun && !MISHAPS.iter().any(|it| message.contains(it)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortage_is_told_from_code_that_speaks_of_one() {
        for (log, is_short) in [
            ("cc1plus: out of memory allocating 65536 bytes after a total of 8192 bytes", true),
            ("virtual memory exhausted: Cannot allocate memory", true),
            ("k.cu(3): catastrophic error: out of memory", true),
            ("LLVM ERROR: out of memory\nAborted", true),
            ("ptxas fatal   : Memory allocation failure", true),
            ("terminate called after throwing an instance of 'std::bad_alloc'", true),
            ("g++: fatal error: Killed signal terminated program cc1plus", true),
            ("a.cpp:9:1: fatal error: error writing to a.s: No space left on device", true),
            ("nvcc error   : 'cicc' died due to signal 9 (Kill signal)", true),
            ("make: *** [Makefile:2: app] Killed", true),
            ("nvcc error   : 'cicc' died due to signal 11 (Invalid memory reference)", false),
            ("k.cu(2): error: expected a \";\"\n      puts(\"out of memory\")", false),
            ("k.cu(2): error: static assertion failed with \"out of memory\"", false),
            ("k.cu(1): catastrophic error: #error directive: out of memory", false),
        ] {
            assert_eq!(ran_short(log).is_some(), is_short, "{log}");
        }
    }

    #[test]
    fn only_failures_of_the_code_are_repeatable() {
        for (failure, expected) in [
            (failed("a.cu(1): error: identifier \"x\" is undefined"), true),
            (failed("a.cu:1:10: fatal error: b.h: No such file or directory"), true),
            (unsupported("CUDA 13.0 cannot build for sm_35"), true),
            (failed("nvcc error   : 'ptxas' died due to signal 11"), false),
            (failed("sh: 1: cicc: not found\n"), false),
            (not_run("the build was cancelled"), false),
        ] {
            assert_eq!(failure.repeatable, expected, "{}", failure.message);
        }
    }
}
