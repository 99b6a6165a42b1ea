//! The report that an operator reads: the verdict, the findings, notes, and what was not covered.

use archsweep_model::{Gap, Note, NoteKind, Run, Verdict};
use console::Style;

use crate::{
    findings, gate,
    overview::Overview,
    page::Page,
    words::{count, list},
};

const MOST_NOTES: usize = 8;
const MOST_CHANGES: usize = 40;
const MOST_REASON_LINES: usize = 8;
const MOST_GAPS: usize = 12;

/// The whole report, with long lists cut; `json` has everything.
pub fn terminal(run: &Run, colour: bool) -> String {
    text(&Overview::of(run), colour)
}

pub(crate) fn text(overview: &Overview, colour: bool) -> String {
    let (mut page, run) = (Page::new(colour), overview.run);
    opening(&mut page, overview);
    if run.results.suite.is_inspection() {
        crate::inspection::write(&mut page, overview);
        gate::write(&mut page, run);
        return page.finish();
    }
    overview.upgrades.iter().for_each(|it| gate::upgrade(&mut page, it));
    findings::write(&mut page, overview);
    crate::programs::write(&mut page, run);
    gate::write(&mut page, run);
    crate::resources::write(&mut page, &run.results);
    notes(&mut page, run);
    gaps(&mut page, &overview.gaps);
    page.finish()
}

fn opening(page: &mut Page, overview: &Overview) {
    let bold = Style::new().bold();
    let style = match overview.run.summary.verdict {
        Verdict::Consistent => bold.green(),
        Verdict::Incomplete => bold.yellow(),
        Verdict::Differences => bold.red(),
    };
    page.styled(style, overview.headline());
    overview.stopped.iter().for_each(|it| page.styled(Style::new().yellow(), it));
    overview.extent().iter().for_each(|(label, text)| page.line(format!("  {label:8} {text}")));
    overview.limits.iter().for_each(|it| page.line(format!("  {it}")));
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
