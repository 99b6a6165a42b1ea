//! Several runs of one suite as a run of one fleet.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use archsweep_compare::compare;
use archsweep_model::{
    Arrays, Axis, Cause, CellId, Environment, Finding, GapKind, Header, Matrix, Observed, Outcome,
    Plan, Results, Run, Selection, Suite, Symptom, Work, limits,
};

use super::{carried, fingerprint::fingerprint, survey, unfilled};
use crate::verdict::{FleetCoverage, conclude_several};

/// Compares the runs' cells anew. Tolerances, waivers and the baseline are the newest run's,
/// and what a run found by its own stays.
pub fn combine(mut runs: Vec<Run>, arrays: &dyn Arrays) -> Result<Run, String> {
    runs.sort_by(|a, b| {
        (b.summary.started_ms, &b.summary.id).cmp(&(a.summary.started_ms, &a.summary.id))
    });
    runs.dedup_by(|a, b| a.summary.id == b.summary.id);
    if runs.iter().any(|it| it.results.suite.is_inspection()) {
        return Err("one is an inspection, which ran nothing".to_owned());
    }
    let newest = runs.first().ok_or("there is no run")?;
    let (cells, limit) =
        (runs.iter().map(|it| it.results.cells.len()).sum::<usize>(), limits::CELLS);
    if cells > limit {
        return Err(format!(
            "together they have {cells} cells, and the limit is {limit}; name fewer runs"
        ));
    }
    let summaries = || runs.iter().rev().map(|it| &it.summary);
    let header = Header {
        id: Vec::from_iter(summaries().map(|it| &*it.id)).join("+"),
        started_ms: summaries().map(|it| it.started_ms).min().unwrap_or_default(),
        finished_ms: summaries().map(|it| it.finished_ms).max().unwrap_or_default(),
        stopped: summaries().find_map(|it| it.stopped.clone()),
    };
    let name = &newest.results.suite.name;
    let suites = || runs.iter().map(|it| &it.results.suite);
    let cases = suites().flat_map(|it| &it.cases).map(|it| &*it.name).collect();
    let mut request = carried::request(&runs);
    request.selection = Selection::of_several(suites().map(Suite::selection), &cases);
    request.reference = suites().all(|it| it.request.reference.is_some()).then(Vec::new);
    let suite = Suite { name: name.clone(), cases: vec![], rejected: vec![], request };
    let mut all =
        Results { suite, plan: Plan::default(), devices: vec![], builds: vec![], cells: vec![] };
    let (unfilled, environments) = (unfilled::of_cases(&runs), environments(&runs));
    let mut fleet = FleetCoverage::default();
    let (mut parts, mut experiments, mut judged) = (Vec::new(), Vec::new(), Vec::new());
    let mut programs = HashMap::<_, Vec<_>>::new();
    for mut run in runs {
        run.programs.drain(..).for_each(|it| programs.entry(it.case.clone()).or_default().push(it));
        let first = all.cells.len() as CellId;
        unfilled::add_of_fleet(&run, &mut fleet.gaps);
        carried::add_gaps(&run, &all.suite.request, &mut fleet.gaps);
        // Only `--min-coverage` lets a run do without a cell.
        if !run.gaps.iter().any(|it| it.kind == GapKind::NotRun && it.blocks) {
            fleet.spared.extend(first..first + run.results.cells.len() as CellId);
        }
        let cases = append(&mut all, run.results, &environments)
            .map_err(|problem| format!("run {} {problem}", run.summary.id))?;
        let own = run.findings.into_iter().map(|it| moved(it, first, experiments.len() as u32));
        let own = Vec::from_iter(own);
        // The others come of judging, which is done anew.
        let compared = own.iter().filter(|it| {
            !it.axes.contains(&Axis::Baseline)
                && !matches!(it.cause, Cause::Unsupported | Cause::Resources)
        });
        let unjudged = |it: &Finding| Finding {
            waived: false,
            standing: None,
            new_because: None,
            ..it.clone()
        };
        let findings = compared.map(unjudged).collect();
        judged.extend(own);
        parts.push(Part { id: run.summary.id, cells: first..all.cells.len() as CellId, findings });
        for mut result in run.experiments {
            result.trial.case = cases[result.trial.case as usize];
            experiments.push(result);
        }
    }
    tell_twins_apart(&mut all, &parts);
    let mut comparison = compare(&all, arrays);
    comparison.findings = with_causes(&all, comparison.findings, &parts);
    // No launch is replayed now, so across runs only equal digests compare a kernel.
    for whole in &mut comparison.programs {
        if let Some([only]) = programs.get(&whole.case).map(Vec::as_slice) {
            whole.clone_from(only);
        }
    }
    unfilled::add(&all, unfilled, &mut fleet.gaps);
    let observed = Observed { header, results: all, comparison, experiments };
    Ok(conclude_several(observed, fleet, judged, arrays))
}

