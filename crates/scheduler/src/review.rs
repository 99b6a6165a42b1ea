//! What is done with a run whenever a round or a case ends: compare, then ask for experiments or
//! conclude. It takes time in proportion to the run, so the scheduler hands it to another thread.

use std::{
    io::{
        Read, {self},
    },
    panic::{
        AssertUnwindSafe, {self},
    },
    sync::Arc,
};

use archsweep_compare::compare;
use archsweep_explain::Step;
use archsweep_model::{
    Arrays, Comparison, Digest, Header, Memo, Observed, Results, Trial, TrialResources,
    TrialResult, TrialStep, limits::REPEATS,
};

use crate::sweep::Sweep;

/// The most experiments of one run.
const TRIALS: usize = 100_000;

/// [`archsweep_explain::step`], or one like it.
pub type Explainer =
    fn(&Results, &Comparison, &[TrialResult], &TrialResources, &dyn Arrays) -> Step;

pub struct Review {
    pub header: Header,
    /// What the run was to get from Slurm.
    pub visits: Vec<archsweep_judge::fleet::Visit>,
    /// For a narrowed run, the hosts and pools that it might have had.
    pub places: archsweep_judge::fleet::Places,
    pub(super) memo: Arc<Memo>,
    pub(super) known: RunResults,
    /// `None` if no cause is wanted.
    pub(super) resources: Option<TrialResources>,
}

/// All that a run has learnt. It passes to and fro between the scheduler and the reviews.
pub(super) struct RunResults {
    pub cells: Cells,
    pub trials: Vec<TrialResult>,
    /// Whether it is of some cases only, and so cannot end the run.
    pub is_early: bool,
}

pub(super) enum Cells {
    Swept(Box<Sweep>),
    /// Of some cases, while the sweep goes on.
    Settled(Box<Results>),
    Compared(Box<(Results, Comparison)>),
}

pub enum Decision {
    Try(Box<Next>),
    Seal(Box<Observed>),
}

pub struct Next {
    pub(super) known: RunResults,
    pub(super) resources: TrialResources,
    /// Empty when an early review has no more to ask.
    pub(super) round: Vec<Trial>,
}

impl Review {
    /// `store` keeps generated sources. Whatever goes wrong in explaining, the findings stand.
    pub fn decide(
        self,
        explainer: Explainer,
        arrays: &dyn Arrays,
        store: impl FnOnce(&[&[u8]]) -> Result<(), String>,
    ) -> Decision {
        let Self { header, known: RunResults { cells, trials, is_early }, resources, memo, .. } =
            self;
        let arrays = &Remembering(arrays, &memo);
        let (results, comparison) = cells.compared(&header, arrays);
        let ask = |resources: &TrialResources| {
            let step = || explainer(&results, &comparison, &trials, resources, arrays);
            panic::catch_unwind(AssertUnwindSafe(step)).ok()
        };
        let complain = |why: &str| tracing::warn!(run = header.id, "experiments end, as {why}");

        let mut step = resources.as_ref().and_then(ask);
        if let Some(resources) = resources.filter(|resources| resources.budget_us > 0)
            && let Some(Step::More(round)) = step.take_if(|it| matches!(it, Step::More(_)))
        {
            let files = round.iter().flat_map(|trial| &trial.files).map(String::as_bytes);
            match check(&round, &results, &trials).and_then(|()| store(&Vec::from_iter(files))) {
                Ok(()) => {
                    let cells = Cells::Compared(Box::new((results, comparison)));
                    let known = RunResults { cells, trials, is_early };
                    return Decision::Try(Box::new(Next { known, resources, round }));
                }
                Err(why) => complain(&why),
            }
            step = ask(&TrialResources { budget_us: 0, ..resources });
        }
        if is_early {
            let known = RunResults { cells: Cells::Settled(results.into()), trials, is_early };
            return Decision::Try(
                Next { known, resources: <_>::default(), round: Vec::new() }.into(),
            );
        }
        let comparison = match step {
            Some(Step::Done(explained)) => explained,
            Some(Step::More(_)) => {
                complain("more were asked for when none could run");
                comparison
            }
            None => comparison,
        };
        Decision::Seal(Box::new(Observed { header, results, comparison, experiments: trials }))
    }
}

/// The arrays, with what the run's reviews have learnt of them.
struct Remembering<'a>(&'a dyn Arrays, &'a Memo);

impl Arrays for Remembering<'_> {
    fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>> {
        self.0.open(digest)
    }

    fn open_at(&self, digest: Digest, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        self.0.open_at(digest, offset)
    }

    fn memo(&self) -> Option<&Memo> {
        Some(self.1)
    }
}

impl Cells {
    fn compared(self, header: &Header, arrays: &dyn Arrays) -> (Results, Comparison) {
        let results = match self {
            Self::Compared(compared) => return *compared,
            Self::Settled(results) => *results,
            Self::Swept(sweep) => sweep.into_results(&why_unfinished(header.stopped.as_deref())),
        };
        let comparison = compare(&results, arrays);
        (results, comparison)
    }
}

pub(super) fn why_unfinished(stopped: Option<&str>) -> String {
    match stopped {
        Some(reason) => format!("the run was stopped: {reason}"),
        None => "the run ended first".to_owned(),
    }
}

/// An agent would take a malformed task for a broken link, and drop other runs' work with it.
fn check(round: &[Trial], results: &Results, earlier: &[TrialResult]) -> Result<(), String> {
    let is_malformed = |trial: &&Trial| {
        trial.case as usize >= results.suite.cases.len()
            || matches!(trial.task, TrialStep::Execute { repeats, .. } | TrialStep::Record { repeats, .. } if !(1..=REPEATS).contains(&repeats))
    };
    match round.iter().find(is_malformed) {
        Some(trial) => Err(format!("`{}` is malformed", trial.label)),
        None if round.is_empty() => Err("a round is empty".to_owned()),
        None if earlier.len() + round.len() > TRIALS => Err(format!("a run may have {TRIALS}")),
        None => Ok(()),
    }
}
