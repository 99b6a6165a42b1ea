//! Looks for races and bad accesses: with the reference executor, or else with compute-sanitizer.

use archsweep_compare::hazards::describe;
use archsweep_model::{
    Cause, Hazard, HazardKind, Lack, Mode, Openness, Sanitizer, SourceLine, Status, Symptom,
    words::spaced,
};

use crate::{
    assumptions::Edit,
    claim::{Claim, Notes},
    reach,
    trials::{
        CaseTrials, Observation, Wait, {self},
    },
};

const TOOLS: [Sanitizer; 4] =
    [Sanitizer::Memcheck, Sanitizer::Racecheck, Sanitizer::Initcheck, Sanitizer::Synccheck];

/// What watching a kernel showed.
#[derive(Default)]
pub(super) struct Watched<'a> {
    /// Each hazard that is a finding, with the run that saw it.
    pub found: Vec<(Hazard, Observation<'a>)>,
    /// Whether something watched it to its end.
    pub is_complete: bool,
}

/// The hazards of a run that are findings.
pub(super) fn grave<'s>(seen: &'s Observation) -> impl Iterator<Item = &'s Hazard> {
    seen.outcome.hazards.iter().filter(|hazard| hazard.kind.is_finding())
}

/// Least for the bad access that can best account for the symptom. A read changes no guard band, and
/// an access close to its buffer does not fault.
pub(super) fn remoteness(hazard: &Hazard, symptom: Symptom) -> u64 {
    let number_after =
        |words| hazard.text.split_once(words)?.1.split(' ').next()?.parse::<i64>().ok();
    match (symptom, number_after(" at byte ").zip(number_after(", which has "))) {
        (Symptom::Overruns, _) => hazard.text.contains(" read ").into(),
        (Symptom::Fails, Some((at, length))) => u64::MAX - at.abs_diff(at.clamp(0, length.max(0))),
        _ => 0,
    }
}

/// Whether the reference executor ran to the end, and saw nothing that is a finding.
pub(super) fn is_clean(reference: &Observation) -> bool {
    reference.outcome.kernel().open.is_some() && grave(reference).next().is_none()
}

/// Whether a reference run gives the only result that its PTX allows.
pub(super) fn is_binding(reference: &Observation) -> bool {
    let is_defined = |hazard: &Hazard| match hazard.kind {
        HazardKind::SameValueRace | HazardKind::FloatToInteger => true,
        // Only C++ leaves it undefined.
        HazardKind::WideShift => !reference.setup.is_from_source(),
        _ => false,
    };
    reference.outcome.exact() == Some(true) && reference.outcome.hazards.iter().all(is_defined)
}

pub(super) fn is_open(reference: &Observation, kind: Openness) -> bool {
    reference.outcome.kernel().open.iter().flatten().any(|&open| open == kind)
}

/// What leaves a result to the order or place in which threads run.
pub(super) fn order_of(reference: &Observation) -> Option<Openness> {
    let open = reference.outcome.kernel().open.iter().flatten().copied();
    open.into_iter().find(|it| !matches!(it, Openness::Approximate | Openness::Fusable))
}

/// What a reference run says of itself.
pub(super) fn tell(reference: &Observation) -> String {
    let hazard = grave(reference).next().or(reference.outcome.hazards.first());
    let none = if reach::is_narrowed(reference) {
        "no hazard reaches the difference"
    } else {
        "no hazard"
    };
    match (hazard, &reference.outcome.kernel().open) {
        (Some(hazard), _) => describe(hazard),
        (None, None) => reference.trouble(),
        (None, Some(open)) if open.is_empty() => format!("exact, {none}"),
        (None, Some(open)) => {
            let open = Vec::from_iter(open.iter().map(spaced));
            format!("{none}, inexact ({})", open.join(", "))
        }
    }
}

