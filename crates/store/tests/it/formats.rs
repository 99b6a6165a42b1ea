//! Files of format 1, which every later release must read, and files of a format to come.

use std::{
    fs,
    path::{Path, PathBuf},
};

use archsweep_model::Digest;
use archsweep_store::{Blobs, Home, sealed};
use tempfile::{TempDir, tempdir};

use crate::{
    program_run::program_run,
    samples::{copy_tree, edit, only_file, run},
    sealed::rewrite,
};

const ID: &str = "20270301-142233-00k3f9q";
const STARTED_MS: u64 = 1_803_910_953_000;

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/home-1")
}

fn program_fixture() -> PathBuf {
    fixture().with_file_name("program-1.run.zst")
}

/// Zeros, so that git stores it in a few bytes.
fn large() -> Vec<u8> {
    vec![0; (256 << 10) + 1]
}

fn copy_of_fixture() -> (TempDir, Home) {
    let folder = tempdir().unwrap();
    copy_tree(&fixture(), folder.path());
    let home = Home::at(folder.path().into());
    (folder, home)
}

#[test]
#[ignore = "writes the fixture of a new format; an old one is never written again"]
fn write_fixture() {
    assert!(!fixture().exists());
    let home = Home::at(fixture());
    home.runs().unwrap().seal(&run(ID, STARTED_MS)).unwrap();
    home.build_cache().unwrap().put(Digest::of(b"key"), b"value").unwrap();
    Blobs::open(&fixture().join("blobs")).unwrap().put_all(&[b"closed", &large()]).unwrap();
    home.blobs().unwrap().put(b"open").unwrap();
    std::mem::forget(home);
}

#[test]
fn a_home_of_format_1_is_read() {
    let (folder, home) = copy_of_fixture();
    assert_eq!(home.runs().unwrap().load(ID).unwrap(), run(ID, STARTED_MS));
    assert_eq!(home.build_cache().unwrap().get(Digest::of(b"key")).unwrap(), b"value");
    let index = only_file(&folder.path().join("blobs/index"));
    // An index that could not be read would be made again under another name.
    for value in [&b"closed"[..], b"open", &large()] {
        assert_eq!(home.blobs().unwrap().read(Digest::of(value)).unwrap(), value);
    }
    assert!(index.exists());
}

#[test]
#[ignore = "writes the fixture of a new format; an old one is never written again"]
fn write_program_fixture() {
    let mut file = fs::File::create_new(program_fixture()).unwrap();
    sealed::encode(&program_run(ID, STARTED_MS), &mut file).unwrap();
}

#[test]
fn a_program_run_of_format_1_is_read() {
    let (_folder, home) = copy_of_fixture();
    let runs = home.runs().unwrap();
    fs::copy(program_fixture(), runs.path(ID)).unwrap();
    assert_eq!(runs.load(ID).unwrap(), program_run(ID, STARTED_MS));
}

#[test]
fn newer_formats_are_named_and_left_alone() {
    const ADVICE: &str = "has format 2, and this archsweep reads up to 1: upgrade archsweep";
    for place in ["blobs/open", "blobs/index"] {
        let (folder, home) = copy_of_fixture();
        let path = only_file(&folder.path().join(place));
        edit(&path, |it| (it[8], it[12]) = (2, !2));
        assert_eq!(home.blobs().unwrap_err().to_string(), format!("{} {ADVICE}", path.display()));
        assert!(path.exists());
    }
    let (_folder, home) = copy_of_fixture();
    let (runs, version_at) = (home.runs().unwrap(), b"\x93\xadarchsweep run".len());
    let newer = rewrite(&fs::read(runs.path(ID)).unwrap(), |head, _| head[version_at] = 2);
    fs::write(runs.path(ID), newer).unwrap();
    let message = runs.load(ID).unwrap_err().to_string();
    assert_eq!(message, format!("{} {ADVICE}", runs.path(ID).display()));
}
