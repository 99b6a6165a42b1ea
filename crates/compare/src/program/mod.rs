//! Compares a program's outputs, whose sizes are known only after the run.
//!
//! Outputs of one form (the same words around their numbers, or the same type and shape) are arrays
//! like a kernel's, and are judged as those are. Outputs of different forms differ.

mod changed_lines;
mod hosts;
mod reading;
mod timings;

use std::collections::BTreeSet;

use archsweep_model::{Arrays, CellId, Comparison, Digest, Finding, GroupVerdict, Symptom, gather};

pub use self::reading::{Gap, Reading};
use crate::{axes, measure::Subject, output, scope::Scope, variant};

pub(super) fn judge(scope: &Scope, arrays: &dyn Arrays) -> Comparison {
    let Some(program) = scope.case.program() else { return Comparison::default() };
    let mut all = Comparison {
        findings: Vec::new(),
        notes: hosts::unchecked(scope).into_iter().chain(hosts::loaded(scope)).collect(),
        programs: Vec::new(),
    };
    for (index, output) in program.invocation.outputs.iter().enumerate() {
        let outcomes = scope.cells.iter().map(|&cell| scope.outcome(cell));
        let reading = Reading::new(output, index, outcomes, arrays);
        let judged = of_output(scope, &reading);
        all.findings.extend(judged.findings);
        all.notes.extend(judged.notes);
    }
    all.notes.extend(timings::notes(scope));
    all.findings.iter_mut().for_each(|finding| hosts::blame_hosts(scope, finding));
    all
}

fn of_output(scope: &Scope, reading: &Reading) -> Comparison {
    let forms_of = |cell: CellId| {
        let forms = reading.of(scope.outcome(cell)).map(|it| reading.form(it));
        BTreeSet::from_iter(forms)
    };
    let ran = scope.cells.iter().map(|&cell| (forms_of(cell), cell)).filter(|it| !it.0.is_empty());
    let (steady, varying): (Vec<_>, Vec<_>) =
        gather(ran).into_iter().partition(|it| it.0.len() == 1);
    let steady = Vec::from_iter(steady.into_iter().map(|(_, cells)| cells));
    let mut varying = Vec::from_iter(varying.into_iter().flat_map(|(_, cells)| cells));
    varying.sort_unstable();

    let mut all = Comparison::default();
    all.findings.extend(variation(scope, reading, varying, steady.concat()));
    all.findings.extend(between_forms(scope, reading, &steady));
    for cells in &steady {
        let Some(first) = reading.of(scope.outcome(cells[0])).next() else { continue };
        let within = Scope { cells, ..*scope };
        let subject = Subject::new(&reading.output.name, reading.buffer(first), reading);
        let variants =
            variant::collect_by(&within, |it| Some(reading.of(it).map(|it| it.0).collect()));
        let mut judged = output::judge(&within, &subject, &variants);
        for group in judged.findings.iter_mut().flat_map(|it| &mut it.groups) {
            let lines = group.differences.iter().filter_map(|it| reading.line_of(it));
            group.messages.extend(Vec::from_iter(lines.map(Into::into)));
            if steady.len() > 1 {
                group.when.push_str(", among outputs of one form");
            }
        }
        all.findings.extend(judged.findings);
        all.notes.extend(judged.notes);
    }
    all
}

fn variation(
    scope: &Scope,
    reading: &Reading,
    varying: Vec<CellId>,
    steady: Vec<CellId>,
) -> Option<Finding> {
    let mut repeats = reading.of(scope.outcome(*varying.first()?));
    let first = repeats.next()?;
    let other = repeats.find(|&it| reading.form(it) != reading.form(first))?;
    let groups = Vec::from_iter([varying, steady].into_iter().filter(|it| !it.is_empty()));
    let place = axes::of_variation(scope, &groups);
    let mut finding = scope.finding(Symptom::Varies, groups, place);
    finding.outputs.push(reading.output.name.clone());
    finding.groups[0].messages.push(reading.contrast(other, first, "another repeat").into());
    Some(finding)
}

fn between_forms(scope: &Scope, reading: &Reading, groups: &[Vec<CellId>]) -> Option<Finding> {
    let first_of = |cells: &Vec<CellId>| reading.of(scope.outcome(cells[0])).next();
    let firsts: Vec<_> = groups.iter().map(first_of).collect::<Option<_>>()?;
    let (basis, whose, symptom) = match reading.expected() {
        Some(expected) => (expected, "the expected output", Symptom::Unexpected),
        None => (*firsts.first()?, "A", Symptom::Differs),
    };
    if firsts.iter().all(|&it| reading.form(it) == reading.form(basis)) {
        return None;
    }
    let mut finding = scope.finding(symptom, groups.to_vec(), axes::between(scope, groups));
    finding.outputs.push(reading.output.name.clone());
    for (group, first) in finding.groups.iter_mut().zip(firsts) {
        if reading.form(first) != reading.form(basis) {
            group.messages.push(reading.contrast(first, basis, whose).into());
            if symptom == Symptom::Unexpected {
                group.verdict = GroupVerdict::Wrong;
            }
        }
    }
    Some(finding)
}

fn digest_of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Digest {
    let mut hasher = blake3::Hasher::new();
    parts.into_iter().for_each(|part| _ = hasher.update(part.as_ref()).update(b"\n"));
    hasher.finalize().into()
}
