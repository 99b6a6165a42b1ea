//! The one account of a run. Every format takes its verdict, counts and sentences from here, so no
//! two can disagree.

mod cases;
mod facts;
mod first_screen;
mod gaps;
mod upgrades;

use archsweep_model::{Case, Counts, Finding, Gap, Run, Summary, Verdict};

pub use self::gaps::told_gaps;
pub(crate) use self::{
    cases::{CaseAccount, CaseCounts, CaseState},
    first_screen::FirstScreen,
    upgrades::UpgradeAccount,
};
use crate::{
    reference,
    steps::{self, Step},
    words::{count, list},
};

pub(crate) struct Overview<'a> {
    pub run: &'a Run,
    /// Such as `DIFFERENCES`.
    pub verdict: &'static str,
    pub sentence: String,
    /// Says that the run was stopped early, if it was.
    pub stopped: Option<String>,
    pub counts: Counts,
    pub case_counts: CaseCounts,
    /// The suite's, and then the rejected ones.
    pub cases: Vec<CaseAccount<'a>>,
    /// In the run's order.
    pub findings: Vec<Entry<'a>>,
    /// The run's, with each said once.
    pub gaps: Vec<Gap>,
    pub upgrades: Vec<UpgradeAccount<'a>>,
    /// What reference cells cannot show, if there are any.
    pub limits: Option<&'static str>,
}

/// A finding, with what its words depend on.
pub(crate) struct Entry<'a> {
    pub finding: &'a Finding,
    /// Among the run's findings.
    pub position: usize,
    pub case: Option<&'a Case>,
    /// At least one.
    pub steps: Vec<Step>,
}

impl<'a> Overview<'a> {
    pub fn of(run: &'a Run) -> Self {
        let (counts, cases) = (Counts::of(&run.findings, &run.gaps), cases::of(run));
        let case_counts = CaseCounts::of(run, &cases);
        let is_inspection = run.results.suite.is_inspection();
        Self {
            run,
            verdict: match run.summary.verdict {
                _ if is_inspection => "INSPECTED",
                Verdict::Consistent => "CONSISTENT",
                Verdict::Differences => "DIFFERENCES",
                Verdict::Incomplete => "INCOMPLETE",
            },
            sentence: sentence(run, counts, &case_counts),
            stopped: run.summary.stopped.as_ref().map(|it| format!("Stopped early: {it}")),
            findings: entries(run, &cases),
            gaps: gaps::said_once(run),
            upgrades: upgrades::of(run, &cases),
            limits: reference::limits(&run.results.plan).filter(|_| !is_inspection),
            counts,
            case_counts,
            cases,
        }
    }

    pub fn headline(&self) -> String {
        format!("{}: {}", self.verdict, self.sentence)
    }

    /// The order in which findings are shown and numbered.
    pub fn failing_first(&self) -> Vec<&Entry<'a>> {
        let mut entries = Vec::from_iter(&self.findings);
        entries.sort_by_key(|it| !it.finding.fails());
        entries
    }

    /// What is worth telling and no failure, each with its case if it has one.
    pub fn notes(&self) -> Vec<(Option<&'a str>, String)> {
        let of_flags = crate::json::flag_notes(&self.run.results).into_iter();
        let notes = self.run.notes.iter();
        let notes = notes.map(|it| (Some(&*it.case), format!("{}: {}", it.case, it.text)));
        of_flags.map(|it| (None, it.to_owned())).chain(notes).collect()
    }
}

impl Entry<'_> {
    /// Whether this output's numbers were read from a text.
    pub fn is_printed(&self, output: &str) -> bool {
        self.finding.replayed.is_none() && self.case.is_some_and(|it| it.prints(output))
    }
}

fn entries<'a>(run: &'a Run, cases: &[CaseAccount<'a>]) -> Vec<Entry<'a>> {
    let own = |it: &CaseAccount| Vec::from_iter(it.findings.iter().map(|&it| &run.findings[it]));
    let by_case = Vec::from_iter(cases.iter().map(own));
    let mut places = vec![(None, (1, &[][..])); run.findings.len()];
    for (account, all) in cases.iter().zip(&by_case) {
        for (number, &position) in (1..).zip(&account.findings) {
            places[position] = (account.case, (number, all));
        }
    }
    let entry = |(position, (finding, (case, number)))| Entry {
        finding,
        position,
        case,
        steps: steps::of(run, finding, case, number),
    };
    run.findings.iter().zip(places).enumerate().map(entry).collect()
}

fn sentence(run: &Run, counts: Counts, cases: &CaseCounts) -> String {
    let accepted = accepted(counts);
    let is_new = run.judgement.baseline.is_some() || !accepted.is_empty();
    let noun = if is_new { "new finding" } else { "finding" };
    let besides = if accepted.is_empty() { accepted } else { format!(" ({accepted})") };
    let (findings, all) = (count(counts.new, noun), count(cases.total, "case"));
    let narrowed = narrowed(&run.summary);
    if run.results.suite.is_inspection() {
        let said = match run.summary.verdict {
            Verdict::Consistent => format!("no {noun}{besides}"),
            Verdict::Incomplete => format!("no {noun}{besides}, but not all was covered"),
            Verdict::Differences => format!("{findings}{besides}"),
        };
        return format!("{said} in the builds of {all}{narrowed}. Nothing was run.");
    }
    let said = match run.summary.verdict {
        Verdict::Consistent => format!("no {noun} in {all}{besides}"),
        Verdict::Incomplete => {
            format!("no {noun}{besides}, but not everything asked for was covered")
        }
        Verdict::Differences => {
            let also = if counts.gaps > 0 { ", and not everything was covered" } else { "" };
            format!("{findings} in {} of {all}{besides}{also}", cases.failing)
        }
    };
    said + &narrowed
}

/// Such as `2 known and 1 waived`. Empty if every finding fails the run.
pub(crate) fn accepted(Counts { known, waived, .. }: Counts) -> String {
    let counts = [(known, "known"), (waived, "waived")].into_iter().filter(|it| it.0 > 0);
    list(counts.map(|(number, word)| format!("{number} {word}")), 2)
}

/// What follows a verdict on its line, if the run was narrowed.
pub(crate) fn narrowed(summary: &Summary) -> String {
    summary.selection.as_ref().map(|it| format!("; narrowed to {it}")).unwrap_or_default()
}

/// `waived`, or against a baseline, `new` or `known`.
pub(crate) fn standing(finding: &Finding) -> Option<&'static str> {
    finding.waived.then_some("waived").or(finding.standing.map(|it| it.as_str()))
}
