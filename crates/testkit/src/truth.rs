//! Holds the causes that a run names against those that its kernels are known to have.

use std::{collections::BTreeSet, fmt::Write, path::Path};

use archsweep_model::{Cause, Finding, Run};

#[derive(Default)]
pub struct Score {
    /// A line for each case.
    pub table: String,
    pub cases: usize,
    /// Cases with a cause that they do not have.
    pub wrong: Vec<String>,
    /// Cases with an `unknown` finding.
    pub unknown: Vec<String>,
    /// Cases that lack one of their causes, with no `unknown` in its place.
    pub missed: Vec<String>,
    /// For each finding, its share of its case's experiments.
    pub experiments: Vec<f64>,
}

/// `folder` has a `truth.csv`, whose first two columns are a case and its causes.
pub fn score(run: &Run, folder: &Path) -> Score {
    let truth = std::fs::read_to_string(folder.join("truth.csv")).unwrap();
    let mut score = Score::default();
    for (index, case) in (0..).zip(&run.results.suite.cases) {
        let row = truth.lines().find_map(|line| line.strip_prefix(&format!("{},", case.name)));
        let causes =
            row.unwrap_or_else(|| panic!("{} has no label", case.name)).split(',').next().unwrap();
        let known: BTreeSet<Cause> =
            causes.split_whitespace().map(|it| it.parse().unwrap()).collect();
        let findings: Vec<&Finding> =
            run.findings.iter().filter(|it| it.case == case.name).collect();
        let mut named: BTreeSet<Cause> = findings.iter().map(|it| it.cause).collect();
        let told = Vec::from_iter(findings.iter().map(|it| it.cause.as_str())).join(" ");
        let has_unknown = named.remove(&Cause::Unknown);
        let (mark, list) = match () {
            () if !named.is_subset(&known) => ("WRONG", Some(&mut score.wrong)),
            () if has_unknown => ("UNKNOWN", Some(&mut score.unknown)),
            () if named != known => ("MISSED", Some(&mut score.missed)),
            () => ("", None),
        };
        list.into_iter().for_each(|list| list.push(case.name.clone()));
        let experiments = run.experiments.iter().filter(|it| it.trial.case == index).count();
        score
            .experiments
            .extend(findings.iter().map(|_| experiments as f64 / findings.len() as f64));
        score.cases += 1;
        writeln!(score.table, "{:16} {causes:32} {told:32} {experiments:3} {mark}", case.name)
            .unwrap();
    }
    score
}

impl Score {
    /// No wrong or missed cause, and at most this many cases with an unknown one.
    pub fn is_good(&self, most_unknown: usize) -> bool {
        self.wrong.is_empty() && self.missed.is_empty() && self.unknown.len() <= most_unknown
    }
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}
