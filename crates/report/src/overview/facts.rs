//! What a run was, in lines that each have a label.

use std::collections::{BTreeMap, BTreeSet};

use archsweep_model::Results;

use super::Overview;
use crate::{
    experiments, hunt,
    json::Builds,
    reference,
    words::{self, count, list},
};

const MOST_DEVICES: usize = 4;
const MOST_HOSTS: usize = 6;

type Fact = (&'static str, String);

impl Overview<'_> {
    /// Who asked for what, where and when, for a reader who was not there.
    pub fn origin(&self) -> Vec<Fact> {
        let (summary, results) = (&self.run.summary, &self.run.results);
        let used = BTreeSet::from_iter(results.cells.iter().filter_map(|it| it.device));
        let devices = used.into_iter().filter_map(|it| results.devices.get(it as usize));
        let hosts = BTreeSet::from_iter(devices.map(|it| &it.host));
        let mut facts = vec![
            ("command", results.suite.request.command.clone()),
            ("suite", summary.suite.clone()),
            ("hosts", list(hosts, MOST_HOSTS)),
            ("date", format!("{} UTC", words::minute(summary.started_ms))),
        ];
        facts.retain(|it| !it.1.is_empty());
        facts
    }

    /// How much was done.
    pub fn extent(&self) -> Vec<Fact> {
        let (run, summary, results) = (self.run, &self.run.summary, &self.run.results);
        let (ran, plan) = (!results.suite.is_inspection(), &results.plan);
        let took = words::duration(summary.finished_ms.saturating_sub(summary.started_ms));
        let name = match ran {
            true => format!("{} of {}, {took}", summary.id, summary.suite),
            false => format!("{} of {}", summary.id, results.suite.name),
        };
        let devices = || reference::devices(plan, MOST_DEVICES);
        let facts = [
            ("run", Some(name)),
            ("hunt", results.suite.request.hunt.as_deref().map(hunt::extent)),
            ("cases", Some(self.case_counts.to_string())),
            ("cells", ran.then(|| cells(results))),
            ("devices", (ran && !plan.classes.is_empty()).then(devices)),
            ("builds", (!plan.compilers.is_empty()).then(|| builds(results))),
            ("causes", (ran && !run.experiments.is_empty()).then(|| experiments::extent(run))),
        ];
        facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }
}

fn cells(results: &Results) -> String {
    let mut statuses = BTreeMap::<_, usize>::new();
    results.cells.iter().for_each(|it| *statuses.entry(it.outcome.status).or_default() += 1);
    let each = statuses.iter().map(|(status, cells)| format!("{cells} {}", words::spaced(status)));
    let cells =
        if statuses.is_empty() { "none".to_owned() } else { Vec::from_iter(each).join(", ") };
    match results.cells.iter().filter(|it| it.outcome.exact() == Some(false)).count() {
        0 => cells,
        inexact => format!("{cells}; {}", count(inexact, "inexact reference result")),
    }
}

fn builds(results: &Results) -> String {
    let Builds { compiled, cached, .. } = Builds::of(results);
    format!("{compiled} compiled, {cached} cached; {}", words::compilers(&results.plan.compilers))
}
