//! The figures of a line: numbers with their units of time, durations, dates and times of day.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    MARK, MEMORY_MARK, stamp,
    words::{
        Reads, {self},
    },
};

/// Words are matched whole, so that a digit in a name or a hash is no figure.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let exponent = r"(?:[de][+-]?\d+)?";
    let grouped = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?\b";
    let number = format!(r"-?(?:{grouped}|(?:\d+\.\d+|\.\d+|\d+){exponent}|(?:nan|inf)\b)");
    let stamp = stamp::pattern();
    let pattern = format!(r"(?i-u){MARK}|{MEMORY_MARK}|{stamp}|{DURATION}|{number}|[a-z][a-z0-9]*");
    Regex::new(&pattern).expect("a valid pattern")
});
const DURATION: &str =
    r"(?:\d+ ?(?:h|hours?|m|min) ?){1,2}\d+(?:\.\d+)? ?(?:s|secs?|seconds)\b(?: \d+ ms\b)?";

/// Where a long row of numbers is cut, so that reading it takes no longer than its length.
const MOST_FIGURES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// It has been left out already.
    Mark,
    /// A date, a time of day, or both.
    Stamp,
    /// Such as `1m2.5s`.
    Duration,
    /// `step` is what its last digit is worth.
    Number { value: f64, step: f64, is_whole: bool },
}

#[derive(Debug, Clone)]
pub(super) struct Figure {
    /// With its unit, which a program may choose by the size of the number.
    pub span: Range<usize>,
    pub form: Form,
    pub unit: Option<Reads>,
}

impl Figure {
    pub fn is_whole(&self) -> bool {
        matches!(self.form, Form::Number { is_whole: true, .. })
    }
}

pub(super) fn figures(line: &str) -> Vec<Figure> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(token) = TOKEN.find_at(line, from).filter(|_| found.len() < MOST_FIGURES) {
        from = token.end();
        let Some(form) = form(token.as_str()) else { continue };
        let rest = &line[from..];
        let unit = if matches!(form, Form::Number { .. }) { words::unit(rest) } else { None };
        let glued = rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
        // As in `3e5a`, but not in `2x` or `0.5user`.
        let is_word = unit.is_none()
            && form != Form::Mark
            && !token.as_str().contains(['.', ':'])
            && !matches!(&rest[..glued], "" | "x" | "X" | "k" | "K" | "M" | "G");
        from += unit.map_or(if is_word { glued } else { 0 }, |it| it.1);
        if !is_word {
            found.push(Figure { span: token.start()..from, form, unit: unit.map(|it| it.0) });
        }
    }
    found
}

/// `None` for a word.
fn form(token: &str) -> Option<Form> {
    if token.bytes().all(|it| it.is_ascii_alphanumeric())
        && token.starts_with(char::is_alphabetic)
        && !["nan", "inf"].iter().any(|it| token.eq_ignore_ascii_case(it))
    {
        return None;
    }
    let plain = token.to_ascii_lowercase().replace(',', "").replace('d', "e");
    let Ok(value) = plain.parse() else {
        return match token {
            MARK | MEMORY_MARK => Some(Form::Mark),
            _ if token.starts_with('<') => None,
            _ if stamp::is_stamp(token) => Some(Form::Stamp),
            _ => Some(Form::Duration),
        };
    };
    let (digits, power) = plain.split_once('e').unwrap_or((&plain, "0"));
    let decimals = digits.split_once('.').map_or(0, |it| it.1.len() as i32);
    let step = 10_f64.powi(power.parse::<i32>().unwrap_or(0).saturating_sub(decimals));
    Some(Form::Number { value, step, is_whole: !plain.contains(['.', 'e', 'n']) })
}

/// The text before each figure, and then the text after the last.
pub(super) fn between<'a>(line: &'a str, figures: &[Figure]) -> Vec<&'a str> {
    let starts = [0].into_iter().chain(figures.iter().map(|it| it.span.end));
    let ends = figures.iter().map(|it| it.span.start).chain([line.len()]);
    starts.zip(ends).map(|(start, end)| &line[start..end]).collect()
}
