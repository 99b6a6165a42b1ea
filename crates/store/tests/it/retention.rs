//! What retention removes, and all that it must not.

use std::{
    fs::{
        File, {self},
    },
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use archsweep_model::{Digest, Outcome, OutputResult};
use archsweep_store::{Home, Pruned, Retention};
use tempfile::{TempDir, tempdir};

use crate::samples::{LARGE, bytes, edit, files_under, run};

const DAY: Duration = Duration::from_secs(86_400);
const A_WEEK: Retention = Retention { max_age: DAY.checked_mul(7), max_bytes: None };

struct Site(TempDir);

/// A blob for a pack and a large one.
fn pair(seed: u64) -> Vec<Vec<u8>> {
    vec![bytes(seed, 10_000), bytes(seed, LARGE)]
}

fn store(home: &Home, blobs: &[Vec<u8>]) -> Vec<Digest> {
    home.blobs().unwrap().put_all(&Vec::from_iter(blobs.iter().map(Vec::as_slice))).unwrap()
}

fn digests(blobs: &[Vec<u8>]) -> Vec<Digest> {
    blobs.iter().map(|it| Digest::of(it)).collect()
}

impl Site {
    fn new() -> Self {
        Self(tempdir().unwrap())
    }

    /// As another process has it.
    fn home(&self) -> Home {
        Home::at(self.0.path().into())
    }

    fn seal(&self, id: &str, days_ago: u32, arrays: &[Vec<u8>]) {
        let ended = (UNIX_EPOCH.elapsed().unwrap() - DAY * days_ago).as_millis() as u64;
        let (mut run, home) = (run(id, ended), self.home());
        run.summary.finished_ms = ended;
        let output = OutputResult { digests: store(&home, arrays), unwritten: None };
        run.results.cells[0].outcome = Outcome::ok(vec![output]);
        home.runs().unwrap().seal(&run).unwrap();
    }

    fn age_blobs(&self, days: u32) {
        for path in files_under(&self.0.path().join("blobs")) {
            File::open(path).unwrap().set_modified(SystemTime::now() - DAY * days).unwrap();
        }
    }

    fn apply(&self, retention: Retention) -> Pruned {
        retention.apply(&self.home(), SystemTime::now()).unwrap()
    }

    fn bytes(&self) -> u64 {
        files_under(self.0.path()).iter().map(|it| it.metadata().unwrap().len()).sum()
    }

    #[track_caller]
    fn assert_holds(&self, blobs: &[Vec<u8>]) {
        let store = self.home().blobs().unwrap();
        assert!(blobs.iter().all(|blob| store.read(Digest::of(blob)).unwrap() == *blob));
    }

    #[track_caller]
    fn assert_lacks(&self, blobs: &[Vec<u8>]) {
        assert_eq!(self.home().blobs().unwrap().missing(&digests(blobs)), digests(blobs));
    }
}

#[test]
fn an_old_run_goes_with_the_blobs_that_only_it_needs() {
    let site = Site::new();
    let (own, shared) = (pair(1), pair(2));
    site.seal("old", 30, &[own.clone(), shared.clone()].concat());
    site.seal("kept", 2, &shared);
    site.seal("newest", 1, &[]);
    site.age_blobs(30);
    let (before, bystander) = (site.bytes(), site.home());
    let seen_before = bystander.blobs().unwrap();

    let pruned = site.apply(A_WEEK);
    assert_eq!(pruned.runs, ["old"]);
    assert!(pruned.bytes > 310_000 && site.bytes() < before - 310_000);
    site.assert_holds(&shared);
    site.assert_lacks(&own);
    assert_eq!(site.apply(A_WEEK), Pruned::default());

    assert!(!seen_before.contains(Digest::of(&own[0])));
    store(&bystander, &own);
    site.assert_holds(&own);
}

#[test]
fn another_process_finds_a_blob_that_has_moved() {
    let site = Site::new();
    store(&site.home(), &[pair(1), pair(2)].concat());
    site.seal("kept", 1, &pair(2));
    site.age_blobs(30);
    let bystander = site.home().blobs().unwrap();
    site.apply(A_WEEK);
    assert_eq!(bystander.read(Digest::of(&pair(2)[0])).unwrap(), pair(2)[0]);
}

#[test]
fn the_size_limit_takes_the_oldest_and_counts_a_shared_blob_once() {
    let site = Site::new();
    for day in 1..=5 {
        site.seal(&format!("day{day}"), day, &[pair(0), pair(day.into())].concat());
    }
    site.age_blobs(1);
    let limit = |bytes| Retention { max_age: None, max_bytes: Some(bytes) };
    assert_eq!(site.apply(limit(1_400_000)).runs, ["day4", "day5"]);
    assert!(site.bytes() <= 1_400_000);
    site.assert_holds(&[0, 1, 2, 3].map(pair).concat());
    assert_eq!(site.apply(limit(1)).runs, ["day2", "day3"]);
    site.assert_holds(&[0, 1].map(pair).concat());

    site.seal("fresh-a", 0, &[]);
    site.seal("fresh-b", 0, &[]);
    assert_eq!(site.apply(limit(1)).runs, ["day1"]);
}

#[test]
fn what_a_live_run_has_found_or_stored_again_stays() {
    let site = Site::new();
    let [found, stored, idle] = [1, 2, 3].map(pair);
    for blobs in [&found, &stored, &idle] {
        store(&site.home(), blobs);
    }
    site.age_blobs(30);
    assert_eq!(A_WEEK.apply(&site.home(), SystemTime::now() - DAY * 31).unwrap().bytes, 0);

    assert_eq!(site.home().blobs().unwrap().missing(&digests(&found)), []);
    store(&site.home(), &stored);
    site.apply(A_WEEK);
    site.assert_holds(&[found, stored].concat());
    site.assert_lacks(&idle);
}

#[test]
fn the_blobs_of_a_suite_stay_like_those_of_results() {
    let site = Site::new();
    let expected = vec![b"right".to_vec()];
    store(&site.home(), &[expected.clone(), pair(1)].concat());
    site.seal("kept", 1, &[]);
    site.age_blobs(30);
    site.apply(A_WEEK);
    site.assert_holds(&expected);
    site.assert_lacks(&pair(1));
}

#[test]
fn no_blob_goes_while_a_run_cannot_be_read() {
    let damages: [fn(&mut Vec<u8>); 2] = [|it| it.truncate(it.len() - 9), |it| it.truncate(9)];
    for damage in damages {
        let site = Site::new();
        site.seal("damaged", 1, &pair(1));
        site.age_blobs(30);
        let path = site.home().runs().unwrap().path("damaged");
        edit(&path, damage);
        let error = A_WEEK.apply(&site.home(), SystemTime::now()).unwrap_err().to_string();
        assert!(error.contains("damaged.run.zst"), "{error}");
        site.assert_holds(&pair(1));

        fs::remove_file(path).unwrap();
        site.age_blobs(30);
        site.apply(A_WEEK);
        site.assert_lacks(&pair(1));
    }
}

#[test]
fn kept_runs_stay_whole_through_random_histories() {
    let mut random = fastrand::Rng::with_seed(7);
    let site = Site::new();
    let mut kept = Vec::new();
    for round in 0..20 {
        let arrays = Vec::from_iter((0..6).map(|_| bytes(random.u64(..30), 5_000)));
        site.seal(&format!("run{round}"), random.u32(..14), &arrays);
        kept.push((format!("run{round}"), arrays));
        site.age_blobs(random.u32(..3));
        let pruned = site.apply(Retention { max_bytes: Some(random.u64(..200_000)), ..A_WEEK });
        kept.retain(|(id, _)| !pruned.runs.contains(id));
        kept.iter().for_each(|(_, arrays)| site.assert_holds(arrays));
    }
    assert!((1..15).contains(&kept.len()));
}
