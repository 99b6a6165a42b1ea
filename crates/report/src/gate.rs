//! On the terminal: what the baseline and the waivers made of a run, and the verdict on an upgrade.

use std::collections::BTreeSet;

use archsweep_model::{
    AgainstBaseline, Cause, Finding, Gone, Run, Standing, UpgradeVerdict, WaiverState, WaiverUse,
};
use console::Style;

use crate::{
    findings::headline,
    overview::UpgradeAccount,
    page::Page,
    words::{count, list, spaced},
};

const MOST_LINES: usize = 20;
const MOST_CHANGES: usize = 8;
const MOST_NAMES: usize = 8;

pub(crate) fn upgrade(page: &mut Page, upgrade: &UpgradeAccount) {
    let bold = Style::new().bold();
    let style = match upgrade.verdict {
        UpgradeVerdict::Safe => bold.green(),
        UpgradeVerdict::Blocked => bold.red(),
        UpgradeVerdict::Incomplete => bold.yellow(),
    };
    page.line("");
    page.styled(style, format!("{}: {}", upgrade.title, upgrade.said()));
    upgrade.remark.iter().for_each(|it| page.line(format!("  {it}")));
    page.line(format!("  {}", upgrade.extent));
    for (heading, changes) in &upgrade.lists {
        let cases = BTreeSet::from_iter(changes.iter().map(|it| it.0));
        page.line(format!("  {heading} ({}):", count(cases.len(), "case")));
        for (case, rest) in changes.iter().take(MOST_CHANGES) {
            page.line(format!("    {case}{rest}"));
        }
        page.more("    ", changes.len(), MOST_CHANGES, "case");
    }
}

pub(crate) fn write(page: &mut Page, run: &Run) {
    if let Some(against) = &run.judgement.baseline {
        baseline(page, against, &run.findings);
    }
    if !run.judgement.waivers.is_empty() {
        page.heading("Waivers");
    }
    // Never cut short: a waiver must stay in sight.
    run.judgement.waivers.iter().for_each(|it| waiver(page, it, &run.findings));
}

pub(crate) fn brief(finding: &Finding) -> String {
    match finding.cause {
        Cause::Unknown => headline(finding),
        cause => format!("{}; cause: {}", headline(finding), spaced(cause)),
    }
}

fn baseline(page: &mut Page, against: &AgainstBaseline, findings: &[Finding]) {
    page.heading(format!(
        "Baseline {}: {} compared",
        against.file,
        count(against.compared, "cell")
    ));
    let mut lines = |title: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            page.line(format!("  {title}:"));
        }
        lines.iter().take(MOST_LINES).for_each(|line| page.line(format!("    {line}")));
        page.more("    ", lines.len(), MOST_LINES, "finding");
    };
    let gone = |Gone { case, symptom, cause }: &Gone| {
        format!("{case}: {symptom}; cause: {}", spaced(cause))
    };
    let known = findings.iter().filter(|it| it.standing == Some(Standing::Known) && !it.waived);
    lines("Known, in full with --json", known.map(brief).collect());
    lines("Fixed", against.fixed.iter().map(gone).collect());
    lines("Known, and not checked by this run", against.unchecked.iter().map(gone).collect());
    for (title, cases) in [
        ("Edited since, and compared all the same", &against.edited),
        ("Stale, as their launch or inputs changed", &against.stale),
        ("Not in the baseline", &against.added),
    ] {
        if !cases.is_empty() {
            page.styled(Style::new().yellow(), format!("  {title}: {}", list(cases, MOST_NAMES)));
        }
    }
}

fn waiver(page: &mut Page, used: &WaiverUse, findings: &[Finding]) {
    let WaiverUse { waiver, state, miss, .. } = used;
    let (origin, case, until) = (&waiver.origin, &waiver.case, waiver.until);
    let (style, state) = match state {
        WaiverState::Applied => (Style::new(), format!("holds until {until}")),
        WaiverState::Expired => (Style::new().red(), format!("expired after {until}")),
        WaiverState::Unused => (Style::new().yellow(), "is unused".to_owned()),
    };
    let miss = miss.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
    page.styled(
        style,
        format!("  {origin}: the waiver of {case} ({}) {state}{miss}", waiver.cause),
    );
    page.line(format!("    Reason: {}", waiver.reason));
    for finding in used.findings.iter().filter_map(|&it| findings.get(it as usize)) {
        page.line(format!("    {}", headline(finding)));
    }
}
