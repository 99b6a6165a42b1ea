//! Moves blobs and files in chunks. Reading and writing happen on blocking threads.
//!
//! A client calls `missing`, `upload` and `download`; the coordinator answers `Blobs.Get` with
//! `send`, `Blobs.Put` with `receive` and `Runs.Fetch` with `send_file`.

mod receiving;
mod sending;

use std::{collections::HashSet, io};

pub use archsweep_model::Arrival;
use archsweep_model::Digest;
pub use receiving::{Keep, receive};
pub use sending::{Open, Opened, Outgoing, send, send_file};
use tokio::task::JoinError;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use crate::{Connection, WireError, describe, limits::DIGESTS, v1};

/// Messages that wait between the network and the thread that reads or writes.
const QUEUED_MESSAGES: usize = 2;

/// A blob that its sender lacks or could not read. The others of its call are not affected.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unavailable {
    pub digest: Digest,
    pub reason: String,
}

/// It converts to the status that the protocol states.
#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error("{}", describe(.0))]
    Call(#[from] Status),
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error("the bytes that arrived for blob {0} have another digest")]
    Corrupt(Digest),
    /// The receiver's own storage failed.
    #[error("cannot store a blob: {0}")]
    Store(io::Error),
}

impl From<JoinError> for TransferError {
    fn from(error: JoinError) -> Self {
        Self::Call(Status::internal(error.to_string()))
    }
}

impl From<TransferError> for Status {
    fn from(error: TransferError) -> Self {
        match error {
            TransferError::Call(status) => status,
            TransferError::Wire(error) => error.into(),
            TransferError::Corrupt(_) => Self::data_loss(error.to_string()),
            TransferError::Store(_) => Self::resource_exhausted(error.to_string()),
        }
    }
}

/// Each digest once, in the order first seen.
pub fn distinct(digests: impl IntoIterator<Item = Digest>) -> Vec<Digest> {
    let mut seen = HashSet::new();
    digests.into_iter().filter(|digest| seen.insert(*digest)).collect()
}

/// Those of any number of blobs that the coordinator lacks.
pub async fn missing(
    connection: &Connection,
    digests: &[Digest],
) -> Result<Vec<Digest>, TransferError> {
    let mut missing = Vec::new();
    for some in digests.chunks(DIGESTS) {
        let answer = connection.blobs().missing(v1::Digests::from(some)).await?;
        missing.extend(Vec::<Digest>::try_from(answer.into_inner())?);
    }
    Ok(missing)
}

/// Gives the coordinator those of these blobs that it lacks, and returns the ones that `open`
/// could not supply. All the others are durable there.
pub async fn upload(
    connection: &Connection,
    digests: &[Digest],
    open: impl Open,
) -> Result<Vec<Unavailable>, TransferError> {
    let wanted = missing(connection, digests).await?;
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let (chunks, unavailable) = sending::spawn(wanted, open, |chunks| chunks);
    connection.blobs().put(ReceiverStream::new(chunks)).await?;
    Ok(unavailable.await?)
}

/// Hands these blobs to `keep`, and returns the ones that the coordinator could not supply.
pub async fn download(
    connection: &Connection,
    digests: &[Digest],
    keep: impl Keep + Clone,
) -> Result<Vec<Unavailable>, TransferError> {
    let mut unavailable = Vec::new();
    for some in digests.chunks(DIGESTS) {
        let chunks = connection.blobs().get(v1::Digests::from(some)).await?.into_inner();
        let received = receive(chunks, keep.clone()).await?;
        let failed = received.unavailable.iter().map(|it| it.digest);
        let answered: HashSet<_> = received.kept.into_iter().chain(failed).collect();
        if let Some(digest) = some.iter().find(|digest| !answered.contains(digest)) {
            return Err(WireError::malformed(format!("blob {digest} was left out")).into());
        }
        unavailable.extend(received.unavailable);
    }
    Ok(unavailable)
}

/// What one call brought.
#[derive(Debug, Default)]
pub struct Received {
    pub kept: Vec<Digest>,
    pub unavailable: Vec<Unavailable>,
}
