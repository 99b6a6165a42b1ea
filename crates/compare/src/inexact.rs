//! Keeps a reference result that its PTX leaves open apart from GPUs and expected outputs.

use std::collections::BTreeSet;

use archsweep_model::{CellId, Comparison, Finding, Group, Note, NoteKind, words::spaced};

use crate::{
    accuracy,
    measure::Subject,
    number::Scale,
    output,
    scope::Scope,
    variant::{
        Variant, {self},
    },
};

/// `variants` are those of all the case's cells, for the output at `index`.
pub(super) fn judge(
    scope: &Scope,
    index: usize,
    subject: Subject,
    variants: &[Variant],
) -> Comparison {
    let exact = |cell: &CellId| scope.outcome(*cell).exact();
    let any = |wanted| variants.iter().flat_map(|it| &it.cells).any(|cell| exact(cell) == wanted);
    if !any(Some(false)) || (!any(None) && subject.expected.is_none()) {
        return output::judge(scope, &subject, variants);
    }
    let all_but = |left_out: Option<bool>, subject: &Subject| {
        let cells = Vec::from_iter(scope.cells.iter().copied().filter(|it| exact(it) != left_out));
        let scope = Scope { cells: &cells, ..*scope };
        output::judge(&scope, subject, &variant::collect(&scope, index))
    };
    let mut firm = all_but(Some(false), &subject);
    let tolerance = subject.buffer.output.and_then(|it| it.tolerance);
    let scale = match subject.expected {
        Some(_) => Scale::new(subject.buffer.element, tolerance.map(accuracy::either_side)),
        None => subject.scale,
    };
    let Comparison { mut findings, mut notes, .. } =
        all_but(None, &Subject { expected: None, scale, ..subject });

    // Where every group has an exact cell, the finding among the firm results says it all.
    let has_exact = |group: &Group| group.cells.iter().any(|cell| exact(cell) == Some(true));
    let is_told = |finding: &Finding| finding.groups.iter().all(has_exact);
    findings.retain(|finding| firm.findings.is_empty() || !is_told(finding));
    for group in findings.iter_mut().flat_map(|it| &mut it.groups).filter(|_| any(None)) {
        group.when.push_str(", among reference cells");
    }
    notes.retain(|note| firm.notes.iter().all(|told| told.kind != note.kind));
    firm.findings.extend(findings);
    firm.notes.extend(notes);
    firm
}

/// Says what the inexact results were not compared with, if there was any such thing.
pub(super) fn note(scope: &Scope) -> Option<Note> {
    let outcomes = || scope.cells.iter().map(|&cell| scope.outcome(cell));
    let open: BTreeSet<_> = outcomes().flat_map(|it| it.kernel().open.iter().flatten()).collect();
    if open.is_empty() {
        return None;
    }
    let has_gpu = outcomes().any(|it| it.kernel().open.is_none() && !it.outputs.is_empty());
    let outputs = scope.case.output_buffers();
    let has_expected =
        outputs.iter().any(|(_, it)| it.output.is_some_and(|it| it.expected.is_some()));
    let withheld = match (has_gpu, has_expected) {
        (true, true) => "a GPU's or with `expected`",
        (true, false) => "a GPU's",
        (false, true) => "`expected`",
        (false, false) => return None,
    };
    let open = Vec::from_iter(open.iter().map(spaced)).join(", ");
    Some(Note {
        case: scope.case.name.clone(),
        kind: NoteKind::Inexact,
        output: None,
        text: format!("inexact reference results ({open}) were not compared with {withheld}"),
    })
}
