//! Agents that come from Slurm: `pools` decides on jobs, and `commands` submits and cancels them.

mod commands;
mod job;
mod nodes;
pub(crate) mod pools;
mod settings;

pub(crate) use commands::Commands;
pub use commands::Entrance;
pub use job::AUTHORITY_VARIABLE;
pub(crate) use nodes::{Gpus, Node};
pub use settings::{Pool, Slurm};
