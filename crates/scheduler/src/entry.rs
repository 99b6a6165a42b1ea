//! What the scheduler has the journal keep.

use std::sync::Arc;

use archsweep_formats::Stored;
use archsweep_model::{
    Artifact, BuildId, BuildOutcome, CellId, CellResult, Check, CompilerOffer, Device, Digest,
    Outcome, Suite, Trial, TrialResources, TrialResult,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    pub trial: Trial,
    /// What an equal build of this run gave, so that the trial tests the very same code.
    pub artifact: Option<Artifact>,
}

/// A [`TrialResult`] without its trial.
#[derive(Debug, Clone, PartialEq)]
pub struct Ending {
    pub artifact: Option<Artifact>,
    pub outcome: Outcome,
    pub listing: Option<Digest>,
    pub device: Option<Device>,
}

impl Ending {
    pub fn of(self, trial: Trial) -> TrialResult {
        let Self { artifact, outcome, listing, device } = self;
        TrialResult { trial, artifact, outcome, listing, device }
    }
}

/// Writing an entry again replaces it. One for a run that is not live has no effect.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    /// Makes the run live.
    Submitted {
        run: Arc<str>,
        started_ms: u64,
        suite: Arc<Suite>,
    },
    Planned {
        run: Arc<str>,
        compilers: Vec<CompilerOffer>,
    },
    DeviceJoined {
        run: Arc<str>,
        index: u32,
        device: Device,
    },
    Built {
        run: Arc<str>,
        build: BuildId,
        outcome: BuildOutcome,
    },
    Finished {
        run: Arc<str>,
        cell: CellId,
        result: CellResult,
    },
    /// It stands for every cell that is like this one.
    Checked {
        run: Arc<str>,
        cell: CellId,
        check: Arc<Check>,
    },
    /// What the run's experiments can use. It comes with their first round, and fixes the plan.
    Equipped {
        run: Arc<str>,
        resources: TrialResources,
    },
    /// A round of experiments. They are numbered through the whole run, these from `first`.
    Proposed {
        run: Arc<str>,
        first: u32,
        proposals: Vec<Proposal>,
    },
    Tried {
        run: Arc<str>,
        trial: u32,
        ending: Ending,
    },
    /// Forgets the run.
    Dropped {
        run: Arc<str>,
    },
}

impl Entry {
    pub fn run(&self) -> &Arc<str> {
        match self {
            Self::Submitted { run, .. }
            | Self::Planned { run, .. }
            | Self::DeviceJoined { run, .. }
            | Self::Built { run, .. }
            | Self::Finished { run, .. }
            | Self::Checked { run, .. }
            | Self::Equipped { run, .. }
            | Self::Proposed { run, .. }
            | Self::Tried { run, .. }
            | Self::Dropped { run } => run,
        }
    }
}

archsweep_formats::forms! {
    Stored, [derive(serde::Deserialize)]:
    struct Proposal { trial: Trial, artifact: Option<Artifact>, }
    struct Ending {
        artifact: Option<Artifact>, outcome: Outcome, listing: Option<Digest>, device: Option<Device>,
    }
}
