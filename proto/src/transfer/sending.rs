//! Cuts blobs and files into messages.

use std::{
    io::{
        Read, {self},
    },
    mem,
};

use archsweep_model::Digest;
use tokio::{
    sync::mpsc,
    task::{JoinHandle, spawn_blocking},
};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::{QUEUED_MESSAGES, Unavailable};
use crate::{limits::BATCH_BYTES, v1};

/// About what a piece takes besides its data.
const PIECE_BYTES: usize = 64;

/// A blob's size and bytes.
pub type Opened = (u64, Box<dyn Read + Send>);

/// Where a sender reads blobs from.
pub trait Open: FnMut(Digest) -> io::Result<Opened> + Send + 'static {}
impl<F: FnMut(Digest) -> io::Result<Opened> + Send + 'static> Open for F {}

/// The answer of a call that streams.
pub type Outgoing<T> = ReceiverStream<Result<T, Status>>;

/// The answer to `Blobs.Get`.
pub fn send(digests: Vec<Digest>, open: impl Open) -> Outgoing<v1::Chunks> {
    ReceiverStream::new(spawn(digests, open, Ok).0)
}

/// The answer to `Runs.Fetch`.
pub fn send_file(mut file: impl Read + Send + 'static) -> Outgoing<v1::FilePart> {
    let (parts, outgoing) = mpsc::channel(QUEUED_MESSAGES);
    spawn_blocking(move || {
        loop {
            let mut data = Vec::new();
            let part = match file.by_ref().take(BATCH_BYTES as u64).read_to_end(&mut data) {
                Ok(0) => return,
                Ok(_) => Ok(v1::FilePart { data }),
                Err(error) => Err(Status::internal(format!("cannot read the file: {error}"))),
            };
            let failed = part.is_err();
            if parts.blocking_send(part).is_err() || failed {
                return;
            }
        }
    });
    ReceiverStream::new(outgoing)
}

/// Starts a thread that fills the channel, and ends early if the receiver is dropped.
pub(super) fn spawn<T: Send + 'static>(
    digests: Vec<Digest>,
    mut open: impl Open,
    wrap: fn(v1::Chunks) -> T,
) -> (mpsc::Receiver<T>, JoinHandle<Vec<Unavailable>>) {
    let (messages, receiver) = mpsc::channel(QUEUED_MESSAGES);
    let thread = spawn_blocking(move || {
        let mut packer = Packer { messages, wrap, pieces: Vec::new(), bytes: 0 };
        let mut unavailable = Vec::new();
        for digest in digests {
            if let Err(error) = packer.add_blob(digest, &mut open) {
                let reason = error.to_string();
                packer.add(v1::Piece {
                    digest: digest.0.to_vec(),
                    unavailable: Some(reason.clone()),
                    ..v1::Piece::default()
                });
                unavailable.push(Unavailable { digest, reason });
            }
        }
        packer.flush();
        unavailable
    });
    (receiver, thread)
}

struct Packer<T> {
    messages: mpsc::Sender<T>,
    wrap: fn(v1::Chunks) -> T,
    pieces: Vec<v1::Piece>,
    bytes: usize,
}

impl<T> Packer<T> {
    fn add_blob(&mut self, digest: Digest, open: &mut impl Open) -> io::Result<()> {
        self.check_open()?;
        let (size, mut reader) = open(digest)?;
        let mut left = size;
        loop {
            let mut data = vec![0; left.min(BATCH_BYTES as u64) as usize];
            reader.read_exact(&mut data)?;
            left -= data.len() as u64;
            // A store checks a blob when its reader reaches the end, so that comes before the
            // last piece, while the blob can still be taken back.
            if left == 0 && reader.read(&mut [0])? != 0 {
                return Err(io::Error::other(format!("it is longer than its {size} bytes")));
            }
            self.add(v1::Piece { digest: digest.0.to_vec(), size, data, unavailable: None });
            if left == 0 {
                return Ok(());
            }
            self.check_open()?;
        }
    }

    fn check_open(&self) -> io::Result<()> {
        if self.messages.is_closed() { Err(io::Error::other("the call has ended")) } else { Ok(()) }
    }

    fn add(&mut self, piece: v1::Piece) {
        self.bytes += PIECE_BYTES + piece.data.len();
        self.pieces.push(piece);
        if self.bytes >= BATCH_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if mem::take(&mut self.bytes) > 0 {
            let chunks = v1::Chunks { pieces: mem::take(&mut self.pieces) };
            // A call that has ended reports its own error.
            let _ = self.messages.blocking_send((self.wrap)(chunks));
        }
    }
}
