//! Many small values in few files, shared among processes without locks.
//!
//! Each writer appends to a pack of its own, and readers scan the tails of the open packs. When a
//! pack is full or its writer ends, its entries go into an index file and the pack is closed.

mod appender;
mod catalog;
mod folder;
mod format;
mod index;
mod merge;
mod prune;
mod repair;

use std::{
    collections::{HashMap, HashSet},
    fmt,
    path::Path,
    time::{Instant, UNIX_EPOCH},
};

use archsweep_model::Digest;
use parking_lot::{Mutex, RwLock};

use crate::{
    Result, StoreError,
    files::{
        Durability, {self},
    },
    packs::{
        appender::{Appender, Record},
        catalog::Catalog,
        folder::Folder,
        format::Entry,
    },
};

/// The packs that one call has claimed, and whether each was there.
pub(crate) type Claimed = HashMap<u64, bool>;

pub(crate) struct Packs {
    folder: Folder,
    catalog: RwLock<Catalog>,
    /// Apart from the catalog, so that no lookup waits for a write.
    appender: Mutex<Option<Appender>>,
    /// When the last whole refresh began.
    refreshed: Mutex<Option<Instant>>,
}

impl Packs {
    pub fn open(root: &Path, durability: Durability) -> Result<Self> {
        let folder = Folder::create(root, durability)?;
        let mut catalog = Catalog::default();
        catalog.refresh(&folder)?;
        catalog.restore_index(&folder)?;
        if let Err(error) = repair::close_abandoned(&folder) {
            tracing::debug!("abandoned packs stay open: {error}");
        }
        let (appender, refreshed) = (Mutex::default(), Mutex::default());
        Ok(Self { folder, catalog: RwLock::new(catalog), appender, refreshed })
    }

    /// Picks up what other processes have written, closed or found corrupt.
    pub fn refresh(&self) -> Result<()> {
        // Callers that wait together share one: a whole fleet asks at once.
        let asked = Instant::now();
        let mut refreshed = self.refreshed.lock();
        if refreshed.is_none_or(|began| began <= asked) {
            let began = Instant::now();
            self.catalog.write().refresh(&self.folder)?;
            *refreshed = Some(began);
        }
        Ok(())
    }

    pub fn refresh_or_warn(&self) {
        if let Err(error) = self.refresh() {
            tracing::warn!("{error}");
        }
    }

    /// Whether the key is there as of the last refresh. If so, pruning spares it for now.
    pub fn claim(&self, key: Digest, claimed: &mut Claimed) -> bool {
        self.claim_all(&self.find(key), claimed)
    }

    fn claim_all(&self, entries: &[Entry], claimed: &mut Claimed) -> bool {
        let mut is_there = false;
        for &Entry { pack, .. } in entries {
            is_there |= *claimed.entry(pack).or_insert_with(|| self.folder.claim(pack));
        }
        is_there
    }

    /// As of the last refresh.
    pub fn size(&self, key: Digest) -> Option<u64> {
        self.find(key).first().map(|entry| entry.length.into())
    }

    /// The newest sound value, as of the last refresh. An error if there are only unsound ones.
    pub fn get(&self, key: Digest) -> Result<Option<Vec<u8>>> {
        self.first_sound(&self.find(key))
    }

    /// Writes those values that are not there already, with at most one sync.
    pub fn put_all(&self, values: &[(Digest, &[u8])]) -> Result<()> {
        let now = UNIX_EPOCH.elapsed().map_or(0, |it| it.as_micros() as u64);
        let (mut seen, mut claimed) = (HashSet::new(), Claimed::new());
        let mut records = Vec::new();
        for &(key, value) in values.iter().filter(|it| seen.insert(it.0)) {
            let known = self.find(key);
            // Reading it back means that putting a value always mends a corrupt copy.
            if !self.claim_all(&known, &mut claimed)
                || !self.first_sound(&known).is_ok_and(|it| it.as_deref() == Some(value))
            {
                let stamp = known.first().map_or(now, |it| now.max(it.stamp.saturating_add(1)));
                records.push(Record { key, stamp, value });
            }
        }
        if records.is_empty() { Ok(()) } else { self.append(&records) }
    }

    fn append(&self, records: &[Record]) -> Result<()> {
        let mut slot = self.appender.lock();
        loop {
            if let Some(spent) = slot.take_if(|it| it.is_spent()) {
                spent.close(&self.folder);
                self.refresh_or_warn();
            }
            let mut appender = slot.take().map_or_else(|| self.new_appender(), Ok)?;
            let pack = appender.pack;
            match appender.append(&self.folder, records) {
                Ok(Some(entries)) => {
                    self.catalog.write().add_own(pack, entries);
                    *slot = Some(appender);
                    return Ok(());
                }
                Ok(None) => appender.close(&self.folder),
                Err(error) => {
                    appender.abandon();
                    return Err(error);
                }
            }
        }
    }

    fn new_appender(&self) -> Result<Appender> {
        let pack = files::unique_number();
        self.catalog.write().own = Some(pack);
        Appender::create(&self.folder, pack)
    }

    fn find(&self, key: Digest) -> Vec<Entry> {
        let (found, unreadable) = self.catalog.read().find(key);
        if unreadable.is_empty() {
            return found;
        }
        let mut catalog = self.catalog.write();
        if let Err(error) = catalog.recover(&self.folder, &unreadable, key) {
            tracing::warn!("{error}");
        }
        catalog.find(key).0
    }

    fn first_sound(&self, entries: &[Entry]) -> Result<Option<Vec<u8>>> {
        let mut outcome = Ok(None);
        for entry in entries {
            outcome = self.folder.read(entry).map(Some);
            match outcome {
                Ok(_) => break,
                Err(StoreError::Corrupt { .. }) => {
                    self.catalog.write().condemn(entry);
                    if let Err(error) = self.folder.mark_corrupt(entry) {
                        tracing::warn!("{error}");
                    }
                }
                Err(_) => {}
            }
        }
        outcome
    }
}

impl Drop for Packs {
    fn drop(&mut self) {
        if let Some(appender) = self.appender.get_mut().take() {
            appender.close(&self.folder);
        }
    }
}

impl fmt::Debug for Packs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packs").field("folder", &self.folder).finish_non_exhaustive()
    }
}
