//! The last step of a run. Whatever judges it adds findings or gaps, and only [`decide`] turns those
//! into a verdict.

use std::collections::HashSet;

use archsweep_model::{
    Arrays, CellId, Comparison, Counts, Date, Finding, Gaps, Observed, Reason, Run, Status,
    Summary, Verdict,
};

use crate::{coverage, gate, hunt, resources};

/// What only those who know the run's fleet can tell.
#[derive(Debug, Clone, Default)]
pub struct FleetCoverage {
    pub gaps: Gaps,
    /// Cells of devices that went away, which `--min-coverage` lets the run do without.
    pub spared: HashSet<CellId>,
}

pub fn decide(findings: &[Finding], gaps: &Gaps) -> Verdict {
    if findings.iter().any(Finding::fails) {
        Verdict::Differences
    } else if gaps.block() {
        Verdict::Incomplete
    } else {
        Verdict::Consistent
    }
}

/// Gathers the findings and gaps, and then decides.
pub fn conclude(observed: Observed, fleet: FleetCoverage, arrays: &dyn Arrays) -> Run {
    conclude_several(observed, fleet, Vec::new(), arrays)
}

/// For runs that are reported as one. `of_each` are the findings that they had alone.
pub(crate) fn conclude_several(
    observed: Observed,
    fleet: FleetCoverage,
    of_each: Vec<Finding>,
    arrays: &dyn Arrays,
) -> Run {
    let Observed { header, results, comparison, experiments } = observed;
    let Comparison { mut findings, notes, mut programs } = comparison;
    let FleetCoverage { mut gaps, spared } = fleet;

    if header.stopped.is_some() {
        gaps.add_to_run(Reason::Stopped, true);
    }
    findings.extend(resources::judge(&results, &experiments, &mut gaps));
    let today = Date::of(header.finished_ms);
    let accepted = gate::apply(&results, (&mut findings, &mut programs), &mut gaps, today, arrays);
    gate::carried::add_findings(&mut findings, of_each);
    hunt::add(&results, &mut findings, &mut gaps);
    let basis = coverage::Basis {
        findings: &findings,
        held: &accepted.held,
        upgraded: &accepted.upgraded,
        spared: &spared,
        programs: &programs,
    };
    coverage::find(&results, &basis, arrays, &mut gaps);

    let verdict = decide(&findings, &gaps);
    let judgement = accepted.into_judgement(&findings, &gaps);
    let gaps = gaps.into_list();
    let only_built = if results.suite.is_inspection() { " (builds only)" } else { "" };
    let summary = Summary {
        id: header.id,
        suite: format!("{}{only_built}", results.suite.name),
        started_ms: header.started_ms,
        finished_ms: header.finished_ms,
        verdict,
        stopped: header.stopped,
        cells: results.cells.len() as u64,
        cells_ok: results.cells.iter().filter(|it| it.outcome.status == Status::Ok).count() as u64,
        findings: findings.len() as u64,
        selection: results.suite.selection().map(ToString::to_string),
        counts: Some(Counts::of(&findings, &gaps)),
    };
    Run { summary, results, findings, notes, gaps, experiments, judgement, programs }
}
