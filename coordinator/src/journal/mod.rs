//! The journal of live runs, from which a restarted coordinator resumes them.

mod database;
mod error;
mod group;
mod ledger;
mod record;
#[cfg(test)]
mod tests;
mod writer;

use std::{
    path::Path,
    sync::mpsc,
    thread::{
        JoinHandle, {self},
    },
};

use archsweep_scheduler::Entry;
pub use database::is_unused;
pub use error::JournalError;

use crate::journal::{error::At, ledger::Ledger, writer::Request};

/// In a home's `journals`, the folder of a local run has a name that starts with this.
pub const LOCAL_PREFIX: &str = archsweep_store::LOCAL_JOURNAL;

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
