//! The record of a finished run, from which every report is made.

use crate::{
    Artifact, BuildOutcome, CellId, Comparison, Device, Exclusion, Finding, Gap, GapKind,
    Judgement, Note, Outcome, Plan, ProgramKernels, Suite, TrialResult, Work, word_enum,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub summary: Summary,
    pub results: Results,
    pub findings: Vec<Finding>,
    pub notes: Vec<Note>,
    pub gaps: Vec<Gap>,
    /// In the order in which they were asked for.
    pub experiments: Vec<TrialResult>,
    pub judgement: Judgement,
    pub programs: Vec<ProgramKernels>,
}

/// What happened, before anything is made of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Results {
    pub suite: Suite,
    pub plan: Plan,
    pub devices: Vec<Device>,
    /// One for each of `Plan::builds`; `None` if the run ended first.
    pub builds: Vec<Option<BuildOutcome>>,
    /// One for each of `Plan::cells`.
    pub cells: Vec<CellResult>,
}

impl Results {
    /// `None` unless the cell was built.
    pub fn artifact(&self, cell: CellId) -> Option<&Artifact> {
        let Work::Build(build) = self.plan.cells.get(cell as usize)?.work else { return None };
        self.builds.get(build as usize)?.as_ref()?.result.as_ref().ok()
    }

    /// False for a program that its cell's toolkit had no part in.
    pub fn uses_toolkit(&self, cell: CellId) -> bool {
        let package = self.artifact(cell).and_then(Artifact::package);
        package.is_none_or(|it| it.uses_toolkit(self.cells[cell as usize].outcome.program()))
    }

    pub fn is_control(&self, cell: CellId) -> bool {
        let case = &self.suite.cases[self.plan.cells[cell as usize].case as usize];
        case.matrix.controls.iter().any(|rule| self.matches(rule, cell))
    }

    pub fn matches(&self, rule: &Exclusion, cell: CellId) -> bool {
        let planned = &self.plan.cells[cell as usize];
        let at = self.suite.cases[planned.case as usize].matrix.coordinates(planned);
        rule.matches(self.plan.classes[planned.class as usize].compute_capability, at)
    }

    /// One list for each of `Suite::cases`, in the plan's order.
    pub fn cells_by_case(&self) -> Vec<Vec<CellId>> {
        let mut by_case = vec![Vec::new(); self.suite.cases.len()];
        for (id, planned) in (0..).zip(&self.plan.cells).take(self.cells.len()) {
            if let Some(cells) = by_case.get_mut(planned.case as usize) {
                cells.push(id);
            }
        }
        by_case
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct CellResult {
    pub outcome: Outcome,
    /// Index into `Results::devices`; `None` if the cell reached no device.
    pub device: Option<u32>,
    /// The cell with an equal image and launch that ran in this one's place.
    pub same_as: Option<CellId>,
}

word_enum! {
    Verdict {
        Consistent = "consistent",
        Differences = "differences",
        Incomplete = "incomplete",
    }
}

/// One line of `archsweep runs`.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub id: String,
    pub suite: String,
    /// Milliseconds since the Unix epoch.
    pub started_ms: u64,
    pub finished_ms: u64,
    pub verdict: Verdict,
    /// Why the run stopped before its end, if it did.
    pub stopped: Option<String>,
    pub cells: u64,
    pub cells_ok: u64,
    pub findings: u64,
    /// What the run was narrowed to, in words.
    pub selection: Option<String>,
    /// `None` in the records of older releases.
    pub counts: Option<Counts>,
}

/// What a verdict rests on. Each finding is in one of the first three.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// The findings that fail the run.
    pub new: u64,
    pub known: u64,
    pub waived: u64,
    /// The gaps that make the run incomplete.
    pub gaps: u64,
    /// Those of `gaps` that the baseline covered.
    pub lost: u64,
}

impl Counts {
    pub fn of(findings: &[Finding], gaps: &[Gap]) -> Self {
        let new = findings.iter().filter(|it| it.fails()).count() as u64;
        let waived = findings.iter().filter(|it| it.waived).count() as u64;
        let blocking = gaps.iter().filter(|it| it.blocks);
        Self {
            new,
            known: findings.len() as u64 - new - waived,
            waived,
            gaps: blocking.clone().count() as u64,
            lost: blocking.filter(|it| it.kind == GapKind::Lost).count() as u64,
        }
    }
}

/// How far a live run has come.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    pub id: String,
    pub suite: String,
    pub started_ms: u64,
    pub builds: u64,
    pub builds_done: u64,
    pub cells: u64,
    pub cells_done: u64,
    /// Above zero once it is explaining its findings. The total grows round by round.
    pub experiments: u64,
    pub experiments_done: u64,
    /// What it waits for, if anything.
    pub waiting: Option<String>,
}

/// What a run's record needs besides its results.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    pub id: String,
    pub started_ms: u64,
    pub finished_ms: u64,
    pub stopped: Option<String>,
}

/// All that a run has seen, yet to be judged.
#[derive(Debug, Clone)]
pub struct Observed {
    pub header: Header,
    pub results: Results,
    pub comparison: Comparison,
    pub experiments: Vec<TrialResult>,
}

/// The exit codes, which scripts rely on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Everything asked for was covered, and there is no finding.
    Success = 0,
    Findings = 1,
    /// Bad usage, suite or settings, or a refused token.
    BadInput = 2,
    /// No finding, but something was not covered.
    Incomplete = 3,
}

impl Run {
    /// A mistake in the suite goes before whatever the other cases showed.
    pub fn exit(&self) -> Exit {
        match self.summary.verdict {
            _ if self.gaps.iter().any(|gap| gap.kind == GapKind::Rejected) => Exit::BadInput,
            Verdict::Consistent => Exit::Success,
            Verdict::Differences => Exit::Findings,
            Verdict::Incomplete => Exit::Incomplete,
        }
    }
}
