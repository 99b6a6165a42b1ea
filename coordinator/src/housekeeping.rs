//! Applies the retention limits at the start and every hour.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use archsweep_store::Retention;
use tokio::{task::spawn_blocking, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{Settings, run_states::RunStates};

const EVERY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Housekeeping {
    pub freed_bytes: AtomicU64,
    pub is_failing: AtomicBool,
}

pub fn start(
    settings: &Settings,
    run_states: RunStates,
    stop: CancellationToken,
) -> Arc<Housekeeping> {
    let record = Arc::<Housekeeping>::default();
    if settings.retention != Retention::default() {
        let keeping = keep(settings.clone(), run_states, record.clone());
        tokio::spawn(stop.run_until_cancelled_owned(keeping));
    }
    record
}

async fn keep(settings: Settings, run_states: RunStates, record: Arc<Housekeeping>) {
    let mut last = None;
    loop {
        let now = SystemTime::now();
        let live = run_states.live().into_iter();
        let own = live.map(|run| UNIX_EPOCH + Duration::from_millis(run.started_ms));
        // A run that could not be stored is live again after a restart.
        let held = last.filter(|_| run_states.endings().unstored > 0);
        let since = own.chain(held).fold(now, Ord::min);
        last = Some(since);
        let settings = settings.clone();
        let pass = move || {
            let since = settings.home.local_runs().fold(since, Ord::min);
            settings.retention.apply(&settings.home, since).map_err(|it| it.to_string())
        };
        let outcome = spawn_blocking(pass).await.unwrap_or_else(|it| Err(it.to_string()));
        record.is_failing.store(outcome.is_err(), Relaxed);
        match outcome {
            Ok(pruned) => {
                record.freed_bytes.fetch_add(pruned.bytes, Relaxed);
                tracing::info!(runs = pruned.runs.len(), bytes = pruned.bytes, "retention applied");
            }
            Err(cause) => tracing::error!("retention cannot free the space of blobs: {cause}"),
        }
        sleep(EVERY).await;
    }
}

#[test]
fn only_a_local_runs_folder_holds_retention_back() {
    let folder = tempfile::tempdir().unwrap();
    let home = archsweep_store::Home::at(folder.path().to_owned());
    let then = |hours: u64| SystemTime::now() - Duration::from_secs(hours * 3600);
    let start = then(1);
    for (name, made) in [
        ("local-node+a", start),
        ("local-node+killed", then(31 * 24)),
        ("coordinator", then(2)),
        ("coordinator.slurm", then(3)),
    ] {
        let path = home.journals().join(name);
        std::fs::create_dir_all(&path).unwrap();
        std::fs::File::open(path).unwrap().set_modified(made).unwrap();
    }
    assert_eq!(Vec::from_iter(home.local_runs()), [start]);
}
