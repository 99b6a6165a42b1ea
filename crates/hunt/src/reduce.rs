//! Cuts a failing kernel down, and confirms what is left in a module of its own.

use std::{
    time::{Duration, Instant},
    vec,
};

use archsweep_generate::{Answered, Form, Kernel};
use archsweep_model::Status;
use tokio::task::spawn_blocking;

use crate::{
    probe::{Build, Failures, Halt, Prober, Seen},
    target::Target,
};

/// After this, a kernel is reported as it is. Only one that hangs something comes near it.
const PATIENCE: Duration = Duration::from_secs(90);
/// How many candidates are tried at once: in two modules, in a module each, and where each may hang.
const TOGETHER: usize = 160;
const APART: usize = 24;
const HANGING: usize = 4;
/// Candidates to a module, where a failure takes the whole module down.
const GROUP: usize = 12;

pub(crate) enum Reduced {
    /// The module that shows it: the kernel, and another if it fails only as a branch among others.
    Confirmed(Vec<Answered>),
    /// No build on the device gives the expected result, so the answer itself may be wrong.
    Unconfirmed(Kernel),
    NotRepeated(Kernel),
    /// On the way it turned out to have the form of a fault that is known.
    Known,
}

pub(crate) struct Reduction<'a> {
    pub prober: &'a Prober,
    pub target: &'a Target,
    /// Every step must fail in just this way, so that a fault of one toolkit does not turn into one
    /// that all have.
    pub failures: &'a Failures,
    pub is_known: &'a (dyn Fn(&Form) -> bool + Sync),
    pub began: Instant,
    pub steps: u32,
}

impl Reduction<'_> {
    pub async fn run(&mut self, kernel: Answered) -> Result<Reduced, Halt> {
        let Some(mut path) = self.descend(kernel, false).await? else {
            return Ok(Reduced::Known);
        };
        let smallest = path.pop().expect("a path has its start");
        if let Some(reduced) = self.confirm(vec![smallest.clone()]).await? {
            return Ok(reduced);
        }
        // Some step owed its failure to the candidates beside it, so go on from before that step.
        path.reverse();
        if let Some(earlier) = self.first_failing(path, true).await? {
            let Some(mut path) = self.descend(earlier, true).await? else {
                return Ok(Reduced::Known);
            };
            if let Some(reduced) = self.confirm(Vec::from_iter(path.pop())).await? {
                return Ok(reduced);
            }
        }
        let pair = [smallest.clone()].into_iter().chain(self.target.generator.plain().answered());
        Ok(self.confirm(pair.collect()).await?.unwrap_or(Reduced::NotRepeated(smallest.kernel)))
    }

    /// Each kernel on the way to the smallest. `None` if one of them is of a known form.
    async fn descend(
        &mut self,
        start: Answered,
        is_apart: bool,
    ) -> Result<Option<Vec<Answered>>, Halt> {
        let can_hang = |it: &(_, Status)| it.1 == Status::Timeout;
        let count = match is_apart {
            _ if self.failures.iter().any(can_hang) => HANGING,
            true => APART,
            false => TOGETHER,
        };
        let mut path = vec![start];
        'steps: while let Some(kernel) = path.last().map(|it| it.kernel.clone()) {
            if (self.is_known)(&Form::of(&kernel)) {
                return Ok(None);
            }
            let mut candidates = off_thread(move || kernel.simpler().into_iter()).await?;
            while candidates.len() > 0 && self.began.elapsed() < PATIENCE {
                let answered;
                (answered, candidates) = off_thread(move || answer(candidates, count)).await?;
                if let Some(smaller) = self.first_failing(answered, is_apart).await? {
                    path.push(smaller);
                    continue 'steps;
                }
            }
            break;
        }
        Ok(Some(path))
    }

    async fn first_failing(
        &mut self,
        kernels: Vec<Answered>,
        is_apart: bool,
    ) -> Result<Option<Answered>, Halt> {
        let is_of_module = self.failures.iter().any(|it| it.1 != Status::Ok);
        if is_apart || !is_of_module {
            return self.first_among(&kernels, if is_apart { 1 } else { TOGETHER / 2 }).await;
        }
        // Only the first failure is wanted, so the groups after its own are not taken apart.
        self.steps += 1;
        let groups = Vec::from_iter(kernels.chunks(GROUP).map(|it| (it, Build::Optimised)));
        let seen = self.prober.briefly(self.target, &groups).await?;
        for ((group, _), _) in groups.iter().zip(seen).filter(|it| it.1[0].is_of_module()) {
            if let Some(failing) = self.first_among(group, 1).await? {
                return Ok(Some(failing));
            }
        }
        Ok(None)
    }

    async fn first_among(
        &mut self,
        kernels: &[Answered],
        to_a_module: usize,
    ) -> Result<Option<Answered>, Halt> {
        self.steps += 1;
        let seen =
            self.prober.each(self.target, &Vec::from_iter(kernels.chunks(to_a_module))).await?;
        Ok(kernels
            .iter()
            .zip(seen)
            .find(|it| it.1.failures == *self.failures)
            .map(|it| it.0.clone()))
    }

    /// `None` if the module's first kernel does not fail in it.
    async fn confirm(&mut self, module: Vec<Answered>) -> Result<Option<Reduced>, Halt> {
        self.steps += 1;
        // Some faults are there at every level of optimisation, and go when a guard is spelled as a branch.
        let respelled =
            [Answered { kernel: module[0].kernel.without_guards(), ..module[0].clone() }];
        let builds = [
            (&module[..], Build::Optimised),
            (&module, Build::Unoptimised),
            (&respelled, Build::Unoptimised),
        ];
        let seen = self.prober.patiently(self.target, &builds).await?;
        let seen = Vec::from_iter(seen.iter().filter_map(|it| it.first()));
        if seen.first().is_none_or(|it| it.failures != *self.failures) {
            return Ok(None);
        }
        let is_witness = |it: &&Seen| it.has_crashed || !it.right.is_empty();
        Ok(Some(match seen.iter().any(is_witness) {
            true => Reduced::Confirmed(module),
            false => Reduced::Unconfirmed(module[0].kernel.clone()),
        }))
    }
}

/// The next that have one answer, and the rest.
fn answer(
    mut candidates: vec::IntoIter<Kernel>,
    count: usize,
) -> (Vec<Answered>, vec::IntoIter<Kernel>) {
    (candidates.by_ref().filter_map(Kernel::answered).take(count).collect(), candidates)
}

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Halt> {
    spawn_blocking(work).await.map_err(|error| Halt::Failed(error.to_string()))
}
