//! Values by key that can be made again, so writes are not synced and damage is a miss.

use std::{collections::HashSet, path::Path, sync::Arc, time::SystemTime};

use archsweep_model::Digest;

use crate::{
    Result,
    files::Durability,
    packs::{Claimed, Packs},
    trim::Spare,
};

#[derive(Debug, Clone)]
pub struct Cache {
    packs: Arc<Packs>,
}

impl Cache {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { packs: Arc::new(Packs::open(folder, Durability::Unsynced)?) })
    }

    /// Finding a value counts as a use of its pack.
    pub fn get(&self, key: Digest) -> Option<Vec<u8>> {
        let find =
            || self.packs.claim(key, &mut Claimed::new()).then(|| self.packs.get(key).ok()?)?;
        find().or_else(|| {
            self.packs.refresh_or_warn();
            find()
        })
    }

    pub(crate) fn spare(&self) -> Result<Vec<Spare>> {
        self.packs.spare(None)
    }

    /// Removes the packs that nobody has used since `cutoff`, and gives the bytes freed.
    pub(crate) fn prune(&self, cutoff: SystemTime) -> Result<u64> {
        self.packs.prune(&HashSet::new(), cutoff)
    }

    /// Replaces any earlier value. Other processes may keep seeing that one until their next miss.
    pub fn put(&self, key: Digest, value: &[u8]) -> Result<()> {
        self.packs.put_all(&[(key, value)])
    }
}
