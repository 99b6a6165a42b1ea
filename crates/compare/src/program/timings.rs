//! Lists what was left out of a program's outputs.

use std::collections::HashSet;

use archsweep_model::{Note, NoteKind, gather, words::list};
use archsweep_text::{timing, transient};

use crate::scope::Scope;

const MOST_LINES: usize = 6;
const KINDS: [(&str, &str); 4] = [
    (timing::MARK, "timings"),
    (timing::MEMORY_MARK, "amounts of memory"),
    (transient::ID_MARK, "process ids"),
    (transient::ADDRESS_MARK, "addresses"),
];

pub(super) fn notes(scope: &Scope) -> Vec<Note> {
    let runs = scope.cells.iter().filter_map(|&cell| scope.outcome(cell).program());
    let all = runs.flat_map(|it| &it.timings).filter(|it| it.count > 0);
    let by_output = gather(all.map(|it| (&it.output, it))).into_iter();
    let notes = by_output.map(|(output, each)| {
        let mut seen = HashSet::new();
        let lines = each.iter().flat_map(|it| &it.lines).filter(|&it| seen.insert(it));
        let lines = Vec::from_iter(lines);
        let mut kinds = KINDS.to_vec();
        kinds.retain(|(mark, _)| lines.iter().any(|it| it.contains(mark)));
        // A long line is cut, perhaps before its mark.
        kinds.extend(kinds.is_empty().then_some(KINDS[0]));
        let kinds = list(kinds.iter().map(|it| it.1.to_owned()), KINDS.len());
        let lines = list(lines.iter().map(|it| format!("`{it}`")), MOST_LINES);
        Note {
            case: scope.case.name.clone(),
            kind: NoteKind::Timings,
            output: Some(output.clone()),
            text: format!("{kinds} in `{output}` were not compared: {lines}"),
        }
    });
    notes.collect()
}
