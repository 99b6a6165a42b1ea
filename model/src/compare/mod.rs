//! Groups the cells of each case and says where they disagree.
//!
//! `output` decides what is a finding, from the distances of `measure` and the statistics of
//! `shift`. `axes` and `condition` say where in the matrix it lies. `hazards` and `inexact` hold the
//! rules for reference cells, and `accuracy` tells of changes within a tolerance.

mod accuracy;
mod axes;
mod chance;
mod condition;
pub(crate) mod content;
mod failures;
mod grid;
pub(crate) mod hazards;
mod inexact;
pub(crate) mod likeness;
mod lockstep;
mod measure;
pub(crate) mod noise;
mod notes;
mod number;
mod output;
mod pair;
mod phrase;
pub(crate) mod program;
pub(crate) mod regroup;
mod shift;
mod variant;

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::Hash,
    io::{self, Read},
};

pub use pair::differing_elements;

use crate::{
    Digest,
    finding::{Cause, Finding, Group, GroupVerdict, Note, Symptom},
    plan::CellId,
    run::Results,
    suite::Case,
};

/// Where comparing reads arrays from. They are streams, since one may exceed the host's memory.
pub trait Arrays: Sync {
    fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>>;

    /// Opens an array at a byte offset. Used when there are too many to keep open, so a source
    /// that can seek should.
    fn open_at(&self, digest: Digest, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let mut reader = self.open(digest)?;
        io::copy(&mut reader.by_ref().take(offset), &mut io::sink())?;
        Ok(reader)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Comparison {
    pub findings: Vec<Finding>,
    pub notes: Vec<Note>,
}

/// Compares every case. An array that cannot be read never makes cells agree.
pub fn compare(results: &Results, arrays: &dyn Arrays) -> Comparison {
    let cases = &results.suite.cases;
    let cells_by_case = results.cells_by_case();
    let outputs: Vec<_> = cases.iter().map(|case| case.output_buffers()).collect();
    // A size that no cell gave may be far past any memory, and would take minutes to hash.
    let has_arrays = |&cell: &CellId| !results.cells[cell as usize].outcome.outputs.is_empty();
    let given = outputs.iter().zip(&cells_by_case).filter(|it| it.1.iter().any(has_arrays));
    let zeros = notes::Zeros::new(given.flat_map(|it| it.0).map(|(_, buffer)| buffer.bytes()));

    let mut comparison = Comparison::default();
    for ((case, cells), outputs) in cases.iter().zip(&cells_by_case).zip(&outputs) {
        let scope = Scope { results, case, cells };
        if case.matrix.build_only {
            comparison.findings.extend(failures::find(&scope));
            continue;
        }
        let mut findings = hazards::find(&scope);
        findings.extend(failures::find(&scope));
        comparison.notes.extend(hazards::notes(&scope));
        comparison.notes.extend(inexact::note(&scope));
        for (index, (name, buffer)) in outputs.iter().enumerate() {
            let subject = measure::Subject::new(name, *buffer, arrays);
            let variants = variant::collect(&scope, index);
            let unwritten = failures::unwritten(&scope, index, &subject);
            if unwritten.is_none() {
                comparison.notes.extend(zeros.note(&scope, &subject, &variants));
            }
            findings.extend(unwritten);
            let judged = inexact::judge(&scope, index, subject, &variants);
            findings.extend(judged.findings);
            comparison.notes.extend(judged.notes);
        }
        let of_program = program::judge(&scope, arrays);
        findings.extend(of_program.findings);
        comparison.notes.extend(of_program.notes);
        findings.retain(|finding| !hazards::account_for(&scope, finding));
        comparison.findings.extend(join_outputs(findings));
    }
    comparison
}

/// One case and its cells.
struct Scope<'a> {
    results: &'a Results,
    case: &'a Case,
    cells: &'a [CellId],
}

impl Scope<'_> {
    fn outcome(&self, cell: CellId) -> &crate::execute::Outcome {
        &self.results.cells[cell as usize].outcome
    }

    /// A finding with these groups of cells, yet to be given its verdicts and details.
    fn finding(&self, symptom: Symptom, groups: Vec<Vec<CellId>>, place: axes::Place) -> Finding {
        let group = |(cells, when)| Group {
            when,
            cells,
            verdict: GroupVerdict::Unknown,
            status: None,
            messages: Vec::new(),
            differences: Vec::new(),
        };
        Finding {
            case: self.case.name.clone(),
            symptom,
            outputs: Vec::new(),
            axes: place.axes,
            confounded: place.confounded,
            cause: Cause::Unknown,
            waived: false,
            standing: None,
            new_because: None,
            groups: groups.into_iter().zip(place.conditions).map(group).collect(),
            evidence: Vec::new(),
            line: None,
            explanation: None,
        }
    }
}

/// Makes one finding of those whose outputs split the cells in the same way.
fn join_outputs(findings: Vec<Finding>) -> Vec<Finding> {
    if findings.len() < 2 {
        return findings;
    }
    let alike = gather(findings.into_iter().map(|finding| {
        let groups = finding.groups.iter().map(|it| (it.cells.clone(), it.verdict, it.status));
        let groups: Vec<_> = groups.collect();
        ((finding.symptom, finding.cause, finding.axes.clone(), groups), finding)
    }));
    let join = |mut joined: Finding, next: Finding| {
        joined.outputs.extend(next.outputs);
        joined.evidence.extend(next.evidence);
        for (group, more) in joined.groups.iter_mut().zip(next.groups) {
            group.messages.extend(more.messages);
            group.differences.extend(more.differences);
        }
        joined
    };
    alike.into_iter().filter_map(|(_, findings)| findings.into_iter().reduce(join)).collect()
}

/// Collects values under their keys, in the order first seen, so that reports are reproducible.
pub(crate) fn gather<K: Clone + Eq + Hash, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let mut places: HashMap<K, usize> = HashMap::new();
    let mut gathered: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        // Neighbours mostly share their key, which saves hashing it.
        if let Some((_, values)) = gathered.last_mut().filter(|(last, _)| *last == key) {
            values.push(value);
            continue;
        }
        match places.entry(key) {
            Entry::Occupied(place) => gathered[*place.get()].1.push(value),
            Entry::Vacant(place) => {
                gathered.push((place.key().clone(), vec![value]));
                place.insert(gathered.len() - 1);
            }
        }
    }
    gathered
}
