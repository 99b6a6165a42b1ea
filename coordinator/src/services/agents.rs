//! The `Agents` service: carries messages between one agent's call and the scheduler.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use archsweep_model::{Digest, Offer, keeps_its_uuid};
use archsweep_proto::{
    describe,
    messages::{BuildDone, CPU, CellDone, Done, FromAgent, Hello, ListingDone, ToAgent},
    transfer::{
        Outgoing, {self},
    },
    v1,
    v1::agents_server::Agents,
};
use archsweep_scheduler::{AgentKey, Event, Lease, Report};
use archsweep_store::Blobs;
use tokio::{
    sync::mpsc,
    time::{
        MissedTickBehavior, {self},
    },
};
use tonic::{Request, Response, Status, Streaming};

use super::{Services, blocking, gate::Pass, stopping, unless_stopping};
use crate::{
    engine::{Command, Handle},
    inventory::News,
};

/// The most devices, compilers and build slots, each, that one agent may offer.
const OFFERED: usize = 4096;

static NEXT_CONNECTION: AtomicU64 = AtomicU64::new(0);

type Wire = mpsc::Sender<Result<v1::ToAgent, Status>>;

#[tonic::async_trait]
impl Agents for Services {
    type ConnectStream = Outgoing<v1::ToAgent>;

    async fn connect(
        &self,
        request: Request<Streaming<v1::FromAgent>>,
    ) -> Result<Response<Self::ConnectStream>, Status> {
        let pass = Pass::of(&request)?;
        let mut incoming = request.into_inner();
        let hello = unless_stopping(&self.stop, greeting(&mut incoming, self.silence)).await?;
        let Hello { agent_id: identity, offer, version, no_device_reason, .. } = hello;
        let (host, devices) = (offer.host.clone(), offer.devices.len());
        tracing::info!(host, version, devices, no_device_reason, "agent joined");

        // First, so that whoever has seen the agent in the fleet finds it in the inventory.
        let listed = Vec::from_iter(offer.devices.iter().filter(|it| keeps_its_uuid(it)).cloned());
        tell_inventory(&self.engine, listed.iter().cloned().map(News::Came)).await?;

        let agent = NEXT_CONNECTION.fetch_add(1, Ordering::Relaxed);
        let (link, orders) = mpsc::unbounded_channel();
        let (wire, outgoing) = mpsc::channel(4);
        let (engine, stop, heartbeat) = (self.engine.clone(), self.stop.clone(), self.heartbeat);
        engine.send(Command::Connect { agent, identity, offer, link });
        tokio::spawn(async move {
            let carried = unless_stopping(&stop, async {
                tokio::select! {
                    heard = listen(incoming, agent, &engine) => heard,
                    spoken = speak(orders, heartbeat, &wire) => spoken,
                    status = pass.withdrawn() => Err(status),
                }
            });
            let ending = carried.await;
            // An agent that the coordinator's own stop cuts off has not failed at its work.
            if !stop.is_cancelled() {
                let reason = ending.as_ref().err().map_or("it disconnected".to_owned(), describe);
                tracing::info!(host, reason, "agent left");
                engine.tell(Event::Lost { agent, reason });
            }
            if listed.is_empty() {
                engine.absences.lock().note_leaving(&host, engine.clock.now());
            }
            let _ = tell_inventory(&engine, listed.into_iter().map(|it| News::Went(it.uuid))).await;
            if let Err(status) = ending {
                let _ = wire.send(Err(status)).await;
            }
        });
        Ok(Response::new(outgoing.into()))
    }
}

async fn tell_inventory(engine: &Handle, news: impl Iterator<Item = News>) -> Result<(), Status> {
    match engine.inventory.clone().filter(|it| it.enqueue(engine.clock.now(), news)) {
        Some(file) => blocking(move || drop(file.flush(|_| ()))).await,
        None => Ok(()),
    }
}

