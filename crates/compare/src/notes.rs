//! What is worth telling about an output that has no finding.

use std::collections::{BTreeSet, HashMap};

use archsweep_model::{Difference, Digest, Note, NoteKind, words::count};

use crate::{measure::Subject, scope::Scope, variant::Variant};

/// The digests of all-zero arrays by their length, which spare reading any output.
pub(super) struct Zeros(HashMap<u64, Digest>);

impl Zeros {
    /// Costs one pass over the longest length.
    pub fn new(lengths: impl Iterator<Item = u64>) -> Self {
        let block = vec![0; 1 << 16];
        let mut hasher = blake3::Hasher::new();
        let lengths: BTreeSet<u64> = lengths.collect();
        let digest = |length: u64| {
            while hasher.count() < length {
                hasher.update(&block[..(length - hasher.count()).min(block.len() as u64) as usize]);
            }
            (length, hasher.finalize().into())
        };
        Self(lengths.into_iter().map(digest).collect())
    }

    pub fn note(&self, scope: &Scope, subject: &Subject, variants: &[Variant]) -> Option<Note> {
        let zeros = *self.0.get(&subject.buffer.bytes())?;
        let zero = variants.iter().find(|variant| variant.digests == [zeros])?;
        let place = match (variants.len(), zero.cells.len()) {
            (1, _) => "every cell".to_owned(),
            (_, cells) => count(cells, "cell"),
        };
        (subject.expected != Some(zeros))
            .then(|| note(scope, subject, NoteKind::AllZero, format!("is all zeros in {place}")))
    }
}

/// From differences that are all within the tolerance.
pub(super) fn harmless(scope: &Scope, subject: &Subject, differences: &[Difference]) -> Vec<Note> {
    let most = |field: fn(&Difference) -> u64| differences.iter().map(field).max().unwrap_or(0);
    let differing = most(|it| it.differing);
    let elements = subject.buffer.count;
    let mut notes = Vec::new();
    if differing > 0 {
        let size = match scope.case.prints(subject.name) {
            true => format!("{:.1e}", differences.iter().map(|it| it.max_abs).fold(0.0, f64::max)),
            false => format!("{} ULP", most(|it| it.max_ulp)),
        };
        let text = format!(
            "differs within its tolerance, in up to {differing} of {elements} elements and by up to {size}"
        );
        notes.push(note(scope, subject, NoteKind::WithinTolerance, text));
    }
    notes.extend(nan_payloads(scope, subject, differences));
    notes
}

pub(super) fn nan_payloads(
    scope: &Scope,
    subject: &Subject,
    differences: &[Difference],
) -> Option<Note> {
    let payloads = differences.iter().map(|it| it.nan_payload).max().filter(|&it| it > 0)?;
    let elements = subject.buffer.count;
    let text = format!("has NaNs whose bits differ, in up to {payloads} of {elements} elements");
    Some(note(scope, subject, NoteKind::NanPayload, text))
}

pub(super) fn note(scope: &Scope, subject: &Subject, kind: NoteKind, predicate: String) -> Note {
    Note {
        case: scope.case.name.clone(),
        kind,
        output: Some(subject.name.to_owned()),
        text: format!("`{}` {predicate}", subject.name),
    }
}
