//! Finds the causes of findings by experiment.
//!
//! Each method is straight-line code that asks the case's `trials` for results. When one is missing,
//! its trial is noted and the method ends with `Pending`; the next round runs it again from its start,
//! and it gets further. So no state is kept but the trials' results.
//!
//! `by_symptom` picks the method for each symptom. Groups that differ are joined by `pairs` of cells,
//! each of which is `confirm`ed. A `route` leads from one cell to the other by single changes, and
//! `change` names the cause at each that alters the output. `verdict` makes findings of the claims.

mod assumptions;
mod by_symptom;
mod change;
mod checked;
mod claim;
mod code;
mod comparer;
mod confirm;
mod failure;
mod flags;
mod hardware;
mod hazards;
mod listing;
mod macros;
mod math;
mod miscompile;
mod pairs;
mod program;
mod reach;
mod rounding;
mod route;
mod setup;
mod source;
mod trials;
mod undefined;
mod variation;
mod verdict;

use std::collections::HashMap;

use archsweep_judge::resources::timing;
use archsweep_model::{
    Arrays, Comparison, Finding, Place, Results, Trial, TrialResources, TrialResult, TrialStep,
};

use crate::trials::CaseTrials;

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// One round of trials, whose results the next call needs.
    More(Vec<Trial>),
    Done(Comparison),
}

/// Takes every finding one round further.
pub fn step(
    results: &Results,
    comparison: &Comparison,
    ended: &[TrialResult],
    resources: &TrialResources,
    arrays: &dyn Arrays,
) -> Step {
    let spent = ended.iter().filter(|it| uses_gpu(&it.trial.task)).map(|it| it.outcome.device_us);
    let left_us = spent.fold(resources.budget_us, u64::saturating_sub);
    let reruns = timing::wanted(results, ended, resources, left_us);
    if !reruns.is_empty() {
        return Step::More(reruns);
    }

    let cases = &results.suite.cases;
    let places: HashMap<&str, usize> = cases.iter().map(|it| &*it.name).zip(0..).collect();
    let mut findings: Vec<Vec<&Finding>> = vec![Vec::new(); cases.len()];
    let mut of_no_case = Vec::new();
    let mut of_checks = Vec::new();
    for finding in &comparison.findings {
        if let Some(hazard) = checked::hazard_of(results, finding) {
            of_checks.push((finding, hazard));
            continue;
        }
        match places.get(&*finding.case) {
            Some(&case) => findings[case].push(finding),
            None => of_no_case.push(finding.clone()),
        }
    }
    let (cells, mut done) = (results.cells_by_case(), vec![Vec::new(); cases.len()]);
    for (position, result) in (0..).zip(ended).filter(|it| !timing::is_rerun(&it.1.trial)) {
        if let Some(done) = done.get_mut(result.trial.case as usize) {
            done.push((position, result));
        }
    }
    let of_cases = (0..).zip(cells).zip(done).zip(&findings).filter(|(_, it)| !it.is_empty());
    let of_cases = Vec::from_iter(of_cases.map(|(((case, cells), done), findings)| {
        (CaseTrials::new(results, resources, arrays, case, cells, done, left_us), findings)
    }));

    let (programs, kernels): (Vec<_>, Vec<_>) =
        of_cases.iter().partition(|it| it.0.case.program().is_some());
    let of_programs =
        trials::all(programs.iter().map(|(trials, findings)| program::findings(trials, findings)));
    let claims =
        trials::all(kernels.iter().map(|(trials, findings)| by_symptom::of_case(trials, findings)));
    let (Ok(claims), Ok(of_programs)) = (claims, of_programs) else {
        return Step::More(within(
            left_us,
            of_cases.iter().flat_map(|it| it.0.take_wanted()).collect(),
        ));
    };
    let explained = kernels
        .iter()
        .zip(claims)
        .flat_map(|((trials, findings), claims)| verdict::findings(trials, findings, &claims));
    let mut findings = explained.chain(of_programs.concat()).chain(of_no_case).collect();
    checked::add(&mut findings, &of_checks);
    Step::Done(Comparison { findings, notes: comparison.notes.clone() })
}

fn uses_gpu(task: &TrialStep) -> bool {
    matches!(task, TrialStep::Execute { place, .. } if *place != Place::Reference)
}

/// The cheapest trials that fit together. The others are asked for again, if time is left for them.
fn within(mut left_us: u64, mut wanted: Vec<(u64, Trial)>) -> Vec<Trial> {
    wanted.sort_by_key(|(cost_us, _)| *cost_us);
    let fitting = wanted.into_iter().map_while(|(cost_us, trial)| {
        left_us = left_us.checked_sub(cost_us)?;
        Some(trial)
    });
    fitting.collect()
}
