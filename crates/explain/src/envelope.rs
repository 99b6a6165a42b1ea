//! Judges results that PTX leaves open, and launches too large to run whole.
//!
//! The reference executor runs the blocks that wrote the differing elements and some others, and gives
//! each element an envelope: all that any GPU may make of it.

use archsweep_compare::likeness;
use archsweep_model::*;

use crate::{
    claim::{Notes, push_new},
    comparer::{Comparer, OutputComparer},
    hazards, pairs,
    trials::{CaseTrials, Observation, Wait},
};

/// Of one output, among the planned cells.
const MOST_ARRAYS: usize = 8;
const MOST_PAIRS: usize = 3;

/// The envelope of one build's PTX, with the arrays that were held against it.
pub(super) struct Envelope<'a> {
    pub run: Observation<'a>,
    /// The region of each output.
    regions: Vec<u32>,
}

impl<'a> Envelope<'a> {
    /// Judges the planned cells' arrays, those of `seen` and those of `others`, all by the PTX of `seen`.
    pub fn of(
        trials: &CaseTrials<'a>,
        seen: &Observation<'a>,
        others: &[&Observation],
    ) -> Wait<Self> {
        let all = trials.case.kernel().into_iter().flat_map(|it| (0..).zip(&it.launch.regions));
        let all = Vec::from_iter(all.filter(|it| it.1.buffer.output.is_some()));
        let (mut outputs, mut is_thorough) = (Vec::new(), false);
        for (index, &(region, Region { buffer, .. })) in all.iter().enumerate() {
            let first = |it: &Outcome| it.outputs.get(index)?.digests.first().copied();
            let mut arrays = Vec::new();
            let planned = trials.cells.iter().map(|&it| &trials.results.cells[it as usize].outcome);
            for array in planned.chain(trials.rival).flat_map(first) {
                if arrays.len() < MOST_ARRAYS {
                    push_new(&mut arrays, array);
                }
            }
            let mut pairs =
                Vec::from_iter(arrays.iter().skip(1).take(MOST_PAIRS).map(|&it| (arrays[0], it)));
            let Some(own) = first(&seen.outcome) else { continue };
            for array in [own].into_iter().chain(others.iter().flat_map(|it| first(&it.outcome))) {
                if !arrays.contains(&array) {
                    pairs.extend(
                        arrays.first().map(|&it| (if array == own { it } else { own }, array)),
                    );
                    arrays.push(array);
                }
            }
            let mut places = Vec::new();
            for pair in pairs {
                let telling = likeness::telling_places(trials.arrays, *buffer, pair);
                telling.into_iter().for_each(|it| push_new(&mut places, it));
                is_thorough |= !likeness::is_close(trials.arrays, *buffer, pair);
            }
            outputs.push(Candidates { region, element: buffer.element, arrays, places });
        }
        if outputs.iter().any(|it| it.arrays.len() > 1) {
            outputs.retain(|it| it.arrays.len() > 1);
        }
        let mode = Mode {
            envelope: Some(EnvelopeTask { outputs, is_thorough }.into()),
            ..Mode::default()
        };
        let run = trials.execute(&seen.setup.on_reference(), 1, mode)?;
        Ok(Self { run, regions: all.iter().map(|it| it.0).collect() })
    }

    /// `None` if a hazard makes the result nobody's fault.
    pub fn result(&self) -> Option<&EnvelopeResult> {
        self.run
            .outcome
            .kernel()
            .envelope
            .as_deref()
            .filter(|_| hazards::grave(&self.run).next().is_none())
    }

    pub fn array(&self, output: usize, array: Digest) -> Option<&JudgedArray> {
        self.result()?.of(self.regions[output], array).filter(|it| it.bounded > 0)
    }

    /// Whether a run's output lies inside. `None` if that was not shown, and it is not far outside either.
    pub fn holds(&self, comparer: &OutputComparer, seen: &Observation) -> Option<bool> {
        let judged = self.array(comparer.index, comparer.value(seen)?)?;
        (judged.far > 0 || judged.near == 0).then_some(judged.far == 0)
    }

