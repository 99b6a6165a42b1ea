//! Ties a program's findings to the kernels inside it.

use archsweep_compare::records;
use archsweep_model::{
    words::{list, short_name, spaced},
    *,
};

use super::{comparer::ProgramComparer, difference::LEAST_REPEATS};
use crate::{
    claim::{Claim, Notes},
    trials::{CaseTrials, Observation},
};

/// Repeats that agree over so long a time have no seed from the clock.
const LONG_REPEATS_MS: u64 = 3000;

fn differ(kernels: &[JudgedKernel]) -> impl Iterator<Item = &JudgedKernel> + Clone {
    kernels
        .iter()
        .filter(|it| matches!(it.verdict, KernelVerdict::Rounding | KernelVerdict::Differs))
}

fn named<'k>(kernels: impl Iterator<Item = &'k JudgedKernel>) -> String {
    list(kernels.map(|it| format!("`{}`", short_name(&it.name))), 4)
}

pub(super) fn gave_other_results(kernel: &JudgedKernel, runs: [&Observation; 2]) -> bool {
    let [a, b] = runs.map(|run| {
        let recorded =
            run.outcome.recording()?.kernels.iter().find(|it| it.signature == kernel.signature);
        Some(recorded.and_then(|it| it.digests.last()).map(|it| it[1]))
    });
    a.zip(b).is_some_and(|(a, b)| a != b)
}

/// Whether two cells of a long program need not be run or built again: their outputs differ by no
/// more than rounding, and a kernel was shown to round differently in them, or to be another library's.
pub(super) fn confirm(comparer: &ProgramComparer, ends: [&Observation; 2]) -> bool {
    let rounds = |it: &JudgedKernel| {
        (it.verdict == KernelVerdict::Rounding || it.cause == Some(Cause::Library))
            && it.cause.is_some_and(|it| !matches!(it, Cause::Nondeterministic | Cause::Unknown))
            && gave_other_results(it, ends)
    };
    let is_long =
        |it: &Observation| it.outcome.program().is_some_and(|it| it.repeats_ms >= LONG_REPEATS_MS);
    comparer.trials.case.matrix.repeats >= LEAST_REPEATS
        && ends.iter().all(|it| is_long(it) && comparer.is_steady(it))
        && comparer.kernels.iter().any(rounds)
        && comparer.are_close(ends[0], ends[1])
}

/// Whether a racing kernel is among those that left other values in these runs, and replays have
/// laid the difference of each such one to rounding.
pub(super) fn race_beside_rounding(kernels: &[JudgedKernel], runs: [&Observation; 2]) -> bool {
    let (racing, others): (Vec<_>, Vec<_>) = differ(kernels)
        .filter(|it| gave_other_results(it, runs))
        .partition(|it| it.cause == Some(Cause::Race));
    !racing.is_empty()
        && racing.iter().all(|it| it.rounds_beside_race)
        && others.iter().all(|it| it.cause == Some(Cause::Contraction))
        && kernels.iter().all(|it| it.verdict != KernelVerdict::NotCompared)
}

/// The kernels in which the executor saw a race, if no kernel was seen to vary.
pub(super) fn only_suspected(kernels: &[JudgedKernel], of_kernels: &[Finding]) -> Option<String> {
    let varies = kernels.iter().any(|it| it.cause == Some(Cause::Nondeterministic))
        || of_kernels.iter().any(|it| it.cause == Cause::Race && it.symptom != Symptom::Hazard);
    let racing = differ(kernels).filter(|it| it.cause == Some(Cause::Race));
    (!varies && racing.clone().next().is_some()).then(|| named(racing))
}

