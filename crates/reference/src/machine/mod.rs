//! Links PTX modules and runs one launch of a kernel, watching for hazards.
//!
//! `link` and `decode` turn text into `code`. `grid` gives turns to the warps of each `cluster`'s
//! `block`s, and `execute` runs one warp's turn. Values carry `marks`, `order` knows what happened
//! before what, and `watch` turns both into the report. `judge` runs blocks with the shadows of
//! `envelope`.

mod address;
mod block;
mod cluster;
mod code;
mod decode;
mod execute;
mod flow;
mod gate;
mod grid;
mod judge;
mod launch;
mod layout;
mod link;
mod locks;
mod marks;
pub(crate) mod masks;
mod memory;
mod order;
mod program;
mod reach;
mod report;
mod sample;
mod symbols;
mod units;
mod visits;
mod volatile;
mod warp;
mod watch;

pub use archsweep_model::Reach;
pub use judge::{Answer, Element, Envelope, Fit, Output, Place, Question};
pub use launch::{Buffer, Launch, Source, buffer_address};
pub use program::Program;
pub use report::{
    Contents, End, Error, Hazard, HazardKind, Lack, Opening, Openness, Report, Sampled, SourceLine,
};

impl Program {
    pub fn link(modules: &[&str]) -> Result<Self, Error> {
        link::link(modules)
    }

    /// Runs one launch. `stop` is asked about once a millisecond, or more often.
    pub fn run(&self, launch: Launch, stop: &dyn Fn() -> bool) -> Result<Report, Error> {
        grid::run(self, launch, false, stop)
    }

    /// The same within a fixed amount of work, which a large launch spends on some of its blocks.
    pub fn sample(&self, launch: Launch, stop: &dyn Fn() -> bool) -> Result<Report, Error> {
        grid::run(self, launch, true, stop)
    }

    /// What each element of the outputs may be on any GPU, for as many blocks as there is work for.
    pub fn judge(
        &self,
        launch: Launch,
        question: &Question,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Answer, Error> {
        judge::judge(self, launch, question, stop)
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
}
