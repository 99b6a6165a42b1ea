//! What became of each case. Cases are the unit in which reports count what was tested.

use std::{collections::HashMap, fmt};

use archsweep_model::{Case, Gap, GapKind, Run, Status};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) struct CaseAccount<'a> {
    pub name: &'a str,
    /// `None` if it was rejected.
    pub case: Option<&'a Case>,
    pub state: CaseState,
    /// A case that fails can lack coverage too.
    pub is_covered: bool,
    /// Positions among the run's findings.
    pub findings: Vec<usize>,
    pub gaps: Vec<&'a Gap>,
}

/// The first of these that holds.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CaseState {
    Failing,
    NotCovered,
    /// Its findings are known or waived.
    Accepted,
    /// None of its cells can exist, and the suite allows that.
    Skipped,
    Clean,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub(crate) struct CaseCounts {
    pub total: usize,
    /// Covered, and with no finding
    pub clean: usize,
    /// With a finding that fails the run
    pub failing: usize,
    /// Covered, and with only known or waived findings
    pub accepted: usize,
    /// With no cell that can exist, where the suite allows that
    pub skipped: usize,
    /// Some of these may be failing too
    pub not_covered: usize,
    /// The suite's other cases, which `--case` did not choose
    pub left_out: usize,
}

pub(super) fn of(run: &Run) -> Vec<CaseAccount<'_>> {
    let (suite, mut has_run) = (&run.results.suite, vec![false; run.results.suite.cases.len()]);
    for (planned, result) in run.results.plan.cells.iter().zip(&run.results.cells) {
        if let Some(has_run) = has_run.get_mut(planned.case as usize) {
            *has_run |= result.outcome.status == Status::Ok;
        }
    }
    let mut named = HashMap::<&str, (Vec<usize>, Vec<&Gap>)>::new();
    for (position, finding) in run.findings.iter().enumerate() {
        named.entry(&finding.case).or_default().0.push(position);
    }
    // A case may be rejected for having another's name.
    for gap in run.gaps.iter().filter(|it| it.kind != GapKind::Rejected) {
        gap.cases.iter().for_each(|name| named.entry(name).or_default().1.push(gap));
    }
    let accounts = suite.cases.iter().zip(has_run).map(|(case, has_run)| {
        let (findings, gaps) = named.remove(&*case.name).unwrap_or_default();
        let is_accounted_for = has_run || !findings.is_empty() || !gaps.is_empty();
        let is_covered = is_accounted_for && !gaps.iter().any(|it| it.blocks);
        let state = match findings.is_empty() {
            _ if findings.iter().any(|&it| run.findings[it].fails()) => CaseState::Failing,
            _ if !is_covered => CaseState::NotCovered,
            false => CaseState::Accepted,
            true if has_run => CaseState::Clean,
            true => CaseState::Skipped,
        };
        CaseAccount { name: &case.name, case: Some(case), state, is_covered, findings, gaps }
    });
    let rejected = suite.rejected.iter().map(|it| CaseAccount {
        name: &it.name,
        case: None,
        state: CaseState::NotCovered,
        is_covered: false,
        findings: Vec::new(),
        gaps: Vec::new(),
    });
    accounts.chain(rejected).collect()
}

impl CaseCounts {
    pub(super) fn of(run: &Run, cases: &[CaseAccount]) -> Self {
        let tally = |state| cases.iter().filter(|it| it.state == state).count();
        Self {
            total: cases.len(),
            clean: tally(CaseState::Clean),
            failing: tally(CaseState::Failing),
            accepted: tally(CaseState::Accepted),
            skipped: tally(CaseState::Skipped),
            not_covered: cases.iter().filter(|it| !it.is_covered).count(),
            left_out: run.results.suite.selection().map_or(0, |it| it.left_out.len()),
        }
    }
}

/// Such as `6 clean, 3 failing, 2 not covered (1 of them failing)`.
impl fmt::Display for CaseCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { total, clean, failing, accepted, skipped, not_covered, left_out } = *self;
        let uncovered = match clean + failing + accepted + skipped + not_covered - total {
            0 => "not covered".to_owned(),
            both => format!("not covered ({both} of them failing)"),
        };
        let parts = [
            (clean, "clean"),
            (failing, "failing"),
            (accepted, "known or waived"),
            (skipped, "skipped"),
            (not_covered, &uncovered),
            (left_out, "left out"),
        ];
        let parts =
            parts.iter().filter(|it| it.0 > 0).map(|(cases, word)| format!("{cases} {word}"));
        let text = Vec::from_iter(parts).join(", ");
        f.write_str(if text.is_empty() { "none" } else { &text })
    }
}
