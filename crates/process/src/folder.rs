//! The temporary folder of one build, or of one run of a program.
//!
//! Its path gets into what is built, so it is named after the build. Within a process, those who
//! want one folder take turns. No process waits for another, which may be suspended: it takes the
//! next slot, whose name differs in its last two digits.

use std::{
    collections::BTreeSet,
    env,
    fs::{
        DirBuilder, File, TryLockError, {self},
    },
    io::{
        ErrorKind, {self},
    },
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    process::Command,
    sync::{Condvar, Mutex, PoisonError},
};

use archsweep_model::Digest;

use crate::temporary::{self, MACHINE};

static IN_USE: Mutex<BTreeSet<Digest>> = Mutex::new(BTreeSet::new());
static FREED: Condvar = Condvar::new();

/// At first it holds only the mark of its machine. It is removed when dropped.
pub struct Folder {
    pub path: PathBuf,
    pub slot: u8,
    _lock: File,
    turn: Turn,
}

impl Folder {
    /// The slot `preferred`, unless another process has it.
    pub fn claim(build: Digest, preferred: u8) -> io::Result<Self> {
        let (parent, turn) = (private_folder()?, Turn::wait(build));
        for slot in (0..=u8::MAX).map(|step| preferred.wrapping_add(step)) {
            let path = parent.join(name(turn.0, slot));
            if let Some(lock) = try_claim(&path)? {
                // A process that was killed may have left something.
                fs::read_dir(&path)?.flatten().for_each(|it| remove(&it.path()));
                let folder = Self { path, slot, _lock: lock, turn };
                File::create(folder.path.join(&*MACHINE))?;
                return Ok(folder);
            }
        }
        Err(io::Error::other("too many processes on this machine are using the same build"))
    }

    pub fn name_in(&self, slot: u8) -> String {
        name(self.turn.0, slot)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn name(build: Digest, slot: u8) -> String {
    format!("{build:.22}{slot:02x}")
}

fn try_claim(path: &Path) -> io::Result<Option<File>> {
    loop {
        fs::create_dir_all(path)?;
        // Its last holder removes it, perhaps after it was opened here.
        let attempt = || {
            let lock = File::open(path)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                result => result?,
            }
            // From here on it is shared with the keeper, and still bars every other claim.
            match lock.try_lock_shared() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                result => result?,
            }
            let is_there = lock.metadata()?.ino() == fs::metadata(path)?.ino();
            if is_there { Ok(Some(lock)) } else { Err(ErrorKind::NotFound.into()) }
        };
        match attempt() {
            Err::<_, io::Error>(error) if error.kind() == ErrorKind::NotFound => {}
            result => return result,
        }
    }
}

pub(crate) fn remove_abandoned() {
    if all_folders().is_ok_and(|it| it.exists())
        && let Ok(parent) = private_folder()
    {
        temporary::remove_unlocked(&parent, |it| it.join(&*MACHINE).exists());
    }
}

/// Keeps a claimed folder from other processes, even if the one that claimed it dies.
pub(crate) fn share(path: &Path) -> io::Result<File> {
    let lock = File::open(path)?;
    lock.try_lock_shared()?;
    Ok(lock)
}

/// Also where a program has left a folder that its owner cannot write to.
pub fn remove(path: &Path) {
    match fs::remove_dir_all(path).map_err(|it| it.kind()) {
        Err(ErrorKind::NotADirectory) => _ = fs::remove_file(path),
        Err(ErrorKind::PermissionDenied) => {
            let _ = Command::new("chmod").args(["-R", "u+rwx"]).arg(path).output();
            let _ = fs::remove_dir_all(path);
        }
        _ => {}
    }
}

fn all_folders() -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    Ok(env::temp_dir().canonicalize()?.join(format!("archsweep-builds-{user}")))
}

/// Its name can be guessed, so it is used only if it is this user's alone.
fn private_folder() -> io::Result<PathBuf> {
    let (user, folder) = (rustix::process::geteuid().as_raw(), all_folders()?);
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = fs::symlink_metadata(&folder)?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("others can write to {}", folder.display())));
    }
    Ok(folder)
}

struct Turn(Digest);

impl Turn {
    fn wait(build: Digest) -> Self {
        let in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        drop(FREED.wait_while(in_use, |it| !it.insert(build)));
        Self(build)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        IN_USE.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
        FREED.notify_all();
    }
}
