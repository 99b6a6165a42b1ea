//! Tests of the journal on real files.

mod crashes;
mod format;
mod replay;

use std::{
    fs,
    path::Path,
    sync::{Arc, mpsc},
};

use archsweep_model::{CellResult, Digest, Outcome, Status, Suite};
use archsweep_scheduler::Entry;

use super::{Journal, JournalError};

fn submitted(run: &str) -> Entry {
    let suite = Arc::new(Suite {
        name: "solver".into(),
        cases: Vec::new(),
        rejected: Vec::new(),
        request: archsweep_model::Request {
            timeout_ms: Some(60_000),
            explain_budget_ms: None,
            ..Default::default()
        },
    });
    Entry::Submitted { run: run.into(), started_ms: 5, suite }
}

fn finished(run: &str, cell: u32, reason: impl Into<Arc<str>>) -> Entry {
    let outcome = Outcome::without_output(Status::Fault, reason);
    let result = CellResult { outcome, device: Some(0), same_as: None };
    Entry::Finished { run: run.into(), cell, result }
}

fn dropped(run: &str) -> Entry {
    Entry::Dropped { run: run.into() }
}

/// A text of its own for each seed, of 64 bytes for each of `length`.
fn text(seed: u32, length: usize) -> String {
    Digest::of(&seed.to_le_bytes()).to_string().repeat(length)
}

fn write(journal: &Journal, entries: Vec<Entry>) -> Result<(), JournalError> {
    let (sender, answer) = mpsc::channel();
    journal.write(entries, Box::new(move |result| sender.send(result).unwrap()));
    answer.recv().unwrap()
}

fn replay(folder: &Path) -> Vec<Entry> {
    Journal::open(folder).unwrap().1
}

fn bytes_under(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| bytes_under(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().map_or(0, |it| it.len()),
    }
}
