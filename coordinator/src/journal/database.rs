//! sled, made safe against power loss. It exists on disk only while it has something to hold.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{
        File, TryLockError, {self},
    },
    io::{
        ErrorKind, {self},
    },
    path::{Path, PathBuf},
    time::Duration,
};

use sled::IVec;

use super::{JournalError, error::At, record::Changes};

pub const VERSION_KEY: &[u8] = b"format";
const VERSION: u32 = 2;
/// The journal is read once, at the start. sled's default would take up to 1 GiB.
const CACHE_BYTES: u64 = 16 << 20;
/// Each database has a new name, as sled's threads may still act on the last one's path.
const NAME_PREFIX: &str = "sled-";
/// A database without this file was cut off while being made or removed.
const READY: &str = archsweep_store::DATABASE_MARK;

pub struct Database {
    folder: PathBuf,
    sled: Option<Sled>,
    /// Last, so that sled is closed before the folder is free.
    _lock: Lock,
}

impl Database {
    pub fn open(folder: &Path) -> Result<Self, JournalError> {
        archsweep_store::create_private_folder(folder).at(folder)?;
        let mut database = Self { _lock: Lock::take(folder)?, folder: folder.into(), sled: None };
        for entry in fs::read_dir(folder).at(folder)? {
            let entry = entry.at(folder)?;
            if !entry.file_name().to_string_lossy().starts_with(NAME_PREFIX) {
                continue;
            }
            if !entry.path().join(READY).try_exists().at(folder)? {
                remove(&entry.path());
            } else if database.sled.is_some() {
                return Err("it has two databases").damaged_at(folder);
            } else {
                let sled = Sled::open(entry.path()).map_err(|it| explain(it, folder))?;
                check_version(&sled.db, folder)?;
                database.sled = Some(sled);
            }
        }
        Ok(database)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn scan(&self, prefix: &[u8]) -> impl Iterator<Item = Result<(IVec, IVec), JournalError>> {
        let pairs = self.sled.as_ref().map(|sled| sled.db.scan_prefix(prefix));
        pairs.into_iter().flatten().map(|pair| pair.map_err(|it| explain(it, &self.folder)))
    }

    /// Atomic, and durable on return.
    pub fn commit(&mut self, changes: Changes) -> Result<(), JournalError> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut batch = sled::Batch::default();
        if !self.sled.as_ref().is_some_and(|sled| sled.is_marked) {
            batch.insert(VERSION_KEY, VERSION.to_string().as_bytes());
        }
        for (key, value) in changes {
            match value {
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
        }
        let written = match &mut self.sled {
            Some(sled) => sled.commit(batch),
            None => Sled::create(&self.folder, batch).map(|sled| self.sled = Some(sled)),
        };
        written.map_err(|it| explain(it, &self.folder))
    }

    /// Removes up to `most` keys and says how many. The next commit makes that durable.
    pub fn remove_some(&self, prefix: &[u8], most: usize) -> Result<usize, JournalError> {
        let Some(sled) = &self.sled else { return Ok(0) };
        let pairs = self.scan(prefix).take(most).collect::<Result<Vec<_>, _>>()?;
        for (key, _) in &pairs {
            sled.db.remove(key).map_err(|it| explain(it, &self.folder))?;
        }
        Ok(pairs.len())
    }

    /// Removes everything, durably.
    pub fn discard(&mut self) -> Result<(), JournalError> {
        let Some(path) = self.sled.take().map(|sled| sled.path) else { return Ok(()) };
        fs::remove_file(path.join(READY)).and_then(|()| sync(&path)).at(&self.folder)?;
        remove(&path);
        Ok(())
    }
}

struct Sled {
    path: PathBuf,
    db: sled::Db,
    log: File,
    /// The files in sled's `blobs` folder that are known to be durable.
    synced: HashSet<OsString>,
    /// Whether this process has written its format's number, as its first commit does.
    is_marked: bool,
}

impl Sled {
    fn open(path: PathBuf) -> sled::Result<Self> {
        // If this process had the database open just now, sled's threads may still hold its lock.
        let log = File::options().create(true).append(true).open(path.join("db"))?;
        for _ in 0..1000 {
            match log.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                _ => break,
            }
        }
        log.unlock()?;
        let config = sled::Config::new().path(&path).cache_capacity(CACHE_BYTES);
        Ok(Self {
            db: config.flush_every_ms(None).open()?,
            path,
            log,
            synced: HashSet::new(),
            is_marked: false,
        })
    }

