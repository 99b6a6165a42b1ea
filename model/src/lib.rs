//! Suites, plans, comparison and run records.
//!
//! Everything here is pure: no I/O, clock, async or CUDA.

pub mod arch;
pub mod arguments;
pub mod build;
pub mod compare;
pub mod coverage;
pub mod digest;
pub mod element;
pub mod execute;
pub mod experiment;
pub mod explain;
pub mod finding;
pub mod fleet;
pub mod gap;
pub mod gate;
pub mod hazard;
pub mod inspection;
pub mod limits;
pub mod listing;
pub mod plan;
pub mod program;
pub mod reach;
mod release;
pub mod resources;
pub mod run;
pub mod suite;
pub mod table;
mod text_form;
pub mod verdict;
pub mod words;

pub use arch::{Arch, ArchKind, Capability, Target};
pub use digest::{Arrival, Digest};
pub use element::ElementType;
pub use release::{Label, Release};
pub use text_form::ParseError;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
