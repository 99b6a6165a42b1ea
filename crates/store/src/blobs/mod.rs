//! Blobs by digest: small ones in packs, large ones in a file each.

mod large;
mod scrub;
mod transient;
mod writer;

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{
        Cursor, Read, {self},
    },
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use archsweep_model::{Arrays, Arrival, Digest};
use tempfile::{NamedTempFile, TempPath};
pub use transient::TransientHold;
pub use writer::BlobWriter;

use crate::{
    Result, StoreError,
    blobs::large::{LargeFiles, VerifiedReader},
    error::At,
    files,
    files::Durability::Synced,
    packs::{Claimed, Packs},
    trim::Spare,
};

/// The largest blob that goes into a pack.
const SMALL_BYTES: usize = 256 << 10;
/// The largest transient blob, since those are read whole.
const TRANSIENT_BYTES: u64 = 64 << 20;

/// Safe among threads and processes. What another process wrote is found on a miss.
#[derive(Debug, Clone)]
pub struct Blobs(Arc<Shared>, Keeping);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Keeping {
    Lasting,
    Transient,
}

#[derive(Debug)]
struct Shared {
    path: PathBuf,
    scratch: PathBuf,
    packs: Packs,
    large: LargeFiles,
    transient: Arc<transient::Transient>,
    intact: scrub::Intact,
}

enum Found {
    Small(Vec<u8>),
    Large(Box<VerifiedReader>),
}

impl Blobs {
    pub fn open(path: &Path) -> Result<Self> {
        let scratch = path.join("scratch");
        Synced.create_folder(&scratch)?;
        files::sweep_partials(&scratch);
        let shared = Shared {
            path: path.to_owned(),
            scratch,
            packs: Packs::open(path, Synced)?,
            large: LargeFiles::new(path.join("large")),
            transient: transient::Transient::open(path.join("transient")),
            intact: <_>::default(),
        };
        Ok(Self(shared.into(), Keeping::Lasting))
    }

    /// The same store, but what `put`, `put_all` and `keeper` add to it is gone some seconds after
    /// its last use, unless it is held. Anyone can read such a blob. To others it is still missing.
    pub fn transient(&self) -> Self {
        Self(self.0.clone(), Keeping::Transient)
    }

