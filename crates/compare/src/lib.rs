//! Groups the cells of each case and says where they disagree.
//!
//! `output` decides what is a finding, from the distances of `measure` and the statistics of
//! `shift`. `axes` and `condition` say where in the matrix it lies. `hazards` and `inexact` hold the
//! rules for reference cells, and `accuracy` tells of changes within a tolerance.

mod accuracy;
mod axes;
mod chance;
mod clause;
mod condition;
pub mod content;
pub mod element_types;
mod failures;
mod grid;
pub mod growth;
pub mod hazards;
mod inexact;
pub mod likeness;
mod lockstep;
mod measure;
pub mod noise;
mod notes;
mod number;
mod output;
mod pair;
mod phrase;
pub mod program;
pub mod records;
pub mod regroup;
mod scope;
mod shift;
pub mod tagged;
mod telling_flags;
mod variant;

use archsweep_model::{Arrays, CellId, Comparison, Finding, Results, gather};
pub use failures::names_illegal_address;
pub use pair::differing_elements;

use crate::scope::Scope;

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
        if results.suite.is_inspection() {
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
        comparison.programs.extend(
            records::Records::of(results, cells, arrays).map(|it| it.by_digests(&case.name)),
        );
        let of_program = program::judge(&scope, arrays);
        findings.extend(of_program.findings);
        comparison.notes.extend(of_program.notes);
        findings.retain(|finding| !hazards::account_for(&scope, finding));
        comparison.findings.extend(join_outputs(findings));
    }
    comparison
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
