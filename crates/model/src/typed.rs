//! Values as people type them. Suites, settings and the command line all read them here.

use std::time::Duration;

use crate::{Arch, Capability, ParseError, Release, Specificity, Target};

/// `12.4`, `12.4@ngc`, or `13` for 13.0.
pub fn toolkit(text: &str) -> Result<Release, ParseError> {
    let release = match text.trim().parse() {
        Ok(major) => Release::new(major, 0),
        Err(_) => text.parse()?,
    };
    let wanted = "a toolkit's major and minor version, such as 12.4";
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
    humantime::parse_duration(&text.to_lowercase())
        .map_err(|_| ParseError::new(text, "a duration with its unit, such as 30s, 5m or 4h"))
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
    if line_has(&['“', '”', '„', '‘', '’']) {
        "; this line has curly quotes, and TOML takes only \" and '"
    } else if line_has(&['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}']) {
        "; this line has a no-break or invisible space, so type it again"
    } else if before.trim_end_matches(char::is_alphanumeric).ends_with('\\') {
        "; write a path with `/`, and a pattern in single quotes, which keep a backslash"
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
        assert!(duration("30").is_err() && duration("00:30:00").is_err());
    }
}
