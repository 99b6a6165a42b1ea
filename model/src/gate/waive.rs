//! Matches waivers with findings.

use std::collections::{HashMap, HashSet};

use super::{Date, Waiver, WaiverState, WaiverUse, survey};
use crate::{
    finding::{Axis, Difference, Finding, Group, GroupVerdict, Symptom},
    plan::CellId,
    program::Format,
    run::Results,
    suite::{Exclusion, Tolerance},
};

pub(super) fn apply(results: &Results, findings: &mut [Finding], today: Date) -> Vec<WaiverUse> {
    let mut by_case = HashMap::<String, Vec<u32>>::new();
    for (at, finding) in (0..).zip(&*findings) {
        by_case.entry(finding.case.clone()).or_default().push(at);
    }
    let (cases, rejected) = (results.suite.cases.iter(), results.suite.rejected.iter());
    let names: HashSet<_> = cases.map(|it| &it.name).chain(rejected.map(|it| &it.name)).collect();
    let apply = |waiver: &Waiver| {
        let (mut covered, mut misses) = (Vec::new(), Vec::new());
        for &at in by_case.get(&waiver.case).into_iter().flatten() {
            match miss(results, waiver, &findings[at as usize]) {
                Some(miss) => misses.push((findings[at as usize].cause != waiver.cause, miss)),
                None => covered.push(at),
            }
        }
        let state = match covered.is_empty() {
            _ if waiver.until < today => WaiverState::Expired,
            true => WaiverState::Unused,
            false => WaiverState::Applied,
        };
        for &at in covered.iter().filter(|_| state == WaiverState::Applied) {
            findings[at as usize].waived = true;
        }
        let nearest = misses.into_iter().min().map(|it| it.1);
        let absence = match names.contains(&waiver.case) {
            true => "the case has no finding",
            false => "the run has no case of that name",
        };
        let miss = covered.is_empty().then(|| nearest.unwrap_or(absence.into()));
        WaiverUse { waiver: waiver.clone(), state, findings: covered, miss }
    };
    results.suite.policy.waivers.iter().map(apply).collect()
}

/// Why the waiver does not cover a finding of its case.
fn miss(results: &Results, waiver: &Waiver, finding: &Finding) -> Option<String> {
    if finding.cause != waiver.cause {
        Some(format!("the finding's cause is {}", finding.cause))
    } else if finding.symptom == Symptom::Unreadable {
        Some("the outputs could not be compared".to_owned())
    } else if waiver.when.as_ref().is_some_and(|it| !is_confined(results, finding, it)) {
        Some("the finding reaches cells outside `when`".to_owned())
    } else {
        waiver.within.and_then(|it| excess(results, finding, it)).map(str::to_owned)
    }
}

/// Whether the finding would be gone without the cells that `when` names.
fn is_confined(results: &Results, finding: &Finding, when: &Exclusion) -> bool {
    let is_named = |cell: &CellId| {
        let at = survey::place(results, *cell);
        let planned = &results.plan.cells[*cell as usize];
        let set = &results.suite.cases[planned.case as usize].matrix.flags[planned.flags as usize];
        when.toolkit.is_none_or(|it| at.toolkit == Some(it))
            && when.target.is_none_or(|it| at.target == it)
            && when.compute_capability.is_none_or(|it| at.compute_capability == it)
            && when.flags.as_ref().is_none_or(|it| set.name == *it)
            && (when.host_compiler.is_none() || when.host_compiler == at.host_compiler)
    };
    if finding.symptom != Symptom::Differs || finding.axes.contains(&Axis::Baseline) {
        return finding.parties().all(|(cell, _)| is_named(&cell));
    }
    let mut left = finding.groups.iter().filter(|it| !it.cells.iter().all(is_named));
    left.next().is_none_or(|it| it.verdict != GroupVerdict::Wrong) && left.next().is_none()
}

/// Whether a message tells of something unmeasured. Each difference in a text quotes one line.
fn has_unmeasured(results: &Results, finding: &Finding, group: &Group) -> bool {
    let case = results.suite.cases.iter().find(|it| it.name == finding.case);
    let program = case.and_then(|it| it.program());
    let quotes_line = |difference: &&Difference| {
        let mut outputs = program.into_iter().flat_map(|it| &it.invocation.outputs);
        !finding.axes.contains(&Axis::Baseline)
            && difference.first.is_some()
            && outputs
                .any(|it| it.name == difference.output && matches!(it.format, Format::Text(_)))
    };
    group.messages.len() > group.differences.iter().filter(quotes_line).count()
}

fn excess(results: &Results, finding: &Finding, within: Tolerance) -> Option<&'static str> {
    let Tolerance { ulp, abs, rel } = within;
    let groups = || finding.groups.iter().filter(|it| it.verdict != GroupVerdict::Right);
    let has_size =
        matches!(finding.symptom, Symptom::Differs | Symptom::Unexpected | Symptom::Varies);
    // Between groups, the distance may be recorded with the one that is right.
    let sized = finding
        .groups
        .iter()
        .filter(|it| finding.symptom == Symptom::Differs || it.verdict != GroupVerdict::Right);
    let differences = Vec::from_iter(sized.flat_map(|it| &it.differences));
    if !has_size
        || differences.is_empty()
        || groups().any(|it| has_unmeasured(results, finding, it))
    {
        return Some("the finding has no size to hold against `within`");
    }
    let is_within = |it: &&Difference| {
        it.nan + it.infinity == 0
            && (ulp.is_some_and(|bound| it.max_ulp <= bound)
                || abs.is_some_and(|bound| it.max_abs <= bound)
                || rel.is_some_and(|bound| it.max_rel <= bound && !hides_a_zero(it)))
    };
    (!differences.iter().all(is_within)).then_some("the difference is larger than `within`")
}

/// `max_rel` leaves out elements that are expected to be zero. With relative errors of `r`, others
/// lie at most about `r` times 2^digits ULP away, so a greater distance gives such a zero away.
fn hides_a_zero(difference: &Difference) -> bool {
    use crate::ElementType::{Bf16, F16, F32, F64};
    let digits = match difference.element {
        Bf16 => 8,
        F16 => 11,
        F32 => 24,
        F64 => 53,
        integer => 8 * integer.size() as i32,
    };
    difference.basis == crate::finding::Basis::Expected
        && difference.max_ulp as f64 > difference.max_rel * 2_f64.powi(digits + 1)
}
