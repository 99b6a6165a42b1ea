//! What goes into the scheduler and what comes out.

use std::{num::NonZero, sync::Arc};

use archsweep_model::{
    Digest,
    build::{Artifact, BuildOutcome, BuildSpec},
    execute::{Execution, Outcome, Status},
    fleet::{Device, Offer},
    program_run::ProgramExecution,
    run::Progress,
    suite::Suite,
};
use archsweep_proto::submission::Terms;
use archsweep_slurm::pools::News;

use crate::{Entry, Next, Review};

/// One connection of an agent. An agent that reconnects gets a new one.
pub type AgentKey = u64;
/// A live run, numbered in the order of arrival.
pub type RunKey = u64;
/// The right to report on one task. Never reused.
pub type Lease = u64;

pub enum Event {
    Submitted {
        run: Arc<str>,
        suite: Arc<Suite>,
        terms: Terms,
    },
    Cancelled {
        run: Arc<str>,
        reason: String,
    },
    /// `identity` is the same on each of an agent's connections.
    Joined {
        agent: AgentKey,
        identity: String,
        offer: Offer,
    },
    /// A sign of life, with any work that the agent has finished.
    Heard {
        agent: AgentKey,
        reports: Vec<(Lease, Report)>,
    },
    Lost {
        agent: AgentKey,
        reason: String,
    },
    Slurm(News),
    /// The devices that Slurm jobs have brought, as the inventory has them now.
    Listed(Vec<Device>),
    /// The entries of an `Action::Journal` are on disk.
    Durable(Receipt),
    /// An `Action::Review` asks for a round of experiments, whose generated files are stored.
    Proposed {
        run: Arc<str>,
        next: Box<Next>,
    },
    /// An `Action::Review` ended the run. One that was not stored keeps its journal.
    Sealed {
        run: Arc<str>,
        stored: bool,
    },
}

pub enum Action {
    Assign {
        agent: AgentKey,
        jobs: Vec<(Lease, Job)>,
    },
    Revoke {
        agent: AgentKey,
        leases: Vec<Lease>,
    },
    /// Close the connection. The agent's leases have ended already.
    Dismiss {
        agent: AgentKey,
        reason: String,
    },
    /// Write the entries, after all earlier ones, then answer with `Event::Durable`.
    Journal {
        entries: Vec<Entry>,
        receipt: Receipt,
    },
    /// First given once the run's submission is durable.
    Publish(Progress),
    /// Decide what comes next, then answer with `Event::Proposed` or `Event::Sealed`.
    Review(Box<Review>),
}

/// A task as its agent sees it.
#[derive(Debug, Clone)]
pub enum Job {
    Build { run: Arc<str>, spec: BuildSpec },
    List(Arc<Artifact>),
    Execute { device: String, execution: Execution },
    Run { device: String, execution: Box<ProgramExecution> },
}

/// What an agent says came of a job.
#[derive(Debug, Clone)]
pub enum Report {
    Built(BuildOutcome),
    /// With the size in bytes of each of its arrays.
    Ran(Outcome, Vec<u64>),
    Listed(Result<Digest, String>),
    /// Stands in for a report that was found wanting before it reached the scheduler.
    Unusable(String),
}

impl Report {
    /// What the task cost its device, unless sending its arrays, or replacing the worker that it
    /// spoiled, may have cost more.
    pub(super) fn work_us(&self) -> Option<NonZero<u64>> {
        let Self::Ran(outcome, sizes) = self else { return None };
        let is_all = outcome.status != Status::Fault && sizes.iter().sum::<u64>() <= 1 << 20;
        NonZero::new(outcome.device_us).filter(|_| is_all)
    }
}

/// The progress that a write to the journal makes safe to show.
#[derive(Debug, Default)]
pub struct Receipt {
    pub(super) counts: Vec<(RunKey, Counts)>,
    pub(super) entries: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub builds: u64,
    pub builds_done: u64,
    pub cells: u64,
    pub cells_done: u64,
    pub experiments: u64,
    pub experiments_done: u64,
}
