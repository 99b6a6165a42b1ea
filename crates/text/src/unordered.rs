//! The lines that kernels print. CUDA leaves their order open.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use crate::text;

const MOST_PATTERNS: usize = 256;

static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%[-+ #0]*[\d*]*(?:\.[\d*]*)?[hlz]*[a-zA-Z%]").expect("a valid pattern")
});

pub struct DeviceLines(RegexSet);

impl DeviceLines {
    /// From the format strings of `printf`. `None` unless one of them ends a line with a word.
    pub fn new<'a>(formats: impl Iterator<Item = &'a str>) -> Option<Self> {
        let lines = formats.flat_map(|it| it.split_inclusive('\n'));
        let mut lines = Vec::from_iter(lines.filter_map(|it| it.strip_suffix('\n')));
        // `%s` or `%d` alone fits what the host prints just as well.
        lines.retain(|it| CONVERSION.split(it).any(|it| it.contains(char::is_alphabetic)));
        lines.sort_unstable();
        lines.dedup();
        let patterns = RegexSet::new(lines.into_iter().take(MOST_PATTERNS).map(pattern));
        patterns.ok().filter(|it| !it.is_empty()).map(Self)
    }

    /// `text` with each stretch of such lines in the order of their words and numbers.
    pub fn sort(&self, text: &str) -> String {
        let mut lines = Vec::from_iter(text.lines().map(|it| (self.0.is_match(it), it)));
        for stretch in lines.chunk_by_mut(|a, b| a.0 == b.0).filter(|it| it[0].0) {
            stretch.sort_by_cached_key(|it| {
                let (words, numbers) = text::split(it.1);
                (words, Vec::from_iter(numbers.iter().map(|it| it.value.to_bits())), it.1)
            });
        }
        lines.iter().flat_map(|it| [it.1, "\n"]).collect()
    }
}

fn pattern(format: &str) -> String {
    let values = CONVERSION.find_iter(format).map(|it| match it.as_str().chars().last() {
        Some('%') => "%",
        Some('s' | 'c') => ".*",
        Some('d' | 'i' | 'u') => r" *[-+]?[0-9]+ *",
        _ => r" *(?i-u:[-+0-9a-fxp.]+|-?nan|-?inf|\(nil\)) *",
    });
    let literals = CONVERSION.split(format.trim_end_matches('\r')).map(regex::escape);
    let parts = literals.zip(values.chain([""])).map(|(literal, value)| literal + value);
    format!("^{}$", String::from_iter(parts))
}

#[test]
fn the_lines_of_kernels_are_sorted_and_those_of_the_host_stay() {
    let formats = ["[%d, %2u]:\tvalue %.1f\n", "no end of line %s"];
    let lines = DeviceLines::new(formats.into_iter()).unwrap();
    assert_eq!(
        lines.sort("z\ny\n[10,  0]:\tvalue 0.5\n[9,  1]:\tvalue nan\nx\n[1,  1]:\tvalue 2.0\n"),
        "z\ny\n[9,  1]:\tvalue nan\n[10,  0]:\tvalue 0.5\nx\n[1,  1]:\tvalue 2.0\n"
    );
    assert!(DeviceLines::new(formats[1..].iter().copied()).is_none());
    assert!(DeviceLines::new(["%s\n", "%d\n", "%d: %f\n", "\n"].into_iter()).is_none());
}
