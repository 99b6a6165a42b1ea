//! Finds what a run was asked for and did not cover, since untested is never green.

mod missing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};

pub(crate) use self::missing::absent;
use crate::{
    Capability, Release, Target,
    execute::{Outcome, Status},
    plan::{CellId, Plan, PlannedCell},
    run::{Gap, GapKind, Results},
    suite::{Case, Suite},
};

/// Equal gaps of different cases are one gap. Those that block come first.
pub(crate) fn gaps(results: &Results) -> Vec<Gap> {
    gaps_allowing(results, &Allowance::default())
}

/// The gaps that no planned cell stands for, which are known before anything runs.
pub fn unplanned(suite: &Suite, plan: &Plan) -> Vec<Gap> {
    let planned = HashSet::<_>::from_iter(plan.cells.iter().map(|it| it.case));
    let mut found = Found::default();
    for (index, case) in (0..).zip(&suite.cases) {
        missing::find(case, planned.contains(&index), plan, &mut found);
    }
    found.0.into_values().collect()
}

/// What a baseline and waivers change.
#[derive(Default)]
pub(crate) struct Allowance {
    /// Positions of the cases that were compared with a baseline.
    pub compared: HashSet<usize>,
    /// The cells of findings that do not fail the run.
    pub excused: HashSet<CellId>,
}

pub(crate) fn gaps_allowing(results: &Results, allowance: &Allowance) -> Vec<Gap> {
    // A fault is a result. A cell that never built, started or ended has tested nothing.
    let untested =
        Outcome::without_output(Status::Unsupported, "known or waived failures gave no result");
    let is_untested = |id, status: Status| {
        status.is_failure() && status != Status::Fault && allowance.excused.contains(&id)
    };
    let mut found = Found::default();
    for rejected in &results.suite.rejected {
        found.add(GapKind::Rejected, &rejected.message, &rejected.name, 0, true);
    }
    let mut by_case = vec![Vec::new(); results.suite.cases.len()];
    for (id, (planned, result)) in (0..).zip(results.plan.cells.iter().zip(&results.cells)) {
        let outcome =
            if is_untested(id, result.outcome.status) { &untested } else { &result.outcome };
        let capability = results.plan.classes[planned.class as usize].compute_capability;
        let is_excused = allowance.excused.contains(&id);
        by_case[planned.case as usize].push(Cell { planned, capability, outcome, is_excused });
    }
    for (index, (case, cells)) in results.suite.cases.iter().zip(&by_case).enumerate() {
        missing::find(case, !cells.is_empty(), &results.plan, &mut found);
        untried(case, cells, &mut found);
        uncovered(case, cells, &mut found);
        if !allowance.compared.contains(&index) {
            uncompared(case, cells, &mut found);
        }
    }
    found.0.into_values().collect()
}

#[derive(Clone)]
struct Cell<'a> {
    planned: &'a PlannedCell,
    capability: Capability,
    outcome: &'a Outcome,
    is_excused: bool,
}

#[derive(Default)]
struct Found(BTreeMap<(bool, GapKind, String), Gap>);

impl Found {
    fn add(&mut self, kind: GapKind, reason: &str, case: &str, cells: u64, blocks: bool) {
        let gap = self.0.entry((!blocks, kind, reason.to_owned())).or_insert_with(|| Gap {
            kind,
            reason: reason.to_owned(),
            cases: Vec::new(),
            cells: 0,
            blocks,
        });
        gap.cases.push(case.to_owned());
        gap.cells += cells;
    }
}

fn untried(case: &Case, cells: &[Cell], found: &mut Found) {
    let mut counts = BTreeMap::<_, u64>::new();
    for Cell { outcome, .. } in cells {
        let kind = match outcome.status {
            Status::NotRun => GapKind::NotRun,
            Status::Unsupported => GapKind::Unsupported,
            _ => continue,
        };
        *counts.entry((kind, outcome.reason.as_deref().unwrap_or(kind.as_str()))).or_default() += 1;
    }
    for ((kind, reason), count) in counts {
        found.add(kind, reason, &case.name, count, kind == GapKind::NotRun);
    }
}

