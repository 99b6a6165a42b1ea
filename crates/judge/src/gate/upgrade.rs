//! Says what an upgrade changes, and whether that stands in its way.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use archsweep_model::{
    Axis, BaselineCell, Cause, CellId, Change, ChangeKind, DeviceKind, Finding, GroupVerdict, Mark,
    Status, Symptom, Upgrade, UpgradeVerdict, words,
    words::{gist, spaced},
};

use super::{
    against::{Pair, could_show},
    drift::Degree,
    survey::Surveyed,
};

/// An upgrade whose findings are yet to be waived.
pub(super) struct Tally {
    /// Within one run, the cells of its two sides.
    pub ends: [HashSet<CellId>; 2],
    /// What the upgrade moves along: from the baseline, or from a toolkit or environment of the run.
    axis: Axis,
    compared: u64,
    uncompared: u64,
    whole_cases: Vec<String>,
    changes: BTreeMap<(ChangeKind, String), Changed>,
}

#[derive(Default)]
struct Changed {
    devices: BTreeSet<String>,
    cells: Vec<CellId>,
    detail: String,
}

impl Tally {
    pub fn new(axis: Axis) -> Self {
        let (ends, whole_cases, changes) = Default::default();
        Self { ends, axis, compared: 0, uncompared: 0, whole_cases, changes }
    }

    /// `unpaired` counts the case's cells that should have been compared, and are in no pair.
    pub fn add(&mut self, case: &Surveyed, pairs: &[Pair], unpaired: usize) {
        let (compared, uncompared, changes) = (self.compared, self.uncompared, self.changes.len());
        self.uncompared += unpaired as u64;
        // Repeats can agree by luck, so one cell does not show that variation came or went.
        let varies = |it: &BaselineCell| it.findings.iter().any(|it| it.symptom == Symptom::Varies);
        let always_varied = pairs.iter().any(|it| it.before.is_some_and(varies))
            && pairs.iter().any(|it| varies(&it.cell.entry));
        // Such as an unseeded program, whose every run is another.
        let is_random = |it: &BaselineCell| {
            let is_it = |it: &Mark| (it.symptom, it.cause) == (Symptom::Varies, Cause::Unknown);
            case.case.program().is_some() && it.findings.iter().any(is_it)
        };
        let expected = case.case.outputs().into_iter().filter(|it| it.1.is_some());
        let expected: BTreeSet<_> = expected.map(|it| it.0).collect();
        for pair in pairs {
            let now = &pair.cell.entry;
            let change = classify(pair, always_varied, &expected);
            match now.status {
                _ if always_varied && is_random(now) => self.uncompared += 1,
                _ if pair.is_compared() => self.compared += 1,
                Status::NotRun => self.uncompared += 1,
                Status::Ok if change.is_none() && !was_impossible(pair) => self.uncompared += 1,
                _ => {}
            }
            if let Some((kind, detail)) = change {
                let changed = self.changes.entry((kind, case.case.name.clone())).or_default();
                changed.devices.insert(now.at.device_name());
                changed.cells.push(pair.cell.id);
                if changed.detail.is_empty() {
                    changed.detail = detail;
                }
            }
        }
        let shows_something = self.compared > compared || self.changes.len() > changes;
        if shows_something && self.uncompared == uncompared {
            self.whole_cases.push(case.case.name.clone());
        }
    }

    pub fn conclude(
        self,
        [from, to]: [String; 2],
        findings: &[Finding],
        is_whole: bool,
    ) -> Upgrade {
        let mut is_excused = HashMap::new();
        for finding in findings {
            for (cell, _) in finding.parties() {
                *is_excused.entry(cell).or_insert(true) &= !finding.fails();
            }
        }
        let change = |((kind, case), changed): (_, Changed)| Change {
            kind,
            case,
            blocks: kind < ChangeKind::Fixed
                && changed.cells.iter().any(|it| is_excused.get(it) != Some(&true)),
            devices: changed.devices.into_iter().collect(),
            cells: changed.cells.len() as u64,
            detail: changed.detail,
        };
        let mut changes: Vec<_> = self.changes.into_iter().map(change).collect();
        changes.extend(findings.iter().filter_map(|it| of_kernel(it, self.axis, &self.ends)));
        changes.sort_by_key(|it| it.kind);
        let verdict = if changes.iter().any(|it| it.blocks) {
            UpgradeVerdict::Blocked
        } else if is_whole && self.uncompared == 0 && self.compared > 0 {
            UpgradeVerdict::Safe
        } else {
            UpgradeVerdict::Incomplete
        };
        let Self { compared, uncompared, whole_cases, .. } = self;
        Upgrade { from, to, verdict, compared, uncompared, whole_cases: Some(whole_cases), changes }
    }
}

