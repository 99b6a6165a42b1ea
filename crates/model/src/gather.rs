//! Grouping that keeps the order of its input.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::Hash,
};

/// Collects values under their keys, in the order first seen, so that reports are reproducible.
pub fn gather<K: Clone + Eq + Hash, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let mut places: HashMap<K, usize> = HashMap::new();
    let mut gathered: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        // Neighbours mostly share their key, which saves hashing it.
        if let Some((_, values)) = gathered.last_mut().filter(|(last, _)| *last == key) {
            values.push(value);
            continue;
        }
        match places.entry(key) {
            Entry::Occupied(place) => gathered[*place.get()].1.push(value),
            Entry::Vacant(place) => {
                gathered.push((place.key().clone(), vec![value]));
                place.insert(gathered.len() - 1);
            }
        }
    }
    gathered
}
