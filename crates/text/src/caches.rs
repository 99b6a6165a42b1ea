//! One text for a program that prints a compiler's log only while its caches are empty.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use crate::timing;

const COLD: &str = "<empty caches> ";
const WARM: &str = "<filled caches> ";
/// A longer line is a compiler's command, whatever words it has.
const LONGEST_RESULT: usize = 80;

static SAVES_WORK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?:cached?|up.to.date|no work|nothing to|already|reus(?:ed?|ing)|no modifications)\b")
        .expect("a valid pattern")
});
/// How a check ended, a value, or that something went wrong.
static OUTCOME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:FAIL|FAILED|ERROR|OK)\b|(?i)\b(?:pass|passed|mismatch\w*|not|cannot|unable)\b| = [-+.e0-9]+\s*$")
        .expect("a valid pattern")
});

/// All lines of both, with a label on those that only one has, so that each is still compared between
/// cells. `None` if the caches may have changed a result.
pub fn join(cold: &str, warm: &str) -> Option<String> {
    let mut left = HashMap::<_, usize>::new();
    cold.lines().for_each(|it| *left.entry(it).or_default() += 1);
    let (mut colds, mut lines) = (cold.lines(), Vec::new());
    for line in warm.lines() {
        if left.get(line).is_none_or(|&it| it == 0) {
            is_remark(line).then(|| lines.push([WARM, line]))?;
            continue;
        }
        for own in colds.by_ref() {
            left.entry(own).and_modify(|it| *it -= 1);
            lines.push([if own == line { "" } else { COLD }, own]);
            if own == line {
                break;
            }
        }
    }
    lines.extend(colds.map(|it| [COLD, it]));
    let is_log = lines.iter().all(|it| it[0] != COLD || !is_result(it[1]));
    let has_end =
        lines.iter().rfind(|it| !it[1].trim().is_empty()).is_some_and(|it| it[0].is_empty());
    (is_log && has_end && lines.iter().any(|it| it[0] == COLD))
        .then(|| lines.iter().flat_map(|it| [it[0], it[1], "\n"]).collect())
}

/// Such as `nothing to compile`.
fn is_remark(line: &str) -> bool {
    SAVES_WORK.is_match(line) && !line.contains(|it: char| it.is_ascii_digit()) && !is_result(line)
}

fn is_result(line: &str) -> bool {
    OUTCOME.is_match(line)
        || line.len() <= LONGEST_RESULT && (timing::names_result(line) || timing::names_fault(line))
}

#[test]
fn a_log_is_kept_beside_the_results_and_no_other_change_is_taken_for_one() {
    assert_eq!(
        join("a\ncc 1\ncc 2\nsum 3\n", "a\nup to date\nsum 3\n").unwrap(),
        "a\n<filled caches> up to date\n<empty caches> cc 1\n<empty caches> cc 2\nsum 3\n"
    );
    for warm in [
        "x 4\nend\n",
        "FAILED\nend\n",
        "close: False\nend\n",
        "cache is corrupt\nend\n",
        "a\nb\nc\nend\n",
        "end\nx 3\n",
        "x 3\n",
        "end\nmore\n",
        "",
    ] {
        assert_eq!(join("cc\ncc\nx 3\nend\n", warm), None, "{warm:?}");
    }
    let long = format!("verification FAILED for {}", "kernel ".repeat(12));
    for lost in ["sum 17", "y[0] = 3.25", "Test PASSED", &long] {
        assert_eq!(join(&format!("cc\n{lost}\nend\n"), "end\n"), None, "{lost}");
    }
    assert_eq!(join("cc\nend\n", "cached code could not be loaded\nend\n"), None);
}
