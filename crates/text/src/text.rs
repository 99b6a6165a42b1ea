//! A program's text: the part that is compared, and the numbers in it.

use std::sync::LazyLock;

use regex::Regex;

pub use crate::compiled::pattern;

/// A double holds any integer of this many digits, and no decimal needs more than the second.
const EXACT_DIGITS: (usize, usize) = (15, 17);

/// Words are matched whole, so that a digit in a name or a hash is no number. Fortran drops the
/// letter of a three-digit exponent.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let number =
        r"(?<digits>\d+\.\d*|\.\d+|\d+)(?<exponent>[deq][+-]?\d+|[+-]\d{3}\b)?(?<unit>\w*)";
    let special = r"(?<special>nan(?:\(\w*\))|nan\b|inf(?:inity)?\b)";
    Regex::new(&format!(r"(?i-u)[+-]?(?:{number}|{special})|\w+")).expect("a valid pattern")
});

/// Bytes that are not UTF-8 are spelled out, so that two different ones stay different.
pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Number {
    pub value: f64,
    /// What its last printed digit is worth; zero for a whole number, which was not rounded.
    pub step: f64,
}

/// A line's numbers, and its other words with `\0` for each number and no spacing beside one.
pub fn split(line: &str) -> (String, Vec<Number>) {
    let (mut words, mut numbers, mut from) = (String::new(), Vec::new(), 0);
    let mut push_words = |text: &str, end: &str| {
        words.push_str(&Vec::from_iter(text.split_whitespace()).join(" ").replace('\0', r"\0"));
        words.push_str(end);
    };
    for token in TOKEN.captures_iter(line) {
        if let Some((number, end)) = number(&token) {
            push_words(&line[from..token.get_match().start()], "\0");
            numbers.push(number);
            from = end;
        }
    }
    push_words(&line[from..], "");
    (words, numbers)
}

/// With where it ends. What a double cannot tell from its neighbours stays a word.
fn number(token: &regex::Captures) -> Option<(Number, usize)> {
    let sign = if token[0].starts_with('-') { -1.0 } else { 1.0 };
    if let Some(special) = token.name("special") {
        let is_nan = special.as_str().starts_with(['n', 'N']);
        let value = if is_nan { f64::NAN } else { sign * f64::INFINITY };
        return Some((Number { value, step: 0.0 }, special.end()));
    }
    let (digits, unit) = (token.name("digits")?.as_str(), token.name("unit")?);
    let fraction = digits.split_once('.').map(|it| it.1.len() as i32);
    let exponent = token.name("exponent").map(|it| it.as_str());
    let significant = digits.replace('.', "").trim_start_matches('0').len();
    // As in `2026-123`, which is two numbers, but no float.
    let is_range = exponent.is_some_and(|it| it.starts_with(['+', '-']));
    if fraction.is_none() && (is_range || !unit.is_empty() || significant > EXACT_DIGITS.0) {
        return None;
    }
    let power = exponent.map_or(Ok(0), |it| it.trim_start_matches(char::is_alphabetic).parse());
    let power: i32 = power.ok()?;
    let value: f64 = format!("{digits}e{power}").parse().ok()?;
    let is_whole = fraction.is_none() && exponent.is_none();
    let place = power.saturating_sub(fraction.unwrap_or(0));
    let step = if is_whole { 0.0 } else { 10_f64.powi(place) };
    let step = if significant > EXACT_DIGITS.1 { value * f64::EPSILON } else { step };
    let fits = value.is_finite() && (value != 0.0 || significant == 0);
    fits.then_some((Number { value: sign * value, step }, unit.start()))
}

#[cfg(test)]
mod tests {
    use archsweep_model::Filter;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn numbers_are_told_from_words() {
        for (line, words, values) in [
            ("E =  1.0D+00, -2.5d-3 1.5-100", "E =#,##", "[1.0, -0.0025, 1.5e-100]"),
            ("nan -NaN nan(0x7) -Infinity inf -0", "######", "[NaN, NaN, NaN, -inf, inf, -0.0]"),
            ("info nano sm_90 0x1f 3e5a took 1.5ms", "info nano sm_90 0x1f 3e5a took#ms", "[1.5]"),
            ("-1.0E+00-2.0E+00 x[3]=.5 é7.", "##x[#]=#é#", "[-1.0, -2.0, 3.0, 0.5, 7.0]"),
            ("18446744073709551615 1e999 1e-999", "18446744073709551615 1e999 1e-999", "[]"),
        ] {
            let (found, numbers) = split(line);
            let numbers = Vec::from_iter(numbers.iter().map(|it| it.value));
            assert_eq!((&*found.replace('\0', "#"), &*format!("{numbers:?}")), (words, values));
        }
    }

    #[test]
    fn a_filter_drops_lines_and_then_extracts() {
        let text = decode(b"\xef\xbb\xbfElapsed E = 9\r\nE = 1 K = 2\r\n\xff\nE = 3 K = 4");
        let apply = |extract: Option<&str>| {
            let ignore = vec!["^Elapsed".to_owned()];
            crate::stream::filtered(&Filter { ignore, extract: extract.map(str::to_owned) }, &text)
                .unwrap()
        };
        assert_eq!(apply(None), "E = 1 K = 2\n\\xff\nE = 3 K = 4\n");
        assert_eq!(apply(Some(r"E = (\S+) K = (\S+)$")), "1 2\n3 4\n");
        assert_eq!(apply(Some(r"K = \d")), "K = 2\nK = 4\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_printed_double_reads_back_beside_any_text(value: f64, noise in "\\PC{0,20}") {
            let line = format!("{noise} = {}", format!("{value:.16e}").replace('e', "D"));
            let read = split(&line).1.last().map(|it| it.value.to_bits());
            prop_assert_eq!(read, Some(value.to_bits()));
        }
    }
}
