//! The plan and results of one run: turns cells into tasks, and reports into results.
//!
//! Only what came from outside is journalled. What follows from it (the cells of a failed build,
//! wrong arguments, twins) is worked out again after a restart.

#[cfg(test)]
mod audit;
mod checks;
mod held;
mod record;
mod settled;
mod twins;

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::Arc,
};

use archsweep_model::{
    Artifact, Body, BuildFailure, BuildId, BuildOutcome, BuildSpec, Case, CellId, CellResult,
    Device, DeviceKind, Mode, Outcome, Plan, Progress, RecorderTask, Sharing, Status, Suite, Work,
    arguments,
};
use archsweep_suite::plan::Planner;
pub use record::Recorded;

use crate::{
    Entry,
    dispatch::{Need, PoolId},
    graph::Outbox,
    sweep::twins::{Likeness, Twins},
    task::{Job, Purpose, RunKey},
};

const NEEDS_GPU: &str = "the program was built, and needs a GPU to run (or `gpu = false`)";

/// A build of the plan.
struct Build {
    spec: Arc<BuildSpec>,
    /// In the run's graph, unless the journal had its outcome.
    place: Option<u32>,
    /// With how its cells end, if it failed.
    done: Option<(BuildOutcome, Result<Artifact, Box<Outcome>>)>,
}

pub struct Sweep {
    key: RunKey,
    id: Arc<str>,
    suite: Arc<Suite>,
    planner: Planner,
    devices: Vec<Device>,
    /// By UUID.
    device_indices: HashMap<String, Vec<u32>>,
    builds: Vec<Build>,
    cells: Vec<Option<CellResult>>,
    builds_done: u64,
    cells_done: u64,
    sharing: Sharing,
    twins: Twins,
    settled: settled::Settled,
    checks: checks::Checks,
    held: BTreeMap<CellId, CellResult>,
}

impl Sweep {
    pub fn new(key: RunKey, id: Arc<str>, suite: Arc<Suite>, planner: Planner) -> Self {
        Self {
            key,
            id,
            suite,
            planner,
            devices: Vec::new(),
            device_indices: HashMap::new(),
            builds: Vec::new(),
            cells: Vec::new(),
            builds_done: 0,
            cells_done: 0,
            sharing: Sharing::default(),
            twins: Twins::default(),
            settled: <_>::default(),
            checks: checks::Checks::default(),
            held: BTreeMap::new(),
        }
    }

    pub(super) fn counts(&self) -> Progress {
        Progress {
            builds: self.builds.len() as u64,
            builds_done: self.builds_done,
            cells: self.cells.len() as u64,
            cells_done: self.cells_done,
            ..Progress::default()
        }
    }

    /// Takes a device into the run, with the cells that it adds to the plan.
    pub fn add_device(&mut self, device: &Device, out: &mut Outbox) -> Result<(), String> {
        if self.index_of(device).is_some() {
            return Ok(());
        }
        self.planner.add_device(device).map_err(|error| error.to_string())?;
        let index = self.list_device(device.clone());
        out.entries.push(Entry::DeviceJoined {
            run: self.id.clone(),
            index,
            device: device.clone(),
        });

        for build in self.builds.len()..self.plan().builds.len() {
            self.start_build(build as BuildId, out);
        }
        for cell in self.open_new_cells() {
            self.advance(cell as CellId, out);
        }
        Ok(())
    }

    /// The builds that such a device would add to the plan.
    pub fn builds_for(&self, device: &Device) -> Vec<BuildSpec> {
        let mut planner = self.planner.clone();
        // A matrix that is too large stops the run when the real device comes.
        let _ = planner.add_device(device);
        let new = self.builds.len()..planner.plan().builds.len();
        new.map(|build| planner.plan().build_spec(&self.suite, build as u32)).collect()
    }