/// `reference` is the reference run of `seen`, of whose hazards some may have been set aside.
pub(super) fn watch<'a>(
    trials: &CaseTrials<'a>,
    seen: &Observation<'a>,
    reference: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Watched<'a>> {
    let of = |run: &Observation<'a>| Vec::from_iter(grave(run).map(|it| (it.clone(), run.clone())));
    let found = of(reference);
    if reference.outcome.kernel().open.is_some() || !found.is_empty() || !seen.setup.is_gpu() {
        return Ok(Watched { found, is_complete: reference.outcome.kernel().open.is_some() });
    }
    if !reference.was_tried() {
        notes.lack(format!("Let the reference executor judge it ({}).", reference.trouble()));
    }
    // Each tool would wait out the timeout again.
    if seen.outcome.status == Status::Timeout {
        return Ok(Watched::default());
    }
    let runs = trials::all(TOOLS.map(|tool| sanitize(trials, seen, tool)))?;
    let mut watched = Watched { found, is_complete: true };
    for (tool, run) in TOOLS.into_iter().zip(runs) {
        let Some(run) = run else {
            notes.lack("Install compute-sanitizer beside this GPU: `archsweep toolkit install VERSION --full`.");
            return Ok(Watched::default());
        };
        note_tool(notes, tool, &run);
        watched.is_complete &= run.outcome.status == Status::Ok;
        watched.found.extend(of(&run));
    }
    Ok(watched)
}

/// `None` where no sanitizer is to be had.
fn sanitize<'a>(
    trials: &CaseTrials<'a>,
    seen: &Observation<'a>,
    tool: Sanitizer,
) -> Wait<Option<Observation<'a>>> {
    let mut members =
        trials.resources.devices.iter().filter(|it| Some(&it.class) == seen.setup.class.as_ref());
    if !members.any(|device| trials.resources.sanitizer_on.contains(&device.uuid)) {
        return Ok(None);
    }
    let setup = seen.setup.with_flags(&["-lineinfo"]).changed(|it| it.device = None);
    trials.execute(&setup, 1, Mode { sanitizer: Some(tool), ..Mode::default() }).map(Some)
}

fn note_tool(notes: &mut Notes, tool: Sanitizer, run: &Observation) {
    let observed = match run.outcome.hazards.first() {
        Some(hazard) => describe(hazard),
        None if run.outcome.status == Status::Ok => "no report".to_owned(),
        None => run.trouble(),
    };
    notes.add(&[run], format!("compute-sanitizer {tool}"), observed);
}

/// One claim for each cause among the hazards.
pub(super) fn claims<'a>(
    trials: &CaseTrials<'a>,
    seen: &Observation<'a>,
    found: &[(Hazard, Observation<'a>)],
    notes: &Notes,
) -> Wait<Vec<Claim<'a>>> {
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|(hazard, _)| (hazard.kind.cause(), hazard.line.is_none()));
    found.dedup_by_key(|(hazard, _)| hazard.kind.cause());
    trials::all(found.into_iter().map(|(hazard, run)| {
        let mut notes = notes.clone();
        // racecheck sees shared memory only, and is a second opinion from the GPU itself.
        let is_shared = hazard.kind == HazardKind::Race
            && !run.setup.is_gpu()
            && trials.ptx_has(seen, &["shared", "shared::cta", "shared::cluster"]) == Some(true);
        let checked =
            if is_shared { sanitize(trials, seen, Sanitizer::Racecheck) } else { Ok(None) };
        let mut claim = claim(trials, hazard, run, &notes)?;
        if let Some(checked) = checked?.filter(Observation::was_tried) {
            notes = claim.notes;
            note_tool(&mut notes, Sanitizer::Racecheck, &checked);
            claim.notes = notes;
        }
        Ok(claim)
    }))
}

/// `run` is the one that saw the hazard.
pub(super) fn claim<'a>(
    trials: &CaseTrials<'a>,
    hazard: &Hazard,
    run: &Observation<'a>,
    notes: &Notes,
) -> Wait<Claim<'a>> {
    let mut notes = notes.clone();
    notes.used(&[run]);
    let line = line(trials, hazard, run, &mut notes);
    // Trusting `__restrict__`, a compiler moves accesses past the barriers that order them.
    if matches!(hazard.kind, HazardKind::Race | HazardKind::Uninitialised) && !run.setup.is_gpu() {
        let is_gone = |runs: &[Observation]| (is_clean(&runs[0]), tell(&runs[0]));
        let runs = std::slice::from_ref(run);
        if let Some(claim) = Edit::NoRestrict.try_on(trials, runs, &is_gone, &mut notes)? {
            return Ok(claim);
        }
    }
    Ok(Claim { line: line?, ..of_hazard(hazard, &notes) })
}

