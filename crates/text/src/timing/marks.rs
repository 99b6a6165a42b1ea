//! The places that are left out, in terms that hold for every run's text.
//!
//! One cell may see a coarse timer move where another does not. So a place that is marked in any of
//! the texts that are compared is left out of them all, unless one shows that no clock is behind it.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{
    MARK,
    figure::{
        Form, {self},
    },
    heading::{
        Columns, {self},
    },
    reader,
    words::Reads,
};

/// A line by its words, and by how many lines with the same words came before it.
pub(super) type LineId = (u64, u32);
/// A line, and one of its figures.
pub(super) type Place = (LineId, usize);

#[derive(Default)]
pub(super) struct LineIds(HashMap<u64, u32>);

impl LineIds {
    /// `between` is the text around the next line's figures.
    pub fn next(&mut self, between: &[&str]) -> LineId {
        let mut hasher = DefaultHasher::new();
        for text in between {
            text.split_whitespace().for_each(|word| hasher.write(word.as_bytes()));
            0_u8.hash(&mut hasher);
        }
        let words = hasher.finish();
        (words, *self.0.entry(words).and_modify(|it| *it += 1).or_default())
    }
}

#[derive(Debug, Clone, Default)]
pub struct Marks {
    pub(super) places: HashSet<Place>,
    /// Where some cell printed a time that a clock could not have repeated.
    steady: HashSet<Place>,
}

impl Marks {
    pub(super) fn at(places: HashSet<Place>) -> Self {
        Self { places, steady: HashSet::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Keeps the times that stood still through all runs of the cell that printed `text`, the slowed
    /// one too, though they are long and fine enough to show any pause. If one varies elsewhere, it
    /// is a result that varies.
    pub fn keep_steady(&mut self, text: &str) {
        let mut ids = LineIds::default();
        for line in reader::lines(text).take_while(|_| !self.places.is_empty()) {
            let id = ids.next(&line.between);
            let is_steady = |&at: &usize| match line.figures[at].form {
                Form::Number { value, step, .. } => {
                    line.reads[at] == Some(Reads::AsTime) && value >= (100.0 * step).max(0.1)
                }
                _ => false,
            };
            self.steady.extend((0..line.figures.len()).filter(is_steady).map(|at| (id, at)));
        }
    }

    /// Adds the places that are marked in `text`.
    pub fn add(&mut self, text: &str) {
        let mut ids = LineIds::default();
        for line in text.contains(MARK).then(|| text.lines()).into_iter().flatten() {
            let figures = figure::figures(line);
            let id = ids.next(&figure::between(line, &figures));
            let marked = figures.iter().enumerate().filter(|it| it.1.form == Form::Mark);
            self.places.extend(marked.map(|(at, _)| (id, at)));
        }
    }

    /// `text` with a mark at each place, and without the spacing that the figure's width decided.
    pub fn apply(&self, text: String) -> String {
        if self.places.is_empty() {
            return text;
        }
        let (mut ids, mut lines) = (LineIds::default(), Vec::new());
        for line in text.lines() {
            let figures = figure::figures(line);
            let id = ids.next(&figure::between(line, &figures));
            let marked = figures.iter().enumerate().filter(|it| self.covers((id, it.0)));
            let marked = Vec::from_iter(marked.map(|it| it.1.clone()));
            lines.push(match marked.is_empty() {
                true => (line.to_owned(), false),
                false => (join(&figure::between(line, &marked)), true),
            });
        }
        tighten_frames(lines.iter_mut());
        tighten_frames(lines.iter_mut().rev());
        lines.iter().flat_map(|it| [&*it.0, "\n"]).collect()
    }

    fn covers(&self, place: Place) -> bool {
        self.places.contains(&place) && !self.steady.contains(&place)
    }
}

fn tight(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn join(parts: &[&str]) -> String {
    let mut line = tight(parts[0]);
    for part in parts[1..].iter().map(|it| tight(it)) {
        let opens = line.is_empty() || line.ends_with(['(', '[', '=']) && !line.ends_with(" =");
        let closes = part.is_empty() || part.starts_with([',', ';', ':', ')', ']', '%', '.']);
        let [before, after] = [opens, closes].map(|it| if it { "" } else { " " });
        line.extend([before, MARK, after, &part]);
    }
    line
}

/// The rules and headings that follow a marked line are as wide as its table.
fn tighten_frames<'a>(lines: impl Iterator<Item = &'a mut (String, bool)>) {
    let mut is_beside = false;
    for (line, is_marked) in lines {
        if is_beside && heading::is_rule(line) {
            // One without joints does not follow the columns, and may be a result that is drawn.
            let has_joints = line.trim().contains(['+', '|', ' ', '┼', '┬', '┴']);
            if has_joints && ["---", "===", "───"].iter().any(|it| line.contains(it)) {
                *line = "---".to_owned();
            }
        } else if is_beside && !*is_marked && Columns::new(line).is_some() {
            *line = tight(&line.replace('|', " | "));
        } else {
            is_beside = *is_marked;
        }
    }
}
