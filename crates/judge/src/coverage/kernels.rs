//! What was not seen or not compared inside a program.

use archsweep_compare::records;
use archsweep_model::{
    Arrays, Case, Gaps, JudgedKernel, KernelVerdict, ProgramKernels, Reason, Status, gather,
};

use super::Cell;

/// Says whether its kernels can stand for its result: it has some, and all of them were compared.
pub(super) fn find(
    (case, is_upgraded): (&Case, bool),
    cells: &[Cell],
    inside: Option<&ProgramKernels>,
    gaps: &mut Gaps,
) -> bool {
    let uses_gpu = case.program().is_some_and(|it| it.invocation.gpu);
    let ran = Vec::from_iter(
        cells.iter().filter(|it| it.outcome.status == Status::Ok && it.outcome.program().is_some()),
    );
    let mut is_whole = true;
    for cell in ran.iter().filter(|_| uses_gpu) {
        let recording = cell.outcome.recording();
        if recording.is_none() {
            gaps.add(Reason::RecordingOff, &case.name, 1, false);
        }
        for said in recording.iter().flat_map(|it| &it.unseen) {
            gaps.add(Reason::Unrecorded(said.clone()), &case.name, 1, true);
        }
        if let Some(ranks @ 2..) = recording.map(|it| it.ranks) {
            gaps.add(Reason::RanksOnOneGpu(ranks), &case.name, 1, false);
        }
        is_whole &= recording.is_some_and(|it| it.unseen.is_empty());
    }
    let kernels = inside.map_or(&[][..], |it| &it.kernels);
    if uses_gpu && is_whole && !ran.is_empty() && kernels.iter().all(|it| it.is_left_out) {
        let said =
            if kernels.is_empty() { "the program launched none" } else { "`only` matches none" };
        gaps.add(Reason::NoKernels(said), &case.name, 0, !kernels.is_empty());
    }
    let name = |it: &JudgedKernel| it.name.clone();
    let open = kernels.iter().filter(|it| it.verdict == KernelVerdict::NotCompared);
    for ((why, is_left_out), kernels) in
        gather(open.map(|it| ((it.detail.clone(), it.is_left_out), name(it))))
    {
        // With one cell, only its outputs were asked to be held against something.
        let blocks = !is_left_out && (ran.len() > 1 || is_upgraded);
        gaps.add(
            Reason::KernelsNotCompared { kernels, why: why.unwrap_or_default() },
            &case.name,
            0,
            blocks,
        );
    }
    for (why, kernels) in
        gather(kernels.iter().filter_map(|it| Some((it.unchecked.clone()?, name(it)))))
    {
        gaps.add(Reason::KernelHazards { kernels, why }, &case.name, 0, false);
    }
    let mut asked_for = kernels.iter().filter(|it| !it.is_left_out).peekable();
    is_whole
        && asked_for.peek().is_some()
        && asked_for.all(|it| it.verdict != KernelVerdict::NotCompared)
}

/// Replays compare kernels on one cell's inputs, which says nothing of what the cells' hosts do.
pub(super) fn find_other_inputs(
    case: &Case,
    cells: &[Cell],
    inside: Option<&ProgramKernels>,
    arrays: &dyn Arrays,
    gaps: &mut Gaps,
) {
    let ran = cells.iter().filter(|it| it.outcome.status == Status::Ok);
    let mut all = ran.filter_map(|it| it.outcome.recording());
    let Some(first) = all.next() else { return };
    // Padding can make the parameters of a launch seem to differ, where its kernel was shown to.
    let shown = inside.and_then(|it| it.first_difference.as_ref()).map(|it| it.launch);
    let given = |it| records::first_with_other_inputs([first, it], arrays);
    if let Some((launch, kernel)) = all.find_map(|it| given(it).filter(|it| Some(it.0) != shown)) {
        gaps.add(Reason::OtherInputs(launch, kernel.to_owned()), &case.name, 0, false);
    }
}
