//! The preprocessor lines of a file that can bring in other files.

use std::{ops::Range, sync::LazyLock};

use archsweep_text::cpp;
use regex::bytes::Regex;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Include {
    pub path: String,
    pub is_quoted: bool,
    /// `#include_next`, which goes on past the first match.
    pub is_next: bool,
}

#[derive(Default)]
pub(super) struct Directives {
    /// Each with the place of its name, quotes included.
    pub includes: Vec<(Include, Range<usize>)>,
    /// The text of each include whose name a macro gives.
    pub computed: Vec<String>,
    /// The name and the rest of each `#define`.
    pub defines: Vec<(String, String)>,
}

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m-u)^[ \t\f]*#[ \t]*(include_next|include|import|define)\b[ \t]*([^\r\n]*)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A header that is only tested for must be there too, or the builder takes the other branch.
static PROBE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)__has_(include_next|include)[ \t]*\([ \t]*([^)\r\n]*)")
        .expect("the pattern is valid")
});

impl Directives {
    pub fn of(text: &[u8]) -> Self {
        let code = cpp::without_comments(text);
        let mut found = Self::default();
        for captures in DIRECTIVE.captures_iter(&code).chain(PROBE.captures_iter(&code)) {
            let Some(operand) = captures.get(2) else { continue };
            let rest = String::from_utf8_lossy(operand.as_bytes());
            if &captures[1] == b"define" {
                let (name, body) =
                    rest.split_at(rest.bytes().take_while(|&it| cpp::is_word_byte(it)).count());
                found.defines.push((name.to_owned(), body.to_owned()));
            } else if let Some(include) = Include::starting(&rest) {
                let place =
                    operand.start()..operand.end().min(operand.start() + include.path.len() + 2);
                found
                    .includes
                    .push((Include { is_next: &captures[1] == b"include_next", ..include }, place));
            } else {
                found.computed.push(rest.into_owned());
            }
        }
        found
    }
}

impl Include {
    pub fn quoted(path: &str) -> Self {
        Self { path: path.to_owned(), is_quoted: true, is_next: false }
    }

    /// Reads the `"name"` or `<name>` that starts the text.
    pub fn starting(text: &str) -> Option<Self> {
        let closer = match text.chars().next()? {
            '"' => '"',
            '<' => '>',
            _ => return None,
        };
        let (path, _) = text[1..].split_once(closer)?;
        Some(Self { is_quoted: closer == '"', ..Self::quoted(path) })
    }
}
