//! Blobs on a sound disk. Each `Blobs::open` shares only files with the others, as a process does.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Write},
    time::{Duration, SystemTime},
};

use archsweep_model::{Arrays, Digest};
use archsweep_store::{Blobs, StoreError};
use tempfile::tempdir;

use crate::samples::{LARGE, bytes, files_under};

#[test]
fn every_size_comes_back_by_every_way_in_and_out() {
    let folder = tempdir().unwrap();
    let [writing, reading] = [(); 2].map(|()| Blobs::open(folder.path()).unwrap());
    for size in [0, 1, (256 << 10) - 1, 256 << 10, (256 << 10) + 1, 1 << 20] {
        let (whole, pieces) = (bytes(1, size), bytes(2, size));
        assert!(!reading.contains(Digest::of(&whole)));
        assert_eq!(writing.put(&whole).unwrap(), Digest::of(&whole));
        let mut writer = writing.writer().unwrap();
        pieces.chunks(70_001).for_each(|piece| writer.write_all(piece).unwrap());
        writer.finish(Digest::of(&pieces)).unwrap();

        assert_eq!(reading.read(Digest::of(&whole)).unwrap(), whole);
        assert_eq!(reading.reader(Digest::of(&pieces)).unwrap().0, size as u64);
        let mut streamed = Vec::new();
        Arrays::open(&reading, Digest::of(&pieces)).unwrap().read_to_end(&mut streamed).unwrap();
        assert_eq!(streamed, pieces);
        for offset in [0, size / 3, size, size + 1] {
            let mut rest = Vec::new();
            let mut reader = reading.open_at(Digest::of(&whole), offset as u64).unwrap();
            reader.read_to_end(&mut rest).unwrap();
            assert_eq!(rest, whole[offset.min(size)..]);
        }
    }
    assert!(matches!(reading.read(Digest::of(b"absent")), Err(StoreError::Missing(_))));
}

#[test]
fn a_writer_that_is_dropped_or_given_other_bytes_stores_nothing() {
    let folder = tempdir().unwrap();
    let blobs = Blobs::open(folder.path()).unwrap();
    for size in [10, LARGE] {
        blobs.writer().unwrap().write_all(&bytes(1, size)).unwrap();
        let mut writer = blobs.writer().unwrap();
        writer.write_all(&bytes(1, size)).unwrap();
        let refusal = writer.finish(Digest::of(b"promised"));
        assert!(matches!(refusal, Err(StoreError::Mismatch { .. })));
    }
    assert_eq!(files_under(folder.path()).len(), 0);
}

#[test]
fn a_batch_is_one_file_and_putting_it_again_writes_nothing() {
    let folder = tempdir().unwrap();
    let values: Vec<_> = (0..2000).map(|seed| bytes(seed % 1000, 100)).collect();
    let values: Vec<_> = values.iter().map(Vec::as_slice).collect();
    let digests = Blobs::open(folder.path()).unwrap().put_all(&values).unwrap();
    let files = files_under(folder.path());
    assert_eq!(files.len(), 2, "a pack and its index: {files:?}");

    let again = Blobs::open(folder.path()).unwrap();
    assert_eq!(again.put_all(&values).unwrap(), digests);
    let absent = Digest::of(b"absent");
    assert_eq!(again.missing(&[&digests[..], &[absent]].concat()), [absent]);
    assert_eq!(files_under(folder.path()), files);
}

#[test]
fn many_packs_leave_few_indexes_and_nothing_to_scan() {
    let folder = tempdir().unwrap();
    let watcher = Blobs::open(folder.path()).unwrap();
    let mut digests = Vec::new();
    for round in 0..100 {
        let values: Vec<_> = (0..100).map(|it| bytes(round * 100 + it, 16)).collect();
        let values: Vec<_> = values.iter().map(Vec::as_slice).collect();
        digests.extend(Blobs::open(folder.path()).unwrap().put_all(&values).unwrap());
    }
    assert!(files_under(&folder.path().join("index")).len() <= 4);
    assert_eq!(files_under(&folder.path().join("open")).len(), 0);
    assert_eq!(watcher.missing(&digests), []);
}

#[test]
fn a_full_pack_is_closed_and_stays_readable() {
    let folder = tempdir().unwrap();
    let blobs = Blobs::open(folder.path()).unwrap();
    let digests: Vec<_> = (0..140).map(|it| blobs.put(&bytes(it, 256 << 10)).unwrap()).collect();
    assert_eq!(files_under(&folder.path().join("closed")).len(), 1);
    assert_eq!(blobs.missing(&digests), []);
    assert_eq!(blobs.read(digests[0]).unwrap(), bytes(0, 256 << 10));
}

#[test]
fn what_a_dead_writer_left_is_tidied_after_a_day() {
    let folder = tempdir().unwrap();
    let dead = Blobs::open(folder.path()).unwrap();
    let digest = dead.put(b"kept").unwrap();
    let mut writer = dead.writer().unwrap();
    writer.write_all(&bytes(1, LARGE)).unwrap();
    std::mem::forget((dead, writer));
    let left = files_under(folder.path());

    Blobs::open(folder.path()).unwrap();
    assert_eq!(files_under(folder.path()), left, "the writer may be alive");

    let long_ago = SystemTime::now() - Duration::from_secs(25 * 3600);
    left.iter().for_each(|path| File::open(path).unwrap().set_modified(long_ago).unwrap());
    let tidying = Blobs::open(folder.path()).unwrap();
    assert!(left.iter().all(|path| !path.exists()));
    for blobs in [tidying, Blobs::open(folder.path()).unwrap()] {
        assert_eq!(blobs.read(digest).unwrap(), b"kept");
    }
}

#[test]
fn stores_that_come_and_go_agree_with_a_map() {
    for seed in 0..8 {
        let (folder, mut random) = (tempdir().unwrap(), fastrand::Rng::with_seed(seed));
        let open = || Blobs::open(folder.path()).unwrap();
        let (mut stores, mut expected) = ([open(), open(), open()], HashMap::new());
        for _ in 0..300 {
            let store = &mut stores[random.usize(..3)];
            let number = random.u64(..80);
            let value = bytes(number, number as usize * 7);
            let digest = Digest::of(&value);
            match random.u8(..8) {
                0 => *store = open(),
                1 | 2 => drop(expected.insert(store.put(&value).unwrap(), value)),
                3 | 4 => assert_eq!(store.contains(digest), expected.contains_key(&digest)),
                _ => assert_eq!(store.read(digest).ok().as_ref(), expected.get(&digest), "{seed}"),
            }
        }
    }
}
