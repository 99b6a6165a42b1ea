//! Keeps the open leases, and answers them: digests first, then the blobs needed, then `Done`.

use std::{
    collections::HashMap,
    fs::File,
    io::{
        Cursor, {self},
    },
    sync::Arc,
};

use archsweep_launcher::Array;
use archsweep_model::{BuildFailure, BuildOutcome, Digest, Outcome, Status};
use archsweep_proto::{
    Connection,
    messages::{BuildDone, CellDone, Done, FromAgent, Lease, ListingDone},
    transfer::{
        Opened, TransferError, {self},
    },
    v1,
};
use archsweep_store::{Blobs, TransientHold};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tonic::Code;

use super::{Broken, send};

/// An open lease.
pub(crate) struct Ticket {
    lease: Lease,
    /// Cancelled when the lease is revoked or its connection ends.
    pub cancel: CancellationToken,
    /// Keeps the blobs of a hunt's step until it is answered.
    hold: Option<Arc<TransientHold>>,
}

impl Ticket {
    /// Whether nothing of its work is to be kept.
    pub fn is_transient(&self) -> bool {
        self.hold.is_some()
    }
}

pub(crate) struct Answer {
    ticket: Ticket,
    result: Answered,
    /// Blobs that the result names. Those not here are read from the agent's store.
    held: Vec<(Digest, Array)>,
}

enum Answered {
    Build(BuildOutcome),
    Cell(Outcome),
    Listing(Result<Digest, String>),
}

impl Answer {
    pub fn build(ticket: Ticket, outcome: BuildOutcome, held: Vec<(Digest, Array)>) -> Self {
        Self { ticket, result: Answered::Build(outcome), held }
    }

    pub fn cell(ticket: Ticket, outcome: Outcome, held: Vec<(Digest, Array)>) -> Self {
        Self { ticket, result: Answered::Cell(outcome), held }
    }

    pub fn listing(ticket: Ticket, text: Result<String, String>) -> Self {
        let text = text.map(|text| (Digest::of(text.as_bytes()), Array::Memory(text.into_bytes())));
        let result = Answered::Listing(text.as_ref().map(|it| it.0).map_err(String::clone));
        Self { ticket, result, held: Vec::from_iter(text) }
    }

    pub fn build_not_run(ticket: Ticket, reason: &str) -> Self {
        let failure = BuildFailure::new(Status::NotRun, reason);
        Self::build(ticket, BuildOutcome { result: Err(failure), cached: false }, Vec::new())
    }

    pub fn cell_not_run(ticket: Ticket, reason: &str) -> Self {
        Self::cell(ticket, Outcome::without_output(Status::NotRun, reason), Vec::new())
    }

    fn blobs(&self) -> Vec<Digest> {
        match &self.result {
            Answered::Build(outcome) => outcome.result.iter().flat_map(|it| it.blobs()).collect(),
            Answered::Cell(outcome) => outcome.blobs().collect(),
            Answered::Listing(listing) => listing.iter().copied().collect(),
        }
    }

    /// A result is worth nothing without its blobs, so it gives way to the reason.
    fn unless_lost(self, lost: &HashMap<Digest, String>) -> Self {
        let Some(cause) = self.blobs().iter().find_map(|digest| lost.get(digest)) else {
            return self;
        };
        let reason = format!("the result did not reach the coordinator: {cause}");
        match self.result {
            Answered::Build(_) => Self::build_not_run(self.ticket, &reason),
            Answered::Cell(_) => Self::cell_not_run(self.ticket, &reason),
            Answered::Listing(_) => Self::listing(self.ticket, Err(reason)),
        }
    }
}

pub(crate) struct ResultReporter {
    freight: Connection,
    blobs: Blobs,
    outgoing: mpsc::Sender<v1::FromAgent>,
    orphaned: CancellationToken,
    open: Mutex<HashMap<Lease, CancellationToken>>,
}

