//! What one build may take of its machine. To pass a limit says nothing of the code or the compiler.

use std::{sync::LazyLock, time::Duration};

use archsweep_model::BuildFailure;
use archsweep_process::memory::{self, Excess};
use bytesize::ByteSize;

use crate::failure::not_run;

const KERNEL_TIME: Duration = Duration::from_secs(30 * 60);
/// One source file of a heavy template library can need several GiB.
const KERNEL_MEMORY: u64 = 16 << 30;

/// Leaves room for the agent, so that the system's killer of large processes need not choose.
static MOST_OF_MACHINE: LazyLock<u64> = LazyLock::new(|| memory::of_machine() / 8 * 7);

/// `None` is the default.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct BuildLimits {
    /// Of a kernel's build. A program's has a limit of its own, which this can only shorten.
    pub time: Option<Duration>,
    /// Resident bytes in any one process of a build.
    pub memory: Option<u64>,
}

impl BuildLimits {
    pub(crate) fn time_of_kernel(self) -> Duration {
        self.time.unwrap_or(KERNEL_TIME)
    }

    pub(crate) fn memory_of_kernel(self) -> u64 {
        self.memory.unwrap_or_else(|| KERNEL_MEMORY.min(*MOST_OF_MACHINE))
    }

    /// The linker of a large application can need most of a machine.
    pub(crate) fn memory_of_program(self) -> u64 {
        self.memory.unwrap_or_else(|| *MOST_OF_MACHINE)
    }
}

pub(crate) fn too_slow(limit: Duration) -> BuildFailure {
    not_run(format!(
        "the build was stopped at its limit of {}; if it needs longer, raise \
         ARCHSWEEP_BUILD_TIMEOUT, or `build_timeout` in the agent's settings",
        humantime::format_duration(limit)
    ))
}

pub(crate) fn too_large(Excess { bytes, limit }: Excess) -> BuildFailure {
    not_run(format!(
        "the build was stopped when a process of it had {} of memory, and the limit is {}; if it \
         needs more, raise ARCHSWEEP_BUILD_MEMORY, or `build_memory` in the agent's settings",
        ByteSize(bytes),
        ByteSize(limit)
    ))
}
