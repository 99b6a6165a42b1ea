//! One output's distinct values over the repeats of a cell, without its timings.

use std::{ops::RangeInclusive, time::Duration};

use archsweep_launcher::Array;
use archsweep_model::{Digest, Layout, ProgramOutput, Timings, limits::TEXT_BYTES};
use archsweep_text::timing::{
    Evidence, {self},
};

use super::{
    outputs::{
        Taken, {self},
    },
    run::Stopped,
};

/// Equal bytes of another type or shape are another value.
pub(super) struct Value {
    pub digest: Digest,
    pub layout: Option<Layout>,
    pub bytes: Array,
}

pub(super) struct Collected<'a> {
    pub output: &'a ProgramOutput,
    values: Vec<Value>,
    /// They become values once all runs have shown what to leave out.
    texts: Vec<String>,
    evidence: Evidence,
}

impl<'a> Collected<'a> {
    pub fn new(output: &'a ProgramOutput) -> Self {
        Self { output, values: Vec::new(), texts: Vec::new(), evidence: Evidence::default() }
    }

    /// `during` is when the repeat ran, in Unix seconds.
    pub fn add(&mut self, taken: Taken, during: &RangeInclusive<u64>) {
        match taken {
            Taken::Array(digest, layout, bytes) => self.keep(digest, Some(layout), bytes),
            Taken::Text(text) => {
                let text = self.observe(text, during);
                if !self.texts.contains(&text) {
                    self.texts.push(text);
                }
            }
        }
    }

    /// Takes note of how a run's figures moved, and of nothing else.
    pub fn observe(&mut self, text: String, during: &RangeInclusive<u64>) -> String {
        if !self.output.leaves_out_timings() {
            return text;
        }
        let text = timing::escape(&text);
        self.evidence.add(&text, during);
        text
    }

    /// The value of a run that is no repeat, without the timings that the repeats have shown.
    pub fn alone(&self, taken: Taken) -> (Digest, Array) {
        match taken {
            Taken::Array(digest, _, bytes) => (digest, bytes),
            Taken::Text(text) => {
                let text = self.evidence.marks().apply(if self.output.leaves_out_timings() {
                    timing::escape(&text)
                } else {
                    text
                });
                (Digest::of(text.as_bytes()), Array::Memory(text.into()))
            }
        }
    }

    /// The resolution of a time that a slowed run may yet move.
    pub fn doubt(&self) -> Option<Duration> {
        self.evidence.doubt()
    }

    pub fn finish(mut self, command: &str) -> Result<(Vec<Value>, Option<Timings>), Stopped> {
        let (marks, mut timings) = (self.evidence.marks(), None);
        for text in std::mem::take(&mut self.texts) {
            let text = marks.apply(text);
            if text.len() as u64 > TEXT_BYTES {
                return Err(outputs::too_long(&self.output.name));
            }
            if self.values.is_empty() && self.output.leaves_out_timings() {
                timings = timing::left_out(&self.output.name, &text, command);
            }
            self.keep(Digest::of(text.as_bytes()), None, Array::Memory(text.into()));
        }
        Ok((self.values, timings))
    }

    fn keep(&mut self, digest: Digest, layout: Option<Layout>, bytes: Array) {
        if !self.values.iter().any(|it| (it.digest, &it.layout) == (digest, &layout)) {
            self.values.push(Value { digest, layout, bytes });
        }
    }
}
