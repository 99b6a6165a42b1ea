//! A coordinator with a home of its own, a client of it, and a scripted agent.

use std::{io::Cursor, time::Duration};

use archsweep_coordinator::{Coordinator, CoordinatorError, Listen, Settings};
use archsweep_model::{Digest, Offer, Progress, Run, Suite, Summary, millis};
use archsweep_proto::{
    Connection, PROTOCOL, dial,
    messages::{
        Assign, BuildDone, CellDone, Done, FromAgent, Hello, ListingDone, RunEvent, ToAgent,
    },
    submission,
    transfer::{
        Opened, {self},
    },
    v1,
};
use archsweep_store::{Home, sealed};
use tempfile::TempDir;
use tokio::{sync::mpsc, task::JoinHandle, time::timeout};
use tokio_stream::{StreamExt, wrappers::UnboundedReceiverStream};
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};

use crate::samples;

pub const TOKEN: &str = "open-sesame";

/// Turns a hang into a failure.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    timeout(Duration::from_secs(60), work).await.expect("nothing happened for a minute")
}

pub fn settings() -> (TempDir, Settings) {
    let folder = tempfile::tempdir().unwrap();
    let listen = Listen::Tcp("127.0.0.1:0".parse().unwrap());
    let mut settings = Settings::new(Home::at(folder.path().to_owned()), TOKEN.to_owned(), listen);
    // The scripted agent sends no heartbeats, and nothing here may depend on a tick.
    settings.heartbeat = Duration::from_secs(3600);
    settings.wait_for_agents = Duration::from_secs(3600);
    (folder, settings)
}

pub struct Site {
    pub url: String,
    pub connection: Connection,
    stop: CancellationToken,
    serving: JoinHandle<Result<(), CoordinatorError>>,
}

impl Site {
    pub async fn start(settings: &Settings) -> Self {
        let coordinator = Coordinator::bind(settings.clone()).await.unwrap();
        let (url, stop) = (coordinator.url(), CancellationToken::new());
        let serving = tokio::spawn(coordinator.serve(stop.clone()));
        Self { connection: dial(&url, TOKEN).await.unwrap(), url, stop, serving }
    }

    pub async fn stop(self) {
        self.stop.cancel();
        soon(self.serving).await.unwrap().unwrap();
    }

    pub async fn submit(&self, suite: &Suite, timeout: Option<Duration>) -> String {
        self.submit_on((timeout, None), suite).await
    }

    pub async fn submit_on(&self, (timeout, budget): Times, suite: &Suite) -> String {
        let mut suite = suite.clone();
        (suite.request.timeout_ms, suite.request.explain_budget_ms) =
            (timeout.map(millis), budget.map(millis));
        upload(&self.connection, vec![samples::SOURCE.to_vec()]).await;
        submit(&self.connection, &suite).await.unwrap()
    }

    pub async fn watch(&self, id: &str) -> Result<Streaming<v1::RunEvent>, Status> {
        Ok(self.connection.runs().watch(v1::RunId { id: id.to_owned() }).await?.into_inner())
    }

    pub async fn progress_until(&self, id: &str, reached: impl Fn(&Progress) -> bool) {
        let mut events = self.watch(id).await.unwrap();
        loop {
            match soon(events.message()).await.unwrap().unwrap().try_into().unwrap() {
                RunEvent::Progress(progress) if reached(&progress) => return,
                RunEvent::Progress(_) => {}
                RunEvent::Finished(summary) => panic!("{summary:?}"),
            }
        }
    }

    pub async fn summary(&self, id: &str) -> Result<Summary, Status> {
        let mut events = self.watch(id).await?;
        loop {
            let event = soon(events.message()).await?.unwrap();
            if let RunEvent::Finished(summary) = event.try_into().unwrap() {
                return Ok(summary);
            }
        }
    }

    pub async fn fetch(&self, selector: &str) -> Result<Run, Status> {
        let request = v1::RunSelector { selector: selector.to_owned() };
        let parts = self.connection.runs().fetch(request).await?.into_inner();
        let parts: Vec<_> = parts.map(|part| part.unwrap().data).collect().await;
        Ok(sealed::decode(&mut parts.concat().as_slice()).unwrap())
    }

