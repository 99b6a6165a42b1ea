//! The planner of experiments, against simulated fleets and recorded runs.

mod checks;
mod fleets;
mod timing;
mod traps;
mod world;
