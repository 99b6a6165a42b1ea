//! Large blobs: each is a file of its raw bytes, named by its digest.

use std::{
    collections::HashSet,
    fs::{
        File, {self},
    },
    io::{
        ErrorKind, Read, Seek, SeekFrom, {self},
    },
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::SystemTime,
};

use archsweep_model::Digest;
use tempfile::NamedTempFile;

use crate::{Result, StoreError, claims, error::At, files, files::Durability::Synced, trim::Spare};

#[derive(Debug)]
pub(super) struct LargeFiles {
    folder: PathBuf,
}

impl LargeFiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Whether it is there. If so, pruning spares it for now.
    pub fn claim(&self, digest: Digest) -> bool {
        claims::claim(&self.path(digest))
    }

    /// Gives the bytes freed.
    pub fn prune(&self, needed: &HashSet<Digest>, cutoff: SystemTime) -> Result<u64> {
        let spare = self.all_but(needed)?.into_iter();
        spare.map(|it| claims::remove_if_unclaimed(&self.path(it), cutoff)).sum()
    }

    pub fn spare(&self, needed: &HashSet<Digest>) -> Result<Vec<Spare>> {
        let spare = self.all_but(needed)?.into_iter();
        Ok(spare.filter_map(|it| claims::last_use(&self.path(it))).collect())
    }

    fn all_but(&self, needed: &HashSet<Digest>) -> Result<Vec<Digest>> {
        let shards = (0..=u8::MAX).map(|shard| self.folder.join(format!("{shard:02x}")));
        let mut found = Vec::new();
        for shard in shards.filter(|shard| shard.is_dir()) {
            let digests = files::names_in(&shard)?.into_iter().flat_map(|it| it.parse());
            found.extend(digests.filter(|it: &Digest| !needed.contains(it)));
        }
        Ok(found)
    }

    pub fn size(&self, digest: Digest) -> Option<u64> {
        Some(self.path(digest).metadata().ok()?.len())
    }

    pub fn is_intact(&self, digest: Digest) -> bool {
        let reader = self.open(digest).ok().flatten();
        reader.is_some_and(|mut it| io::copy(&mut it, &mut io::sink()).is_ok())
    }

    pub fn open(&self, digest: Digest) -> Result<Option<VerifiedReader>> {
        let path = self.path(digest);
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            result => result.at("read", &path)?,
        };
        let remaining = file.metadata().at("read", &path)?.len();
        let hasher = Some(blake3::Hasher::new());
        let mut reader = VerifiedReader { file, path, digest, remaining, hasher };
        if remaining == 0 {
            // A caller that is told the size is zero has no reason to read.
            reader.verify()?;
        }
        Ok(Some(reader))
    }

    pub fn publish(&self, partial: NamedTempFile, digest: Digest) -> Result<()> {
        Synced.create_folder(&self.shard(digest))?;
        Synced.publish(partial, &self.path(digest))
    }

    fn shard(&self, digest: Digest) -> PathBuf {
        self.folder.join(format!("{digest:.2}"))
    }

    fn path(&self, digest: Digest) -> PathBuf {
        self.shard(digest).join(digest.to_string())
    }
}

/// Verifies with the last bytes and not after them, as a caller who knows the size stops there.
pub(super) struct VerifiedReader {
    file: File,
    path: PathBuf,
    digest: Digest,
    remaining: u64,
    /// `None` after a skip: the whole file is then hashed when its last bytes are read.
    hasher: Option<blake3::Hasher>,
}

impl VerifiedReader {
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    pub fn skip(&mut self, bytes: u64) -> Result<()> {
        let bytes = bytes.min(self.remaining);
        self.file.seek(SeekFrom::Current(bytes as i64)).at("read", &self.path)?;
        (self.remaining, self.hasher) = (self.remaining - bytes, None);
        Ok(())
    }

    pub fn read_all(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let size = usize::try_from(self.remaining).unwrap_or(usize::MAX);
        bytes.try_reserve_exact(size).map_err(io::Error::from).at("read", &self.path)?;
        self.file.read_to_end(&mut bytes).at("read", &self.path)?;
        self.hash(&bytes);
        self.verify()?;
        Ok(bytes)
    }

    fn hash(&mut self, bytes: &[u8]) {
        if let Some(hasher) = &mut self.hasher {
            hasher.update(bytes);
        }
    }

    /// Removes a corrupt file, unless someone has replaced it since it was opened.
    fn verify(&mut self) -> Result<()> {
        let hasher = match &mut self.hasher {
            Some(hasher) => hasher,
            skipped => {
                self.file.rewind().at("read", &self.path)?;
                let hasher = skipped.insert(blake3::Hasher::new());
                hasher.update_reader(&self.file).at("read", &self.path)?
            }
        };
        if Digest::from(hasher.finalize()) == self.digest {
            return Ok(());
        }
        if let (Ok(opened), Ok(named)) = (self.file.metadata(), self.path.metadata())
            && opened.ino() == named.ino()
            && let Err(error) = fs::remove_file(&self.path).at("remove", &self.path)
        {
            tracing::warn!("{error}");
        }
        Err(StoreError::Corrupt { digest: self.digest, path: self.path.clone() })
    }
}

impl Read for VerifiedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let count = self.file.read(buffer).at("read", &self.path)?;
        self.hash(&buffer[..count]);
        self.remaining = self.remaining.saturating_sub(count as u64);
        if count == 0 || self.remaining == 0 {
            self.verify()?;
        }
        Ok(count)
    }
}
