//! Finds where the commands of shell text begin and end. Words are passed over, not expanded.

use std::{mem, ops::Range};

const DEEPEST: u32 = 64;
const ENDS_WORD: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '<', '>', '(', ')'];
const ENDS_LIST: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
/// Longest first.
const REDIRECTIONS: [&str; 9] = ["<<<", "&>", ">>", ">|", ">&", "<&", "<>", ">", "<"];

pub(super) type Span = Range<usize>;

/// Pipelines joined by `&&` and `||`.
pub(super) struct Chain {
    pub span: Span,
    pub pipelines: Vec<Pipeline>,
    /// Where its `&` ends, if it runs in the background.
    pub background: Option<usize>,
}

pub(super) struct Pipeline {
    pub span: Span,
    pub is_negated: bool,
    pub commands: Vec<Command>,
    /// Whether `||` comes next.
    pub has_alternative: bool,
}

pub(super) struct Command {
    pub span: Span,
    /// The lists within it.
    pub parts: Vec<Part>,
}

pub(super) enum Part {
    /// Its status is the command's: that of a group, or a branch of `if` or `case`.
    Body(Vec<Chain>),
    /// What `if`, `while` or `until` asks.
    Condition(Vec<Chain>),
    Loop(Vec<Chain>),
    Substitution(Vec<Chain>),
    Function(Command),
}

/// `None` if this is not shell text that is known here.
pub(super) fn parse(text: &str) -> Option<Command> {
    let mut parser = Parser { text, at: 0, depth: 0, parts: Vec::new(), documents: Vec::new() };
    parser.part(Part::Body)?;
    parser.rest().is_empty().then_some(Command { span: 0..text.len(), parts: parser.parts })
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: u32,
    /// Of the command that is being read.
    parts: Vec<Part>,
    /// Those that follow this line.
    documents: Vec<HereDocument>,
}

struct HereDocument {
    last_line: String,
    strips_tabs: bool,
    expands: bool,
}

