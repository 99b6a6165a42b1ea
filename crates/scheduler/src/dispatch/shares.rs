//! Divides the time of one builder or device equally among the runs that want it.

use std::collections::BTreeMap;

use archsweep_model::Time;

use crate::task::RunKey;

/// A task costs one unit when it is sent, so that runs take turns before anything is measured.
const UNITS_PER_MS: u64 = 20;

/// Start-time fair queueing: the run that has used least goes next, and earns nothing while idle.
#[derive(Default)]
pub struct Shares {
    /// Only runs that are ahead of `level`.
    used: BTreeMap<RunKey, u64>,
    /// What the run that went last had used.
    level: u64,
}

impl Shares {
    pub fn used(&self, run: RunKey) -> u64 {
        self.used.get(&run).copied().unwrap_or(self.level)
    }

    pub fn take_turn(&mut self, run: RunKey, is_live: impl Fn(RunKey) -> bool) {
        self.level = self.used(run);
        self.used.insert(run, self.level + 1);
        self.used.retain(|&run, used| *used > self.level && is_live(run));
    }

    pub fn charge(&mut self, run: RunKey, elapsed: Time) {
        self.used.insert(run, self.used(run) + elapsed * UNITS_PER_MS);
    }
}
