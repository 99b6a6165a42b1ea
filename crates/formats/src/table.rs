//! Values that many parts of a run share, stored once and named by position.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash},
    sync::Arc,
};

pub struct Table<T: ?Sized> {
    pub values: Vec<Arc<T>>,
    /// Spares reading a shared value again. All that it points to outlives the table.
    by_address: HashMap<usize, u32>,
    by_hash: HashMap<u64, Vec<u32>>,
}

impl<T: ?Sized> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), by_address: HashMap::new(), by_hash: HashMap::new() }
    }
}

impl<T: Hash + PartialEq + ?Sized> Table<T> {
    pub fn position(&mut self, value: &Arc<T>) -> u32 {
        let address = Arc::as_ptr(value).addr();
        if let Some(&position) = self.by_address.get(&address) {
            return position;
        }
        let position = self.position_of_content(value, || value.clone());
        if Arc::strong_count(value) > 1 {
            self.by_address.insert(address, position);
        }
        position
    }

    pub fn position_of_content(&mut self, value: &T, share: impl FnOnce() -> Arc<T>) -> u32 {
        let hash = self.by_hash.hasher().hash_one(value);
        let alike = self.by_hash.entry(hash).or_default();
        alike.iter().copied().find(|&it| *self.values[it as usize] == *value).unwrap_or_else(|| {
            alike.push(self.values.len() as u32);
            self.values.push(share());
            self.values.len() as u32 - 1
        })
    }
}

pub fn look_up<T: ?Sized>(values: &[Arc<T>], position: u32) -> Result<Arc<T>, String> {
    values
        .get(position as usize)
        .cloned()
        .ok_or_else(|| "an index points outside a table".to_owned())
}
