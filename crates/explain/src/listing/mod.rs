//! What changed between two listings of PTX or of machine code, without the noise.
//!
//! Lines are matched by their shape, in which every register of one kind looks the same. One new
//! instruction renumbers all later registers, and would otherwise change every later line. Only when
//! the shapes all match are the registers compared too.

mod normalise;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, fmt};

use archsweep_model::Language;
use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use crate::listing::normalise::{Normal, normalise};

/// Lines compared on each side, from the first that differs. The time grows with its square.
const COMPARED_LINES: usize = 3_000;
const SHOWN_LINES: usize = 200;
const SHOWN_LINE_BYTES: usize = 200;
const CONTEXT_LINES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Same,
    Removed,
    Added,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub change: Change,
    /// With its own listing's registers and labels, numbered in the order of their first use.
    pub text: String,
}

/// Displays as a unified difference, with `...` between the hunks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub language: Language,
    /// The first changes, each with the lines around it. Empty if the listings are the same.
    pub hunks: Vec<Vec<Line>>,
    /// Of all the lines that were compared, shown or not.
    pub removed: u64,
    pub added: u64,
    /// Whether there are changes that `hunks` does not show.
    pub cut_short: bool,
}

impl Difference {
    pub fn between(language: Language, before: &str, after: &str) -> Self {
        let sides = [before, after].map(|text| normalise(language, text));
        let by_shape = Self::by(language, &sides, |line| &line.shape);
        if by_shape.is_empty() { Self::by(language, &sides, |line| &line.text) } else { by_shape }
    }

    pub fn is_empty(&self) -> bool {
        self.hunks.is_empty()
    }

    fn by(language: Language, sides: &[Vec<Normal>; 2], key: fn(&Normal) -> &str) -> Self {
        let mut numbers = HashMap::new();
        let [old, new] = sides.each_ref().map(|lines| {
            Vec::from_iter(lines.iter().map(|line| {
                let next = numbers.len();
                *numbers.entry(key(line)).or_insert(next)
            }))
        });
        let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
        let tail = ends.take_while(|(a, b)| a == b).count().saturating_sub(CONTEXT_LINES);
        let start = head.saturating_sub(CONTEXT_LINES);
        let [old, new] = [&old, &new].map(|lines| &lines[start..lines.len() - tail]);
        let cut_short = old.len().max(new.len()) > COMPARED_LINES;
        let [old, new] = [old, new].map(|lines| &lines[..lines.len().min(COMPARED_LINES)]);

        let mut difference = Self { language, hunks: Vec::new(), removed: 0, added: 0, cut_short };
        let mut room = SHOWN_LINES;
        for group in group_diff_ops(capture_diff_slices(Algorithm::Myers, old, new), CONTEXT_LINES)
        {
            let mut hunk = Vec::new();
            for (tag, old, new) in group.iter().map(|it| it.as_tag_tuple()) {
                let (old, new) = (&sides[0][start..][old], &sides[1][start..][new]);
                if tag == DiffTag::Equal {
                    hunk.extend(old.iter().map(|line| (Change::Same, line)));
                    continue;
                }
                difference.removed += old.len() as u64;
                difference.added += new.len() as u64;
                hunk.extend(old.iter().map(|line| (Change::Removed, line)));
                hunk.extend(new.iter().map(|line| (Change::Added, line)));
            }
            let hidden = hunk.split_off(hunk.len().min(room));
            difference.cut_short |= hidden.iter().any(|it| it.0 != Change::Same);
            room -= hunk.len();
            if hunk.iter().any(|it| it.0 != Change::Same) {
                difference.hunks.push(hunk.into_iter().map(shown).collect());
            }
        }
        difference
    }
}

fn shown((change, line): (Change, &Normal)) -> Line {
    let kept = line.text.floor_char_boundary(SHOWN_LINE_BYTES);
    let more = if kept < line.text.len() { "..." } else { "" };
    Line { change, text: format!("{}{more}", &line.text[..kept]) }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, hunk) in self.hunks.iter().enumerate() {
            if index > 0 {
                writeln!(f, "...")?;
            }
            for Line { change, text } in hunk {
                let sign = match change {
                    Change::Same => ' ',
                    Change::Removed => '-',
                    Change::Added => '+',
                };
                writeln!(f, "{sign} {text}")?;
            }
        }
        if self.cut_short { writeln!(f, "... and more") } else { Ok(()) }
    }
}
