//! One output's distinct values over the repeats of a cell, without its timings.

use std::time::Duration;

use archsweep_launcher::Array;
use archsweep_model::{Digest, Layout, ProgramOutput, Timings, limits::TEXT_BYTES};
use archsweep_text::{
    caches,
    timing::{self, Evidence, Marks},
    transient::Transients,
    unordered::sort_rankings,
};

use super::{
    outputs::{
        Taken, {self},
    },
    run::{Ran, Stopped},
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
    /// They become values once all runs have shown what to leave out. Each has its run's processes.
    texts: Vec<(String, Vec<u32>)>,
    /// Whether a later repeat gave the very text of the first.
    is_first_repeated: bool,
    /// Whether empty caches make the first repeat print a log.
    has_log: bool,
    /// Of recorded runs in which the GPU did the very same.
    alike: Vec<String>,
    evidence: Evidence,
}

impl<'a> Collected<'a> {
    pub fn new(output: &'a ProgramOutput) -> Self {
        Self {
            output,
            values: Vec::new(),
            texts: Vec::new(),
            is_first_repeated: false,
            has_log: false,
            alike: Vec::new(),
            evidence: Evidence::default(),
        }
    }

    pub fn add(&mut self, taken: Taken, ran: &Ran) {
        match taken {
            Taken::Array(digest, layout, bytes) => self.keep(digest, Some(layout), bytes),
            Taken::Text(text) => {
                let text = self.observe(text, ran);
                match self.texts.iter().position(|it| it.0 == text) {
                    Some(known) => self.is_first_repeated |= known == 0,
                    None => self.texts.push((text, ran.loaded.processes.clone())),
                }
            }
        }
    }

    /// Takes note of how a run's figures moved, and of nothing else.
    pub fn observe(&mut self, text: String, ran: &Ran) -> String {
        if !self.output.leaves_out_timings() {
            return text;
        }
        let text = timing::escape(&text);
        self.evidence.add(&text, &ran.during);
        text
    }

    /// The texts of the first repeat and of all later ones, if there are two such.
    fn cold_and_warm(&self) -> Option<[String; 2]> {
        let leave_out = self.leaving_out();
        let mut texts = self.texts.iter().map(|it| sort_rankings(&leave_out(it.0.clone())));
        let (cold, warm) = (texts.next()?, texts.next()?);
        (!self.is_first_repeated && texts.all(|it| it == warm)).then_some([cold, warm])
    }

    /// Whether the first repeat differs from the others as a compiler's log would make it.
    pub fn may_have_log(&self) -> bool {
        self.cold_and_warm().is_some_and(|[cold, warm]| caches::join(&cold, &warm).is_some())
    }

    /// `text` is of one more run with empty caches.
    pub fn confirm_log(&mut self, text: String, ran: &Ran) {
        let (text, leave_out) = (self.observe(text, ran), self.leaving_out());
        let [again, first] =
            [text, self.texts[0].0.clone()].map(|it| sort_rankings(&leave_out(it)));
        self.has_log = again == first;
    }

    /// What stands for all repeats if they differ by a log, and the text of those without it.
    fn with_log(&self) -> Option<[String; 2]> {
        let [cold, warm] = self.has_log.then(|| self.cold_and_warm())??;
        Some([caches::join(&cold, &warm)?, warm])
    }

    /// Takes note of a recorded run whose record is equal to those of the others that were noted.
    pub fn observe_alike(&mut self, taken: &Taken) {
        if let (Taken::Text(text), true) = (taken, self.output.leaves_out_timings()) {
            self.alike.push(timing::escape(text));
        }
    }

    pub fn take_repeats_for_alike(&mut self) {
        if self.output.leaves_out_timings() {
            self.alike.extend(self.texts.iter().map(|it| it.0.clone()));
        }
    }

    /// Whether its repeats differ in something that more recorded runs may show to be a timing.
    pub fn may_have_unlabelled_timings(&self) -> bool {
        let (leave_out, mut marks) = (self.leaving_out(), Marks::default());
        let texts = self.texts.iter().skip(self.has_log.into());
        let texts = Vec::from_iter(texts.map(|it| leave_out(it.0.clone())));
        texts.iter().skip(1).for_each(|it| marks.add_unlabelled(&texts[0], it));
        self.output.leaves_out_timings() && !marks.is_empty()
    }

    /// Puts marks in the place of all that the runs have shown to be no result.
    fn leaving_out(&self) -> impl Fn(String) -> String + use<> {
        let mut marks = self.evidence.marks();
        self.alike.iter().skip(1).for_each(|it| marks.add_unlabelled(&self.alike[0], it));
        let texts = self.texts.iter().filter(|_| self.output.leaves_out_timings());
        let texts = Vec::from_iter(texts.map(|it| (marks.apply(it.0.clone()), &it.1[..])));
        let transients = Transients::of(&Vec::from_iter(texts.iter().map(|it| (&*it.0, it.1))));
        move |text| transients.apply(marks.apply(text))
    }

    /// The value of a run that is no repeat, without the timings that the repeats have shown.
    pub fn alone(&self, taken: Taken) -> (Digest, Array) {
        match taken {
            Taken::Array(digest, _, bytes) => (digest, bytes),
            Taken::Text(text) => {
                let text = self.leaving_out()(if self.output.leaves_out_timings() {
                    timing::escape(&text)
                } else {
                    text
                });
                let text = self
                    .with_log()
                    .filter(|it| it[1] == sort_rankings(&text))
                    .map_or(text, |[all, _]| all);
                (Digest::of(text.as_bytes()), Array::Memory(text.into()))
            }
        }
    }

    /// The resolution of a time that a slowed run may yet move.
    pub fn doubt(&self) -> Option<Duration> {
        self.evidence.doubt()
    }

    pub fn finish(mut self, command: &str) -> Result<(Vec<Value>, Option<Timings>), Stopped> {
        let (leave_out, mut timings) = (self.leaving_out(), None);
        let joined = self.with_log().map(|[all, _]| vec![all]);
        let repeats = std::mem::take(&mut self.texts).into_iter().map(|it| leave_out(it.0));
        for text in joined.unwrap_or_else(|| repeats.collect()) {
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
