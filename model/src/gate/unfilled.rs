//! What single runs lacked, and their cells together do not show.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{
    coverage,
    fleet::DeviceClass,
    run::{Gap, GapKind, Run},
    suite::{Case, Matrix},
};

/// Each run's gaps of kind `missing`, with its id, less the cases for which another run fills them.
///
/// A gap with no case is about a fleet's pools or devices. Only its coordinator knew which those
/// are, so no other run can be shown to fill it.
pub(super) fn find(runs: &[Run]) -> Vec<(String, Gap)> {
    let planned = Vec::from_iter(runs.iter().map(planned));
    let mut unfilled = Vec::new();
    for (run, own) in runs.iter().zip(&planned) {
        for gap in run.gaps.iter().filter(|it| it.kind == GapKind::Missing) {
            let is_filled = |name: &str| {
                let Some((case, _)) = own.get(name) else { return false };
                let others = planned.iter().filter_map(|it| it.get(name));
                let others = others.filter(|it| asks_as_much(&it.0.matrix, &case.matrix));
                let others = others.filter(|it| !std::ptr::eq(it.0, *case));
                let classes = BTreeSet::from_iter(others.flat_map(|it| it.1.iter().copied()));
                classes.iter().any(|it| case.matrix.admits(it))
                    && !coverage::absent(case, classes.iter().copied()).contains(&gap.reason)
            };
            let cases = Vec::from_iter(gap.cases.iter().filter(|it| !is_filled(it)).cloned());
            if gap.cases.is_empty() || !cases.is_empty() {
                unfilled.push((run.summary.id.clone(), Gap { cases, ..gap.clone() }));
            }
        }
    }
    unfilled
}

/// Those that the whole does not have already, each with the name of its run.
pub(super) fn besides(whole: &[Gap], unfilled: Vec<(String, Gap)>) -> Vec<Gap> {
    let told = whole.iter().flat_map(|gap| gap.cases.iter().map(move |case| (gap, case)));
    let told = HashSet::<_>::from_iter(told.map(|(gap, case)| (&gap.reason, case, gap.blocks)));
    let untold = |(run, gap): (String, Gap)| {
        let cases = gap.cases.iter().filter(|&it| !told.contains(&(&gap.reason, it, gap.blocks)));
        let cases = Vec::from_iter(cases.cloned());
        let reason = format!("in run {run}: {}", gap.reason);
        (gap.cases.is_empty() || !cases.is_empty()).then_some(Gap { reason, cases, ..gap })
    };
    unfilled.into_iter().filter_map(untold).collect()
}

/// Each case by name, with the classes on which it has cells.
fn planned(run: &Run) -> HashMap<&str, (&Case, BTreeSet<&DeviceClass>)> {
    let (cases, plan) = (&run.results.suite.cases, &run.results.plan);
    let mut classes = vec![BTreeSet::new(); cases.len()];
    for cell in &plan.cells {
        classes[cell.case as usize].insert(&plan.classes[cell.class as usize]);
    }
    cases.iter().zip(classes).map(|it| (&*it.0.name, it)).collect()
}

/// Whether `other` plans on a device all that `own` would have.
fn asks_as_much(other: &Matrix, own: &Matrix) -> bool {
    fn has_all<T: PartialEq>(all: &[T], some: &[T]) -> bool {
        some.iter().all(|it| all.contains(it))
    }
    let [theirs, ours] = [other, own].map(|it| it.toolkits.as_deref().unwrap_or_default());
    has_all(theirs, ours)
        && has_all(&other.targets, &own.targets)
        && has_all(&other.flags, &own.flags)
        && has_all(&other.host_compilers, &own.host_compilers)
        && has_all(&own.exclude, &other.exclude)
        && (other.every_device || !own.every_device)
}
