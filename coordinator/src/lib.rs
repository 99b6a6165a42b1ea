//! Scheduling, the journal and the gRPC services.
//!
//! `scheduler` makes every decision and does no I/O. `engine` runs it on a thread of its own, and
//! `services` carry messages between that thread and the network.

mod absences;
mod access;
mod clock;
mod draft;
mod engine;
mod error;
mod housekeeping;
pub mod inventory;
mod job_access;
pub mod journal;
mod listener;
mod reviewer;
mod run_states;
mod server;
mod services;
mod settings;
mod tls;
mod web;

pub use access::{Access, Denial};
pub use error::CoordinatorError;
pub use server::Coordinator;
pub use settings::{Listen, Settings};
pub use tls::{CERTIFICATE_DAYS, Tls};