/// One of the runs, within the whole.
struct Part {
    id: String,
    cells: std::ops::Range<CellId>,
    findings: Vec<Finding>,
}

fn moved(mut finding: Finding, cells: CellId, experiments: u32) -> Finding {
    finding.groups.iter_mut().flat_map(|it| &mut it.cells).for_each(|it| *it += cells);
    finding
        .explanation
        .iter_mut()
        .flat_map(|it| &mut it.experiments)
        .for_each(|it| *it += experiments);
    for (cell, trial) in finding.replayed.iter_mut().flat_map(|it| &mut it.trials) {
        (*cell, *trial) = (*cell + cells, *trial + experiments);
    }
    finding
}

fn position<T: PartialEq + Clone>(list: &mut Vec<T>, item: &T) -> u32 {
    let found = list.iter().position(|it| it == item);
    found.unwrap_or_else(|| {
        list.push(item.clone());
        list.len() - 1
    }) as u32
}

fn positions<T: PartialEq + Clone>(list: &mut Vec<T>, items: &[T]) -> Vec<u32> {
    items.iter().map(|it| position(list, it)).collect()
}

type Environments = HashMap<String, Vec<Arc<Environment>>>;

/// Those of each case, from the oldest on. `runs` has the newest first.
fn environments(runs: &[Run]) -> Environments {
    let mut all = Environments::new();
    for case in runs.iter().flat_map(|it| &it.results.suite.cases) {
        let later = all.entry(case.name.clone()).or_default();
        let mut earlier = case.matrix.environments.clone();
        earlier.retain(|own| later.iter().all(|it| it.name != own.name));
        later.splice(..0, earlier);
    }
    all
}

/// Gives the new position of each of its cases.
fn append(
    all: &mut Results,
    results: Results,
    environments: &Environments,
) -> Result<Vec<u32>, String> {
    let Results { suite, plan, devices, builds, cells } = results;
    if suite.name != all.suite.name {
        return Err(format!("is of the suite `{}`, and not of `{}`", suite.name, all.suite.name));
    }
    let known: HashMap<_, _> = all.suite.cases.iter().map(|it| it.name.clone()).zip(0..).collect();
    let mut maps = Vec::new();
    // The whole has one request, so each case keeps the capabilities that its own run named.
    let named = suite.request.reference.filter(|it| !it.is_empty());
    for mut case in suite.cases {
        if named.is_some() && case.matrix.compute_capabilities.is_none() {
            Arc::make_mut(&mut case.matrix).compute_capabilities.clone_from(&named);
        }
        let matrix = Arc::clone(&case.matrix);
        let at = match known.get(&case.name) {
            Some(&at) if fingerprint(&all.suite.cases[at]) == fingerprint(&case) => at,
            Some(_) => {
                return Err(format!("has other sources or inputs for the case `{}`", case.name));
            }
            None => {
                if case.matrix.environments != environments[&case.name] {
                    Arc::make_mut(&mut case.matrix)
                        .environments
                        .clone_from(&environments[&case.name]);
                }
                all.suite.cases.push(case);
                all.suite.cases.len() - 1
            }
        };
        maps.push((at as u32, widen(Arc::make_mut(&mut all.suite.cases[at].matrix), &matrix)));
    }
    all.suite.rejected.extend(suite.rejected);
    let compilers = positions(&mut all.plan.compilers, &plan.compilers);
    let classes = positions(&mut all.plan.classes, &plan.classes);
    let devices = positions(&mut all.devices, &devices);
    let (first_build, first_cell) = (all.builds.len() as u32, all.cells.len() as u32);
    let place = |case: u32, flags: u32, host: Option<u32>, environment: Option<u32>| {
        let (case, [sets, hosts, environments]) = &maps[case as usize];
        let environment = environment.map(|it| environments[it as usize]);
        (*case, sets[flags as usize], host.map(|it| hosts[it as usize]), environment)
    };
    for mut build in plan.builds {
        (build.case, build.flags, build.host_compiler, build.environment) =
            place(build.case, build.flags, build.host_compiler, build.environment);
        build.compiler = build.compiler.map(|it| compilers[it as usize]);
        all.plan.builds.push(build);
    }
    all.builds.extend(builds);
    for (mut cell, mut result) in plan.cells.into_iter().zip(cells) {
        (cell.case, cell.flags, cell.host_compiler, cell.environment) =
            place(cell.case, cell.flags, cell.host_compiler, cell.environment);
        cell.class = classes[cell.class as usize];
        if let Work::Build(build) = &mut cell.work {
            *build += first_build;
        }
        result.device = result.device.map(|it| devices[it as usize]);
        result.same_as = result.same_as.map(|it| it + first_cell);
        all.plan.cells.push(cell);
        all.cells.push(result);
    }
    Ok(maps.into_iter().map(|it| it.0).collect())
}

