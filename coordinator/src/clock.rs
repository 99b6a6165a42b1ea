//! The scheduler's time: the date at start, counted on by a clock that cannot be set.

use std::time::{Duration, Instant, SystemTime};

use archsweep_model::{Time, millis};

#[derive(Clone, Copy)]
pub struct Clock {
    start: Instant,
    since_epoch: Duration,
}

impl Clock {
    pub fn start() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { start: Instant::now(), since_epoch }
    }

    pub fn now(&self) -> Time {
        millis(self.since_epoch + self.start.elapsed())
    }

    pub fn until(&self, deadline: Time) -> Duration {
        Duration::from_millis(deadline.saturating_sub(self.now()))
    }
}
