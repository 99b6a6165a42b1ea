//! When a run is handed over for review, and the rounds of experiments that come back.

use std::mem;

use archsweep_judge::fleet::Places;
use archsweep_model::{Header, Results, Time};

use super::{LiveRun, Phase};
use crate::{
    Next, Review,
    experiments::ROUNDS,
    fleet::Fleet,
    graph::Outbox,
    review::{Cells, RunResults, why_unfinished},
};

impl LiveRun {
    /// A review of the whole run, if it was stopped or has nothing left to do or wait for. Until
    /// then, one of the cases whose cells are in.
    pub fn review(&mut self, now: Time, fleet: &Fleet, out: &mut Outbox) -> Option<Review> {
        let stopped = self.stopped.clone();
        let may_grow = self.awaited.is_some() || self.pool_visits.is_open() || self.expects(fleet);
        if self.is_in_review || stopped.is_none() && (may_grow || !self.experiments.is_idle()) {
            return None;
        }
        let is_early = stopped.is_none() && out.dispatcher.has_tasks(self.key);
        let budget_ms = self.suite.request.explain_budget_ms;
        let may_be_early =
            self.sweep().is_some() && budget_ms.is_some() && self.early_reviews < ROUNDS;
        if is_early && !may_be_early {
            return None;
        }
        let mut known = self.known.take();
        if let Some(known) = &mut known {
            known.trials.extend(self.experiments.end_round(&why_unfinished(stopped.as_deref())));
        }
        if is_early {
            let settled = |it: Results| RunResults {
                cells: Cells::Settled(it.into()),
                trials: Vec::new(),
                is_early,
            };
            known = known.or_else(|| self.sweep_mut()?.take_settled().map(settled));
            self.early_reviews += u32::from(known.is_some());
        } else if self.sweep().is_some()
            && let Phase::Sweeping(mut sweep) = mem::replace(&mut self.phase, Phase::Swept)
        {
            self.experiments.keep_early(known.map_or(Vec::new(), |it| it.trials));
            sweep.release_all(out);
            known = Some(self.close_sweep(sweep));
        }
        let known = known?;
        self.is_in_review = true;

        let mut resources = self.experiments.resources().or_else(|| {
            // Half is kept for the cases that come in last.
            // Replays need no budget, but with none at all there would be no round for them.
            let least_ms =
                self.suite.cases.iter().any(|it| it.kernel_checks().is_some()).then_some(1);
            let budget_us =
                budget_ms.max(least_ms)?.saturating_mul(if is_early { 500 } else { 1000 });
            Some(self.pool_visits.equip(fleet.resources(budget_us), self.suite.scope(), fleet))
        });
        if stopped.is_some() {
            out.dispatcher.close_run(self.key);
            resources.iter_mut().for_each(|resources| resources.budget_us = 0);
        }
        let header =
            Header { id: self.id.to_string(), started_ms: self.started, finished_ms: now, stopped };
        let mut places = Places::default();
        if self.suite.scope().is_narrow() {
            places = self.pool_visits.places.clone();
            places.add(fleet.devices());
        }
        Some(Review {
            memo: self.memo.clone(),
            header,
            known,
            resources,
            visits: self.pool_visits.visits(),
            places,
        })
    }

    /// If the run was stopped during the review, the round is left out.
    pub fn begin_round(&mut self, Next { known, resources, round }: Next, out: &mut Outbox) {
        self.is_in_review = false;
        if round.is_empty() {
            return self.experiments.keep_early(known.trials);
        }
        if self.stopped.is_none() {
            self.experiments.begin_round(round, resources, known.is_early, out);
        }
        self.known = Some(known);
    }
}
