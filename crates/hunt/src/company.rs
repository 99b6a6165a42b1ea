//! Failures that need other kernels beside their own.
//!
//! A module is one function, so a compiler allocates its kernels' registers together and shares
//! code among them. Some faults therefore show in one module and in no kernel of it alone.

use archsweep_generate::Answered;

use crate::{
    probe::{Build, Halt, Seen},
    reduce::{Reduction, answer, off_thread},
};

/// How often a module is built and run again before its failure counts as gone.
const TRIES: usize = 3;
/// With no more kernels left than this, all are reduced, and not only the one that fails.
const FEW: usize = 4;

/// A module, and the kernel that fails in it. Where it fails as a whole, any may stand for it.
#[derive(Clone)]
pub(crate) struct Sighting {
    pub kernels: Vec<Answered>,
    pub place: usize,
}

impl Sighting {
    pub fn alone(kernel: Answered) -> Self {
        Self { kernels: vec![kernel], place: 0 }
    }

    /// Of the kernel `at` among all that were probed.
    pub fn of(all: &[Answered], seen: &Seen, at: usize) -> Self {
        Self { kernels: all[seen.module.clone()].to_vec(), place: at - seen.module.start }
    }

    pub fn failing(&self) -> &Answered {
        &self.kernels[self.place]
    }

    /// How many of the others do more than copy.
    pub fn companions(&self) -> usize {
        let others = self.kernels.iter().enumerate().filter(|it| it.0 != self.place);
        others.filter(|it| it.1.kernel.code().1 > 0).count()
    }

    /// Without up to `count` kernels from `start` on.
    fn without(&self, start: usize, count: usize, keeps_failing: bool) -> Option<Self> {
        let is_kept =
            |at| !(start..start + count).contains(&at) || keeps_failing && at == self.place;
        let kept = Vec::from_iter((0..self.kernels.len()).filter(|&it| is_kept(it)));
        (1..self.kernels.len()).contains(&kept.len()).then(|| Self {
            kernels: kept.iter().map(|&it| self.kernels[it].clone()).collect(),
            place: kept.iter().position(|&it| it == self.place).unwrap_or(0),
        })
    }

    fn with(&self, at: usize, kernel: Answered) -> Self {
        let mut changed = self.clone();
        changed.kernels[at] = kernel;
        changed
    }
}

/// What came of trying the very same module again.
#[derive(PartialEq)]
pub(crate) enum Repeat {
    Fails,
    AlwaysRight,
    /// Some kernel failed in another way, or did not run.
    Unclear,
}

impl Reduction<'_> {
    pub async fn repeat(&mut self, sighting: &Sighting) -> Result<Repeat, Halt> {
        let mut repeat = Repeat::AlwaysRight;
        for _ in 0..TRIES {
            self.steps += 1;
            let module = [(&sighting.kernels[..], Build::Optimised)];
            let seen = &self.prober.patiently(self.target, &module).await?[0];
            if seen[sighting.place].failures == *self.failures {
                return Ok(Repeat::Fails);
            } else if seen.iter().any(|it| !it.failures.is_empty() || it.not_run.is_some()) {
                repeat = Repeat::Unclear;
            }
        }
        Ok(repeat)
    }

    /// Takes out the kernels that the failure does not need, and then reduces those that are left.
    pub async fn cut_down(&mut self, mut sighting: Sighting) -> Result<Sighting, Halt> {
        let mut count = sighting.kernels.len() / 2;
        while count > 0 {
            let starts = (0..sighting.kernels.len()).step_by(count);
            let fewer = starts.filter_map(|it| sighting.without(it, count, !self.is_of_module()));
            match self.first_sighting(fewer.collect()).await? {
                Some(fewer) => (count, sighting) = (count.min(fewer.kernels.len() / 2), fewer),
                None => count /= 2,
            }
        }
        let (place, all) = (sighting.place, sighting.kernels.len());
        for at in [place].into_iter().chain((0..all).filter(|&it| it != place && all <= FEW)) {
            while let Some(simpler) = self.simpler_at(&sighting, at).await? {
                sighting = simpler;
            }
        }
        // A mere copy says nothing of the fault, and would make all such faults look alike.
        let computes = |it: &Answered| it.kernel.code().1 > 0;
        if self.is_of_module() && all <= FEW && !computes(sighting.failing()) {
            sighting.place = sighting.kernels.iter().position(computes).unwrap_or(place);
        }
        Ok(sighting)
    }

    async fn simpler_at(
        &mut self,
        sighting: &Sighting,
        at: usize,
    ) -> Result<Option<Sighting>, Halt> {
        let (kernel, count) = (sighting.kernels[at].kernel.clone(), self.modules_at_once());
        let mut candidates = off_thread(move || kernel.simpler().into_iter()).await?;
        while candidates.len() > 0 && self.has_time() {
            let answered;
            (answered, candidates) = off_thread(move || answer(candidates, count)).await?;
            let changed = answered.into_iter().map(|it| sighting.with(at, it)).collect();
            if let Some(simpler) = self.first_sighting(changed).await? {
                return Ok(Some(simpler));
            }
        }
        Ok(None)
    }

    /// Each is a whole module's work, and only the first that fails is of use.
    fn modules_at_once(&self) -> usize {
        self.at_once(true).min(self.prober.targets.build_slots * 2)
    }

    async fn first_sighting(&mut self, all: Vec<Sighting>) -> Result<Option<Sighting>, Halt> {
        for some in all.chunks(self.modules_at_once()) {
            if !self.has_time() {
                break;
            }
            self.steps += 1;
            let modules = Vec::from_iter(some.iter().map(|it| (&it.kernels[..], Build::Optimised)));
            let seen = self.prober.patiently(self.target, &modules).await?;
            let mut tried = some.iter().zip(seen);
            if let Some((it, _)) =
                tried.find(|(it, seen)| seen[it.place].failures == *self.failures)
            {
                return Ok(Some(it.clone()));
            }
        }
        Ok(None)
    }
}
