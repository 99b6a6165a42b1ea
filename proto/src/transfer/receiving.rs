//! Puts blobs together again and verifies them, in bounded memory.

use std::{
    io::{
        Cursor, Read, {self},
    },
    iter,
};

use archsweep_model::{Arrival, Digest, limits::BUFFER_BYTES};
use tokio::{sync::mpsc, task::spawn_blocking};
use tokio_stream::{Stream, StreamExt};
use tonic::Status;

use super::{QUEUED_MESSAGES, Received, TransferError, Unavailable};
use crate::{WireError, convert, v1};

/// Blobs up to this size are gathered in memory, so that many share one write.
const SMALL_BYTES: u64 = 1 << 20;
/// Small blobs are handed over once they add up to this.
const GATHERED_BYTES: usize = 16 << 20;

/// Where a receiver puts blobs.
pub trait Keep: FnMut(Arrival<'_>) -> io::Result<()> + Send + 'static {}
impl<F: FnMut(Arrival<'_>) -> io::Result<()> + Send + 'static> Keep for F {}

/// Hands every blob of a call to `keep`.
pub async fn receive(
    mut chunks: impl Stream<Item = Result<v1::Chunks, Status>> + Unpin,
    keep: impl Keep,
) -> Result<Received, TransferError> {
    let (sender, mut receiver) = mpsc::channel::<v1::Chunks>(QUEUED_MESSAGES);
    let thread = spawn_blocking(move || {
        let mut pieces = iter::from_fn(|| receiver.blocking_recv()).flat_map(|it| it.pieces);
        reassemble(&mut pieces, keep)
    });
    loop {
        let next = tokio::select! {
            next = chunks.try_next() => next?,
            () = sender.closed() => None,
        };
        let Some(next) = next else { break };
        if sender.send(next).await.is_err() {
            break;
        }
    }
    drop(sender);
    thread.await?
}

fn reassemble(
    pieces: &mut dyn Iterator<Item = v1::Piece>,
    mut keep: impl Keep,
) -> Result<Received, TransferError> {
    let mut received = Received::default();
    let (mut gathered, mut gathered_bytes) = (Vec::new(), 0);
    while let Some(first) = pieces.next() {
        let mut blob = Blob::starting_with(first, pieces)?;
        let (digest, small) = (blob.digest, blob.size <= SMALL_BYTES);
        let mut bytes = Vec::new();
        let stored = if small {
            bytes.reserve_exact(blob.size as usize);
            blob.read_to_end(&mut bytes).map(drop)
        } else {
            keep(Arrival::Large(digest, &mut blob))
        };
        match blob.stopped {
            Some(Stop::Unavailable(reason)) => {
                received.unavailable.push(Unavailable { digest, reason });
                continue;
            }
            Some(Stop::Refused(error)) => return Err(error),
            None => stored.map_err(TransferError::Store)?,
        }
        received.kept.push(digest);
        if small {
            gathered_bytes += bytes.len() + size_of::<Vec<u8>>();
            gathered.push(bytes);
        }
        if gathered_bytes >= GATHERED_BYTES {
            keep_small(&mut gathered, &mut keep)?;
            gathered_bytes = 0;
        }
    }
    keep_small(&mut gathered, &mut keep)?;
    Ok(received)
}

fn keep_small(gathered: &mut Vec<Vec<u8>>, keep: &mut impl Keep) -> Result<(), TransferError> {
    if !gathered.is_empty() {
        let blobs: Vec<_> = gathered.iter().map(Vec::as_slice).collect();
        keep(Arrival::Small(&blobs)).map_err(TransferError::Store)?;
        gathered.clear();
    }
    Ok(())
}

/// Why reading a blob failed, which `keep` cannot pass on through its `io::Error`.
enum Stop {
    Unavailable(String),
    Refused(TransferError),
}

/// One blob's pieces as a reader.
struct Blob<'a> {
    digest: Digest,
    size: u64,
    first: Option<v1::Piece>,
    rest: &'a mut dyn Iterator<Item = v1::Piece>,
    hasher: blake3::Hasher,
    unread: Cursor<Vec<u8>>,
    complete: bool,
    stopped: Option<Stop>,
}

impl<'a> Blob<'a> {
    fn starting_with(
        first: v1::Piece,
        rest: &'a mut dyn Iterator<Item = v1::Piece>,
    ) -> Result<Self, WireError> {
        let (digest, size) =
            (<Digest as convert::Wire<_>>::read(first.digest.clone())?, first.size);
        if size > BUFFER_BYTES {
            let limit = BUFFER_BYTES >> 30;
            return Err(WireError::malformed(format!(
                "blob {digest} has {size} bytes, and the limit is {limit} GiB; divide the array or file"
            )));
        }
        Ok(Self {
            digest,
            size,
            first: Some(first),
            rest,
            hasher: blake3::Hasher::new(),
            unread: Cursor::default(),
            complete: false,
            stopped: None,
        })
    }

    fn next_piece(&mut self) -> Result<(), Stop> {
        let digest = self.digest;
        let refuse =
            |why| Stop::Refused(WireError::malformed(format!("blob {digest} {why}")).into());
        let piece = self.first.take().or_else(|| self.rest.next());
        let piece = piece.filter(|it| it.digest == digest.0).ok_or_else(|| refuse("ends early"))?;
        if let Some(reason) = piece.unavailable {
            return Err(Stop::Unavailable(reason));
        }
        if self.hasher.update(&piece.data).count() > self.size {
            return Err(refuse("is longer than its size"));
        }
        self.complete = self.hasher.count() == self.size;
        if self.complete && Digest::from(self.hasher.finalize()) != digest {
            return Err(Stop::Refused(TransferError::Corrupt(digest)));
        }
        self.unread = Cursor::new(piece.data);
        Ok(())
    }
}

impl Read for Blob<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.stopped.is_none() {
            let count = self.unread.read(buffer)?;
            if count > 0 || self.complete || buffer.is_empty() {
                return Ok(count);
            }
            self.stopped = self.next_piece().err();
        }
        Err(io::Error::other("the blob did not arrive whole"))
    }
}
