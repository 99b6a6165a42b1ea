//! One connection to the coordinator, from `Hello` to its end.
//!
//! The loop here only passes messages on. Fetching, building, collecting and uploading are tasks
//! of their own, so none of them can delay a heartbeat or a revocation.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use archsweep_model::{Execution, KernelArtifact, ProgramExecution};
use archsweep_proto::{
    Connection, DialError, Trust, describe, dial_trusting,
    messages::{Assign, BuildTask, FromAgent, Hello, ToAgent},
    scheme_hint, v1,
};
use archsweep_store::Blobs;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status, Streaming};

use crate::{
    AgentError,
    builder::{
        Builder, {self},
    },
    cells::{
        Station, {self},
    },
    link::{Answer, Broken, Fetcher, Inbox, ResultReporter, Tasks, Ticket, send},
    program::{
        Equipment, {self},
    },
    upkeep::Upkeep,
};

const GREETING_TIMEOUT: Duration = Duration::from_secs(30);
/// The coordinator is given up after this many heartbeats without a message.
const SILENT_HEARTBEATS: u32 = 5;
/// With very short heartbeats, a busy machine would otherwise look like a lost coordinator.
const LEAST_SILENCE: Duration = Duration::from_secs(2);
const QUEUED_MESSAGES: usize = 16;

/// What outlives a connection.
pub(crate) struct AgentState {
    pub blobs: Blobs,
    pub builder: Arc<Builder>,
    pub stations: Vec<Arc<Station>>,
    pub equipment: Arc<Equipment>,
    pub upkeep: Arc<Upkeep>,
}

pub(crate) enum Ended {
    Stopped,
    /// Trying again cannot help.
    Refused(AgentError),
    Lost(String),
}

/// Connects and works. When it returns, all work of this connection is cancelled.
pub(crate) async fn run(
    address: &str,
    token: &str,
    trust: &Trust,
    hello: Hello,
    state: &AgentState,
    stop: &CancellationToken,
) -> Ended {
    let mut tasks = Tasks::new();
    let session = async {
        let silent = |_| Ended::Lost(format!("the coordinator at {address} does not answer"));
        let link = timeout(GREETING_TIMEOUT, Link::open(address, token, trust, hello));
        link.await.map_err(silent)??.work(state, &mut tasks).await
    };
    let ended = match stop.run_until_cancelled(session).await {
        Some(Err(ended)) => ended,
        None => Ended::Stopped,
    };
    tasks.shutdown().await;
    ended
}

struct Link<'a> {
    address: &'a str,
    incoming: Streaming<v1::ToAgent>,
    outgoing: mpsc::Sender<v1::FromAgent>,
    /// For blob calls only.
    freight: Connection,
    heartbeat: Duration,
}

impl<'a> Link<'a> {
    async fn open(
        address: &'a str,
        token: &str,
        trust: &Trust,
        hello: Hello,
    ) -> Result<Self, Ended> {
        let dial = || dial_trusting(address, token, trust);
        let (control, freight) = tokio::try_join!(dial(), dial()).map_err(|error| match error {
            DialError::Unreachable { .. } => Ended::Lost(error.to_string()),
            _ => Ended::Refused(AgentError::Settings(error)),
        })?;
        let (outgoing, queued) = mpsc::channel(QUEUED_MESSAGES);
        send(&outgoing, FromAgent::Hello(hello)).await.map_err(|broken| lost(address, broken.0))?;
        let call = control.agents().connect(ReceiverStream::new(queued)).await;
        let unanswered = |status| match failed(address, &status) {
            Ended::Lost(reason) => Ended::Lost(reason + scheme_hint(address)),
            ended => ended,
        };
        let mut incoming = call.map_err(unanswered)?.into_inner();
        let ToAgent::Welcome { heartbeat } = receive(address, &mut incoming).await? else {
            return Err(lost(address, "its first message was no welcome"));
        };
        tracing::info!("connected to the coordinator at {address}");
        Ok(Self { address, incoming, outgoing, freight, heartbeat })
    }

