//! The reference executor's words in the model's.

use std::ops::Range;

use archsweep_launcher::Failure;
use archsweep_model::{Hazard, HazardKind, Lack, Openness, Reach, SourceLine, Status, Writers};
use archsweep_reference as executor;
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

fn kind(kind: executor::HazardKind) -> HazardKind {
    match kind {
        executor::HazardKind::Race => HazardKind::Race,
        executor::HazardKind::Uninitialised => HazardKind::Uninitialised,
        executor::HazardKind::OutOfBounds => HazardKind::OutOfBounds,
        executor::HazardKind::Misaligned => HazardKind::Misaligned,
        executor::HazardKind::StuckBarrier => HazardKind::StuckBarrier,
        executor::HazardKind::WarpMask => HazardKind::WarpMask,
        executor::HazardKind::DivergentBarrier => HazardKind::DivergentBarrier,
        executor::HazardKind::FloatToInteger => HazardKind::FloatToInteger,
        executor::HazardKind::SameValueRace => HazardKind::SameValueRace,
        executor::HazardKind::WideShift => HazardKind::WideShift,
        executor::HazardKind::DivisionByZero => HazardKind::DivisionByZero,
    }
}

pub(super) fn hazard(hazard: &executor::Hazard) -> Hazard {
    let kind = kind(hazard.kind);
    let line = hazard.line.as_ref().map(|it| SourceLine { file: it.file.clone(), line: it.line });
    let lacks = hazard.lacks.map(|it| match it {
        executor::Lack::Acquire => Lack::Acquire,
        executor::Lack::Release => Lack::Release,
        executor::Lack::Scope => Lack::Scope,
    });
    Hazard { kind, text: hazard.text.clone(), line, count: hazard.count, lacks }
}

pub(super) fn reach(reach: executor::Reach) -> Reach {
    let followed = reach.followed.into_iter().map(|(of, outputs)| {
        let spans = |spans: Vec<Range<u64>>| spans.iter().map(|it| [it.start, it.end]).collect();
        (kind(of), outputs.into_iter().map(|(name, it)| (name, spans(it))).collect())
    });
    let written_twice = reach.written_twice.into_iter().map(|(name, is_by_two_blocks)| {
        (name, if is_by_two_blocks { Writers::TwoBlocks } else { Writers::OneBlock })
    });
    Reach { followed: followed.collect(), written_twice: written_twice.collect() }
}

pub(super) fn openness(opening: &executor::Opening) -> Openness {
    match opening.kind {
        executor::Openness::Approximate => Openness::Approximate,
        executor::Openness::Fusable => Openness::Fusable,
        executor::Openness::FloatAtomic => Openness::FloatAtomic,
        executor::Openness::ContendedAtomic => Openness::ContendedAtomic,
        executor::Openness::ActiveMask => Openness::ActiveMask,
        executor::Openness::Placement => Openness::Placement,
        executor::Openness::Clock => Openness::Clock,
        executor::Openness::Address => Openness::Address,
    }
}