/// From a build with line numbers, if `run` had none.
pub(super) fn line(
    trials: &CaseTrials,
    hazard: &Hazard,
    run: &Observation,
    notes: &mut Notes,
) -> Wait<Option<SourceLine>> {
    if hazard.line.is_some() || run.setup.is_gpu() || !run.setup.is_from_source() {
        return Ok(hazard.line.clone());
    }
    let placed = trials.run(&run.setup.with_flags(&["-lineinfo"]))?;
    notes.used(&[&placed]);
    let alike =
        placed.outcome.hazards.iter().filter(|it| it.kind == hazard.kind && it.line.is_some());
    Ok(alike.min_by_key(|it| it.text != hazard.text).and_then(|it| it.line.clone()))
}

/// The claim that the hazard is the cause, with no further experiment.
pub(super) fn of_hazard<'a>(hazard: &Hazard, notes: &Notes) -> Claim<'a> {
    let (summary, next) = words(hazard.kind);
    let next = hazard.lacks.map_or(next, remedy);
    let cause = hazard.kind.cause().unwrap_or(Cause::UndefinedBehaviour);
    Claim { line: hazard.line.clone(), ..Claim::new(cause, notes, summary).then(next) }
}

fn remedy(lack: Lack) -> &'static str {
    match lack {
        Lack::Acquire => {
            "Call __threadfence() after reading the flag or ticket, or taking the lock, and before using the data. Without it a load can return what the multiprocessor's cache held earlier."
        }
        Lack::Release => {
            "Call __threadfence() after writing the data and before setting the flag, drawing the ticket or giving back the lock, and again in the thread that takes over. __threadfence_block() does not reach other blocks."
        }
        Lack::Scope => {
            "Use atomics whose scope is the device. Those that end in _block are atomic within one block only."
        }
    }
}

/// The cause, and what to do about it.
pub(super) fn words(kind: HazardKind) -> (&'static str, &'static str) {
    match kind {
        HazardKind::Race | HazardKind::SameValueRace => (
            "Threads use the same memory with nothing to order them, so the result depends on timing and on the compiler.",
            "Order the accesses with __syncthreads(), __syncwarp() or atomics, and those of several blocks with the sync() of their cluster or grid. A build that gives the right answer does so by luck.",
        ),
        HazardKind::Uninitialised => (
            "The kernel uses memory that nothing has written.",
            "Write it before it is read. Where a suite declares the buffer, give it the values that the application does.",
        ),
        HazardKind::OutOfBounds => (
            "The kernel reaches outside a buffer.",
            "Check the index against the buffer's size. Where a suite declares the buffer, give it the size that the application does.",
        ),
        HazardKind::Misaligned => (
            "The kernel accesses memory at an address that is not a multiple of the access's size.",
            "Align the data, or access it in smaller pieces.",
        ),
        HazardKind::StuckBarrier => (
            "Some threads wait at a barrier that others never reach.",
            "Let every thread that the barrier names reach it.",
        ),
        HazardKind::WarpMask => (
            "The mask of a shuffle, vote or __syncwarp() does not name the lanes that take part, which CUDA leaves undefined.",
            "Give every caller a mask that names exactly the lanes that call, and read only from those. __ballot_sync() before the branch gives that mask.",
        ),
        HazardKind::DivergentBarrier => (
            "The lanes of a warp come to a barrier or shuffle by different branches, which is undefined before compute capability 7.0.",
            "Move the call out of the branches, so that the lanes make it together.",
        ),
        HazardKind::FloatToInteger => (
            "The kernel casts a float to an integer type that cannot hold it, which C++ leaves undefined: a GPU clamps the value, and a host may wrap it.",
            "Clamp the value before the cast, and handle NaN. To wrap, cast to a wider signed type first.",
        ),
        HazardKind::WideShift => (
            "The kernel shifts a value by its width or more, which C++ leaves undefined, and builds treat that differently.",
            "Mask the count, or handle large counts in a branch of their own.",
        ),
        HazardKind::DivisionByZero => (
            "The kernel divides an integer by zero, which C++ leaves undefined, and builds treat that differently.",
            "Test the divisor before dividing.",
        ),
    }
}
