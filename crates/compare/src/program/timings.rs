//! Lists what was left out of a program's outputs.

use std::collections::HashSet;

use archsweep_model::{Note, NoteKind, gather, words::list};

use crate::scope::Scope;

const MOST_LINES: usize = 6;

pub(super) fn notes(scope: &Scope) -> Vec<Note> {
    let runs = scope.cells.iter().filter_map(|&cell| scope.outcome(cell).program());
    let all = runs.flat_map(|it| &it.timings).filter(|it| it.count > 0);
    let by_output = gather(all.map(|it| (&it.output, it))).into_iter();
    let notes = by_output.map(|(output, each)| {
        let mut seen = HashSet::new();
        let lines = each.iter().flat_map(|it| &it.lines).filter(|&it| seen.insert(it));
        let lines = list(lines.map(|it| format!("`{it}`")), MOST_LINES);
        Note {
            case: scope.case.name.clone(),
            kind: NoteKind::Timings,
            output: Some(output.clone()),
            text: format!("timings in `{output}` were not compared: {lines}"),
        }
    });
    notes.collect()
}
