//! Finds what a run was asked for and did not cover, since untested is never green.

mod environments;
mod hazards;
mod kernels;
mod missing;
#[cfg(test)]
mod tests;
mod timings;
mod toolkits;
mod twins;
mod uncompared;
mod values;

use std::collections::{BTreeMap, HashSet};

use archsweep_model::{
    Arrays, Artifact, Capability, Case, CellId, Finding, Gaps, Outcome, Plan, PlannedCell,
    ProgramKernels, Reason, Results, Slice, Status, Suite,
};

pub(crate) use self::missing::absent;

/// The gaps that no planned cell stands for, which are known before anything runs.
pub fn unplanned(suite: &Suite, plan: &Plan) -> Gaps {
    let planned = HashSet::<_>::from_iter(plan.cells.iter().map(|it| it.case));
    let mut gaps = Gaps::default();
    for (index, case) in (0..).zip(&suite.cases) {
        missing::find((case, &suite.request), planned.contains(&index), plan, &mut gaps);
    }
    gaps
}

/// What is known about a run besides its results.
pub(crate) struct Basis<'a> {
    /// With their standing and waivers.
    pub findings: &'a [Finding],
    /// Positions of the cases that were held against a baseline.
    pub held: &'a HashSet<usize>,
    /// Those of the cases that were held against another environment's cells in it.
    pub upgraded: &'a HashSet<usize>,
    /// Cells that did not run, and that the run may do without.
    pub spared: &'a HashSet<CellId>,
    pub programs: &'a [ProgramKernels],
}

pub(crate) fn find(results: &Results, basis: &Basis, arrays: &dyn Arrays, gaps: &mut Gaps) {
    for rejected in &results.suite.rejected {
        gaps.add(Reason::Rejected(rejected.message.clone()), &rejected.name, 0, true);
    }
    let (mut told, mut accepted) = (HashSet::new(), HashSet::new());
    for finding in basis.findings {
        let set = if finding.fails() { &mut told } else { &mut accepted };
        set.extend(finding.parties().map(|(cell, _)| cell));
    }
    let cell = |id: CellId| {
        let planned = &results.plan.cells[id as usize];
        let outcome = &results.cells[id as usize].outcome;
        // Pools may share a device, and it is no second opinion under another pool's name.
        let device = results.cells[id as usize].device.filter(|_| planned.within.is_some());
        let uuid = device.and_then(|it| results.devices.get(it as usize)).map(|it| &*it.uuid);
        Cell {
            planned,
            member: uuid.or(planned.pinned.as_deref()),
            capability: results.plan.classes[planned.class as usize].compute_capability,
            outcome,
            artifact: results.artifact(id),
            is_told: outcome.status.is_failure() && told.contains(&id),
            is_accepted: accepted.contains(&id),
            uses_toolkit: results.uses_toolkit(id),
            is_control: results.is_control(id),
            is_spared: basis.spared.contains(&id),
        }
    };
    let faults = results.suite.request.hunt.iter().flat_map(|it| &it.faults);
    let hunted = HashSet::<_>::from_iter(faults.map(|it| &it.case));
    let mut named = toolkits::Named::default();
    let cases = results.suite.cases.iter().zip(results.cells_by_case());
    for (index, (case, ids)) in cases.enumerate() {
        let cells = Vec::from_iter(ids.into_iter().map(cell));
        missing::find((case, &results.suite.request), !cells.is_empty(), &results.plan, gaps);
        untried(case, &cells, gaps);
        hazards::find(case, &cells, gaps);
        named.add(case, &cells);
        // A hunt's case that crashes a compiler is there to do so. Other cases show what was covered.
        let is_crash = |it: &Cell| it.is_accepted && it.outcome.status == Status::BuildFailed;
        if hunted.contains(&case.name) && cells.iter().any(is_crash) {
            continue;
        }
        let inside = basis.programs.iter().find(|it| it.case == case.name);
        let is_upgraded = basis.upgraded.contains(&index);
        let by_kernels = kernels::find((case, is_upgraded), &cells, inside, gaps);
        kernels::find_other_inputs(case, &cells, inside, arrays, gaps);
        uncovered(case, &cells, gaps);
        if !by_kernels {
            timings::find(case, &cells, gaps);
        }
        // A lone cell whose every kernel the reference executor has judged was compared with that.
        let is_judged = by_kernels && cells.len() == 1;
        if !basis.held.contains(&index) && !results.suite.is_inspection() && !is_judged {
            uncompared::find(case, &cells, gaps);
        }
        environments::find(case, &cells, gaps);
        values::find(case, &cells, arrays, gaps);
    }
    named.finish(gaps);
}