    pub fn job(&self, cell: CellId, device: Option<&Device>) -> Option<Job> {
        let (case, (build, artifact)) = (self.case_of(cell), self.artifact_of(cell)?);
        let built = (&*self.builds[build as usize].spec, artifact);
        Job::run(
            case,
            built,
            (None, case.matrix.repeats, Mode::default()),
            case.kernel_checks().map(|_| RecorderTask::Digest),
            Some(device?),
        )
    }

    /// Ends a cell and its twins. With no device, it was given up on.
    pub fn end_cell(
        &mut self,
        cell: CellId,
        device: Option<&Device>,
        outcome: Outcome,
        out: &mut Outbox,
    ) {
        let result = self.result(device, outcome);
        if device.is_none() {
            for follower in self.twins.followers.remove(&cell).unwrap_or_default() {
                self.finish_cell(follower, result.clone(), out);
            }
        }
        self.finish_cell(cell, result, out);
    }

    pub fn plan(&self) -> &Plan {
        self.planner.plan()
    }

    fn result(&mut self, device: Option<&Device>, mut outcome: Outcome) -> CellResult {
        self.sharing.outcome(&mut outcome);
        let device = device.and_then(|it| self.index_of(it));
        CellResult { outcome, device, same_as: None }
    }

    fn case_of(&self, cell: CellId) -> &Case {
        &self.suite.cases[self.plan().cells[cell as usize].case as usize]
    }

    fn artifact_of(&self, cell: CellId) -> Option<(BuildId, &Artifact)> {
        let Work::Build(build) = self.plan().cells[cell as usize].work else { return None };
        Some((build, self.builds[build as usize].done.as_ref()?.1.as_ref().ok()?))
    }

    /// A device that comes back with another driver, host name or pool is listed anew.
    fn index_of(&self, device: &Device) -> Option<u32> {
        self.device_indices.get(&device.uuid)?.iter().copied().rfind(|&index| {
            let Device { class, host, details, .. } = &self.devices[index as usize];
            (class, host, &details.pool) == (&device.class, &device.host, &device.details.pool)
        })
    }

    fn list_device(&mut self, device: Device) -> u32 {
        let index = self.devices.len() as u32;
        self.device_indices.entry(device.uuid.clone()).or_default().push(index);
        self.devices.push(device);
        index
    }

    fn open_new_cells(&mut self) -> Range<CellId> {
        let new = self.cells.len() as CellId..self.plan().cells.len() as CellId;
        self.cells.resize(new.end as usize, None);
        new.clone().for_each(|cell| self.settled.open(self.planner.plan(), cell));
        new
    }

    fn start_build(&mut self, build: BuildId, out: &mut Outbox) {
        let place = out.build(self.key, self.plan().build_spec(&self.suite, build));
        let spec = out.graph(self.key).builds[place as usize].spec.clone();
        self.builds.push(Build { spec, place: Some(place), done: None });
    }

    fn finish_build(&mut self, build: BuildId, outcome: BuildOutcome) {
        let ending = |it: BuildFailure| Outcome::without_output(it.status, it.message).into();
        let for_cells = outcome.result.clone().map_err(ending);
        self.builds[build as usize].done = Some((outcome, for_cells));
        self.builds_done += 1;
    }

    /// Takes an unfinished cell as far as it can go without an agent.
    pub fn advance(&mut self, cell: CellId, out: &mut Outbox) {
        let build = match &self.plan().cells[cell as usize].work {
            &Work::Build(build) => build,
            Work::Impossible { status, reason } => {
                let ending = Outcome::without_output(*status, reason.clone());
                return self.settle_unlaunched(cell, ending);
            }
        };
        if let Build { place: Some(place), done: None, .. } = self.builds[build as usize] {
            let Some(outcome) = out.graph(self.key).after(place, Purpose::Cell(cell)) else {
                return;
            };
            self.finish_build(build, outcome.clone());
            out.entries.push(Entry::Built { run: self.id.clone(), build, outcome });
        }
        let ending = match (&self.builds[build as usize].done, self.refusal(cell)) {
            (Some((_, Err(failure))), _) => Outcome::clone(failure),
            (_, Some(refusal)) => refusal,
            _ if self.suite.is_inspection() => Outcome::ok(Vec::new()),
            _ => return self.launch(cell, out),
        };
        self.settle_unlaunched(cell, ending);
    }

