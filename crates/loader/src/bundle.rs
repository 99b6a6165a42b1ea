//! A suite together with the bytes that its digests stand for.

use std::{
    collections::HashMap,
    fmt,
    io::{
        Read, {self},
    },
    path::PathBuf,
    sync::Arc,
};

use archsweep_model::{Digest, Suite};
use archsweep_store::npy::Elements;

use crate::disk;

#[derive(Clone)]
pub struct Bundle {
    pub suite: Suite,
    pub blobs: HashMap<Digest, Blob>,
}

#[derive(Clone)]
pub enum Blob {
    Memory(Arc<[u8]>),
    /// The elements of a `.npy` file, which may be larger than memory.
    Array(PathBuf),
    /// A whole file.
    Raw(PathBuf),
}

impl Bundle {
    /// A bundle whose blobs are all in memory.
    pub fn new(suite: Suite, blobs: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let blobs = blobs.into_iter().map(|it| (Digest::of(&it), Blob::Memory(it.into())));
        Self { suite, blobs: blobs.collect() }
    }

    /// The size and bytes of one of `suite.blobs()`. If its file has changed since the suite was
    /// loaded, reading fails before the last bytes are given.
    pub fn open(&self, digest: Digest) -> io::Result<(u64, Box<dyn Read + Send>)> {
        match self.blobs.get(&digest) {
            Some(Blob::Memory(bytes)) => {
                Ok((bytes.len() as u64, Box::new(io::Cursor::new(bytes.clone()))))
            }
            Some(blob @ (Blob::Array(path) | Blob::Raw(path))) => {
                let opened: io::Result<(_, Box<dyn Read + Send>)> = match blob {
                    Blob::Array(_) => Elements::open(path).map(|it| (it.size(), Box::new(it) as _)),
                    _ => {
                        disk::open(path).map(|(file, size)| (size, Box::new(file.take(size)) as _))
                    }
                };
                let (size, bytes) = opened.map_err(|error| {
                    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
                })?;
                let hasher = blake3::Hasher::new();
                Ok((size, Box::new(Unchanged { bytes, size, hasher, digest, path: path.clone() })))
            }
            None => Err(io::Error::new(
                io::ErrorKind::NotFound,
                format!("the suite has no blob {digest}"),
            )),
        }
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bundle").field("suite", &self.suite).finish_non_exhaustive()
    }
}

struct Unchanged {
    bytes: Box<dyn Read + Send>,
    size: u64,
    hasher: blake3::Hasher,
    digest: Digest,
    path: PathBuf,
}

impl Read for Unchanged {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(out)?;
        self.hasher.update(&out[..length]);
        let at_end = self.hasher.count() == self.size;
        if at_end && Digest::from(self.hasher.finalize()) != self.digest {
            let problem = format!("{} changed after the suite was loaded", self.path.display());
            return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
        }
        Ok(length)
    }
}
