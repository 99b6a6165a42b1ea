//! Links PTX modules and runs one launch of a kernel, watching for hazards.
//!
//! `link` and `decode` turn text into `code`. `grid` gives turns to blocks, `block` to warps, and
//! `execute` runs one warp's turn. Values carry `marks`, `order` knows what happened before what,
//! and `watch` turns both into the report.

mod address;
mod block;
mod code;
mod decode;
mod execute;
mod flow;
mod grid;
mod launch;
mod link;
mod locks;
mod marks;
mod memory;
mod order;
mod reach;
mod report;
mod sample;
mod volatile;
mod warp;
mod watch;

use std::collections::HashMap;

pub use launch::{Buffer, Launch, Source, buffer_address};
pub use reach::Reach;
pub use report::{
    Contents, End, Error, Hazard, HazardKind, Lack, Opening, Openness, Report, Sampled, SourceLine,
};

/// Linked and decoded modules, ready for any number of launches.
#[derive(Debug, Default)]
pub struct Program {
    /// The instructions of all functions.
    code: Vec<code::Instruction>,
    functions: Vec<code::Function>,
    kernels: HashMap<String, usize>,
    /// The `.global` and `.const` variables.
    variables: Vec<code::Variable>,
    /// The first stands for dynamic shared memory, and the second for what the driver reserves.
    shared: Vec<code::Variable>,
    files: Vec<String>,
}

impl Program {
    pub fn link(modules: &[&str]) -> Result<Self, Error> {
        link::link(modules)
    }

    /// The size of a `.global` or `.const` variable.
    pub fn variable_bytes(&self, name: &str) -> Option<u64> {
        self.variable(name).map(|index| self.variables[index].bytes)
    }

    /// Runs one launch. `stop` is asked about once a millisecond.
    pub fn run(&self, launch: Launch, stop: &dyn Fn() -> bool) -> Result<Report, Error> {
        grid::run(self, launch, false, stop)
    }

    /// The same within a fixed amount of work, which a large launch spends on some of its blocks.
    pub fn sample(&self, launch: Launch, stop: &dyn Fn() -> bool) -> Result<Report, Error> {
        grid::run(self, launch, true, stop)
    }

    /// What the hazards of a whole run can alter. That may take a second run, of `launch`.
    pub fn reach(
        &self,
        report: &Report,
        launch: impl FnOnce() -> Launch,
        stop: &dyn Fn() -> bool,
    ) -> Reach {
        if report.sampled.is_some() || !matches!(report.end, End::Finished | End::Trap(_)) {
            return Reach::default();
        }
        reach::of(report, |tracer| {
            let again = grid::run_traced(self, launch(), tracer, stop).ok()?;
            (again.end == report.end).then_some(again.tracer)
        })
    }

    fn variable(&self, name: &str) -> Option<usize> {
        self.variables.iter().position(|it| it.name == name)
    }

    fn source_line(&self, pc: u32) -> Option<SourceLine> {
        let (file, line) = self.code[pc as usize].source?;
        Some(SourceLine { file: self.files[file as usize].clone(), line })
    }
}

/// Why a launch ends before its threads do.
enum Halt {
    End(End),
    Limit(String),
}

/// The numbers of the set bits, rising.
fn each(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize % 32);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The lanes of `mask` for which `test` holds.
fn select(mask: u32, mut test: impl FnMut(usize) -> bool) -> u32 {
    each(mask).fold(0, |found, lane| found | u32::from(test(lane)) << lane)
}
