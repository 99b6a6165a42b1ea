//! Searches and filters a text of any length as it comes, in bounded memory.

use std::{
    io::{self, Read},
    sync::Arc,
};

use archsweep_model::{Filter, limits::TEXT_BYTES};
use regex::{Captures, Regex};

use crate::text;

const BLOCK_BYTES: usize = 4 << 20;
/// A match that spans lines is sure to be found up to this length.
const MATCH_BYTES: usize = 1 << 20;

/// Whole lines, unless one is longer than the limit of a text.
pub struct Block {
    pub text: String,
    pub is_last: bool,
}

/// Goes on while `take` says so, and gives whether it reached the end.
pub fn blocks(mut source: impl Read, mut take: impl FnMut(Block) -> bool) -> io::Result<bool> {
    let mut bytes = Vec::new();
    loop {
        let is_last =
            source.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut bytes)? < BLOCK_BYTES;
        let end = match bytes.iter().rposition(|&it| it == b'\n') {
            Some(at) if !is_last => at + 1,
            None if !is_last && bytes.len() as u64 <= TEXT_BYTES => continue,
            _ => bytes.len(),
        };
        let goes_on = take(Block { text: text::decode(&bytes[..end]), is_last });
        if is_last || !goes_on {
            return Ok(goes_on);
        }
        bytes.drain(..end);
    }
}

/// The matches of one pattern.
pub struct Search {
    pattern: Arc<Regex>,
    /// What may still be part of a match, after one character that `^` and `\b` look back at.
    rest: String,
    from: usize,
    /// Whether a match ended at `from`, where an empty one then does not count.
    has_matched: bool,
}

impl Search {
    pub fn new(pattern: &str) -> Result<Self, String> {
        Ok(Self {
            pattern: text::pattern(pattern)?,
            rest: String::new(),
            from: 0,
            has_matched: false,
        })
    }

    /// Gives each new match to `visit`, while that says so.
    pub fn push(&mut self, more: &str, is_last: bool, mut visit: impl FnMut(&Captures) -> bool) {
        self.rest.push_str(more);
        let rest = &self.rest;
        let settled = rest.floor_char_boundary(rest.len().saturating_sub(MATCH_BYTES));
        while self.from <= rest.len()
            && let Some(groups) = self.pattern.captures_at(rest, self.from)
            && (is_last || groups.get_match().start() < settled)
        {
            let found = groups.get_match();
            if self.has_matched && found.end() == self.from {
                self.from += rest[self.from..].chars().next().map_or(1, char::len_utf8);
                self.has_matched = false;
                continue;
            }
            (self.from, self.has_matched) = (found.end(), true);
            if !visit(&groups) {
                break;
            }
        }
        self.has_matched &= self.from >= settled;
        self.from = self.from.max(settled);
        let done = rest.floor_char_boundary(self.from.saturating_sub(1));
        self.rest = self.rest.split_off(done);
        self.from -= done;
    }
}

/// A filter at work.
pub struct Filtering {
    ignored: Vec<Arc<Regex>>,
    extract: Option<Search>,
    /// The lines that are compared, each ended by a line feed.
    pub kept: String,
    /// Whether there was anything but spaces to filter.
    pub has_text: bool,
    /// Whether it has met the limit of a text: in what it keeps, or in one line.
    pub is_full: bool,
}

impl Filtering {
    pub fn new(filter: &Filter) -> Result<Self, String> {
        Ok(Self {
            ignored: filter.ignore.iter().map(|it| text::pattern(it)).collect::<Result<_, _>>()?,
            extract: filter.extract.as_deref().map(Search::new).transpose()?,
            kept: String::new(),
            has_text: false,
            is_full: false,
        })
    }

    pub fn push(&mut self, Block { text, is_last }: &Block) {
        self.has_text |= !text.trim().is_empty();
        let is_ignored = |line: &str| self.ignored.iter().any(|it| it.is_match(line));
        let mut lines = String::new();
        if self.ignored.is_empty() && text.ends_with('\n') && !text.contains('\r') {
            lines.push_str(text);
        } else {
            lines.extend(text.lines().filter(|it| !is_ignored(it)).flat_map(|it| [it, "\n"]));
        }
        let kept = &mut self.kept;
        match &mut self.extract {
            None => kept.push_str(&lines),
            Some(extract) => extract.push(&lines, *is_last, |groups| {
                let wanted = groups.iter().skip(usize::from(groups.len() > 1)).flatten();
                *kept += &(Vec::from_iter(wanted.map(|it| it.as_str())).join(" ") + "\n");
                kept.len() as u64 <= TEXT_BYTES
            }),
        }
        self.is_full |= kept.len() as u64 > TEXT_BYTES || !is_last && !text.ends_with('\n');
    }
}

/// The lines of a whole text that are compared, each ended by a line feed.
pub fn filtered(filter: &Filter, text: &str) -> Result<String, String> {
    let mut filtering = Filtering::new(filter)?;
    filtering.push(&Block { text: text.to_owned(), is_last: true });
    Ok(filtering.kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_in_parts_finds_what_one_of_the_whole_does() {
        let filler = "-".repeat(MATCH_BYTES / 2);
        let text = format!("a 1\né{filler}\nb 2\nc 3\n{filler}\na 4\n{filler}\nb 5\nc 6\n");
        for pattern in [r"^\w \d$", r"\A\w", r"b (\d)\nc (\d)", r"\d\n\z", r"^[abc]*"] {
            let whole = text::pattern(pattern).unwrap();
            let wanted = Vec::from_iter(whole.find_iter(&text).map(|it| it.as_str()));
            let (mut search, mut found) = (Search::new(pattern).unwrap(), Vec::new());
            let parts = text.split_inclusive('\n').map(|it| (it, false)).chain([("", true)]);
            for (part, is_last) in parts {
                search.push(part, is_last, |it| {
                    found.push(it[0].to_owned());
                    true
                });
                assert!(search.rest.len() <= MATCH_BYTES + 8);
            }
            assert_eq!(found, wanted, "{pattern}");
        }
    }
}
