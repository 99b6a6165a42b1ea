//! Makes baselines: of a run, and of other baselines.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, btree_map};

use archsweep_model::{
    Axis, Baseline, BaselineCase, BaselineCell, Cause, Digest, Finding, Run, Status, Symptom,
};

use super::{
    drift,
    fingerprint::{
        Fit, fingerprint, {self},
    },
    survey,
};

/// Of an output that varies, this many repeats are enough to show how far. It exceeds the number
/// of poison patterns, so that a reference device's are all there.
const MOST_DIGESTS: usize = 16;

/// Also gives its arrays, each with whether comparing needs it and not just its digest.
pub fn baseline_of(run: &Run) -> (Baseline, BTreeMap<Digest, bool>) {
    // A waived finding stays the waiver's, or its end date would mean nothing.
    let is_accepted = |it: &Finding| {
        !it.waived
            && !it.axes.contains(&Axis::Baseline)
            && it.cause != Cause::Unsupported
            && it.symptom != Symptom::Unreadable
    };
    let (mut cases, mut arrays) = (BTreeMap::new(), BTreeMap::new());
    for surveyed in survey::survey(&run.results, &run.findings, is_accepted) {
        let case = surveyed.case;
        let outputs = case.outputs().into_iter().map(|it| it.0);
        let mut loose: BTreeSet<_> = outputs.filter(|it| drift::has_tolerance(case, it)).collect();
        // A later run may see more of its timings move, and then has another digest.
        let runs = surveyed.cells.iter().filter_map(|it| it.outcome.program());
        loose.extend(runs.flat_map(|it| &it.timings).map(|it| it.output.clone()));
        let entries = surveyed.cells.into_iter().map(|it| it.entry);
        let mut cells: Vec<_> = entries.filter(|it| it.status != Status::NotRun).collect();
        cells.sort_by(|a, b| a.at.cmp(&b.at));
        for (name, digests) in cells.iter_mut().flat_map(|it| &mut it.outputs) {
            digests.truncate(MOST_DIGESTS);
            for &digest in &*digests {
                *arrays.entry(digest).or_default() |= digests.len() > 1 || loose.contains(name);
            }
        }
        // Two flag sets may hold the same flags.
        cells.dedup_by(|a, b| a.at == b.at);
        if !cells.is_empty() {
            let (fingerprint, launch) = (fingerprint(case), Some(fingerprint::launch(case)));
            let mut faults = run.results.suite.request.hunt.iter().flat_map(|it| &it.faults);
            let fault = faults.find(|it| it.case == case.name).map(|it| it.stored.clone());
            cases.insert(case.name.clone(), BaselineCase { fingerprint, launch, fault, cells });
        }
    }
    (Baseline { suite: run.results.suite.name.clone(), cases }, arrays)
}

