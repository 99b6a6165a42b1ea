//! Entries as keys and values.
//!
//! A key is `run/ID/` and then a name that sorts in the order of replay. Values are JSON. The text
//! of a failure is a record of its own, as thousands of builds and cells may share it.
//!
//! Cells and checks are written in compressed groups, since a flood of keys is slow in sled, which then frees
//! its memory too late. A later group overrules an earlier one.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    error::Error,
    sync::Arc,
};

use archsweep_formats::{As, Restore, suite_document};
use archsweep_model::{BuildOutcome, CellId, CellResult, Check, Digest, Request};
use archsweep_scheduler::Entry;
use serde::{Deserialize, Serialize};

use super::group;

pub const RUNS: &[u8] = b"run/";

const SUBMITTED: &str = "0submitted";
const SUITE: &str = "1suite";
const PLANNED: &str = "2planned";
const DEVICE: &str = "3device";
const TEXT: &str = "4text";
const BUILD: &str = "5build";
const CELLS: &str = "6cells";
const CHECKS: &str = "6checks";
const RESOURCES: &str = "7means";
const ROUND: &str = "8round";
const TRIAL: &str = "9trial";

/// Keeps sled's pages below the size at which each gets a file of its own.
const GROUP_CELLS: usize = 128;

/// `None` removes the key.
pub type Changes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Serialize, Deserialize)]
struct Submission {
    started_ms: u64,
    timeout_ms: Option<u64>,
    explain_budget_ms: Option<u64>,
}

/// A value whose text was taken out, and the digest of that text.
#[derive(Serialize, Deserialize)]
struct Stripped<T> {
    value: T,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<Digest>,
}

pub fn prefix(run: &str) -> Vec<u8> {
    [RUNS, run.as_bytes(), b"/"].concat()
}

fn key(run: &str, kind: &str, name: &str) -> Vec<u8> {
    [&prefix(run), kind.as_bytes(), b":", name.as_bytes()].concat()
}

/// Writes the entries of one run.
#[derive(Default)]
pub struct Encoder {
    written_texts: HashSet<Digest>,
    /// Spares hashing a long text again for each of a row of cells.
    last_text: Option<(Arc<str>, Digest)>,
    group: Vec<(CellId, Stripped<As<CellResult>>)>,
    checks: Vec<(CellId, As<Arc<Check>>)>,
    next_group: u32,
}

impl Encoder {
    /// Cells and checks may be held back until `end_group`.
    pub fn write(&mut self, entry: &Entry, changes: &mut Changes) -> Result<()> {
        let run = entry.run();
        if run.contains('/') {
            return Err(format!("the run id {run:?} has a slash").into());
        }
        let numbered = |kind, index: &u32| key(run, kind, &format!("{index:08x}"));
        let (key, value) = match entry {
            &Entry::Submitted { started_ms, ref suite, .. } => {
                changes.insert(key(run, SUITE, ""), Some(suite_document::encode(suite)));
                let Request { timeout_ms, explain_budget_ms, .. } = suite.request;
                (
                    key(run, SUBMITTED, ""),
                    json(&Submission { started_ms, timeout_ms, explain_budget_ms })?,
                )
            }
            Entry::Planned { compilers, .. } => (key(run, PLANNED, ""), json(&As(compilers))?),
            Entry::DeviceJoined { index, device, .. } => {
                (numbered(DEVICE, index), json(&As(device))?)
            }
            Entry::Built { build, outcome, .. } => {
                let mut value = outcome.clone();
                let message = value.result.as_mut().err().map(|it| std::mem::take(&mut it.message));
                let text = message.map(|it| self.text(run, it.into(), changes));
                (numbered(BUILD, build), json(&Stripped { value: As(value), text })?)
            }
            Entry::Finished { cell, result, .. } => {
                let mut value = result.clone();
                let text = value.outcome.reason.take().map(|it| self.text(run, it, changes));
                self.group.push((*cell, Stripped { value: As(value), text }));
                let is_full = self.group.len() == GROUP_CELLS;
                return if is_full { self.end_group(run, changes) } else { Ok(()) };
            }
            Entry::Checked { cell, check, .. } => {
                self.checks.push((*cell, As(check.clone())));
                let is_full = self.checks.len() == GROUP_CELLS;
                return if is_full { self.end_group(run, changes) } else { Ok(()) };
            }
            Entry::Equipped { resources, .. } => (key(run, RESOURCES, ""), json(&As(resources))?),
            Entry::Proposed { first, proposals, .. } => {
                (numbered(ROUND, first), json(&As(proposals))?)
            }
            Entry::Tried { trial, ending, .. } => (numbered(TRIAL, trial), json(&As(ending))?),
            Entry::Dropped { .. } => (key(run, SUBMITTED, ""), None),
        };
        changes.insert(key, value);
        Ok(())
    }

    pub fn end_group(&mut self, run: &str, changes: &mut Changes) -> Result<()> {
        let packed = [(CELLS, group::pack(&self.group)?), (CHECKS, group::pack(&self.checks)?)];
        self.group.clear();
        self.checks.clear();
        for (kind, records) in packed {
            for record in records {
                changes.insert(key(run, kind, &format!("{:08x}", self.next_group)), Some(record));
                self.next_group += 1;
            }
        }
        Ok(())
    }

