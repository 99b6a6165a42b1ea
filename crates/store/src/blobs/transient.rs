//! Blobs that are of use for a moment: those of a hunt's steps, which come by the gigabyte.
//!
//! Each is an unsynced file in a folder that belongs to the process that stored it. So only that
//! process counts on it or removes it, while its workers can read it.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant},
};

use archsweep_model::Digest;
use parking_lot::Mutex;

use crate::{Result, StoreError, error::At, files, files::Durability::Unsynced};

/// Time for a client to submit the files that it has sent, or to fetch a step's arrays.
const GRACE: Duration = Duration::from_secs(10);
const SWEEPS_APART: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Transient {
    root: PathBuf,
    /// It exists only while it has blobs.
    own: PathBuf,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// Each with its size, and when it was last stored or counted on.
    blobs: HashMap<Digest, (u64, Instant)>,
    /// How many began at each time.
    holds: BTreeMap<Instant, usize>,
    has_sweeper: bool,
    /// The other process's folder that had the last blob, and so may well have the next.
    last_other: Option<PathBuf>,
}

/// While it lasts, so does every transient blob that was stored or counted on since just before it.
#[derive(Debug)]
pub struct TransientHold(Arc<Transient>, Instant);

impl Drop for TransientHold {
    fn drop(&mut self) {
        let holds = &mut self.0.state.lock().holds;
        if let Some(others @ 1..) = holds.remove(&self.1).map(|it| it - 1) {
            holds.insert(self.1, others);
        }
    }
}

