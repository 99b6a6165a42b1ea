//! A home's limit drops only what nobody needs, the longest unused first.

use std::{
    fs::{self, File},
    path::Path,
    time::{Duration, SystemTime},
};

use archsweep_model::Digest;
use archsweep_store::{DATABASE_MARK, Home, LOCAL_JOURNAL};

const BLOB_BYTES: usize = 300 << 10;

fn hours_ago(hours: u64) -> SystemTime {
    SystemTime::now() - Duration::from_secs(hours * 3600)
}

/// Gives this age to all that was written or used just now.
fn age(path: &Path, hours: u64) {
    fs::read_dir(path).into_iter().flatten().for_each(|it| age(&it.unwrap().path(), hours));
    if path.metadata().unwrap().modified().unwrap() > hours_ago(1) {
        File::open(path).unwrap().set_modified(hours_ago(hours)).unwrap();
    }
}

/// A large blob, a small one and an entry of the cache, from a process that has ended.
fn fill(folder: &Path, hours: u8) -> [Digest; 3] {
    let home = Home::at(folder.to_owned());
    let put = |size| home.blobs().unwrap().put(&vec![hours; size]).unwrap();
    let digests = [put(BLOB_BYTES), put(100), Digest::of(&[hours])];
    home.build_cache().unwrap().put(digests[2], &vec![hours; BLOB_BYTES]).unwrap();
    drop(home);
    age(folder, hours.into());
    digests
}

/// Asking is a use.
fn has(folder: &Path, [large, small, key]: [Digest; 3]) -> [bool; 3] {
    let home = Home::at(folder.to_owned());
    let has_blob = |it| home.blobs().unwrap().contains(it);
    [has_blob(large), has_blob(small), home.build_cache().unwrap().get(key).is_some()]
}

#[test]
fn what_was_used_longest_ago_goes_first() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, home) = (folder.path(), Home::at(folder.path().to_owned()));
    let [used_again, old, recent] = [40, 30, 20].map(|it| fill(folder, it));
    assert_eq!(home.trim(7 * BLOB_BYTES as u64).unwrap(), 0);
    has(folder, used_again);
    age(folder, 10);
    assert!(home.trim(5 * BLOB_BYTES as u64).unwrap() > 2 * BLOB_BYTES as u64);
    // The small blob of the same age is not needed to make room.
    assert_eq!([has(folder, old)[0], has(folder, old)[2]], [false; 2]);
    assert_eq!([used_again, recent].map(|it| has(folder, it)), [[true; 3]; 2]);
}

#[test]
fn unfinished_work_keeps_all_that_was_used_since_it_began() {
    for kind in ["job", "local run", "coordinator"] {
        let folder = tempfile::tempdir().unwrap();
        let (folder, home) = (folder.path(), Home::at(folder.path().to_owned()));
        let [before, during] = [30, 10].map(|it| fill(folder, it));
        let hold = home.hold();
        match kind {
            "job" => hold.renew(hours_ago(20)).unwrap(),
            "local run" => {
                fs::create_dir_all(home.journals().join(format!("{LOCAL_JOURNAL}a"))).unwrap()
            }
            _ => {
                let database = home.journals().join("coordinator/sled-1");
                fs::create_dir_all(&database).unwrap();
                fs::write(database.join(DATABASE_MARK), "").unwrap();
            }
        }
        age(folder, 20);
        home.trim(0).unwrap();
        assert_eq!([before, during].map(|it| has(folder, it)), [[false; 3], [true; 3]], "{kind}");
    }
}

#[test]
fn a_run_that_cannot_be_read_keeps_every_blob() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, home) = (folder.path(), Home::at(folder.path().to_owned()));
    let old = fill(folder, 30);
    fs::write(home.runs().unwrap().path("20270301-142233-00k3f9q"), "damaged").unwrap();
    assert!(home.trim(0).unwrap_err().to_string().contains("00k3f9q"));
    assert_eq!(has(folder, old), [true, true, false]);
}
