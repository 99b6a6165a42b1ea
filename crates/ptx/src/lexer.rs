//! Splits PTX text into tokens.

use std::fmt;

use crate::{ParseError, Result, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// A directive or a modifier, without its dot.
    Dotted(&'a str),
    Number(&'a str),
    /// What stands between double quotes, escapes included.
    Text(&'a str),
    Sign(&'a str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(text) | Self::Number(text) | Self::Sign(text) => write!(out, "`{text:.60}`"),
            Self::Dotted(text) => write!(out, "`.{text:.60}`"),
            Self::Text(_) => out.write_str("a string"),
            Self::End => out.write_str("the end of the text"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    line: u32,
    length: usize,
    /// Of the token that was given last.
    pub span: Span,
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The first index from `start` whose byte fails `keep`.
fn run(bytes: &[u8], start: usize, keep: impl Fn(u8) -> bool) -> usize {
    start + bytes[start..].iter().take_while(|&&byte| keep(byte)).count()
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_end_matches('\0');
        Self { rest: text.trim_start_matches('\u{feff}'), line: 1, length: text.len(), span: 0..0 }
    }

    /// The next token and its line.
    pub fn next(&mut self) -> Result<(Token<'a>, u32)> {
        self.skip_blanks()?;
        let (bytes, start) = (self.rest.as_bytes(), self.length - self.rest.len());
        let token = match *bytes {
            [] => Token::End,
            [b'0'..=b'9', ..] => Token::Number(self.take(number_length(bytes))),
            // `.05` is a number, and `.2d` a modifier.
            [b'.', b'0'..=b'9', ..] if self.rest[..number_length(bytes)].parse::<f64>().is_ok() => {
                Token::Number(self.take(number_length(bytes)))
            }
            [b'%', second, ..] if in_name(second) => Token::Name(self.take(run(bytes, 1, in_name))),
            [first, ..] if in_name(first) => Token::Name(self.take(run(bytes, 1, in_name))),
            [b'.', second, ..] if in_name(second) => {
                let mut end = run(bytes, 1, in_name);
                while bytes[end..].starts_with(b"::") {
                    end = run(bytes, end + 2, in_name);
                }
                Token::Dotted(&self.take(end)[1..])
            }
            [b'"', ..] => self.text()?,
            [b'<', b'<' | b'=', ..]
            | [b'>', b'>' | b'=', ..]
            | [b'=' | b'!', b'=', ..]
            | [b'&', b'&', ..]
            | [b'|', b'|', ..] => Token::Sign(self.take(2)),
            [first, ..] if b"{}[]()<>,;:@!|&^~+-*/%=?".contains(&first) => {
                Token::Sign(self.take(1))
            }
            _ => {
                let found = self.rest.chars().next().unwrap_or_default();
                return Err(self.error(format!("unexpected character {found:?}")));
            }
        };
        self.span = start..self.length - self.rest.len();
        Ok((token, self.line))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            let length = match self.rest.as_bytes() {
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => match self.rest[2..].find("*/") {
                    Some(end) => end + 4,
                    None => return Err(self.error("this comment is never closed".into())),
                },
                bytes => run(bytes, 0, |byte| byte.is_ascii_whitespace()),
            };
            if length == 0 {
                return Ok(());
            }
            self.line += self.take(length).bytes().filter(|&byte| byte == b'\n').count() as u32;
        }
    }

    fn text(&mut self) -> Result<Token<'a>> {
        let mut escaped = false;
        for (index, byte) in self.rest.bytes().enumerate().skip(1) {
            match byte {
                b'\n' => break,
                b'"' if !escaped => return Ok(Token::Text(&self.take(index + 1)[1..index])),
                _ => escaped = byte == b'\\' && !escaped,
            }
        }
        Err(self.error("this string is never closed".into()))
    }

    fn error(&self, message: String) -> ParseError {
        ParseError { line: self.line, message }
    }
}

fn number_length(bytes: &[u8]) -> usize {
    let digits = |start| run(bytes, start, |byte| byte.is_ascii_digit());
    let mut end = digits(0);
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    if let [b'e' | b'E', b'+' | b'-', ..] = bytes[end..] {
        end += 2;
    }
    run(bytes, end, in_name)
}

/// Undoes the escapes of a string. Compilers write each byte outside ASCII in octal.
pub(super) fn unescape(text: &str) -> String {
    let mut plain = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&plain).into_owned(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        plain.push(byte);
        rest = &rest[length..];
    }
}
