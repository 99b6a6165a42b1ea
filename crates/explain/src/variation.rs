//! Why one image gives more than one result.

use archsweep_compare::likeness;
use archsweep_model::{Cause, Digest, HazardKind, Mode, Openness, POISON_PATTERNS};

use crate::{
    change::note_reference,
    claim::{Claim, Notes},
    comparer::OutputComparer,
    hazards, reach,
    trials::{
        Observation, Wait, {self},
    },
};

/// `again` is a second run of `cell`.
pub(super) fn explain<'a>(
    comparer: &OutputComparer<'a>,
    cell: &Observation<'a>,
    again: &Observation<'a>,
    notes: &Notes,
) -> Wait<Vec<Claim<'a>>> {
    let (trials, notes) = (comparer.trials, &mut notes.clone());
    let arrays = comparer.arrays(cell).iter().chain(comparer.arrays(again)).copied();
    let sample = comparer
        .first(cell)
        .and_then(|first| Some((first, arrays.into_iter().find(|&it| it != first)?)));
    let is_close = sample.is_some_and(|it| likeness::is_close(trials.arrays, comparer.buffer, it));
    let [reference] = reach::narrowed(comparer, sample, [trials.reference(cell)?]);
    note_reference(comparer, cell, &reference, notes);
    let by_patterns = follows_patterns(comparer, cell, again, notes);
    let watched = hazards::watch(trials, cell, &reference, notes)?;
    let by_patterns = by_patterns?;

    let fits =
        by_patterns.is_none() && sample.is_some_and(|it| fits_order(comparer, &reference, it));
    let order = hazards::order_of(&reference);
    if let Some(open) =
        order.filter(|_| fits || (by_patterns.is_none() && watched.found.is_empty()))
    {
        if watched.found.is_empty() {
            notes.rule_out(&[Cause::Race, Cause::Uninitialised, Cause::OutOfBounds]);
        }
        return Ok(vec![by_order(open, notes).or_tolerate(is_close)]);
    }
    // A sanitizer does not say what its report reaches, and a race seldom keeps to the last bits.
    let has_atomics = reference.outcome.kernel().open.is_none()
        && trials.ptx_has(cell, &["atom", "red"]) == Some(true);
    if has_atomics && is_close && by_patterns.is_none() {
        notes.add(&[], "the repeats and the PTX", "last bits differ, and there are atomics");
        return Ok(vec![by_order(Openness::FloatAtomic, notes).or_tolerate(true)]);
    }
    if !watched.found.is_empty() {
        return hazards::claims(trials, cell, &watched.found, notes);
    }
    if let Some(kind) = by_patterns {
        let (summary, next) = hazards::words(kind);
        let cause =
            if kind == HazardKind::OutOfBounds { Cause::OutOfBounds } else { Cause::Uninitialised };
        return Ok(vec![Claim::new(cause, notes, summary).then(next)]);
    }
    // No sanitizer sees a race in global memory, so the results must also look like atomics' work.
    let is_reordered = |it| likeness::is_reordered(trials.arrays, comparer.buffer, it);
    if has_atomics && watched.is_complete && sample.is_some_and(is_reordered) {
        notes.add(&[], "the repeats and the PTX", "only the order differs, and there are atomics");
        return Ok(vec![by_order(Openness::ContendedAtomic, notes)]);
    }
    let claim = Claim::unknown(
        notes,
        "The same image gives different results from run to run, and no experiment shows why.",
    );
    Ok(vec![if notes.ruled_out.contains(&Cause::Device) {
        claim.then("Look for a race in global memory, which no sanitizer sees.")
    } else {
        claim.then("Run it on a second GPU of this class, to tell a faulty GPU from a race.")
    }])
}

/// Every run has the same series of poison patterns. If it also has the same series of results, the
/// patterns may be what makes them, and each kind is tried apart.
fn follows_patterns<'a>(
    comparer: &OutputComparer<'a>,
    cell: &Observation<'a>,
    again: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Option<HazardKind>> {
    let series = comparer.arrays(cell);
    if series.len() < 2 || series != comparer.arrays(again) || !cell.setup.is_gpu() {
        return Ok(None);
    }
    let run =
        |mode| comparer.trials.execute(&cell.setup, comparer.trials.case.matrix.repeats, mode);
    let runs = trials::all([
        run(Mode { fixed_shared: Some(0), ..Mode::default() }),
        run(Mode { first_pattern: POISON_PATTERNS, ..Mode::default() }),
        run(Mode { first_pattern: POISON_PATTERNS / 2, ..Mode::default() }),
    ])?;
    let [cleared, other_guards, other_poison] = &runs[..] else { return Ok(None) };
    let has_new = |run: &Observation| comparer.arrays(run).iter().any(|it| !series.contains(it));
    let is_as_before = |run: &Observation| comparer.arrays(run) == series;
    let tell = |run: &Observation| match comparer.value(run) {
        _ if comparer.arrays(run).is_empty() => run.trouble(),
        Some(_) => format!("`{}` is steady", comparer.name),
        None if is_as_before(run) => "the same series of results".to_owned(),
        None => "other results".to_owned(),
    };
    notes.add(&[cleared], "shared memory cleared before each launch", tell(cleared));
    notes.add(&[other_guards], "other bytes around the buffers", tell(other_guards));
    notes.add(&[other_poison], "other poison everywhere", tell(other_poison));
    Ok(if is_as_before(other_guards) && has_new(other_poison) {
        Some(HazardKind::Uninitialised)
    } else {
        (is_as_before(cleared) && has_new(other_guards)).then_some(HazardKind::OutOfBounds)
    })
}

/// Whether two arrays differ as the order that a reference run left open would make them.
pub(super) fn fits_order(
    comparer: &OutputComparer,
    reference: &Observation,
    arrays: (Digest, Digest),
) -> bool {
    let (source, buffer) = (comparer.trials.arrays, comparer.buffer);
    let is_contended = hazards::is_open(reference, Openness::ContendedAtomic);
    ((is_contended || hazards::is_open(reference, Openness::FloatAtomic))
        && likeness::is_close(source, buffer, arrays))
        || (is_contended && likeness::is_reordered(source, buffer, arrays))
}

pub(super) fn by_order<'a>(open: Openness, notes: &Notes) -> Claim<'a> {
    let (summary, next) = match open {
        Openness::FloatAtomic => (
            "Atomic additions of floats land in whatever order threads arrive, and each order rounds differently.",
            "Add in a fixed order, or in integers.",
        ),
        Openness::ContendedAtomic => (
            "The result depends on the order in which threads reach an atomic operation.",
            "Sort the output, or hand out places by a scan in place of an atomic.",
        ),
        Openness::Clock => (
            "The result depends on a clock.",
            "Keep the clock's value out of the outputs that are compared.",
        ),
        Openness::Address => (
            "The result depends on where memory was allocated.",
            "Store offsets in place of pointers.",
        ),
        _ => (
            "The result depends on where threads run, or on which of them run together.",
            "Keep %smid, __activemask() and their like out of the result.",
        ),
    };
    Claim::new(Cause::Nondeterministic, notes, summary).then(next)
}
