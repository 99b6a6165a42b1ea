//! Offers the devices and toolkits of a machine to a coordinator.

mod agent;
mod builder;
mod cells;
mod connection;
mod error;
mod link;
mod program;
mod reference;
pub mod runner;
mod upkeep;
pub mod worker;

pub use agent::{Agent, Settings};
pub use error::AgentError;