    async fn work(self, state: &AgentState, tasks: &mut Tasks) -> Result<Infallible, Ended> {
        let Self { address, mut incoming, outgoing, freight, heartbeat } = self;
        let orphaned = CancellationToken::new();
        let _cancel_all_work = orphaned.clone().drop_guard();
        tasks.spawn(beat(outgoing.clone(), heartbeat));
        let blobs = &state.blobs;
        let reporter =
            Arc::new(ResultReporter::new(freight.clone(), blobs.clone(), outgoing, orphaned));
        tasks.spawn(state.upkeep.clone().attend(reporter.clone()));
        // Sources have a fetcher of their own, so that they do not wait behind large inputs.
        let fetcher = || Arc::new(Fetcher::new(freight.clone(), blobs.clone()));
        let builds = builder::attach(&state.builder, &reporter, fetcher(), tasks);
        let listings = builder::listings::attach(&state.builder, &reporter, fetcher(), tasks);
        let inputs = fetcher();
        let attach = |station| cells::attach(station, &reporter, &inputs, tasks);
        let uuids = state.stations.iter().map(|station| station.uuid());
        let devices = uuids.zip(state.stations.iter().map(attach)).collect();
        let programs = state.stations.iter().map(|station| {
            let shared = (state.builder.clone(), state.equipment.clone(), blobs.clone());
            (station.uuid(), program::attach(shared, station, &reporter, &inputs, tasks))
        });
        let inboxes = Inboxes { builds, listings, devices, programs: programs.collect() };

        let patience = heartbeat.saturating_mul(SILENT_HEARTBEATS).max(LEAST_SILENCE);
        loop {
            let message = tokio::select! {
                biased;
                message = receive(address, &mut incoming) => message?,
                Some(ended) = tasks.join_next() => match ended {
                    Ok(Ok(())) => continue,
                    Ok(Err(Broken(reason))) => return Err(lost(address, reason)),
                    Err(panic) => return Err(lost(address, panic)),
                },
                () = sleep(patience) => {
                    return Err(lost(address, format!("it was silent for {patience:?}")));
                }
            };
            match message {
                ToAgent::Heartbeat => {}
                ToAgent::Welcome { .. } => return Err(lost(address, "it sent a second welcome")),
                ToAgent::Revoke(leases) => reporter.revoke(&leases),
                ToAgent::Assign(assign) => inboxes.hand_out(assign, &reporter, tasks),
            }
        }
    }
}

struct Inboxes<'a> {
    builds: Inbox<BuildTask>,
    listings: Inbox<Arc<KernelArtifact>>,
    /// By UUID.
    devices: HashMap<&'a str, Inbox<Execution>>,
    programs: HashMap<&'a str, Inbox<ProgramExecution>>,
}

impl Inboxes<'_> {
    /// An inbox is closed only when its task has ended, which ends the link anyway.
    fn hand_out(&self, assign: Assign, reporter: &Arc<ResultReporter>, tasks: &mut Tasks) {
        let accept = reporter.acceptor(assign.is_transient);
        let builds = assign.builds.into_iter().map(|task| (accept(task.lease), task));
        let _ = self.builds.send(builds.collect());
        if !assign.listings.is_empty() {
            let listings = assign.listings.into_iter();
            let _ =
                self.listings.send(listings.map(|it| (accept(it.lease), it.artifact)).collect());
        }
        let cells = assign.cells.into_iter().map(|it| (accept(it.lease), it.device, it.execution));
        to_devices(&self.devices, cells, reporter, tasks);
        let programs =
            assign.programs.into_iter().map(|it| (accept(it.lease), it.device, it.execution));
        to_devices(&self.programs, programs, reporter, tasks);
    }
}

fn to_devices<T>(
    inboxes: &HashMap<&str, Inbox<T>>,
    work: impl Iterator<Item = (Ticket, String, T)>,
    reporter: &Arc<ResultReporter>,
    tasks: &mut Tasks,
) {
    let mut by_device = HashMap::<_, Vec<_>>::new();
    for (ticket, device, execution) in work {
        by_device.entry(device).or_default().push((ticket, execution));
    }
    for (uuid, work) in by_device {
        if let Some(inbox) = inboxes.get(uuid.as_str()) {
            let _ = inbox.send(work);
        } else {
            let reason = format!("the agent has no device {uuid}");
            let answers = work.into_iter().map(|it| Answer::cell_not_run(it.0, &reason));
            let (reporter, answers) = (reporter.clone(), answers.collect());
            tasks.spawn(async move { reporter.deliver(answers).await });
        }
    }
}

async fn beat(outgoing: mpsc::Sender<v1::FromAgent>, every: Duration) -> Result<(), Broken> {
    loop {
        sleep(every).await;
        send(&outgoing, FromAgent::Heartbeat).await?;
    }
}

async fn receive(address: &str, incoming: &mut Streaming<v1::ToAgent>) -> Result<ToAgent, Ended> {
    let message = incoming.message().await.map_err(|status| failed(address, &status))?;
    let message = message.ok_or_else(|| lost(address, "it ended the call"))?;
    message.try_into().map_err(|error| lost(address, error))
}

fn lost(address: &str, reason: impl std::fmt::Display) -> Ended {
    Ended::Lost(format!("the link to the coordinator at {address} ended: {reason}"))
}

fn failed(address: &str, status: &Status) -> Ended {
    let (address, message) = (address.to_owned(), describe(status));
    match status.code() {
        Code::Unauthenticated | Code::PermissionDenied => {
            Ended::Refused(AgentError::Token { address, message })
        }
        Code::FailedPrecondition => Ended::Refused(AgentError::Protocol { address, message }),
        _ => lost(&address, message),
    }
}
