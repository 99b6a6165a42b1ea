//! Values by key that can be made again, so writes are not synced and damage is a miss.

use std::{path::Path, sync::Arc};

use archsweep_model::Digest;

use crate::{Result, files::Durability, packs::Packs};

#[derive(Debug, Clone)]
pub struct Cache {
    packs: Arc<Packs>,
}

impl Cache {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { packs: Arc::new(Packs::open(folder, Durability::Unsynced)?) })
    }

    pub fn get(&self, key: Digest) -> Option<Vec<u8>> {
        let known = self.packs.get(key).ok().flatten();
        known.or_else(|| {
            self.packs.refresh_or_warn();
            self.packs.get(key).ok()?
        })
    }

    /// Replaces any earlier value. Other processes may keep seeing that one until their next miss.
    pub fn put(&self, key: Digest, value: &[u8]) -> Result<()> {
        self.packs.put_all(&[(key, value)])
    }
}
