//! Blobs on a disk that has flipped bits, cut files short or lost them.

use std::{fs, io::Read, path::Path};

use archsweep_model::{Arrays, Digest};
use archsweep_store::{Blobs, StoreError};
use tempfile::tempdir;

use crate::samples::{LARGE, bytes, edit, files_under, only_file};

const THREE: [&[u8]; 3] = [b"first", b"second", b"third"];

fn closed_pack_of_three(folder: &Path) -> Vec<Digest> {
    Blobs::open(folder).unwrap().put_all(&THREE).unwrap()
}

/// A store whose only file is an open pack with these bytes.
fn with_open_pack(folder: &Path, bytes: &[u8]) -> (Blobs, std::path::PathBuf) {
    let path = folder.join("open/0000000000000001.pack");
    fs::create_dir_all(folder.join("open")).unwrap();
    fs::write(&path, bytes).unwrap();
    (Blobs::open(folder).unwrap(), path)
}

#[test]
fn a_corrupt_blob_is_an_error_then_missing_everywhere_then_mended() {
    type Harm = fn(&mut Vec<u8>);
    let harms: [Harm; 3] =
        [|it| *it.last_mut().unwrap() ^= 1, |it| it.truncate(it.len() - 1), Vec::clear];
    for (size, place) in [(100, "closed"), (LARGE, "large")] {
        for harm in harms {
            let (folder, value) = (tempdir().unwrap(), bytes(1, size));
            let open = || Blobs::open(folder.path()).unwrap();
            let digest = open().put(&value).unwrap();
            let (finder, other) = (open(), open());
            let path = only_file(&folder.path().join(place));
            edit(&path, harm);

            let message = finder.read(digest).unwrap_err().to_string();
            assert!(message.contains("corrupt") && message.contains(path.to_str().unwrap()));
            assert!(!finder.contains(digest));
            assert_eq!(other.missing(&[digest]), [digest]);

            other.put(&value).unwrap();
            drop(other);
            assert_eq!(finder.read(digest).unwrap(), value);
            assert_eq!(open().read(digest).unwrap(), value);
        }
    }
}

#[test]
fn putting_mends_damage_that_nobody_has_noticed() {
    for (size, place) in [(100, "closed"), (LARGE, "large")] {
        let (folder, value) = (tempdir().unwrap(), bytes(1, size));
        let open = || Blobs::open(folder.path()).unwrap();
        let digest = open().put(&value).unwrap();
        edit(&only_file(&folder.path().join(place)), |it| it[90] ^= 1);
        open().put(&value).unwrap();
        assert_eq!(open().read(digest).unwrap(), value);
    }
}

#[test]
fn a_stream_fails_even_for_a_reader_who_stops_at_its_size() {
    let folder = tempdir().unwrap();
    let blobs = Blobs::open(folder.path()).unwrap();
    let digest = blobs.put(&bytes(1, LARGE)).unwrap();
    edit(&only_file(folder.path()), |it| it[0] ^= 1);
    let (size, mut reader) = blobs.reader(digest).unwrap();
    let error = reader.read_exact(&mut vec![0; size as usize]).unwrap_err();
    assert!(error.to_string().contains("corrupt"), "{error}");
}

#[test]
fn a_stream_from_an_offset_finds_damage_in_what_it_skipped() {
    let (folder, value) = (tempdir().unwrap(), bytes(1, LARGE));
    let blobs = Blobs::open(folder.path()).unwrap();
    let digest = blobs.put(&value).unwrap();
    edit(&only_file(folder.path()), |it| it[0] ^= 1);
    let mut reader = blobs.open_at(digest, LARGE as u64 - 20).unwrap();
    let mut ten = [0; 10];
    reader.read_exact(&mut ten).unwrap();
    assert_eq!(ten, value[LARGE - 20..][..10]);
    let error = reader.read_exact(&mut ten).unwrap_err();
    assert!(error.to_string().contains("corrupt"), "{error}");
}

#[test]
fn a_torn_tail_is_ignored_until_it_is_whole() {
    let source = tempdir().unwrap();
    let digests = closed_pack_of_three(source.path());
    let pack = fs::read(only_file(&source.path().join("closed"))).unwrap();
    let end_of = |value: &[u8]| pack.windows(value.len()).position(|it| it == value).unwrap();
    let ends = THREE.map(|value| end_of(value) + value.len());
    for cut in 0..pack.len() {
        let folder = tempdir().unwrap();
        let (blobs, path) = with_open_pack(folder.path(), &pack[..cut]);
        let whole = ends.iter().filter(|&&end| end <= cut).count();
        assert_eq!(blobs.missing(&digests), digests[whole..], "cut at {cut}");
        fs::write(path, &pack).unwrap();
        assert_eq!(blobs.missing(&digests), [], "cut at {cut}");
    }
}

#[test]
fn a_flipped_bit_in_an_open_pack_costs_at_most_one_blob() {
    let source = tempdir().unwrap();
    let digests = closed_pack_of_three(source.path());
    let pack = fs::read(only_file(&source.path().join("closed"))).unwrap();
    let folder = tempdir().unwrap();
    for at in 0..pack.len() {
        let mut harmed = pack.clone();
        harmed[at] ^= 0x10;
        let (blobs, _) = with_open_pack(folder.path(), &harmed);
        let sound = |(digest, value): &(&Digest, &[u8])| match blobs.read(**digest) {
            Err(StoreError::Missing(_)) => false,
            read => read.unwrap() == *value,
        };
        let expected = if at < 16 { 3 } else { 2 };
        assert_eq!(digests.iter().zip(THREE).filter(sound).count(), expected, "byte {at}");
    }
}

#[test]
fn a_damaged_or_deleted_index_loses_nothing() {
    let folder = tempdir().unwrap();
    let digests = closed_pack_of_three(folder.path());
    let index = || only_file(&folder.path().join("index"));
    let sound = fs::read(index()).unwrap();
    let check = || {
        assert_eq!(Blobs::open(folder.path()).unwrap().missing(&digests), []);
        assert_eq!(fs::read(index()).unwrap(), sound);
    };
    for at in 0..sound.len() {
        edit(&index(), |it| it[at] ^= 0x80);
        check();
        edit(&index(), |it| it.truncate(at));
        check();
    }
    fs::remove_dir_all(folder.path().join("index")).unwrap();
    check();
}

#[test]
fn a_lost_pack_costs_only_its_own_blobs() {
    let folder = tempdir().unwrap();
    let digests = closed_pack_of_three(folder.path());
    let lost = files_under(&folder.path().join("closed"));
    let other = Blobs::open(folder.path()).unwrap().put(b"other").unwrap();
    fs::remove_file(&lost[0]).unwrap();
    let blobs = Blobs::open(folder.path()).unwrap();
    assert!(matches!(blobs.read(digests[0]), Err(StoreError::Corrupt { .. })));
    assert_eq!(blobs.missing(&[digests[0], other]), [digests[0]]);
}
