//! A real coordinator on real sockets, with a scripted agent.

mod access;
mod experiments;
mod inventory;
mod refusals;
mod runs;
mod site;

use archsweep_testkit::{samples, script};
