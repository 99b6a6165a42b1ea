//! Files that appear whole or not at all.

use std::{
    fs::{
        File, Metadata, Permissions, {self},
    },
    hash::{BuildHasher, RandomState},
    io::{ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::{Duration, SystemTime},
};

use tempfile::NamedTempFile;

use crate::{Result, create_private_folder, error::At};

const PARTIAL_PREFIX: &str = ".partial-";

/// A file untouched for this long has lost its writer. It is far above any sane clock skew.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// Whether a write must survive a power cut.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Synced,
    Unsynced,
}

impl Durability {
    pub fn sync(self, file: &File, path: &Path) -> Result<()> {
        match self {
            Self::Synced => file.sync_data().at("write", path),
            Self::Unsynced => Ok(()),
        }
    }

    /// Makes the name of a file durable.
    pub fn sync_name(self, path: &Path) -> Result<()> {
        let Some(folder) = path.parent().filter(|_| self == Self::Synced) else { return Ok(()) };
        let folder = Path::new(".").join(folder);
        match File::open(&folder).and_then(|it| it.sync_all()) {
            // Some network file systems refuse, as their servers commit names anyway.
            Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(()),
            result => result.at("sync", &folder),
        }
    }

    /// Gives a finished temporary file its name, replacing any file of that name.
    pub fn publish(self, partial: NamedTempFile, path: &Path) -> Result<()> {
        self.sync(partial.as_file(), path)?;
        partial.persist(path).map_err(|it| it.error).at("write", path)?;
        self.sync_name(path)
    }

    /// Only their owner can enter the folders that this makes.
    pub fn create_folder(self, path: &Path) -> Result<()> {
        let new: Vec<_> =
            path.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.is_dir()).collect();
        new.into_iter().rev().try_for_each(|folder| {
            create_private_folder(folder).at("create", folder)?;
            self.sync_name(folder)
        })
    }
}

/// Writes a file whole or not at all, and durably. With no `mode`, only its owner can read it.
pub fn replace_file(path: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    let mut partial = partial_in(&path.with_file_name("."))?;
    partial.write_all(bytes).at("write", path)?;
    if let Some(mode) = mode {
        partial.as_file().set_permissions(Permissions::from_mode(mode)).at("write", path)?;
    }
    Durability::Synced.publish(partial, path)
}

/// A temporary file that only its owner can read.
pub(crate) fn partial_in(folder: &Path) -> Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .rand_bytes(12)
        .permissions(Permissions::from_mode(0o600))
        .tempfile_in(folder)
        .at("write in", folder)
}

pub(crate) fn is_partial(name: &str) -> bool {
    name.starts_with(PARTIAL_PREFIX)
}

pub(crate) fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).at("list", folder)? {
        names.extend(entry.at("list", folder)?.file_name().into_string());
    }
    Ok(names)
}

pub(crate) fn is_abandoned(metadata: &Metadata) -> bool {
    let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
    age.is_some_and(|age| age > ABANDONED_AFTER)
}

/// Removes what killed processes left half written. Whatever resists is left for the next time.
pub(crate) fn sweep_partials(folder: &Path) {
    for name in names_in(folder).unwrap_or_default() {
        let path = folder.join(&name);
        if is_partial(&name) && path.metadata().is_ok_and(|it| is_abandoned(&it)) {
            let _ = fs::remove_file(path);
        }
    }
}

/// A number that no other process or machine picks. The keys of `RandomState` come from the OS.
pub(crate) fn unique_number() -> u64 {
    RandomState::new().hash_one((SystemTime::now(), std::process::id()))
}

#[test]
fn a_replaced_file_has_its_mode_and_leaves_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("key");
    for (text, mode) in [("open to all", 0o666), ("secret", 0o600)] {
        replace_file(&path, text.as_bytes(), Some(mode)).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    assert_eq!(names_in(folder.path()).unwrap(), ["key"]);
}