/// A part of the matrix that must have a cell that can exist.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slice {
    Capability(Capability),
    Target(Target),
    ToolkitOn(Release, Capability),
    /// By its place in the matrix.
    HostCompiler(u32),
}

fn uncovered(case: &Case, cells: &[Cell], found: &mut Found) {
    // A slice whose cells failed or did not run is already a finding or a gap.
    let mut possible = BTreeMap::<Slice, bool>::new();
    for cell in cells {
        let named = cell.planned.toolkit.filter(|_| case.matrix.toolkits.is_some());
        let toolkit = named.map(|release| Slice::ToolkitOn(release, cell.capability));
        let slices = [Slice::Capability(cell.capability), Slice::Target(cell.planned.target)];
        let host = cell.planned.host_compiler.map(Slice::HostCompiler);
        for slice in slices.into_iter().chain(toolkit).chain(host) {
            *possible.entry(slice).or_default() |= cell.outcome.status != Status::Unsupported;
        }
    }
    for (&slice, _) in possible.iter().filter(|(_, possible)| !**possible) {
        let reason = match slice {
            Slice::Capability(it) => format!("nothing could run on compute capability {it}"),
            Slice::Target(it) => format!("nothing could run for target {it}"),
            Slice::ToolkitOn(release, it) if possible[&Slice::Capability(it)] => {
                format!("toolkit {release} was not tested on compute capability {it}")
            }
            Slice::ToolkitOn(..) => continue,
            Slice::HostCompiler(it) => {
                let name = &case.matrix.host_compilers[it as usize];
                format!("nothing could run with host compiler {name}")
            }
        };
        found.add(GapKind::Uncovered, &reason, &case.name, 0, !case.matrix.allow_unsupported);
    }
}

/// An inexact reference result can be compared with other reference results only.
fn uncompared(case: &Case, cells: &[Cell], found: &mut Found) {
    let mut add = |reason: &str, count: usize, blocks| {
        found.add(GapKind::NothingToCompare, reason, &case.name, count as u64, blocks);
    };
    let mut possible =
        Vec::from_iter(cells.iter().filter(|it| it.outcome.status != Status::Unsupported));
    if possible.is_empty() && !cells.is_empty() {
        add("every cell is unsupported", 0, true);
    }
    // A cell that failed or did not run is already a finding or a gap. But `--min-coverage` may
    // excuse those of a lost device, and a waiver or a baseline a fault, so the others must be
    // enough without them. A fault that left outputs is compared like any result.
    possible.retain(|it| match it.outcome.status {
        Status::NotRun => it.planned.pinned.is_none(),
        Status::Fault => !it.is_excused || !it.outcome.outputs.is_empty(),
        _ => true,
    });
    let is_told = |it: &&Cell| it.outcome.status != Status::Ok && !it.is_excused;
    if case.matrix.build_only || possible.is_empty() || possible.iter().any(is_told) {
        return;
    }
    let count =
        |wanted: &dyn Fn(&Outcome) -> bool| possible.iter().filter(|it| wanted(it.outcome)).count();
    let inexact = count(&|it| it.exact() == Some(false));
    let (firm, reference) = (possible.len() - inexact, count(&|it| it.exact().is_some()));
    let outputs = case.outputs();
    let expected = outputs.iter().filter(|(_, expected)| expected.is_some()).count();

    // One exact reference result has the inexact ones for company, and one GPU's result has not.
    if firm == 1 && (inexact == 0 || reference == inexact) {
        let which = if inexact == 0 {
            "one cell ran"
        } else {
            "one cell ran on a GPU, the others are inexact,"
        };
        if expected == 0 && !outputs.is_empty() {
            let advice = "add a toolkit, flag set or target, or an `expected` output";
            add(&format!("{which} and nothing to compare it with; {advice}"), 1, true);
        } else if expected < outputs.len() {
            let which = which.trim_end_matches(',');
            add(&format!("{which}, so only outputs with `expected` were checked"), 1, false);
        }
    }
    if inexact == 1 && reference == 1 {
        let reason = "one inexact reference result and nothing to compare it with; \
                      only another reference cell would do";
        add(reason, 1, firm == 0);
    } else if firm == 0 && expected > 0 {
        add(
            "`expected` was not checked: every result is an inexact one of a reference device",
            inexact,
            true,
        );
    }
}
