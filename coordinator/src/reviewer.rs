//! Reviews a run on a thread of its own, and starts its next round of experiments or seals it.

use std::{
    panic::{
        AssertUnwindSafe, {self},
    },
    thread,
};

use archsweep_judge::{fleet, verdict};
use archsweep_model::Inventory;
use archsweep_scheduler::{Decision, Event, Explainer, Review};

use crate::{engine::Handle, run_states::RunState};

/// Nothing waits for the thread at shutdown: the journal keeps the run until it is stored.
pub fn start(review: Review, explainer: Explainer, handle: &Handle) {
    let (own, id) = (handle.clone(), review.header.id.clone());
    let spawned = thread::Builder::new().name("review".to_owned()).spawn(move || {
        let id = review.header.id.clone();
        let reviewed = panic::catch_unwind(AssertUnwindSafe(|| conduct(review, explainer, &own)));
        if let Some(sealed) = reviewed.unwrap_or_else(|_| Some(Err("comparing crashed".into()))) {
            announce(&own, &id, sealed);
        }
    });
    if let Err(error) = spawned {
        announce(handle, &id, Err(error.to_string()));
    }
}

/// `None` while the run goes on.
fn conduct(
    mut review: Review,
    explainer: Explainer,
    handle: &Handle,
) -> Option<Result<RunState, String>> {
    let id = review.header.id.as_str().into();
    let visits = std::mem::take(&mut review.visits);
    let mut places = std::mem::take(&mut review.places);
    let store =
        |files: &[&[u8]]| handle.blobs.put_all(files).map(drop).map_err(|it| it.to_string());
    match review.decide(explainer, &handle.blobs, store) {
        Decision::Try(next) => {
            handle.tell(Event::Proposed { run: id, next });
            None
        }
        Decision::Seal(observed) if observed.results.suite.is_search() => {
            let run = verdict::conclude(*observed, <_>::default(), &handle.blobs);
            Some(Ok(RunState::Searched(run.into())))
        }
        Decision::Seal(mut observed) => {
            let inventory = match &handle.inventory {
                Some(file) => file.flush(|inventory| inventory.record(&observed)),
                None => Ok(Inventory::default()),
            };
            if let Some(selection) = &mut observed.results.suite.request.selection {
                places
                    .add(inventory.iter().flat_map(|it| it.devices.values()).map(|it| &it.device));
                places.add(&observed.results.devices);
                places.count(selection);
            }
            let fleet = fleet::assess(&observed.results, &visits, &inventory);
            let run = verdict::conclude(*observed, fleet, &handle.blobs);
            let sealed = handle.runs.seal(&run).map_err(|error| error.to_string());
            Some(sealed.map(|()| {
                tracing::info!(run = run.summary.id, verdict = %run.summary.verdict, "run sealed");
                RunState::Sealed(run.summary)
            }))
        }
    }
}

fn announce(handle: &Handle, id: &str, sealed: Result<RunState, String>) {
    handle.tell(Event::Sealed { run: id.into(), stored: sealed.is_ok() });
    let state = match sealed {
        Ok(state) => state,
        Err(cause) => {
            let message = format!(
                "run {id} could not be stored: {cause}. Its results stay in the journal, and a \
                 coordinator that starts on that journal takes the run up again"
            );
            tracing::error!("{message}");
            RunState::Failed(message)
        }
    };
    handle.run_states.post(id, state);
}
