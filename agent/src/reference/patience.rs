//! Decides when a kernel has run for too long.

use std::time::Duration;

use archsweep_launcher::Failure;
use archsweep_model::{Launch, Status};
use rustix::time::{ClockId, clock_gettime};

/// The processor time of this process, so that a busy host makes no kernel look endless.
pub(super) fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

pub(super) fn check(launch: &Launch, spent: Duration) -> Result<(), Failure> {
    let timeout = Duration::from_millis(launch.timeout_ms);
    if spent > timeout {
        let reason = format!(
            "the kernel did not end within {timeout:?} of processor time on the reference executor, \
             which is far slower than a GPU; if it is only long, raise its `timeout`"
        );
        return Err(Failure::new(Status::Timeout, reason));
    }
    Ok(())
}
