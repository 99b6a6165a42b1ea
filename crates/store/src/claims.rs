//! Whoever counts on a stored blob renews its file's date, and pruning spares files that are new.
//! That protects live runs across restarts and processes, with no list of what they use.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

use parking_lot::RwLock;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};

use crate::{Result, error::At};

/// A newer date is left as it is, so that most claims only read.
pub(crate) const RENEW_AFTER: Duration = Duration::from_secs(600);

/// Keeps this process's claims from falling between a look at the date and the removal.
static REMOVING: RwLock<()> = RwLock::new(());

/// Whether the file is there.
pub(crate) fn claim(path: &Path) -> bool {
    let _no_removal = REMOVING.read();
    let Some(file) = path.metadata().ok().filter(fs::Metadata::is_file) else { return false };
    if file.modified().is_ok_and(|date| date.elapsed().is_ok_and(|age| age > RENEW_AFTER)) {
        // Unlike a given date, "now" may be set by anyone who may write. A read-only home refuses.
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let dates = Timestamps { last_access: now, last_modification: now };
        let _ = utimensat(CWD, path, &dates, AtFlags::empty());
    }
    true
}

/// When a file was last claimed or written, and its size.
pub(crate) fn last_use(path: &Path) -> Option<(SystemTime, u64)> {
    let file = path.metadata().ok()?;
    Some((file.modified().ok()?, file.len()))
}

pub(crate) fn size_if_unclaimed(path: &Path, cutoff: SystemTime) -> Option<u64> {
    last_use(path).filter(|(date, _)| *date + RENEW_AFTER < cutoff).map(|it| it.1)
}

/// Gives the bytes freed.
pub(crate) fn remove_if_unclaimed(path: &Path, cutoff: SystemTime) -> Result<u64> {
    let _no_claim = REMOVING.write();
    let Some(size) = size_if_unclaimed(path, cutoff) else { return Ok(0) };
    match fs::remove_file(path).at("remove", path) {
        // Another process was pruning too.
        Err(error) if error.is_not_found() => Ok(0),
        removed => removed.map(|()| size),
    }
}
