//! The reference executor's words in the model's.

use std::ops::Range;

use archsweep_model::{
    execute::Status,
    hazard::{Hazard, HazardKind, Lack, Openness, SourceLine},
    reach::{Reach, Writers},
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

fn kind(kind: ptx::HazardKind) -> HazardKind {
    match kind {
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
    }
}

pub(super) fn hazard(hazard: &ptx::Hazard) -> Hazard {
    let kind = kind(hazard.kind);
    let line = hazard.line.as_ref().map(|it| SourceLine { file: it.file.clone(), line: it.line });
    let lacks = hazard.lacks.map(|it| match it {
        ptx::Lack::Acquire => Lack::Acquire,
        ptx::Lack::Release => Lack::Release,
        ptx::Lack::Scope => Lack::Scope,
    });
    Hazard { kind, text: hazard.text.clone(), line, count: hazard.count, lacks }
}

pub(super) fn reach(reach: ptx::Reach) -> Reach {
    let followed = reach.followed.into_iter().map(|(of, outputs)| {
        let spans = |spans: Vec<Range<u64>>| spans.iter().map(|it| [it.start, it.end]).collect();
        (kind(of), outputs.into_iter().map(|(name, it)| (name, spans(it))).collect())
    });
    let written_twice = reach.written_twice.into_iter().map(|(name, is_by_two_blocks)| {
        (name, if is_by_two_blocks { Writers::TwoBlocks } else { Writers::OneBlock })
    });
    Reach { followed: followed.collect(), written_twice: written_twice.collect() }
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
