//! The token and run ids.

use std::{
    collections::HashSet, fs, os::unix::fs::PermissionsExt, path::Path, sync::Barrier, thread,
};

use archsweep_store::{Home, StoreError, new_run_id};
use tempfile::tempdir;

use crate::samples::only_file;

#[test]
fn racing_callers_get_one_token_that_only_its_owner_can_read() {
    let mut tokens = HashSet::new();
    for round in 1..=20 {
        let folder = tempdir().unwrap();
        let (home, start) = (Home::at(folder.path().join("new/home")), Barrier::new(8));
        assert_eq!(home.token().unwrap(), None);
        let race = || {
            start.wait();
            home.ensure_token().unwrap()
        };
        thread::scope(|scope| {
            tokens.extend([(); 8].map(|()| scope.spawn(race)).map(|it| it.join().unwrap()));
        });
        assert_eq!(tokens.len(), round);
        let mode = only_file(home.path()).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[test]
fn a_token_may_be_saved_by_any_editor_but_not_be_empty() {
    let folder = tempdir().unwrap();
    let home = Home::at(folder.path().into());
    for saved in [&b"ab"[..], b"\xef\xbb\xbfab\r\n", b"\xff\xfea\0b\0\r\0\n\0"] {
        fs::write(folder.path().join("token"), saved).unwrap();
        assert_eq!(home.ensure_token().unwrap(), "ab");
    }
    for saved in ["", " \n", "two\nlines"] {
        fs::write(folder.path().join("token"), saved).unwrap();
        assert!(matches!(home.ensure_token(), Err(StoreError::BadToken(_))));
    }
}

#[test]
fn run_ids_sort_by_time_and_differ_within_a_millisecond() {
    let now = 1_803_910_953_000;
    assert!(new_run_id(now).starts_with("20270301-142233-00"));
    let times = [0].into_iter().chain(now..now + 2500).chain([u64::MAX]);
    assert!(times.map(new_run_id).is_sorted());
    assert_eq!((0..4).map(|_| new_run_id(now)).collect::<HashSet<_>>().len(), 4);
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o7777
}

fn open_folder(path: &Path, mode: u32) {
    fs::create_dir_all(path).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn all_of_a_new_home_is_its_owners_alone() {
    let folder = tempdir().unwrap();
    let home = Home::at(folder.path().join("home"));
    home.blobs().unwrap().put_all(&[b"small", &[1; 1 << 20]]).unwrap();
    home.runs().unwrap();
    home.build_cache().unwrap();
    let (mut paths, mut files) = (vec![home.path().to_owned()], 0);
    while let Some(path) = paths.pop() {
        assert_eq!(mode(&path) & 0o077, 0, "{}", path.display());
        files += u32::from(path.is_file());
        paths.extend(fs::read_dir(path).into_iter().flatten().map(|it| it.unwrap().path()));
    }
    assert!(files >= 2);
}

#[test]
fn an_open_home_is_closed_but_a_folder_with_another_use_keeps_its_mode() {
    for (before, also, after) in [
        (0o755, "toolkits", 0o700),
        (0o775, "tls", 0o700),
        (0o755, "src", 0o755),
        (0o2775, "toolkits", 0o2775),
        (0o1777, "toolkits", 0o1777),
    ] {
        let folder = tempdir().unwrap();
        let path = folder.path();
        ["runs", "blobs", also].iter().for_each(|name| open_folder(&path.join(name), 0o755));
        open_folder(path, before);
        Home::at(path.into()).make_private();
        let modes = [".", "runs", "blobs", also].map(|name| mode(&path.join(name)));
        assert_eq!(modes, [after, 0o700, 0o700, 0o755], "{before:o} with {also}");
    }
}
