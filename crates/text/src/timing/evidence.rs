//! Decides from a cell's runs which figures follow the clock.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    time::Duration,
};

use super::{
    MARK, MEMORY_MARK,
    figure::Form,
    marks::{LineIds, Marks, Place},
    memory::Amounts,
    reader, stamp,
    words::{
        Label, Reads, Summary, {self},
    },
};

/// A simulated time may vary by rounding. No clock is as steady as this, once its run is slowed.
pub(super) const ROUNDING: f64 = 1e-4;
/// How many lines and figures apart a rate may be printed from the time that it was computed from.
const NEARBY: (usize, usize) = (4, 8);
/// The chance that a number which varies by itself is taken for such a rate.
const CHANCE: f64 = 1e-4;
/// How many figures in lists are followed, though no timing stands before them.
const MOST_LISTED: usize = 4096;
/// A shorter time may lie between two pauses of a slowed run.
const UNPAUSED_SECONDS: f64 = 0.01;
const OF_BUILDS: &str = "built build compiled";

/// One output over the runs of a cell.
#[derive(Default)]
pub struct Evidence {
    /// In the order of the text.
    candidates: Vec<Candidate>,
    places: HashMap<Place, usize>,
    runs: usize,
    amounts: Amounts,
}

struct Candidate {
    place: Place,
    /// Equal for the figures of one column, or of one `printf` in a loop.
    series: (String, u64, usize),
    reads: Option<Reads>,
    /// The seconds that its last digit is worth, if it is a time.
    resolution: f64,
    /// Whether it named the moment of printing in every run.
    is_now: bool,
    /// Whether its line has nothing but one list, such as `[1.5, 1.7]`.
    is_listed: bool,
    /// That of its line.
    summary: Option<Summary>,
    seen: Vec<Sample>,
}

struct Sample {
    run: usize,
    text: String,
    form: Form,
}

impl Evidence {
    /// `during` is when the run took place, in Unix seconds.
    pub fn add(&mut self, text: &str, during: &RangeInclusive<u64>) {
        let (mut ids, mut since_timing, mut listed) = (LineIds::default(), usize::MAX, 0);
        for line in reader::lines(text) {
            let id = ids.next(&line.between);
            self.amounts.add(id, &line);
            let has_timing = line.reads.iter().any(Option::is_some);
            since_timing = if has_timing { 0 } else { since_timing.saturating_add(1) };
            let is_listed = matches!(&line.between[..], [first, inner @ .., last]
if first.trim_end().ends_with('[') && last.trim() == "]" && inner.iter().all(|it| it.trim() == ","));
            let mut summary = None;
            listed += if is_listed { line.figures.len() } else { 0 };
            for (at, figure) in line.figures.iter().enumerate() {
                let (text, mut reads) = (&line.text[figure.span.clone()], line.reads[at]);
                let is_now = match figure.form {
                    Form::Number { value, .. } => stamp::counts_now(value, during),
                    // Each cell has a build of its own, made at another moment.
                    Form::Stamp if is_of_build(&line, at) => true,
                    Form::Stamp if !stamp::is_today(text, during) => {
                        reads = None;
                        false
                    }
                    Form::Stamp => reads.is_some() && stamp::is_now(text, during),
                    Form::Mark | Form::Duration => false,
                };
                if !is_now && since_timing > NEARBY.0 && !(is_listed && listed <= MOST_LISTED) {
                    continue;
                }
                let place = (id, at);
                let index = *self.places.entry(place).or_insert_with(|| {
                    let series = match line.table {
                        Some(headings) => (headings.to_owned(), 0, at),
                        None => (String::new(), id.0, at),
                    };
                    let resolution =
                        resolution(figure.form, [text, line.between[at], line.between[at + 1]]);
                    self.candidates.push(Candidate {
                        place,
                        series,
                        reads,
                        resolution,
                        is_now,
                        is_listed,
                        summary: *summary.get_or_insert_with(|| words::summary(line.text)),
                        seen: Vec::new(),
                    });
                    self.candidates.len() - 1
                });
                let candidate = &mut self.candidates[index];
                candidate.is_now &= is_now;
                candidate.seen.push(Sample {
                    run: self.runs,
                    text: text.to_owned(),
                    form: figure.form,
                });
            }
        }
        self.runs += 1;
    }

