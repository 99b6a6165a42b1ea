//! Cuts a failing kernel down, and confirms what is left in a module of its own.

use std::{
    time::{Duration, Instant},
    vec,
};

use archsweep_generate::{Answered, Form, Kernel, Language};
use archsweep_model::Status;
use tokio::task::spawn_blocking;

use crate::{
    company::{Repeat, Sighting},
    probe::{Build, Failures, Halt, Prober, Seen},
    target::Target,
};

/// After this, a kernel is reported as it is. Only one that hangs something comes near it.
const PATIENCE: Duration = Duration::from_secs(90);
/// How many candidates are tried at once: in two modules, in a module each, and where each may hang.
const TOGETHER: usize = 160;
const APART: usize = 24;
const HANGING: usize = 4;
/// How many sets of inputs a kernel is given that is right alone with its own.
const OTHER_INPUTS: u64 = 6;
/// Candidates to a module, where a failure takes the whole module down.
const GROUP: usize = 12;

pub(crate) enum Reduced {
    Confirmed {
        module: Sighting,
        is_of_back_end: bool,
    },
    /// No build on the device gives the expected result, so the answer itself may be wrong.
    Unconfirmed(Kernel),
    NotRepeated(Kernel),
    /// A compiler failed once, and then built the same module rightly every time.
    BuiltSince,
    /// On the way it turned out to have the form of a fault that is known.
    Known,
}

pub(crate) struct Reduction<'a> {
    pub prober: &'a Prober,
    pub target: &'a Target,
    /// Every step must fail in just this way, so that a fault of one toolkit does not turn into one
    /// that all have.
    pub failures: &'a Failures,
    /// Is also told whether the kernel has been found not to fail alone.
    pub is_known: &'a (dyn Fn(&Form, bool) -> bool + Sync),
    pub began: Instant,
    pub steps: u32,
    /// Where the last step saw its kernel fail.
    pub last_seen: Option<Sighting>,
}

impl Reduction<'_> {
    pub async fn run(&mut self, first: Sighting) -> Result<Reduced, Halt> {
        if self.is_of_module() && first.kernels.len() > 1 {
            return self.in_company(None, first).await;
        }
        let Some(mut path) = self.descend(first.failing().clone(), false).await? else {
            return Ok(Reduced::Known);
        };
        let smallest = path.pop().expect("a path has its start");
        let last_seen = self.last_seen.take();
        if let Some(reduced) = self.confirm(Sighting::alone(smallest.clone())).await? {
            return Ok(reduced);
        }
        // Some step owed its failure to the candidates beside it, so go on from before that step.
        path.reverse();
        if last_seen.is_some() && !self.is_of_module() {
            // Or the code stores a register that it never computed, which here happens to hold the answer.
            let others =
                Vec::from_iter((0..OTHER_INPUTS).map(|it| smallest.kernel.with_other_inputs(it)));
            path.splice(..0, off_thread(move || answer(others.into_iter(), APART).0).await?);
        }
        if let Some(earlier) = self.first_failing(path, true).await? {
            let Some(mut path) = self.descend(earlier, true).await? else {
                return Ok(Reduced::Known);
            };
            let smallest = path.pop().expect("a path has its start");
            if let Some(reduced) = self.confirm(Sighting::alone(smallest)).await? {
                return Ok(reduced);
            }
        }
        let pair = [smallest].into_iter().chain(self.target.generator.plain().answered());
        match self.confirm(Sighting { kernels: pair.collect(), place: 0 }).await? {
            Some(reduced) => Ok(reduced),
            None => self.in_company(last_seen, first).await,
        }
    }

    /// Goes back to the very modules in which the failure was seen, last and first.
    async fn in_company(
        &mut self,
        last: Option<Sighting>,
        first: Sighting,
    ) -> Result<Reduced, Halt> {
        let kernel = last.as_ref().unwrap_or(&first).failing().kernel.clone();
        if last.is_some() && (self.is_known)(&Form::of(&kernel), true) {
            return Ok(Reduced::Known);
        }
        // What was seen twice is no mishap.
        let mut was_once = last.is_none();
        for sighting in last.into_iter().chain([first]) {
            let repeat = self.repeat(&sighting).await?;
            was_once &= repeat == Repeat::AlwaysRight;
            if repeat == Repeat::Fails {
                let smallest = self.cut_down(sighting).await?;
                if let Some(reduced) = self.confirm(smallest).await? {
                    return Ok(reduced);
                }
            }
        }
        let is_of_build = self.failures.iter().all(|it| it.1 == Status::BuildFailed);
        Ok(if was_once && is_of_build { Reduced::BuiltSince } else { Reduced::NotRepeated(kernel) })
    }

    pub fn is_of_module(&self) -> bool {
        self.failures.iter().any(|it| it.1 != Status::Ok)
    }

    pub fn has_time(&self) -> bool {
        self.began.elapsed() < PATIENCE
    }

    /// How many candidates to try.
    pub fn at_once(&self, is_apart: bool) -> usize {
        match is_apart {
            _ if self.failures.iter().any(|it| it.1 == Status::Timeout) => HANGING,
            true => APART,
            false => TOGETHER,
        }
    }

    /// Each kernel on the way to the smallest. `None` if one of them is of a known form.
    async fn descend(
        &mut self,
        start: Answered,
        is_apart: bool,
    ) -> Result<Option<Vec<Answered>>, Halt> {
        let count = self.at_once(is_apart);
        let mut path = vec![start];
        'steps: while let Some(kernel) = path.last().map(|it| it.kernel.clone()) {
            if (self.is_known)(&Form::of(&kernel), false) {
                return Ok(None);
            }
            let mut candidates = off_thread(move || kernel.simpler().into_iter()).await?;
            while candidates.len() > 0 && self.has_time() {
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
        if is_apart || !self.is_of_module() {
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
        let Some(at) = seen.iter().position(|it| it.failures == *self.failures) else {
            return Ok(None);
        };
        self.last_seen = Some(Sighting::of(kernels, &seen[at], at));
        Ok(Some(kernels[at].clone()))
    }

    /// `None` if the kernel does not fail there.
    async fn confirm(&mut self, sighting: Sighting) -> Result<Option<Reduced>, Halt> {
        let (module, failing) = (&sighting.kernels[..], sighting.failing());
        self.steps += 1;
        // Some faults are there at every level of optimisation, and go when a guard is spelled as a branch.
        let respelled = [Answered { kernel: failing.kernel.without_guards(), ..failing.clone() }];
        let builds = [
            (module, Build::Optimised),
            (module, Build::Unoptimised),
            (&respelled, Build::Unoptimised),
        ];
        let seen = self.prober.patiently(self.target, &builds).await?;
        let seen = [&seen[0][sighting.place], &seen[1][sighting.place], &seen[2][0]];
        if seen[0].failures != *self.failures {
            return Ok(None);
        }
        let is_witness = |it: &&Seen| it.has_crashed || !it.right.is_empty();
        if !seen.iter().any(is_witness) {
            return Ok(Some(Reduced::Unconfirmed(failing.kernel.clone())));
        }
        let mut is_of_back_end = false;
        if self.target.language == Language::Cuda && module.len() == 1 {
            let seen = self.prober.patiently(self.target, &[(module, Build::FrontEndOnly)]).await?;
            is_of_back_end = self.failures.iter().all(|it| seen[0][0].right.contains(&it.0));
        }
        Ok(Some(Reduced::Confirmed { module: sighting, is_of_back_end }))
    }
}

/// The next that have one answer, and the rest.
pub(crate) fn answer(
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
