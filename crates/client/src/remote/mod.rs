//! A client's side of the coordinator's services.

mod error;

use std::{collections::HashMap, sync::mpsc, time::Duration};

use archsweep_loader::Bundle;
use archsweep_model::{Digest, Offer, Progress, Run, Summary};
use archsweep_proto::{
    Connection, Trust, WireError, dial_trusting,
    messages::RunEvent,
    submission,
    transfer::{
        Arrival, Keep, distinct, {self},
    },
    v1,
};
use archsweep_store::{Blobs, sealed};
pub use error::RemoteError;
use tokio::time::{Instant, sleep};
use tonic::Status;

/// How long `follow` waits for a lost coordinator, which resumes its runs when it restarts.
const REATTACH_FOR: Duration = Duration::from_secs(300);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub struct Remote {
    address: String,
    connection: Connection,
}

impl Remote {
    /// `connect_trusting` the system's authorities.
    pub async fn connect(address: &str, token: &str) -> Result<Self, RemoteError> {
        Self::connect_trusting(address, token, &Trust::System).await
    }

    /// Connects to a coordinator's URL or `unix:PATH`. The first call checks the token.
    pub async fn connect_trusting(
        address: &str,
        token: &str,
        trust: &Trust,
    ) -> Result<Self, RemoteError> {
        let connection = dial_trusting(address, token, trust).await?;
        Ok(Self { connection, address: address.trim().to_owned() })
    }

    /// Sends the files that the coordinator lacks, starts a run and returns its id.
    pub async fn submit(&self, bundle: &Bundle) -> Result<String, RemoteError> {
        let parts = submission::parts(&bundle.suite)
            .map_err(|error| RemoteError::Rejected(error.to_string()))?;
        let (digests, files) = (distinct(bundle.suite.blobs()), bundle.clone());
        let own = &self.connection;
        let connection = if bundle.suite.is_search() { own.transient() } else { own.clone() };
        let unreadable = transfer::upload(&connection, &digests, move |it| files.open(it))
            .await
            .map_err(|error| RemoteError::from_transfer(&self.address, &error))?;
        if let Some(first) = unreadable.into_iter().next() {
            return Err(RemoteError::Upload(first.reason));
        }
        Ok(self.answer(self.connection.runs().submit(tokio_stream::iter(parts)).await)?.id)
    }

