//! Listing and choosing sealed runs.

use archsweep_store::{Home, Runs, StoreError};
use tempfile::{TempDir, tempdir};

use crate::samples::{edit, files_under, run};

fn runs_named(ids: &[&str]) -> (TempDir, Runs) {
    let folder = tempdir().unwrap();
    let runs = Home::at(folder.path().into()).runs().unwrap();
    ids.iter().zip(0..).for_each(|(id, started_ms)| runs.seal(&run(id, started_ms)).unwrap());
    (folder, runs)
}

fn listed(runs: &Runs) -> Vec<String> {
    runs.list().unwrap().into_iter().map(|summary| summary.id).collect()
}

#[test]
fn selectors_are_ids_prefixes_or_latest() {
    assert!(matches!(runs_named(&[]).1.resolve("latest"), Err(StoreError::NoRuns)));
    let (_folder, runs) = runs_named(&["b-1", "a-12", "a-1"]);
    assert_eq!(listed(&runs), ["b-1", "a-12", "a-1"]);
    for (selector, id) in [("a-1", "a-1"), ("B", "b-1"), (" a-12\r", "a-12"), ("Latest", "a-1")] {
        assert_eq!(runs.resolve(selector).unwrap(), id);
    }
    let ambiguous = runs.resolve("a").unwrap_err().to_string();
    assert_eq!(ambiguous, "\"a\" matches 2 runs; the newest are a-12, a-1");
    assert_eq!(runs.load("b-1").unwrap(), run("b-1", 0));
}

#[test]
fn no_selector_or_id_leaves_the_folder() {
    let (folder, runs) = runs_named(&["a"]);
    let outside = folder.path().join("outside");
    std::fs::copy(runs.path("a"), outside.with_extension("run.zst")).unwrap();
    for text in ["", "..", "../outside", outside.to_str().unwrap(), "../runs/a", "a\0"] {
        assert!(matches!(runs.resolve(text), Err(StoreError::NoSuchRun(_))), "{text}");
        assert!(matches!(runs.load(text), Err(StoreError::NoSuchRun(_))), "{text}");
        assert!(matches!(runs.seal(&run(text, 0)), Err(StoreError::BadRunId(_))), "{text}");
        assert_eq!(runs.path(text).parent(), runs.path("a").parent());
    }
    assert_eq!(files_under(folder.path()).len(), 2);
}

#[test]
fn a_damaged_file_hides_no_other_run_and_no_other_passes_for_it() {
    let (_folder, runs) = runs_named(&["a", "b", "c"]);
    edit(&runs.path("b"), |it| it.truncate(it.len() - 100));
    edit(&runs.path("c"), |it| it.truncate(10));
    assert_eq!(listed(&runs), ["a", "b"], "a summary needs only the start of its file");
    assert_eq!(runs.resolve("latest").unwrap(), "c");
    for id in ["b", "c"] {
        let message = runs.load(id).unwrap_err().to_string();
        assert!(message.starts_with(&format!("{} is damaged", runs.path(id).display())));
    }
}
