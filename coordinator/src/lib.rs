//! Scheduling, the journal and the gRPC services.
//!
//! `scheduler` makes every decision and does no I/O. `engine` runs it on a thread of its own, and
//! `services` carry messages between that thread and the network.

mod access;
mod board;
mod census;
mod clock;
mod draft;
mod engine;
mod error;
mod housekeeping;
mod inventory;
pub mod journal;
mod listener;
mod reviewer;
mod scheduler;
mod server;
mod services;
mod settings;
mod slurm;
mod tls;
mod web;

pub use access::{Access, Denial};
pub use error::CoordinatorError;
pub use inventory::{Inventory, Listed};
pub use server::Coordinator;
pub use settings::{Listen, Settings};
pub use slurm::{AUTHORITY_VARIABLE, Entrance, Pool, Slurm};
pub use tls::{CERTIFICATE_DAYS, Tls};
