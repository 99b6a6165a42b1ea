//! Talks to a fleet, and tells a webhook what came of it.

mod remote;
mod webhook;

pub use remote::{EXPLAIN_BUDGET, Remote, RemoteError, Terms};
pub use webhook::Webhook;
