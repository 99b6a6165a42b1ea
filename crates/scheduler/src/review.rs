//! What is done with a run whenever it has no task left: compare, then ask for experiments or
//! conclude. It takes time in proportion to the run, so the scheduler hands it to another thread.

use std::{
    collections::HashMap,
    panic::{
        AssertUnwindSafe, {self},
    },
    sync::Arc,
};

use archsweep_compare::compare;
use archsweep_explain::Step;
use archsweep_model::{
    arrays::Arrays,
    build::{Artifact, BuildSpec},
    experiment::{Trial, TrialResources, TrialResult, TrialStep},
    finding::Comparison,
    limits::REPEATS,
    run::{Header, Observed, Results},
};

use crate::{Proposal, sweep::Sweep};

/// The most experiments of one run, and the most rounds of them.
const TRIALS: usize = 100_000;
pub const ROUNDS: u32 = 100;

/// [`archsweep_explain::step`], or one like it.
pub type Explainer =
    fn(&Results, &Comparison, &[TrialResult], &TrialResources, &dyn Arrays) -> Step;

pub struct Review {
    pub header: Header,
    /// What the run was to get from Slurm.
    pub visits: Vec<archsweep_judge::fleet::Visit>,
    /// For a narrowed run, the hosts and pools that it might have had.
    pub places: archsweep_judge::fleet::Places,
    pub(super) dossier: Dossier,
    /// `None` if no cause is wanted.
    pub(super) resources: Option<TrialResources>,
}

/// All that a run has learnt. It passes to and fro between the scheduler and the reviews.
pub(super) struct Dossier {
    pub cells: Cells,
    pub trials: Vec<TrialResult>,
}

pub(super) enum Cells {
    Swept(Box<Sweep>),
    Compared(Box<(Results, Comparison)>),
}

pub enum Decision {
    Try(Box<Next>),
    Seal(Box<Observed>),
}

pub struct Next {
    pub(super) dossier: Dossier,
    pub(super) resources: TrialResources,
    pub(super) proposals: Vec<Proposal>,
}

impl Review {
    /// `store` keeps generated sources. Whatever goes wrong in explaining, the findings stand.
    pub fn decide(
        self,
        explainer: Explainer,
        arrays: &dyn Arrays,
        store: impl FnOnce(&[&[u8]]) -> Result<(), String>,
    ) -> Decision {
        let Self { header, dossier: Dossier { cells, trials }, resources, .. } = self;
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
                    let proposals = propose(round, &results, &trials);
                    let cells = Cells::Compared(Box::new((results, comparison)));
                    let dossier = Dossier { cells, trials };
                    return Decision::Try(Box::new(Next { dossier, resources, proposals }));
                }
                Err(why) => complain(&why),
            }
            step = ask(&TrialResources { budget_us: 0, ..resources });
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

impl Cells {
    fn compared(self, header: &Header, arrays: &dyn Arrays) -> (Results, Comparison) {
        match self {
            Self::Compared(compared) => *compared,
            Self::Swept(sweep) => {
                let results = sweep.into_results(&why_unfinished(header.stopped.as_deref()));
                let comparison = compare(&results, arrays);
                (results, comparison)
            }
        }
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
            || matches!(trial.task, TrialStep::Execute { repeats, .. } if !(1..=REPEATS).contains(&repeats))
    };
    match round.iter().find(is_malformed) {
        Some(trial) => Err(format!("`{}` is malformed", trial.label)),
        None if round.is_empty() => Err("a round is empty".to_owned()),
        None if earlier.len() + round.len() > TRIALS => Err(format!("a run may have {TRIALS}")),
        None => Ok(()),
    }
}

/// Gives each trial the artifact that an equal build of this run made.
fn propose(round: Vec<Trial>, results: &Results, earlier: &[TrialResult]) -> Vec<Proposal> {
    let mut known = HashMap::<BuildSpec, &Arc<Artifact>>::new();
    for (build, outcome) in (0..).zip(&results.builds) {
        if let Some(Ok(artifact)) = outcome.as_ref().map(|it| &it.result) {
            known.insert(results.plan.build_spec(&results.suite, build), artifact);
        }
    }
    for TrialResult { trial, artifact, .. } in earlier {
        known.extend(artifact.as_ref().map(|artifact| (trial.build.clone(), artifact)));
    }
    let proposal =
        |trial: Trial| Proposal { artifact: known.get(&trial.build).copied().cloned(), trial };
    round.into_iter().map(proposal).collect()
}
