//! The plan and results of one run: turns cells into tasks, and reports into results.
//!
//! Only what came from outside is journalled. What follows from it (the cells of a failed build,
//! wrong arguments, twins) is worked out again after a restart.

mod ahead;
#[cfg(test)]
mod audit;
mod checks;
mod held;
mod record;
mod twins;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use archsweep_model::{
    arguments,
    build::{Artifact, BuildFailure, BuildOutcome},
    execute::{Execution, Outcome, Status},
    fleet::{Device, DeviceKind},
    plan::{BuildId, CellId, Plan, Work},
    program_run::ProgramExecution,
    run::CellResult,
    suite::{Body, Case, Suite},
};
use archsweep_suite::plan::Planner;
pub use record::Recorded;

use crate::{
    Entry, Job, Report, RunKey,
    dispatch::{Dispatcher, Need, PoolId, Task},
    events::Counts,
    fit,
    sweep::twins::{Likeness, Twins},
};

const NEEDS_GPU: &str = "the program was built, and needs a GPU to run (or `gpu = false`)";

/// Why a run wants a task done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Build(BuildId),
    Cell(CellId),
    /// A build for a device that has yet to come.
    Ahead(u32),
    /// A look for hazards in what GPUs run.
    Check(u32),
    /// A build that names source lines, for a check that saw a hazard.
    Lines(u32),
    /// By the position in its round of the first trial that needs it.
    TrialBuild(u32),
    /// By its position in its round.
    Trial(u32),
}

/// What came of a task, and on which device.
pub struct Answer<'a> {
    pub purpose: Purpose,
    pub device: Option<&'a Device>,
    pub report: Report,
}

/// Where a sweep puts new tasks and journal entries.
#[derive(Default)]
pub struct Outbox {
    pub dispatcher: Dispatcher,
    pub entries: Vec<Entry>,
}

enum Build {
    /// With the cells that wait for it.
    Pending(Vec<CellId>),
    /// With how its cells end, if it failed.
    Done(BuildOutcome, Result<Arc<Artifact>, Box<Outcome>>),
}

