//! The report that an operator reads: the verdict, the findings, notes, and what was not covered.

use std::collections::{BTreeMap, HashSet};

use archsweep_model::{Gap, Note, NoteKind, Results, Run, Status, Summary, Verdict};
use console::Style;

use crate::{
    findings, gate,
    page::Page,
    reference,
    words::{
        count, list, {self},
    },
};

const MOST_NOTES: usize = 8;
const MOST_CHANGES: usize = 40;
const MOST_REASON_LINES: usize = 8;
const MOST_GAPS: usize = 12;

/// The whole report, with long lists cut; `json` has everything.
pub fn terminal(run: &Run, colour: bool) -> String {
    let mut page = Page::new(colour);
    if run.results.suite.is_inspection() {
        crate::inspection::write(&mut page, run);
        gate::write(&mut page, run);
        return page.finish();
    }
    verdict(&mut page, run);
    extent(&mut page, run);
    gate::upgrades(&mut page, run);
    findings::write(&mut page, &run.results.plan, &run.findings);
    crate::programs::write(&mut page, run);
    gate::write(&mut page, run);
    crate::resources::write(&mut page, &run.results);
    notes(&mut page, run);
    gaps(&mut page, &run.gaps);
    page.finish()
}

pub(crate) fn verdict(page: &mut Page, run: &Run) {
    let suite = &run.results.suite;
    let cases = count(suite.cases.len() + suite.rejected.len(), "case");
    let bold = Style::new().bold();
    let accepted = gate::accepted(&run.findings);
    let is_new = run.judgement.baseline.is_some() || !accepted.is_empty();
    let noun = if is_new { "new finding" } else { "finding" };
    let besides = if accepted.is_empty() { accepted } else { format!(" ({accepted})") };
    let (style, line) = match run.summary.verdict {
        Verdict::Consistent => (bold.green(), format!("CONSISTENT: no {noun} in {cases}{besides}")),
        Verdict::Incomplete => (
            bold.yellow(),
            format!("INCOMPLETE: no {noun}{besides}, but not everything asked for was covered"),
        ),
        Verdict::Differences => {
            let failing = run.findings.iter().filter(|it| it.fails());
            let findings = count(failing.clone().count(), noun);
            let with = failing.map(|it| &it.case).collect::<HashSet<_>>().len();
            let gaps = run.gaps.iter().any(|gap| gap.blocks);
            let also = if gaps { ", and not everything was covered" } else { "" };
            (bold.red(), format!("DIFFERENCES: {findings} in {with} of {cases}{besides}{also}"))
        }
    };
    page.styled(style, line + &narrowed(&run.summary));
    if let Some(reason) = &run.summary.stopped {
        page.styled(Style::new().yellow(), format!("Stopped early: {reason}"));
    }
}

/// What follows a verdict on its line, if the run was narrowed.
pub(crate) fn narrowed(summary: &Summary) -> String {
    summary.selection.as_ref().map(|it| format!("; narrowed to {it}")).unwrap_or_default()
}

pub(crate) fn extent(page: &mut Page, run: &Run) {
    let (summary, results) = (&run.summary, &run.results);
    let took = words::duration(summary.finished_ms.saturating_sub(summary.started_ms));
    page.line(format!("  run      {} of {}, {took}", summary.id, summary.suite));

    if let Some(hunt) = &results.suite.request.hunt {
        page.line(format!("  hunt     {}", crate::hunt::extent(hunt)));
    }

    let mut statuses: BTreeMap<Status, usize> = BTreeMap::new();
    for cell in &results.cells {
        *statuses.entry(cell.outcome.status).or_default() += 1;
    }
    let statuses: Vec<_> = statuses
        .iter()
        .map(|(status, cells)| format!("{cells} {}", words::spaced(status)))
        .collect();
    let cells = if statuses.is_empty() { "none".to_owned() } else { statuses.join(", ") };
    let inexact = results.cells.iter().filter(|it| it.outcome.exact() == Some(false)).count();
    let inexact = if inexact > 0 {
        format!("; {}", count(inexact, "inexact reference result"))
    } else {
        String::new()
    };
    page.line(format!("  cells    {cells}{inexact}"));

    if !results.plan.classes.is_empty() {
        page.line(format!("  devices  {}", reference::devices(&results.plan, 4)));
    }
    builds(page, results);
    if !run.experiments.is_empty() {
        page.line(format!("  causes   {}", crate::experiments::extent(run)));
    }
    if let Some(limits) = reference::limits(&results.plan) {
        page.line(format!("  {limits}"));
    }
}

pub(crate) fn builds(page: &mut Page, results: &Results) {
    if !results.plan.compilers.is_empty() {
        let builds = crate::json::Builds::of(results);
        let compilers = words::compilers(&results.plan.compilers);
        let (compiled, cached) = (builds.compiled, builds.cached);
        page.line(format!("  builds   {compiled} compiled, {cached} cached; {compilers}"));
    }
}

pub(crate) fn notes(page: &mut Page, run: &Run) {
    let flag_notes = crate::json::flag_notes(&run.results);
    if run.notes.is_empty() && flag_notes.is_empty() {
        return;
    }
    page.heading("Notes");
    let of_kind = |kind| run.notes.iter().filter(move |it| it.kind == kind);
    let line = |note: &Note| format!("{}: {}", note.case, note.text);
    let accurate = of_kind(NoteKind::Accuracy).count();
    let is_summed = |note: &Note| note.kind == NoteKind::Accuracy && accurate > MOST_NOTES;
    // Flags and changes come first, so that a long list of lesser notes never hides them.
    let changes = Vec::from_iter(of_kind(NoteKind::WithinTolerance).map(line));
    let others =
        run.notes.iter().filter(|it| it.kind != NoteKind::WithinTolerance && !is_summed(it));
    let most = MOST_NOTES.max(changes.len().min(MOST_CHANGES));
    let all = Vec::from_iter(
        flag_notes.into_iter().map(str::to_owned).chain(changes).chain(others.map(line)),
    );
    for note in all.iter().take(most) {
        page.line(format!("  {note}"));
    }
    page.more("  ", all.len(), most, "note");
    if accurate > MOST_NOTES {
        page.line(format!(
            "  {accurate} outputs have one error in every cell, within its bound; --json lists them"
        ));
    }
}

pub(crate) fn gaps(page: &mut Page, gaps: &[Gap]) {
    for (blocks, heading) in
        [(true, "Not covered"), (false, "Left out, which does not fail the run")]
    {
        let gaps: Vec<_> = gaps.iter().filter(|gap| gap.blocks == blocks).collect();
        if !gaps.is_empty() {
            page.heading(heading);
        }
        for gap in gaps.iter().take(MOST_GAPS) {
            reason_for(page, &gap.reason, gap.cells, &gap.cases);
        }
        page.more("  ", gaps.len(), MOST_GAPS, "reason");
    }
}

/// Why some cells or cases do not run, and which they are.
pub(crate) fn reason_for(page: &mut Page, reason: &str, cells: u64, cases: &[impl AsRef<str>]) {
    for (number, line) in crate::words::excerpt(reason, MOST_REASON_LINES).iter().enumerate() {
        page.line(format!("  {} {line}", if number == 0 { '-' } else { ' ' }));
    }
    let names = list(cases.iter().map(AsRef::as_ref), 4);
    match (cells, cases.len()) {
        (0, 0) => {}
        (_, 0) => page.line(format!("    ({})", count(cells, "cell"))),
        (0, _) => page.line(format!("    ({names})")),
        _ => page.line(format!("    ({} of {names})", count(cells, "cell"))),
    }
}
