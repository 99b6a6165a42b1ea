//! Which runs are live, and what that means for the database.
//!
//! A run is live while its `Submitted` record exists. Dropping it removes that one record; the
//! rest is litter, swept a little at a time so that other runs' writes do not wait for it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

use archsweep_scheduler::Entry;

use super::{
    JournalError,
    database::Database,
    error::At,
    record::{
        Decoder, Encoder, {self},
    },
};

const SWEPT_AT_ONCE: usize = 1024;

pub struct Ledger {
    database: Database,
    live: HashMap<Arc<str>, Encoder>,
    litter: BTreeSet<Arc<str>>,
}

impl Ledger {
    pub fn open(folder: &Path) -> Result<(Self, Vec<Entry>), JournalError> {
        let database = Database::open(folder)?;
        let mut ledger = Self { database, live: HashMap::new(), litter: BTreeSet::new() };
        let (mut entries, mut decoder) = (Vec::new(), Decoder::default());
        for pair in ledger.database.scan(record::RUNS) {
            let (key, value) = pair?;
            decoder.read(&key, &value).damaged_at(folder)?;
        }
        for (run, live) in decoder.runs() {
            if let Some((own, encoder)) = live {
                entries.extend(own);
                ledger.live.insert(run, encoder);
            } else {
                ledger.litter.insert(run);
            }
        }
        ledger.discard_if_idle()?;
        Ok((ledger, entries))
    }

    /// Atomic, and durable on return.
    pub fn commit(&mut self, entries: Vec<Entry>) -> Result<(), JournalError> {
        // `None` removes a key.
        let mut changes = BTreeMap::new();
        for entry in entries {
            let run = entry.run();
            // A hunt's step is never live here. Its blobs do not outlast the coordinator, and its
            // client sends it again.
            if matches!(&entry, Entry::Submitted { suite, .. } if !suite.is_search())
                && !self.live.contains_key(run)
            {
                if self.litter.remove(run) {
                    self.remove_all(run, &mut changes)?;
                }
                self.live.insert(run.clone(), Encoder::default());
            }
            let Some(encoder) = self.live.get_mut(run) else { continue };
            encoder.write(&entry, &mut changes).at(self.database.folder())?;
            if matches!(entry, Entry::Dropped { .. }) {
                self.live.remove(run);
                self.litter.insert(run.clone());
            }
        }
        for (run, encoder) in &mut self.live {
            encoder.end_group(run, &mut changes).at(self.database.folder())?;
        }
        if self.live.is_empty() { self.discard_if_idle() } else { self.database.commit(changes) }
    }

    pub fn has_litter(&self) -> bool {
        !self.litter.is_empty()
    }

    pub fn sweep(&mut self) -> Result<(), JournalError> {
        let Some(run) = self.litter.first() else { return Ok(()) };
        if self.database.remove_some(&record::prefix(run), SWEPT_AT_ONCE)? < SWEPT_AT_ONCE {
            self.litter.pop_first();
        }
        Ok(())
    }

    /// A run that takes the id of a dropped one must not inherit its records.
    fn remove_all(&self, run: &str, changes: &mut record::Changes) -> Result<(), JournalError> {
        let prefix = record::prefix(run);
        changes.retain(|key, _| !key.starts_with(&prefix));
        for pair in self.database.scan(&prefix) {
            changes.insert(pair?.0.to_vec(), None);
        }
        Ok(())
    }

    /// Deleting keys gives no disk space back; deleting the database does.
    fn discard_if_idle(&mut self) -> Result<(), JournalError> {
        if self.live.is_empty() {
            self.litter.clear();
            self.database.discard()?;
        }
        Ok(())
    }
}