impl ResultReporter {
    /// `orphaned` is cancelled when the connection ends.
    pub fn new(
        freight: Connection,
        blobs: Blobs,
        outgoing: mpsc::Sender<v1::FromAgent>,
        orphaned: CancellationToken,
    ) -> Self {
        Self { freight, blobs, outgoing, orphaned, open: Mutex::default() }
    }

    /// Opens the leases of one assignment.
    pub fn acceptor(&self, is_transient: bool) -> impl Fn(Lease) -> Ticket {
        let hold = is_transient.then(|| Arc::new(self.blobs.hold()));
        move |lease| {
            let cancel = self.orphaned.child_token();
            self.open.lock().insert(lease, cancel.clone());
            Ticket { lease, cancel, hold: hold.clone() }
        }
    }

    pub fn open_leases(&self) -> Vec<Lease> {
        self.open.lock().keys().copied().collect()
    }

    pub fn revoke(&self, leases: &[Lease]) {
        let mut open = self.open.lock();
        leases.iter().filter_map(|lease| open.remove(lease)).for_each(|cancel| cancel.cancel());
    }

    /// Sends a batch with at most one `Missing` and one `Put`, and as many for what is transient in
    /// it. Revoked leases are left out.
    pub async fn deliver(&self, mut answers: Vec<Answer>) -> Result<(), Broken> {
        answers.retain(|answer| !answer.ticket.cancel.is_cancelled());
        let mut transient = Vec::from_iter(answers.extract_if(.., |it| it.ticket.is_transient()));
        let mut lost = self.upload(&self.freight, &mut answers).await?;
        lost.extend(self.upload(&self.freight.transient(), &mut transient).await?);
        answers.append(&mut transient);
        let mut done = Done::default();
        for answer in answers {
            let Answer { ticket: Ticket { lease, cancel, .. }, result, .. } =
                answer.unless_lost(&lost);
            if self.open.lock().remove(&lease).is_none() || cancel.is_cancelled() {
                continue;
            }
            match result {
                Answered::Build(outcome) => done.builds.push(BuildDone { lease, outcome }),
                Answered::Cell(outcome) => done.cells.push(CellDone { lease, outcome }),
                Answered::Listing(listing) => done.listings.push(ListingDone { lease, listing }),
            }
        }
        send(&self.outgoing, FromAgent::Done(done)).await
    }

    /// Returns the blobs that the coordinator still lacks, each with the reason.
    async fn upload(
        &self,
        freight: &Connection,
        answers: &mut [Answer],
    ) -> Result<HashMap<Digest, String>, Broken> {
        let digests = transfer::distinct(answers.iter().flat_map(Answer::blobs));
        let mut held: HashMap<_, _> = answers.iter_mut().flat_map(|it| it.held.drain(..)).collect();
        let blobs = self.blobs.clone();
        let open = move |digest| match held.remove(&digest) {
            Some(array) => open_array(array),
            None => blobs.reader(digest).map_err(io::Error::from),
        };
        let broken = |error: TransferError| Broken(format!("sending results failed: {error}"));
        match transfer::upload(freight, &digests, open).await {
            Ok(lost) => Ok(lost.into_iter().map(|it| (it.digest, it.reason)).collect()),
            // The coordinator's disk is full, and running the work again would not empty it.
            Err(TransferError::Call(status)) if status.code() == Code::ResourceExhausted => {
                let missing = transfer::missing(freight, &digests).await.map_err(broken)?;
                Ok(missing.into_iter().map(|it| (it, status.message().to_owned())).collect())
            }
            Err(error) => Err(broken(error)),
        }
    }
}

fn open_array(array: Array) -> io::Result<Opened> {
    match array {
        Array::Memory(bytes) => Ok((bytes.len() as u64, Box::new(Cursor::new(bytes)))),
        // The open file outlives its name.
        Array::File(path) => {
            let file = File::open(&path)?;
            Ok((file.metadata()?.len(), Box::new(file)))
        }
    }
}
