//! Temporary folders that other users cannot read, and that a later process removes if their own is killed.
//!
//! A folder is in use while it is locked. Machines may share `TMPDIR` and not see each other's
//! locks, so each folder bears its machine's mark, and only that machine removes it.

use std::{
    env,
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use archsweep_model::Digest;

use crate::folder::remove;

/// Short, since a socket's path is made from it.
pub(crate) static MACHINE: LazyLock<String> = LazyLock::new(|| {
    format!("archsweep-{:.6}-", Digest::of(rustix::system::uname().nodename().to_bytes()))
});

/// Removed when dropped.
#[derive(Debug)]
pub struct TemporaryFolder {
    path: PathBuf,
    _lock: File,
}

impl TemporaryFolder {
    pub fn within(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(&*MACHINE).permissions(Permissions::from_mode(0o700));
        loop {
            let path = builder.tempdir_in(parent)?.keep();
            // Until it is locked, another process may take it for abandoned.
            let locked = File::open(&path).and_then(|lock| {
                // Where there are no locks, nothing is ever taken for abandoned.
                let _ = lock.lock_shared();
                fs::metadata(&path).map(|_| lock)
            });
            match locked {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                locked => return Ok(Self { path, _lock: locked? }),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// Removes what this user's killed processes left in `TMPDIR`.
pub fn remove_abandoned() {
    remove_abandoned_in(&env::temp_dir());
    crate::folder::remove_abandoned();
}

/// For folders that were made by [`TemporaryFolder::within`].
pub fn remove_abandoned_in(parent: &Path) {
    let is_ours =
        |it: &Path| it.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&*MACHINE));
    remove_unlocked(parent, is_ours);
}

pub(crate) fn remove_unlocked(parent: &Path, is_ours: impl Fn(&Path) -> bool) {
    let user = rustix::process::geteuid().as_raw();
    let own_folder =
        |it: &Path| it.symlink_metadata().ok().filter(|it| it.is_dir() && it.uid() == user);
    let paths = fs::read_dir(parent).into_iter().flatten().flatten().map(|it| it.path());
    for path in paths.filter(|it| is_ours(it) && own_folder(it).is_some()) {
        // The name may have gone to a new folder since it was opened.
        if let Ok(lock) = File::open(&path)
            && lock.try_lock().is_ok()
            && lock
                .metadata()
                .ok()
                .zip(own_folder(&path))
                .is_some_and(|it| it.0.ino() == it.1.ino())
        {
            remove(&path);
        }
    }
}

#[test]
fn only_this_machines_unlocked_folders_are_removed() {
    let parent = tempfile::tempdir().unwrap();
    let live = TemporaryFolder::within(parent.path()).unwrap();
    let names =
        [&*format!("{}killed", *MACHINE), "archsweep-0a0b0c-elsewhere", "archsweep-old", "other"]
            .map(|it| parent.path().join(it));
    names.iter().for_each(|it| fs::create_dir_all(it.join("within")).unwrap());
    std::os::unix::fs::symlink(&names[3], parent.path().join(format!("{}link", *MACHINE))).unwrap();
    remove_abandoned_in(parent.path());
    assert_eq!(names.map(|it| it.join("within").exists()), [false, true, true, true]);
    assert_eq!(live.path().metadata().unwrap().mode() & 0o777, 0o700);
}
