//! Amounts of memory in use, which depend on the system and on what else it runs.

use std::collections::{HashMap, HashSet};

use super::{
    figure::Form,
    marks::{LineId, Place},
    reader::Line,
    words::{self, Label},
};

const UNITS: &str = "b byte bytes kb mb gb tb kib mib gib tib kbytes mbytes gbytes";
const OF_MEMORY: &str = "memory mem footprint rss resident ram vram heap";

/// Those of one output, over the runs of a cell.
#[derive(Default)]
pub(super) struct Amounts {
    first: HashMap<Place, f64>,
    /// Each `printf`, by its words, with a figure of it that has differed between two runs.
    moved: HashSet<(u64, usize)>,
}

impl Amounts {
    pub fn add(&mut self, id: LineId, line: &Line) {
        if !line.text.contains(['b', 'B']) {
            return;
        }
        for (at, figure) in line.figures.iter().enumerate() {
            if let Form::Number { value, .. } = figure.form
                && is_amount(line, at)
                && *self.first.entry((id, at)).or_insert(value) != value
            {
                self.moved.insert((id.0, at));
            }
        }
    }

    /// One that stood still goes with the others of its `printf`, since it may move in another cell.
    pub fn varying(&self) -> impl Iterator<Item = Place> {
        self.first.keys().copied().filter(|&(id, at)| self.moved.contains(&(id.0, at)))
    }
}

/// As in `peak memory: 12 MB` and `RSS (kB) 812`.
fn is_amount(line: &Line, at: usize) -> bool {
    let [before, after] =
        [line.between[at], line.between[at + 1]].map(|it| words::split(&it.to_lowercase()));
    let is_unit = |word: Option<&String>| word.is_some_and(|it| words::is_in(UNITS, it));
    // In `12 MB 3`, the unit before the 3 is that of the 12.
    let has_unit =
        is_unit(after.first()) || is_unit(before.last()) && (at == 0 || before.len() > 1);
    let whole = has_unit.then(|| Label::new(line.text));
    line.reads[at].is_none() && whole.is_some_and(|it| it.has(OF_MEMORY) && !it.names_result())
}