/// Makes `all` ask for what `more` does too. Gives the positions of its flag sets, host
/// compilers and environments.
fn widen(all: &mut Matrix, more: &Matrix) -> [Vec<u32>; 3] {
    fn named<T: PartialEq + Clone>(all: &mut Option<Vec<T>>, more: &Option<Vec<T>>) {
        more.iter().for_each(|more| drop(positions(all.get_or_insert_default(), more)));
    }
    named(&mut all.toolkits, &more.toolkits);
    named(&mut all.compute_capabilities, &more.compute_capabilities);
    positions(&mut all.targets, &more.targets);
    all.allow_unsupported &= more.allow_unsupported;
    all.repeats = all.repeats.min(more.repeats);
    // Each site has the suite in a folder of its own, so a name alone stands for an environment.
    let known = |it: &Arc<Environment>| {
        all.environments.iter().find(|own| own.name == it.name).unwrap_or(it).clone()
    };
    let environments = Vec::from_iter(more.environments.iter().map(known));
    [
        positions(&mut all.flags, &more.flags),
        positions(&mut all.host_compilers, &more.host_compilers),
        positions(&mut all.environments, &environments),
    ]
}

/// Where runs share a place, the run is what sets its cells apart, as a device would.
fn tell_twins_apart(all: &mut Results, parts: &[Part]) {
    let (mut owners, mut shared) = (HashMap::new(), HashSet::new());
    for (index, part) in parts.iter().enumerate() {
        for cell in part.cells.clone() {
            let case = all.plan.cells[cell as usize].case;
            if *owners.entry((case, survey::place(all, cell))).or_insert(index) != index {
                shared.insert(case);
            }
        }
    }
    for part in parts {
        let cells = &mut all.plan.cells[part.cells.start as usize..part.cells.end as usize];
        for cell in cells.iter_mut().filter(|it| shared.contains(&it.case)) {
            let uuid = cell.pinned.take().map(|it| format!("{it} ")).unwrap_or_default();
            cell.pinned = Some(format!("{uuid}of run {}", part.id).into());
        }
    }
}

/// No experiment runs now, so a cause holds only where one run's experiments saw all the results.
fn with_causes(all: &Results, compared: Vec<Finding>, parts: &[Part]) -> Vec<Finding> {
    let results = |finding: &Finding| -> BTreeSet<_> {
        let cells = finding.groups.iter().flat_map(|it| &it.cells);
        let outcomes = cells.map(|&it| &all.cells[it as usize].outcome);
        let result = |it: &Outcome| {
            let layouts = it.program().into_iter().flat_map(|run| &run.layouts).flatten();
            let layouts = BTreeSet::from_iter(layouts.map(ToString::to_string));
            (it.status, BTreeSet::from_iter(it.arrays()), layouts)
        };
        outcomes.map(result).collect()
    };
    let mut by_case = HashMap::<&str, (Vec<Finding>, Vec<&Finding>)>::new();
    for finding in parts.iter().flat_map(|it| &it.findings) {
        by_case.entry(&finding.case).or_default().1.push(finding);
    }
    let names: HashMap<&str, usize> = all.suite.cases.iter().map(|it| &*it.name).zip(0..).collect();
    for finding in compared {
        if let Some((name, _)) = names.get_key_value(&*finding.case) {
            by_case.entry(name).or_default().0.push(finding);
        }
    }
    let mut runs_of = vec![HashSet::new(); all.suite.cases.len()];
    for part in parts {
        for cell in part.cells.clone() {
            runs_of[all.plan.cells[cell as usize].case as usize].insert(&part.id);
        }
    }
    let mut findings = Vec::new();
    for (case, runs) in all.suite.cases.iter().zip(runs_of) {
        let Some((mut joint, own)) = by_case.remove(&*case.name) else { continue };
        if runs.len() == 1 {
            findings.extend(own.into_iter().cloned());
            continue;
        }
        for finding in &mut joint {
            let is_same = |it: &&&Finding| {
                (it.symptom, &it.outputs, &it.axes)
                    == (finding.symptom, &finding.outputs, &finding.axes)
                    && (finding.cause == Cause::Unknown || finding.cause == it.cause)
                    && results(it) == results(finding)
            };
            if let Some(same) = own.iter().find(is_same) {
                finding.cause = same.cause;
                finding.evidence.clone_from(&same.evidence);
                finding.explanation.clone_from(&same.explanation);
            }
        }
        // What only a run's experiments saw is no less true of the whole.
        for finding in own {
            let is_told = |it: &Finding| it.symptom == Symptom::Hazard && it.cause == finding.cause;
            if finding.symptom == Symptom::Hazard && !joint.iter().any(is_told) {
                joint.push(finding.clone());
            }
        }
        findings.extend(joint);
    }
    findings
}
