//! Keeps the agent's home within its limit, and what its jobs need from being dropped.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use archsweep_store::{Hold, Home, StoreError};
use tokio::{sync::Mutex, task::spawn_blocking, time::sleep};

use crate::link::{Broken, ResultReporter};

/// The store spares all that was used in the last hour, so only longer jobs need the hold.
const EVERY: Duration = Duration::from_secs(60);

pub(crate) struct Upkeep {
    home: Home,
    limit: u64,
    hold: Hold,
    trimming: Arc<Mutex<()>>,
}

impl Upkeep {
    pub fn new(home: &Home, limit: Option<u64>) -> Self {
        let (hold, limit) = (home.hold(), home.cache_limit(limit));
        Self { home: home.clone(), limit, hold, trimming: Arc::default() }
    }

    /// Goes on for as long as a connection does.
    pub async fn attend(self: Arc<Self>, reporter: Arc<ResultReporter>) -> Result<(), Broken> {
        let mut first_seen = HashMap::new();
        loop {
            let now = SystemTime::now();
            let since = |lease| (lease, first_seen.get(&lease).copied().unwrap_or(now));
            first_seen = reporter.open_leases().into_iter().map(since).collect();
            let (oldest, upkeep) = (first_seen.values().min().copied(), self.clone());
            // A trim can take long, and the hold must be renewed meanwhile.
            let turn = self.trimming.clone().try_lock_owned();
            spawn_blocking(move || {
                if let Err(error) = upkeep.tend(oldest, turn.is_ok()) {
                    tracing::warn!("the home may grow past its limit: {error}");
                }
            });
            sleep(EVERY).await;
        }
    }

    /// A short run would otherwise always end before its trim.
    pub async fn finish(&self) {
        drop(self.trimming.lock().await);
    }

    fn tend(&self, oldest_job: Option<SystemTime>, may_trim: bool) -> Result<(), StoreError> {
        let held = match oldest_job {
            Some(since) => self.hold.renew(since),
            None => {
                self.hold.release();
                Ok(())
            }
        };
        // On a full disk the hold cannot be written, and then trimming is needed most.
        let is_safe = held.is_ok()
            || oldest_job.is_some_and(|it| it.elapsed().is_ok_and(|age| age < 30 * EVERY));
        let bytes = if may_trim && is_safe { self.home.trim(self.limit)? } else { 0 };
        if bytes > 0 {
            tracing::info!(bytes, limit = self.limit, "dropped what the home had used longest ago");
        }
        held
    }
}
