//! A cause, with the experiments that show it.

use std::collections::BTreeSet;

use archsweep_model::{Axis, Cause, Digest, Evidence, SourceLine};

use crate::trials::Observation;

/// What the experiments for a finding have shown so far.
#[derive(Clone, Default)]
pub(super) struct Notes {
    pub evidence: Vec<Evidence>,
    pub trials: Vec<u32>,
    pub ruled_out: Vec<Cause>,
    /// What could not be tried, each as the step that would let it be.
    pub lacks: Vec<String>,
}

impl Notes {
    pub fn add(
        &mut self,
        runs: &[&Observation],
        experiment: impl Into<String>,
        observed: impl Into<String>,
    ) {
        self.used(runs);
        let evidence = Evidence { experiment: experiment.into(), observed: observed.into() };
        push_new(&mut self.evidence, evidence);
    }

    /// For runs that earn no row in the table.
    pub fn used(&mut self, runs: &[&Observation]) {
        for run in runs {
            self.trials.extend(run.trial);
            if run.is_over_budget {
                self.lack("Raise the budget for experiments, or run this case alone with --case.");
            }
        }
    }

    pub fn rule_out(&mut self, causes: &[Cause]) {
        causes.iter().for_each(|&cause| push_new(&mut self.ruled_out, cause));
    }

    pub fn lack(&mut self, step: impl Into<String>) {
        push_new(&mut self.lacks, step.into());
    }
}

#[derive(Clone)]
pub(super) struct Claim<'a> {
    pub cause: Cause,
    pub summary: String,
    pub notes: Notes,
    pub next: Vec<String>,
    pub workaround: Option<String>,
    pub root: Option<String>,
    pub line: Option<SourceLine>,
    /// The math functions that it blames.
    pub functions: Vec<String>,
    /// Whether a tolerance is a sound answer to it.
    pub is_tolerable: bool,
    /// Those that the change behind it lies on.
    pub axes: Vec<Axis>,
    /// Arrays of its output that were shown to be so.
    pub right: Option<Digest>,
    pub wrong: Option<Digest>,
    /// Two builds whose code shows it.
    pub code: Option<[Observation<'a>; 2]>,
    pub about: About,
}

#[derive(Clone, Default)]
pub(super) struct About {
    /// Among the case's findings. `None` for a hazard that only the experiments saw.
    pub finding: Option<usize>,
    pub output: Option<usize>,
    /// Those of the finding's groups that it sets apart; none for all.
    pub groups: BTreeSet<usize>,
}

impl About {
    pub fn names(&self, finding: usize, group: usize) -> bool {
        self.finding == Some(finding) && (self.groups.is_empty() || self.groups.contains(&group))
    }
}

impl Claim<'_> {
    pub fn new(cause: Cause, notes: &Notes, summary: impl Into<String>) -> Self {
        let mut summary: String = summary.into();
        if let Some(first) = summary.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        Self {
            cause,
            summary,
            notes: notes.clone(),
            next: Vec::new(),
            workaround: None,
            root: None,
            line: None,
            functions: Vec::new(),
            is_tolerable: false,
            axes: Vec::new(),
            right: None,
            wrong: None,
            code: None,
            about: About::default(),
        }
    }

    pub fn unknown(notes: &Notes, summary: impl Into<String>) -> Self {
        Self { next: notes.lacks.clone(), ..Self::new(Cause::Unknown, notes, summary) }
    }

    pub fn then(mut self, step: impl Into<String>) -> Self {
        push_new(&mut self.next, step.into());
        self
    }

    /// A tolerance wide enough for a larger difference would let real faults pass too.
    pub fn or_tolerate(self, is_in_last_bits: bool) -> Self {
        Self { is_tolerable: is_in_last_bits, ..self }
    }
}

pub(super) fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