impl Transient {
    /// Removes what killed processes left.
    pub fn open(root: PathBuf) -> Arc<Self> {
        for folder in folders_in(&root) {
            if folder.metadata().is_ok_and(|it| files::is_abandoned(&it)) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        let own = root.join(format!("{:016x}", files::unique_number()));
        Arc::new(Self { root, own, state: Mutex::default() })
    }

    pub fn hold(self: &Arc<Self>) -> TransientHold {
        let now = Instant::now();
        *self.state.lock().holds.entry(now).or_default() += 1;
        TransientHold(self.clone(), now)
    }

    /// Whether this process has it. If so, it stays for now.
    pub fn claim(&self, digest: Digest) -> bool {
        self.state.lock().blobs.get_mut(&digest).map(|it| it.1 = Instant::now()).is_some()
    }

    pub fn size(&self, digest: Digest) -> Option<u64> {
        self.state.lock().blobs.get(&digest).map(|it| it.0)
    }

    pub fn put(self: &Arc<Self>, digest: Digest, bytes: &[u8], scratch: &Path) -> Result<()> {
        let mut partial = files::partial_in(scratch)?;
        partial.write_all(bytes).at("write in", scratch)?;
        let mut state = self.state.lock();
        if !state.has_sweeper {
            let own = Arc::downgrade(self);
            let sweeper = thread::Builder::new().name("transient".to_owned());
            sweeper.spawn(move || keep_sweeping(&own)).at("start sweeping", &self.own)?;
            state.has_sweeper = true;
        }
        Unsynced.create_folder(&self.own)?;
        Unsynced.publish(partial, &self.own.join(digest.to_string()))?;
        state.blobs.insert(digest, (bytes.len() as u64, Instant::now()));
        Ok(())
    }

    /// Verified, from this process's folder or the one that had the last.
    pub fn read_near(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        if self.claim(digest) {
            let read = read_in(&self.own, digest);
            if !matches!(read, Ok(Some(_))) {
                // It counts as missing, so that it is sent again.
                self.state.lock().remove(&self.own, digest);
            }
            return read;
        }
        let other = self.state.lock().last_other.clone();
        other.map_or(Ok(None), |it| read_in(&it, digest))
    }

    /// Verified, from any process's folder.
    pub fn read_anywhere(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        for folder in folders_in(&self.root) {
            if let Some(bytes) = read_in(&folder, digest)? {
                self.state.lock().last_other = Some(folder);
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }

    /// Whether any blob is left.
    fn sweep(&self, now: Instant) -> bool {
        let is_spent = |state: &State, digest: &Digest| {
            let needed_from = state.holds.keys().next().map_or(now, |it| now.min(*it));
            state.blobs.get(digest).is_some_and(|it| it.1 + GRACE < needed_from)
        };
        let known = Vec::from_iter(self.state.lock().blobs.keys().copied());
        // One at a time, so that nobody waits for them all.
        for digest in known {
            let mut state = self.state.lock();
            if is_spent(&state, &digest) {
                state.remove(&self.own, digest);
            }
        }
        let mut state = self.state.lock();
        state.has_sweeper = !state.blobs.is_empty();
        if !state.has_sweeper {
            let _ = fs::remove_dir_all(&self.own);
        }
        state.has_sweeper
    }
}

impl State {
    fn remove(&mut self, folder: &Path, digest: Digest) {
        self.blobs.remove(&digest);
        let _ = fs::remove_file(folder.join(digest.to_string()));
    }
}

impl Drop for Transient {
    fn drop(&mut self) {
        if self.state.get_mut().has_sweeper {
            let _ = fs::remove_dir_all(&self.own);
        }
    }
}

fn keep_sweeping(transient: &Weak<Transient>) {
    loop {
        thread::sleep(SWEEPS_APART);
        if !transient.upgrade().is_some_and(|it| it.sweep(Instant::now())) {
            return;
        }
    }
}

fn folders_in(root: &Path) -> impl Iterator<Item = PathBuf> {
    files::names_in(root).unwrap_or_default().into_iter().map(|it| root.join(it))
}

fn read_in(folder: &Path, digest: Digest) -> Result<Option<Vec<u8>>> {
    let path = folder.join(digest.to_string());
    match fs::read(&path) {
        Ok(bytes) if Digest::of(&bytes) == digest => Ok(Some(bytes)),
        Ok(_) => Err(StoreError::Corrupt { digest, path }),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).at("read", &path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Blobs;

    #[test]
    fn a_transient_blob_can_be_read_by_all_and_counted_on_by_none_that_lasts() {
        let folder = tempfile::tempdir().unwrap();
        let [blobs, worker] = [(); 2].map(|()| Blobs::open(folder.path()).unwrap());
        let digest = blobs.transient().put(b"a step's source").unwrap();
        assert_eq!(blobs.transient().missing_or_corrupt(&[digest]), []);
        assert_eq!(worker.read(digest).unwrap(), b"a step's source");
        assert_eq!(blobs.missing_or_corrupt(&[digest]), [digest]);
        assert_eq!(worker.transient().missing(&[digest]), [digest]);

        let transient = &blobs.0.transient;
        fs::write(transient.own.join(digest.to_string()), "damaged").unwrap();
        assert!(blobs.read(digest).is_err());
        assert_eq!(blobs.transient().missing(&[digest]), [digest]);

        blobs.transient().put(b"a step's source").unwrap();
        blobs.put(b"a step's source").unwrap();
        assert!(!transient.sweep(Instant::now() + 2 * GRACE));
        assert_eq!(blobs.read(digest).unwrap(), b"a step's source");
    }

    #[test]
    fn it_stays_for_as_long_as_it_is_held() {
        let folder = tempfile::tempdir().unwrap();
        let blobs = Blobs::open(folder.path()).unwrap().transient();
        let (digest, hold) = (blobs.put(b"an image").unwrap(), blobs.hold());
        let (transient, later) = (&blobs.0.transient, Instant::now() + 100 * GRACE);
        assert!(transient.sweep(later) && blobs.read(digest).is_ok());
        drop(hold);
        assert!(!transient.sweep(later) && blobs.read(digest).is_err());
        assert_eq!(folders_in(&transient.root).count(), 0);
    }
}