    fn text(&mut self, run: &str, text: Arc<str>, changes: &mut Changes) -> Digest {
        if let Some((_, digest)) = self.last_text.as_ref().filter(|it| Arc::ptr_eq(&it.0, &text)) {
            return *digest;
        }
        let digest = Digest::of(text.as_bytes());
        if self.written_texts.insert(digest) {
            changes.insert(key(run, TEXT, &digest.to_string()), Some(text.as_bytes().to_vec()));
        }
        self.last_text = Some((text, digest));
        digest
    }
}

fn json(value: &impl Serialize) -> Result<Option<Vec<u8>>> {
    Ok(Some(serde_json::to_vec(value)?))
}

fn restored<T: Restore>(value: &[u8]) -> Result<T> {
    Ok(serde_json::from_slice::<As<T>>(value)?.0)
}

/// Reads the records of all runs, in the order of their keys.
#[derive(Default)]
pub struct Decoder {
    runs: Vec<RunRecords>,
    texts: HashMap<Digest, Arc<str>>,
}

struct RunRecords {
    run: Arc<str>,
    /// If the run is live.
    submission: Option<Submission>,
    entries: Vec<Entry>,
    next_group: u32,
}

impl Decoder {
    pub fn read(&mut self, key: &[u8], value: &[u8]) -> std::result::Result<(), String> {
        self.decode(key, value).map_err(|why| format!("record {}: {why}", key.escape_ascii()))
    }

    /// The runs seen. A live one comes with its entries, and the encoder of those to come.
    pub fn runs(self) -> impl Iterator<Item = (Arc<str>, Option<(Vec<Entry>, Encoder)>)> {
        self.runs.into_iter().map(|RunRecords { run, submission, mut entries, next_group }| {
            keep_last_results(&mut entries);
            (run, submission.map(|_| (entries, Encoder { next_group, ..Encoder::default() })))
        })
    }

    fn decode(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let key = str::from_utf8(key.strip_prefix(RUNS).unwrap_or_default())?;
        let parts = key.split_once('/').and_then(|(run, rest)| Some((run, rest.split_once(':')?)));
        let (run, (kind, name)) = parts.ok_or("its key is malformed")?;
        if self.runs.last().is_none_or(|last| *last.run != *run) {
            let submission = (kind == SUBMITTED).then(|| serde_json::from_slice(value));
            let (run, submission) = (run.into(), submission.transpose()?);
            self.runs.push(RunRecords { run, submission, entries: Vec::new(), next_group: 0 });
            return Ok(());
        }
        let Some(RunRecords { run, submission: Some(submission), entries, next_group }) =
            self.runs.last_mut()
        else {
            return Ok(());
        };
        let (run, index) = (run.clone(), || u32::from_str_radix(name, 16));
        let text_of = |text: Option<Digest>| {
            text.map(|it| self.texts.get(&it).cloned().ok_or("its text is absent")).transpose()
        };
        let finished =
            |cell, Stripped::<As<CellResult>> { value: As(mut value), text }| -> Result<Entry> {
                value.outcome.reason = text_of(text)?;
                Ok(Entry::Finished { run: run.clone(), cell, result: value })
            };
        let entry = match kind {
            SUITE => {
                let (mut suite, started_ms) =
                    (suite_document::decode(value)?, submission.started_ms);
                suite.request.timeout_ms = submission.timeout_ms;
                suite.request.explain_budget_ms = submission.explain_budget_ms;
                Entry::Submitted { run, started_ms, suite: suite.into() }
            }
            PLANNED => Entry::Planned { run, compilers: restored(value)? },
            DEVICE => Entry::DeviceJoined { run, index: index()?, device: restored(value)? },
            TEXT => {
                self.texts.insert(name.parse()?, str::from_utf8(value)?.into());
                return Ok(());
            }
            BUILD => {
                let Stripped::<As<BuildOutcome>> { value: As(mut value), text } =
                    serde_json::from_slice(value)?;
                if let (Err(failure), Some(text)) = (&mut value.result, text_of(text)?) {
                    failure.message = text.to_string();
                }
                Entry::Built { run, build: index()?, outcome: value }
            }
            CELLS => {
                *next_group = index()?.saturating_add(1);
                let group: Vec<(CellId, _)> = group::unpack(value)?;
                for (cell, result) in group {
                    entries.push(finished(cell, result)?);
                }
                return Ok(());
            }
            CHECKS => {
                *next_group = index()?.saturating_add(1).max(*next_group);
                let group: Vec<_> = group::unpack(value)?;
                let checked = |(cell, As(check))| Entry::Checked { run: run.clone(), cell, check };
                entries.extend(group.into_iter().map(checked));
                return Ok(());
            }
            RESOURCES => Entry::Equipped { run, resources: restored(value)? },
            ROUND => Entry::Proposed { run, first: index()?, proposals: restored(value)? },
            TRIAL => Entry::Tried { run, trial: index()?, ending: restored(value)? },
            _ => return Err("its kind is unknown".into()),
        };
        entries.push(entry);
        Ok(())
    }
}

/// Puts a run's cells in order, each with the result that was written last.
fn keep_last_results(entries: &mut Vec<Entry>) {
    let cell = |entry: &Entry| match entry {
        Entry::Finished { cell, .. } => Some(*cell),
        _ => None,
    };
    for cells in entries.chunk_by_mut(|a, b| cell(a).is_some() && cell(b).is_some()) {
        cells.reverse();
        cells.sort_by_cached_key(cell);
    }
    entries.dedup_by(|a, b| cell(a).is_some() && cell(a) == cell(b));
}
