//! Puts the calls of `checks.sh` into shell text, after each command whose failure nobody handles.

use super::syntax::{Chain, Command, Part, Pipeline, Span};

/// What becomes of a command's status.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// The shell would go on as if nothing had happened.
    Lost,
    /// It is the status of the whole text.
    Final,
    /// It is that of a background job, or of a command in a pipeline, and is noted there.
    Job,
    /// It is that of a function, whose caller may handle it.
    Returned,
    /// The text looks at it, by `||` or `$?`.
    Handled,
}

/// A command that a note can name.
pub(super) struct Checked {
    pub span: Span,
    /// Whether it is in the last pipeline, and so may be the one that gives `expect_exit`.
    pub is_final: bool,
}

/// The text with its checks, on the same lines, and the commands by their numbers.
pub(super) fn checks(text: &str, whole: &Command) -> (String, Vec<Checked>) {
    let mut inserter =
        Inserter { text, insertions: Vec::new(), checked: Vec::new(), is_off: false };
    inserter.command(whole, Fate::Final);
    inserter.insertions.sort_by_key(|it| it.0);
    let (mut whole, mut copied) = (String::new(), 0);
    for (at, insertion) in &inserter.insertions {
        whole.extend([&text[copied..*at], insertion]);
        copied = *at;
    }
    (whole + &text[copied..], inserter.checked)
}

struct Inserter<'a> {
    text: &'a str,
    insertions: Vec<(usize, String)>,
    checked: Vec<Checked>,
    /// From `set +e` to `set -e`.
    is_off: bool,
}

