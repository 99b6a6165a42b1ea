//! A run's cells in the terms of a baseline.

use std::collections::{BTreeSet, HashMap, HashSet};

use archsweep_model::{
    BaselineCell, Case, CellId, CellPlace, Digest, Figures, Finding, GroupVerdict, Mark, Outcome,
    Results, Status, Symptom, Work,
};
use archsweep_text::timing;

/// One case, with its cells and findings.
pub(super) struct Surveyed<'a> {
    pub case: &'a Case,
    pub cells: Vec<Cell<'a>>,
    /// Positions in the run's findings.
    pub findings: Vec<usize>,
}

pub(super) struct Cell<'a> {
    pub id: CellId,
    pub outcome: &'a Outcome,
    pub entry: BaselineCell,
}

/// Only the findings that are `marked` show in the entries.
pub(super) fn survey<'a>(
    results: &'a Results,
    findings: &[Finding],
    marked: impl Fn(&Finding) -> bool,
) -> Vec<Surveyed<'a>> {
    let cases = &results.suite.cases;
    let start = |case| Surveyed { case, cells: Vec::new(), findings: Vec::new() };
    let mut surveyed: Vec<_> = cases.iter().map(start).collect();
    let places: HashMap<&str, usize> = cases.iter().map(|it| &*it.name).zip(0..).collect();
    let mut marks = HashMap::<CellId, BTreeSet<Mark>>::new();
    for (at, finding) in findings.iter().enumerate() {
        if let Some(&case) = places.get(&*finding.case) {
            surveyed[case].findings.push(at);
        }
        for (cell, verdict) in finding.parties().filter(|_| marked(finding)) {
            marks.entry(cell).or_default().insert(mark(finding, verdict, results, cell));
        }
    }
    let outputs: Vec<_> = cases.iter().map(Case::outputs).collect();
    for (id, (planned, result)) in (0..).zip(results.plan.cells.iter().zip(&results.cells)) {
        let (plan, outcome) = (&results.plan, &result.outcome);
        let compiler = match planned.work {
            Work::Build(build) => plan.builds[build as usize].compiler,
            Work::Impossible { .. } => None,
        };
        let compiler = compiler.map(|it| &plan.compilers[it as usize]);
        let names = || outputs[planned.case as usize].iter().map(|it| it.0.clone());
        let arrays = outcome.outputs.iter().map(|it| distinct(it.digests.iter().copied()));
        // A program that failed part of the way has layouts, and no outputs.
        let layouts =
            outcome.program().into_iter().flat_map(|it| &it.layouts).take(outcome.outputs.len());
        let layouts = layouts.map(|it| distinct(it.iter().map(ToString::to_string)));
        let software = outcome.program().and_then(|it| it.software.as_ref());
        let entry = BaselineCell {
            at: place(results, id),
            compiler: compiler.map(|it| format!("{} {}", it.compiler, it.version)),
            libraries: software.map(|it| it.versions.clone()).unwrap_or_default(),
            software: software.map(|it| it.identity),
            superseded: planned.environment.map_or(0, |it| {
                cases[planned.case as usize].matrix.environments.len() as u32 - 1 - it
            }),
            status: outcome.status,
            inexact: outcome.exact() == Some(false),
            outputs: names().zip(arrays).collect(),
            layouts: names().zip(layouts).filter(|it| !it.1.is_empty()).collect(),
            findings: marks.remove(&id).into_iter().flatten().collect(),
            kernels: super::kernels::entries(outcome),
        };
        surveyed[planned.case as usize].cells.push(Cell { id, outcome, entry });
    }
    surveyed
}

/// Each once, sorted.
pub(super) fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().collect()
}

pub(super) fn place(results: &Results, cell: CellId) -> CellPlace {
    let planned = &results.plan.cells[cell as usize];
    let class = &results.plan.classes[planned.class as usize];
    let matrix = &results.suite.cases[planned.case as usize].matrix;
    CellPlace {
        kind: class.kind,
        compute_capability: class.compute_capability,
        device: class.name.clone(),
        target: planned.target,
        flags: matrix.flags[planned.flags as usize].flags.clone(),
        host_compiler: planned.host_compiler.map(|it| matrix.host_compilers[it as usize].clone()),
        toolkit: planned.toolkit,
        environment: matrix.environment(planned.environment).map(|it| it.name.clone()),
        driver: class.driver.clone(),
        uuid: planned.pinned.as_deref().map(str::to_owned),
    }
}

pub(super) fn mark(
    finding: &Finding,
    verdict: GroupVerdict,
    results: &Results,
    cell: CellId,
) -> Mark {
    let outcome = &results.cells[cell as usize].outcome;
    let case = &results.suite.cases[results.plan.cells[cell as usize].case as usize];
    let limited = case
        .kernel()
        .into_iter()
        .flat_map(|it| it.limits.keys())
        .filter(|_| finding.symptom == Symptom::Exceeds);
    let figures = limited.filter_map(|&it| {
        Some((it.to_string(), Figures::of(results, cell)?.get(it)?.min(i64::MAX as u64)))
    });
    let size: Option<u64> = match finding.symptom {
        Symptom::Overruns => {
            Some(outcome.kernel().overruns.iter().map(|it| it.bytes).fold(0, u64::saturating_add))
        }
        Symptom::Unwritten => {
            let counts = outcome.outputs.iter().filter_map(|it| Some(it.unwritten?.count));
            Some(counts.fold(0, u64::saturating_add))
        }
        Symptom::Hazard => {
            let places = outcome.all_hazards().map(|it| (it.kind, &it.line));
            Some(places.collect::<HashSet<_>>().len() as u64)
        }
        // A finding stands for the checks' hazards of its cause too, and accepts no further one.
        _ => {
            let seen = outcome.kernel().check.iter().flat_map(|it| &it.hazards);
            let own = seen.filter(|it| it.kind.cause() == Some(finding.cause));
            let places = HashSet::<_>::from_iter(own.map(|it| (it.kind, &it.line)));
            (!places.is_empty()).then_some(places.len() as u64)
        }
    };
    // A program faults in many ways, and accepting one accepts no other.
    let is_fault = case.program().is_some() && outcome.status == Status::Fault;
    let manner = outcome.reason.as_deref().filter(|_| is_fault).map(manner);
    let has_sides = matches!(finding.symptom, Symptom::Differs | Symptom::Unreadable);
    Mark {
        symptom: finding.symptom,
        cause: finding.cause,
        outputs: finding.outputs.clone(),
        verdict: if has_sides { verdict } else { GroupVerdict::Wrong },
        size: size.map(|it| it.try_into().unwrap_or(u32::MAX)),
        figures: figures.chain(manner).collect(),
        kernel: finding.own_kernel().cloned(),
    }
}

/// How a program failed, and a number that stands for what it printed then.
fn manner(reason: &str) -> (String, u64) {
    let (how, printed) = reason.split_once('\n').unwrap_or((reason, ""));
    let digest = Digest::of(timing::without_any_times(printed).as_bytes());
    let number = digest.0[..6].iter().fold(1, |number, &it| number << 8 | u64::from(it));
    (how.to_owned(), number)
}
