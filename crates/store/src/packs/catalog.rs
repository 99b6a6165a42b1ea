//! What this process knows of the packs: open ones in memory, closed ones through index files.

use std::collections::{BTreeSet, HashMap, HashSet};

use archsweep_model::Digest;

use super::{
    folder::{
        Cursor, Folder, {self},
    },
    format::Entry,
    index::{
        Index, {self},
    },
    repair,
};
use crate::{Result, StoreError, files};

/// How often to list the index files again when merges keep replacing them.
const LISTINGS: usize = 16;

#[derive(Debug, Default)]
pub struct Catalog {
    /// The entries that no index file is known to hold.
    recent: BTreeSet<Entry>,
    /// The open packs that `recent` covers.
    cursors: HashMap<u64, Cursor>,
    /// The pack that this process writes, which it need not scan.
    pub own: Option<u64>,
    indexes: HashMap<String, Index>,
    /// Damaged index files that could not be replaced on disk. `recent` stands in for them.
    given_up: HashSet<String>,
    /// The pack and offset of each record that was found corrupt.
    corrupt: HashSet<(u64, u64)>,
}

impl Catalog {
    /// A key's entries, newest first, and the index files that could not be asked.
    pub fn find(&self, key: Digest) -> (Vec<Entry>, Vec<String>) {
        let least = Entry { key, stamp: 0, pack: 0, offset: 0, length: 0 };
        let mut found: Vec<_> =
            self.recent.range(least..).take_while(|it| it.key == key).copied().collect();
        let mut unreadable = Vec::new();
        for (name, index) in &self.indexes {
            match index.find(key) {
                Ok(entries) => found.extend(entries),
                Err(_) => unreadable.push(name.clone()),
            }
        }
        found.retain(|entry| !self.corrupt.contains(&(entry.pack, entry.offset)));
        found.sort_unstable_by(|a, b| b.cmp(a));
        found.dedup();
        (found, unreadable)
    }

    pub fn add_own(&mut self, pack: u64, entries: &[Entry]) {
        self.cursors.entry(pack).or_default();
        self.recent.extend(entries);
    }

    pub fn condemn(&mut self, entry: &Entry) {
        self.corrupt.insert((entry.pack, entry.offset));
    }

    /// Catches up with the folder. One unreadable file is an error, but hides no other.
    pub fn refresh(&mut self, folder: &Folder) -> Result<()> {
        // Open packs come first: one that is closed meanwhile is in the index by then.
        let open: HashSet<_> = folder::packs_in(&folder.open)?.into_iter().collect();
        let mut scanned = Ok(());
        for &pack in open.iter().filter(|&&pack| Some(pack) != self.own) {
            match folder.scan(pack, self.cursors.entry(pack).or_default()) {
                Ok(entries) => self.recent.extend(entries),
                Err(error) if error.is_not_found() => {}
                Err(error) => scanned = Err(error),
            }
        }
        self.list_indexes(folder)?;
        let closed: HashSet<_> =
            self.cursors.extract_if(|pack, _| !open.contains(pack)).map(|it| it.0).collect();
        if !closed.is_empty() {
            self.recent.retain(|entry| !closed.contains(&entry.pack));
        }
        scanned
    }

    /// Deals with index files in which a lookup failed. On NFS, a merge elsewhere causes that too.
    pub fn recover(&mut self, folder: &Folder, unreadable: &[String], key: Digest) -> Result<()> {
        for name in unreadable {
            if let Some(index) = self.indexes.remove(name)
                && let Err(damage @ StoreError::Damaged { .. }) = index.find(key)
            {
                self.replace(folder, name, &damage)?;
            }
        }
        self.list_indexes(folder)
    }

    /// Makes the index again if its files were deleted.
    pub fn restore_index(&mut self, folder: &Folder) -> Result<()> {
        if self.indexes.is_empty() && self.given_up.is_empty() {
            self.recent.extend(repair::reindex(folder)?);
            self.list_indexes(folder)?;
        }
        Ok(())
    }

    fn list_indexes(&mut self, folder: &Folder) -> Result<()> {
        let mut outcome = Ok(());
        for _ in 0..LISTINGS {
            let names: HashSet<_> = files::names_in(&folder.index)?.into_iter().collect();
            self.corrupt.extend(names.iter().filter_map(|name| folder::parse_mark(name)));
            let mut settled = true;
            for name in names.iter().filter(|name| name.ends_with(index::SUFFIX)) {
                if self.indexes.contains_key(name) || self.given_up.contains(name) {
                    continue;
                }
                match Index::open(folder.index.join(name)) {
                    Ok(index) => drop(self.indexes.insert(name.clone(), index)),
                    Err(error) if error.is_not_found() => settled = false,
                    Err(damage @ StoreError::Damaged { .. }) => {
                        self.replace(folder, name, &damage)?;
                        settled = false;
                    }
                    Err(error) => outcome = Err(error),
                }
            }
            if settled {
                self.indexes.retain(|name, _| names.contains(name));
                break;
            }
        }
        outcome
    }

    fn replace(&mut self, folder: &Folder, name: &str, damage: &StoreError) -> Result<()> {
        tracing::warn!("{damage}; making it again from the packs");
        let unindexed = repair::reindex(folder)?;
        if !unindexed.is_empty() || std::fs::remove_file(folder.index.join(name)).is_err() {
            self.given_up.insert(name.to_owned());
        }
        self.recent.extend(unindexed);
        Ok(())
    }
}
