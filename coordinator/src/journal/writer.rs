//! The one thread that writes to sled, whose flush hangs when many threads call it.

use std::sync::mpsc::{Receiver, TryRecvError};

use archsweep_scheduler::Entry;

use super::{Done, JournalError, ledger::Ledger};

/// Waiting requests share a commit until it has this many entries.
const GROUP_ENTRIES: usize = 4096;

pub struct Request {
    entries: Vec<Entry>,
    reply: Reply,
}

impl Request {
    pub fn new(entries: Vec<Entry>, done: Done) -> Self {
        Self { entries, reply: Reply(Some(done)) }
    }
}

/// Answers even if sled panics, so that nobody waits for ever.
struct Reply(Option<Done>);

impl Reply {
    fn send(&mut self, result: Result<(), JournalError>) {
        if let Some(done) = self.0.take() {
            done(result);
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.send(Err(JournalError::Stopped));
    }
}

pub fn serve(mut ledger: Ledger, requests: &Receiver<Request>) {
    // After a failed flush sled still takes writes that it cannot keep, so an error is final.
    let mut health = Ok(());
    loop {
        let first = if health.is_ok() && ledger.has_litter() {
            health = ledger.sweep();
            match requests.try_recv() {
                Err(TryRecvError::Empty) => continue,
                received => received.ok(),
            }
        } else {
            requests.recv().ok()
        };
        let Some(Request { mut entries, reply }) = first else { return };
        let mut replies = vec![reply];
        while entries.len() < GROUP_ENTRIES
            && let Ok(mut next) = requests.try_recv()
        {
            entries.append(&mut next.entries);
            replies.push(next.reply);
        }
        health = health.and_then(|()| ledger.commit(entries));
        replies.iter_mut().for_each(|reply| reply.send(health.clone()));
    }
}
