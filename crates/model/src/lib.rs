//! The words that all of archsweep shares.
//!
//! Everything here is pure: no I/O, clock, async or CUDA.

pub mod arch;
pub mod arguments;
pub mod arrays;
pub mod baseline;
pub mod build;
pub mod compact;
pub mod digest;
pub mod element;
pub mod execute;
pub mod experiment;
pub mod figures;
pub mod finding;
pub mod fleet;
pub mod gap;
pub mod gap_reason;
pub mod gather;
pub mod hazard;
pub mod hazard_check;
pub mod inventory;
pub mod judgement;
pub mod launch;
pub mod limit;
pub mod limits;
pub mod matrix;
pub mod number;
pub mod package;
pub mod plan;
pub mod platform;
pub mod policy;
pub mod program;
pub mod program_run;
mod random;
pub mod reach;
mod release;
pub mod run;
pub mod scope;
pub mod selection;
pub mod suite;
pub mod table;
mod text_form;
pub mod time;
pub mod typed;
pub mod words;

pub use arch::{Arch, ArchKind, Capability, Target};
pub use digest::{Arrival, Digest};
pub use element::ElementType;
pub use release::{Label, Release};
pub use text_form::ParseError;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