async fn greeting(
    incoming: &mut Streaming<v1::FromAgent>,
    patience: Duration,
) -> Result<Hello, Status> {
    let first = time::timeout(patience, incoming.message()).await;
    let first = first.map_err(|_| Status::unavailable("no Hello arrived in time"))??;
    let Some(FromAgent::Hello(hello)) = first.map(FromAgent::try_from).transpose()? else {
        return Err(Status::invalid_argument("an agent's first message must be Hello"));
    };
    if hello.agent_id.is_empty() {
        return Err(Status::invalid_argument("Hello.agent_id is empty"));
    }
    check_offer(&hello.offer).map_err(Status::invalid_argument)?;
    Ok(hello)
}

fn check_offer(offer: &Offer) -> Result<(), String> {
    for (count, what, advice) in [
        (offer.devices.len(), "devices", "divide them among several agents"),
        (offer.compilers.len(), "compilers", "give it fewer toolkits"),
        (offer.build_slots as usize, "build slots", "lower `build_slots`"),
    ] {
        if count > OFFERED {
            return Err(format!(
                "the agent has {count} {what}, and the limit is {OFFERED}; {advice}"
            ));
        }
    }
    if offer.devices.iter().any(|device| device.uuid == CPU) {
        return Err("a device has no UUID".to_owned());
    }
    let mut seen = HashSet::new();
    match offer.devices.iter().find(|device| !seen.insert(&device.uuid)) {
        Some(device) => Err(format!("device {:?} is offered twice", device.uuid)),
        None => Ok(()),
    }
}

/// Passes on what the agent says until it hangs up.
async fn listen(
    mut incoming: Streaming<v1::FromAgent>,
    agent: AgentKey,
    engine: &Handle,
) -> Result<(), Status> {
    while let Some(message) = incoming.message().await? {
        let reports = match FromAgent::try_from(message)? {
            FromAgent::Hello(_) => return Err(Status::invalid_argument("a second Hello arrived")),
            FromAgent::Heartbeat => Vec::new(),
            FromAgent::Done(done) => {
                // Some of the results may be of a hunt's steps.
                let blobs = engine.blobs.transient();
                blocking(move || reports(done, &blobs)).await?
            }
        };
        engine.tell(Event::Heard { agent, reports });
    }
    Ok(())
}

/// A result counts only if every blob that it names is here.
fn reports(done: Done, blobs: &Blobs) -> Vec<(Lease, Report)> {
    let absent: HashSet<_> = blobs.missing(&transfer::distinct(done.blobs())).into_iter().collect();
    let builds = done.builds.into_iter().map(|BuildDone { lease, outcome }| {
        let refusal = refusal(&absent, outcome.result.iter().flat_map(|artifact| artifact.blobs()));
        (lease, refusal.unwrap_or(Report::Built(outcome)))
    });
    let cells = done.cells.into_iter().map(|CellDone { lease, outcome }| {
        let refusal = refusal(&absent, outcome.blobs());
        let sizes = outcome.arrays().filter_map(|array| blobs.size(array)).collect();
        (lease, refusal.unwrap_or(Report::Ran(outcome, sizes)))
    });
    let listings = done.listings.into_iter().map(|ListingDone { lease, listing }| {
        let refusal = refusal(&absent, listing.iter().copied());
        (lease, refusal.unwrap_or(Report::Listed(listing)))
    });
    builds.chain(cells).chain(listings).collect()
}

fn refusal(absent: &HashSet<Digest>, mut named: impl Iterator<Item = Digest>) -> Option<Report> {
    let digest = named.find(|digest| absent.contains(digest))?;
    Some(Report::Unusable(format!("its blob {digest:.12} never arrived")))
}

/// Sends the welcome, then orders and heartbeats, until either side ends the connection.
async fn speak(
    mut orders: mpsc::UnboundedReceiver<Result<ToAgent, String>>,
    heartbeat: Duration,
    wire: &Wire,
) -> Result<(), Status> {
    let mut beats = time::interval(heartbeat);
    beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    beats.reset();
    let mut message = ToAgent::Welcome { heartbeat };
    loop {
        for part in message.into_wire() {
            if wire.send(Ok(part)).await.is_err() {
                return Ok(());
            }
        }
        message = tokio::select! {
            order = orders.recv() => order.ok_or_else(stopping)?.map_err(|reason| {
                Status::unavailable(format!("the coordinator dropped the agent, as {reason}"))
            })?,
            _ = beats.tick() => ToAgent::Heartbeat,
            () = wire.closed() => return Ok(()),
        };
    }
}
