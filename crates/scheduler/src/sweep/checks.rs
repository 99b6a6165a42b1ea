//! Has the reference executor look for hazards in what the GPUs run, while they run it.
//!
//! Cells with equal instructions and an equal launch share one check, and a reference cell that is
//! like them makes it needless. A check that sees a hazard is done again on a build that names its
//! source lines.

use std::{collections::HashMap, sync::Arc};

use archsweep_model::{
    Artifact, BuildOutcome, BuildSpec, CellId, CellResult, Check, DeviceClass, DeviceKind, Digest,
    Execution, Hazard, KernelArtifact, KernelRun, Mode, Outcome, Ran, Sharing, SourceKind, Sources,
    Status, Unchecked,
};
use archsweep_proto::messages::CPU;

use super::{
    Job, Need, Sweep,
    twins::{Names, Numbering},
};
use crate::{Entry, graph::Outbox, task::Purpose};

const LINES: &str = "-lineinfo";

/// Equal for cells of which the executor would make the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    code: u32,
    launch: u32,
    keeps_warps_in_step: bool,
}

#[derive(Default)]
pub struct Checks {
    /// The sources count, since equal instructions can come from lines of different files.
    codes: Numbering<(Vec<Digest>, Names, Arc<Sources>)>,
    places: HashMap<Key, u32>,
    all: Vec<Shared>,
    /// By cell, for those of GPUs: a place in `all`.
    of_cell: Vec<Option<u32>>,
    /// Set when no more may start, as experiments have begun.
    pub is_closed: bool,
}

/// The check of the cells with one key.
struct Shared {
    /// The first of them, whose build is used.
    cell: CellId,
    /// One that runs the whole launch on a reference device.
    reference: Option<CellId>,
    /// The best that is known so far.
    check: Option<Arc<Check>>,
    /// The same build with source lines.
    lined: Option<Arc<KernelArtifact>>,
    has_task: bool,
}

impl Sweep {
    /// Sees to the check of a cell that is about to run, or has run.
    pub(super) fn check(&mut self, cell: CellId, out: &mut Outbox) {
        // A hunt's client has run each kernel on the executor already.
        if self.suite.is_search() {
            return;
        }
        let Some(at) = self.shared_check(cell) else { return };
        if self.class_of(cell).kind == DeviceKind::Reference {
            self.checks.all[at as usize].reference.get_or_insert(cell);
            return;
        }
        let has_ptx = self.kernel_of(cell).is_some_and(|it| !it.runnable_ptx().is_empty());
        let Checks { all, of_cell, is_closed, .. } = &mut self.checks;
        of_cell.resize(self.cells.len(), None);
        of_cell[cell as usize] = Some(at);
        let shared = &mut all[at as usize];
        if !has_ptx {
            shared.check.get_or_insert_with(|| Check::without(Unchecked::NoPtx).into());
        } else if shared.check.is_none()
            && shared.reference.is_none()
            && !shared.has_task
            && !*is_closed
        {
            shared.has_task = true;
            self.queue_check(at, out);
        }
    }

    pub(super) fn restore_check(&mut self, cell: CellId, check: Arc<Check>) -> Option<()> {
        self.plan().cells.get(cell as usize)?;
        let at = self.shared_check(cell)?;
        self.checks.all[at as usize].check = Some(check);
        Some(())
    }

    pub fn check_job(&self, at: u32) -> Option<Job> {
        let Shared { cell, lined, .. } = &self.checks.all[at as usize];
        let execution = Execution {
            artifact: lined.as_ref().unwrap_or(self.kernel_of(*cell)?).clone(),
            launch: self.case_of(*cell).kernel()?.launch.clone(),
            repeats: 1,
            mode: Mode { check: Some(self.class_of(*cell).compute_capability), ..Mode::default() },
        };
        Some(Job::Execute { device: CPU.to_owned(), execution })
    }

    /// `None` where no flag could add source lines.
    fn lined_spec(&self, at: u32) -> Option<BuildSpec> {
        let (build, _) = self.artifact_of(self.checks.all[at as usize].cell)?;
        let mut spec = self.plan().build_spec(&self.suite, build);
        if spec.sources.kind() != SourceKind::Cuda || spec.flags.iter().any(|it| it == LINES) {
            return None;
        }
        spec.flags.push(LINES.to_owned());
        Some(spec)
    }

    pub fn accept_check(&mut self, at: u32, outcome: Outcome, out: &mut Outbox) {
        let Some(check) = outcome.kernel().check.clone() else {
            let reason = outcome.reason.as_deref().unwrap_or("the agent's answer had no check");
            return self.lose_check(at, reason, out);
        };
        let shared = &mut self.checks.all[at as usize];
        let is_first = shared.check.is_none();
        let lacks_lines = check.grave().any(|it| it.line.is_none());
        // A second run is only for the lines, and never takes a hazard back.
        let is_kept = |old: &Hazard| check.grave().any(|new| new.kind == old.kind);
        if shared.check.iter().flat_map(|it| it.grave()).all(is_kept) {
            shared.check = Some(check);
        }
        match (is_first && lacks_lines).then(|| self.lined_spec(at)).flatten() {
            Some(spec) => {
                let place = out.build(self.key, spec);
                if let Some(outcome) = out.graph(self.key).after(place, Purpose::Check(at)) {
                    self.accept_lines(at, &outcome, out);
                }
            }
            None => self.end_check(at, out),
        }
    }

