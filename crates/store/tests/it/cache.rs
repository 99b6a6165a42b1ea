//! The cache of values by key.

use archsweep_model::Digest;
use archsweep_store::Cache;
use tempfile::tempdir;

use crate::samples::{LARGE, bytes, edit, only_file};

#[test]
fn the_last_value_put_wins_whichever_pack_is_older() {
    let (folder, key) = (tempdir().unwrap(), Digest::of(b"key"));
    let open = || Cache::open(folder.path()).unwrap();
    let (old, young) = (open(), open());
    assert_eq!(young.get(key), None);
    old.put(key, b"one").unwrap();
    assert_eq!(young.get(key).unwrap(), b"one");
    young.put(key, b"two").unwrap();
    assert_eq!(open().get(key).unwrap(), b"two");
    old.put(key, &bytes(1, LARGE)).unwrap();
    drop((old, young));
    assert_eq!(open().get(key).unwrap(), bytes(1, LARGE));
}

#[test]
fn a_damaged_entry_is_a_miss_and_can_be_put_again() {
    let (folder, key) = (tempdir().unwrap(), Digest::of(b"key"));
    Cache::open(folder.path()).unwrap().put(key, b"value").unwrap();
    edit(&only_file(&folder.path().join("closed")), |it| *it.last_mut().unwrap() ^= 1);
    let cache = Cache::open(folder.path()).unwrap();
    assert_eq!(cache.get(key), None);
    cache.put(key, b"value").unwrap();
    assert_eq!(cache.get(key).unwrap(), b"value");
}