/// Takes over from the baseline that this one replaces what `run` could not speak for: the cases
/// and devices that it was narrowed not to have, rejected cases, and cells that did not run.
/// Gives the names of the cases that lose a device, target or flag set all the same.
pub fn inherit(baseline: &mut Baseline, earlier: Baseline, run: &Run) -> Vec<String> {
    let suite = &run.results.suite;
    let surveyed = survey::survey(&run.results, &[], |_| false);
    let by_name = HashMap::<_, _>::from_iter(surveyed.iter().map(|it| (&it.case.name, it)));
    let mut reduced = Vec::new();
    for (name, mut stored) in earlier.cases {
        let Some(case) = by_name.get(&name) else {
            if suite.leaves_out(&name) || suite.rejected.iter().any(|it| it.name == name) {
                baseline.cases.insert(name, stored);
            } else {
                reduced.push(name);
            }
            continue;
        };
        let Some(own) = baseline.cases.get_mut(&name) else {
            baseline.cases.insert(name, stored);
            continue;
        };
        let entries = || case.cells.iter().map(|it| &it.entry);
        let slots = |is_run| {
            let chosen = entries().filter(move |it| (it.status != Status::NotRun) == is_run);
            HashSet::<_>::from_iter(
                chosen.map(|it| (it.at.slot(), it.at.toolkit, &it.at.environment)),
            )
        };
        let (ran, not_run) = (slots(true), slots(false));
        let ran_slots = HashSet::<_>::from_iter(ran.iter().map(|it| it.0));
        let idle_slots = HashSet::<_>::from_iter(not_run.iter().map(|it| it.0));
        let devices = HashSet::<_>::from_iter(entries().map(|it| it.at.device_name()));
        let is_unspoken = |BaselineCell { at, .. }: &BaselineCell| {
            let place = (at.slot(), at.toolkit, &at.environment);
            (not_run.contains(&place) && !ran.contains(&place))
                || (idle_slots.contains(&place.0) && !ran_slots.contains(&place.0))
                || (suite.scope().is_narrow() && !devices.contains(&at.device_name()))
        };
        let can_judge = super::fingerprint::fit(&stored, case.case) != Fit::Stale;
        own.cells.extend(stored.cells.extract_if(.., |it| can_judge && is_unspoken(it)));
        own.cells.sort_by(|a, b| a.at.cmp(&b.at));
        let kept = HashSet::<_>::from_iter(own.cells.iter().map(|it| it.at.slot()));
        if stored.cells.iter().any(|it| !kept.contains(&it.at.slot())) {
            reduced.push(name);
        }
    }
    reduced
}

/// Adds another's cells. Where both have one, they must agree: neither is silently preferred.
pub fn merge(mut baseline: Baseline, other: Baseline) -> Result<Baseline, String> {
    if baseline.suite != other.suite {
        return Err(format!(
            "one is of the suite `{}` and one of `{}`",
            baseline.suite, other.suite
        ));
    }
    for (name, theirs) in other.cases {
        let fingerprint = theirs.fingerprint;
        let ours = baseline.cases.entry(name.clone()).or_insert(BaselineCase {
            fingerprint,
            launch: None,
            fault: None,
            cells: vec![],
        });
        if ours.fingerprint != fingerprint {
            return Err(format!("they have other sources or inputs for the case `{name}`"));
        }
        ours.launch = ours.launch.or(theirs.launch);
        ours.fault = ours.fault.take().or(theirs.fault);
        let mut cells = BTreeMap::new();
        for entry in ours.cells.drain(..).chain(theirs.cells) {
            match cells.entry(entry.at.clone()) {
                btree_map::Entry::Vacant(place) => drop(place.insert(entry)),
                btree_map::Entry::Occupied(mut place) => {
                    if !absorb(place.get_mut(), &entry) {
                        let place = entry.describe();
                        return Err(format!("they have other results for `{name}` on {place}"));
                    }
                }
            }
        }
        ours.cells = cells.into_values().collect();
    }
    Ok(baseline)
}

/// Whether both tell of one result. An output that varies gains the other's repeats.
fn absorb(ours: &mut BaselineCell, theirs: &BaselineCell) -> bool {
    if ours.status != theirs.status
        || !ours.outputs.keys().eq(theirs.outputs.keys())
        || !ours.layouts.keys().eq(theirs.layouts.keys())
    {
        return false;
    }
    for (ours, theirs) in ours.outputs.values_mut().zip(theirs.outputs.values()) {
        if !join_repeats(ours, theirs) {
            return false;
        }
        ours.truncate(MOST_DIGESTS);
    }
    for (ours, theirs) in ours.layouts.values_mut().zip(theirs.layouts.values()) {
        if !join_repeats(ours, theirs) {
            return false;
        }
    }
    ours.findings = survey::distinct(ours.findings.iter().chain(&theirs.findings).cloned());
    ours.compiler = ours.compiler.take().max(theirs.compiler.clone());
    true
}

/// False where both are steady, and differ.
fn join_repeats<T: Ord + Clone>(ours: &mut Vec<T>, theirs: &[T]) -> bool {
    let can_join = ours == theirs || ours.len() > 1 || theirs.len() > 1;
    *ours = survey::distinct(ours.iter().chain(theirs).cloned());
    can_join
}