impl<'a> Parser<'a> {
    fn list(&mut self) -> Option<Vec<Chain>> {
        let mut chains = Vec::new();
        loop {
            self.skip_lines();
            let is_closed = [")", ";;", ";&"].iter().any(|it| self.rest().starts_with(it));
            if is_closed || self.rest().is_empty() || ENDS_LIST.contains(&self.next_word()) {
                return Some(chains);
            }
            let mut chain = self.chain()?;
            if self.take("&") {
                chain.background = Some(self.at);
            } else if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") {
                self.take(";");
            }
            chains.push(chain);
        }
    }

    fn chain(&mut self) -> Option<Chain> {
        let (start, mut pipelines) = (self.at, Vec::new());
        loop {
            let mut pipeline = self.pipeline()?;
            pipeline.has_alternative = self.take("||");
            let (is_last, end) = (!pipeline.has_alternative && !self.take("&&"), pipeline.span.end);
            pipelines.push(pipeline);
            if is_last {
                return Some(Chain { span: start..end, pipelines, background: None });
            }
            self.skip_lines();
        }
    }

    fn pipeline(&mut self) -> Option<Pipeline> {
        let start = self.at;
        let is_negated = self.keyword("!");
        let mut commands = vec![self.command()?];
        while !self.rest().starts_with("||") && (self.take("|&") || self.take("|")) {
            self.skip_lines();
            commands.push(self.command()?);
        }
        let span = start..commands.last()?.span.end;
        Some(Pipeline { span, is_negated, commands, has_alternative: false })
    }

    fn command(&mut self) -> Option<Command> {
        self.skip_blanks();
        let (start, outer) = (self.at, mem::take(&mut self.parts));
        self.nested(Self::compound)?;
        let mut end = self.at;
        loop {
            self.skip_blanks();
            if end > start && self.take("(") {
                self.take(")").then_some(())?;
                end = self.function()?;
            } else if self.redirection()? || self.word()? {
                end = self.at;
            } else {
                let parts = mem::replace(&mut self.parts, outer);
                return (end > start).then_some(Command { span: start..end, parts });
            }
        }
    }

    /// Reads nothing of a simple command.
    fn compound(&mut self) -> Option<()> {
        let after_time = self.rest().strip_prefix("time ").map(str::trim_start);
        if after_time.is_some_and(|it| it.starts_with(['{', '(']) || it.starts_with("for ")) {
            self.keyword("time");
            self.skip_blanks();
        }
        if self.rest().starts_with("((") {
            self.skip_brackets()
        } else if self.take("(") {
            self.part(Part::Body)?;
            self.take(")").then_some(())
        } else if self.keyword("{") {
            self.part(Part::Body)?;
            self.expect("}")
        } else if self.keyword("if") {
            self.branches()
        } else if self.keyword("while") || self.keyword("until") {
            self.part(Part::Condition)?;
            self.loop_body()
        } else if self.keyword("for") {
            self.loop_head()?;
            self.loop_body()
        } else if self.keyword("case") {
            self.arms()
        } else if self.keyword("[[") {
            while !self.keyword("]]") {
                if !self.word()? {
                    self.advance()?;
                }
            }
            Some(())
        } else if self.keyword("function") {
            self.skip_blanks();
            self.word()?;
            self.skip_blanks();
            self.take("()");
            self.at = self.function()?;
            Some(())
        } else {
            Some(())
        }
    }

    /// Gives the end of its body.
    fn function(&mut self) -> Option<usize> {
        self.skip_lines();
        let body = self.nested(Self::command)?;
        let end = body.span.end;
        self.parts.push(Part::Function(body));
        Some(end)
    }

    fn branches(&mut self) -> Option<()> {
        loop {
            self.part(Part::Condition)?;
            self.expect("then")?;
            self.part(Part::Body)?;
            if !self.keyword("elif") {
                break;
            }
        }
        if self.keyword("else") {
            self.part(Part::Body)?;
        }
        self.expect("fi")
    }

    fn loop_head(&mut self) -> Option<()> {
        self.skip_blanks();
        if self.rest().starts_with("((") {
            self.skip_brackets()?;
        } else {
            self.word()?;
        }
        self.skip_lines();
        if self.keyword("in") {
            self.skip_blanks();
            while self.word()? {
                self.skip_blanks();
            }
        }
        self.take(";");
        self.skip_lines();
        Some(())
    }

    fn loop_body(&mut self) -> Option<()> {
        self.expect("do")?;
        self.part(Part::Loop)?;
        self.expect("done")
    }

    fn arms(&mut self) -> Option<()> {
        self.skip_blanks();
        self.word()?;
        self.skip_lines();
        self.expect("in")?;
        self.skip_lines();
        while !self.keyword("esac") {
            self.take("(");
            while !self.take(")") {
                (self.take("|") || self.word()?).then_some(())?;
                self.skip_blanks();
            }
            self.part(Part::Body)?;
            let _ = self.take(";;&") || self.take(";;") || self.take(";&");
            self.skip_lines();
        }
        Some(())
    }

    fn part(&mut self, kind: fn(Vec<Chain>) -> Part) -> Option<()> {
        let list = self.list()?;
        self.parts.push(kind(list));
        Some(())
    }

    /// Whether there was one.
    fn redirection(&mut self) -> Option<bool> {
        let is_document = !self.rest().starts_with("<<<") && self.take("<<");
        if !is_document && !REDIRECTIONS.iter().any(|it| self.take(it)) {
            return Some(false);
        }
        if self.rest().starts_with('(') {
            return self.skip_brackets().map(|()| true);
        }
        let strips_tabs = is_document && self.take("-");
        self.skip_blanks();
        let start = self.at;
        (self.word()? || self.nested(Self::redirection)?).then_some(())?;
        if is_document {
            let last_line = self.text[start..self.at].replace(['\'', '"', '\\'], "");
            let expands = last_line.len() == self.at - start;
            self.documents.push(HereDocument { last_line, strips_tabs, expands });
        }
        Some(true)
    }

    /// Whether there was one.
    fn word(&mut self) -> Option<bool> {
        let start = self.at;
        loop {
            if self.rest().starts_with('(') && self.text[start..self.at].ends_with('=') {
                self.skip_brackets()?;
            } else if self.rest().is_empty() || self.rest().starts_with(ENDS_WORD) {
                return Some(self.at > start);
            } else {
                self.piece(false)?;
            }
        }
    }

    /// One character of a word, or one quotation or expansion.
    fn piece(&mut self, is_quoted: bool) -> Option<()> {
        if self.take("\\") {
            self.advance().or(Some(()))
        } else if !is_quoted && self.take("'") {
            self.at += self.rest().find('\'')? + 1;
            Some(())
        } else if self.take("\"") {
            self.pieces_until("\"", true)
        } else if self.take("${") {
            self.pieces_until("}", is_quoted)
        } else if self.take("`") {
            self.backticks()
        } else if self.rest().starts_with("$((") {
            self.advance()?;
            self.skip_brackets()
        } else if self.take("$(") {
            self.nested(|it| it.part(Part::Substitution))?;
            self.take(")").then_some(())
        } else {
            self.advance()
        }
    }

    fn pieces_until(&mut self, end: &str, is_quoted: bool) -> Option<()> {
        while !self.take(end) {
            self.nested(|it| it.piece(is_quoted))?;
        }
        Some(())
    }

    /// With backslashes between them, the shell reads other text than is written there.
    fn backticks(&mut self) -> Option<()> {
        let start = self.at;
        while !self.take("`") {
            self.take("\\");
            self.advance()?;
        }
        let text = &self.text[..self.at - 1];
        if !text[start..].contains('\\') {
            let (parts, documents) = Default::default();
            let list = Parser { text, at: start, depth: self.depth, parts, documents }.list()?;
            self.parts.push(Part::Substitution(list));
        }
        Some(())
    }

    fn skip_brackets(&mut self) -> Option<()> {
        self.take("(");
        while !self.take(")") {
            let is_open = self.rest().starts_with('(');
            self.nested(|it| if is_open { it.skip_brackets() } else { it.piece(false) })?;
        }
        Some(())
    }

    fn skip_blanks(&mut self) {
        while self.take(" ") || self.take("\t") || self.take("\\\n") {}
        if self.rest().starts_with('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.take("\n") {
            for document in mem::take(&mut self.documents) {
                self.here_document(&document);
            }
            self.skip_blanks();
        }
    }

    fn here_document(&mut self, document: &HereDocument) {
        let start = self.at;
        for line in self.rest().split_inclusive('\n') {
            self.at += line.len();
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            if line.trim_end_matches('\n') == document.last_line {
                break;
            }
        }
        let (text, (parts, documents)) = (&self.text[..self.at], Default::default());
        let mut body = Parser { text, at: start, depth: self.depth, parts, documents };
        while document.expands && (body.take("\"") || body.piece(true).is_some()) {}
        self.parts.append(&mut body.parts);
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth > DEEPEST { None } else { read(self) };
        self.depth -= 1;
        result
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.skip_blanks();
        self.next_word() == word && self.take(word)
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.keyword(word).then_some(())
    }

    fn next_word(&self) -> &'a str {
        self.rest().split(ENDS_WORD).next().unwrap_or_default()
    }

    fn take(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn advance(&mut self) -> Option<()> {
        self.at += self.rest().chars().next()?.len_utf8();
        Some(())
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }
}
