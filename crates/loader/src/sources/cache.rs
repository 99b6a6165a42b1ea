//! The source files read so far. Each is read, scanned and hashed once for all cases.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use archsweep_model::{Digest, SourceKind, limits};

use super::directives::Directives;
use crate::disk;

pub(super) struct File {
    /// The same for every path that reaches the file with the same neighbours.
    pub identity: (PathBuf, PathBuf),
    pub bytes: Arc<[u8]>,
    pub digest: Digest,
    pub directives: Directives,
}

#[derive(Default)]
pub(super) struct SourceCache {
    by_path: HashMap<PathBuf, Option<Rc<File>>>,
    by_identity: HashMap<(PathBuf, PathBuf), Rc<File>>,
    blobs: HashMap<Digest, Arc<[u8]>>,
}

impl SourceCache {
    /// `None` where a compiler would go on to the next folder.
    pub fn find(&mut self, path: &Path) -> io::Result<Option<Rc<File>>> {
        if let Some(known) = self.by_path.get(path) {
            return Ok(known.clone());
        }
        let found = if path.is_file() { Some(self.read(path)?) } else { None };
        self.by_path.insert(path.to_owned(), found.clone());
        Ok(found)
    }

    pub fn read(&mut self, path: &Path) -> io::Result<Rc<File>> {
        let identity = (disk::folder_of(path).canonicalize()?, path.canonicalize()?);
        if let Some(file) = self.by_identity.get(&identity) {
            return Ok(file.clone());
        }
        let kind = SourceKind::of(&path.to_string_lossy());
        let mut bytes = disk::read(path, limits::SOURCE_BYTES)?;
        if matches!(kind, SourceKind::Cuda | SourceKind::Ptx) {
            bytes = disk::without_mark(bytes);
        }
        let directives =
            if kind == SourceKind::Cuda { Directives::of(&bytes) } else { Directives::default() };
        let bytes = Arc::<[u8]>::from(bytes);
        let digest = self.keep(bytes.clone());
        let file = Rc::new(File { identity: identity.clone(), bytes, digest, directives });
        self.by_identity.insert(identity, file.clone());
        Ok(file)
    }

    pub fn keep(&mut self, bytes: Arc<[u8]>) -> Digest {
        let digest = Digest::of(&bytes);
        self.blobs.insert(digest, bytes);
        digest
    }

    pub fn into_blobs(self) -> impl Iterator<Item = (Digest, Arc<[u8]>)> {
        self.blobs.into_iter()
    }
}
