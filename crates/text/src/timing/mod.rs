//! Timings are not results: finds the figures of a text that follow the clock, and leaves them out.
//!
//! Two things must hold for a figure. The `reader` says that it is worded as a time or a rate, and
//! the `evidence` of a cell's runs shows that it moves. The agent then puts a mark in its place, so
//! the stored text, and its digest, are the same tomorrow. `marks` carries that over to other texts.

mod evidence;
mod figure;
mod heading;
mod marks;
mod memory;
mod reader;
mod results;
mod stamp;
#[cfg(test)]
mod tests;
mod unlabelled;
mod words;

use archsweep_model::Timings;

pub use self::{evidence::Evidence, marks::Marks};
use crate::timing::words::Reads;

/// What stands in the place of a figure that was left out.
pub const MARK: &str = "<timing>";
/// The same for an amount of memory in use, which varies as a timing does.
pub const MEMORY_MARK: &str = "<memory-use>";
const MARKS: [&str; 2] = [MARK, MEMORY_MARK];
const MOST_LINES: usize = 20;
const MOST_LINE_BYTES: usize = 200;

/// A program that prints a mark itself must not leave anything out by that.
pub fn escape(text: &str) -> String {
    MARKS.iter().fold(text.to_owned(), |text, it| text.replace(it, &it.replace('<', r"\x3c")))
}

fn has_marks(text: &str) -> bool {
    MARKS.iter().any(|it| text.contains(it))
}

/// For a text with no repeats to learn from, such as what a failing program printed.
pub fn without_any_times(text: &str) -> String {
    let lines = reader::lines(text).map(|line| {
        let timed = line.figures.iter().zip(&line.reads).filter(|it| it.1.is_some());
        let rest = figure::between(line.text, &Vec::from_iter(timed.map(|it| it.0.clone())));
        Vec::from_iter(rest.iter().flat_map(|it| it.split_whitespace())).join(" ") + "\n"
    });
    lines.collect()
}

/// How surely the difference between two texts is one of times alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    None,
    /// Each figure that differs reads as a time, which may be a simulated one.
    Times,
    /// Each reads as a measurement.
    Measurements,
}

pub fn suspicion(ours: &str, theirs: &str) -> Suspicion {
    let of_line = |(a, b): (reader::Line, reader::Line)| {
        let [words, other_words] = [&a, &b].map(|it| marks::LineIds::default().next(&it.between));
        if words != other_words {
            return Some(Suspicion::None);
        }
        let pairs = a.figures.iter().zip(&b.figures).zip(&a.reads);
        let differing =
            pairs.filter(|((x, y), _)| a.text[x.span.clone()] != b.text[y.span.clone()]);
        let each = differing.map(|(_, reads)| match reads {
            Some(Reads::AsMeasured) => Suspicion::Measurements,
            Some(Reads::AsTime) => Suspicion::Times,
            None => Suspicion::None,
        });
        each.min()
    };
    let least = reader::lines(ours).zip(reader::lines(theirs)).filter_map(of_line).min();
    least.filter(|_| ours.lines().count() == theirs.lines().count()).unwrap_or(Suspicion::None)
}

pub(crate) fn names_result(label: &str) -> bool {
    words::Label::new(label).names_result()
}

pub(crate) fn names_fault(label: &str) -> bool {
    words::Label::new(label).names_fault()
}

/// `text` has its marks, and `command` printed it. `None` if it has no timings.
pub fn left_out(output: &str, text: &str, command: &str) -> Option<Timings> {
    let (mut ids, mut lines) = (marks::LineIds::default(), Vec::new());
    let all = [MARK, MEMORY_MARK, crate::transient::ID_MARK, crate::transient::ADDRESS_MARK];
    for line in text.lines().filter(|line| all.iter().any(|it| line.contains(it))) {
        let is_new = ids.next(&figure::between(line, &figure::figures(line))).1 == 0;
        if is_new && lines.len() < MOST_LINES {
            lines.push(line[..line.floor_char_boundary(MOST_LINE_BYTES)].to_owned());
        }
    }
    let count = all.iter().map(|it| text.matches(it).count() as u64).sum();
    let is_all = text.is_empty() || results::has_only_timings(text, command);
    (count > 0 || is_all).then(|| Timings { output: output.to_owned(), count, lines, is_all })
}