    pub fn hold(&self) -> TransientHold {
        self.0.transient.hold()
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// A folder for temporary files, on the same file system as the blobs.
    pub fn scratch(&self) -> &Path {
        &self.0.scratch
    }

    /// Each miss looks for other processes' writes, so ask `missing` about many blobs.
    pub fn contains(&self, digest: Digest) -> bool {
        self.claim(digest, &mut Claimed::new()) || self.missing(&[digest]).is_empty()
    }

    /// Those that are absent, or that any process has found corrupt, in the order given.
    /// Pruning spares the others for now.
    pub fn missing(&self, digests: &[Digest]) -> Vec<Digest> {
        if !digests.iter().all(|&it| self.claim_transient(it)) {
            self.0.packs.refresh_or_warn();
        }
        let mut claimed = Claimed::new();
        digests.iter().copied().filter(|&digest| !self.claim(digest, &mut claimed)).collect()
    }

    /// The size of a blob that `missing` has found present. It is not read.
    pub fn size(&self, digest: Digest) -> Option<u64> {
        let size = self.0.packs.size(digest).or_else(|| self.0.transient.size(digest));
        size.or_else(|| self.0.large.size(digest))
    }

    /// The blob's bytes, verified.
    pub fn read(&self, digest: Digest) -> Result<Vec<u8>> {
        match self.find(digest)? {
            Found::Small(bytes) => Ok(bytes),
            Found::Large(reader) => reader.read_all(),
        }
    }

    /// The blob's size and bytes. A corrupt blob fails before its last bytes are given out.
    pub fn reader(&self, digest: Digest) -> Result<(u64, Box<dyn Read + Send>)> {
        Ok(match self.find(digest)? {
            Found::Small(bytes) => (bytes.len() as u64, Box::new(Cursor::new(bytes))),
            Found::Large(reader) => (reader.remaining(), reader),
        })
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Digest> {
        Ok(self.put_all(&[bytes])?[0])
    }

    /// Durable on return. All the small blobs share one sync.
    pub fn put_all(&self, blobs: &[&[u8]]) -> Result<Vec<Digest>> {
        let digests: Vec<_> = blobs.iter().map(|bytes| Digest::of(bytes)).collect();
        let mut named = digests.iter().copied().zip(blobs.iter().copied());
        if self.1 == Keeping::Transient {
            named.try_for_each(|it| self.0.transient.put(it.0, it.1, self.scratch()))?;
            return Ok(digests);
        }
        let (small, large): (Vec<_>, Vec<_>) = named.partition(|it| it.1.len() <= SMALL_BYTES);
        self.0.packs.put_all(&small)?;
        for (digest, bytes) in large {
            if !(self.0.large.claim(digest) && self.0.large.is_intact(digest)) {
                let mut partial = files::partial_in(self.scratch())?;
                io::Write::write_all(partial.as_file_mut(), bytes).at("write in", self.path())?;
                self.0.large.publish(partial, digest)?;
            }
        }
        Ok(digests)
    }

    /// Takes over files in `scratch` that this process has just written and hashed. Durable on return.
    pub fn adopt(&self, files: Vec<(Digest, TempPath)>) -> Result<()> {
        let mut small = Vec::new();
        for (digest, path) in files {
            let file = File::options().write(true).open(&path).at("write", &path)?;
            if file.metadata().at("read", &path)?.len() <= SMALL_BYTES as u64 {
                small.push(fs::read(&path).at("read", &path)?);
            } else {
                self.0.large.publish(NamedTempFile::from_parts(file, path), digest)?;
                self.0.intact.add(digest);
            }
        }
        self.put_all(&Vec::from_iter(small.iter().map(Vec::as_slice))).map(drop)
    }

    /// For a blob that arrives in pieces. Dropping the writer stores nothing.
    pub fn writer(&self) -> Result<BlobWriter> {
        Ok(BlobWriter::new(self.clone()))
    }

    /// Stores what a transfer hands it.
    pub fn keeper(&self) -> impl FnMut(Arrival<'_>) -> io::Result<()> + Clone + Send + use<> {
        let blobs = self.clone();
        move |arrival| match arrival {
            Arrival::Small(all) => Ok(blobs.put_all(all).map(drop)?),
            Arrival::Large(_, bytes) if blobs.1 == Keeping::Transient => {
                let mut whole = Vec::new();
                if bytes.take(TRANSIENT_BYTES + 1).read_to_end(&mut whole)? as u64 > TRANSIENT_BYTES
                {
                    return Err(io::Error::other("it is too large for a hunt's step"));
                }
                Ok(blobs.put(&whole).map(drop)?)
            }
            Arrival::Large(digest, bytes) => {
                let mut writer = blobs.writer()?;
                io::copy(bytes, &mut writer)?;
                Ok(writer.finish(digest)?)
            }
        }
    }

    pub(crate) fn refresh(&self) -> Result<()> {
        self.0.packs.refresh()
    }

    /// Removes blobs that are not `needed`, and that nobody has stored or found since `cutoff`.
    pub(crate) fn prune(&self, needed: &HashSet<Digest>, cutoff: SystemTime) -> Result<u64> {
        // Large ones first: they make room for the copying that packs need.
        Ok(self.0.large.prune(needed, cutoff)? + self.0.packs.prune(needed, cutoff)?)
    }

    /// What pruning could free. With `None`, nothing is needed.
    pub(crate) fn spare(&self, needed: Option<&HashSet<Digest>>) -> Result<Vec<Spare>> {
        let large = self.0.large.spare(needed.unwrap_or(&HashSet::new()))?;
        Ok([large, self.0.packs.spare(needed)?].concat())
    }

    fn claim(&self, digest: Digest, claimed: &mut Claimed) -> bool {
        self.claim_transient(digest)
            || self.0.packs.claim(digest, claimed)
            || self.0.large.claim(digest)
    }

    fn claim_transient(&self, digest: Digest) -> bool {
        self.1 == Keeping::Transient && self.0.transient.claim(digest)
    }

    fn find(&self, digest: Digest) -> Result<Found> {
        // Pruning may have moved it to a pack that this process has not seen yet.
        let moved = |error: StoreError| {
            self.0.packs.refresh_or_warn();
            self.0.packs.get(digest)?.map(Some).ok_or(error)
        };
        if let Some(bytes) = self.0.packs.get(digest).or_else(moved)? {
            return Ok(Found::Small(bytes));
        }
        if let Some(reader) = self.0.large.open(digest)? {
            return Ok(Found::Large(Box::new(reader)));
        }
        if let Some(bytes) = self.0.transient.read_near(digest)? {
            return Ok(Found::Small(bytes));
        }
        let refreshed = self.0.packs.refresh();
        if let Some(bytes) = self.0.packs.get(digest)? {
            return Ok(Found::Small(bytes));
        }
        match self.0.transient.read_anywhere(digest)? {
            Some(bytes) => Ok(Found::Small(bytes)),
            None => refreshed.and(Err(StoreError::Missing(digest))),
        }
    }
}

impl Arrays for Blobs {
    fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>> {
        Ok(self.reader(digest)?.1)
    }

    fn open_at(&self, digest: Digest, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self.find(digest)? {
            Found::Small(bytes) => {
                let mut reader = Cursor::new(bytes);
                reader.set_position(offset);
                Box::new(reader)
            }
            Found::Large(mut reader) => {
                reader.skip(offset)?;
                reader
            }
        })
    }
}
