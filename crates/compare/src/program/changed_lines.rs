//! The lines in which two texts differ, with their numbers.

use archsweep_model::words::count;
use archsweep_text::text;
use similar::{Algorithm, DiffOp, capture_diff_slices};

const MOST_CHANGES: usize = 4;
const SHOWN_CHARACTERS: usize = 160;
/// Aligning takes time in proportion to the square of the lines. More are paired by position.
const MOST_ALIGNED: usize = 2000;

/// The position of a line in our text and of its counterpart in theirs. One may have none.
type Change = [Option<usize>; 2];

/// The first few changes and a count of the rest. `telling` is a line of ours to begin with, in texts
/// of one form. Without it, lines whose words changed go before those whose numbers alone moved.
pub(super) fn show(texts: [&str; 2], telling: Option<usize>) -> String {
    let lines = texts.map(|text| Vec::from_iter(text.lines()));
    let line = |side: usize, at: Option<usize>| lines[side].get(at?).copied();
    let words = |line: Option<&str>| line.map(|it| text::split(it).0);
    let mut changes = match telling {
        Some(_) => by_position(&lines),
        None => aligned(&lines),
    };
    changes.retain(|&[ours, theirs]| line(0, ours) != line(1, theirs));
    let all = changes.len();
    let is_telling = |&[ours, theirs]: &Change| match telling {
        Some(_) => ours >= telling,
        None => words(line(0, ours)) != words(line(1, theirs)),
    };
    if changes.iter().any(is_telling) {
        changes.retain(is_telling);
    }
    let shown = &changes[..changes.len().min(MOST_CHANGES)];

    let mut told = Vec::new();
    for &[ours, theirs] in shown {
        let pair = [line(0, ours), line(1, theirs)];
        let common = pair[0]
            .zip(pair[1])
            .map_or(0, |(a, b)| a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count());
        for (sign, at, line) in [('-', theirs, pair[1]), ('+', ours, pair[0])] {
            let numbered = |(at, line)| format!("{sign} line {}: {}", at + 1, cut(line, common));
            told.extend(at.zip(line).map(numbered));
        }
    }
    told.push(match all - shown.len() {
        0 if all == 0 => "They differ only in how their lines end.".to_owned(),
        0 => return told.join("\n"),
        1 => "1 more line differs".to_owned(),
        more => format!("{} differ", count(more, "more line")),
    });
    told.join("\n")
}

fn by_position([ours, theirs]: &[Vec<&str>; 2]) -> Vec<Change> {
    side_by_side(0..ours.len(), 0..theirs.len()).collect()
}

/// Lines are matched by their words, so that one more line does not make all after it differ.
fn aligned(lines: &[Vec<&str>; 2]) -> Vec<Change> {
    let [ours, theirs] =
        lines.each_ref().map(|it| Vec::from_iter(it.iter().map(|line| text::split(line).0)));
    let same_start = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let ends = ours[same_start..].iter().rev().zip(theirs[same_start..].iter().rev());
    let same_end = ends.take_while(|(a, b)| a == b).count();
    let middle = |all: &[String]| same_start..all.len() - same_end;
    let (our_middle, their_middle) = (middle(&ours), middle(&theirs));
    let steps = match our_middle.len().max(their_middle.len()) > MOST_ALIGNED {
        true => vec![DiffOp::Replace {
            old_index: 0,
            old_len: our_middle.len(),
            new_index: 0,
            new_len: their_middle.len(),
        }],
        false => capture_diff_slices(
            Algorithm::Myers,
            &ours[our_middle.clone()],
            &theirs[their_middle.clone()],
        ),
    };
    let shifted = |range: std::ops::Range<usize>| range.start + same_start..range.end + same_start;
    let within =
        steps.iter().flat_map(|it| side_by_side(shifted(it.old_range()), shifted(it.new_range())));
    let after = side_by_side(our_middle.end..ours.len(), their_middle.end..theirs.len());
    side_by_side(0..same_start, 0..same_start).chain(within).chain(after).collect()
}

fn side_by_side(
    mut ours: impl Iterator<Item = usize>,
    mut theirs: impl Iterator<Item = usize>,
) -> impl Iterator<Item = Change> {
    std::iter::from_fn(move || Some([ours.next(), theirs.next()]).filter(|it| *it != [None; 2]))
}

/// The part of a long line around the first character that differs.
fn cut(line: &str, common: usize) -> String {
    let skipped = common.saturating_sub(SHOWN_CHARACTERS / 2);
    let mut rest = line.chars().skip(skipped);
    let shown = String::from_iter(rest.by_ref().take(SHOWN_CHARACTERS));
    let dots = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
}

#[test]
fn changed_lines_have_their_numbers_and_the_rest_a_count() {
    let steps = |first: u32| String::from_iter((first..first + 9).map(|it| format!("e {it}\n")));
    let (old, new) = (steps(0) + "converged", steps(1) + "diverged");
    let words = "- line 10: converged\n+ line 10: diverged\n9 more lines differ";
    assert_eq!(show([&new, &old], None), words);
    assert!(show([&steps(1), &steps(0)], None).ends_with("+ line 4: e 4\n5 more lines differ"));
    let last = "- line 9: e 8\n+ line 9: e 9\n8 more lines differ";
    assert_eq!(show([&steps(1), &steps(0)], Some(8)), last);
    assert_eq!(show(["a\nwarning\nb\nc", "a\nb\nc"], None), "+ line 2: warning");
    assert_eq!(show(["a", "a\nb"], None), "- line 2: b");
    let long = "x\n".repeat(3 * MOST_ALIGNED);
    assert!(show([&long, "y"], None).ends_with("5996 more lines differ"));
}
