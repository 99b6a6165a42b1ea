//! The places that are left out, in terms that hold for every run's text.
//!
//! One cell may see a coarse timer move where another does not. So a place that is marked in any of
//! the texts that are compared is left out of them all, unless one shows that no clock is behind it.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{
    MARKS,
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
    /// Each with its mark.
    pub(super) places: HashMap<Place, &'static str>,
    /// Where some cell printed a time that a clock could not have repeated.
    steady: HashSet<Place>,
}

impl Marks {
    pub(super) fn at(places: HashMap<Place, &'static str>) -> Self {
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
        for line in super::has_marks(text).then(|| text.lines()).into_iter().flatten() {
            let figures = figure::figures(line);
            let id = ids.next(&figure::between(line, &figures));
            for (at, figure) in figures.iter().enumerate() {
                let mark = MARKS.into_iter().find(|&it| it == &line[figure.span.clone()]);
                self.places.extend(mark.map(|it| ((id, at), it)));
            }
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
            let marked = figures.into_iter().enumerate();
            let (marked, marks): (Vec<_>, Vec<_>) =
                marked.filter_map(|(at, it)| Some((it, self.mark((id, at))?))).unzip();
            lines.push(match marked.is_empty() {
                true => (line.to_owned(), false),
                false => (join(&figure::between(line, &marked), &marks), true),
            });
        }
        tighten_frames(lines.iter_mut());
        tighten_frames(lines.iter_mut().rev());
        lines.iter().flat_map(|it| [&*it.0, "\n"]).collect()
    }

    fn mark(&self, place: Place) -> Option<&'static str> {
        self.places.get(&place).copied().filter(|_| !self.steady.contains(&place))
    }
}

fn tight(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn join(parts: &[&str], marks: &[&str]) -> String {
    let mut line = tight(parts[0]);
    for (part, mark) in parts[1..].iter().map(|it| tight(it)).zip(marks) {
        let opens = line.is_empty() || line.ends_with(['(', '[', '=']) && !line.ends_with(" =");
        let closes = part.is_empty() || part.starts_with([',', ';', ':', ')', ']', '%', '.']);
        let [before, after] = [opens, closes].map(|it| if it { "" } else { " " });
        line.extend([before, mark, after, &part]);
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
