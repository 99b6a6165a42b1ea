//! Runs generated kernels on a fleet, and reduces and groups those that fail.
//!
//! A hunt is a client of the coordinator. Each `probe` is a small run of modules, whose outputs it
//! holds against their answers. `search` keeps the fleet full of new kernels, `reduce` cuts down each
//! that fails, and `faults` groups what is left. The result is an ordinary `suite` with a case for
//! each fault, so causes, toolkits, baselines and reproducers take no path of their own.

mod batch;
mod company;
mod faults;
mod probe;
mod reduce;
mod search;
mod state;
mod suite;
mod target;

pub use archsweep_generate::Language;

pub use self::search::{Extent, Hunter, Refusal, Settings, Status};
