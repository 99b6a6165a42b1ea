//! Amounts of memory in use, which depend on the system and on what else it runs.

use std::collections::{HashMap, HashSet};

use super::{
    figure::Form,
    marks::{LineId, Place},
    reader::Line,
    words,
};

const UNITS: &str = "b byte bytes kb mb gb tb kib mib gib tib kbytes mbytes gbytes";
const OF_MEMORY: &str =
    "memory mem footprint rss maxrss vmrss vmhwm vmpeak resident ram vram heap free";
const OF_USE: &str = "used use usage available avail allocated reserved peak max maximum total current \
    high water mark set size gpu cpu cuda device host process pool pools of on in is the";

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

/// As in `peak memory: 12 MB`, `RSS (kB) 812` and `memory used: 3 / 80 GB`.
///
/// Every word around it must speak of memory in use, since `shared memory kernel: 3 bytes differ` is
/// a result.
fn is_amount(line: &Line, at: usize) -> bool {
    let phrases = line.between[at].split([',', ';', '|', ':', '=']);
    let before = phrases.map(lower_case).rfind(|it| !it.is_empty()).unwrap_or_default();
    let is_share = line.between[at + 1].trim() == "/" && at + 1 < line.figures.len();
    let rest = line.between[at + 1 + usize::from(is_share)];
    let after = lower_case(rest.split([',', ';', '|', '(']).next().unwrap_or_default());

    let is_unit = |word: &String| words::is_in(UNITS, word);
    // In `12 MB 3`, the unit before the 3 is that of the 12.
    let has_unit = after.first().is_some_and(is_unit)
        || before.len() > 1 && before.last().is_some_and(is_unit);
    let mut all = before.iter().chain(&after);
    line.reads[at].is_none()
        && has_unit
        && all.clone().any(|it| words::is_in(OF_MEMORY, it))
        && all.all(|it| [UNITS, OF_MEMORY, OF_USE].iter().any(|list| words::is_in(list, it)))
}

/// `GiB` is one word.
fn lower_case(text: &str) -> Vec<String> {
    words::split(&text.to_lowercase())
}
