//! Tells a slowdown from noise, by rerunning a cell and its basis in turn on one device.
//!
//! Noise only ever adds time. So a cell that looks fast is fast, unless its basis was held up: the
//! first round times each basis again. The second reruns the cells that then look slow.

use std::collections::{HashMap, HashSet};

use archsweep_model::{
    CellId, Evidence, Figure, Limit, Mode, Place, Results, Status, Trial, TrialResources,
    TrialResult, TrialStep, Work,
};

use super::{Comparable, comparables, name};

/// Starts the label of each of these trials, and of no other.
const MARK: &str = "time cell ";
const TURNS: usize = 5;
const LAUNCHES: u32 = 10;
const MOST_TRIALS: usize = 20_000;

pub fn is_rerun(trial: &Trial) -> bool {
    trial.label.starts_with(MARK)
}

pub(crate) enum Timing {
    Within,
    Slower(Confirmed),
    /// With the reason why it is not known.
    Open(String),
}

pub(crate) struct Confirmed {
    pub time_ns: u64,
    pub basis_ns: u64,
    pub evidence: Evidence,
    /// Positions in the run's list of experiments.
    pub trials: Vec<u32>,
}

/// The reruns that have ended, by their labels.
pub(crate) struct Reruns<'a>(HashMap<&'a str, (u32, &'a TrialResult)>);

/// The cell that ran for this one. Twins share their reruns too.
fn leader(results: &Results, cell: CellId) -> CellId {
    results.cells[cell as usize].same_as.unwrap_or(cell)
}

fn again(results: &Results, basis: CellId) -> String {
    format!("{MARK}{} again", leader(results, basis))
}

/// Each rerun's cell and label, in the order in which they run.
fn turns(results: &Results, it: Comparable, limit: Limit) -> Vec<(CellId, String)> {
    let (own, basis) = (leader(results, it.cell), leader(results, it.basis));
    let mut turns = Vec::new();
    for turn in 1..=TURNS {
        if limit.is_relative() {
            turns.push((it.basis, format!("{MARK}{basis} before cell {own}, turn {turn}")));
            turns.push((it.cell, format!("{MARK}{own} after cell {basis}, turn {turn}")));
        } else {
            turns.push((it.cell, format!("{MARK}{own}, turn {turn}")));
        }
    }
    turns
}

impl<'a> Reruns<'a> {
    pub fn new(trials: &'a [TrialResult]) -> Self {
        let own = (0..).zip(trials).filter(|(_, it)| is_rerun(&it.trial));
        Self(own.map(|(position, it)| (&*it.trial.label, (position, it))).collect())
    }

    fn time(&self, label: &str) -> Option<u64> {
        let outcome = &self.0.get(label)?.1.outcome;
        outcome.usage().time_ns.filter(|_| outcome.status == Status::Ok)
    }

    fn looks_slow(&self, results: &Results, it: Comparable, limit: Limit) -> bool {
        let is_basis = leader(results, it.cell) == leader(results, it.basis);
        let basis = self.time(&again(results, it.basis)).unwrap_or(u64::MAX).min(it.basis_value);
        !(is_basis && limit.is_relative()) && limit.is_crossed(Figure::Time, it.value, basis)
    }

    pub fn judge(&self, results: &Results, it: Comparable, limit: Limit) -> Timing {
        let open = |why: &str| Timing::Open(why.to_owned());
        let unrun = "it needs reruns, and they did not run; see --no-explain and --explain-budget";
        if !self.looks_slow(results, it, limit) {
            let is_sure = !limit.is_relative()
                || it.cell == it.basis
                || self.time(&again(results, it.basis)).is_some();
            return if is_sure { Timing::Within } else { open(unrun) };
        }
        let turns = turns(results, it, limit);
        let times: Option<Vec<_>> = turns.iter().map(|(_, label)| self.time(label)).collect();
        let Some(times) = times else { return open(unrun) };
        let pairs = times.chunks(times.len() / TURNS).map(|it| (it[it.len() - 1], it[0]));
        let least = |(a, b): (u64, u64), (c, d): (u64, u64)| (a.min(c), b.min(d));
        let (time_ns, basis_ns) = pairs.clone().fold((u64::MAX, u64::MAX), least);
        let crosses = |(time, basis): (u64, u64)| limit.is_crossed(Figure::Time, time, basis);
        if !crosses((time_ns, basis_ns)) {
            return Timing::Within;
        }
        let slower = pairs.filter(|&pair| crosses(pair)).count();
        if slower < TURNS - 1 {
            return open("the reruns' times vary too much; is the GPU shared?");
        }
        let (own, show) = (name(results, it.cell), |ns| Figure::Time.show(ns));
        let (how, against) = match limit.is_relative() {
            true => (" in turn with its basis", format!(" against {}", show(basis_ns))),
            false => ("", String::new()),
        };
        let evidence = Evidence {
            experiment: format!("rerun {own}{how}"),
            observed: format!("{}{against}; too slow in {slower} of {TURNS} turns", show(time_ns)),
        };
        let trials = turns.iter().map(|(_, label)| self.0[&**label].0).collect();
        Timing::Slower(Confirmed { time_ns, basis_ns, evidence, trials })
    }
}

/// The next round of reruns, as far as `left_us` goes. Empty once there is nothing left to ask.
pub fn wanted(
    results: &Results,
    trials: &[TrialResult],
    resources: &TrialResources,
    mut left_us: u64,
) -> Vec<Trial> {
    let limit_of = |case: &archsweep_model::Case| case.kernel()?.limits.get(&Figure::Time).copied();
    if left_us == 0 || results.suite.cases.iter().all(|case| limit_of(case).is_none()) {
        return Vec::new();
    }
    let (reruns, mut asked, mut round) = (Reruns::new(trials), HashSet::new(), Vec::new());
    for (case, cells) in results.suite.cases.iter().zip(results.cells_by_case()) {
        let Some(limit) = limit_of(case) else { continue };
        for it in comparables(results, &cells, Figure::Time) {
            let basis_again = again(results, it.basis);
            let needs_basis = limit.is_relative() && !reruns.0.contains_key(&*basis_again);
            let batch = match needs_basis {
                true if it.cell != it.basis => vec![(it.basis, basis_again)],
                false if reruns.looks_slow(results, it, limit) => turns(results, it, limit),
                _ => continue,
            };
            let cost_us = batch.iter().fold(0u64, |sum, &(cell, _)| {
                let spent = results.cells[cell as usize].outcome.device_us;
                let launches = case.matrix.repeats.max(1).into();
                sum.saturating_add(spent.saturating_mul(LAUNCHES.into()).div_ceil(launches))
            });
            let fits = cost_us <= left_us && reruns.0.len() + round.len() < MOST_TRIALS;
            let label = &batch[0].1;
            if !fits || reruns.0.contains_key(&**label) || !asked.insert(label.clone()) {
                continue;
            }
            let Some(uuid) = device(results, resources, it.cell) else { continue };
            left_us -= cost_us;
            round.extend(batch.into_iter().filter_map(|it| trial(results, it, uuid)));
        }
    }
    round
}

/// The device that ran the cell or, if that has left, another that could have.
fn device<'a>(results: &Results, resources: &'a TrialResources, cell: CellId) -> Option<&'a str> {
    let ran = results.cells[leader(results, cell) as usize].device;
    let ran = ran.and_then(|it| results.devices.get(it as usize));
    let able = resources.devices.iter().filter(|device| results.plan.accepts(cell, device));
    able.min_by_key(|device| ran.is_none_or(|it| it.uuid != device.uuid)).map(|it| &*it.uuid)
}

fn trial(results: &Results, (cell, label): (CellId, String), uuid: &str) -> Option<Trial> {
    let planned = &results.plan.cells[cell as usize];
    let Work::Build(build) = planned.work else { return None };
    let place = Place::Device(uuid.to_owned());
    let task = TrialStep::Execute { launch: None, repeats: LAUNCHES, mode: Mode::default(), place };
    Some(Trial::new(planned.case, label, results.plan.build_spec(&results.suite, build), task))
}
