//! Holds what a home merely caches to a size, by dropping what was used longest ago.
//!
//! That is the build cache, and the blobs that no stored run names. A file's date is its last use,
//! so what unfinished work needs is newer than that work's start.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use crate::{
    Home, Result,
    claims::{self, RENEW_AFTER},
    error::At,
    files,
    retention::{GRACE, digests_in},
};

const DEFAULT_BYTES: u64 = 20 << 30;
const HOLDS: &str = "blobs/holds";
/// Looking costs a listing of all large blobs.
const LOOKS_APART: Duration = Duration::from_secs(600);
/// Starts the name of a local run's journal, which is made as the run starts.
pub const LOCAL_JOURNAL: &str = "local-";
/// A file in a journal's database. It is written with the first live run, and goes with the last.
pub const DATABASE_MARK: &str = "ready";
/// A local run's journal that is older than this was left by a killed process.
const LONGEST_LOCAL_RUN: Duration = Duration::from_secs(30 * 24 * 3600);

/// When a file was last used, and the bytes that dropping its spare contents frees.
pub(crate) type Spare = (SystemTime, u64);

/// Tells every process that shares a home since when this one's jobs have been going.
pub struct Hold(PathBuf);

impl Hold {
    /// Spares all that was used from `since` on. It lapses unless it is renewed within a day.
    pub fn renew(&self, since: SystemTime) -> Result<()> {
        let seconds = since.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let folder = self.0.parent().unwrap_or(&self.0);
        files::Durability::Unsynced.create_folder(folder)?;
        let mut partial = files::partial_in(folder)?;
        std::io::Write::write_all(&mut partial, seconds.to_string().as_bytes())
            .at("write", &self.0)?;
        files::Durability::Unsynced.publish(partial, &self.0)
    }

    pub fn release(&self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.release();
    }
}

/// What the last look found, so that stored runs are read only when the rest may be too large.
#[derive(Default)]
struct Look {
    limit: u64,
    runs: u64,
    /// What cannot be dropped while those runs are stored.
    kept_bytes: u64,
}

impl Home {
    /// It holds nothing until it is renewed.
    pub fn hold(&self) -> Hold {
        Hold(self.path().join(HOLDS).join(format!("{:016x}", files::unique_number())))
    }

    /// The default is 20 GiB, or a quarter of a smaller file system.
    pub fn cache_limit(&self, chosen: Option<u64>) -> u64 {
        let disk =
            rustix::fs::statvfs(self.path()).map(|it| it.f_blocks.saturating_mul(it.f_frsize));
        let part = disk.ok().filter(|&it| it > 0).map_or(u64::MAX, |it| it / 4);
        chosen.unwrap_or(DEFAULT_BYTES.min(part))
    }

    /// Gives the bytes freed. It does nothing if any process has looked in the last ten minutes.
    ///
    /// If a run cannot be read, what it needs is unknown: only the build cache is trimmed.
    pub fn trim(&self, limit: u64) -> Result<u64> {
        let (blobs, cache, runs) = (self.blobs()?, self.build_cache()?, self.runs()?);
        let note = self.path().join("build-cache/trimmed");
        let last = read_look(&note).filter(|it| it.limit == limit);
        let age = date(&note).and_then(|it| it.elapsed().ok());
        if last.is_some() && age.is_some_and(|it| it < LOOKS_APART) {
            return Ok(0);
        }
        // Before the runs are listed, so that one which is sealed meanwhile counts either way.
        let in_use_since = self.busy_since()? - GRACE;
        // Arrays that a killed agent had on their way.
        let is_left =
            |it: &&PathBuf| it.metadata().is_ok_and(|it| it.is_file() && files::is_abandoned(&it));
        for path in entries(blobs.scratch())?.iter().filter(is_left) {
            claims::remove_if_unclaimed(path, in_use_since)?;
        }
        let ids = runs.ids()?;
        let last = last.filter(|it| it.runs <= ids.len() as u64).unwrap_or_default();
        // A full disk refuses the note, and needs the rest all the more.
        let write_look = |kept| drop(fs::write(&note, format!("{limit} {} {kept}", ids.len())));
        write_look(last.kept_bytes);
        let (all_blobs, mut spare) = (bytes_of(&blobs.spare(None)?), cache.spare()?);
        if all_blobs.saturating_sub(last.kept_bytes) + bytes_of(&spare) <= limit {
            return Ok(0);
        }

        let needed = ids.iter().try_fold(HashSet::new(), |mut needed, id| {
            let path = runs.path(id);
            needed.extend(digests_in(&path).at("read", &path)?);
            Result::Ok(needed)
        });
        if let Ok(needed) = &needed {
            let of_blobs = blobs.spare(Some(needed))?;
            write_look(all_blobs.saturating_sub(bytes_of(&of_blobs)));
            spare.extend(of_blobs);
        }
        let Some(newest) = newest_to_drop(spare, limit) else { return needed.map(|_| 0) };
        let cutoff = in_use_since.min(newest + RENEW_AFTER + Duration::from_nanos(1));
        let freed = cache.prune(cutoff)?;
        Ok(freed + blobs.prune(&needed?, cutoff)?)
    }

    /// When each of the runs started that processes may have going by themselves in this home.
    pub fn local_runs(&self) -> impl Iterator<Item = SystemTime> {
        let journals = fs::read_dir(self.journals()).into_iter().flatten().flatten();
        let local =
            journals.filter(|it| it.file_name().to_string_lossy().starts_with(LOCAL_JOURNAL));
        let starts = local.filter_map(|entry| date(&entry.path()));
        starts.filter(|start| start.elapsed().is_ok_and(|age| age < LONGEST_LOCAL_RUN))
    }

    /// The start of the oldest unfinished run or job, or else the present.
    fn busy_since(&self) -> Result<SystemTime> {
        let mut starts = Vec::from_iter(self.local_runs());
        for journal in entries(&self.journals())?.into_iter().filter(|it| it.is_dir()) {
            starts.extend(entries(&journal)?.iter().filter_map(|it| date(&it.join(DATABASE_MARK))));
        }
        for hold in entries(&self.path().join(HOLDS))? {
            if hold.metadata().is_ok_and(|it| files::is_abandoned(&it)) {
                let _ = fs::remove_file(hold);
            } else if let Ok(Ok(seconds)) = fs::read_to_string(hold).map(|it| it.parse()) {
                starts.extend(UNIX_EPOCH.checked_add(Duration::from_secs(seconds)));
            }
        }
        Ok(starts.into_iter().fold(SystemTime::now(), Ord::min))
    }
}

/// The last use of the newest file that must go. A tenth more goes, so that the next time is not soon.
fn newest_to_drop(mut spare: Vec<Spare>, limit: u64) -> Option<SystemTime> {
    let mut left = Some(bytes_of(&spare)).filter(|&all| all > limit)?;
    spare.sort();
    let last = spare.into_iter().find(|(_, bytes)| {
        left -= bytes;
        left <= limit - limit / 10
    });
    last.map(|it| it.0)
}

fn bytes_of(spare: &[Spare]) -> u64 {
    spare.iter().map(|it| it.1).sum()
}

fn read_look(path: &Path) -> Option<Look> {
    let text = fs::read_to_string(path).ok()?;
    let mut numbers = text.split(' ').map(|it| it.parse().ok());
    Some(Look { limit: numbers.next()??, runs: numbers.next()??, kept_bytes: numbers.next()?? })
}

fn date(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// None if there is no such folder.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    match files::names_in(folder) {
        Err(error) if error.is_not_found() => Ok(Vec::new()),
        names => Ok(names?.iter().map(|it| folder.join(it)).collect()),
    }
}
