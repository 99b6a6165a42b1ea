//! Gives equal values one allocation, so that they are checked, stored and sent once.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, Hasher, RandomState},
    sync::Arc,
};

pub(super) struct Pool<T> {
    hasher: RandomState,
    /// A launch holds floats, so it cannot be a key itself.
    by_hash: HashMap<u64, Arc<T>>,
    /// The memory of the values that were added since this was last taken.
    pub added_bytes: u64,
}

impl<T: PartialEq + Hash> Pool<T> {
    pub fn new() -> Self {
        Self { hasher: RandomState::new(), by_hash: HashMap::new(), added_bytes: 0 }
    }

    pub fn share(&mut self, value: T) -> Arc<T> {
        let mut key = self.hasher.hash_one(&value);
        while let Some(known) = self.by_hash.get(&key) {
            if **known == value {
                return known.clone();
            }
            key = key.wrapping_add(1);
        }
        self.added_bytes += weight(&value);
        self.by_hash.entry(key).or_insert(Arc::new(value)).clone()
    }
}

/// About how much memory a value holds. Hashing visits each of its fields, however deep.
pub(super) fn weight(value: &impl Hash) -> u64 {
    const FIELD_BYTES: u64 = 20;
    struct Counter(u64);
    impl Hasher for Counter {
        fn write(&mut self, bytes: &[u8]) {
            self.0 += FIELD_BYTES + bytes.len() as u64;
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut counter = Counter(0);
    value.hash(&mut counter);
    counter.finish()
}