pub struct Sweep {
    key: RunKey,
    id: Arc<str>,
    suite: Arc<Suite>,
    planner: Planner,
    devices: Vec<Device>,
    device_indices: HashMap<DeviceKey, u32>,
    builds: Vec<Build>,
    cells: Vec<Option<CellResult>>,
    builds_done: u64,
    cells_done: u64,
    twins: Twins,
    ahead: ahead::Ahead,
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
            twins: Twins::default(),
            ahead: ahead::Ahead::default(),
            checks: checks::Checks::default(),
            held: BTreeMap::new(),
        }
    }

    pub(super) fn counts(&self) -> Counts {
        Counts {
            builds: self.builds.len() as u64,
            builds_done: self.builds_done,
            cells: self.cells.len() as u64,
            cells_done: self.cells_done,
            ..Counts::default()
        }
    }

    /// Takes a device into the run, with the cells that it adds to the plan.
    pub fn add_device(&mut self, device: &Device, out: &mut Outbox) -> Result<(), String> {
        if self.device_indices.contains_key(&device_key(device)) {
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
        for cell in self.cells.len()..self.plan().cells.len() {
            self.cells.push(None);
            self.advance(cell as CellId, out);
        }
        Ok(())
    }

    /// What to send to the builder or device that a task was leased to.
    pub fn job(&self, purpose: Purpose, device: Option<&Device>) -> Option<Job> {
        let to_build = |spec| Some(Job::Build { run: self.id.clone(), spec });
        match purpose {
            Purpose::Build(build) => to_build(self.plan().build_spec(&self.suite, build)),
            Purpose::Ahead(at) => to_build(self.ahead.specs[at as usize].clone()),
            Purpose::Cell(cell) => {
                let case = self.case_of(cell);
                let (build, artifact) = self.artifact_of(cell).map(|it| (it.0, it.1.clone()))?;
                let (device, repeats) = (device?.uuid.clone(), case.matrix.repeats);
                Some(match &case.body {
                    Body::Kernel(kernel) => {
                        let (launch, mode) = (kernel.launch.clone(), <_>::default());
                        let execution = Execution { artifact, launch, repeats, mode };
                        Job::Execute { device, execution }
                    }
                    Body::Program(program) => {
                        let execution = Box::new(ProgramExecution {
                            build: self.plan().build_spec(&self.suite, build),
                            artifact,
                            invocation: program.invocation.clone(),
                            repeats,
                            sanitizer: None,
                        });
                        Job::Run { device, execution }
                    }
                })
            }
            Purpose::Check(at) => self.check_job(at),
            Purpose::Lines(at) => self.lined_spec(at).and_then(to_build),
            Purpose::TrialBuild(_) | Purpose::Trial(_) => None,
        }
    }

    /// Records a report, or says why it cannot be believed.
    pub fn accept(&mut self, answer: Answer, out: &mut Outbox) -> Result<(), String> {
        let Answer { purpose, device, report } = answer;
        match (purpose, report) {
            (Purpose::Build(build), Report::Built(outcome)) => {
                fit::build(&outcome, &self.plan().build_spec(&self.suite, build))?;
                self.finish_build(build, outcome, out);
            }
            (Purpose::Ahead(at), Report::Built(outcome)) => {
                fit::build(&outcome, &self.ahead.specs[at as usize])?;
                self.ahead.finish(at, Some(outcome));
            }
            (Purpose::Cell(cell), Report::Ran(outcome, sizes)) => {
                let result = self.believe(cell, device, outcome, &sizes)?;
                self.finish_cell(cell, result, out);
            }
            (Purpose::Check(at), Report::Ran(outcome, _)) => self.accept_check(at, outcome, out),
            (Purpose::Lines(at), Report::Built(outcome)) => {
                fit::build(&outcome, &self.lined_spec(at).ok_or(fit::OTHER_KIND)?)?;
                self.accept_lines(at, outcome, out);
            }
            _ => return Err(fit::OTHER_KIND.to_owned()),
        }
        Ok(())
    }

    /// Ends as `not_run` all the cells that depend on a task.
    pub fn give_up(&mut self, purpose: Purpose, reason: &Arc<str>, out: &mut Outbox) {
        match purpose {
            Purpose::Build(build) => {
                let failure = BuildFailure::new(Status::NotRun, reason.to_string());
                self.finish_build(build, BuildOutcome { result: Err(failure), cached: false }, out);
            }
            Purpose::Cell(cell) => {
                let result = unlaunched(Outcome::without_output(Status::NotRun, reason.clone()));
                for follower in self.twins.followers.remove(&cell).unwrap_or_default() {
                    self.finish_cell(follower, result.clone(), out);
                }
                self.finish_cell(cell, result, out);
            }
            Purpose::Ahead(at) => self.ahead.finish(at, None),
            Purpose::Check(at) | Purpose::Lines(at) => self.lose_check(at, reason, out),
            Purpose::TrialBuild(_) | Purpose::Trial(_) => {}
        }
    }

    pub fn plan(&self) -> &Plan {
        self.planner.plan()
    }

    /// The cell's result, if the outcome fits its case.
    fn believe(
        &self,
        cell: CellId,
        device: Option<&Device>,
        outcome: Outcome,
        sizes: &[u64],
    ) -> Result<CellResult, String> {
        let case = self.case_of(cell);
        match &case.body {
            Body::Kernel(kernel) => {
                fit::execution(&outcome, sizes, &kernel.launch, case.matrix.repeats)?;
            }
            Body::Program(program) => fit::program(&outcome, sizes, &program.invocation)?,
        }
        let device = device.and_then(|it| self.device_indices.get(&device_key(it))).copied();
        Ok(CellResult { outcome, device, same_as: None })
    }

    fn case_of(&self, cell: CellId) -> &Case {
        &self.suite.cases[self.plan().cells[cell as usize].case as usize]
    }

    fn artifact_of(&self, cell: CellId) -> Option<(BuildId, &Arc<Artifact>)> {
        let Work::Build(build) = self.plan().cells[cell as usize].work else { return None };
        match &self.builds[build as usize] {
            Build::Done(_, Ok(artifact)) => Some((build, artifact)),
            Build::Done(_, Err(_)) | Build::Pending(_) => None,
        }
    }

    fn list_device(&mut self, device: Device) -> u32 {
        let index = self.devices.len() as u32;
        self.device_indices.insert(device_key(&device), index);
        self.devices.push(device);
        index
    }

    fn task(&self, purpose: Purpose, pool: PoolId) -> Task {
        Task { run: self.key, purpose, pool, failed_attempts: 0 }
    }

    fn start_build(&mut self, build: BuildId, out: &mut Outbox) {
        let spec = self.plan().build_spec(&self.suite, build);
        self.builds.push(Build::Pending(Vec::new()));
        if let Some(outcome) = self.ahead.outcome(&spec) {
            return self.finish_build(build, outcome, out);
        }
        let pool = out.dispatcher.pool(Need::of_build(&spec));
        out.dispatcher.enqueue(self.task(Purpose::Build(build), pool));
    }

    fn finish_build(&mut self, build: BuildId, outcome: BuildOutcome, out: &mut Outbox) {
        out.entries.push(Entry::Built { run: self.id.clone(), build, outcome: outcome.clone() });
        self.builds_done += 1;
        let before = std::mem::replace(&mut self.builds[build as usize], Build::done(outcome));
        if let Build::Pending(cells) = before {
            cells.into_iter().for_each(|cell| self.advance(cell, out));
        }
    }

    /// Takes an unfinished cell as far as it can go without an agent.
    fn advance(&mut self, cell: CellId, out: &mut Outbox) {
        let ending = match &self.planner.plan().cells[cell as usize].work {
            Work::Impossible { status, reason } => Outcome::without_output(*status, reason.clone()),
            Work::Build(build) => match &mut self.builds[*build as usize] {
                Build::Pending(waiting) => return waiting.push(cell),
                Build::Done(_, Err(failure)) => Outcome::clone(failure),
                Build::Done(_, Ok(_)) => match self.refusal(cell) {
                    None if self.case_of(cell).matrix.build_only => Outcome::ok(Vec::new()),
                    None => return self.launch(cell, out),
                    Some(refusal) => refusal,
                },
            },
        };
        self.settle(cell, unlaunched(ending));
    }

    /// How a cell ends whose artifact is ready and must not be run.
    fn refusal(&self, cell: CellId) -> Option<Outcome> {
        let (case, (build, artifact)) = (self.case_of(cell), self.artifact_of(cell)?);
        let program = match &case.body {
            Body::Program(program) => program,
            Body::Kernel(kernel) => {
                let mistake = arguments::check(&kernel.launch, artifact).err()?;
                let reason = format!("{}: {mistake}", case.origin);
                return Some(Outcome::without_output(Status::LaunchFailed, reason));
            }
        };
        let plan = self.plan();
        let class = &plan.classes[plan.cells[cell as usize].class as usize];
        let spec = plan.build_spec(&self.suite, build);
        let shortfall = artifact.package.as_ref()?.shortfall(&spec, class.compute_capability);
        let lacks_gpu = program.invocation.gpu && class.kind == DeviceKind::Reference;
        let reason = shortfall.or_else(|| lacks_gpu.then(|| NEEDS_GPU.to_owned()))?;
        Some(Outcome::without_output(Status::NotRun, reason))
    }

    /// Queues a cell whose artifact is ready, unless a twin runs or ran in its place.
    fn launch(&mut self, cell: CellId, out: &mut Outbox) {
        let Some((likeness, pool)) = self.likeness(cell, out) else { return };
        self.check(cell, out);
        let leader = self.twins.leaders.get(&likeness).copied();
        match leader.map(|leader| (leader, &self.cells[leader as usize])) {
            Some((leader, None)) => self.twins.followers.entry(leader).or_default().push(cell),
            Some((leader, Some(result))) if result.device.is_some() => {
                self.settle(cell, CellResult { same_as: Some(leader), ..result.clone() });
            }
            // A leader that was given up on answers for nobody: its class may be back by now.
            Some((_, Some(_))) | None => {
                self.twins.leaders.insert(likeness, cell);
                out.dispatcher.enqueue(self.task(Purpose::Cell(cell), pool));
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
        Some((self.twins.likeness((build, &artifact), case, (pool, kind)), pool))
    }

    fn finish_cell(&mut self, cell: CellId, result: CellResult, out: &mut Outbox) {
        for follower in self.twins.followers.remove(&cell).unwrap_or_default() {
            self.settle(follower, CellResult { same_as: Some(cell), ..result.clone() });
        }
        // The copy stays, since it has none of the spare capacity that decoding leaves.
        self.settle(cell, result.clone());
        out.entries.push(Entry::Finished { run: self.id.clone(), cell, result });
    }

    fn settle(&mut self, cell: CellId, result: CellResult) {
        self.cells[cell as usize] = Some(result);
        self.cells_done += 1;
    }
}

impl Build {
    fn done(outcome: BuildOutcome) -> Self {
        let for_cells = match &outcome.result {
            Ok(artifact) => Ok(artifact.clone()),
            Err(failure) => {
                Err(Outcome::without_output(failure.status, failure.message.as_str()).into())
            }
        };
        Self::Done(outcome, for_cells)
    }
}

/// A device that comes back with another driver, host name or pool is listed anew.
type DeviceKey = (Need, String, Option<String>);

fn device_key(Device { class, uuid, host, details, .. }: &Device) -> DeviceKey {
    (Need::Device(class.clone(), uuid.clone()), host.clone(), details.pool.clone())
}

fn unlaunched(outcome: Outcome) -> CellResult {
    CellResult { outcome, device: None, same_as: None }
}
