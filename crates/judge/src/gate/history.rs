//! What changed from one run of a suite to the next.

use std::collections::{BTreeMap, BTreeSet};

use archsweep_model::{Axis, Cause, Finding, Run, Status, Summary};

/// The runs of one suite, taken oldest first. It keeps little of each, so it can span many.
#[derive(Default)]
pub struct History {
    pub nights: Vec<Night>,
    /// The devices and the toolkits of the last run that used any.
    fleet: BTreeMap<&'static str, Versions>,
    /// Every finding so far, by case.
    seen: BTreeMap<String, Vec<Sighting>>,
}

pub struct Night {
    pub run: Summary,
    /// One phrase for each change of a driver, toolkit or device.
    pub fleet: Vec<String>,
    pub appeared: Vec<Sighting>,
    /// Of cases that ran again.
    pub gone: Vec<Sighting>,
}

#[derive(Clone)]
pub struct Sighting {
    /// With no cells.
    pub finding: Finding,
    /// The id of the earliest run that had it.
    pub first_run: String,
    is_open: bool,
}

/// For each device model its drivers, or for each toolkit its compilers' versions.
type Versions = BTreeMap<String, BTreeSet<String>>;

impl History {
    pub fn add(&mut self, run: &Run) {
        let mut night =
            Night { run: run.summary.clone(), fleet: vec![], appeared: vec![], gone: vec![] };
        let selection = run.results.suite.selection();
        for (what, now) in [("device", devices(run)), ("toolkit", toolkits(run))] {
            // A run that used none, or only some, does not show that any went.
            if !now.is_empty() && selection.is_none() {
                night.fleet.extend(
                    self.fleet.get(what).into_iter().flat_map(|it| changes(what, it, &now)),
                );
                self.fleet.insert(what, now);
            }
        }

        let results = &run.results;
        let cells = results.plan.cells.iter().zip(&results.cells);
        let cases = |wanted: fn(Status) -> bool| -> BTreeSet<&String> {
            let cells = cells.clone().filter(|it| wanted(it.1.outcome.status));
            cells.map(|it| &results.suite.cases[it.0.case as usize].name).collect()
        };
        let (ran, cut) = (cases(|it| it == Status::Ok), cases(|it| it == Status::NotRun));
        let mut found = BTreeMap::<_, Vec<_>>::new();
        run.findings.iter().for_each(|it| found.entry(&it.case).or_default().push(it));
        let is_whole_fleet = selection.is_none_or(|it| !it.narrows_fleet());
        for &case in ran.difference(&cut).filter(|_| is_whole_fleet) {
            let is_found = |old: &Finding| {
                found.get(case).is_some_and(|it| it.iter().any(|it| is_same(it, old)))
            };
            for old in self.seen.get_mut(case).into_iter().flatten() {
                if old.is_open && !is_found(&old.finding) {
                    old.is_open = false;
                    night.gone.push(old.clone());
                }
            }
        }
        for (case, findings) in found {
            let seen = self.seen.entry(case.clone()).or_default();
            let earlier = seen.len();
            for finding in findings {
                match seen[..earlier].iter_mut().find(|it| is_same(&it.finding, finding)) {
                    Some(old) if old.is_open => {}
                    Some(old) => {
                        old.is_open = true;
                        night.appeared.push(old.clone());
                    }
                    None => {
                        let mut finding =
                            Finding { evidence: vec![], explanation: None, ..finding.clone() };
                        finding.groups.iter_mut().for_each(|it| it.cells = Vec::new());
                        let first_run = run.summary.id.clone();
                        seen.push(Sighting { finding, first_run, is_open: true });
                        night.appeared.extend(seen.last().cloned());
                    }
                }
            }
        }
        self.nights.push(night);
    }
}

/// A run that had no time for experiments does not make its findings new.
fn is_same(a: &Finding, b: &Finding) -> bool {
    let kind = |it: &Finding| (it.symptom, it.axes.contains(&Axis::Baseline));
    kind(a) == kind(b)
        && a.own_kernel() == b.own_kernel()
        && (a.cause == b.cause || [a.cause, b.cause].contains(&Cause::Unknown))
}

fn devices(run: &Run) -> Versions {
    let (plan, mut devices) = (&run.results.plan, Versions::new());
    for cell in BTreeSet::from_iter(plan.cells.iter().map(|it| it.class)) {
        let class = &plan.classes[cell as usize];
        let name = format!("{} ({})", class.name, class.compute_capability);
        devices.entry(name).or_default().insert(format!("driver {}", class.driver));
    }
    devices
}

fn toolkits(run: &Run) -> Versions {
    let (plan, mut toolkits) = (&run.results.plan, Versions::new());
    for id in plan.compilers.iter().filter(|_| !plan.cells.is_empty()) {
        let versions = toolkits.entry(id.release.to_string()).or_default();
        versions.insert(format!("{} {}", id.compiler, id.version));
    }
    toolkits
}

fn changes(what: &str, before: &Versions, now: &Versions) -> Vec<String> {
    let show = |versions: &BTreeSet<String>| Vec::from_iter(versions.iter().cloned()).join(" and ");
    let change = |name: &String| match (before.get(name), now.get(name)) {
        (None, Some(is)) => Some(format!("{what} {name} came, with {}", show(is))),
        (Some(_), None) => Some(format!("{what} {name} went")),
        (Some(was), Some(is)) if was != is => {
            Some(format!("{what} {name}: {} became {}", show(was), show(is)))
        }
        _ => None,
    };
    BTreeSet::from_iter(before.keys().chain(now.keys())).into_iter().filter_map(change).collect()
}
