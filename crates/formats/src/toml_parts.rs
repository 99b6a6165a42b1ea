//! Reads a large TOML document in bounded memory.
//!
//! The parser takes up to a hundred times the size of its text. So the document is cut into parts,
//! each is parsed only while it is needed, and one that would still cost too much is refused.

use std::{borrow::Cow, iter::Peekable, ops::Range};

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};
use toml_parser::{
    Source,
    lexer::{Lexer, TokenKind},
};

/// Reading a document takes at most this many times its size in memory.
const READING_FACTOR: u64 = 10;
/// Or this much, for a small one.
const READING_BYTES: u64 = 64 << 20;

/// What the parser holds for each token, and besides for a key or a value, a list and a table.
const TOKEN_BYTES: u64 = 56;
const VALUE_BYTES: u64 = size_of::<Spanned<DeValue>>() as u64 + 24;
const LIST_BYTES: u64 = 4 * VALUE_BYTES;
const TABLE_BYTES: u64 = 6 * VALUE_BYTES;
/// No byte of text costs more.
const MOST_PER_BYTE: u64 = TOKEN_BYTES + TABLE_BYTES;

/// Why a document cannot be read, at an offset in it.
#[derive(Debug, PartialEq)]
pub enum Problem {
    Syntax {
        at: usize,
        message: String,
    },
    /// It gives the figure and the limit, and leaves the advice to the caller.
    TooLarge {
        at: usize,
        message: String,
    },
}

impl Problem {
    pub fn at(&self) -> usize {
        match self {
            Self::Syntax { at, .. } | Self::TooLarge { at, .. } => *at,
        }
    }
}

/// The memory that reading one document may take.
pub struct Allowance {
    text_bytes: u64,
    spent: u64,
}

impl Allowance {
    pub fn new(text: &str) -> Self {
        Self { text_bytes: text.len() as u64, spent: text.len() as u64 }
    }

    /// Counts memory that is kept from here on.
    pub fn spend(&mut self, bytes: u64, at: usize) -> Result<(), Problem> {
        if bytes > self.left() {
            return Err(self.refusal(bytes, at));
        }
        self.spent += bytes;
        Ok(())
    }

    fn limit(&self) -> u64 {
        READING_BYTES.max(self.text_bytes * READING_FACTOR)
    }

    fn left(&self) -> u64 {
        self.limit().saturating_sub(self.spent)
    }

    fn refusal(&self, more: u64, at: usize) -> Problem {
        let message = format!(
            "reading this would take {} MiB of memory or more, and the limit for a file of {} bytes \
             is {} MiB",
            (self.spent + more).div_ceil(1 << 20).max((self.limit() >> 20) + 1),
            self.text_bytes,
            self.limit() >> 20
        );
        Problem::TooLarge { at, message }
    }
}

/// A header with its keys and values, or those that come before the first header.
pub struct Section<'a> {
    pub header: Range<usize>,
    pub end: usize,
    /// The header's first keys: two at the most.
    pub keys: Vec<Cow<'a, str>>,
    /// Whether the header is `[[KEY]]`, with that one key.
    pub starts_item: bool,
}

/// The sections in order. Together they are the whole text, whether or not that is valid.
pub fn sections(text: &str) -> impl Iterator<Item = Section<'_>> {
    let source = Source::new(text);
    let (mut tokens, mut start) = (source.lex().peekable(), Some(0));
    let mut has_header = false;
    std::iter::from_fn(move || {
        let header = start.take().map(|at| at..at)?;
        let mut section = Section { header, end: text.len(), keys: Vec::new(), starts_item: false };
        if std::mem::replace(&mut has_header, true) {
            read_header(source, &mut tokens, &mut section);
        }
        start = skip_to_header(&mut tokens);
        section.end = start.unwrap_or(text.len());
        Some(section)
    })
}

fn read_header<'a>(source: Source<'a>, tokens: &mut Peekable<Lexer>, section: &mut Section<'a>) {
    let (mut brackets, mut keys) = (0, 0);
    for token in tokens {
        section.header.end = token.span().end();
        match token.kind() {
            TokenKind::Newline => break,
            TokenKind::LeftSquareBracket => brackets += 1,
            TokenKind::Atom | TokenKind::BasicString | TokenKind::LiteralString => {
                keys += 1;
                if let Some(raw) = source.get(token).filter(|_| keys <= 2) {
                    let mut key = Cow::Borrowed("");
                    raw.decode_key(&mut key, &mut ());
                    section.keys.push(key);
                }
            }
            _ => {}
        }
    }
    section.starts_item = (brackets, keys) == (2, 1);
}

