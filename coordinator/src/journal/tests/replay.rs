//! What comes back after an orderly close.

use std::collections::BTreeMap;

use tempfile::tempdir;

use super::*;
use crate::journal::{database::Database, ledger::Ledger};

#[test]
fn writes_complete_in_order_and_close_waits_for_them() {
    let folder = tempdir().unwrap();
    let (journal, _) = Journal::open(folder.path()).unwrap();
    write(&journal, vec![submitted("a")]).unwrap();
    let (sender, answers) = mpsc::channel();
    for cell in (0..300).rev() {
        let sender = sender.clone();
        let done = move |result| sender.send((cell, result)).unwrap();
        journal.write(vec![finished("a", cell, "fault")], Box::new(done));
    }
    journal.close();
    assert!(answers.try_iter().eq((0..300).rev().map(|cell| (cell, Ok(())))));
    let cells = (0..300).map(|cell| finished("a", cell, "fault"));
    assert!(replay(folder.path()).into_iter().eq([submitted("a")].into_iter().chain(cells)));
}

#[test]
fn any_history_replays_as_its_live_runs() {
    for seed in 0..6 {
        let (folder, mut random) = (tempdir().unwrap(), fastrand::Rng::with_seed(seed));
        let mut live = BTreeMap::<&str, BTreeMap<u32, Entry>>::new();
        for _ in 0..4 {
            let (journal, entries) = Journal::open(folder.path()).unwrap();
            let expected = live.iter().flat_map(|(run, cells)| {
                [submitted(run)].into_iter().chain(cells.values().cloned())
            });
            assert_eq!(entries, expected.collect::<Vec<_>>(), "seed {seed}");
            for _ in 0..8 {
                let entry = |_| {
                    let run = ["a", "ab", "b"][random.usize(..3)];
                    match random.u8(..10) {
                        0 => (live.remove(run), dropped(run)).1,
                        1 | 2 => (live.entry(run).or_default(), submitted(run)).1,
                        _ => {
                            let cell = random.u32(..20);
                            let entry = finished(run, cell, text(random.u32(..3), 1));
                            live.get_mut(run).map(|cells| cells.insert(cell, entry.clone()));
                            entry
                        }
                    }
                };
                write(&journal, (0..8).map(entry).collect()).unwrap();
            }
        }
    }
}

#[test]
fn a_shared_reason_is_kept_once_and_the_space_comes_back() {
    let folder = tempdir().unwrap();
    let (journal, _) = Journal::open(folder.path()).unwrap();
    let reason: Arc<str> = text(0, 4096).into();
    let cells = (0..500).map(|cell| finished("a", cell, reason.clone()));
    write(&journal, cells.rev().chain([submitted("a")]).rev().collect()).unwrap();
    let used = bytes_under(folder.path());
    assert!((reason.len() as u64..reason.len() as u64 * 100).contains(&used), "{used}");

    write(&journal, vec![dropped("a")]).unwrap();
    assert_eq!(bytes_under(folder.path()), 0);
    write(&journal, vec![submitted("b")]).unwrap();
    journal.close();
    assert_eq!(replay(folder.path()), [submitted("b")]);
}

#[test]
fn a_dropped_run_is_swept_from_beside_a_live_one() {
    let folder = tempdir().unwrap();
    let (mut ledger, _) = Ledger::open(folder.path()).unwrap();
    ledger.commit(vec![submitted("a"), submitted("b")]).unwrap();
    ledger.commit((0..1500).map(|cell| finished("a", cell, text(cell, 1))).collect()).unwrap();
    ledger.commit(vec![dropped("a")]).unwrap();
    drop(ledger);

    let (mut ledger, entries) = Ledger::open(folder.path()).unwrap();
    assert_eq!(entries, [submitted("b")]);
    while ledger.has_litter() {
        ledger.sweep().unwrap();
    }
    ledger.commit(vec![finished("b", 0, "fault")]).unwrap();
    drop(ledger);
    assert_eq!(Database::open(folder.path()).unwrap().scan(b"run/a/").count(), 0);
}

#[test]
fn a_second_coordinator_is_refused_until_the_first_is_gone() {
    let folder = tempdir().unwrap();
    let (first, _) = Journal::open(folder.path()).unwrap();
    let message = Journal::open(folder.path()).unwrap_err().to_string();
    assert!(message.starts_with("another coordinator is using the journal"), "{message}");
    first.close();
    Journal::open(folder.path()).unwrap();
}
