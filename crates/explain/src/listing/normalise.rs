//! Keeps the lines of a listing that say what the code does, and renames registers and labels.

use std::collections::{HashMap, HashSet};

use archsweep_model::Language;
use archsweep_text::cpp;

const SASS_REGISTERS: [&str; 5] = ["R", "UR", "P", "UP", "B"];
/// Instructions whose last operand cuobjdump prints as an address in the code.
const SASS_JUMPS: [&str; 9] = ["BRA", "BSSY", "CAL", "CALL", "JMP", "LEPC", "PBK", "PCNT", "SSY"];
const LABEL: &str = "L";

pub(super) struct Normal {
    pub text: String,
    /// The text without the numbers of its registers and labels.
    pub shape: String,
}

pub(super) fn normalise(language: Language, listing: &str) -> Vec<Normal> {
    let (lines, kinds) = match language {
        Language::Ptx => ptx_lines(listing),
        Language::Sass => (sass_lines(listing), SASS_REGISTERS.map(str::to_owned).into()),
    };
    let (labels, code): (Vec<_>, Vec<_>) = lines.iter().partition(|it| label_of(it).is_some());
    let labels: HashSet<&str> = labels.iter().filter_map(|it| label_of(it)).collect();
    let used: HashSet<&str> = code.iter().flat_map(|it| pieces(it)).collect();

    let (mut numbers, mut counts) = (HashMap::new(), HashMap::new());
    let mut normal = Vec::new();
    // Debug information brings labels that no instruction names.
    for line in lines.iter().filter(|line| label_of(line).is_none_or(|it| used.contains(it))) {
        let (mut text, mut shape) = (String::new(), String::new());
        for piece in pieces(line) {
            let stem = piece.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_register = stem.len() < piece.len() && kinds.contains(stem);
            // A name that is not the compiler's own may be a function's.
            let is_label = labels.contains(piece) && (language == Language::Ptx || stem == "L_x_");
            if !is_register && !is_label {
                text += piece;
                shape += piece;
                continue;
            }
            let kind = if is_label { LABEL } else { stem };
            let number = numbers.entry(piece).or_insert_with(|| {
                *counts.entry(kind).and_modify(|count| *count += 1).or_insert(0_usize)
            });
            text += &format!("{kind}{number}");
            shape += kind;
        }
        normal.push(Normal { text, shape });
    }
    normal
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$%".contains(c)
}

/// The names and numbers of a line, and each character between them.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = line.chars().next()?.len_utf8();
        let end = line.find(|c| !is_in_name(c)).unwrap_or(line.len());
        let piece;
        (piece, line) = line.split_at(end.max(first));
        Some(piece)
    })
}

fn label_of(line: &str) -> Option<&str> {
    line.strip_suffix(':').filter(|name| name.chars().all(is_in_name))
}

fn squeezed(line: &str) -> String {
    let words = Vec::from_iter(line.split_whitespace());
    words.join(" ").replace(" ;", ";").replace(char::is_control, "?")
}

fn without_comments(text: &str) -> String {
    String::from_utf8_lossy(&cpp::without_comments(text.as_bytes())).into_owned()
}

/// With the stems of the numbered registers, which tell `%r64` from `%clock64`.
fn ptx_lines(listing: &str) -> (Vec<String>, HashSet<String>) {
    let (mut lines, mut kinds) = (Vec::new(), HashSet::new());
    for line in without_comments(listing).lines().map(squeezed).filter(|it| !it.is_empty()) {
        match line.strip_prefix(".reg ") {
            Some(names) => kinds.extend(
                names.split([' ', ',']).filter_map(|it| Some(it.split_once('<')?.0.to_owned())),
            ),
            None => lines.push(line),
        }
    }
    (lines, kinds)
}

/// Reads nvdisasm's and cuobjdump's forms.
fn sass_lines(listing: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for line in listing.lines().map(str::trim) {
        let function = line.strip_prefix("Function : ");
        if let Some(name) = function.or_else(|| line.strip_prefix(".text.")?.strip_suffix(':')) {
            lines.push(squeezed(&format!("function {name}")));
        } else if line.starts_with(".L_x_") {
            lines.push(squeezed(&line[1..]));
        } else if line.starts_with("/*") {
            let line = without_comments(line).replace(".reuse", "").replace("`(.L", "(L");
            let line = squeezed(&line);
            if line.is_empty() || line == "NOP;" {
                continue;
            }
            let jumps = pieces(&line).any(|it| SASS_JUMPS.contains(&it));
            lines.push(match line.rsplit_once(" 0x") {
                Some((instruction, _)) if jumps => format!("{instruction} ADDRESS;"),
                _ => line,
            });
        }
    }
    lines
}
