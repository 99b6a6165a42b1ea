//! The life of one run: waiting for compilers, sweeping, then reviews and rounds of experiments in
//! turn until a review seals it.

use std::{collections::BTreeMap, mem, sync::Arc};

use archsweep_judge::fleet::Places;
use archsweep_model::{
    fleet::{CompilerOffer, Device},
    platform::Platform,
    run::{Header, Progress},
    suite::Suite,
    time::Time,
};
use archsweep_proto::submission::Terms;
use archsweep_slurm::pools::{Order, Pools};
use archsweep_suite::{plan, plan::Planner};

use crate::{
    Entry, Job, Next, Report, Review, RunKey,
    events::Counts,
    fleet::{Fleet, Model, model_of},
    inquiry::{
        Inquiry, {self},
    },
    pool_visits::{PoolVisits, stand_in},
    review::{Cells, Dossier, why_unfinished},
    sweep::{Answer, Outbox, Purpose, Recorded, Sweep},
};

enum Phase {
    /// Planning fixes the toolkits, so it waits for those that the suite needs.
    Unplanned,
    Sweeping(Box<Sweep>),
    /// Another thread has its dossier.
    InReview,
    /// A round of experiments is under way.
    Trying(Dossier),
}

pub struct LiveRun {
    key: RunKey,
    pub id: Arc<str>,
    pub(super) suite: Arc<Suite>,
    pub(super) pool_visits: PoolVisits,
    started: Time,
    terms: Terms,
    phase: Phase,
    /// The sweep's counts, once it is over.
    swept: Counts,
    /// From the first round of experiments on.
    pub(super) inquiry: Option<Inquiry>,
    resumed: bool,
    /// Whether it still waits for what its suite names and the fleet has not offered.
    patient: bool,
    awaited: Option<String>,
    /// One of each model of device that the run has seen.
    models: BTreeMap<Model, Device>,
    /// Why it must end early.
    stopped: Option<String>,
    /// `None` until the submission is durable.
    pub(super) durable: Option<Counts>,
}

impl LiveRun {
    pub fn new(key: RunKey, id: Arc<str>, suite: Arc<Suite>, started: Time, terms: Terms) -> Self {
        Self {
            key,
            id,
            suite,
            pool_visits: PoolVisits::default(),
            started,
            terms,
            phase: Phase::Unplanned,
            swept: Counts::default(),
            inquiry: None,
            resumed: false,
            patient: true,
            awaited: None,
            models: BTreeMap::new(),
            stopped: None,
            durable: None,
        }
    }

    #[cfg(test)]
    pub fn sweep(&self) -> Option<&Sweep> {
        match &self.phase {
            Phase::Sweeping(sweep) => Some(sweep),
            Phase::Unplanned | Phase::InReview | Phase::Trying(_) => None,
        }
    }

    pub fn sweep_mut(&mut self) -> Option<&mut Sweep> {
        match &mut self.phase {
            Phase::Sweeping(sweep) => Some(sweep),
            Phase::Unplanned | Phase::InReview | Phase::Trying(_) => None,
        }
    }

    pub fn restore(
        &mut self,
        compilers: &[CompilerOffer],
        recorded: Recorded,
        mut experiments: inquiry::Recorded,
        out: &mut Outbox,
    ) -> Result<(), String> {
        self.resumed = true;
        recorded.devices.iter().for_each(|device| self.pool_visits.note(device));
        self.models = recorded.devices.iter().map(|it| (model_of(it), it.clone())).collect();
        let mut sweep = self.new_sweep(compilers);
        sweep.restore(recorded, out)?;
        let Some(resources) = experiments.resources.take() else {
            self.phase = Phase::Sweeping(sweep);
            self.await_devices();
            return Ok(());
        };
        if out.dispatcher.has_tasks(self.key) {
            return Err("it has experiments and unfinished cells".to_owned());
        }
        let inquiry = Inquiry::new(self.key, self.id.clone(), self.suite.clone(), resources);
        let trials = self.inquiry.insert(inquiry).restore(experiments, out)?;
        self.phase = Phase::Trying(Dossier { trials, ..self.close_sweep(sweep) });
        Ok(())
    }

