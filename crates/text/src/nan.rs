//! Whether a program printed NaN as its result, and did not merely speak of NaN.

use std::collections::HashMap;

use crate::text::{
    Number, {self},
};

/// After one of these, as in `no NaN found`, it is a word.
const BEFORE_A_WORD: [&str; 14] = [
    "a", "an", "and", "any", "for", "if", "no", "not", "on", "or", "quiet", "the", "with",
    "without",
];

/// The line that shows it: the last under its label, a table's last row, or one of a text whose
/// fractions are mostly NaN. A NaN that a later step replaces, such as a first ratio, is no result.
pub fn result_line(text: &str) -> Option<&str> {
    let (mut last_of_form, mut first, mut totals) = (HashMap::new(), None, Tally::default());
    for (at, line) in text.lines().enumerate() {
        let (words, numbers) = text::split(line);
        let tally = Tally::of(&words, &numbers);
        if tally.nans > 0 {
            first.get_or_insert(line);
        }
        totals.nans += tally.nans;
        totals.fractions += tally.fractions;
        let is_labelled = words.contains(char::is_alphabetic);
        let is_nan = tally.nans > 0 && (is_labelled || tally.nans >= tally.fractions);
        if is_nan {
            last_of_form.insert(words, (at, line));
        } else {
            last_of_form.remove(&words);
        }
    }
    let last = last_of_form.into_values().max().map(|(_, line)| line);
    last.or(first.filter(|_| totals.nans > totals.fractions))
}

#[derive(Default)]
struct Tally {
    nans: usize,
    /// The other numbers that are not whole.
    fractions: usize,
}

impl Tally {
    fn of(words: &str, numbers: &[Number]) -> Self {
        let around = Vec::from_iter(words.split('\0'));
        let is_value = |&at: &usize| {
            let (before, after) = (around[at], around[at + 1]);
            let last_word = before.rsplit(' ').next().unwrap_or_default().to_lowercase();
            // `NaN count: 0` and `found 0 NaN values`.
            let is_name = before.is_empty()
                && (at == 0 || numbers[at - 1].step == 0.0 && !numbers[at - 1].value.is_nan())
                && after.starts_with(|it: char| it.is_alphabetic() || ":=/".contains(it));
            !is_name && !BEFORE_A_WORD.contains(&&*last_word)
        };
        Self {
            nans: (0..numbers.len())
                .filter(|&at| numbers[at].value.is_nan())
                .filter(is_value)
                .count(),
            fractions: numbers.iter().filter(|it| it.step > 0.0).count(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::result_line;

    #[test]
    fn a_result_that_is_nan_is_found() {
        for (text, line) in [
            ("nan", "nan"),
            ("mass 1.5\nenergy = -nan\ndone", "energy = -nan"),
            ("step 1 E 0.5 T 1.5\nstep 2 E NaN T 1.5\nPASS", "step 2 E NaN T 1.5"),
            ("the sum is nan(0x7) J", "the sum is nan(0x7) J"),
            ("1 0.5 0.5\n2 0.7 nan", "2 0.7 nan"),
            ("nan nan nan\nnan nan nan\n1.0 2.0 3.0", "nan nan nan"),
        ] {
            assert_eq!(result_line(text), Some(line));
        }
    }

    #[test]
    fn talk_of_nan_and_a_passing_one_are_not() {
        for text in [
            "no NaN found\nsum 1.5",
            "Checking for NaN\nPASS",
            "NaN count: 0",
            "NaN: 0",
            "found 0 NaN values",
            "has_nan 0, nanoseconds 3",
            "step 0 ratio nan\nstep 1 ratio 0.5",
            "0.1 0.2 0.3\n0.4 nan 0.6",
        ] {
            assert_eq!(result_line(text), None, "{text}");
        }
    }
}
