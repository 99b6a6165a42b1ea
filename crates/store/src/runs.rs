//! The sealed runs of a home, one file each.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use archsweep_model::{Run, Summary};

use crate::{
    Result, StoreError, error::At, files, files::Durability::Synced, run_id::is_run_id, sealed,
};

const SUFFIX: &str = ".run.zst";
const CANDIDATES_NAMED: usize = 10;

#[derive(Debug, Clone)]
pub struct Runs {
    folder: PathBuf,
}

impl Runs {
    pub fn open(folder: &Path) -> Result<Self> {
        Synced.create_folder(folder)?;
        Ok(Self { folder: folder.to_owned() })
    }

    /// Stores a run under its id, durably. Sealing it again replaces it.
    pub fn seal(&self, run: &Run) -> Result<()> {
        let id = &run.summary.id;
        if !is_run_id(id) {
            return Err(StoreError::BadRunId(id.clone()));
        }
        files::sweep_partials(&self.folder);
        let path = self.path(id);
        let mut partial = files::partial_in(&self.folder)?;
        sealed::encode(run, partial.as_file_mut()).map_err(|it| in_file(it, "write", &path))?;
        Synced.publish(partial, &path)
    }

    /// Oldest first. A file whose summary cannot be read is left out, with a warning.
    pub fn list(&self) -> Result<Vec<Summary>> {
        let mut summaries = Vec::new();
        for id in self.ids()? {
            match self.summary(&id) {
                Ok(summary) => summaries.push(summary),
                Err(error) => tracing::warn!("{error}"),
            }
        }
        summaries.sort_by_key(|summary| summary.started_ms);
        Ok(summaries)
    }

    /// The id that a selector means: an id, the start of one, or `latest`, in any letter case.
    pub fn resolve(&self, selector: &str) -> Result<String> {
        let wanted = selector.trim().to_ascii_lowercase();
        let mut ids = self.ids()?;
        if wanted == "latest" {
            return self.latest(ids);
        }
        ids.retain(|id| !wanted.is_empty() && id.to_ascii_lowercase().starts_with(&wanted));
        if let Some(whole) = ids.iter().find(|id| id.len() == wanted.len()) {
            return Ok(whole.clone());
        }
        match ids.len() {
            0 => Err(StoreError::NoSuchRun(selector.to_owned())),
            1 => Ok(ids.remove(0)),
            count => Err(StoreError::Ambiguous {
                selector: selector.to_owned(),
                count,
                newest: ids.into_iter().rev().take(CANDIDATES_NAMED).collect(),
            }),
        }
    }

    pub fn load(&self, id: &str) -> Result<Run> {
        self.read(id, sealed::decode)
    }

    /// Reads only the start of the run's file.
    pub fn summary(&self, id: &str) -> Result<Summary> {
        self.read(id, sealed::decode_summary)
    }

    /// Always directly within the folder, whatever `id` holds.
    pub fn path(&self, id: &str) -> PathBuf {
        let name = if is_run_id(id) { id } else { "" };
        self.folder.join(format!("{name}{SUFFIX}"))
    }

    /// An older run must not pass for the latest because that one is damaged, so the greatest id
    /// wins if its file cannot be read, and loading it then says why.
    fn latest(&self, mut ids: Vec<String>) -> Result<String> {
        let greatest = ids.pop().ok_or(StoreError::NoRuns)?;
        let Ok(summary) = self.summary(&greatest) else { return Ok(greatest) };
        let others =
            ids.into_iter().filter_map(|id| Some((self.summary(&id).ok()?.started_ms, id)));
        Ok(others.fold((summary.started_ms, greatest), Ord::max).1)
    }

    /// Sorted. No file is opened.
    pub fn ids(&self) -> Result<Vec<String>> {
        let names = files::names_in(&self.folder)?;
        let stems = names.iter().filter_map(|name| name.strip_suffix(SUFFIX));
        let mut ids: Vec<_> = stems.filter(|id| is_run_id(id)).map(str::to_owned).collect();
        ids.sort();
        Ok(ids)
    }

    fn read<T>(&self, id: &str, decode: fn(&mut dyn Read) -> Result<T>) -> Result<T> {
        let path = self.path(id);
        match File::open(&path).at("read", &path) {
            Err(error) if error.is_not_found() => Err(StoreError::NoSuchRun(id.to_owned())),
            file => decode(&mut file?).map_err(|it| in_file(it, "read", &path)),
        }
    }
}

/// Names the file in an error about a stream.
fn in_file(error: StoreError, action: &'static str, path: &Path) -> StoreError {
    match error {
        StoreError::Stream(cause) => StoreError::Io { action, path: path.to_owned(), cause },
        StoreError::Damaged { why, .. } => StoreError::damaged(path, why),
        StoreError::Newer { found, known, .. } => {
            StoreError::Newer { what: path.display().to_string(), found, known }
        }
        other => other,
    }
}
