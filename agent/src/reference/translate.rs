//! The reference executor's words in the model's.

use archsweep_model::{
    execute::Status,
    hazard::{Hazard, HazardKind, Openness, SourceLine},
};
use archsweep_ptx::{self as ptx, End, Error};

use crate::worker::cell::Failure;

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

pub(super) fn hazard(hazard: &ptx::Hazard) -> Hazard {
    let kind = match hazard.kind {
        ptx::HazardKind::Race => HazardKind::Race,
        ptx::HazardKind::Uninitialised => HazardKind::Uninitialised,
        ptx::HazardKind::OutOfBounds => HazardKind::OutOfBounds,
        ptx::HazardKind::Misaligned => HazardKind::Misaligned,
        ptx::HazardKind::StuckBarrier => HazardKind::StuckBarrier,
        ptx::HazardKind::WarpMask => HazardKind::WarpMask,
        ptx::HazardKind::DivergentBarrier => HazardKind::DivergentBarrier,
        ptx::HazardKind::FloatToInteger => HazardKind::FloatToInteger,
        ptx::HazardKind::SameValueRace => HazardKind::SameValueRace,
        ptx::HazardKind::WideShift => HazardKind::WideShift,
        ptx::HazardKind::DivisionByZero => HazardKind::DivisionByZero,
    };
    let line = hazard.line.as_ref().map(|it| SourceLine { file: it.file.clone(), line: it.line });
    Hazard { kind, text: hazard.text.clone(), line, count: hazard.count }
}

pub(super) fn openness(opening: &ptx::Opening) -> Openness {
    match opening.kind {
        ptx::Openness::Approximate => Openness::Approximate,
        ptx::Openness::Fusable => Openness::Fusable,
        ptx::Openness::FloatAtomic => Openness::FloatAtomic,
        ptx::Openness::ContendedAtomic => Openness::ContendedAtomic,
        ptx::Openness::ActiveMask => Openness::ActiveMask,
        ptx::Openness::Placement => Openness::Placement,
        ptx::Openness::Clock => Openness::Clock,
        ptx::Openness::Address => Openness::Address,
    }
}
