//! What goes into the scheduler and what comes out.

use std::sync::Arc;

use archsweep_model::{Device, Offer, Progress, Suite};
use archsweep_slurm::pools::News;

use crate::{
    Entry, Next, Review,
    task::{AgentKey, Job, Lease, Report, RunKey},
};

pub enum Event {
    Submitted {
        run: Arc<str>,
        suite: Arc<Suite>,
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
        /// Whether the jobs are of a hunt's steps.
        is_search: bool,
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

/// The progress that a write to the journal makes safe to show.
#[derive(Debug, Default)]
pub struct Receipt {
    pub(super) counts: Vec<(RunKey, Progress)>,
    pub(super) entries: usize,
}
