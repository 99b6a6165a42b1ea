//! What the build cache holds, and what counts as a hit.

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::{Arc, OnceLock},
};

use archsweep_formats::stored_form;
use archsweep_model::{Artifact, BuildFailure, BuildOutcome, Digest};
use archsweep_store::{Blobs, Cache};
use archsweep_toolchain::{Inputs, SharedInputs};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Format 1 did not say what a build had read, so none of its entries can be trusted.
const FORMAT: u32 = 2;
/// A run that is forgotten only looks at the files once more.
const RUNS_KEPT: usize = 16;

type BuildResult = Result<Artifact, BuildFailure>;

#[derive(Serialize, Deserialize)]
struct Entry {
    format: u32,
    #[serde(with = "stored_form")]
    result: BuildResult,
    holds: Holds,
}

/// For how long a result holds.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Holds {
    /// While these lists of inputs, which are kept under their digests, are unchanged.
    While(Vec<Digest>),
    /// What it read is not known, so it serves this run alone.
    For(Arc<str>),
}

/// What one run has seen of this machine's files. Thousands of its builds share their inputs.
#[derive(Default)]
pub(super) struct RunView {
    id: Arc<str>,
    /// Whether its builds pass the cache by, since none of them is wanted again.
    is_transient: bool,
    pub shared: SharedInputs,
    /// The programs that were built for their kernels' sake, by key.
    pub programs: Mutex<HashMap<Digest, Arc<OnceLock<BuildResult>>>>,
    are_unchanged: Mutex<HashMap<Digest, bool>>,
}

pub(super) struct BuildCache {
    entries: Cache,
    blobs: Blobs,
    views: Mutex<VecDeque<Arc<RunView>>>,
    transient: Arc<RunView>,
}

impl BuildCache {
    pub fn new(entries: Cache, blobs: Blobs) -> Self {
        let transient = Arc::new(RunView { is_transient: true, ..RunView::default() });
        Self { entries, blobs, views: Mutex::default(), transient }
    }

    /// For all steps of hunts. No entry rests on what it has seen, so that need not be current.
    pub fn transient_view(&self) -> Arc<RunView> {
        self.transient.clone()
    }

    /// A build that names no run is a run of its own.
    pub fn view(&self, run: &Arc<str>) -> Arc<RunView> {
        let mut views = self.views.lock();
        views.iter().find(|it| it.id == *run).cloned().unwrap_or_else(|| {
            let id =
                if run.is_empty() { fastrand::u64(..).to_string().into() } else { run.clone() };
            views.truncate(RUNS_KEPT - 1);
            views.push_front(Arc::new(RunView { id, ..RunView::default() }));
            views[0].clone()
        })
    }

    /// An entry of another format, or one whose inputs have changed or whose blobs are gone or
    /// damaged, is a miss.
    pub fn get(&self, key: Digest, view: &RunView) -> Option<BuildOutcome> {
        if view.is_transient {
            return None;
        }
        let Entry { result, holds, .. } = decode(&self.entries.get(key)?)?;
        let is_unchanged = |&digest: &Digest| {
            let check = || self.entries.get(digest).is_some_and(|it| Inputs::are_unchanged(&it));
            *view.are_unchanged.lock().entry(digest).or_insert_with(check)
        };
        let is_current = match holds {
            Holds::While(inputs) => inputs.iter().all(is_unchanged),
            Holds::For(run) => run == view.id,
        };
        // Asking for a blob, unlike reading it, counts as a use.
        let intact = |digest| self.blobs.contains(digest) && self.blobs.verify(digest);
        let whole = || result.iter().flat_map(|artifact| artifact.blobs()).all(intact);
        (is_current && whole()).then_some(BuildOutcome { result, cached: true })
    }

    /// Keeps a result that the same build would give again. The build stands if that fails.
    pub fn put(
        &self,
        (key, view): (Digest, &RunView),
        result: &BuildResult,
        blobs: &[Vec<u8>],
        inputs: Option<Vec<Arc<Inputs>>>,
    ) {
        if view.is_transient || result.as_ref().is_err_and(|failure| !failure.repeatable) {
            return;
        }
        let write = || {
            for list in inputs.iter().flatten() {
                if view.are_unchanged.lock().insert(list.digest, true) != Some(true) {
                    self.entries.put(list.digest, &list.bytes)?;
                }
            }
            self.blobs.put_all(&Vec::from_iter(blobs.iter().map(Vec::as_slice)))?;
            let holds = match inputs {
                Some(lists) => Holds::While(lists.iter().map(|it| it.digest).collect()),
                None => Holds::For(view.id.clone()),
            };
            let entry =
                serde_json::to_vec(&Entry { format: FORMAT, result: result.clone(), holds })?;
            self.entries.put(key, &entry).map_err(io::Error::from)
        };
        if let Err(error) = write() {
            tracing::warn!("cannot add a build to the cache: {error}");
        }
    }
}

fn decode(bytes: &[u8]) -> Option<Entry> {
    serde_json::from_slice(bytes).ok().filter(|it: &Entry| it.format == FORMAT)
}

#[test]
fn an_entry_that_does_not_say_what_it_read_is_a_miss() {
    for line in include_str!("../../tests/fixtures/cache-entries-1.jsonl").lines() {
        let with = |head: &str| decode(line.replace(r#""format":1"#, head).as_bytes()).is_some();
        assert!(!with(r#""format":1"#) && !with(r#""format":3,"holds":{"while":[]}"#));
        assert!(with(r#""format":2,"holds":{"while":[]}"#));
    }
}