    pub async fn cancel(&self, selector: &str) -> Result<String, Status> {
        let request = v1::CancelRequest { selector: selector.into(), reason: "enough".into() };
        Ok(soon(self.connection.runs().cancel(request)).await?.into_inner().id)
    }

    /// An agent with a toolkit and one device.
    pub async fn agent(&self, name: &str) -> Agent {
        let connection = dial(&self.url, TOKEN).await.unwrap();
        Agent::connect(connection, hello(name, samples::offer(&[(9, name)], &[12]))).await.unwrap()
    }
}

pub async fn submit(connection: &Connection, suite: &Suite) -> Result<String, Status> {
    let parts = tokio_stream::iter(submission::parts(suite).unwrap());
    Ok(soon(connection.runs().submit(parts)).await?.into_inner().id)
}

pub async fn upload(connection: &Connection, blobs: Vec<Vec<u8>>) {
    let digests = transfer::distinct(blobs.iter().map(|blob| Digest::of(blob)));
    let open = move |digest| -> std::io::Result<Opened> {
        let blob = blobs.iter().find(|blob| Digest::of(blob) == digest).unwrap().clone();
        Ok((blob.len() as u64, Box::new(Cursor::new(blob))))
    };
    assert_eq!(transfer::upload(connection, &digests, open).await.unwrap(), []);
}

pub fn hello(name: &str, offer: Offer) -> FromAgent {
    let (version, agent_id) = ("test".to_owned(), name.to_owned());
    FromAgent::Hello(Hello { protocol: PROTOCOL, version, agent_id, offer, no_device_reason: None })
}

pub struct Agent {
    connection: Connection,
    outgoing: mpsc::UnboundedSender<v1::FromAgent>,
    incoming: Streaming<v1::ToAgent>,
}

impl Agent {
    pub async fn connect(connection: Connection, first: FromAgent) -> Result<Self, Status> {
        let (outgoing, messages) = mpsc::unbounded_channel();
        first.into_wire().into_iter().for_each(|part| outgoing.send(part).unwrap());
        let call = soon(connection.agents().connect(UnboundedReceiverStream::new(messages))).await;
        let mut agent = Self { connection, outgoing, incoming: call?.into_inner() };
        assert!(matches!(agent.next().await?, ToAgent::Welcome { .. }));
        Ok(agent)
    }

    pub async fn next(&mut self) -> Result<ToAgent, Status> {
        Ok(soon(self.incoming.message()).await?.unwrap().try_into().unwrap())
    }

    pub async fn assignment(&mut self) -> Assign {
        match self.next().await.unwrap() {
            ToAgent::Assign(assign) => assign,
            other => panic!("{other:?}"),
        }
    }

    /// Does the next batch of work and says how many cells it had.
    pub async fn work(&mut self) -> usize {
        let (done, blobs) = answers(self.assignment().await);
        let cells = done.cells.len();
        upload(&self.connection, blobs).await;
        self.report(done);
        cells
    }

    pub async fn run_cells(&mut self, count: usize) {
        let mut ran = 0;
        while ran < count {
            ran += self.work().await;
        }
        assert_eq!(ran, count);
    }

    pub fn report(&self, done: Done) {
        let parts = FromAgent::Done(done).into_wire();
        parts.into_iter().for_each(|part| self.outgoing.send(part).unwrap());
    }
}

/// Also gives the blobs that the answers name.
pub fn answers(assign: Assign) -> (Done, Vec<Vec<u8>>) {
    let (mut done, mut blobs) = (Done::default(), Vec::new());
    for task in assign.builds {
        let (outcome, image) = samples::build(&task.spec);
        done.builds.push(BuildDone { lease: task.lease, outcome });
        blobs.push(image);
    }
    for task in assign.cells {
        let (outcome, array) = samples::execute(&task.execution);
        done.cells.push(CellDone { lease: task.lease, outcome });
        blobs.push(array);
    }
    for task in assign.listings {
        let text = samples::listing(&task.artifact);
        done.listings.push(ListingDone { lease: task.lease, listing: Ok(Digest::of(&text)) });
        blobs.push(text);
    }
    (done, blobs)
}

/// A timeout, and a budget for experiments.
pub type Times = (Option<Duration>, Option<Duration>);