    /// Plans the run, if it has no plan and no more reason to wait for one.
    pub fn try_planning(&mut self, fleet: &Fleet, out: &mut Outbox) {
        if !matches!(self.phase, Phase::Unplanned) {
            return;
        }
        let compilers = fleet.compilers();
        if self.patient {
            self.awaited = plan::awaited(&self.suite, &compilers, &fleet.models()).compilers;
            if self.awaited.is_some() {
                return;
            }
        }
        self.phase = Phase::Sweeping(self.new_sweep(&compilers));
        let stand_ins = match self.suite.is_inspection() {
            true => plan::stand_ins(&self.suite, &compilers, &fleet.models()),
            false => Vec::new(),
        };
        out.entries.push(Entry::Planned { run: self.id.clone(), compilers });
        if !self.add_devices(stand_ins.iter().chain(fleet.devices()), out) {
            self.await_devices();
        }
    }

    /// Grows the plan. Returns whether a model was among the devices that the run had not seen.
    pub fn add_devices<'a>(
        &mut self,
        devices: impl IntoIterator<Item = &'a Device>,
        out: &mut Outbox,
    ) -> bool {
        let Phase::Sweeping(sweep) = &mut self.phase else { return false };
        let known = self.models.len();
        for device in devices.into_iter().filter(|device| self.suite.scope().admits(device)) {
            if let Err(refusal) = sweep.add_device(device, out) {
                self.stopped.get_or_insert(refusal);
                break;
            }
            self.pool_visits.note(device);
            self.models.entry(model_of(device)).or_insert_with(|| device.clone());
        }
        let is_novel = self.models.len() > known;
        if is_novel {
            self.await_devices();
        }
        is_novel
    }

    /// Once it has a plan: chooses its Slurm pools, and starts the builds for them.
    pub(super) fn plan_pool_visits(&mut self, pools: &mut Pools, fleet: &Fleet, out: &mut Outbox) {
        let has_plan = matches!(self.phase, Phase::Sweeping(_) | Phase::Trying(_));
        if !has_plan || mem::replace(&mut self.pool_visits.is_planned, true) {
            return;
        }
        let platform =
            fleet.compilers().iter().filter_map(|it| Platform::of(it.system.as_ref()?)).max();
        for (name, pool) in &pools.settings.pools {
            if self.pool_visits.consider(name, pool, &self.suite)
                && let Phase::Sweeping(sweep) = &mut self.phase
            {
                sweep.build_ahead(&Device { platform, ..stand_in(pool) }, out);
            }
        }
        pools.orders.extend(self.pool_visits.unsurveyed.iter().cloned().map(Order::Survey));
    }

    pub(super) fn is_building_ahead(&self) -> bool {
        matches!(&self.phase, Phase::Sweeping(sweep) if sweep.is_building_ahead())
    }

    /// Whether a job would find nothing to run, since nothing was built and nothing can be.
    pub(super) fn lacks_builder(&self, fleet: &Fleet) -> bool {
        let Phase::Sweeping(sweep) = &self.phase else { return false };
        !self.pool_visits.stops.is_empty()
            && !sweep.is_building_ahead()
            && !sweep.has_built()
            && !fleet.has_builder()
    }

    /// The pools to survey for classes that the inventory has and the run has not met.
    pub(super) fn seek_classes(&mut self, listed: &[Device]) -> Vec<String> {
        match self.phase {
            Phase::Sweeping(_) => self.pool_visits.seek(listed, &self.suite, self.models.values()),
            _ => Vec::new(),
        }
    }

    /// Goes on with whatever the fleet has.
    pub fn stop_waiting(&mut self, fleet: &Fleet, out: &mut Outbox) {
        self.patient = false;
        self.awaited = None;
        self.try_planning(fleet, out);
    }

    /// A run that has no plan yet gets one, so that its report can say what did not run.
    pub fn stop(&mut self, reason: String, fleet: &Fleet, out: &mut Outbox) {
        self.stopped.get_or_insert(reason);
        self.stop_waiting(fleet, out);
    }

    /// Hands the run over for review, if it was stopped or has nothing left to do or wait for.
    pub fn review(&mut self, now: Time, fleet: &Fleet, out: &mut Outbox) -> Option<Review> {
        if self.stopped.is_none()
            && (out.dispatcher.has_tasks(self.key)
                || self.awaited.is_some()
                || self.pool_visits.is_open()
                || self.expects(fleet))
        {
            return None;
        }
        let mut dossier = match mem::replace(&mut self.phase, Phase::InReview) {
            Phase::Sweeping(mut sweep) => {
                sweep.release_all(out);
                self.close_sweep(sweep)
            }
            Phase::Trying(dossier) => dossier,
            idle @ (Phase::Unplanned | Phase::InReview) => {
                self.phase = idle;
                return None;
            }
        };
        let stopped = self.stopped.clone();
        let mut resources = match &mut self.inquiry {
            Some(inquiry) => {
                dossier.trials.extend(inquiry.end_round(&why_unfinished(stopped.as_deref())));
                Some(inquiry.resources())
            }
            None => self.terms.explain_budget_ms.map(|ms| {
                self.pool_visits.equip(
                    fleet.resources(ms.saturating_mul(1000)),
                    self.suite.scope(),
                    fleet,
                )
            }),
        };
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
        Some(Review { header, dossier, resources, visits: self.pool_visits.visits(), places })
    }

    /// If the run was stopped during the review, the round is left out.
    pub fn begin_round(&mut self, Next { dossier, resources, proposals }: Next, out: &mut Outbox) {
        self.phase = Phase::Trying(dossier);
        let new = || Inquiry::new(self.key, self.id.clone(), self.suite.clone(), resources);
        let inquiry = self.inquiry.get_or_insert_with(new);
        if self.stopped.is_none() {
            inquiry.begin_round(proposals, out);
        }
    }

    /// What to send to the seat that a task was leased to.
    pub fn job(&self, purpose: Purpose, device: Option<&Device>) -> Option<Job> {
        match &self.phase {
            Phase::Sweeping(sweep) => sweep.job(purpose, device),
            _ => self.inquiry.as_ref()?.job(purpose, device),
        }
    }

    /// Records a report, or says why it cannot be believed.
    pub fn accept(&mut self, answer: Answer, out: &mut Outbox) -> Result<(), String> {
        if let Report::Unusable(reason) = answer.report {
            return Err(reason);
        }
        match (&mut self.phase, &mut self.inquiry) {
            (Phase::Sweeping(sweep), _) => sweep.accept(answer, out),
            (Phase::Trying(_), Some(inquiry)) => inquiry.accept(answer, out),
            _ => Ok(()),
        }
    }

    pub fn give_up(&mut self, purpose: Purpose, reason: &Arc<str>, out: &mut Outbox) {
        match (&mut self.phase, &mut self.inquiry) {
            (Phase::Sweeping(sweep), _) => sweep.give_up(purpose, reason, out),
            (Phase::Trying(_), Some(inquiry)) => inquiry.give_up(purpose, reason, out),
            _ => {}
        }
    }

    /// How far it has come, durably or not; `None` while that cannot change.
    pub(super) fn counts(&self) -> Option<Counts> {
        match &self.phase {
            Phase::Unplanned => Some(Counts::default()),
            Phase::Sweeping(sweep) => Some(sweep.counts()),
            Phase::Trying(_) => {
                let (experiments, experiments_done) = self.inquiry.as_ref()?.counts();
                Some(Counts { experiments, experiments_done, ..self.swept })
            }
            Phase::InReview => None,
        }
    }

    /// `lost` is what its queued tasks wait for.
    pub fn progress(&self, lost: Option<String>) -> Option<Progress> {
        let Counts { builds, builds_done, cells, cells_done, experiments, experiments_done } =
            self.durable?;
        Some(Progress {
            id: self.id.to_string(),
            suite: self.suite.name.clone(),
            started_ms: self.started,
            builds,
            builds_done,
            cells,
            cells_done,
            experiments,
            experiments_done,
            waiting: self
                .pool_visits
                .status
                .clone()
                .or(lost)
                .or_else(|| self.awaited.clone().filter(|_| !self.is_building_ahead())),
        })
    }

    /// Whether, after a restart, agents that its experiments may need have still to come back.
    fn expects(&self, fleet: &Fleet) -> bool {
        let Phase::Sweeping(sweep) = &self.phase else { return false };
        self.resumed
            && self.patient
            && self.terms.explain_budget_ms.is_some()
            && !(self.models.keys().all(|model| fleet.has_model(model))
                && sweep.plan().compilers.iter().all(|id| fleet.has_compiler(id)))
    }

    fn close_sweep(&mut self, sweep: Box<Sweep>) -> Dossier {
        (self.swept, self.awaited) = (sweep.counts(), None);
        Dossier { cells: Cells::Swept(sweep), trials: Vec::new() }
    }

    fn new_sweep(&self, compilers: &[CompilerOffer]) -> Box<Sweep> {
        let planner = Planner::new(self.suite.clone(), compilers);
        Box::new(Sweep::new(self.key, self.id.clone(), self.suite.clone(), planner))
    }

    fn await_devices(&mut self) {
        if self.patient {
            let models: Vec<_> = self.models.values().cloned().collect();
            self.awaited = plan::awaited(&self.suite, &[], &models).devices;
        }
    }
}
