//! Reads a text line by line for the figures that are worded as times or rates.

use std::{collections::HashMap, rc::Rc};

use super::{
    figure::{
        Figure, Form, {self},
    },
    heading::{
        Columns, {self},
    },
    stamp,
    words::{
        Label, Reads, {self},
    },
};

pub(super) struct Line<'a> {
    pub text: &'a str,
    pub figures: Vec<Figure>,
    /// The text before each figure, and then the text after the last.
    pub between: Vec<&'a str>,
    /// One for each figure.
    pub reads: Vec<Option<Reads>>,
    /// The headings of the table of which it is a row.
    pub table: Option<&'a str>,
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut above, mut labels) = (Above::default(), Labels::default());
    text.lines().map(move |text| {
        let figures = figure::figures(text);
        let between = figure::between(text, &figures);
        let mut line = Line { text, figures, between, reads: Vec::new(), table: None };
        line.reads = by_own_words(&line, &mut labels);
        above.read(&mut line, &mut labels);
        line
    })
}

/// The headings that hold at a line.
#[derive(Default)]
struct Above<'a> {
    columns: Option<Columns<'a>>,
    /// Within a list of times, the indentation of its first entry once that has come.
    list: Option<Option<usize>>,
}

impl<'a> Above<'a> {
    fn read(&mut self, line: &mut Line<'a>, labels: &mut Labels<'a>) {
        if line.text.trim().is_empty() {
            self.columns.take_if(|it| it.has_rows());
            self.list.take_if(|it| it.is_some());
        } else if !line.figures.is_empty() {
            self.as_row(line);
            self.as_entry(line);
        } else if !heading::is_rule(line.text) {
            if self.columns.as_mut().is_some_and(|it| it.add_units(line.text)) {
                return;
            }
            // A word such as `PASS` may stand between two rows.
            let label = labels.of(line.text);
            let columns = label.mentions_time.then(|| Columns::new(line.text)).flatten();
            if columns.is_some() || label.words.len() > 1 {
                self.columns = columns;
            }
            self.list = heading::opens_times(line.text, &label).then_some(None);
        }
    }

    fn as_row(&mut self, line: &mut Line<'a>) {
        let Some(columns) = &mut self.columns else { return };
        if line.figures.len() == 1 && Label::new(line.between[0]).names_result() {
            return;
        }
        let Some(reads) = columns.of_row(line.text, &line.figures) else { return };
        line.reads.iter_mut().zip(reads).for_each(|(own, column)| *own = column.max(*own));
        (line.table, self.list) = (Some(columns.line), None);
    }

    fn as_entry(&mut self, line: &mut Line) {
        let Some(first) = &mut self.list else { return };
        let indent = line.text.len() - line.text.trim_start().len();
        // Where one entry says that it is a time, the others would too.
        if indent < *first.get_or_insert(indent)
            || line.reads.iter().any(Option::is_some)
            || Label::new(line.text).names_result()
        {
            self.list = None;
            return;
        }
        for (reads, figure) in line.reads.iter_mut().zip(&line.figures) {
            *reads = (!figure.is_whole()).then_some(Reads::AsTime);
        }
    }
}

/// The labels of a text, each read once: a long text repeats a few.
#[derive(Default)]
struct Labels<'a>(HashMap<&'a str, Rc<Label>>);

impl<'a> Labels<'a> {
    fn of(&mut self, text: &'a str) -> Rc<Label> {
        self.0.entry(text).or_insert_with(|| Label::new(text).into()).clone()
    }
}