    /// For the table of experiments. It says what was left.
    pub fn tell(&self, comparer: &OutputComparer, seen: &Observation) -> String {
        let Some(result) = self.result() else { return hazards::tell(&self.run) };
        let (name, array) = (&comparer.name, comparer.first(seen));
        let mut parts = vec![match array.and_then(|it| self.array(comparer.index, it)) {
            None => format!("no element of `{name}` has one"),
            Some(JudgedArray { far, bounded, first: Some(first), .. }) => format!(
                "{far} of {bounded} elements are far outside: {name}[{}] is {}, and may be {}",
                first.index, first.value, first.basis_value
            ),
            Some(JudgedArray { near: 0, bounded, .. }) => {
                format!("all of {bounded} elements are inside")
            }
            Some(it) => format!("{} of {} elements are just outside", it.near, it.bounded),
        }];
        let judged = array.and_then(|it| self.array(comparer.index, it));
        parts.extend(
            judged.filter(|it| it.unbounded > 0).map(|it| format!("{} have none", it.unbounded)),
        );
        if result.blocks_run < result.blocks {
            parts.push(format!("{} of {} blocks were run", result.blocks_run, result.blocks));
        }
        if result.places_left > 0 {
            parts.push(format!("{} that differ were not reached", result.places_left));
        }
        parts.join("; ")
    }
}

/// Whether the PTX of the first run allows what each of them gave, also where they differ most.
/// Cancellation can make such a difference as large as the result itself.
pub(super) fn allows_all<'a>(
    comparer: &OutputComparer<'a>,
    runs: &[&Observation<'a>],
) -> Wait<bool> {
    let Some((first, others)) = runs.split_first().filter(|it| !it.0.ptx().is_empty()) else {
        return Ok(false);
    };
    let envelope = Envelope::of(comparer.trials, first, others)?;
    let is_inside = |run: &&Observation| {
        let judged = comparer.value(run).and_then(|it| envelope.array(comparer.index, it));
        judged.is_some_and(|it| it.far + it.near + it.unbounded == 0)
    };
    // Of further arrays, the places that differ are not sought.
    let is_searched = |result: &EnvelopeResult| {
        let own = result.arrays.iter().filter(|it| it.region == envelope.regions[comparer.index]);
        result.places_left == 0
            && (result.blocks_run == result.blocks || own.count() <= MOST_PAIRS + 1)
    };
    Ok(comparer.buffer.element.is_float()
        && envelope.result().is_some_and(is_searched)
        && runs.iter().all(is_inside))
}

/// The same PTX without optimisation, if that lies inside the envelope and `bad` far outside.
pub(super) fn control<'a>(
    comparer: &OutputComparer<'a>,
    bad: &Observation<'a>,
    notes: &mut Notes,
) -> Wait<Option<Observation<'a>>> {
    let trials = comparer.trials;
    if bad.ptx().is_empty() || comparer.value(bad).is_none() {
        return Ok(None);
    }
    let name = trials.name(&bad.setup);
    let envelope = Envelope::of(trials, bad, &[])?;
    if envelope.run.outcome.kernel().envelope.is_some() {
        notes.add(&[], format!("{name} against its envelope"), envelope.tell(comparer, bad));
    }
    notes.used(&[&envelope.run]);
    if envelope.holds(comparer, bad) != Some(false) {
        return Ok(None);
    }
    let calm = trials.run(&bad.setup.unoptimised())?;
    let both = Envelope::of(trials, bad, &[&calm])?;
    let observed = match comparer.value(&calm) {
        Some(_) => both.tell(comparer, &calm),
        None => comparer.tell(&calm, bad),
    };
    notes.add(&[&calm, &both.run], format!("{name} with -Xptxas=-O0"), observed);
    let is_shown = [bad, &calm].map(|it| both.holds(comparer, it)) == [Some(false), Some(true)];
    Ok(is_shown.then_some(calm))
}

/// Measures every group from one result, that of the plainest build's PTX in higher precision.
pub(super) fn add_accuracy<'a>(trials: &'a CaseTrials<'a>, finding: &mut Finding) -> Wait<()> {
    let cells = Vec::from_iter(finding.groups.iter().flat_map(|it| it.cells.iter().copied()));
    let cell = pairs::plainest(trials, &cells).and_then(|it| trials.cell(it));
    let Some(cell) = cell.filter(|it| !it.ptx().is_empty()) else { return Ok(()) };
    let envelope = Envelope::of(trials, &cell, &[])?;
    let comparers =
        Vec::from_iter(finding.outputs.iter().flat_map(|it| OutputComparer::new(trials, it)));
    for group in &mut finding.groups {
        let own = Vec::from_iter(group.cells.iter().take(1).flat_map(|&it| trials.cell(it)));
        let each = comparers.iter().filter_map(|comparer| {
            let array = comparer.first(own.first()?)?;
            envelope.result()?.of(envelope.regions[comparer.index], array)?.accuracy
        });
        group.accuracy = each.reduce(Accuracy::join);
    }
    finding.explanation.iter_mut().for_each(|it| it.experiments.extend(envelope.run.trial));
    Ok(())
}
