//! What changed from one run of a suite to the next.

use std::collections::{BTreeMap, BTreeSet};

use archsweep_model::{Axis, Cause, DeviceClass, Finding, Run, Status, Summary};

/// The runs of one suite, taken oldest first. It keeps little of each, so it can span many.
#[derive(Default)]
pub struct History {
    pub nights: Vec<Night>,
    /// The devices and the toolkits of the last run that used any.
    fleet: BTreeMap<&'static str, Versions>,
    /// Every finding so far, by case.
    seen: BTreeMap<String, Vec<Sighting>>,
    /// For each case, the last night on which it ran in full, in a run that was not narrowed.
    tested: BTreeMap<String, usize>,
}

pub struct Night {
    pub run: Summary,
    /// One phrase for each change of a driver, toolkit or device.
    pub fleet: Vec<String>,
    /// Whether `fleet` is all that changed: the run was whole, and so was an earlier one.
    pub has_fleet_compared: bool,
    pub appeared: Vec<Sighting>,
    /// Of cases that ran again, on the models of device that had them.
    pub gone: Vec<Sighting>,
}

#[derive(Clone)]
pub struct Sighting {
    /// With no cells.
    pub finding: Finding,
    /// The id of the earliest run that had it.
    pub first_run: String,
    is_open: bool,
    /// Nights: the last that tested its case before it came, that on which it came, and its last.
    before: Option<usize>,
    since: usize,
    last: usize,
    /// The findings that it stood for on that last night.
    latest: Vec<Finding>,
    /// The models of device that had a part in those. A run that lacks one cannot show it gone.
    models: BTreeSet<String>,
}

/// A finding that no later run has shown to be gone.
pub struct OpenFinding<'a> {
    /// As `last` has it, with no cells.
    pub finding: &'a Finding,
    pub since: &'a Summary,
    pub last: &'a Summary,
    /// The nights after the last whole run that tested its case, up to `since`, if there was one.
    pub came_in: Option<&'a [Night]>,
}

/// For each device model its drivers, or for each toolkit its compilers' versions.
type Versions = BTreeMap<String, BTreeSet<String>>;

impl History {
    pub fn add(&mut self, run: &Run) {
        let (fleet, appeared, gone) = Default::default();
        let mut night =
            Night { run: run.summary.clone(), fleet, has_fleet_compared: true, appeared, gone };
        let tonight = self.nights.len();
        let selection = run.results.suite.selection();
        for (what, now) in [("device", devices(run)), ("toolkit", toolkits(run))] {
            // A run that used none, or only some, does not show that any went.
            let has_its_like = now.is_empty() != self.fleet.contains_key(what);
            night.has_fleet_compared &= selection.is_none() && has_its_like;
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
        let models = Vec::from_iter(results.plan.classes.iter().map(model));
        let passed = cells.clone().filter(|it| it.1.outcome.status == Status::Ok).map(|(it, _)| {
            (&results.suite.cases[it.case as usize].name, &models[it.class as usize])
        });
        let passed = BTreeSet::from_iter(passed);
        let mut found = BTreeMap::<_, Vec<_>>::new();
        run.findings.iter().for_each(|it| found.entry(&it.case).or_default().push(it));
        let is_whole_fleet = selection.is_none_or(|it| !it.narrows_fleet());
        let tested = Vec::from_iter(ran.difference(&cut).copied().filter(|_| is_whole_fleet));
        for &case in &tested {
            let is_found = |old: &Finding| {
                found.get(case).is_some_and(|it| it.iter().any(|it| is_same(it, old)))
            };
            for old in self.seen.get_mut(case).into_iter().flatten() {
                let is_retested = old.models.iter().all(|it| passed.contains(&(case, it)));
                if old.is_open && is_retested && !is_found(&old.finding) {
                    old.is_open = false;
                    night.gone.push(old.clone());
                }
            }
        }
        for (case, findings) in found {
            let before = self.tested.get(case).copied();
            let seen = self.seen.entry(case.clone()).or_default();
            let earlier = seen.len();
            for old in seen.iter_mut().filter(|it| it.is_open) {
                if findings.iter().any(|it| is_same(it, &old.finding)) {
                    (old.last, old.latest, old.models) = (tonight, Vec::new(), BTreeSet::new());
                }
            }
            for finding in findings {
                let classes = finding.parties().map(|it| results.plan.cells[it.0 as usize].class);
                let classes = BTreeSet::from_iter(classes);
                let mut finding =
                    Finding { evidence: vec![], explanation: None, ..finding.clone() };
                finding.groups.iter_mut().for_each(|it| it.cells = Vec::new());
                let arrival = |finding: &Finding, first_run: &str| Sighting {
                    finding: finding.clone(),
                    first_run: first_run.to_owned(),
                    is_open: true,
                    before,
                    since: tonight,
                    last: tonight,
                    latest: Vec::new(),
                    models: BTreeSet::new(),
                };
                let known = seen[..earlier].iter().position(|it| is_same(&it.finding, &finding));
                let at = known.unwrap_or(seen.len());
                if known.is_none() {
                    seen.push(arrival(&finding, &run.summary.id));
                    night.appeared.push(seen[at].clone());
                } else if !seen[at].is_open {
                    seen[at] = arrival(&seen[at].finding, &seen[at].first_run);
                    night.appeared.push(seen[at].clone());
                }
                seen[at].latest.push(finding);
                seen[at].models.extend(classes.into_iter().map(|it| models[it as usize].clone()));
            }
        }
        // A narrowed run says nothing of the fleet, so no change can be dated from it.
        let tested = tested.into_iter().filter(|_| selection.is_none());
        self.tested.extend(tested.map(|case| (case.clone(), tonight)));
        self.nights.push(night);
    }

    pub fn open_findings(&self) -> impl Iterator<Item = OpenFinding<'_>> {
        let open = self.seen.values().flatten().filter(|it| it.is_open);
        open.flat_map(|it| {
            it.latest.iter().map(|finding| OpenFinding {
                finding,
                since: &self.nights[it.since].run,
                last: &self.nights[it.last].run,
                came_in: it.before.map(|before| &self.nights[before + 1..=it.since]),
            })
        })
    }
}

/// A run that had no time for experiments does not make its findings new.
fn is_same(a: &Finding, b: &Finding) -> bool {
    let kind = |it: &Finding| (it.symptom, it.axes.contains(&Axis::Baseline));
    kind(a) == kind(b)
        && a.own_kernel() == b.own_kernel()
        && (a.cause == b.cause || [a.cause, b.cause].contains(&Cause::Unknown))
}

fn model(class: &DeviceClass) -> String {
    format!("{} ({})", class.name, class.compute_capability)
}

fn devices(run: &Run) -> Versions {
    let (plan, mut devices) = (&run.results.plan, Versions::new());
    for cell in BTreeSet::from_iter(plan.cells.iter().map(|it| it.class)) {
        let class = &plan.classes[cell as usize];
        devices.entry(model(class)).or_default().insert(format!("driver {}", class.driver));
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