impl Inserter<'_> {
    fn list(&mut self, chains: &[Chain], of_last: Fate) {
        for (index, chain) in chains.iter().enumerate() {
            if let ["set", options, ..] = self.words(&chain.span)[..]
                && options.contains('e')
            {
                self.is_off = options.starts_with('+');
            }
            let fate = match chains.get(index + 1) {
                None if of_last != Fate::Lost => of_last,
                _ if self.is_off => Fate::Handled,
                Some(next) if self.looks_at_status(next) => Fate::Handled,
                _ => Fate::Lost,
            };
            match chain.background {
                Some(end) if !self.is_off => self.job(chain, end),
                Some(_) => {}
                None => self.chain(chain, fate),
            }
        }
    }

    /// A question must have had something to look at. Any other pipeline fails with any member.
    fn condition(&mut self, chains: &[Chain]) {
        let is_on = !self.is_off;
        for pipeline in chains.iter().flat_map(|it| &it.pipelines).filter(|_| is_on) {
            match self.ends_in_question(pipeline) {
                true => self.members(pipeline, Fate::Lost, Fate::Handled, ""),
                false => self.pipeline(pipeline, Fate::Handled),
            }
        }
    }

    fn job(&mut self, chain: &Chain, end: usize) {
        let number = self.number(&chain.span, false);
        // `$!` must stay the id of the command itself, so such a job is checked by `wait`.
        if self.text[end..].contains("$!") {
            self.chain(chain, Fate::Job);
            self.insert(end, format!(" archsweep_jobs=\"$archsweep_jobs\"{number}:$!' ';"));
        } else {
            let after = format!(" ) || archsweep_job {number}; }}");
            self.around(&chain.span, "{ ( ", after, |it| it.chain(chain, Fate::Job));
        }
    }

    fn chain(&mut self, chain: &Chain, of_last: Fate) {
        let (last, others) = (chain.pipelines.len() - 1, &chain.pipelines);
        let handled = others.iter().rposition(|it| it.has_alternative);
        let asks = |it: &mut Self, at: usize| at < last && it.is_question(&others[at]);
        let each = |it: &mut Self| {
            for (at, pipeline) in others.iter().enumerate() {
                match of_last {
                    _ if handled.is_some_and(|it| at <= it) => it.pipeline(pipeline, Fate::Handled),
                    Fate::Handled => it.pipeline(pipeline, of_last),
                    _ if asks(it, at) => it.members(pipeline, Fate::Lost, Fate::Handled, ""),
                    Fate::Final | Fate::Job if at < last => it.pipeline(pipeline, Fate::Lost),
                    _ => it.pipeline(pipeline, of_last),
                }
            }
        };
        // "No" as the answer to a question must not become the status of a loop or a group.
        if of_last == Fate::Lost && (0..last).any(|at| asks(self, at)) {
            self.around(&chain.span, "{ ", "; :; }".to_owned(), each);
        } else {
            each(self);
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, fate: Fate) {
        let number = self.number(&pipeline.span, false);
        let of_last = if pipeline.is_negated { Fate::Handled } else { fate };
        match fate {
            Fate::Lost => {
                let after = format!("; archsweep_check {number}; }}");
                self.around(&pipeline.span, "{ ", after, |it| {
                    it.members(pipeline, fate, of_last, "")
                });
            }
            Fate::Final | Fate::Job => self.members(pipeline, fate, of_last, ""),
            Fate::Returned | Fate::Handled if pipeline.commands.len() > 1 => {
                let file = format!(" pipe{number}");
                let after = format!("; archsweep_pipe{file}; }}");
                let within_negation = pipeline.commands[0].span.start..pipeline.span.end;
                self.around(&within_negation, "{ ", after, |it| {
                    it.members(pipeline, fate, of_last, &file)
                });
            }
            Fate::Returned | Fate::Handled => self.members(pipeline, fate, of_last, ""),
        }
    }

    /// Has each command but the last note its failure, in `file` if one is named.
    fn members(&mut self, pipeline: &Pipeline, fate: Fate, of_last: Fate, file: &str) {
        let Some((last, others)) = pipeline.commands.split_last() else { return };
        for command in others {
            let number = self.number(&command.span, fate == Fate::Final);
            let call = if fate == Fate::Job { "archsweep_job" } else { "archsweep_note" };
            let within = if fate == Fate::Handled { fate } else { Fate::Job };
            let after = format!(" ) || {call} {number}{file}; }}");
            self.around(&command.span, "{ ( ", after, |it| it.command(command, within));
        }
        self.command(last, of_last);
    }

    fn command(&mut self, command: &Command, fate: Fate) {
        for part in &command.parts {
            match part {
                Part::Function(body) => self.command(body, Fate::Returned),
                _ if fate == Fate::Handled => {}
                Part::Body(list) => self.list(list, fate),
                Part::Condition(list) => self.condition(list),
                Part::Loop(list) => self.list(list, Fate::Lost),
                Part::Substitution(_) if fate == Fate::Returned || self.is_test(command) => {}
                Part::Substitution(list) => self.list(list, Fate::Lost),
            }
        }
    }

    /// Whether its failure before `&&` means "no", as in `[ -f log ] && rm log`.
    fn is_question(&self, pipeline: &Pipeline) -> bool {
        pipeline.is_negated || self.ends_in_question(pipeline)
    }

    fn ends_in_question(&self, pipeline: &Pipeline) -> bool {
        let is_quiet = |word: &&str| {
            *word == "--quiet"
                || word.starts_with('-') && !word.starts_with("--") && word.contains('q')
        };
        pipeline.commands.last().is_some_and(|last| match &self.words(&last.span)[..] {
            ["type" | "which" | "hash", ..] | ["command", "-v", ..] => true,
            ["grep", arguments @ ..] => arguments.iter().any(is_quiet),
            _ => self.is_test(last),
        })
    }

    fn is_test(&self, command: &Command) -> bool {
        let text = &self.text[command.span.clone()];
        text.starts_with("((") && text.ends_with("))")
            || matches!(self.words(&command.span)[..], ["test" | "[" | "[[", ..])
    }

    /// Keeps or tests `$?`. Printing it handles nothing.
    fn looks_at_status(&self, chain: &Chain) -> bool {
        let head = self.text[chain.span.clone()].split([';', '\n']).next().unwrap_or_default();
        let first = head.split_whitespace().next().unwrap_or_default();
        let uses = ["if", "case", "test", "[", "[[", "exit", "return", "local"].contains(&first);
        head.contains("$?") && (uses || first.contains('='))
    }

    fn words(&self, span: &Span) -> Vec<&str> {
        self.text[span.clone()].split_whitespace().collect()
    }

    fn number(&mut self, span: &Span, is_final: bool) -> usize {
        self.checked.push(Checked { span: span.clone(), is_final });
        self.checked.len() - 1
    }

    fn around(&mut self, span: &Span, before: &str, after: String, within: impl FnOnce(&mut Self)) {
        // The space keeps a brace from joining the word before it.
        self.insert(span.start, format!(" {before}"));
        within(self);
        self.insert(span.end, after);
    }

    fn insert(&mut self, at: usize, text: String) {
        self.insertions.push((at, text));
    }
}
