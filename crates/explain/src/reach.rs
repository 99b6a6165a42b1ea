//! Sets aside the hazards that have no part in a difference. Each stays a finding of its own.

use std::collections::BTreeSet;

use archsweep_model::{Digest, HazardKind};

use crate::{comparer::OutputComparer, trials::Observation};

/// The runs, with only those hazards that can account for the difference between two arrays:
/// together they must reach every element that differs.
pub(super) fn narrowed<'a, const N: usize>(
    comparer: &OutputComparer,
    arrays: Option<(Digest, Digest)>,
    mut runs: [Observation<'a>; N],
) -> [Observation<'a>; N] {
    let all = BTreeSet::from_iter(runs.iter().enumerate().flat_map(|(side, run)| {
        let kinds = run.outcome.hazards.iter().map(|it| it.kind);
        kinds.filter(|&it| it != HazardKind::SameValueRace).map(move |kind| (side, kind))
    }));
    let followed = Vec::from_iter(all.iter().filter_map(|&(side, kind)| {
        // A run that stopped early has not shown all that its hazards reach.
        let reach = runs[side]
            .outcome
            .kernel()
            .reach
            .as_ref()
            .filter(|_| comparer.first(&runs[side]).is_some());
        Some(((side, kind), reach?.spans(kind, &comparer.name)?))
    }));
    let Some(arrays) = arrays.filter(|_| !followed.is_empty()) else { return runs };

    let size = comparer.buffer.element.size() as u64;
    let (mut reaching, mut differs, mut is_covered) = (BTreeSet::new(), false, true);
    let is_read = comparer.each_difference(arrays, |index| {
        let mut is_reached = followed.len() < all.len();
        for (hazard, spans) in &followed {
            let next = spans.partition_point(|[_, end]| *end <= index * size);
            if spans.get(next).is_some_and(|[start, _]| *start < (index + 1) * size) {
                reaching.insert(*hazard);
                is_reached = true;
            }
        }
        (differs, is_covered) = (true, is_covered && is_reached);
    });
    if !is_read || !differs {
        return runs;
    }
    let idle = followed.iter().map(|it| it.0).filter(|it| !(is_covered && reaching.contains(it)));
    for (side, kind) in Vec::from_iter(idle) {
        runs[side].outcome.to_mut().hazards.retain(|it| it.kind != kind);
    }
    runs
}

/// One reference run, for the difference between two results.
pub(super) fn between<'a>(
    comparer: &OutputComparer,
    [a, b]: [&Observation; 2],
    reference: &Observation<'a>,
) -> Observation<'a> {
    let [narrowed] =
        narrowed(comparer, comparer.first(a).zip(comparer.first(b)), [reference.clone()]);
    narrowed
}

/// The run, with only those hazards that can stop a kernel. A value that decides no branch and no
/// address cannot.
pub(super) fn of_failure<'a>(reference: &Observation<'a>) -> Observation<'a> {
    let mut run = reference.clone();
    let is_fatal = |kind| kind == HazardKind::OutOfBounds || !is_followed(reference, kind);
    run.outcome.to_mut().hazards.retain(|it| is_fatal(it.kind));
    run
}

/// Whether the run knows all that hazards of this kind can alter.
pub(super) fn is_followed(run: &Observation, kind: HazardKind) -> bool {
    run.outcome.kernel().reach.as_ref().is_some_and(|it| it.followed.contains_key(&kind))
}

/// Whether any of its hazards were set aside.
pub(super) fn is_narrowed(run: &Observation) -> bool {
    let mut followed = run.outcome.kernel().reach.iter().flat_map(|it| it.followed.keys());
    followed.any(|&kind| run.outcome.hazards.iter().all(|it| it.kind != kind))
}
