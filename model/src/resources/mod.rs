//! What kernels cost, and the findings and gaps that follow from it.
//!
//! `check` holds cells against their case's `limit`s, and `debug` looks for a stray `-G`. A time is
//! judged only by the reruns of [`crate::explain::timing`].

mod check;
mod debug;
mod limit;

use serde::Serialize;

pub(crate) use self::check::{Comparable, comparables};
pub use self::{
    debug::is_stray,
    limit::{Figure, Limit, Limits},
};
use crate::{
    build::{Artifact, Resources},
    compare::regroup,
    execute::Usage,
    experiment::TrialResult,
    finding::{Cause, Explanation, Finding, Symptom},
    gap::Gaps,
    plan::{CellId, Work},
    run::Results,
    suite::Case,
};

/// All that is known of one cell's kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Figures {
    #[serde(flatten)]
    pub resources: Resources,
    pub code_bytes: Option<u32>,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Figures {
    /// `None` for PTX that no driver has compiled.
    pub fn of(results: &Results, cell: CellId) -> Option<Self> {
        let (outcome, built) =
            (&results.cells.get(cell as usize)?.outcome, artifact(results, cell));
        // The compiler's figures include spills; the driver's are all there is for PTX.
        let resources = built.and_then(|it| it.resources).or(outcome.resources)?;
        let code_bytes = built.and_then(|it| it.code.bytes);
        Some(Self { resources, code_bytes, usage: outcome.usage })
    }

    pub fn get(&self, figure: Figure) -> Option<u64> {
        let Resources { registers, stack_bytes, spill_bytes, shared_bytes } = self.resources;
        let small = match figure {
            Figure::Registers => Some(registers),
            Figure::Stack => Some(stack_bytes),
            // Spills go to the stack, so a kernel without one has none.
            Figure::Spills => spill_bytes.or((stack_bytes == 0).then_some(0)),
            Figure::Shared => Some(shared_bytes),
            Figure::Code => self.code_bytes,
            Figure::Occupancy => self.usage.occupancy,
            Figure::Time => return self.usage.time_ns,
        };
        small.map(u64::from)
    }
}

/// `None` unless the cell was built.
pub fn artifact(results: &Results, cell: CellId) -> Option<&Artifact> {
    let Work::Build(build) = results.plan.cells.get(cell as usize)?.work else { return None };
    results.builds.get(build as usize)?.as_ref()?.result.as_deref().ok()
}

pub(crate) fn judge(results: &Results, trials: &[TrialResult], gaps: &mut Gaps) -> Vec<Finding> {
    let (mut findings, reruns) = (Vec::new(), crate::explain::timing::Reruns::new(trials));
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
