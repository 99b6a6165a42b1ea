//! Where arrays and texts are read from, by digest.

use std::io::{self, Read};

use crate::Digest;

/// Where comparing reads arrays from. They are streams, since one may exceed the host's memory.
pub trait Arrays: Sync {
    fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>>;

    /// Opens an array at a byte offset. Used when there are too many to keep open, so a source
    /// that can seek should.
    fn open_at(&self, digest: Digest, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let mut reader = self.open(digest)?;
        io::copy(&mut reader.by_ref().take(offset), &mut io::sink())?;
        Ok(reader)
    }
}
