//! How many tasks one builder or device may hold at once.

use std::num::NonZero;

use archsweep_model::Time;

/// A window settles at about this much work: far more than a round trip, so that the device never
/// waits, and little enough that no device hoards what others could run.
const WORK_IN_FLIGHT_MS: Time = 500;
const WIDEST: usize = 4096;
/// Tasks that are short by their device's own clock go this many at a time, however slow the round
/// trip. If a busy coordinator narrowed windows, smaller messages would only make it busier.
const BATCH: usize = 64;
/// A lease this old shows that a wide window, earned on quick tasks, now holds slow ones.
pub const STALE_MS: Time = 2_000;
/// The same for no more than a batch, which may only be waiting for the coordinator.
const STALE_BATCH_MS: Time = 10_000;

pub struct Window {
    /// Tasks that run at the same time.
    parallelism: usize,
    size: usize,
    /// How many tasks like the last one make a batch.
    batch: usize,
}

impl Window {
    pub fn new(parallelism: usize) -> Self {
        Self { parallelism, size: 2 * parallelism, batch: 0 }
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
    pub fn observe(&mut self, elapsed: Time, work_us: Option<NonZero<u64>>) {
        self.batch = work_us.map_or(0, |us| (WORK_IN_FLIGHT_MS * 1000 / us) as usize).min(BATCH);
        let widest = if elapsed < WORK_IN_FLIGHT_MS { WIDEST } else { self.batch };
        let wanted = widest.clamp(self.size - 1, self.size + 1);
        self.size = wanted.max(self.narrowest());
    }

    /// Whether the oldest of `held` tasks has been away too long.
    pub fn is_stale(&self, held: usize, age: Time) -> bool {
        age >= if held <= self.batch { STALE_BATCH_MS } else { STALE_MS }
    }

    /// Leaves no room beyond `held` tasks, or beyond the narrowest window.
    pub fn close_at(&mut self, held: usize) {
        self.size = held.max(self.narrowest());
    }

    pub fn collapse(&mut self) {
        self.size = self.narrowest();
    }
}
