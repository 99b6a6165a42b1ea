//! The life of one run: waiting for compilers, sweeping, then reviews and rounds of experiments in
//! turn until a review seals it.

mod rounds;
mod tasks;

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    sync::Arc,
};

use archsweep_model::{CompilerOffer, Device, Memo, Platform, Progress, Suite, Time};
use archsweep_slurm::pools::{Order, Pools};
use archsweep_suite::plan::{
    Planner, {self},
};

use crate::{
    Entry,
    experiments::{
        Experiments, {self},
    },
    fleet::{Fleet, Model, model_of},
    graph::Outbox,
    pool_visits::{PoolVisits, stand_in},
    review::{Cells, RunResults},
    sweep::{Recorded, Sweep},
    task::RunKey,
};

enum Phase {
    /// Planning fixes the toolkits, so it waits for those that the suite needs.
    Unplanned,
    Sweeping(Box<Sweep>),
    Swept,
}

pub struct LiveRun {
    key: RunKey,
    pub id: Arc<str>,
    pub(crate) suite: Arc<Suite>,
    pub(crate) pool_visits: PoolVisits,
    started: Time,
    phase: Phase,
    /// Whether another thread is reviewing it.
    is_in_review: bool,
    /// What the last review knew, while its round of experiments is under way.
    known: Option<RunResults>,
    early_reviews: u32,
    memo: Arc<Memo>,
    /// The unfinished builds for devices that have yet to come.
    ahead: BTreeSet<u32>,
    has_built: bool,
    /// The sweep's counts, once it is over.
    swept: Progress,
    pub(crate) experiments: Experiments,
    resumed: bool,
    /// Whether it still waits for what its suite names and the fleet has not offered.
    patient: bool,
    awaited: Option<String>,
    /// One of each model of device that the run has seen.
    models: BTreeMap<Model, Device>,
    /// Why it must end early.
    stopped: Option<String>,
    /// `None` until the submission is durable.
    pub(crate) durable: Option<Progress>,
}

impl LiveRun {
    pub fn new(key: RunKey, id: Arc<str>, suite: Arc<Suite>, started: Time) -> Self {
        Self {
            experiments: Experiments::new(key, id.clone(), suite.clone()),
            key,
            id,
            suite,
            pool_visits: PoolVisits::default(),
            started,
            is_in_review: false,
            known: None,
            early_reviews: 0,
            memo: Arc::default(),
            ahead: BTreeSet::new(),
            has_built: false,
            phase: Phase::Unplanned,
            swept: Progress::default(),
            resumed: false,
            patient: true,
            awaited: None,
            models: BTreeMap::new(),
            stopped: None,
            durable: None,
        }
    }

    pub fn sweep(&self) -> Option<&Sweep> {
        match &self.phase {
            Phase::Sweeping(sweep) => Some(sweep),
            Phase::Unplanned | Phase::Swept => None,
        }
    }

    pub fn sweep_mut(&mut self) -> Option<&mut Sweep> {
        match &mut self.phase {
            Phase::Sweeping(sweep) => Some(sweep),
            Phase::Unplanned | Phase::Swept => None,
        }
    }

    pub fn restore(
        &mut self,
        compilers: &[CompilerOffer],
        recorded: Recorded,
        experiments: experiments::Recorded,
        out: &mut Outbox,
    ) -> Result<(), String> {
        self.resumed = true;
        recorded.devices.iter().for_each(|device| self.pool_visits.note(device));
        self.models = recorded.devices.iter().map(|it| (model_of(it), it.clone())).collect();
        let mut sweep = self.new_sweep(compilers);
        sweep.restore(recorded, out)?;
        self.has_built = sweep.counts().builds_done > 0;
        if experiments.resources.is_none() {
            self.phase = Phase::Sweeping(sweep);
            self.await_devices();
            return Ok(());
        }
        if out.dispatcher.has_tasks(self.key) {
            return Err("it has experiments and unfinished cells".to_owned());
        }
        let trials = self.experiments.restore(experiments, out)?;
        self.known = Some(RunResults { trials, ..self.close_sweep(sweep) });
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
    pub(crate) fn plan_pool_visits(&mut self, pools: &mut Pools, fleet: &Fleet, out: &mut Outbox) {
        let has_plan = !matches!(self.phase, Phase::Unplanned);
        if !has_plan || mem::replace(&mut self.pool_visits.is_planned, true) {
            return;
        }
        let platform =
            fleet.compilers().iter().filter_map(|it| Platform::of(it.system.as_ref()?)).max();
        for (name, pool) in &pools.settings.pools {
            if self.pool_visits.consider(name, pool, &self.suite)
                && let Phase::Sweeping(sweep) = &mut self.phase
            {
                // So that no allocation waits for a compiler.
                for spec in sweep.builds_for(&Device { platform, ..stand_in(pool) }) {
                    let place = out.build(self.key, spec);
                    let is_open = out.graph(self.key).builds[place as usize].outcome.is_none();
                    self.ahead.extend(is_open.then_some(place));
                }
            }
        }
        pools.orders.extend(self.pool_visits.unsurveyed.iter().cloned().map(Order::Survey));
    }

    pub(crate) fn is_building_ahead(&self) -> bool {
        !self.ahead.is_empty()
    }

    /// Whether a job would find nothing to run, since nothing was built and nothing can be.
    pub(crate) fn lacks_builder(&self, fleet: &Fleet) -> bool {
        self.sweep().is_some()
            && !self.pool_visits.stops.is_empty()
            && !self.is_building_ahead()
            && !self.has_built
            && !fleet.has_builder()
    }

    /// The pools to survey for classes that the inventory has and the run has not met.
    pub(crate) fn seek_classes(&mut self, listed: &[Device]) -> Vec<String> {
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

    /// How far it has come, durably or not; `None` while that cannot change.
    pub(crate) fn counts(&self) -> Option<Progress> {
        match &self.phase {
            Phase::Unplanned => Some(Progress::default()),
            Phase::Sweeping(sweep) => Some(sweep.counts()),
            Phase::Swept if self.is_in_review => None,
            Phase::Swept => {
                let (experiments, experiments_done) = self.experiments.counts();
                Some(Progress { experiments, experiments_done, ..self.swept.clone() })
            }
        }
    }

    /// `lost` is what its queued tasks wait for.
    pub fn progress(&self, lost: Option<String>) -> Option<Progress> {
        Some(Progress {
            id: self.id.to_string(),
            suite: self.suite.name.clone(),
            started_ms: self.started,
            waiting: self
                .pool_visits
                .status
                .clone()
                .or(lost)
                .or_else(|| self.awaited.clone().filter(|_| !self.is_building_ahead())),
            ..self.durable.clone()?
        })
    }

    /// Whether, after a restart, agents that its experiments may need have still to come back.
    fn expects(&self, fleet: &Fleet) -> bool {
        let Phase::Sweeping(sweep) = &self.phase else { return false };
        self.resumed
            && self.patient
            && self.suite.request.explain_budget_ms.is_some()
            && !(self.models.keys().all(|model| fleet.has_model(model))
                && sweep.plan().compilers.iter().all(|id| fleet.has_compiler(id)))
    }

    fn close_sweep(&mut self, sweep: Box<Sweep>) -> RunResults {
        (self.phase, self.swept, self.awaited) = (Phase::Swept, sweep.counts(), None);
        RunResults { cells: Cells::Swept(sweep), trials: Vec::new(), is_early: false }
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
