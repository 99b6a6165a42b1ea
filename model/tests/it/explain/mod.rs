//! The planner of experiments, against simulated fleets and recorded runs.

mod checks;
mod fleets;
mod traps;
mod world;
