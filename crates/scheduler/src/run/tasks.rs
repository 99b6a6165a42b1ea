//! The one way of every task of a run: its job goes out, and its end moves the graph on.

use std::sync::Arc;

use archsweep_model::{BuildFailure, BuildOutcome, BuildSpec, Device, Outcome, Status};

use super::{LiveRun, Phase};
use crate::{
    graph::Outbox,
    task::{Job, Purpose, Report},
};

impl LiveRun {
    /// What to send to the seat that a task was leased to.
    pub fn job(&self, purpose: Purpose, device: Option<&Device>, out: &Outbox) -> Option<Job> {
        match purpose {
            Purpose::Build(place) => {
                let spec =
                    BuildSpec::clone(&out.graphs.get(&self.key)?.builds[place as usize].spec);
                Some(Job::Build { run: self.id.clone(), spec })
            }
            Purpose::Cell(cell) => self.sweep()?.job(cell, device),
            Purpose::Check(at) => self.sweep()?.check_job(at),
            Purpose::Trial(at) => self.experiments.job(at, device),
        }
    }

    /// Records a report that fits its job.
    pub fn accept(
        &mut self,
        purpose: Purpose,
        device: Option<&Device>,
        report: Report,
        out: &mut Outbox,
    ) {
        match (purpose, report, &mut self.phase) {
            (Purpose::Build(place), Report::Built(outcome), _) => {
                self.end_build(place, &outcome, out)
            }
            (Purpose::Cell(cell), Report::Ran(outcome, _), Phase::Sweeping(sweep)) => {
                sweep.end_cell(cell, device, outcome, out)
            }
            (Purpose::Check(at), Report::Ran(outcome, _), Phase::Sweeping(sweep)) => {
                sweep.accept_check(at, outcome, out)
            }
            (Purpose::Trial(at), Report::Ran(outcome, _), _) => {
                self.experiments.end_trial(at, device, outcome, out)
            }
            (Purpose::Trial(at), Report::Listed(listing), _) => {
                self.experiments.end_listing(at, listing, out)
            }
            _ => {}
        }
    }

    /// Ends a task as `not_run`, and with it all that depend on it.
    pub fn give_up(&mut self, purpose: Purpose, reason: &Arc<str>, out: &mut Outbox) {
        let report = match purpose {
            Purpose::Build(_) => {
                let result = Err(BuildFailure::new(Status::NotRun, reason.to_string()));
                Report::Built(BuildOutcome { result, cached: false })
            }
            _ => Report::Ran(Outcome::without_output(Status::NotRun, reason.clone()), Vec::new()),
        };
        self.accept(purpose, None, report, out);
    }

    fn end_build(&mut self, place: u32, outcome: &BuildOutcome, out: &mut Outbox) {
        let was_ahead = self.ahead.remove(&place);
        self.has_built |=
            !was_ahead || !outcome.result.as_ref().is_err_and(|it| it.status == Status::NotRun);
        for purpose in out.graph(self.key).finish(place, outcome.clone()) {
            match (purpose, &mut self.phase) {
                (Purpose::Cell(cell), Phase::Sweeping(sweep)) => sweep.advance(cell, out),
                (Purpose::Check(at), Phase::Sweeping(sweep)) => {
                    sweep.accept_lines(at, outcome, out)
                }
                (Purpose::Trial(at), _) => self.experiments.advance(at, outcome, out),
                _ => {}
            }
        }
    }
}
