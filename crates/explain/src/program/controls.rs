//! Cells that nobody ships. They show whether the others' kernels are right, and their own outputs
//! need not be the same.

use archsweep_model::*;

use super::kernels::gave_other_results;
use crate::trials::{CaseTrials, Observation};

/// Printed numbers that move by less may have been rounded differently. The second bound is for figures
/// of error, which are near zero and move by a large part of themselves.
const SLIGHT_RELATIVE: f64 = 1e-3;
const SLIGHT_ABSOLUTE: f64 = 1e-4;

/// The groups that a finding is against, if it would not be there without the controls.
fn accused<'f>(trials: &CaseTrials, finding: &'f Finding) -> Option<Vec<&'f Group>> {
    let is_control = |cell: &CellId| trials.results.is_control(*cell);
    let (controls, others): (Vec<&Group>, Vec<_>) =
        finding.groups.iter().partition(|it| it.cells.iter().all(is_control));
    let is_theirs = match finding.symptom {
        Symptom::Differs => others.len() == 1,
        Symptom::Unexpected | Symptom::Varies => finding.parties().all(|it| is_control(&it.0)),
        _ => false,
    };
    (is_theirs && !controls.is_empty()).then_some(controls)
}

pub(crate) fn are_all_that_differ(trials: &CaseTrials, finding: &Finding) -> bool {
    accused(trials, finding).is_some()
}

/// The note that takes the place of a finding about a program's outputs.
pub(crate) fn excuse(
    trials: &CaseTrials,
    finding: &Finding,
    inside: Option<&ProgramKernels>,
) -> Option<Note> {
    let (kernels, accused) = (&inside?.kernels, accused(trials, finding)?);
    let may_be_wrong =
        |it: &JudgedKernel| it.verdict == KernelVerdict::Differs && !it.rounds_beside_race;
    if finding.outputs.is_empty() || kernels.iter().any(may_be_wrong) {
        return None;
    }
    let shipped = trials.cells.iter().filter(|&&it| !trials.results.is_control(it));
    let shipped = Vec::from_iter(shipped.filter_map(|&it| trials.cell(it)));
    let cells = accused.iter().flat_map(|it| &it.cells).filter_map(|&it| trials.cell(it));
    let cells = Vec::from_iter(cells);
    let is_reshaped = |control: &Observation| {
        !shipped.is_empty() && shipped.iter().all(|it| parts_by_shape([it, control]) == Some(true))
    };
    let rounds = |control: &Observation| {
        let mut rounding = kernels
            .iter()
            .filter(|it| it.verdict == KernelVerdict::Rounding || it.rounds_beside_race);
        rounding.any(|kernel| shipped.iter().any(|it| gave_other_results(kernel, [it, control])))
    };
    let is_slight =
        |it: &Difference| it.max_rel <= SLIGHT_RELATIVE || it.max_abs <= SLIGHT_ABSOLUTE;
    // Outputs that differ in their words have no differences.
    let mut differences = finding.groups.iter().flat_map(|it| &it.differences).peekable();
    // Numbers that move far may come from a fault in a launch that was not compared, if there is one.
    let is_settled = |it: &JudgedKernel| {
        it.compared >= it.launches
            && matches!(it.verdict, KernelVerdict::Same | KernelVerdict::Rounding)
    };
    // Nor does a replay show what a kernel prints, or what the record lacks.
    let is_seen = |run: &Observation| {
        run.outcome
            .recording()
            .is_some_and(|it| it.unseen.is_empty() && it.printf().next().is_none())
    };
    let is_whole = finding.symptom == Symptom::Differs
        && kernels.iter().all(is_settled)
        && shipped.iter().all(is_seen);
    let is_rounding = differences.peek().is_some()
        && differences.all(|it| it.nan + it.infinity == 0 && (is_whole || is_slight(it)));
    let has_race = kernels.iter().any(|it| it.rounds_beside_race);
    let why = if !has_race && cells.iter().all(is_reshaped) {
        "it launches other shapes or kernels, as where occupancy decides them"
    } else if is_rounding && cells.iter().all(rounds) {
        "its kernels round differently"
    } else {
        return None;
    };
    let (outputs, name) = (words::list(&finding.outputs, 3), trials.name(&cells.first()?.setup));
    Some(Note {
        case: finding.case.clone(),
        kind: NoteKind::Control,
        output: finding.outputs.first().cloned(),
        text: format!("the control {name} gives another `{outputs}`, since {why}"),
    })
}

/// Whether the first thing that sets two records apart is the shape or the name of a kernel. Had one
/// given other results before, those might have led the program to launch something else.
fn parts_by_shape(runs: [&Observation; 2]) -> Option<bool> {
    let [a, b] = runs.map(|run| {
        let recording = run.outcome.recording().filter(|it| it.unseen.is_empty())?;
        Some(recording.kernels.iter().filter(|it| !it.is_copy()))
    });
    for (a, b) in a?.zip(b?) {
        if (&a.signature, a.grid, a.block, a.shared_bytes)
            != (&b.signature, b.grid, b.block, b.shared_bytes)
        {
            return Some(true);
        } else if a.digests.last().map(|it| it[1]) != b.digests.last().map(|it| it[1]) {
            break;
        }
    }
    Some(false)
}
