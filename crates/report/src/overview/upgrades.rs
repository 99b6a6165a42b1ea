//! An upgrade's verdict, with what it holds for.

use std::collections::{BTreeMap, HashSet};

use archsweep_model::{Change, ChangeKind, Finding, Run, Upgrade, UpgradeVerdict};
use serde::Serialize;

use super::{CaseAccount, narrowed};
use crate::{
    reference,
    words::{count, list},
};

const MOST_DEVICES: usize = 4;
/// The first rank of changes that block nothing.
const HARMLESS: u8 = 4;

#[derive(Serialize)]
pub(crate) struct UpgradeAccount<'a> {
    /// Such as `From toolkit 12.4 to toolkit 13.0`.
    pub title: String,
    pub verdict: UpgradeVerdict,
    /// Such as `SAFE`.
    pub word: &'static str,
    /// What follows the word on its line.
    pub caveats: String,
    /// How it stands to another upgrade's verdict and to the run's, where that needs saying.
    pub remark: Option<String>,
    /// The cases under each of the headings that block it, such as `Newly wrong: 4 cases.`
    pub obstacles: Vec<String>,
    pub extent: String,
    /// Each has a heading and at least one change: a case, and what follows its name.
    pub lists: Vec<(&'static str, Vec<(&'a str, String)>)>,
}

impl UpgradeAccount<'_> {
    pub fn said(&self) -> String {
        format!("{}{}", self.word, self.caveats)
    }
}

pub(super) fn of<'a>(run: &'a Run, cases: &[CaseAccount]) -> Vec<UpgradeAccount<'a>> {
    let upgrades = &run.judgement.upgrades;
    let uncovered = HashSet::from_iter(cases.iter().filter(|it| !it.is_covered).map(|it| it.name));
    let no_gpu = match reference::has_no_gpu(&run.results) {
        true => "; with no GPU, so `ptxas` was not tested",
        false => "",
    };
    let account = |(at, upgrade): (usize, &'a Upgrade)| {
        let word = match upgrade.verdict {
            UpgradeVerdict::Safe => "SAFE",
            UpgradeVerdict::Blocked => "BLOCKED",
            UpgradeVerdict::Incomplete => "UNDECIDED, as not everything was compared",
        };
        let question = match at == 0 && run.judgement.baseline.is_some() {
            true => "This verdict says whether anything got worse since the baseline was saved.",
            false => "This verdict compares only these two, within this run.",
        };
        let is_safe_amid_findings =
            upgrade.verdict == UpgradeVerdict::Safe && run.findings.iter().any(Finding::fails);
        let remarks = [
            (upgrades.len() > 1).then_some(question),
            is_safe_amid_findings
                .then_some("The run has findings, and this move makes none worse."),
        ];
        let remark = Vec::from_iter(remarks.into_iter().flatten()).join(" ");
        let mut lists = BTreeMap::<(u8, &str), Vec<(&str, String)>>::new();
        for change in &upgrade.changes {
            lists.entry(place(change, &uncovered)).or_default().push(line(change));
        }
        let obstacles = lists.iter().filter(|it| it.0.0 < HARMLESS).map(|((_, heading), lines)| {
            let cases = HashSet::<_>::from_iter(lines.iter().map(|it| it.0));
            format!("{heading}: {}.", count(cases.len(), "case"))
        });
        UpgradeAccount {
            obstacles: obstacles.collect(),
            title: format!("From {} to {}", upgrade.from, upgrade.to),
            verdict: upgrade.verdict,
            word,
            caveats: format!("{}{no_gpu}", narrowed(&run.summary)),
            remark: Some(remark).filter(|it| !it.is_empty()),
            extent: extent(upgrade, cases.len(), &uncovered),
            lists: lists.into_iter().map(|((_, heading), lines)| (heading, lines)).collect(),
        }
    };
    upgrades.iter().enumerate().map(account).collect()
}

/// Its list's rank, with the gravest first, and heading.
fn place(change: &Change, uncovered: &HashSet<&str>) -> (u8, &'static str) {
    match change.kind {
        kind if kind < ChangeKind::Fixed && !change.blocks => (HARMLESS, "Waived or known"),
        ChangeKind::NewlyWrong => (0, "Newly wrong"),
        ChangeKind::Broken => (1, "No longer builds or runs"),
        ChangeKind::Lost => (2, "No longer supported"),
        ChangeKind::Changed => (3, "Changed, and nothing shows which result is right"),
        _ if uncovered.contains(&*change.case) => (5, "Not covered, and seen to change"),
        ChangeKind::Fixed => (6, "Fixed"),
        ChangeKind::WithinTolerance => (7, "Changed within tolerance"),
    }
}

fn line(Change { case, devices, detail, .. }: &Change) -> (&str, String) {
    let on = if devices.is_empty() { "" } else { " on " };
    let colon = if detail.is_empty() { "" } else { ": " };
    (case, format!("{on}{}{colon}{detail}", list(devices, MOST_DEVICES)))
}

fn extent(upgrade: &Upgrade, all: usize, uncovered: &HashSet<&str>) -> String {
    let Upgrade { compared, uncompared, whole_cases, changes, .. } = upgrade;
    let same = if changes.is_empty() && *compared > 0 {
        "; nothing that was compared changed"
    } else {
        ""
    };
    // Older releases counted only cells.
    let Some(whole) = whole_cases else {
        let missed = if *uncompared > 0 { format!(", {uncompared} not") } else { String::new() };
        return format!("{} compared{missed}{same}", count(compared, "cell"));
    };
    let whole = whole.iter().filter(|it| !uncovered.contains(it.as_str())).count();
    let unlike = all.saturating_sub(whole + uncovered.len());
    let others = [(uncovered.len(), "not covered"), (unlike, "in part or not at all")];
    let others = others.iter().filter(|it| it.0 > 0).map(|(cases, why)| format!(", {cases} {why}"));
    format!("{whole} of {} compared in full{}{same}", count(all, "case"), String::from_iter(others))
}