/// A kernel that changes with no side shown to be wrong, whatever its program prints.
fn of_kernel(finding: &Finding, axis: Axis, ends: &[HashSet<CellId>; 2]) -> Option<Change> {
    let [from, to] = ends.each_ref().map(|end| {
        Vec::from_iter(
            finding.groups.iter().map(|group| group.cells.iter().any(|it| end.contains(it))),
        )
    });
    let lies_between = from == to && from.iter().filter(|it| **it).count() == 1;
    let is_open = finding.symptom == Symptom::Differs
        && !lies_between
        && finding.groups.iter().all(|it| it.verdict == GroupVerdict::Unknown);
    let kernel = finding.own_kernel().filter(|_| is_open && finding.axes.contains(&axis))?;
    Some(Change {
        kind: ChangeKind::Changed,
        case: finding.case.clone(),
        devices: Vec::new(),
        cells: finding.parties().count() as u64,
        detail: format!("the kernel `{}`", words::short_name(kernel)),
        blocks: finding.fails(),
    })
}

/// A device that only the new side supports has nothing to be compared with.
fn was_impossible(pair: &Pair) -> bool {
    pair.before.is_some_and(|it| it.status == Status::Unsupported)
}

fn classify(
    pair: &Pair,
    always_varied: bool,
    expected: &BTreeSet<String>,
) -> Option<(ChangeKind, String)> {
    let (before, now) = (pair.before?, &pair.cell.entry);
    let reason = || gist(pair.cell.outcome.reason.as_deref().unwrap_or(now.status.as_str())).into();
    match (before.status, now.status) {
        _ if pair.is_lost() => return Some((ChangeKind::Lost, reason())),
        (Status::NotRun, _) | (_, Status::NotRun | Status::Unsupported) => return None,
        (was, is) if is.is_failure() => return (was != is).then(|| (ChangeKind::Broken, reason())),
        _ => {}
    }
    // A difference between groups says nothing new of a cell whose outputs are what they were.
    let counts = |it: &&Mark| match it.symptom {
        Symptom::Varies => !always_varied,
        Symptom::Differs => it.is_wrong() && (it.kernel.is_some() || !pair.drifts.is_empty()),
        _ => it.is_wrong(),
    };
    let lacks = |entry: &BaselineCell, mark: &Mark| {
        !entry.findings.iter().any(|it| it.is_wrong() && it.is_like(mark))
    };
    if let Some(mark) = now.findings.iter().filter(counts).find(|it| lacks(before, it)) {
        return Some((ChangeKind::NewlyWrong, name(mark)));
    }
    if before.status.is_failure() {
        return Some((ChangeKind::Fixed, format!("was {}", spaced(before.status))));
    }
    let mut gone = before.findings.iter().filter(counts).filter(|it| lacks(now, it));
    let mended = gone.find(|it| could_show(pair.cell, it));
    let is_right = |output: &String| {
        expected.contains(output)
            && !now.inexact
            && !now.findings.iter().any(|it| it.is_wrong() && it.outputs.contains(output))
    };
    let mut drifts = Vec::from_iter(pair.drifts.iter().filter_map(|it| match it.degree {
        _ if mended.is_some_and(|mark| mark.outputs.contains(&it.output)) => None,
        Degree::Noise => None,
        _ if is_right(&it.output) => Some((ChangeKind::WithinTolerance, it)),
        Degree::WithinTolerance => Some((ChangeKind::WithinTolerance, it)),
        Degree::NewNoise if always_varied => None,
        Degree::NewNoise | Degree::Beyond => Some((ChangeKind::Changed, it)),
    }));
    drifts.sort_by_key(|it| it.0);
    let drift = drifts.first().map(|(kind, drift)| (*kind, drift.describe()));
    match mended {
        // With no expected output, leaving a wrong answer is no proof of reaching the right one.
        Some(mark) if mark.symptom == Symptom::Differs && !is_shown_right(now) => {
            pair.drifts.first().map(|it| (ChangeKind::Changed, it.describe()))
        }
        Some(mark) if drift.as_ref().is_none_or(|it| it.0 != ChangeKind::Changed) => {
            Some((ChangeKind::Fixed, name(mark)))
        }
        _ => drift,
    }
}

fn is_shown_right(entry: &BaselineCell) -> bool {
    entry
        .findings
        .iter()
        .any(|it| it.symptom == Symptom::Differs && it.verdict == GroupVerdict::Right)
}

fn name(mark: &Mark) -> String {
    match (mark.cause, mark.symptom) {
        (Cause::Unknown, Symptom::Unexpected) => "not as expected".to_owned(),
        (Cause::Unknown, symptom) => symptom.to_string(),
        (cause, _) => spaced(cause),
    }
}

/// Such as `toolkit 12.4, driver 550.54`.
pub(super) fn software<'a>(entries: impl Iterator<Item = &'a BaselineCell>) -> String {
    let (mut toolkits, mut drivers) = (BTreeSet::new(), BTreeSet::new());
    let mut environments = BTreeSet::new();
    for BaselineCell { at, .. } in entries {
        toolkits.extend(at.toolkit);
        environments.extend(at.environment.clone());
        drivers.extend((at.kind == DeviceKind::Gpu).then_some(&at.driver));
    }
    let toolkits = Vec::from_iter(toolkits.iter().map(ToString::to_string));
    let axes = [
        ("toolkit", toolkits),
        ("environment", Vec::from_iter(environments)),
        ("driver", drivers.into_iter().cloned().collect()),
    ];
    let named = axes.iter().filter(|it| !it.1.is_empty());
    Vec::from_iter(named.map(|(axis, values)| format!("{axis} {}", values.join(" and "))))
        .join(", ")
}
