//! The folder of a local run's journal. Nothing resumes such a run, so the next one clears up.

use std::{fs, io, path::Path, time::Duration};

use archsweep_coordinator::journal::{LOCAL_PREFIX, is_unused};
use tempfile::TempDir;

/// The journal's own folder, within the one made here.
pub const JOURNAL: &str = "journal";
/// A run that is starting has its folder before its lock.
const STARTING: Duration = Duration::from_secs(60);
/// On some cluster file systems, one machine cannot see the locks of another.
const ELSEWHERE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Makes a folder in `journals`, and removes those that killed runs left there.
pub fn create(journals: &Path) -> io::Result<TempDir> {
    archsweep_store::create_private_folder(journals)?;
    let own = format!("{LOCAL_PREFIX}{}+", gethostname::gethostname().to_string_lossy());
    for entry in fs::read_dir(journals)?.flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        let least = if name.starts_with(&own) { STARTING } else { ELSEWHERE };
        let made = entry.metadata().and_then(|it| it.modified());
        let is_old = made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > least));
        if name.starts_with(LOCAL_PREFIX) && is_old && is_unused(&path.join(JOURNAL)) {
            let _ = fs::remove_dir_all(path);
        }
    }
    TempDir::with_prefix_in(own, journals)
}

#[cfg(test)]
mod tests {
    use std::{fs::File, time::SystemTime};

    use archsweep_coordinator::journal::Journal;

    use super::*;

    #[test]
    fn only_the_folders_of_dead_local_runs_are_removed() {
        let journals = tempfile::tempdir().unwrap();
        let journals = journals.path();
        let [killed, live, starting] = [(); 3].map(|()| create(journals).unwrap().keep());
        let [remote, server] = ["local-elsewhere+a", "coordinator"].map(|it| journals.join(it));
        let open = |folder: &Path| Journal::open(&folder.join(JOURNAL)).unwrap();
        let _held = open(&live);
        drop([&killed, &remote, &server].map(|folder| open(folder)));
        for folder in [&killed, &live, &remote, &server] {
            File::open(folder).unwrap().set_modified(SystemTime::now() - 2 * STARTING).unwrap();
        }
        create(journals).unwrap();
        assert!(!killed.exists());
        assert!([live, starting, remote, server].iter().all(|folder| folder.exists()));
    }
}
