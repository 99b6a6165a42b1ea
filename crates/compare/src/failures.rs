//! Findings that need no array: failed cells, guard overruns and unwritten elements.

use std::{cmp::Reverse, sync::Arc};

use archsweep_model::{
    Cause, CellId, ErrorCheck, Finding, Outcome, Status, Symptom, Unwritten, gather, words::count,
};

use crate::{axes, measure::Subject, scope::Scope};

/// One finding for each way in which cells of the case failed.
pub(super) fn find(scope: &Scope) -> Vec<Finding> {
    let failed = scope.cells.iter().filter_map(|&cell| Some((manner(scope.outcome(cell))?, cell)));
    let finding = |((status, symptom, cause), failed): (_, Vec<CellId>)| {
        // A cell that stopped at an earlier stage says nothing about this one.
        let failed_at = stage(scope.outcome(failed[0]));
        let passed = |outcome: &Outcome| stage(outcome) > failed_at;
        let mut finding = against_the_rest(scope, symptom, failed, passed, message);
        finding.cause = cause;
        finding.groups[0].status = Some(status);
        finding
    };
    gather(failed).into_iter().map(finding).collect()
}

pub(super) fn unwritten(scope: &Scope, output: usize, subject: &Subject) -> Option<Finding> {
    let left = |outcome: &Outcome| outcome.outputs.get(output)?.unwritten;
    let cells = scope.cells.iter().copied();
    let failed: Vec<_> = cells.filter(|&cell| left(scope.outcome(cell)).is_some()).collect();
    if failed.is_empty() {
        return None;
    }
    let passed = |outcome: &Outcome| output < outcome.outputs.len() && left(outcome).is_none();
    let message = |outcome: &Outcome| {
        let (Unwritten { count, first }, name) = (left(outcome)?, subject.name);
        let all = subject.buffer.count;
        Some(format!("{count} of {all} elements unwritten, first {name}[{first}]").into())
    };
    let mut finding = against_the_rest(scope, Symptom::Unwritten, failed, passed, message);
    finding.outputs.push(subject.name.to_owned());
    Some(finding)
}

fn against_the_rest(
    scope: &Scope,
    symptom: Symptom,
    failed: Vec<CellId>,
    passed: impl Fn(&Outcome) -> bool,
    message: impl Fn(&Outcome) -> Option<Arc<str>>,
) -> Finding {
    let mut messages =
        gather(failed.iter().filter_map(|&it| Some((message(scope.outcome(it))?, ()))));
    messages.sort_by_key(|(_, cells)| Reverse(cells.len()));

    let rest: Vec<_> =
        scope.cells.iter().copied().filter(|&it| passed(scope.outcome(it))).collect();
    let tried = |&&cell: &&CellId| stage(scope.outcome(cell)) > 0;
    let stopped_otherwise = scope.cells.iter().filter(tried).count() > failed.len() + rest.len();
    let mut groups = vec![failed, rest];
    groups.retain(|cells| !cells.is_empty());
    let place = axes::between(scope, &groups);
    let mut finding = scope.finding(symptom, groups, place);
    finding.groups[0].messages = messages.into_iter().map(|(text, _)| text).collect();
    if stopped_otherwise {
        let among = if finding.groups.len() == 1 { "" } else { ", among cells" };
        for group in &mut finding.groups {
            group.when += &format!("{among} that got this far");
        }
    }
    finding
}

fn manner(outcome: &Outcome) -> Option<(Status, Symptom, Cause)> {
    let cause = match outcome.status {
        _ if !outcome.kernel().overruns.is_empty() => {
            return Some((outcome.status, Symptom::Overruns, Cause::OutOfBounds));
        }
        Status::Ok | Status::Unsupported | Status::NotRun => return None,
        Status::BuildFailed => Cause::BuildFailure,
        Status::LaunchFailed => Cause::LaunchFailure,
        Status::Fault if names_illegal_address(outcome) => Cause::OutOfBounds,
        Status::Fault | Status::Timeout => Cause::Unknown,
    };
    Some((outcome.status, Symptom::Fails, cause))
}

/// By CUDA's names for error 700, or its description.
pub fn names_illegal_address(outcome: &Outcome) -> bool {
    let reason = outcome.reason.as_deref().unwrap_or_default();
    let Some(program) = outcome.program() else {
        let words = ["ILLEGAL_ADDRESS", "illegal address", "illegal memory access"];
        return words.iter().any(|it| reason.contains(it));
    };
    // A program's reason may quote whatever it printed, so only CUDA's own spelling counts.
    let words = [
        "CUDA_ERROR_ILLEGAL_ADDRESS",
        "cudaErrorIllegalAddress",
        "an illegal memory access was encountered",
    ];
    program.error_check != ErrorCheck::NotNeeded && words.iter().any(|it| reason.contains(it))
}

/// How far a cell came; 0 if it was never tried.
fn stage(outcome: &Outcome) -> u8 {
    match outcome.status {
        _ if !outcome.kernel().overruns.is_empty() => 4,
        Status::Unsupported | Status::NotRun => 0,
        Status::BuildFailed => 1,
        Status::LaunchFailed => 2,
        Status::Fault | Status::Timeout => 3,
        Status::Ok => 5,
    }
}

fn message(outcome: &Outcome) -> Option<Arc<str>> {
    if outcome.kernel().overruns.is_empty() {
        return outcome.reason.clone();
    }
    let lines = outcome.kernel().overruns.iter().map(|overrun| {
        let side = if overrun.offset < 0 { "before the start" } else { "past the end" };
        let (bytes, buffer, offset) =
            (count(overrun.bytes, "byte"), &overrun.buffer, overrun.offset);
        format!("{bytes} written {side} of `{buffer}`, from byte {offset}")
    });
    Some(lines.collect::<Vec<_>>().join("\n").into())
}
