//! Decides whether a run passes: coverage, limits, baselines, waivers and the verdict. It does no I/O.

pub mod coverage;
pub mod fleet;
pub mod gate;
mod hunt;
pub mod resources;
pub mod verdict;
