//! The journal of live runs, from which a restarted coordinator resumes them.

mod database;
mod error;
mod ledger;
mod record;
#[cfg(test)]
mod tests;
mod trials;
mod writer;

use std::{
    path::Path,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use archsweep_model::{
    build::BuildOutcome,
    experiment::Means,
    fleet::{CompilerOffer, Device},
    hazard::Check,
    plan::{BuildId, CellId},
    run::CellResult,
    suite::Suite,
};
use archsweep_proto::submission::Terms;

pub use database::is_unused;
pub use error::JournalError;
pub use trials::{Ending, Proposal};

use self::{error::At, ledger::Ledger, writer::Request};

/// In a home's `journals`, the folder of a local run has a name that starts with this.
pub const LOCAL_PREFIX: &str = "local-";

/// Writing an entry again replaces it. One for a run that is not live has no effect.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    /// Makes the run live.
    Submitted {
        run: Arc<str>,
        started_ms: u64,
        terms: Terms,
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
        means: Means,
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

/// Called once, on the journal's thread, so it must not block.
pub type Done = Box<dyn FnOnce(Result<(), JournalError>) + Send>;

/// Dropping it closes it.
#[derive(Debug)]
pub struct Journal {
    writer: Option<(mpsc::Sender<Request>, JoinHandle<()>)>,
}

impl Journal {
    /// Takes the folder for this process alone, and returns the live runs' entries: run by run,
    /// in the order of `Entry`'s variants and then by rising index.
    pub fn open(folder: &Path) -> Result<(Self, Vec<Entry>), JournalError> {
        let (ledger, entries) = Ledger::open(folder)?;
        let (sender, requests) = mpsc::channel();
        let thread = thread::Builder::new().name("journal".to_owned());
        let thread = thread.spawn(move || writer::serve(ledger, &requests)).at(folder)?;
        Ok((Self { writer: Some((sender, thread)) }, entries))
    }

    /// Writes all the entries or none, without blocking. Calls complete in order, each once its
    /// entries are durable. After one fails, all fail until the journal is opened again.
    pub fn write(&self, entries: Vec<Entry>, done: Done) {
        if let Some((sender, _)) = &self.writer {
            // A request that is dropped unanswered reports the failure itself.
            let _ = sender.send(Request::new(entries, done));
        }
    }

    /// Blocks until the pending writes are over and the folder is free.
    pub fn close(self) {}
}

impl Drop for Journal {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            if thread.join().is_err() {
                tracing::error!("the journal's thread panicked");
            }
        }
    }
}
