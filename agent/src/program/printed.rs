//! What is kept of a program's standard output or standard error, however much it prints.

use std::{collections::VecDeque, fs::File};

use archsweep_model::{Format, Invocation, Origin};
use archsweep_process::Listener;
use archsweep_text::stream::{
    Block, Filtering, Search, {self},
};

const QUOTED_LINES: usize = 4;

pub(super) type Tidy = Box<dyn Fn(&str) -> String + Send>;

pub(super) struct Printed {
    tidy: Tidy,
    /// Each of `must_match` and `must_not_match`, with its first match.
    patterns: Vec<(String, Search, Option<String>)>,
    /// The outputs that are taken from it, by name.
    outputs: Vec<(String, Filtering)>,
    last_lines: VecDeque<String>,
}

impl Printed {
    pub fn new(invocation: &Invocation, origin: &Origin, tidy: Tidy) -> Result<Self, String> {
        let patterns = invocation.must_match.iter().chain(&invocation.must_not_match);
        let patterns = patterns.map(|it| Ok((it.clone(), Search::new(it)?, None)));
        let own = invocation.outputs.iter().filter(|it| it.origin == *origin);
        let outputs = own.filter_map(|output| match &output.format {
            Format::Text(filter) => {
                Some(Filtering::new(filter).map(|it| (output.name.clone(), it)))
            }
            Format::Npy | Format::Raw(_) => None,
        });
        Ok(Self {
            tidy,
            patterns: patterns.collect::<Result<_, String>>()?,
            outputs: outputs.collect::<Result<_, _>>()?,
            last_lines: VecDeque::new(),
        })
    }

    pub fn first_match(&self, pattern: &str) -> Option<&str> {
        self.patterns.iter().find(|it| it.0 == pattern)?.2.as_deref()
    }

    pub fn take(&mut self, output: &str) -> Option<Filtering> {
        Some(self.outputs.swap_remove(self.outputs.iter().position(|it| it.0 == output)?).1)
    }

    /// The output that has met the limit of a text.
    pub fn full(&self) -> Option<&str> {
        self.outputs.iter().find(|it| it.1.is_full).map(|it| &*it.0)
    }

    fn push(&mut self, block: &Block) {
        for (_, search, found) in self.patterns.iter_mut().filter(|it| it.2.is_none()) {
            search.push(&block.text, block.is_last, |groups| {
                *found = Some(shortened(&groups[0]));
                false
            });
        }
        self.outputs.iter_mut().for_each(|it| it.1.push(block));
        let last = block.text.lines().rev().filter(|it| !it.trim().is_empty()).take(QUOTED_LINES);
        self.last_lines.extend(Vec::from_iter(last).into_iter().rev().map(shortened));
        self.last_lines.drain(..self.last_lines.len().saturating_sub(QUOTED_LINES));
    }
}

impl Listener for Printed {
    fn listen(&mut self, pipe: File) -> bool {
        let read = stream::blocks(pipe, |block| {
            self.push(&Block { text: (self.tidy)(&block.text), ..block });
            self.full().is_none()
        });
        read.unwrap_or(false)
    }

    fn quote(&self) -> String {
        self.last_lines.iter().map(|it| format!("\n> {it}")).collect()
    }
}

fn shortened(line: &str) -> String {
    line[..line.floor_char_boundary(200)].to_owned()
}
