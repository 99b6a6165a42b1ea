//! The `Runs` service: how clients start, follow, stop and read runs.

use std::{collections::HashSet, fs::File, io::Seek, time::Duration};

use archsweep_model::{Progress, Run, Suite, Summary};
use archsweep_proto::{
    messages::RunEvent,
    submission,
    transfer::{
        Outgoing, {self},
    },
    v1::{
        runs_server, {self},
    },
};
use archsweep_scheduler::Event;
use archsweep_store::{Blobs, Runs, StoreError, new_run_id, sealed};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::timeout,
};
use tonic::{Request, Response, Status, Streaming};

use super::{Services, blocking, gate::Pass, internal, stopping, unless_stopping};
use crate::{engine::Command, run_states::RunState};

/// Runs that may be live at once.
const LIVE_RUNS: usize = 256;
/// Characters that are kept of the reason for a cancellation.
const REASON_CHARS: usize = 500;
/// The least time between two messages of progress. A run's end is sent at once.
const PROGRESS_EVERY: Duration = Duration::from_millis(50);
/// For how long a step of a hunt keeps its blobs after its end.
const FETCH_TIME: Duration = Duration::from_secs(2);
const LATEST: &str = "latest";

#[tonic::async_trait]
impl runs_server::Runs for Services {
    type WatchStream = Outgoing<v1::RunEvent>;
    type FetchStream = Outgoing<v1::FilePart>;

    async fn submit(
        &self,
        request: Request<Streaming<v1::SubmitPart>>,
    ) -> Result<Response<v1::RunId>, Status> {
        let received = unless_stopping(&self.stop, submission::receive(request.into_inner()));
        let suite = received.await?;
        let blobs = &self.engine.blobs;
        let hold = suite.is_search().then(|| blobs.hold());
        let blobs = if suite.is_search() { blobs.transient() } else { blobs.clone() };
        let suite = blocking(move || check_suite(&suite, &blobs).map(|()| suite)).await??;
        let engine = self.engine.clone();
        blocking(move || engine.listed().map(|event| engine.tell(event))).await?;

        let id = new_run_id(self.engine.clock.now());
        let state = self.engine.run_states.admit(&id, LIVE_RUNS).ok_or_else(|| {
            Status::resource_exhausted(format!("{LIVE_RUNS} runs are live: wait for one to end"))
        })?;
        if let Some(hold) = hold {
            let mut state = state.clone();
            tokio::spawn(self.stop.clone().run_until_cancelled_owned(async move {
                let _ = state.wait_for(RunState::has_ended).await;
                tokio::time::sleep(FETCH_TIME).await;
                drop(hold);
            }));
        } else {
            tracing::info!(run = id, suite = suite.name, "run submitted");
        }
        self.engine.tell(Event::Submitted { run: id.as_str().into(), suite: suite.into() });
        self.wait_for(state, |state| !matches!(state, RunState::Submitted)).await?;
        Ok(Response::new(v1::RunId { id }))
    }

    async fn watch(
        &self,
        request: Request<v1::RunId>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        let pass = Pass::of(&request)?;
        let id = request.into_inner().id;
        let state = match self.engine.run_states.watch(&id) {
            Some(state) => state,
            None => {
                let summary = self.sealed().await?.into_iter().find(|summary| summary.id == id);
                let unknown = || Status::not_found(format!("there is no run {id:?}"));
                watch::channel(RunState::Sealed(summary.ok_or_else(unknown)?)).1
            }
        };
        let (events, outgoing) = mpsc::channel(1);
        let stop = self.stop.clone();
        tokio::spawn(async move {
            let followed = tokio::select! {
                followed = unless_stopping(&stop, follow(state, &events)) => followed,
                status = pass.withdrawn() => Err(status),
            };
            if let Err(status) = followed {
                let _ = events.send(Err(status)).await;
            }
        });
        Ok(Response::new(outgoing.into()))
    }

    async fn fetch(
        &self,
        request: Request<v1::RunSelector>,
    ) -> Result<Response<Self::FetchStream>, Status> {
        let selector = request.into_inner().selector;
        if let Some(run) = self.engine.run_states.take_searched(&selector) {
            let blobs = self.engine.blobs.clone();
            let file = blocking(move || unnamed_file(&run, &blobs)).await??;
            return Ok(Response::new(transfer::send_file(file)));
        }
        let (live, runs) = (self.live_matches(&selector), self.engine.runs.clone());
        let unstored = self.engine.run_states.last_unstored().filter(|_| is_latest(&selector));
        let open = move || {
            let id = match (runs.resolve(&selector), live.first()) {
                (Ok(id), Some(newest)) if is_latest(&selector) && precedes(&runs, &id, newest) => {
                    return Err(still_going(newest));
                }
                // A run that was not stored has no summary, but an id begins with its start.
                (Ok(id), _) if let Some((_, why)) = unstored.as_ref().filter(|it| it.0 > id) => {
                    return Err(internal(why));
                }
                (Ok(id), _) if is_latest(&selector) || live.iter().all(|it| it.id == id) => id,
                (Ok(_), _) => return Err(ambiguous(&selector)),
                (Err(StoreError::NoSuchRun(_) | StoreError::NoRuns), Some(run)) => {
                    return Err(still_going(run));
                }
                (Err(error @ (StoreError::NoSuchRun(_) | StoreError::NoRuns)), None) => {
                    return Err(Status::not_found(error.to_string()));
                }
                (Err(error @ StoreError::Ambiguous { .. }), _) => {
                    return Err(Status::invalid_argument(error.to_string()));
                }
                (Err(error), _) => return Err(internal(error)),
            };
            File::open(runs.path(&id)).map_err(|it| internal(format!("cannot read run {id}: {it}")))
        };
        Ok(Response::new(transfer::send_file(blocking(open).await??)))
    }

