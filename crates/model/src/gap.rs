//! What was asked for and not covered.

use std::collections::BTreeMap;

use crate::{Reason, word_enum};

word_enum! {
    GapKind {
        /// The suite has a mistake in this case.
        Rejected = "rejected",
        /// Cells that could have run and did not.
        NotRun = "not_run",
        /// A named toolkit or compute capability is not on offer, or no device fits the case.
        Missing = "missing",
        /// Results that nothing independent bears out, or whose values say nothing.
        NothingToCompare = "nothing_to_compare",
        /// No `ok` cell for a named target, a covered capability, or a named toolkit on one.
        Uncovered = "uncovered",
        /// Cells that cannot exist.
        Unsupported = "unsupported",
        /// One of a case's limits, or some of its code for hazards, was not checked.
        Unchecked = "unchecked",
        /// The baseline covers it, and this run does not.
        Lost = "lost",
        /// The baseline is of another launch or other inputs, and cannot judge the case.
        Stale = "stale",
    }
}

/// A gap as a finished run keeps and shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Gap {
    pub kind: GapKind,
    /// One plain sentence, which does not name the cases. It is for people: nothing decides by it.
    pub reason: String,
    /// The names of the cases that it concerns. None if it concerns the run or its fleet.
    pub cases: Vec<String>,
    /// How many planned cells it concerns, which may be none.
    pub cells: u64,
    /// Whether it makes the run incomplete.
    pub blocks: bool,
}

/// The gaps of a run while it is judged. Equal reasons of different cases are one gap.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Gaps(BTreeMap<(Reason, bool), Extent>);

#[derive(Debug, Clone, Default, PartialEq)]
struct Extent {
    cases: Vec<String>,
    cells: u64,
}

impl Gaps {
    /// Add the gaps of one case together, so that it is named once.
    pub fn add(&mut self, reason: Reason, case: &str, cells: u64, blocks: bool) {
        let extent = self.0.entry((reason, blocks)).or_default();
        if extent.cases.last().is_none_or(|last| last != case) {
            extent.cases.push(case.to_owned());
        }
        extent.cells += cells;
    }

    /// One that concerns no case in particular.
    pub fn add_to_run(&mut self, reason: Reason, blocks: bool) {
        self.0.entry((reason, blocks)).or_default();
    }

    /// Whether any makes the run incomplete.
    pub fn block(&self) -> bool {
        self.0.keys().any(|(_, blocks)| *blocks)
    }

    /// Each reason, with whether it blocks and the cases that it concerns.
    pub fn iter(&self) -> impl Iterator<Item = (&Reason, bool, &[String])> {
        self.0.iter().map(|((reason, blocks), extent)| (reason, *blocks, &extent.cases[..]))
    }

    /// Those that block come first, and among them those of the whole run.
    pub fn into_list(self) -> Vec<Gap> {
        let gap = |((reason, blocks), Extent { cases, cells }): ((Reason, _), _)| {
            let (kind, reason) = reason.describe();
            Gap { kind, reason, cases, cells, blocks }
        };
        let mut list = Vec::from_iter(self.0.into_iter().map(gap));
        list.sort_by_key(|gap| (!gap.blocks, !gap.cases.is_empty(), gap.kind));
        list
    }
}