struct Cell<'a> {
    planned: &'a PlannedCell,
    capability: Capability,
    /// What tells its device from others of the class.
    member: Option<&'a str>,
    outcome: &'a Outcome,
    artifact: Option<&'a Artifact>,
    /// It failed, and has a part in a finding that fails the run.
    is_told: bool,
    /// It has a part in a finding that is known or waived.
    is_accepted: bool,
    is_control: bool,
    is_spared: bool,
    uses_toolkit: bool,
}

impl Cell<'_> {
    /// A fault is a result. A cell that never built, started or ended has tested nothing, and once
    /// that is accepted it counts as one that cannot exist.
    fn status(&self) -> Status {
        match self.outcome.status {
            Status::BuildFailed | Status::LaunchFailed | Status::Timeout if self.is_accepted => {
                Status::Unsupported
            }
            status => status,
        }
    }
}

fn untried(case: &Case, cells: &[Cell], gaps: &mut Gaps) {
    for cell in cells {
        let status = cell.outcome.status;
        if let Some(said) = cell.outcome.machine_fault.clone().filter(|_| status != Status::NotRun)
        {
            gaps.add(Reason::FailedDevice(said), &case.name, 1, false);
        }
        let said = || cell.outcome.reason.clone().unwrap_or_else(|| status.as_str().into());
        let (reason, blocks) = match status {
            Status::Ok => continue,
            Status::NotRun => (Reason::NotRun(said()), !cell.is_spared),
            Status::Unsupported => (Reason::Unsupported(said()), false),
            _ if cell.status() == Status::Unsupported => (Reason::AcceptedFailure, false),
            _ if cell.is_told || cell.is_accepted => continue,
            _ => (Reason::UntoldFailure, true),
        };
        gaps.add(reason, &case.name, 1, blocks);
    }
}

fn uncovered(case: &Case, cells: &[Cell], gaps: &mut Gaps) {
    // A slice whose cells failed or did not run is already a finding or a gap.
    let mut possible = BTreeMap::<Slice, bool>::new();
    for cell in cells {
        let named = cell.planned.toolkit.filter(|_| case.matrix.toolkits.is_some());
        let toolkit = named.map(|release| Slice::ToolkitOn(release, cell.capability));
        let slices = [Slice::Capability(cell.capability), Slice::Target(cell.planned.target)];
        let at = case.matrix.coordinates(cell.planned);
        let host = at.host_compiler.cloned().map(Slice::HostCompiler);
        let host = host.into_iter().chain(at.environment.cloned().map(Slice::Environment));
        // Nobody ships a control, and one under `-Xptxas=-O0` often has too many registers.
        let set = (!cell.is_control).then(|| Slice::FlagSet(at.flags.clone()));
        for slice in slices.into_iter().chain(toolkit).chain(host).chain(set) {
            *possible.entry(slice).or_default() |= cell.status() != Status::Unsupported;
        }
    }
    for (slice, _) in possible.iter().filter(|(_, possible)| !**possible) {
        let follows_from_another = match *slice {
            Slice::ToolkitOn(_, it) => !possible[&Slice::Capability(it)],
            Slice::FlagSet(_) => !possible.values().any(|&it| it),
            _ => false,
        };
        if !follows_from_another {
            let reason = Reason::Uncovered(slice.clone());
            gaps.add(reason, &case.name, 0, !case.matrix.allow_unsupported);
        }
    }
}