/// The cause of all the kernels that left other values in these runs, if every kernel was compared
/// and they have one. With one run, of all that vary.
pub(super) fn claim<'a>(
    kernels: &[JudgedKernel],
    runs: &[&Observation],
    notes: &mut Notes,
) -> Option<Claim<'a>> {
    let has_a_part = |it: &&JudgedKernel| match runs {
        [a, b] => gave_other_results(it, [a, b]),
        _ => matches!(it.cause, Some(Cause::Nondeterministic | Cause::Race | Cause::Device)),
    };
    let guilty = differ(kernels).filter(has_a_part);
    let is_possible = |it: &Cause| *it != Cause::Unknown && !notes.ruled_out.contains(it);
    let cause = guilty.clone().next()?.cause.filter(is_possible)?;
    // Whatever another ready-made kernel added to a library's difference would be a library's too.
    let is_own = |kernel: &JudgedKernel| {
        let mut all = runs.iter().flat_map(|it| it.outcome.recording()).flat_map(|it| &it.kernels);
        all.any(|it| it.signature == kernel.signature && it.is_own())
    };
    let open = Vec::from_iter(kernels.iter().filter(|it| it.verdict == KernelVerdict::NotCompared));
    if guilty.clone().any(|it| it.cause != Some(cause))
        || open.iter().any(|it| cause != Cause::Library || is_own(it))
    {
        return None;
    }
    let (names, only) = (named(guilty), if open.is_empty() { "only " } else { "" });
    notes.add(&[], "each kernel on identical inputs", format!("{only}{names} gave other results"));
    let summary = match cause {
        Cause::Nondeterministic => {
            format!("The difference starts in {names}, whose results vary between runs.")
        }
        _ => format!("The difference starts in {names}, by {}.", spaced(cause)),
    };
    Some(Claim::new(cause, notes, summary).then("See that kernel's row or finding."))
}

/// Another environment has other host code too, which may be what prints another banner or number.
pub(super) fn can_account(comparer: &ProgramComparer, [a, b]: [&Observation; 2]) -> bool {
    let is_far =
        |it: &JudgedKernel| it.verdict == KernelVerdict::Differs && gave_other_results(it, [a, b]);
    a.setup.build.environment == b.setup.build.environment
        || comparer.are_close(a, b)
        || comparer.kernels.iter().any(is_far) && comparer.have_one_form(a, b)
}

/// Says which launch was the first to be given something else, if that is how these runs part.
pub(super) fn other_inputs(
    trials: &CaseTrials,
    runs: [&Observation; 2],
    notes: &mut Notes,
) -> Option<String> {
    let records = [runs[0].outcome.recording()?, runs[1].outcome.recording()?];
    let (number, kernel) = records::first_with_other_inputs(records, trials.arrays)?;
    let given = format!("launch {number}, of `{}`, is given other values", short_name(kernel));
    notes.add(&runs, "two records, launch by launch", format!("equal until {given}"));
    Some(given)
}

/// Names the kernels behind a finding about the program's outputs.
pub(super) fn name_them(finding: &mut Finding, program: &ProgramKernels) {
    let all = differ(&program.kernels);
    let failed_itself =
        finding.groups.first().is_some_and(|it| it.status.is_none_or(|it| it == Status::Fault));
    let Some(first) =
        all.clone().next().filter(|_| failed_itself && finding.symptom != Symptom::Hazard)
    else {
        return;
    };
    let (kernel, from) = match &program.first_difference {
        Some(it) => (it.kernel.clone(), format!(", from launch {} on", it.launch)),
        None => (first.name.clone(), String::new()),
    };
    let observed = format!("other results in {}{from}", named(all));
    finding.evidence.push(Evidence { experiment: "inside the program".to_owned(), observed });
    let lines = program.kernels.iter().find(|it| it.name == kernel).map_or(&[][..], |it| &it.lines);
    if let Some(explanation) = finding.explanation.as_mut().filter(|_| finding.cause.is_rounding())
    {
        explanation.lines = lines.to_vec();
        finding.line = finding.line.take().or(lines.first().cloned());
    }
    finding.kernel = Some(kernel);
}
