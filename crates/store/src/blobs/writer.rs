//! Takes a blob in pieces, and stores it only if it has the digest that was promised.

use std::io::{
    Write, {self},
};

use archsweep_model::{Digest, limits};
use tempfile::NamedTempFile;

use super::{Blobs, SMALL_BYTES};
use crate::{Result, StoreError, error::At, files};

#[derive(Debug)]
pub struct BlobWriter {
    blobs: Blobs,
    hasher: Box<blake3::Hasher>,
    /// Bytes not yet in `spill`: all of them, while the blob is small.
    held: Vec<u8>,
    spill: Option<NamedTempFile>,
    failed: bool,
}

impl BlobWriter {
    pub(super) fn new(blobs: Blobs) -> Self {
        Self { blobs, hasher: Box::default(), held: Vec::new(), spill: None, failed: false }
    }

    /// Durable on return.
    pub fn finish(mut self, expected: Digest) -> Result<()> {
        self.refuse_after_failure()?;
        let actual = self.hasher.finalize().into();
        if actual != expected {
            return Err(StoreError::Mismatch { expected, actual });
        }
        match self.spill.take() {
            None => self.blobs.0.packs.put_all(&[(actual, &self.held)]),
            Some(mut file) => {
                file.as_file_mut().write_all(&self.held).at("write in", self.blobs.path())?;
                self.blobs.0.large.publish(file, actual)
            }
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let size = self.hasher.count().saturating_add(bytes.len() as u64);
        if size > limits::BUFFER_BYTES {
            return Err(StoreError::BlobTooLarge(size));
        }
        self.hasher.update(bytes);
        if self.held.len() + bytes.len() <= SMALL_BYTES {
            self.held.extend_from_slice(bytes);
            return Ok(());
        }
        let mut file = match self.spill.take() {
            Some(file) => file,
            None => files::partial_in(self.blobs.scratch())?,
        };
        for piece in [&self.held, bytes] {
            file.as_file_mut().write_all(piece).at("write in", self.blobs.path())?;
        }
        self.held.clear();
        self.spill = Some(file);
        Ok(())
    }

    /// After a failed write the digest no longer speaks for the bytes that were kept.
    fn refuse_after_failure(&self) -> Result<()> {
        if self.failed {
            return Err(io::Error::other("an earlier write failed"))
                .at("write in", self.blobs.path());
        }
        Ok(())
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.refuse_after_failure()?;
        self.append(bytes).inspect_err(|_| self.failed = true)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
