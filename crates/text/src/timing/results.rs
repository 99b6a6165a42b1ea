//! Whether a text says anything about what the program computed, once its timings are left out.

use super::{
    figure::Form,
    reader::{
        Line, {self},
    },
    words::{
        Label, Reads, {self},
    },
};

const VERDICTS: &str = "pass passed passes fail failed fails failure ok okay success successful \
    correct incorrect wrong verified validated validates valid invalid match matches matched \
    mismatch mismatches equal identical converged diverged agree agrees errors";
const PARAMETERS: &str = "size sizes length len width height depth dim dims dimension dimensions \
    grid block blocks blocksize thread threads warp warps stream streams batch tile n m k nx ny nz \
    rows cols columns elements bytes iter iters iteration iterations repeat repeats repetitions \
    reps runs run steps step timesteps trial trials loop loops epoch test case kernel version \
    driver device devices gpu gpus cuda capability sm sms cores memory mhz ghz rank ranks seed \
    number num using running precision fp problem input alpha beta radius stride workgroup wg warmup";
/// An `OK` or a name after one of these says nothing about what was computed.
const CHORES: &str = "init initialization initialisation initialized initialised setup load loaded \
    loading allocation allocated file folder directory path";
const CHECKS: &str = "test check verify verified verification match matches identical pass passed";
/// After a number.
const SIZES: &str = "iterations iters steps timesteps times runs repeats repetitions trials cycles \
    bytes b kb mb gb kib mib gib bit bits mhz ghz elements threads blocks streams sms cores points \
    particles bodies samples items nodes cells rows columns";
/// Hexadecimal digits in a checksum.
const LEAST_HASH: usize = 8;

/// Whether it has timings, and beside them only banners and the sizes that it was given.
pub(super) fn has_only_timings(text: &str, command: &str) -> bool {
    let (has_marks, arguments) = (super::has_marks(text), arguments(command));
    let (mut has_timings, mut above) = (has_marks, "");
    for line in reader::lines(text) {
        if has_verdict(&line) {
            return false;
        }
        for (at, figure) in line.figures.iter().enumerate() {
            let Form::Number { value, step, .. } = figure.form else { continue };
            // A timer that is too coarse to move is no result either.
            let is_timing = match line.reads[at] {
                Some(Reads::AsMeasured) => {
                    has_marks || value == 0.0 || figure.unit.is_some() && value < 1000.0 * step
                }
                Some(Reads::AsTime) => value == 0.0 && figure.unit.is_some(),
                None => false,
            };
            has_timings |= is_timing;
            if !is_timing && !is_parameter(&line, (at, value), above, &arguments) {
                return false;
            }
        }
        if line.figures.is_empty() && line.text.contains(char::is_alphabetic) {
            above = line.text;
        }
    }
    has_timings
}

fn has_verdict(line: &Line) -> bool {
    let is_hash = |word: &str| {
        let digits = word.trim_start_matches("0x");
        digits.len() >= LEAST_HASH
            && digits.chars().all(|it| it.is_ascii_hexdigit())
            && digits.contains(|it: char| it.is_ascii_digit())
    };
    let mut around = line.between.iter().flat_map(|it| it.split(|it: char| !it.is_alphanumeric()));
    // `match kernel time` and `forward pass took` name what was timed.
    let is_timed = line.reads.iter().any(Option::is_some);
    let unlabelled = if is_timed { line.between[line.figures.len()] } else { line.text };
    let is_shouted = |word: &str| ["PASS", "FAIL", "OK"].iter().any(|it| word.starts_with(it));
    let answers = line.text.split_once([':', '=']).is_some_and(|(label, value)| {
        Label::new(label).names_result() && value.contains(char::is_alphanumeric)
    });
    let label = Label::new(unlabelled);
    let is_chore = label.has(CHORES) && !label.has(CHECKS);
    around.clone().any(is_hash)
        || !is_chore
            && (around.any(is_shouted) || label.has(VERDICTS) || line.figures.is_empty() && answers)
}

fn is_parameter(line: &Line, (at, value): (usize, f64), above: &str, arguments: &[f64]) -> bool {
    let (before, after) = (line.between[at], line.between[at + 1]);
    // The second number of `grid 8 x 8` has the label of the first.
    let mut labels = line.between[..=at].iter().rev().map(|it| Label::new(it));
    let label = labels.find(|it| it.words.iter().any(|it| it != "x")).unwrap_or_default();
    let is_timed = line.reads[at..].iter().any(Option::is_some);
    if label.names_result() && label.reads.is_none() || Label::new(line.text).has("converged") {
        return false;
    }
    let is_sized = words::split(after).first().is_some_and(|it| words::is_in(SIZES, it));
    if !line.figures[at].is_whole() {
        let is_size = is_sized || label.has("size version capability driver cuda mb gb mib gib");
        return is_size || arguments.contains(&value);
    }
    let count = value as u64;
    let is_round = count >= 32 && count.is_power_of_two() || count > 0 && count.is_multiple_of(100);
    let is_first_column = at == 0 && line.table.is_some() && !Label::new(above).names_result();
    label.has(PARAMETERS)
        || is_sized
        || before.ends_with('_')
        || is_timed
            && (label.reads.is_some() || after.starts_with(':') || after.starts_with(" took"))
        || is_first_column
        || is_round
        || arguments.contains(&value)
}

/// The numbers that the command gives to programs other than those that only print.
fn arguments(command: &str) -> Vec<f64> {
    let calls = command.split([';', '\n', '|', '&', '(', '`']);
    let calls = calls
        .filter(|it| !it.split_whitespace().any(|it| matches!(it, "echo" | "printf" | "sleep")));
    calls.flat_map(|it| it.split([' ', '=', ','])).filter_map(|it| it.parse().ok()).collect()
}
