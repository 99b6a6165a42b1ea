//! As much of C++'s lexical rules as is needed to tell code from comments and strings.

use std::ops::Range;

/// The text with comments, raw strings and line continuations turned to spaces. Offsets are kept.
pub fn without_comments(text: &[u8]) -> Vec<u8> {
    let mut code = text.to_vec();
    let mut at = 0;
    while at < text.len() {
        let (length, is_blanked) = next_piece(&text[at..]);
        if is_blanked {
            code[at..at + length].fill(b' ');
        }
        at += length;
    }
    code
}

/// The words, numbers, literals and operators of code that has no comments.
/// A line's end is one too. Of the operators, only `::` is longer than one character.
pub fn tokens(code: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_word = |byte: &u8| is_word_byte(*byte) || !byte.is_ascii();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start =
            end + code[end..].iter().position(|it| *it == b'\n' || !it.is_ascii_whitespace())?;
        let rest = &code[start..];
        end = start
            + match rest {
                [b':', b':', ..] => 2,
                [b'"' | b'\'', ..] => literal(rest),
                [b'0'..=b'9', ..] => {
                    rest.iter().take_while(|it| is_word(it) || b"'.".contains(it)).count()
                }
                _ => rest.iter().take_while(|it| is_word(it)).count().max(1),
            };
        Some(start..end)
    })
}

/// The length of what starts the text, and whether it is to be blanked.
fn next_piece(text: &[u8]) -> (usize, bool) {
    match text {
        [b'/', b'/', ..] => (logical_line(text), true),
        [b'/', b'*', ..] => (end_of(b"*/", text, 2), true),
        [b'\\', b'\n', ..] => (2, true),
        [b'\\', b'\r', b'\n', ..] => (3, true),
        [b'"' | b'\'', ..] => (literal(text), false),
        [first, ..] if is_word_byte(*first) => {
            // The quote in 1'000 starts no literal.
            let continues =
                |it: &&u8| is_word_byte(**it) || **it == b'\'' && first.is_ascii_digit();
            let word = text.iter().take_while(continues).count();
            raw_string(text, word).map_or((word, false), |length| (length, true))
        }
        _ => (1, false),
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn end_of(closer: &[u8], text: &[u8], from: usize) -> usize {
    let found = text[from..].windows(closer.len()).position(|it| it == closer);
    found.map_or(text.len(), |at| from + at + closer.len())
}

fn logical_line(text: &[u8]) -> usize {
    let ends_here =
        |&at: &usize| text[at] == b'\n' && !matches!(text[..at], [.., b'\\'] | [.., b'\\', b'\r']);
    (0..text.len()).find(ends_here).unwrap_or(text.len())
}

/// A quote that is never closed, as in `#error don't`, ends with its line.
fn literal(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'\n' {
        if text[at] == text[0] {
            return at + 1;
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

fn raw_string(text: &[u8], prefix: usize) -> Option<usize> {
    const LONGEST_DELIMITER: usize = 16;
    let is_raw = matches!(&text[..prefix], b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
    let rest = text[prefix..].strip_prefix(b"\"").filter(|_| is_raw)?;
    let delimiter = &rest[..rest.iter().take(LONGEST_DELIMITER + 1).position(|&it| it == b'(')?];
    Some(end_of(&[b")", delimiter, b"\""].concat(), text, prefix + delimiter.len() + 2))
}
