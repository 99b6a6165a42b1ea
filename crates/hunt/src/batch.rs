//! Which kernels of a seed come next. A batch's number decides its target and its kernels, however
//! the fleet's answers are timed.

use std::time::Instant;

use archsweep_generate::{Answered, Language};

use crate::{
    faults::Avoided,
    search::Extent,
    target::{Target, Targets},
};

/// Each batch has so many of the seed's kernels to choose from.
const NUMBERS: u64 = 1 << 20;
/// How many it looks at for each one that it needs, at most.
const MOST_TRIES: usize = 50;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Batch {
    pub number: u64,
    /// A place in `Targets::all`.
    pub target: usize,
    kernels: usize,
}

pub(crate) struct Quota {
    pub next: u64,
    kernels: u64,
    began: Instant,
    extent: Extent,
}

impl Quota {
    pub fn new(next: u64, extent: Extent, began: Instant) -> Self {
        let kernels = if let Extent::Kernels(count) = extent { count } else { u64::MAX };
        Self { next, kernels, began, extent }
    }

    pub fn take(&mut self, targets: &Targets, modules: usize) -> Option<Batch> {
        let is_over = matches!(self.extent, Extent::Time(time) if self.began.elapsed() >= time);
        if is_over || self.kernels == 0 {
            return None;
        }
        let (number, target) = (self.next, targets.turn(self.next));
        let wanted = modules * Batch::module_size(targets.all[target].language);
        // So that a small count comes to every target.
        let share = match self.extent {
            Extent::Kernels(count) => count.div_ceil(targets.all.len() as u64),
            Extent::Time(_) => u64::MAX,
        };
        let kernels = self.kernels.min(wanted as u64).min(share);
        (self.next, self.kernels) = (number.wrapping_add(1), self.kernels - kernels);
        Some(Batch { number, target, kernels: kernels as usize })
    }

    /// A batch that got none gives nothing back, so that a hunt ends even if every form is avoided.
    pub fn give_back(&mut self, batch: Batch, used: usize) {
        self.kernels += if used == 0 { 0 } else { (batch.kernels - used) as u64 };
    }
}

impl Batch {
    /// Large enough to hide a compiler's start, and small enough that its time stays linear.
    pub fn module_size(language: Language) -> usize {
        match language {
            Language::Ptx => 64,
            Language::Cuda => 48,
        }
    }

    /// Its kernels, and how many were passed over for their form.
    pub fn generate(self, target: &Target, seed: u64, avoided: &Avoided) -> (Vec<Answered>, u64) {
        let numbers = (0..NUMBERS).map(|it| self.number.wrapping_mul(NUMBERS) + it);
        let mut passed = 0;
        let kernels = numbers.take(self.kernels * MOST_TRIES).filter_map(|number| {
            let kernel = target.generator.kernel(seed, number);
            let is_avoided = avoided.has(&kernel, number);
            passed += u64::from(is_avoided);
            if is_avoided { None } else { kernel.answered() }
        });
        (kernels.take(self.kernels).collect(), passed)
    }
}
