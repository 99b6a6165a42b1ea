//! The scheduler with scripted agents, a journal in memory and simulated time.

mod checks;
mod experiments;
mod faults;
mod harness;
mod pacing;
mod planning;
mod simulation;
mod slurm;
mod suspects;
mod sweeps;
mod visits;

use archsweep_testkit::{samples, script};