    pub fn accept_lines(&mut self, at: u32, outcome: &BuildOutcome, out: &mut Outbox) {
        let Ok(Artifact::Kernel(artifact)) = &outcome.result else {
            return self.end_check(at, out);
        };
        self.checks.all[at as usize].lined = Some(artifact.clone());
        self.queue_check(at, out);
    }

    /// What is known by now stands. If that is nothing, the check is lost for this reason.
    fn lose_check(&mut self, at: u32, reason: &str, out: &mut Outbox) {
        self.checks.all[at as usize].check.get_or_insert_with(|| Check::lost(reason).into());
        self.end_check(at, out);
    }

    fn end_check(&mut self, at: u32, out: &mut Outbox) {
        let shared = &mut self.checks.all[at as usize];
        (shared.has_task, shared.lined) = (false, None);
        let entry = |check| Entry::Checked { run: self.id.clone(), cell: shared.cell, check };
        out.entries.extend(shared.check.clone().map(entry));
    }

    /// `None` unless the cell is a kernel's, and is built.
    fn shared_check(&mut self, cell: CellId) -> Option<u32> {
        let (build, artifact) = (self.artifact_of(cell)?.0, self.kernel_of(cell)?.clone());
        let capability = self.class_of(cell).compute_capability;
        let planned = &self.planner.plan().cells[cell as usize];
        let kernel = self.suite.cases[planned.case as usize].kernel()?;
        let Checks { codes, places, all, .. } = &mut self.checks;
        let code = codes.number(build, || {
            let ptx =
                artifact.code.ptx.map_or_else(|| artifact.runnable_ptx().to_vec(), |it| vec![it]);
            let (name, symbols) = (artifact.lowered_name.clone(), artifact.lowered_symbols.clone());
            (ptx, (name, symbols), kernel.sources.clone())
        });
        let key = Key {
            code,
            launch: self.twins.launch(planned.case, &kernel.launch),
            keeps_warps_in_step: capability.keeps_warps_in_step(),
        };
        Some(*places.entry(key).or_insert_with(|| {
            all.push(Shared { cell, reference: None, check: None, lined: None, has_task: false });
            all.len() as u32 - 1
        }))
    }

    fn class_of(&self, cell: CellId) -> &DeviceClass {
        &self.plan().classes[self.plan().cells[cell as usize].class as usize]
    }

    fn kernel_of(&self, cell: CellId) -> Option<&Arc<KernelArtifact>> {
        self.artifact_of(cell)?.1.kernel()
    }

    fn queue_check(&self, at: u32, out: &mut Outbox) {
        let pool = out.dispatcher.pool(Need::Cpu);
        out.queue(self.key, Purpose::Check(at), pool);
    }
}

impl Checks {
    /// Gives each cell that a GPU ran its check. Those that have none are lost for this reason.
    pub fn attach(self, cells: &mut [CellResult], reason: &str) {
        let best = |shared: Shared| {
            let reference = shared.reference.map(|cell| &cells[cell as usize]);
            let whole = reference.filter(|it| it.outcome.is_watched()).map(as_check);
            let check = whole.or(shared.check).or_else(|| reference.map(as_check));
            check.unwrap_or_else(|| Check::lost(reason).into())
        };
        let checks = Vec::from_iter(self.all.into_iter().map(best));
        let mut sharing = Sharing::default();
        for (CellResult { outcome, .. }, at) in cells.iter_mut().zip(self.of_cell) {
            let Some(at) = at.filter(|_| outcome.status.was_launched()) else { continue };
            let check = Some(checks[at as usize].clone());
            let run = sharing.run(&KernelRun { check, ..outcome.kernel().clone() });
            outcome.ran = Ran::Kernel(run, outcome.usage());
        }
    }

    /// What the cell's own check saw. `None` while that is under way.
    pub fn of(&self, cell: CellId) -> Option<Option<Arc<Check>>> {
        let shared =
            self.of_cell.get(cell as usize).copied().flatten().map(|at| &self.all[at as usize]);
        shared.map_or(Some(None), |it| (!it.has_task).then(|| it.check.clone()))
    }

    /// Whether each check waits for a task.
    #[cfg(test)]
    pub fn tasks(&self) -> Vec<u32> {
        self.all.iter().map(|it| it.has_task.into()).collect()
    }
}

fn as_check(CellResult { outcome, device, .. }: &CellResult) -> Arc<Check> {
    let reason = outcome.reason.as_deref().unwrap_or_default().to_owned();
    let unchecked = match (outcome.status, device) {
        (Status::Ok, _) => outcome.kernel().check.as_ref().and_then(|it| it.unchecked.clone()),
        (_, Some(_)) => Some(Unchecked::Executor { reason }),
        (_, None) => Some(Unchecked::Lost { reason }),
    };
    Check { hazards: outcome.hazards.clone(), unchecked, ..Check::default() }.into()
}
