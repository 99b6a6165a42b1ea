//! What the HTML, Markdown and JUnit reports say of a run. The words are the terminal's, so that no
//! two formats can disagree.

use std::collections::HashMap;

use archsweep_model::{Finding, Run};
use serde::Serialize;

use crate::{
    findings, inspection, json,
    page::{Page, inert},
    reference, terminal,
    topics::{
        Topic, {self},
    },
};

#[derive(Serialize)]
pub(crate) struct Overview {
    /// Such as `DIFFERENCES`.
    pub verdict: String,
    pub sentence: String,
    /// What qualifies the verdict, such as an early stop.
    pub alerts: Vec<String>,
    pub facts: Vec<(String, String)>,
    /// What reference cells cannot show, if there are any.
    pub limits: Option<&'static str>,
    pub topics: Vec<Topic>,
    pub notes: Vec<String>,
}

impl Overview {
    pub fn of(run: &Run) -> Self {
        let opening = Page::plain(|page| {
            if run.results.suite.is_inspection() {
                return inspection::verdict(page, run);
            }
            terminal::verdict(page, run);
            terminal::extent(page, run);
        });
        let mut lines = opening.lines();
        let first = lines.next().unwrap_or_default();
        let (verdict, sentence) = first.split_once(": ").unwrap_or((first, ""));
        let (facts, alerts): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(' '));
        let facts = facts.into_iter().filter_map(|line| line.trim().split_once("  "));
        let flag_notes = json::flag_notes(&run.results).into_iter().map(str::to_owned);
        let notes = run.notes.iter().map(|note| format!("{}: {}", note.case, note.text));
        Self {
            verdict: verdict.to_owned(),
            sentence: sentence.to_owned(),
            alerts: alerts.into_iter().map(str::to_owned).collect(),
            facts: facts.map(|(label, text)| (label.to_owned(), text.trim().to_owned())).collect(),
            limits: reference::limits(&run.results.plan)
                .filter(|_| !run.results.suite.is_inspection()),
            topics: topics::of(run),
            notes: flag_notes.chain(notes).collect(),
        }
    }
}

/// `waived`, or against a baseline, `new` or `known`.
pub(crate) fn standing(finding: &Finding) -> Option<&'static str> {
    finding.waived.then_some("waived").or(finding.standing.map(|it| it.as_str()))
}

/// What was seen, without the case's name and the finding's standing.
pub(crate) fn symptom(finding: &Finding) -> String {
    inert(&findings::seen(finding))
}

/// The finding as the terminal shows it in full.
pub(crate) fn block(run: &Run, finding: &Finding) -> String {
    Page::plain(|page| findings::block(page, &run.results.plan, finding, &mut HashMap::new()))
}
