//! The words that all of archsweep shares.
//!
//! Everything here is pure: no I/O, clock, async or CUDA. Only single words such as a status can be
//! serialised. Files, messages and reports have types of their own.

mod arch;
pub mod arguments;
mod arrays;
mod baseline;
mod build;
pub mod cuda_error;
mod digest;
mod element;
mod envelope;
mod environment;
mod execute;
mod experiment;
mod figures;
mod finding;
mod fleet;
mod gap;
mod gap_reason;
mod gather;
mod hazard;
mod hazard_check;
mod hunt;
mod inventory;
mod judgement;
mod kernel_name;
pub mod launch;
mod limit;
pub mod limits;
mod matrix;
pub mod number;
mod outputs;
mod package;
mod plan;
mod platform;
mod program;
mod program_run;
mod random;
mod reach;
mod recording;
mod release;
pub mod request;
mod run;
mod scope;
mod selection;
mod sharing;
mod suite;
mod text_form;
mod texture;
mod time;
pub mod typed;
mod waiver;
pub mod words;

pub use self::{
    arch::*, arrays::*, baseline::*, build::*, digest::*, element::*, envelope::*, environment::*,
    execute::*, experiment::*, figures::*, finding::*, fleet::*, gap::*, gap_reason::*, gather::*,
    hazard::*, hazard_check::*, hunt::*, inventory::*, judgement::*, launch::*, limit::*,
    matrix::*, outputs::*, package::*, plan::*, platform::*, program::*, program_run::*, reach::*,
    recording::*, release::*, request::*, run::*, scope::*, selection::*, sharing::*, suite::*,
    text_form::*, texture::*, time::*, waiver::*,
};