    fn settle_unlaunched(&mut self, cell: CellId, ending: Outcome) {
        let result = self.result(None, ending);
        self.settle(cell, result);
    }

    /// How a cell ends whose artifact is ready and must not be run.
    fn refusal(&self, cell: CellId) -> Option<Outcome> {
        let (case, (build, artifact)) = (self.case_of(cell), self.artifact_of(cell)?);
        let program = match &case.body {
            Body::Program(program) => program,
            Body::Kernel(kernel) => {
                let mistake = arguments::check(&kernel.launch, artifact.kernel()?).err()?;
                let reason = format!("{}: {mistake}", case.origin);
                return Some(Outcome::without_output(Status::LaunchFailed, reason));
            }
        };
        let plan = self.plan();
        let class = &plan.classes[plan.cells[cell as usize].class as usize];
        let spec = &self.builds[build as usize].spec;
        let shortfall = artifact.package()?.shortfall(spec, class.compute_capability);
        let lacks_gpu = program.invocation.gpu && class.kind == DeviceKind::Reference;
        let reason = shortfall.or_else(|| lacks_gpu.then(|| NEEDS_GPU.to_owned()))?;
        Some(Outcome::without_output(Status::NotRun, reason))
    }

    /// Queues a cell whose artifact is ready, unless a twin runs or ran in its place.
    fn launch(&mut self, cell: CellId, out: &mut Outbox) {
        let Some((likeness, pool)) = self.likeness(cell, out) else { return };
        self.check(cell, out);
        let leader = self.twins.leaders(pool).get(&likeness).copied();
        match leader.map(|leader| (leader, &self.cells[leader as usize])) {
            Some((leader, None)) => self.twins.followers.entry(leader).or_default().push(cell),
            Some((leader, Some(result))) if result.device.is_some() => {
                self.settle(cell, CellResult { same_as: Some(leader), ..result.clone() });
            }
            // A leader that was given up on answers for nobody: its class may be back by now.
            Some((_, Some(_))) | None => {
                self.twins.leaders(pool).insert(likeness, cell);
                out.queue(self.key, Purpose::Cell(cell), pool);
            }
        }
    }

    fn likeness(&mut self, cell: CellId, out: &mut Outbox) -> Option<(Likeness, PoolId)> {
        let (build, artifact) = self.artifact_of(cell).map(|(build, it)| (build, it.clone()))?;
        let plan = self.planner.plan();
        let planned = &plan.cells[cell as usize];
        let class = plan.classes[planned.class as usize].clone();
        let kind = class.kind;
        let need = match planned.uuid() {
            Some(uuid) => Need::Device(class, uuid.to_owned()),
            None => Need::Class(class),
        };
        let members = self.devices.iter().filter(|device| plan.accepts(cell, device));
        let need = need.running(plan.builds[build as usize].platform, members);
        let scope = planned.within.as_deref().unwrap_or(self.suite.scope());
        let pool = out.dispatcher.pool_within(need, scope);
        let case = (planned.case, &self.suite.cases[planned.case as usize]);
        Some((self.twins.likeness((build, &artifact), case, kind), pool))
    }

    fn finish_cell(&mut self, cell: CellId, result: CellResult, out: &mut Outbox) {
        for follower in self.twins.followers.remove(&cell).unwrap_or_default() {
            self.settle(follower, CellResult { same_as: Some(cell), ..result.clone() });
        }
        self.settle(cell, result.clone());
        out.entries.push(Entry::Finished { run: self.id.clone(), cell, result });
    }

    fn settle(&mut self, cell: CellId, result: CellResult) {
        self.cells[cell as usize] = Some(result);
        self.cells_done += 1;
        self.settled.close(self.planner.plan(), cell);
    }
}
