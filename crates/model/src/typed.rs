//! Values as people type them. Suites, settings and the command line all read them here.

use std::time::Duration;

use crate::{Arch, Capability, ParseError, Release, Specificity, Target};

/// What word processors and web pages put in place of `-`, of a space, and of nothing.
const DASHES: [char; 7] = ['\u{2010}', '\u{2011}', '\u{2012}', '–', '—', '\u{2015}', '\u{2212}'];
const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];
const INVISIBLE: [char; 5] = ['\u{ad}', '\u{200b}', '\u{200e}', '\u{2060}', '\u{feff}'];

/// `12.4`, `12.4@ngc`, or `13` for 13.0.
pub fn toolkit(text: &str) -> Result<Release, ParseError> {
    let wanted = "a toolkit's major and minor version, such as 12.4";
    let release = match text.trim().parse() {
        // `12,4` in a list is not 12.0 and 4.0.
        Ok(..10) => return Err(ParseError::new(text, wanted)),
        Ok(major) => Release::new(major, 0),
        Err(_) => text.parse()?,
    };
    (1..100).contains(&release.major).then_some(release).ok_or(ParseError::new(text, wanted))
}

/// `9.0`, `9`, `90`, `sm_90` or `SM90`.
pub fn capability(text: &str) -> Result<Capability, ParseError> {
    let capability = match (text.trim().parse::<u32>(), snake_case(text).parse::<Arch>()) {
        // No supported toolkit builds for less than sm_30, so a small number is a major version.
        (Ok(major @ ..20), _) => Some(Capability::new(major as u8, 0)),
        (Ok(20..30), _) => None,
        (Ok(number), _) => Capability::from_number(number),
        (_, Ok(arch)) => (arch.specificity == Specificity::Portable).then_some(arch.capability),
        _ => text.parse().ok(),
    };
    // 7.10 would be built as sm_80.
    let is_plausible = |it: &Capability| (1..30).contains(&it.major) && it.minor < 10;
    let wanted = "a compute capability such as 9.0";
    capability.filter(is_plausible).ok_or_else(|| ParseError::new(text, wanted))
}

pub fn target(text: &str) -> Option<Target> {
    snake_case(text).parse().ok()
}

/// In any letter case, so `5M` is five minutes, where `humantime` alone reads five months.
pub fn duration(text: &str) -> Result<Duration, ParseError> {
    // Greek mu looks like the micro sign.
    let spelled = with_units(text).unwrap_or_else(|| text.to_lowercase().replace('\u{3bc}', "u"));
    humantime::parse_duration(&spelled)
        .map_err(|_| ParseError::new(text, "a duration with its unit, such as 30s, 5m or 4h"))
}

/// Slurm's `4:00:00` or `1-12:00:00`. With one colon, it could be hours or minutes.
fn with_units(text: &str) -> Option<String> {
    let (days, clock) = text.trim().split_once('-').unwrap_or(("0", text.trim()));
    let numbers = [days].into_iter().chain(clock.split(':')).map(|it| it.parse::<u32>().ok());
    match numbers.collect::<Option<Vec<_>>>()?[..] {
        [days, hours, minutes @ ..60, seconds @ ..60] => {
            Some(format!("{days}d {hours}h {minutes}m {seconds}s"))
        }
        _ => None,
    }
}

/// Refuses options of a command line that only look right, as after a paste from a document.
pub fn check_options(text: &str) -> Result<(), String> {
    if let Some(it) = text.chars().find(|it| INVISIBLE.contains(it)) {
        let code = u32::from(it);
        return Err(format!("`{text}` has the invisible character U+{code:04X}: type it again"));
    }
    let mut words = text.split(|it: char| it.is_whitespace() || matches!(it, '=' | ','));
    match words.find(|it| it.trim_start_matches('-').starts_with(DASHES)) {
        Some(word) => Err(format!("`{word}` starts with a long dash: type `-` or `--`")),
        None => Ok(()),
    }
}

/// `as-built` as `as_built`, and `sm90` as `sm_90`.
fn snake_case(text: &str) -> String {
    let mut word = text.trim().replace(['-', ' '], "_");
    let digit = word.find(|it: char| it.is_ascii_digit());
    if let Some(at) = digit.filter(|&at| word[..at].ends_with(char::is_alphabetic)) {
        word.insert(at, '_');
    }
    word
}

/// What to add to a TOML parser's complaint about the text at `offset`, or nothing.
pub fn syntax_advice(text: &str, offset: usize) -> &'static str {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.lines().next().unwrap_or_default();
    let line_has = |wanted: &[char]| before.contains(wanted) || after.contains(wanted);
    let has_decimal_comma = [before, after].concat().split('=').skip(1).any(|value| {
        let is_digit = |it: char| it.is_ascii_digit();
        let (whole, decimals) =
            value.trim_start_matches([' ', '-']).split_once(',').unwrap_or_default();
        !whole.is_empty() && whole.chars().all(is_digit) && decimals.starts_with(is_digit)
    });
    if line_has(&['\0']) {
        "; this line has zero bytes, as UTF-16 with no byte order mark does: save the file as UTF-8"
    } else if text.lines().any(|it| it.starts_with("<<<<<<< ")) {
        "; the file has a conflict of a merge, from `<<<<<<<` on: keep one side of it"
    } else if line_has(&['“', '”', '„', '‘', '’']) {
        "; this line has curly quotes, and TOML takes only \" and '"
    } else if line_has(&NO_BREAK_SPACES) || line_has(&INVISIBLE) {
        "; this line has a no-break or invisible space, so type it again"
    } else if before.trim_end_matches(char::is_alphanumeric).ends_with('\\') {
        "; write a path with `/`, and a pattern in single quotes, which keep a backslash"
    } else if line_has(&DASHES) {
        "; this line has a long dash, and a minus is `-`"
    } else if has_decimal_comma {
        "; write a number with a decimal point, and with no comma"
    } else {
        ""
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capability_has_many_spellings_and_one_value() {
        for text in ["8.0", " 8 ", "80", "sm_80", "SM80", "sm-80", "SM 80", "compute_80"] {
            assert_eq!(capability(text), Ok(Capability::new(8, 0)), "{text}");
        }
        for text in ["7.10", "8.60", "80.0", "21", "sm_90a", "sm8", "A100", ""] {
            assert!(capability(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_capital_m_is_minutes() {
        for text in ["5m", "5M", "5 Min", "300 S"] {
            assert_eq!(duration(text), Ok(Duration::from_secs(300)), "{text}");
        }
        assert!(duration("30").is_err());
    }

    #[test]
    fn a_duration_may_be_written_as_for_slurm_unless_that_is_ambiguous() {
        for (text, seconds) in [("00:30:00", 1800), ("48:00:01", 172_801), ("1-12:00:00", 129_600)]
        {
            assert_eq!(duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["30:00", "1-12", "1-12:00", "1:60:00", "1:2:3:4", "-1:00:00", "::"] {
            assert!(duration(text).is_err(), "{text}");
        }
        assert_eq!(duration("5 \u{3bc}s"), Ok(Duration::from_micros(5)));
    }
}
