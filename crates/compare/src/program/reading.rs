//! One output of a program, read as arrays of numbers.

use std::{
    collections::{HashMap, HashSet},
    io::{
        Cursor, Read, {self},
    },
};

use archsweep_model::{
    Arrays, Basis, Buffer, Difference, Digest, ElementType, Init, Layout, Outcome, Output,
    ProgramOutput, limits,
};
use archsweep_text::{
    interleaved,
    text::{
        Number, {self},
    },
    timing::{
        Marks, Suspicion, {self},
    },
    unordered::UnorderedLines,
};

use super::{changed_lines, digest_of};
use crate::likeness;

/// How far rounding may move a printed number, which may have been a single-precision one.
const ROUNDING: f64 = 256.0 * f32::EPSILON as f64;

/// One repeat's output. Equal bytes may still have two layouts, and a text has none.
pub(crate) type Value<'a> = (Digest, Option<&'a Layout>);

pub enum Gap {
    Form,
    Numbers(Box<Difference>),
}

pub struct Reading<'a> {
    pub output: &'a ProgramOutput,
    index: usize,
    arrays: &'a dyn Arrays,
    /// Each text's form and count of numbers. Empty if all the texts are one.
    texts: HashMap<Digest, (Digest, u64)>,
    /// The timings that any of the texts leaves out, and so all of them do.
    marks: Marks,
    /// The lines that kernels print, if two of the texts differ in nothing but their order.
    unordered: Option<UnorderedLines>,
    /// Whether two repeats of one cell differ in nothing but how their threads took turns.
    is_interleaved: bool,
    /// For each text, the first that differs from it in those three alone.
    twins: HashMap<Digest, Digest>,
}

