//! Removes old runs, and then the blobs that no kept or live run needs.

use std::{
    cmp::Reverse,
    collections::HashSet,
    fs::{
        File, {self},
    },
    io::{
        BufRead, BufReader, {self},
    },
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use archsweep_model::Digest;

use crate::{Home, Result, StoreError, error::At, files::Durability::Synced};

/// Time for a client to fetch the run that has just ended, or to submit the files it has sent.
pub(crate) const GRACE: Duration = Duration::from_secs(3600);

/// With neither limit, every run is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Retention {
    /// Since a run's end.
    pub max_age: Option<Duration>,
    /// Of the kept runs and the blobs that they need.
    pub max_bytes: Option<u64>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    pub runs: Vec<String>,
    pub bytes: u64,
}

impl Retention {
    /// `live_since` is the start of the oldest run that is not sealed, or else the present.
    ///
    /// If a run cannot be read, what it needs is unknown: no blob is removed, and it is an error.
    pub fn apply(&self, home: &Home, live_since: SystemTime) -> Result<Pruned> {
        let (runs, blobs) = (home.runs()?, home.blobs()?);
        let mut unreadable = None;
        let mut note = |error: StoreError| unreadable = Some(error);
        let mut ended = Vec::new();
        for id in runs.ids()? {
            let summary = runs.summary(&id).map_err(&mut note);
            ended.extend(summary.map(|summary| (Reverse(summary.finished_ms), id)));
        }
        ended.sort();

        let (mut needed, mut total, mut pruned) = (HashSet::new(), 0, Pruned::default());
        let is_over = |total| self.max_bytes.is_some_and(|most| total > most);
        blobs.refresh()?;
        for (place, (Reverse(finished_ms), id)) in ended.into_iter().enumerate() {
            let age = UNIX_EPOCH.elapsed().unwrap_or_default();
            let age = age.saturating_sub(Duration::from_millis(finished_ms));
            let (path, is_spared) = (runs.path(&id), place == 0 || age < GRACE);
            let size = path.metadata().at("read", &path)?.len();
            if is_spared || !(is_over(total) || self.max_age.is_some_and(|most| age > most)) {
                let named = digests_in(&path).at("read", &path).map_err(&mut note);
                let mut named = named.unwrap_or_default();
                named.retain(|digest| !needed.contains(digest));
                total += size + named.iter().filter_map(|&it| blobs.size(it)).sum::<u64>();
                if is_spared || !is_over(total) {
                    needed.extend(named);
                    continue;
                }
            }
            // Durably, or a power cut could bring back a run whose blobs are gone.
            fs::remove_file(&path).at("remove", &path)?;
            Synced.sync_name(&path)?;
            tracing::info!(run = id, "run removed");
            pruned.runs.push(id);
            pruned.bytes += size;
        }
        if let Some(error) = unreadable {
            return Err(error);
        }
        pruned.bytes += blobs.prune(&needed, live_since - GRACE)?;
        Ok(pruned)
    }
}

/// Every text in a sealed run that spells a digest, so that no new field can be overlooked.
pub(crate) fn digests_in(path: &Path) -> io::Result<HashSet<Digest>> {
    // In MessagePack, these two bytes start a text of 64.
    const SHORT_TEXT: u8 = 0xd9;
    const LENGTH: u8 = 64;
    let mut input = BufReader::with_capacity(1 << 16, zstd::Decoder::new(File::open(path)?)?);
    let (mut found, mut piece) = (HashSet::new(), Vec::new());
    while input.read_until(SHORT_TEXT, &mut piece)? > 0 {
        let text = piece.strip_prefix(&[LENGTH]).and_then(|rest| rest.get(..LENGTH.into()));
        found.extend(text.and_then(|text| str::from_utf8(text).ok()?.parse::<Digest>().ok()));
        piece.clear();
    }
    Ok(found)
}
