//! The summaries of sealed runs, kept so that a page that polls does not open every run's file.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use archsweep_model::Summary;
use archsweep_store::Runs;
use parking_lot::Mutex;

use super::{Answer, blocking, internal};

pub struct History {
    runs: Runs,
    known: Arc<Mutex<HashMap<String, Arc<Summary>>>>,
}

pub struct Sealed {
    /// The one that started last comes first.
    pub runs: Vec<Arc<Summary>>,
    /// Files that give no summary.
    pub unreadable: usize,
}

impl History {
    pub fn new(runs: Runs) -> Self {
        Self { runs, known: Arc::default() }
    }

    pub async fn read(&self) -> Answer<Sealed> {
        let (runs, known) = (self.runs.clone(), self.known.clone());
        blocking(move || {
            let mut known = known.lock();
            let ids = runs.ids().map_err(internal)?;
            let files = ids.len();
            let current = HashMap::from_iter(ids.into_iter().filter_map(|id| {
                let summary = known.remove(&id).or_else(|| runs.summary(&id).ok().map(Arc::new))?;
                Some((id, summary))
            }));
            *known = current;
            let mut runs = Vec::from_iter(known.values().cloned());
            runs.sort_by_cached_key(|run| Reverse((run.started_ms, run.id.clone())));
            Ok(Sealed { unreadable: files - runs.len(), runs })
        })
        .await
    }
}