    fn create(folder: &Path, first: sled::Batch) -> sled::Result<Self> {
        let path = folder.join(format!("{NAME_PREFIX}{:016x}", fastrand::u64(..)));
        fs::create_dir(&path)?;
        let mut sled = Self::open(path)?;
        sled.commit(first)?;
        sync(&sled.path.join("conf"))?;
        File::create(sled.path.join(READY))?;
        for created in [&sled.path, folder, &folder.join("..")] {
            sync(created)?;
        }
        Ok(sled)
    }

    fn commit(&mut self, batch: sled::Batch) -> sled::Result<()> {
        self.db.apply_batch(batch)?;
        self.is_marked = true;
        // Only the flush reports a full disk, and it stops short of an fsync.
        self.db.flush()?;
        self.sync_large_pages()?;
        Ok(self.log.sync_data()?)
    }

    /// sled writes each large page to a file of its own, and never syncs those.
    fn sync_large_pages(&mut self) -> io::Result<()> {
        let folder = self.path.join("blobs");
        let names = fs::read_dir(&folder)?.map(|entry| Ok(entry?.file_name()));
        let names: HashSet<_> = names.collect::<io::Result<_>>()?;
        for name in names.difference(&self.synced) {
            sync(&folder.join(name))?;
        }
        if !names.is_subset(&self.synced) {
            sync(&folder)?;
        }
        self.synced = names;
        Ok(())
    }
}

/// sled may have removed the file meanwhile, and some network file systems cannot sync a folder.
fn sync(path: &Path) -> io::Result<()> {
    match File::open(path).and_then(|file| file.sync_all()) {
        Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput) => Ok(()),
        result => result,
    }
}

fn remove(path: &Path) {
    if let Err(error) = fs::remove_dir_all(path) {
        tracing::debug!("{} stays until the journal is next opened: {error}", path.display());
    }
}

fn check_version(db: &sled::Db, folder: &Path) -> Result<(), JournalError> {
    let value = db.get(VERSION_KEY).map_err(|it| explain(it, folder))?;
    let found = value.and_then(|it| str::from_utf8(&it).ok()?.parse().ok());
    match found.ok_or("it has no format number").damaged_at(folder)? {
        VERSION => Ok(()),
        ..VERSION => Err("its format is of no release").damaged_at(folder),
        found => Err(JournalError::Newer { path: folder.to_owned(), found, known: VERSION }),
    }
}

fn explain(error: sled::Error, folder: &Path) -> JournalError {
    let path = folder.to_owned();
    match error {
        sled::Error::Io(error) => JournalError::Io { path, why: error.to_string() },
        sled::Error::Corruption { .. } | sled::Error::Unsupported(_) => {
            JournalError::Damaged { path, why: error.to_string() }
        }
        other => JournalError::Io { path, why: other.to_string() },
    }
}

/// Whether no process has this journal open.
pub fn is_unused(folder: &Path) -> bool {
    !folder.exists() || Lock::take(folder).is_ok()
}

/// sled's own lock would lapse whenever there is no database.
struct Lock(File);

impl Lock {
    fn take(folder: &Path) -> Result<Self, JournalError> {
        let file =
            File::options().create(true).append(true).open(folder.join("lock")).at(folder)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(JournalError::Locked(folder.to_owned())),
            result => result.map(|()| Self(file)).at(folder),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that has not reached its `exec` shares the file.
        let _ = self.0.unlock();
    }
}
