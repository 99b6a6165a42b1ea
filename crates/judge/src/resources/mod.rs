//! What kernels cost, and the findings and gaps that follow from it.
//!
//! `check` holds cells against their case's `limit`s, and `debug` looks for a stray `-G`. A time is
//! judged only by the reruns of [`crate::resources::timing`].

mod check;
mod debug;
pub mod timing;

use archsweep_compare::regroup;
use archsweep_model::{
    Case, Cause, CellId, Explanation, Finding, Gaps, Results, Symptom, TrialResult,
};

pub(crate) use self::check::{Comparable, comparables};
pub use self::debug::is_stray;

pub(crate) fn judge(results: &Results, trials: &[TrialResult], gaps: &mut Gaps) -> Vec<Finding> {
    let (mut findings, reruns) = (Vec::new(), crate::resources::timing::Reruns::new(trials));
    for (case, cells) in results.suite.cases.iter().zip(results.cells_by_case()) {
        findings.extend(debug::find(results, case, &cells));
        for (&figure, &limit) in case.kernel().into_iter().flat_map(|it| &it.limits) {
            let subject = check::Subject { results, case, cells: &cells, figure, limit };
            findings.extend(subject.check(&reruns, gaps));
        }
    }
    findings
}

/// The first group is at fault, with these messages. The second may be empty.
fn finding(
    (results, case): (&Results, &Case),
    symptom: Symptom,
    groups: [Vec<CellId>; 2],
    messages: Vec<String>,
    explanation: Explanation,
) -> Finding {
    let groups = groups.into_iter().filter(|it| !it.is_empty()).collect();
    let mut finding = regroup::bare(results, case, symptom, groups);
    let mut seen = std::collections::HashSet::new();
    let distinct = messages.iter().filter(|it| seen.insert(*it));
    finding.groups[0].messages = distinct.map(|it| it.as_str().into()).collect();
    Finding { cause: Cause::Resources, explanation: Some(explanation), ..finding }
}

/// Such as `toolkit 13.0, flags debug, sm_90`.
pub(crate) fn name(results: &Results, cell: CellId) -> String {
    let planned = &results.plan.cells[cell as usize];
    let set = &results.suite.cases[planned.case as usize].matrix.flags[planned.flags as usize];
    let toolkit = planned.toolkit.map(|it| format!("toolkit {it}, ")).unwrap_or_default();
    let target = planned.built_for.map(|it| format!(", {it}")).unwrap_or_default();
    format!("{toolkit}flags {}{target}", set.name)
}