    /// Reports progress until the run is sealed. If the coordinator is lost, it tries to attach
    /// again for five minutes. Dropping the future leaves the run going.
    pub async fn follow(
        &self,
        id: &str,
        report: &mut (dyn FnMut(&Progress) + Send),
    ) -> Result<Summary, RemoteError> {
        let (mut lost_at, mut pause) = (None, FIRST_PAUSE);
        loop {
            let mut heard = |progress: &Progress| {
                (lost_at, pause) = (None, FIRST_PAUSE);
                report(progress);
            };
            let error = match self.watch(id, &mut heard).await {
                Err(error @ RemoteError::Lost { .. }) => error,
                ended => return ended,
            };
            let since = lost_at.get_or_insert_with(|| {
                tracing::warn!("{error}. Waiting for it to come back");
                Instant::now()
            });
            if since.elapsed() >= REATTACH_FOR {
                return Err(error);
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn watch(
        &self,
        id: &str,
        report: &mut (dyn FnMut(&Progress) + Send),
    ) -> Result<Summary, RemoteError> {
        let request = v1::RunId { id: id.to_owned() };
        let mut events = self.answer(self.connection.runs().watch(request).await)?;
        while let Some(event) = events.message().await.map_err(|status| self.failed(&status))? {
            match self.read(event)? {
                RunEvent::Progress(progress) => report(&progress),
                RunEvent::Finished(summary) => return Ok(summary),
            }
        }
        Err(self.failed(&Status::unavailable("it stopped reporting before the run's end")))
    }

    /// A sealed run, by its id, the start of its id, or `latest`.
    pub async fn fetch(&self, selector: &str) -> Result<Run, RemoteError> {
        let request = v1::RunSelector { selector: selector.to_owned() };
        let mut parts = self.answer(self.connection.runs().fetch(request).await)?;
        // The file is compressed, so it is small beside the run that it holds.
        let mut file = Vec::new();
        while let Some(part) = parts.message().await.map_err(|status| self.failed(&status))? {
            file.extend(part.data);
        }
        let unreadable =
            |cause| RemoteError::Unintelligible { address: self.address.clone(), cause };
        tokio::task::spawn_blocking(move || sealed::decode(&mut file.as_slice()))
            .await
            .map_err(|error| unreadable(error.to_string()))?
            .map_err(|error| unreadable(error.to_string()))
    }

    /// A run that `follow` saw end. It waits for a lost coordinator as `follow` does.
    pub async fn fetch_followed(&self, id: &str) -> Result<Run, RemoteError> {
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            match self.fetch(id).await {
                Err(RemoteError::Lost { .. }) if began.elapsed() < REATTACH_FOR => {}
                fetched => return fetched,
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Stops a live run, which is then sealed with the results that it has. Returns its id.
    pub async fn cancel(&self, selector: &str, reason: &str) -> Result<String, RemoteError> {
        let request =
            v1::CancelRequest { selector: selector.to_owned(), reason: reason.to_owned() };
        Ok(self.answer(self.connection.runs().cancel(request).await)?.id)
    }

    /// The live runs, and the sealed ones, oldest first.
    pub async fn list(&self) -> Result<(Vec<Progress>, Vec<Summary>), RemoteError> {
        let runs = self.answer(self.connection.runs().list(v1::ListRequest {}).await)?;
        let sealed = runs.sealed.into_iter().map(|it| self.read(it)).collect::<Result<_, _>>()?;
        Ok((runs.live.into_iter().map(|it| self.read(it)).collect::<Result<_, _>>()?, sealed))
    }

    /// What the connected agents offer.
    pub async fn fleet(&self) -> Result<Vec<Offer>, RemoteError> {
        let fleet = self.answer(self.connection.runs().fleet(v1::FleetRequest {}).await)?;
        fleet.offers.into_iter().map(|offer| self.read(offer)).collect()
    }

    /// Fetches and verifies those of these blobs that `into` lacks.
    pub async fn download(&self, digests: &[Digest], into: &Blobs) -> Result<(), RemoteError> {
        let wanted = into.missing(&distinct(digests.iter().copied()));
        self.hand_over(&wanted, into.keeper()).await
    }

    /// Fetches and verifies these blobs, which must fit into memory.
    pub async fn read_blobs(
        &self,
        digests: &[Digest],
    ) -> Result<HashMap<Digest, Vec<u8>>, RemoteError> {
        let (sender, arrived) = mpsc::channel();
        let keep = move |arrival: Arrival<'_>| {
            match arrival {
                Arrival::Small(all) => all.iter().for_each(|it| drop(sender.send(it.to_vec()))),
                Arrival::Large(_, bytes) => {
                    let mut whole = Vec::new();
                    bytes.read_to_end(&mut whole)?;
                    let _ = sender.send(whole);
                }
            }
            Ok(())
        };
        self.hand_over(digests, keep).await?;
        Ok(arrived.try_iter().map(|it| (Digest::of(&it), it)).collect())
    }

    async fn hand_over(
        &self,
        digests: &[Digest],
        keep: impl Keep + Clone,
    ) -> Result<(), RemoteError> {
        let unavailable = transfer::download(&self.connection, digests, keep)
            .await
            .map_err(|error| RemoteError::from_transfer(&self.address, &error))?;
        unavailable.first().map_or(Ok(()), |first| Err(RemoteError::Download(first.reason.clone())))
    }

    fn answer<T>(&self, call: Result<tonic::Response<T>, Status>) -> Result<T, RemoteError> {
        call.map(tonic::Response::into_inner).map_err(|status| self.failed(&status))
    }

    fn failed(&self, status: &Status) -> RemoteError {
        RemoteError::from_status(&self.address, status)
    }

    fn read<W, T: TryFrom<W, Error = WireError>>(&self, wire: W) -> Result<T, RemoteError> {
        T::try_from(wire).map_err(|error| RemoteError::from_wire(&self.address, &error))
    }
}
