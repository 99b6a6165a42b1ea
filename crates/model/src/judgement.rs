//! What a run's baseline and waivers made of it. Each finding has its own `standing` and `waived`.

use crate::{Cause, Symptom, Waiver, word_enum};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Judgement {
    /// `None` for a run with no baseline.
    pub baseline: Option<AgainstBaseline>,
    /// One for each of the suite's waivers.
    pub waivers: Vec<WaiverUse>,
    /// From the baseline to this run, and from the run's oldest toolkit to its newest.
    pub upgrades: Vec<Upgrade>,
}

/// Coverage that was lost since the baseline is among the run's gaps.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct AgainstBaseline {
    pub file: String,
    /// Cells whose outputs were held against the baseline's.
    pub compared: u64,
    /// Known findings whose cells all ran again, and no longer show them.
    pub fixed: Vec<Gone>,
    /// Known findings that this run could not have shown.
    pub unchecked: Vec<Gone>,
    /// Cases whose sources or build changed. They were compared all the same.
    pub edited: Vec<String>,
    /// Cases whose launch or inputs changed, so that the baseline says nothing about them.
    pub stale: Vec<String>,
    /// Cases that the baseline does not have.
    pub added: Vec<String>,
}

/// A finding of the baseline that the run does not have.
#[derive(Debug, Clone, PartialEq)]
pub struct Gone {
    pub case: String,
    pub symptom: Symptom,
    pub cause: Cause,
}

word_enum! {
    WaiverState {
        Applied = "applied",
        Expired = "expired",
        Unused = "unused",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct WaiverUse {
    pub waiver: Waiver,
    pub state: WaiverState,
    /// Positions in the run's findings of those that it covers, or would if it had not expired.
    pub findings: Vec<u32>,
    /// Why it covers none, if so.
    pub miss: Option<String>,
}

word_enum! {
    UpgradeVerdict {
        /// Everything was compared, and whatever got worse is accepted.
        Safe = "safe",
        Blocked = "blocked",
        /// Nothing blocks it, but not everything was compared.
        Incomplete = "incomplete",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Upgrade {
    /// Such as `toolkit 12.4`, or `the baseline (toolkit 12.4, driver 550.54)`.
    pub from: String,
    pub to: String,
    pub verdict: UpgradeVerdict,
    /// Cells that were compared with their like on the other side, and those that could not be.
    pub compared: u64,
    pub uncompared: u64,
    /// The cases that were compared, and left no cell out. `None` in the records of older releases.
    pub whole_cases: Option<Vec<String>>,
    /// The gravest first, and one for each kind and case.
    pub changes: Vec<Change>,
}

word_enum! {
    ChangeKind {
        NewlyWrong = "newly_wrong",
        /// No longer builds or runs.
        Broken = "broken",
        /// The device is no longer supported.
        Lost = "lost",
        /// Beyond the tolerance, and nothing shows which side is right.
        Changed = "changed",
        Fixed = "fixed",
        WithinTolerance = "within_tolerance",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub kind: ChangeKind,
    pub case: String,
    /// The devices that it concerns, such as `NVIDIA H200 (9.0)`.
    pub devices: Vec<String>,
    pub cells: u64,
    /// One phrase, such as ``"`out`: 120 of 4096 elements, by up to 1 ULP"``. It may be empty.
    pub detail: String,
    /// Whether it stands in the upgrade's way: it is for the worse, and not waived or known.
    pub blocks: bool,
}
