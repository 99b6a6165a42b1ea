//! Writes a module back. All that is not changed stays as it was, so lines keep their numbers.

use crate::{
    Span,
    lexer::{Lexer, Token},
};

/// `text` with each span replaced. One that lies within an earlier one is left out.
pub fn rewrite(text: &str, changes: impl IntoIterator<Item = (Span, String)>) -> String {
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|(span, _)| span.start);
    let (mut written, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, new) in &changes {
        if span.start >= copied {
            written.extend([&text[copied..span.start], new]);
            copied = span.end;
        }
    }
    written + &text[copied..]
}

/// The text without its comments and spacing, as far as it is PTX.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut lexer = Lexer::new(text);
    std::iter::from_fn(move || {
        (lexer.next().ok()?.0 != Token::End).then(|| &text[lexer.span.clone()])
    })
}
