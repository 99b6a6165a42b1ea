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
        let alike = self.by_hash.entry(self.by_hash.hasher().hash_one(value)).or_default();
        let known = alike.iter().copied().find(|&it| self.values[it as usize] == *value);
        let position = known.unwrap_or(self.values.len() as u32);
        if known.is_none() {
            alike.push(position);
            self.values.push(value.clone());
        }
        if Arc::strong_count(value) > 1 {
            self.by_address.insert(address, position);
        }
        position
    }
}

pub fn look_up<T: ?Sized>(values: &[Arc<T>], position: u32) -> Result<Arc<T>, String> {
    values
        .get(position as usize)
        .cloned()
        .ok_or_else(|| "an index points outside a table".to_owned())
}
