//! The parser's state, and the steps that every part of the grammar takes.

use std::collections::{BTreeMap, HashMap};

use crate::{
    Extent, Location, MAX_NESTING, MAX_TOKENS, ParseError, Position, Result, Span,
    lexer::{Lexer, Token},
};

pub(super) struct Parser<'a> {
    lexer: Lexer<'a>,
    /// The token that is to be read next, and its line.
    pub token: Token<'a>,
    pub line: u32,
    tokens: usize,
    depth: usize,
    pub extent: Extent,
    /// Where the token before the current one ends.
    end: usize,
    pub files: BTreeMap<u32, String>,
    pub debug_spans: Vec<Span>,
    /// The current function's latest `.loc`.
    pub location: Option<Location>,
    /// For each position in the current function, the outermost call that it was last inlined at.
    pub outermost: HashMap<Position, Position>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, extent: Extent) -> Result<Self> {
        let mut lexer = Lexer::new(text);
        let (token, line) = lexer.next()?;
        Ok(Self {
            lexer,
            token,
            line,
            tokens: 0,
            depth: 0,
            extent,
            end: 0,
            files: BTreeMap::new(),
            debug_spans: Vec::new(),
            location: None,
            outermost: HashMap::new(),
        })
    }

    pub fn advance(&mut self) -> Result<()> {
        self.tokens += 1;
        if self.tokens > MAX_TOKENS {
            return self.fail(format!(
                "the text has more than {MAX_TOKENS} tokens, which is the limit; divide the module"
            ));
        }
        self.discard()
    }

    /// Passes a token that adds nothing to the tree.
    fn discard(&mut self) -> Result<()> {
        self.end = self.lexer.span.end;
        let (token, line) = self.lexer.next()?;
        self.token = token;
        // A text that stops short is blamed on its last token, not on the blanks after it.
        if token != Token::End {
            self.line = line;
        }
        Ok(())
    }

    /// Where the current token starts.
    pub fn start(&self) -> usize {
        self.lexer.span.start
    }

    /// From `start` to the end of what has been read.
    pub fn since(&self, start: usize) -> Span {
        start..self.end
    }

    /// Reads something that only a debugger needs, and notes where it stands.
    pub fn debug(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.start();
        read(self)?;
        self.debug_spans.push(self.since(start));
        Ok(())
    }

    /// The token after the current one.
    pub fn following(&self) -> Result<Token<'a>> {
        Ok(self.lexer.clone().next()?.0)
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(ParseError { line: self.line, message: message.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        self.fail(format!("expected {what}, found {}", self.token))
    }

    pub fn at(&self, sign: &str) -> bool {
        self.token == Token::Sign(sign)
    }

    /// Passes the current token if it is this one.
    pub fn eat_token(&mut self, token: Token) -> Result<bool> {
        let found = self.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn eat(&mut self, sign: &str) -> Result<bool> {
        self.eat_token(Token::Sign(sign))
    }

    pub fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign)? { Ok(()) } else { self.expected(&format!("`{sign}`")) }
    }

    pub fn name(&mut self) -> Result<String> {
        let Token::Name(name) = self.token else { return self.expected("a name") };
        self.advance()?;
        Ok(name.to_owned())
    }

    pub fn text(&mut self) -> Result<&'a str> {
        let Token::Text(text) = self.token else { return self.expected("a string") };
        self.advance()?;
        Ok(text)
    }

    /// One or more items with commas between them.
    pub fn commas<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",")? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, and then the sign `close`.
    pub fn commas_until<T>(
        &mut self,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.commas(item)? };
        if self.eat(close)? { Ok(items) } else { self.expected(&format!("`,` or `{close}`")) }
    }

    /// Every recursion goes through here, so that no text can overflow the stack.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.fail(format!(
                "this is nested more than {MAX_NESTING} deep, which is the limit; flatten it"
            ));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Passes `open` and everything up to its matching `close`.
    pub fn skip_group(&mut self, open: &str, close: &str) -> Result<()> {
        self.expect(open)?;
        let mut depth = 1_usize;
        while depth > 0 {
            if self.token == Token::End {
                return self.expected(&format!("`{close}`"));
            }
            depth = depth + usize::from(self.at(open)) - usize::from(self.at(close));
            self.discard()?;
        }
        Ok(())
    }
}
