//! Makes a reproducer smaller, one checked step at a time.
//!
//! `shrink` and C-Vise propose candidates, `trial` runs them, and `signature` says whether what they
//! show is still the same problem.

mod candidate;
mod cvise;
mod shrink;
mod signature;
mod trial;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use archsweep_client::Remote;
use archsweep_model::{Arrays, Capability, GroupVerdict, SourceKind};
use archsweep_store::Blobs;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use self::cvise::{Cvise, interestingness_main};
use crate::{
    ReproError, Reproducer, Side, Sign,
    reduce::{
        candidate::Candidate,
        cvise::Passes,
        signature::Signature,
        trial::{Bench, Trial},
    },
};

/// For formatting the result, after the time limit or an interruption.
const TIDYING: Duration = Duration::from_secs(30);

pub struct Reduction<'a> {
    /// Has the reference devices of `Reproducer::capabilities`, and this machine's GPUs.
    pub fleet: Remote,
    /// Receives all that the reduced reproducer's `write` reads.
    pub blobs: Blobs,
    pub cvise: &'a Cvise,
    pub limit: Duration,
    /// Ends the reduction as the time limit does.
    pub stop: CancellationToken,
    /// Takes a line of progress.
    pub tell: fn(&str),
}

/// Judges candidates, and holds the best one so far.
struct Judge {
    bench: Bench,
    wanted: Signature,
    best: Mutex<(Candidate, Trial)>,
    tell: fn(&str),
}

impl Judge {
    fn current(&self) -> Candidate {
        self.best.lock().0.clone()
    }

    /// Whether the candidate shows the problem. If so, it becomes the best when `replaces` the best.
    async fn offer(
        &self,
        candidate: Candidate,
        replaces: impl Fn(&Candidate, &Candidate) -> bool,
    ) -> Result<bool, ReproError> {
        let Some(trial) = self.bench.check(&candidate, &self.wanted).await? else {
            return Ok(false);
        };
        let mut best = self.best.lock();
        if replaces(&candidate, &best.0) {
            if candidate.size().is_well_below(&best.0.size()) {
                (self.tell)(&format!("now {}", candidate.size()));
            }
            *best = (candidate, trial);
        }
        Ok(true)
    }

    /// Takes steps until none keeps the problem.
    async fn shrink(&self) -> Result<(), ReproError> {
        let (mut next, mut refused) = (0, 0);
        loop {
            let current = self.current();
            let steps = shrink::steps(&current, &self.bench.compared);
            if refused >= steps.len() {
                return Ok(());
            }
            next %= steps.len();
            if self.offer(steps[next].apply(&current), |_, _| true).await? {
                refused = 0;
            } else {
                (next, refused) = (next + 1, refused + 1);
            }
        }
    }
}

impl Reproducer {
    /// Those of the reference devices that reducing needs.
    pub fn capabilities(&self) -> Vec<Capability> {
        let mut all = Vec::from_iter(self.sides().map(|(_, it)| it.class.compute_capability));
        all.dedup();
        all
    }

    pub fn ran_on_gpu(&self) -> bool {
        self.sides().any(|(_, it)| !it.is_reference())
    }

    /// What reducing did, as a few sentences.
    pub fn reduction(&self) -> Option<&str> {
        self.reduction.as_deref()
    }

    /// `files` holds this reproducer's blobs.
    pub async fn reduce(
        &self,
        files: &dyn Arrays,
        reduction: Reduction<'_>,
    ) -> Result<Self, ReproError> {
        let Reduction { fleet, blobs, cvise, limit, stop, tell } = reduction;
        let began = Instant::now();
        let original = Candidate::of(self, files)?;
        let mut bench = Bench::new(self, fleet.clone(), blobs.clone()).await?;
        let Some(first) = stop.run_until_cancelled(bench.calibrate(&original)).await else {
            return Err(ReproError::Irreducible("it was interrupted".to_owned()));
        };
        let (trial, wanted) = first?;
        let before = original.size();
        tell(&format!("reducing {before}, for {limit:?} at most"));
        let judge = Arc::new(Judge { bench, wanted, best: Mutex::new((original, trial)), tell });

        // Whether the work came to its own end.
        let within = async |time,
                            work: std::pin::Pin<
            Box<dyn Future<Output = Result<(), ReproError>> + '_>,
        >| {
            match stop.run_until_cancelled(tokio::time::timeout(time, work)).await {
                Some(Ok(ended)) => ended.map(|()| true),
                None | Some(Err(_)) => Ok(false),
            }
        };
        let left = || limit.saturating_sub(began.elapsed());
        let is_cuda = self.kernel.sources.kind() == SourceKind::Cuda;
        // A small launch makes every later test quick, and a small source lets the launch shrink more.
        let mut finished = within(left() / 3, Box::pin(judge.shrink())).await?;
        if is_cuda {
            finished = true;
            for (passes, what) in [(Passes::Coarse, "lines"), (Passes::Fine, "expressions")] {
                if stop.is_cancelled() || left().is_zero() {
                    finished = false;
                    break;
                }
                tell(&format!("C-Vise is removing {what}"));
                finished &= within(left(), Box::pin(cvise.run(&judge, passes))).await?;
                finished &= within(left(), Box::pin(judge.shrink())).await?;
            }
            tokio::time::timeout(TIDYING, cvise.run(&judge, Passes::Tidy))
                .await
                .unwrap_or(Ok(()))?;
        } else if !finished {
            finished = within(left(), Box::pin(judge.shrink())).await?;
        }

        let (candidate, trial) = judge.best.lock().clone();
        let mut reduced = self.with(&candidate, &trial, &judge.wanted);
        reduced.reduction = Some(format!(
            "Reduced from {before} to {}. {}Each step kept the problem and brought no new hazard on the \
             reference executor. The cause and the experiments are those of the original kernel.",
            candidate.size(),
            if finished { "" } else { "It was stopped early, so more may be possible. " },
        ));
        fleet.download(&reduced.blobs(), &blobs).await?;
        Ok(reduced)
    }

    /// The suite's expected outputs belong to the original, so right and wrong are judged anew.
    fn with(&self, candidate: &Candidate, trial: &Trial, signature: &Signature) -> Self {
        let has_right_answer =
            self.sign == Sign::Difference && signature.contradicts_reference(0) == Some(true);
        let side = |index: usize, old: &Side| Side {
            when: old.when.clone(),
            verdict: match signature.contradicts_reference(index).filter(|_| has_right_answer) {
                Some(true) => GroupVerdict::Wrong,
                Some(false) => GroupVerdict::Right,
                None => GroupVerdict::Unknown,
            },
            ..trial.mains[index].clone()
        };
        let control = self.control.as_ref().map(|old| side(1, old));
        let basis = if has_right_answer { Some(&trial.reference[0]) } else { control.as_ref() };
        let outputs = candidate.kernel.launch.outputs().into_iter().enumerate();
        let compared =
            outputs.filter(|(_, (name, _))| self.is_compared(name)).map(|(place, (name, _))| {
                (name, basis.and_then(|it| it.outcome.outputs.get(place)?.digests.first().copied()))
            });
        let mut reduced = Self { compared: compared.collect(), has_right_answer, ..self.clone() };
        (reduced.actual, reduced.control) = (side(0, &self.actual), control);
        reduced.kernel = candidate.kernel.clone();
        reduced
    }
}
