//! Lines whose order is no result: those that kernels print, and those of a ranking by time.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::{text, timing::MARK};

const MOST_PATTERNS: usize = 256;

static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%[-+ #0]*[\d*]*(?:\.[\d*]*)?[hlz]*[a-zA-Z%]").expect("a valid pattern")
});

pub struct UnorderedLines(Arc<Regex>);

impl UnorderedLines {
    /// From the format strings of kernels' `printf`, of which those count that end a line with a word.
    pub fn new<'a>(formats: impl Iterator<Item = &'a str>) -> Option<Self> {
        let lines = formats.flat_map(|it| it.split_inclusive('\n'));
        let mut lines = Vec::from_iter(lines.filter_map(|it| it.strip_suffix('\n')));
        // `%s` or `%d` alone fits what the host prints just as well.
        lines.retain(|it| CONVERSION.split(it).any(|it| it.contains(char::is_alphabetic)));
        lines.sort_unstable();
        lines.dedup();
        // An entry of a ranking starts with its time, and has no number that is compared.
        let ranked = format!(r"^\s*{MARK}[^0-9]*$");
        // So is a row of a profile, which has a name, shares and times, and a count of calls.
        let profiled = format!(r"^(?:\S*[^\s0-9.,]\S* )+{MARK}%(?: {MARK}%?){{3,}} [0-9]+$");
        let patterns = lines.into_iter().take(MOST_PATTERNS).map(pattern).chain([ranked, profiled]);
        // They are for one line, in which a carriage return is a character like any other.
        text::pattern(&format!("(?-mR){}", Vec::from_iter(patterns).join("|"))).ok().map(Self)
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

/// For a text whose kernels are not known yet.
pub fn sort_rankings(text: &str) -> String {
    UnorderedLines::new(std::iter::empty()).map_or_else(|| text.to_owned(), |it| it.sort(text))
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
    let lines = UnorderedLines::new(formats.into_iter()).unwrap();
    assert_eq!(
        lines.sort("z\ny\n[10,  0]:\tvalue 0.5\n[9,  1]:\tvalue nan\nx\n[1,  1]:\tvalue 2.0\n"),
        "z\ny\n[9,  1]:\tvalue nan\n[10,  0]:\tvalue 0.5\nx\n[1,  1]:\tvalue 2.0\n"
    );
    let vague = UnorderedLines::new(["no end %s", "%s\n", "%d\n", "%d: %f\n", "\n"].into_iter());
    let text = "no end b\nno end a\n2\n1\n";
    assert_eq!(vague.unwrap().sort(text), text);
}

#[test]
fn a_ranking_by_time_is_sorted_unless_it_holds_results() {
    let lines = UnorderedLines::new([].into_iter()).unwrap();
    let [copy, add] =
        ["copy", "add"].map(|it| format!("{it} <timing>% <timing> <timing>% <timing> 2\n"));
    assert_eq!(lines.sort(&[&*copy, &add].concat()), add + &copy);
    let losses = ["0.75", "0.25"]
        .map(|it| format!("loss {it} <timing>% <timing> <timing> <timing> 1\n"))
        .concat();
    assert_eq!(lines.sort(&losses), losses);
    let ranking = "\t<timing> tiled (<timing>)\n\t<timing> naive (<timing>)\n";
    assert_eq!(lines.sort(ranking), "\t<timing> naive (<timing>)\n\t<timing> tiled (<timing>)\n");
    for text in ["<timing> z sum 2\n<timing> a sum 1\n", "solve <timing>\nload <timing>\n"] {
        assert_eq!(lines.sort(text), text);
    }
}