/// From the start of a line, to the next bracket that starts one outside any value.
fn skip_to_header(tokens: &mut Peekable<Lexer>) -> Option<usize> {
    let (mut depth, mut starts_line) = (0_usize, true);
    loop {
        let token = *tokens.peek()?;
        match token.kind() {
            TokenKind::LeftSquareBracket if depth == 0 && starts_line => {
                return Some(token.span().start());
            }
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
        starts_line = token.kind() == TokenKind::Newline
            || starts_line && token.kind() == TokenKind::Whitespace;
        tokens.next();
    }
}

/// The tables of the list `key = [{ ... }, { ... }]` in a section's `body`, as far as it has that form.
pub fn listed_tables<'a>(
    text: &'a str,
    body: Range<usize>,
    key: &'a str,
) -> impl Iterator<Item = Range<usize>> + 'a {
    use TokenKind::*;
    let (start, body) = (body.start, &text[body]);
    let tokens = Source::new(body).lex();
    let mut tokens = tokens.filter(|it| !matches!(it.kind(), Whitespace | Comment));
    let (mut depth, mut line) = (0_usize, Vec::new());
    let opening = tokens.find(|token| {
        let span = token.span();
        match token.kind() {
            LeftSquareBracket if depth == 0 && line == [key, "="] => return true,
            LeftSquareBracket | LeftCurlyBracket => depth += 1,
            RightSquareBracket | RightCurlyBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        match token.kind() {
            Newline if depth == 0 => line.clear(),
            _ if line.len() < 3 => line.push(&body[span.start()..span.end()]),
            _ => {}
        }
        false
    });
    let mut tokens = tokens.filter(|it| it.kind() != Newline);
    let mut may_follow = opening.is_some();
    std::iter::from_fn(move || {
        let first = tokens.next().filter(|it| may_follow && it.kind() == LeftCurlyBracket)?;
        let mut depth = 1;
        let last = tokens.find(|token| {
            depth += i64::from(token.kind() == LeftCurlyBracket);
            depth -= i64::from(token.kind() == RightCurlyBracket);
            depth == 0
        })?;
        may_follow = tokens.next().is_some_and(|it| it.kind() == Comma);
        Some(start + first.span().start()..start + last.span().end())
    })
    .fuse()
}

/// Stretches of a document, joined.
#[derive(Default)]
pub struct Part<'a> {
    text: Cow<'a, str>,
    /// Where each stretch starts: in `text`, and in the document.
    starts: Vec<(u32, u32)>,
}

impl<'a> Part<'a> {
    /// The document is less than 4 GiB.
    pub fn of(document: &'a str, stretches: impl IntoIterator<Item = Range<usize>>) -> Self {
        let (mut part, mut end) = (Self::default(), None);
        for stretch in stretches {
            if end.replace(stretch.end) != Some(stretch.start) {
                part.starts.push((part.text.len() as u32, stretch.start as u32));
            }
            match part.starts[..] {
                [(_, first)] => part.text = document[first as usize..stretch.end].into(),
                _ => part.text.to_mut().push_str(&document[stretch]),
            }
        }
        part
    }

    /// The offset in the document of one in this part.
    pub fn origin(&self, offset: usize) -> usize {
        let before = &self.starts[..self.starts.partition_point(|it| it.0 as usize <= offset)];
        before.last().map_or(offset, |&(own, theirs)| offset - own as usize + theirs as usize)
    }

    /// What the spans of its values point into.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn problem(&self, error: &toml::de::Error) -> Problem {
        let at = self.origin(error.span().map_or(0, |it| it.start));
        Problem::Syntax { at, message: error.message().to_owned() }
    }

    /// What it takes to hold this part once it is parsed.
    pub fn cost(&self) -> u64 {
        self.costs().last().map_or(0, |it| it.1)
    }

    pub fn table(&self, allowance: &Allowance) -> Result<Spanned<DeTable<'_>>, Problem> {
        self.parse(allowance, DeTable::parse)
    }

    pub fn value(&self, allowance: &Allowance) -> Result<Spanned<DeValue<'_>>, Problem> {
        self.parse(allowance, DeValue::parse)
    }

    fn parse<'p, T>(
        &'p self,
        allowance: &Allowance,
        parse: fn(&'p str) -> Result<T, toml::de::Error>,
    ) -> Result<T, Problem> {
        let may_be_costly = self.text.len() as u64 * MOST_PER_BYTE > allowance.left();
        let excess = may_be_costly.then(|| self.costs().find(|it| it.1 > allowance.left()));
        let Some((end, _)) = excess.flatten() else {
            return parse(&self.text).map_err(|it| self.problem(&it));
        };
        // A bracket that is left open makes one part of all the rest. Near the cut, any text is invalid.
        let end = self.text.floor_char_boundary(end / 2);
        let is_early = |it: &toml::de::Error| {
            it.span().is_some_and(|it| it.end < end / 2) && !it.message().starts_with("unclosed")
        };
        let mistake = parse(&self.text[..end]).err().filter(is_early);
        Err(mistake.map_or_else(
            || allowance.refusal(self.cost(), self.origin(end)),
            |it| self.problem(&it),
        ))
    }

    /// The cost up to the end of each token.
    fn costs(&self) -> impl Iterator<Item = (usize, u64)> {
        use TokenKind::*;
        let joined = if matches!(self.text, Cow::Owned(_)) { self.text.len() } else { 0 };
        // A dot makes a table in a key or a header, and none in a number.
        let mut dots = 0;
        Source::new(&self.text).lex().scan(joined as u64, move |cost, token| {
            *cost += TOKEN_BYTES;
            *cost += match token.kind() {
                LeftCurlyBracket => TABLE_BYTES,
                LeftSquareBracket => LIST_BYTES,
                Comma => VALUE_BYTES,
                Equals => VALUE_BYTES + dots * TABLE_BYTES,
                RightSquareBracket => dots * TABLE_BYTES,
                _ => 0,
            };
            dots = match token.kind() {
                Dot => dots + 1,
                Comma | Equals | Newline | RightSquareBracket => 0,
                _ => dots,
            };
            Some((token.span().end(), *cost))
        })
    }
}