    /// Answers once the partial run is sealed, since until then a restart would resume it.
    async fn cancel(
        &self,
        request: Request<v1::CancelRequest>,
    ) -> Result<Response<v1::RunId>, Status> {
        let v1::CancelRequest { selector, reason } = request.into_inner();
        let unknown = || Status::not_found(format!("no live run matches {selector:?}"));
        let mut live = self.live_matches(&selector);
        let id = live.pop().ok_or_else(unknown)?.id;
        if !live.is_empty() {
            return Err(ambiguous(&selector));
        }
        let state = self.engine.run_states.watch(&id).ok_or_else(unknown)?;
        let reason = match reason.trim() {
            "" => "cancelled".to_owned(),
            given => given.chars().take(REASON_CHARS).collect(),
        };
        self.engine.tell(Event::Cancelled { run: id.as_str().into(), reason });
        self.wait_for(state, RunState::has_ended).await?;
        Ok(Response::new(v1::RunId { id }))
    }

    async fn list(&self, _: Request<v1::ListRequest>) -> Result<Response<v1::RunList>, Status> {
        // In this order a run that is sealed meanwhile shows in both lists, never in neither.
        let mut live = self.engine.run_states.live();
        let sealed = self.sealed().await?;
        let ids: HashSet<_> = sealed.iter().map(|summary| &summary.id).collect();
        live.retain(|progress| !ids.contains(&progress.id));
        Ok(Response::new(v1::RunList {
            live: live.into_iter().map(Into::into).collect(),
            sealed: sealed.into_iter().map(Into::into).collect(),
        }))
    }

    async fn fleet(
        &self,
        _: Request<v1::FleetRequest>,
    ) -> Result<Response<v1::FleetOffers>, Status> {
        let (answer, offers) = oneshot::channel();
        self.engine.send(Command::Offers(answer));
        let offers = offers.await.map_err(|_| stopping())?;
        Ok(Response::new(v1::FleetOffers { offers: offers.into_iter().map(Into::into).collect() }))
    }
}

impl Services {
    async fn sealed(&self) -> Result<Vec<Summary>, Status> {
        let runs = self.engine.runs.clone();
        blocking(move || runs.list()).await?.map_err(internal)
    }

    fn live_matches(&self, selector: &str) -> Vec<Progress> {
        let live = self.engine.run_states.live().into_iter();
        let prefix = selector.trim().to_ascii_lowercase();
        if is_latest(selector) {
            return live.rev().take(1).collect();
        }
        live.filter(|it| !prefix.is_empty() && it.id.to_ascii_lowercase().starts_with(&prefix))
            .collect()
    }

    async fn wait_for(
        &self,
        mut state: watch::Receiver<RunState>,
        reached: fn(&RunState) -> bool,
    ) -> Result<(), Status> {
        let wait = async {
            match &*state.wait_for(reached).await.map_err(|_| stopping())? {
                RunState::Failed(message) => Err(internal(message)),
                _ => Ok(()),
            }
        };
        unless_stopping(&self.stop, wait).await
    }
}

/// A run that is not stored, in the form of one that is.
fn unnamed_file(run: &Run, blobs: &Blobs) -> Result<File, Status> {
    let mut file = tempfile::tempfile_in(blobs.scratch()).map_err(internal)?;
    sealed::encode(run, &mut file).map_err(internal)?;
    file.rewind().map_err(internal)?;
    Ok(file)
}

fn is_latest(selector: &str) -> bool {
    selector.trim().eq_ignore_ascii_case(LATEST)
}

/// In the order that `latest` has among sealed runs.
fn precedes(runs: &Runs, sealed: &str, live: &Progress) -> bool {
    runs.summary(sealed).is_ok_and(|it| (it.started_ms, sealed) < (live.started_ms, &live.id))
}

fn still_going(Progress { id, .. }: &Progress) -> Status {
    Status::failed_precondition(format!("run {id} is still going: wait for it, or cancel it"))
}

fn ambiguous(selector: &str) -> Status {
    Status::invalid_argument(format!("several runs match {selector:?}: give more of the id"))
}

fn check_suite(suite: &Suite, blobs: &Blobs) -> Result<(), Status> {
    archsweep_suite::validate(suite).map_err(Status::invalid_argument)?;
    let missing = blobs.missing(&transfer::distinct(suite.blobs()));
    match missing.first() {
        None => Ok(()),
        Some(first) => Err(Status::failed_precondition(format!(
            "the coordinator lacks {} of the suite's files, such as blob {first}",
            missing.len()
        ))),
    }
}

/// Sends a run's states until it ends or the client goes.
async fn follow(
    mut state: watch::Receiver<RunState>,
    events: &mpsc::Sender<Result<v1::RunEvent, Status>>,
) -> Result<(), Status> {
    loop {
        let current = state.borrow_and_update().clone();
        let has_ended = current.has_ended();
        let event = match current {
            RunState::Submitted => None,
            RunState::Live(progress) => Some(RunEvent::Progress(progress)),
            RunState::Sealed(summary) => Some(RunEvent::Finished(summary)),
            RunState::Searched(run) => Some(RunEvent::Finished(run.summary.clone())),
            RunState::Failed(message) => return Err(internal(message)),
        };
        if let Some(event) = event
            && (events.send(Ok(event.into())).await.is_err() || has_ended)
        {
            return Ok(());
        }
        let _ = timeout(PROGRESS_EVERY, state.clone().wait_for(RunState::has_ended)).await;
        tokio::select! {
            changed = state.changed() => changed.map_err(|_| stopping())?,
            () = events.closed() => return Ok(()),
        }
    }
}
