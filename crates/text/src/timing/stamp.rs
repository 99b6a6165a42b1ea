//! Dates and times of day, and whether one names the moment at which it was printed.

use std::{ops::RangeInclusive, sync::LazyLock};

use archsweep_model::Date;
use regex::Regex;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const HOUR: u64 = 60 * 60;
/// Time zones lie this far from UTC at most, in steps of a quarter of an hour.
const ZONES: (u64, u64) = (14 * HOUR, HOUR / 4);

static STAMP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i-u)^(?:{})$", pattern())).expect("a valid pattern"));
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\d+:(\d\d)(?::(\d\d))?(?:[.,]\d+)?|[T_-]\d\d(\d\d)(\d\d)$")
        .expect("a valid pattern")
});

pub(super) fn pattern() -> String {
    let month =
        format!(r"(?:{})(?:uary|ruary|ch|il|e|y|ust|tember|t|ober|ember)?", MONTHS.join("|"));
    let weekday = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? +)?";
    let zone = r"(?: ?(?-i:Z|UTC|GMT|MSK|[BCEIJKMP][SD]T|[CEW]ES?T|A[CEW][SD]T|HKT|SGT)\b)?";
    let clock = format!(
        r"\d{{1,2}}:\d\d(?::\d\d(?:[.,]\d+)?(?: ?[+-]\d\d:?\d\d\b)?|\.\d+|\b)(?: ?[ap]m\b)?{zone}"
    );
    let in_digits = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d/\d\d/\d\d";
    let year = r"(?:,? +\d{4}\b)?";
    let named = format!(r"{weekday}(?:{month} +\d\d?\b|\d\d?[ -]{month}\b(?:-\d{{2,4}})?){year}");
    let date = format!("(?:{in_digits}|{named})");
    format!(r"{date}(?:[T_ ,@]+| at ){clock}{year}|{date}\b|{clock}|20\d{{6}}[T_-]\d{{6}}")
}

pub(super) fn is_stamp(token: &str) -> bool {
    STAMP.is_match(token)
}

pub(super) fn has_date(stamp: &str) -> bool {
    CLOCK.find(stamp).is_none_or(|it| it.start() > 0)
}

/// Whether it is more than `12:34`, which may as well be two indices.
pub(super) fn is_unmistakable(stamp: &str) -> bool {
    has_date(stamp) || stamp.len() > "12:34".len()
}

/// Whether its date, if it has one, was the date somewhere on earth. `during` is in Unix seconds.
pub(super) fn is_today(stamp: &str, during: &RangeInclusive<u64>) -> bool {
    let clock = CLOCK.find(stamp).map_or(stamp.len()..stamp.len(), |it| it.range());
    let date = stamp[..clock.start].to_ascii_lowercase();
    let fields = date.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
    let fields: Vec<u64> = fields.collect();
    let named = MONTHS.iter().position(|it| date.contains(it)).map(|it| it as u64 + 1);
    let ends = [during.start().saturating_sub(ZONES.0), *during.start(), during.end() + ZONES.0];
    let is_it = |[year, month, day]: [u64; 3]| {
        let is_year = |it: u64| it == year || it == year % 100;
        match (named, &fields[..]) {
            (Some(named), [first, rest @ ..]) => {
                (named, *first) == (month, day) && rest.iter().all(|&it| is_year(it))
            }
            (None, &[a, b, c]) => {
                is_year(a) && [b, c] == [month, day]
                    || is_year(c) && ([a, b] == [month, day] || [a, b] == [day, month])
            }
            (None, &[joined]) => joined == (year * 100 + month) * 100 + day,
            _ => !has_date(stamp),
        }
    };
    ends.into_iter().map(calendar).any(is_it)
}

/// Whether it names a moment of `during`, in any time zone.
pub(super) fn is_now(stamp: &str, during: &RangeInclusive<u64>) -> bool {
    let Some(clock) = CLOCK.captures(stamp) else { return is_today(stamp, during) };
    let field = |at: usize| clock.get(at).or(clock.get(at + 2))?.as_str().parse::<u64>().ok();
    let (earliest, slack) = match field(2) {
        Some(seconds) => (field(1).unwrap_or(0) * 60 + seconds, 0),
        None => (field(1).unwrap_or(0) * 60, 59),
    };
    let wait = (earliest + slack + ZONES.1 - during.start() % ZONES.1) % ZONES.1;
    wait <= during.end().saturating_sub(*during.start()) + slack && is_today(stamp, during)
}

/// Whether a number is the Unix time, down to nanoseconds, or the date as `20270301`.
pub(super) fn counts_now(value: f64, during: &RangeInclusive<u64>) -> bool {
    let seconds = *during.start() as f64 - 1.0..=*during.end() as f64 + 1.0;
    let is_date = |it: f64| (2e7..3e7).contains(&it) && is_today(&format!("{}", it as u64), during);
    [1.0, 1e3, 1e6, 1e9].iter().any(|unit| seconds.contains(&(value / unit)))
        || value.fract() == 0.0 && (is_date(value) || is_date(value / 1e6))
}

fn calendar(seconds: u64) -> [u64; 3] {
    let date = Date::of(seconds.saturating_mul(1000)).to_string();
    let mut fields = date.split('-').map(|it| it.parse().unwrap_or(0));
    [(); 3].map(|()| fields.next().unwrap_or(0))
}