    /// If some figures read as times and have not moved, the resolution of the coarsest, up to a
    /// second. A slowed run may move them.
    pub fn doubt(&self) -> Option<Duration> {
        let marks = self.marks();
        let open = self
            .candidates
            .iter()
            .filter(|it| it.reads.is_some() && !marks.places.contains_key(&it.place));
        open.map(|it| Duration::from_secs_f64(it.resolution.clamp(0.0, 1.0))).max()
    }

    pub fn marks(&self) -> Marks {
        let moved = Vec::from_iter(self.candidates.iter().map(Candidate::has_moved));
        let (mut tallies, mut formats) = (HashMap::<_, [usize; 3]>::new(), HashSet::new());
        for (candidate, &moved) in self.candidates.iter().zip(&moved) {
            formats.extend(candidate.formats().filter(|_| moved));
            let [all, with_clock, now] = tallies.entry(&candidate.series).or_default();
            *all += 1;
            *with_clock += usize::from(moved);
            *now += usize::from(candidate.is_now);
        }
        let (mut timed_lists, mut end) = (HashSet::new(), 0);
        for list in self.candidates.chunk_by(|a, b| a.place.0 == b.place.0) {
            end += list.len();
            let mut after = (end..moved.len()).take(NEARBY.1).filter(|&it| moved[it]);
            if list[0].is_listed && after.any(|it| self.candidates[it].is_one_of(list)) {
                timed_lists.insert(list[0].place.0);
            }
        }
        // A spread between the mean of some timings and the least or greatest of them is theirs.
        let is_their_spread = |at: usize| {
            let is_other = |it: &usize| self.candidates[*it].summary != Some(Summary::Spread);
            let before = (0..at).rev().take(NEARBY.1).find(is_other);
            let after = (at..moved.len()).take(NEARBY.1).find(is_other);
            let timed = |it: Option<usize>| self.candidates[it.filter(|&it| moved[it])?].summary;
            !is_other(&at)
                && [timed(before), timed(after)] == [Some(Summary::Mean), Some(Summary::Extreme)]
        };
        let follows = |&(at, candidate): &(usize, &Candidate)| {
            let [all, with_clock, now] = tallies[&candidate.series];
            let nearby = at.saturating_sub(NEARBY.1)..moved.len().min(at + NEARBY.1 + 1);
            // One that stands still goes with its series only if it is printed like those that move.
            let is_alike =
                candidate.is_zero() || candidate.formats().any(|it| formats.contains(&it));
            // One of a simulation's many times of day may be the present by chance.
            moved[at]
                || timed_lists.contains(&candidate.place.0)
                || is_their_spread(at)
                || candidate.is_now && 2 * now > all
                || all == 1
                    && nearby
                        .clone()
                        .any(|it| moved[it] && candidate.hides_change_of(&self.candidates[it]))
                || match candidate.reads {
                    Some(Reads::AsMeasured) => with_clock > 0 && is_alike,
                    Some(Reads::AsTime) => 4 * with_clock > all && with_clock > 1 && is_alike,
                    None => nearby
                        .filter(|&it| moved[it])
                        .map(|it| &self.candidates[it])
                        .any(|it| candidate.is_computed_from(it) || candidate.repeats(it)),
                }
        };
        let timings = self.candidates.iter().enumerate().filter(follows);
        let amounts = self.amounts.varying().map(|it| (it, MEMORY_MARK));
        Marks::at(amounts.chain(timings.map(|it| (it.1.place, MARK))).collect())
    }
}

impl Candidate {
    /// Its series, with what its last digit was worth in each run.
    fn formats(&self) -> impl Iterator<Item = (&(String, u64, usize), u64)> {
        self.seen.iter().map(|it| match it.form {
            Form::Number { step, .. } => (&self.series, step.to_bits()),
            _ => (&self.series, 0),
        })
    }

    fn is_zero(&self) -> bool {
        self.seen.iter().all(|it| matches!(it.form, Form::Number { value: 0.0, .. }))
    }

    /// Whether it reads as a time, and differs between runs as a time does.
    fn has_moved(&self) -> bool {
        let Some((reads, first)) = self.reads.zip(self.seen.first()) else { return false };
        self.seen.iter().filter(|it| it.text != first.text).any(|it| match (first.form, it.form) {
            (Form::Number { value: a, .. }, Form::Number { value: b, .. })
                if reads == Reads::AsTime =>
            {
                (a - b).abs() > ROUNDING * a.abs().min(b.abs())
            }
            _ => true,
        })
    }

