//! How many tasks one builder or device may hold at once.

use crate::scheduler::Time;

/// A window settles at about this much work: far more than a round trip, so that the device never
/// waits, and little enough that no device hoards what others could run.
const WORK_IN_FLIGHT_MS: Time = 500;
const WIDEST: usize = 4096;

pub struct Window {
    /// Tasks that run at the same time.
    parallelism: usize,
    size: usize,
}

impl Window {
    pub fn new(parallelism: usize) -> Self {
        Self { parallelism, size: 2 * parallelism }
    }

    /// One task running and one ready, for each that can run.
    pub fn narrowest(&self) -> usize {
        2 * self.parallelism
    }

    /// How busy a holder of `held` tasks is, or `None` if it has no room.
    pub fn load(&self, held: usize) -> Option<usize> {
        (held < self.size).then_some(held * WIDEST / self.parallelism)
    }

    /// A task came back `elapsed` after it was sent. Quick tasks double the window each round trip.
    pub fn observe(&mut self, elapsed: Time) {
        let wanted = if elapsed < WORK_IN_FLIGHT_MS { self.size + 1 } else { self.size - 1 };
        self.size = wanted.min(WIDEST).max(self.narrowest());
    }

    /// Leaves no room beyond `held` tasks, or beyond the narrowest window.
    pub fn close_at(&mut self, held: usize) {
        self.size = held.max(self.narrowest());
    }

    pub fn collapse(&mut self) {
        self.size = self.narrowest();
    }
}