fn by_own_words<'a>(line: &Line<'a>, labels: &mut Labels<'a>) -> Vec<Option<Reads>> {
    let (Line { figures, between, .. }, mut all) = (line, Vec::new());
    // What earlier words still say, as in `time for N = 8: 0.3` and `timings: a 0.1, b 0.2`.
    let (mut open, mut has_statistics) = (None, false);
    let is_list = between[0].split_once(':').is_some_and(|(head, rest)| {
        rest.contains(char::is_alphabetic) && labels.of(head).has("timings timers breakdown")
    });
    // Beside a time step, a bare `time` is the one that it advances.
    let has_step = between.iter().any(|it| labels.of(it).is_simulated);
    for (at, figure) in figures.iter().enumerate() {
        let (before, after) = (between[at], between[at + 1]);
        // Words up to a comma belong to the number before.
        let own = before.rsplit([',', ';', '|']).next().filter(|_| at > 0).unwrap_or(before);
        let label = labels.of(own);
        let is_continued = before.ends_with([' ', ':', '=', '\t']) && !before.contains([';', '|']);
        let carried = open.filter(|_| is_continued && !label.names_result());
        let last = at.checked_sub(1).and_then(|it| all[it]);
        let inherited = last.filter(|&it| is_of_last(line, at, &label, (it, has_statistics)));
        let behind = (at + 1 == figures.len()).then(|| labels.of(after)).and_then(|it| {
            let is_share = after.starts_with('%') && it.has("peak");
            let is_own = at == 0 && label.words.is_empty() || it.has("faster slower speedup");
            it.reads.filter(|_| is_own).or(is_share.then_some(Reads::AsTime))
        });
        let listed = (is_list && !label.names_result()).then_some(Reads::AsTime);
        let is_ratio = after.starts_with(['x', 'X', '×'])
            && !figure.is_whole()
            && all.iter().any(Option::is_some);
        let is_load =
            after.starts_with('%') && labels.of(after).words.first().is_some_and(|it| it == "cpu");
        let of_times = (is_ratio || is_load).then_some(Reads::AsTime);
        // In `2.5 ± 0.4 ms` the unit is of both.
        let shared = figures.get(at + 1).and_then(|it| it.unit).filter(|_| is_plus_minus(after));
        let worded = [label.reads, carried, inherited, behind, listed, of_times, shared];
        let worded = worded.into_iter().max().flatten();
        let worded = worded.filter(|_| !(figure.is_whole() && words::is_counted(after)));
        let reads = worded.max(by_form(line, at, &label));
        let is_advanced = has_step && label.words == ["time"] && reads < Some(Reads::AsMeasured);
        all.push(reads.filter(|_| !(label.is_simulated || is_advanced) || carried.is_some()));

        let ending = label.words.last().map(String::as_str);
        let is_name = after.starts_with(':') && label.words.len() > 1 && ending != Some("time");
        let is_part =
            figure.is_whole() && figure.unit.is_none() && !before.trim_end().ends_with(':');
        open = label.reads.filter(|_| label.is_open || is_name).or(carried).filter(|_| is_part);
        has_statistics = inherited.is_some() || ending.is_some_and(words::is_statistic);
    }
    all
}

/// Whether a figure says more about the time before it: its spread, its share, or the next of a list.
fn is_of_last(
    line: &Line,
    at: usize,
    label: &Label,
    (last, has_statistics): (Reads, bool),
) -> bool {
    let (before, after) = (line.between[at], line.between[at + 1].trim_start());
    if !label.words.is_empty() {
        // As in `time for a: 0.3; for b: 0.4`.
        let goes_on = label.words[0] == "for"
            && last == Reads::AsMeasured
            && line.between[at - 1].contains(" for ")
            && !label.names_result();
        return goes_on
            || label.is_spread()
            || label.is_statistic() && (has_statistics || before.contains('('));
    }
    last == Reads::AsMeasured && have_one_format(&line.figures[at - 1], &line.figures[at])
        || is_plus_minus(before)
        || ["%", "per ", "overall"].iter().any(|it| after.starts_with(it))
}

fn is_plus_minus(text: &str) -> bool {
    ["+-", "+/-", "±"].iter().any(|it| text.contains(it))
}

fn by_form(line: &Line, at: usize, label: &Label) -> Option<Reads> {
    let (figure, before, after) = (&line.figures[at], line.between[at], line.between[at + 1]);
    let is_time = match figure.form {
        Form::Mark => return Some(Reads::AsMeasured),
        Form::Stamp => stamp::is_unmistakable(&line.text[figure.span.clone()]),
        Form::Duration => true,
        Form::Number { value, is_whole, .. } => {
            let starts_entry = at == 0 && before.trim() == "[" && after.starts_with("] ");
            // A solver counts its cycles in tens, and a processor in thousands.
            value >= 1000.0 && (label.has("cycles") || after.starts_with(" cycles"))
                || !is_whole && starts_entry
                || ["user", "system"].iter().any(|it| after.starts_with(it))
        }
    };
    figure.unit.or(is_time.then_some(Reads::AsTime))
}

/// As the entries of `times (ms): 0.31 0.29 0.30` have.
fn have_one_format(a: &Figure, b: &Figure) -> bool {
    match (a.form, b.form) {
        (Form::Number { step: ours, .. }, Form::Number { step: theirs, is_whole, .. }) => {
            ours == theirs && !is_whole && a.unit.is_none()
        }
        _ => false,
    }
}
