//! The scheduler with scripted agents, a journal in memory and simulated time.

mod checks;
mod experiments;
mod faults;
mod harness;
mod pacing;
mod planning;
#[path = "../../../tests/it/samples.rs"]
mod samples;
#[path = "../../../tests/it/script.rs"]
mod script;
mod simulation;
mod slurm;
mod suspects;
mod sweeps;
mod tours;
