//! Replaces a file that several processes read and change, without waiting long for any of them.
//!
//! Writers take turns by a lock, but its holder may be suspended. So the lock is only a courtesy: a
//! writer removes the drafts of all others before it reads, and one whose draft is gone starts again.

use std::{
    fs::{
        File, TryLockError, {self},
    },
    io::{
        ErrorKind, Write, {self},
    },
    path::Path,
    thread,
    time::{Duration, Instant},
};

use tempfile::NamedTempFile;

const LONGEST_WAIT: Duration = Duration::from_secs(2);
const PREFIX: &str = ".draft-";

pub(crate) struct Draft<'a> {
    path: &'a Path,
    file: NamedTempFile,
    _lock: File,
}

impl<'a> Draft<'a> {
    /// Read the file only after this.
    pub fn begin(path: &'a Path) -> io::Result<Self> {
        let (lock, began) = (File::create(path.with_extension("lock"))?, Instant::now());
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock))
            && began.elapsed() < LONGEST_WAIT
        {
            thread::sleep(Duration::from_millis(5));
        }
        let folder = path.with_file_name(".");
        let prefix = format!("{PREFIX}{}-", path.file_name().unwrap_or_default().display());
        let file = NamedTempFile::with_prefix_in(&prefix, &folder)?;
        for entry in fs::read_dir(&folder)? {
            let name = entry?.file_name();
            if name.to_string_lossy().starts_with(&prefix) && file.path().file_name() != Some(&name)
            {
                let _ = fs::remove_file(folder.join(name));
            }
        }
        Ok(Self { path, file, _lock: lock })
    }

    /// `false` if another writer has begun since, and this one must start again.
    pub fn publish(mut self, bytes: &[u8]) -> io::Result<bool> {
        self.file.write_all(bytes)?;
        self.file.as_file().sync_all()?;
        match self.file.persist(self.path) {
            Ok(_) => File::open(self.path.with_file_name("."))?.sync_all().map(|()| true),
            Err(lost) if lost.error.kind() == ErrorKind::NotFound => Ok(false),
            Err(other) => Err(other.error),
        }
    }
}

#[test]
fn a_writer_that_stalls_is_passed_and_then_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("list");
    let stalled = Draft::begin(&path).unwrap();
    assert!(Draft::begin(&path).unwrap().publish(b"new").unwrap());
    assert!(!stalled.publish(b"old").unwrap());
    assert_eq!(fs::read(&path).unwrap(), b"new");
}
