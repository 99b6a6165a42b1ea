//! Frees the spare room in the parts of a baseline, and says about how much memory they then take.

use std::collections::BTreeMap;

use archsweep_model::{BaselineCase, BaselineCell, Mark};

/// A `BTreeMap` has nodes with room for this many entries, about half of which it fills.
const NODE_ENTRIES: usize = 11;

pub(crate) fn of_cases(cases: &mut BTreeMap<String, BaselineCase>) -> u64 {
    let case = |(name, case): (&String, &mut BaselineCase)| {
        let own = 2 * size_of::<(String, BaselineCase)>() + block(name.len());
        own + optional(&mut case.fault) + list(&mut case.cells, |it| of_cell(it) as usize)
    };
    cases.iter_mut().map(case).sum::<usize>() as u64
}

/// Besides its own size.
pub(crate) fn of_cell(cell: &mut BaselineCell) -> u64 {
    let BaselineCell { at, compiler, libraries, outputs, layouts, findings, kernels, .. } = cell;
    let texts = [&mut at.host_compiler, &mut at.environment, &mut at.uuid, compiler].map(optional);
    let place = text(&mut at.device) + text(&mut at.driver) + list(&mut at.flags, text);
    let mark = |it: &mut Mark| {
        list(&mut it.outputs, text) + map(&mut it.figures, |_| 0) + optional(&mut it.kernel)
    };
    let arrays = map(outputs, |it| list(it, |_| 0)) + map(layouts, |it| list(it, text));
    let rest = map(libraries, text) + map(kernels, text) + list(findings, mark);
    (texts.iter().sum::<usize>() + place + arrays + rest) as u64
}

/// As the allocator rounds it, with its header.
fn block(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 8).next_multiple_of(16).max(32) }
}

fn text(text: &mut String) -> usize {
    text.shrink_to_fit();
    block(text.len())
}

fn optional(given: &mut Option<String>) -> usize {
    given.as_mut().map_or(0, text)
}

fn list<T>(items: &mut Vec<T>, item: impl Fn(&mut T) -> usize) -> usize {
    items.shrink_to_fit();
    block(size_of_val(&items[..])) + items.iter_mut().map(item).sum::<usize>()
}

fn map<T>(entries: &mut BTreeMap<String, T>, value: impl Fn(&mut T) -> usize) -> usize {
    let count = entries.len();
    let nodes = if count <= NODE_ENTRIES { count.min(1) } else { count / 5 };
    let held = entries.iter_mut().map(|(key, it)| block(key.len()) + value(it));
    nodes * block(16 + NODE_ENTRIES * size_of::<(String, T)>()) + held.sum::<usize>()
}
