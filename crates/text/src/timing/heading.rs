//! What a line without figures says about the figures in the lines below it.

use std::ops::Range;

use super::{
    figure::Figure,
    words::{Label, Reads, is_in},
};

const DELIMITERS: [char; 4] = ['|', ',', ';', '\t'];

/// A line such as `+-----+----+`.
pub(super) fn is_rule(line: &str) -> bool {
    line.contains(['-', '=', '─']) && line.chars().all(|it| "-=+|:_ \t─│┼├┤┬┴┌┐└┘".contains(it))
}

/// The headings of a table that has a column of times.
pub(super) struct Columns<'a> {
    pub line: &'a str,
    /// Cut at wide spaces, and cut at every space.
    cuts: [Vec<(Range<usize>, Option<Reads>)>; 2],
    fields: Option<(char, Vec<Option<Reads>>)>,
    /// The count of figures in the first row.
    width: Option<usize>,
}

impl<'a> Columns<'a> {
    pub fn new(line: &'a str) -> Option<Self> {
        let cuts = [2, 1].map(|spaces| {
            let cells = cells(line, spaces);
            let reads = read(cells.iter().map(|it| &line[it.clone()]));
            Vec::from_iter(cells.into_iter().zip(reads))
        });
        let delimiter = DELIMITERS.into_iter().find(|&it| line.trim().contains(it));
        let fields = delimiter.map(|it| (it, read(line.trim().split(it))));
        let each = cuts.iter().flatten().map(|it| it.1);
        let mut each = each.chain(fields.iter().flat_map(|it| it.1.clone()));
        each.any(|it| it.is_some()).then_some(Self { line, cuts, fields, width: None })
    }

    /// Takes a line such as `(B)  (us)  (GB/s)` as the rest of the headings above it.
    pub fn add_units(&mut self, line: &str) -> bool {
        let units = cells(line, 2);
        if self.has_rows() || units.iter().any(|it| !line[it.clone()].starts_with(['(', '['])) {
            return false;
        }
        for (cell, reads) in self.cuts.iter_mut().flatten() {
            let below = units.iter().filter(|it| it.start < cell.end && cell.start < it.end);
            *reads = below.map(|it| Label::new(&line[it.clone()]).reads).fold(*reads, Ord::max);
        }
        true
    }

    pub fn has_rows(&self) -> bool {
        self.width.is_some()
    }

    /// How each figure's column reads. `None` if the line is no row of this table.
    pub fn of_row(&mut self, row: &str, figures: &[Figure]) -> Option<Vec<Option<Reads>>> {
        if self.width.is_some_and(|it| it != figures.len()) {
            return None;
        }
        let reads = self.by_field(row, figures).or_else(|| self.by_space(row, figures))?;
        self.width = Some(figures.len());
        Some(reads)
    }

    fn by_field(&self, row: &str, figures: &[Figure]) -> Option<Vec<Option<Reads>>> {
        let (delimiter, fields) = self.fields.as_ref()?;
        let of = |it: &Figure| {
            let field = row[..it.span.start].trim_start().matches(*delimiter).count();
            fields.get(field).copied().flatten()
        };
        (row.trim().split(*delimiter).count() == fields.len())
            .then(|| figures.iter().map(of).collect())
    }

    fn by_space(&self, row: &str, figures: &[Figure]) -> Option<Vec<Option<Reads>>> {
        let ([wide, narrow], mut cells) = (&self.cuts, cells(row, 1));
        cells.retain(|cell| {
            !figures.iter().any(|it| (it.span.start + 1..it.span.end).contains(&cell.start))
        });
        let place = |it: &Figure| cells.iter().rposition(|cell| cell.start <= it.span.start);
        // A sentence that happens to have as many words as the heading is no row.
        let is_dense = 2 * figures.len() >= cells.len() && !row.contains(['=', ':']);
        if let Some(cut) = [wide, narrow].into_iter().find(|it| it.len() == cells.len())
            && (is_dense || wide.len() == cells.len() && wide.len() > 1)
        {
            return Some(figures.iter().map(|it| cut[place(it)?].1).collect());
        }
        if wide.len() < 2 {
            return None;
        }
        let is_last = figures.first().and_then(place) == cells.len().checked_sub(figures.len());
        if is_last && wide.len() == figures.len() + 1 {
            return Some(wide[1..].iter().map(|it| it.1).collect());
        }
        let over = |it: &Figure| {
            let overlaps =
                |cell: &Range<usize>| cell.start < it.span.end && it.span.start < cell.end;
            wide.iter().find(|cell| overlaps(&cell.0)).map(|cell| cell.1)
        };
        figures.iter().map(over).collect::<Option<_>>().filter(|_| figures.len() > 1)
    }
}

/// `Max` and `%` after a time are of that time, and `CPU %` is of one wherever it stands.
fn read<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<Option<Reads>> {
    let (mut last, mut has_statistics) = (None, false);
    let read = |cell: &str| {
        let label = Label::new(cell);
        let is_share =
            cell.trim() == "%" || label.words.len() == 1 && label.has("percent percentage");
        if cell.contains('%')
            && label.has("cpu gpu cuda")
            && label.words.iter().all(|it| is_in("self total cpu gpu cuda time", it))
        {
            return Some(Reads::AsMeasured);
        }
        if !(is_share || label.is_spread() || has_statistics && label.is_statistic()) {
            last = label.reads;
            has_statistics = last == Some(Reads::AsMeasured) || label.has_statistic();
        }
        last
    };
    cells.map(read).collect()
}

/// Cuts at this many spaces. A unit in brackets stays with its word, and a leading `#` is no cell.
fn cells(line: &str, spaces: usize) -> Vec<Range<usize>> {
    let (mut cells, mut at) = (Vec::<Range<usize>>::new(), 0);
    for word in line.split([' ', '\t', '|']) {
        let span = at..at + word.len();
        at = span.end + 1;
        let is_joined = |last: &Range<usize>| {
            let space = &line[last.end..span.start];
            space == " " && (spaces > 1 || word.starts_with(['(', '[']))
        };
        match cells.last_mut() {
            _ if matches!(word, "" | ":") => {}
            None if word == "#" => {}
            Some(last) if is_joined(last) => last.end = span.end,
            _ => cells.push(span),
        }
    }
    cells
}

/// Whether the line starts a list of times, as `Timings:` and `Kernel time (s)` do.
pub(super) fn opens_times(line: &str, label: &Label) -> bool {
    let is_list = label.has("timing timings timers profile profiler profiling breakdown");
    !label.names_result()
        && (is_list || label.reads.is_some() && line.trim_end().ends_with([':', ')', ']']))
}