    /// Whether the list had its value in every run, as it has its least, and by no chance.
    fn is_one_of(&self, list: &[Self]) -> bool {
        self.seen.iter().all(|own| {
let Form::Number { value, step, .. } = own.form else { return false };
let mut listed = list.iter().flat_map(|it| &it.seen).filter(|it| it.run == own.run);
value > 100.0 * step && listed.any(|it| matches!(it.form, Form::Number { value: other, .. } if (other - value).abs() < step))
})
    }

    /// Whether it is a time too short for a pause to reach, with too few digits to show how little
    /// the rate in its line has moved.
    fn hides_change_of(&self, rate: &Self) -> bool {
        let Some(&Sample { form: Form::Number { value, step, .. }, .. }) = self.seen.first() else {
            return false;
        };
        let rates = rate.seen.iter().filter_map(|it| match it.form {
            Form::Number { value, .. } => Some(value),
            _ => None,
        });
        let change = rates.clone().fold(0.0, f64::max) / rates.fold(f64::MAX, f64::min) - 1.0;
        self.reads.is_some()
            && self.place.0 == rate.place.0
            && rate.resolution == 0.0
            && value * self.resolution / step < UNPAUSED_SECONDS
            && change * value <= 2.0 * step
    }

    /// Whether it has moved, and is `timing` once more in every run, perhaps with fewer digits.
    fn repeats(&self, timing: &Self) -> bool {
        let mut chances = HashMap::new();
        let mut is_equal = |(own, other): (&'_ Sample, &Sample)| match (own.form, other.form) {
            (Form::Number { value, step, .. }, Form::Number { value: timed, step: its, .. }) => {
                let step = step.max(its);
                chances.insert(value.to_bits(), step / value.abs());
                own.run == other.run && (value - timed).abs() < step
            }
            _ => false,
        };
        self.seen.len() == timing.seen.len()
            && self.seen.iter().zip(&timing.seen).all(&mut is_equal)
            && chances.len() > 1
            && chances.values().product::<f64>() < CHANCE
    }

    /// Whether it is a constant times `timing`, or over it, in every run.
    fn is_computed_from(&self, timing: &Self) -> bool {
        let logarithm = |it: &Sample| match it.form {
            Form::Number { value, step, .. } if value > 0.0 && value.is_finite() => {
                Some((value.ln(), step / value))
            }
            _ => None,
        };
        let pairs = self.seen.iter().zip(&timing.seen);
        let pairs = pairs.map(|(a, b)| logarithm(a).zip(logarithm(b)).filter(|_| a.run == b.run));
        let Some(pairs) = pairs.collect::<Option<Vec<_>>>() else { return false };
        let error = pairs.iter().map(|(a, b)| a.1 + b.1).fold(f32::EPSILON.into(), f64::max);
        let spread = |power: f64| {
            let all = pairs.iter().map(|(a, b)| a.0 + power * b.0);
            all.clone().fold(f64::MIN, f64::max) - all.fold(f64::MAX, f64::min)
        };
        let mut distinct = Vec::from_iter(self.seen.iter().map(|it| &it.text));
        distinct.sort_unstable();
        distinct.dedup();
        (error / spread(0.0)).powi(distinct.len() as i32 - 1) < CHANCE
            && spread(1.0).min(spread(-1.0)) <= 2.0 * error
    }
}

/// As in `compiled with gcc on Feb 9`, and not in `built a tree, latest event Feb 9`.
fn is_of_build(line: &reader::Line, at: usize) -> bool {
    let last = words::split(line.between[at]).pop();
    Label::new(line.text).has(OF_BUILDS)
        && last
            .is_none_or(|it| words::is_in(OF_BUILDS, &it) || words::is_in("on at date time", &it))
}

/// A time with no unit is taken to be in seconds. A rate moves with any delay.
fn resolution(form: Form, around: [&str; 3]) -> f64 {
    let Form::Number { step, .. } = form else { return 1.0 };
    let words = words::split(&around.join(" ").replace(|it: char| it.is_ascii_digit(), " "));
    let has =
        |starts: &[&str]| words.iter().any(|word| starts.iter().any(|it| word.starts_with(it)));
    step * match () {
        () if has(&["ms", "milli"]) => 1e-3,
        () if has(&["us", "µs", "μs", "micro", "ns", "nano"]) => 1e-6,
        () if around.iter().any(|it| it.contains('/') || it.to_lowercase().contains("flop")) => 0.0,
        () => 1.0,
    }
}