impl<'a> Reading<'a> {
    /// Only the values of these outcomes may be asked about.
    pub fn new<'o>(
        output: &'a ProgramOutput,
        index: usize,
        outcomes: impl Iterator<Item = &'o Outcome>,
        arrays: &'a dyn Arrays,
    ) -> Self {
        let outcomes = Vec::from_iter(outcomes);
        let reading = Self { index, ..Self::of_texts(output, &[], &[], arrays) };
        let given = outcomes.iter().flat_map(|it| reading.of(it).map(|it| (it.0, it.1.is_none())));
        let all = reading.expected().map(|it| (it.0, it.1.is_none())).into_iter().chain(given);
        let texts = Vec::from_iter(all.filter(|it| it.1).map(|it| it.0));
        Self { index, ..Self::of_texts(output, &texts, &outcomes, arrays) }
    }

    /// For any texts of the program of which `outcomes` are runs.
    pub fn of_texts(
        output: &'a ProgramOutput,
        texts: &[Digest],
        outcomes: &[&Outcome],
        arrays: &'a dyn Arrays,
    ) -> Self {
        let (marks, twins, unordered, is_interleaved) = Default::default();
        let mut reading = Self {
            output,
            index: 0,
            arrays,
            texts: HashMap::new(),
            marks,
            unordered,
            is_interleaved,
            twins,
        };
        if texts.iter().all(|&it| it == texts[0]) {
            return reading;
        }
        let mut seen = HashSet::new();
        let texts = Vec::from_iter(texts.iter().copied().filter(|&it| seen.insert(it)));
        for &digest in texts.iter().filter(|_| output.leaves_out_timings()) {
            reading.marks.add(&reading.stored(digest).unwrap_or_default());
        }
        // An expected text was never slowed, so it says nothing about what stands still.
        let expected = reading.expected().map(|it| it.0);
        for &digest in
            texts.iter().filter(|&&it| output.leaves_out_timings() && Some(it) != expected)
        {
            reading.marks.keep_steady(&reading.stored(digest).unwrap_or_default());
        }
        let formats = outcomes.iter().filter_map(|it| it.recording()).flat_map(|it| it.printf());
        let joins_some = |reading: &Self, texts: &[Digest], arrange: &dyn Fn(&str) -> String| {
            let all = texts.iter().flat_map(|&it| reading.text(it));
            let (plain, arranged): (HashSet<_>, HashSet<_>) = all
                .map(|it| (Digest::of(it.as_bytes()), Digest::of(arrange(&it).as_bytes())))
                .unzip();
            arranged.len() < plain.len()
        };
        reading.unordered = UnorderedLines::new(formats.flatten().map(String::as_str))
            .filter(|lines| joins_some(&reading, &texts, &|it| lines.sort(it)));
        // An order that each cell keeps in all its repeats may be a result.
        reading.is_interleaved = outcomes.iter().flat_map(|it| &it.outputs).any(|repeats| {
            let own =
                Vec::from_iter(repeats.digests.iter().copied().filter(|it| seen.contains(it)));
            own.len() > 1 && joins_some(&reading, &own, &interleaved::by_thread)
        });
        let (mut spellings, mut firsts) = (HashMap::new(), HashMap::new());
        for digest in texts {
            let Ok(text) = reading.text(digest) else { continue };
            reading
                .twins
                .insert(digest, *firsts.entry(Digest::of(text.as_bytes())).or_insert(digest));
            let mut form = digest_of(text.lines().map(|line| text::split(line).0));
            let values = Vec::from_iter(numbers(&text).map(|it| it.value.to_le_bytes()));
            // With no tolerance, equal numbers must be spelled alike, a NaN's sign apart.
            let spelling = Digest::of(text.replace("-nan", "nan").as_bytes());
            let first = *spellings.entry((form, digest_of(&values))).or_insert(spelling);
            if output.tolerance.is_none() && first != spelling {
                form = spelling;
            }
            reading.texts.insert(digest, (form, values.len() as u64));
        }
        reading
    }

    /// The distinct values over an outcome's repeats.
    pub fn of<'o>(&self, outcome: &'o Outcome) -> impl Iterator<Item = Value<'o>> + use<'o> {
        let index = self.index;
        let layouts = outcome.program().and_then(|it| it.layouts.get(index));
        let digests = outcome.outputs.get(index).into_iter().flat_map(|it| &it.digests);
        let digests = Vec::from_iter(digests.map(|it| *self.twins.get(it).unwrap_or(it)));
        let digests = digests.into_iter().enumerate();
        digests.map(move |(at, digest)| (digest, layouts.and_then(|it| it.get(at))))
    }

    pub fn expected(&self) -> Option<Value<'a>> {
        self.output.expected.as_ref().map(|(digest, layout)| (*digest, layout.as_ref()))
    }

    /// Equal for values that can be held against each other number by number. A text that cannot
    /// be read has a form of its own.
    pub fn form(&self, (digest, layout): Value) -> Digest {
        match layout {
            Some(layout) => Digest::of(layout.to_string().as_bytes()),
            None => self.texts.get(&digest).map_or(digest, |it| it.0),
        }
    }

    /// For the values of this one's form, as `Arrays::open` gives them here.
    pub fn buffer(&self, value: Value) -> Buffer {
        let (element, count) = match value.1 {
            Some(layout) => (layout.element, layout.count()),
            None => (ElementType::F64, self.texts.get(&value.0).map_or(0, |it| it.1)),
        };
        let expected = self.expected().filter(|&it| self.form(it) == self.form(value));
        let output = Output {
            tolerance: self.output.tolerance,
            expected: expected.map(|it| it.0),
            allow_nan: self.output.allow_nan,
        };
        Buffer { element, count, init: Init::Poison, output: Some(output) }
    }

    /// `None` if they agree.
    pub fn gap(&self, a: Value, b: Value) -> Option<Gap> {
        if self.form(a) != self.form(b) {
            return Some(Gap::Form);
        }
        let subject = (&*self.output.name, self.buffer(a));
        match likeness::distance(self, subject, (a.0, b.0), Basis::FirstGroup) {
            Some(difference) if difference.beyond_tolerance == 0 => None,
            Some(difference) => Some(Gap::Numbers(difference.into())),
            None => Some(Gap::Form),
        }
    }

    /// Whether rounding can account for the difference.
    pub fn is_close(&self, a: Value, b: Value) -> bool {
        if self.form(a) != self.form(b) {
            return false;
        }
        if a.1.is_some() {
            return likeness::is_close(self, self.buffer(a), (a.0, b.0));
        }
        let (Ok(ours), Ok(theirs)) = (self.text(a.0), self.text(b.0)) else { return false };
        let floats = numbers(&ours).filter(|it| it.step > 0.0 && it.value.is_normal());
        let logarithms = Vec::from_iter(floats.map(|it| it.value.abs().log2()));
        let typical = (logarithms.iter().sum::<f64>() / logarithms.len().max(1) as f64).exp2();
        numbers(&ours).zip(numbers(&theirs)).all(|(a, b)| {
            let step = a.step.max(b.step);
            let bound = (ROUNDING * a.value.abs().max(typical)).max(1.5 * step);
            a.value.to_bits() == b.value.to_bits()
                || step > 0.0 && (a.value - b.value).abs() <= bound
        })
    }

    /// Whether all that differs reads as a time, though no run showed that it follows the clock.
    pub fn suspicion(&self, a: Value, b: Value) -> Suspicion {
        match a.1.is_none().then(|| (self.text(a.0), self.text(b.0))) {
            Some((Ok(ours), Ok(theirs))) => timing::suspicion(&ours, &theirs),
            _ => Suspicion::None,
        }
    }

    /// For two texts of one form: each line that has numbers, counted from 1, with their largest
    /// relative difference. A NaN or an infinity on one side counts as 1.
    pub(crate) fn relative_by_line(&self, ours: Digest, theirs: Digest) -> Option<Vec<(u64, f64)>> {
        let (ours, theirs) = (self.text(ours).ok()?, self.text(theirs).ok()?);
        let relative = |(Number { value: a, .. }, Number { value: b, .. })| {
            let gap = (a - b).abs() / a.abs().max(b.abs());
            match a == b || a.is_nan() && b.is_nan() {
                true => 0.0,
                false if gap.is_finite() => gap,
                false => 1.0,
            }
        };
        let widest = |(number, (ours, theirs))| {
            Some((number, numbers(ours).zip(numbers(theirs)).map(relative).reduce(f64::max)?))
        };
        Some((1..).zip(ours.lines().zip(theirs.lines())).filter_map(widest).collect())
    }

    /// Shows the line that holds a difference's sample, and others that changed.
    pub fn line_of(&self, difference: &Difference) -> Option<String> {
        let mut left = difference.first.as_ref()?.index as usize;
        self.texts.get(&difference.digest)?;
        let (ours, theirs) =
            (self.text(difference.digest).ok()?, self.text(difference.basis_digest).ok()?);
        let holds_it = |line: &str| {
            left.checked_sub(text::split(line).1.len()).map(|rest| left = rest).is_none()
        };
        let whose = match difference.basis {
            Basis::Expected => "the expected output",
            Basis::FirstGroup => "A",
            Basis::Counterpart => "its counterpart",
            Basis::Repeat => "another repeat",
            Basis::Baseline => "the baseline",
        };
        Some(self.show_lines(ours.lines().position(holds_it), [&ours, &theirs], whose))
    }

    /// Shows how two values of different forms differ.
    pub fn contrast(&self, ours: Value, theirs: Value, whose: &str) -> String {
        let name = &self.output.name;
        if let (Some(ours), Some(theirs)) = (ours.1, theirs.1) {
            return format!("`{name}` is {ours}, and {whose} has {theirs}");
        }
        let (ours, theirs) = match (self.text(ours.0), self.text(theirs.0)) {
            (Ok(ours), Ok(theirs)) => (ours, theirs),
            (Err(error), _) | (_, Err(error)) => {
                return format!("`{name}` cannot be read: {error}");
            }
        };
        self.show_lines(None, [&ours, &theirs], whose)
    }

    fn show_lines(&self, telling: Option<usize>, texts: [&str; 2], whose: &str) -> String {
        let lines = changed_lines::show(texts, telling);
        format!("`{}` (+), against {whose} (-):\n{lines}", self.output.name)
    }

    fn text(&self, digest: Digest) -> io::Result<String> {
        let mut text = self.marks.apply(self.stored(digest)?);
        // An editor may have trimmed the expected text, or left blank lines at its end.
        if self.output.expected.is_some() {
            text = text.trim_end().lines().flat_map(|it| [it.trim_end(), "\n"]).collect();
        }
        let text = self.unordered.as_ref().map(|it| it.sort(&text)).unwrap_or(text);
        Ok(if self.is_interleaved { interleaved::by_thread(&text) } else { text })
    }

    fn stored(&self, digest: Digest) -> io::Result<String> {
        io::read_to_string(self.arrays.open(digest)?.take(limits::TEXT_BYTES + 1))
    }
}

impl Arrays for Reading<'_> {
    /// A text is the array of its numbers.
    fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>> {
        if self.texts.contains_key(&digest) {
            self.open_at(digest, 0)
        } else {
            self.arrays.open(digest)
        }
    }

    fn open_at(&self, digest: Digest, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        if !self.texts.contains_key(&digest) {
            return self.arrays.open_at(digest, offset);
        }
        let text = self.text(digest)?;
        let bytes = Vec::from_iter(numbers(&text).flat_map(|it| it.value.to_le_bytes()));
        let mut reader = Cursor::new(bytes);
        reader.set_position(offset);
        Ok(Box::new(reader))
    }
}

fn numbers(text: &str) -> impl Iterator<Item = Number> {
    text.lines().flat_map(|line| text::split(line).1)
}
