//! The reference executor's errors and endings, as a cell's failures.

use archsweep_launcher::Failure;
use archsweep_model::Status;
use archsweep_reference::{End, Error};

/// Only a launch that a GPU would refuse is a finding: PTX that this executor cannot read or link
/// may be valid all the same.
pub(super) fn error(error: Error) -> Failure {
    match error {
        Error::Launch(reason) => Failure::new(Status::LaunchFailed, reason),
        _ => Failure::new(Status::NotRun, format!("the reference executor cannot run it: {error}")),
    }
}

pub(super) fn end(end: &End) -> Result<(), Failure> {
    let (status, reason) = match end {
        End::Finished => return Ok(()),
        End::Unsupported(instruction) => {
            (Status::NotRun, format!("the reference executor lacks `{instruction}`"))
        }
        End::Trap(reason) => (Status::Fault, format!("the kernel faulted: {reason}")),
        End::Stuck => (Status::Timeout, "the kernel waits at a barrier for ever".to_owned()),
        End::Stopped => (Status::NotRun, "the kernel was stopped".to_owned()),
    };
    Err(Failure::new(status, reason))
}
