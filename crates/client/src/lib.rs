//! Talks to a fleet, and tells a webhook what came of it.

mod remote;
mod webhook;

pub use remote::{Remote, RemoteError};
pub use webhook::Webhook;
