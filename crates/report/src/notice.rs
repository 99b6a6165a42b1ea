//! What a webhook is told of a sweep that did not pass.

use archsweep_model::{Axis, Cause, Exit, Run, Symptom};
use serde::Serialize;

use crate::{gate::brief, overview::narrowed, page::Page, terminal::reason_for, words::count};

const MOST_LINES: usize = 20;
const MOST_REASONS: usize = 8;
const MOST_POSTED: usize = 200;

/// Its fields are those of the plain JSON message.
#[derive(Default, Serialize)]
pub struct Notice<'a> {
    /// Each service needs it escaped in its own way.
    #[serde(skip)]
    pub(crate) text: String,
    exit: u8,
    run: Option<&'a str>,
    suite: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    selection: Option<&'a str>,
    count: usize,
    findings: Vec<Posted<'a>>,
    gaps: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct Posted<'a> {
    case: &'a str,
    symptom: Symptom,
    cause: Cause,
    axes: &'a [Axis],
    headline: String,
    new_because: Option<&'a str>,
}

impl<'a> Notice<'a> {
    /// `None` if the run passed.
    pub fn of_run(run: &'a Run) -> Option<Self> {
        let exit = Some(run.exit()).filter(|&it| it != Exit::Success)?;
        let new = Vec::from_iter(run.findings.iter().filter(|it| it.fails()));
        let gaps = Vec::from_iter(crate::told_gaps(run).into_iter().filter(|it| it.blocks));
        let summary = &run.summary;
        let which = format!("run {} of {}", summary.id, summary.suite);
        let news = match (new.len(), gaps.is_empty()) {
            (0, _) => format!("{which} is incomplete"),
            (found, true) => format!("{} in {which}", count(found, "new finding")),
            (found, false) => {
                format!("{} in {which}, which is incomplete", count(found, "new finding"))
            }
        };
        let mut page = Page::default();
        page.line(format!("archsweep: {news}{}", narrowed(summary)));
        summary.stopped.iter().for_each(|it| page.line(format!("Stopped early: {it}")));
        new.iter().take(MOST_LINES).for_each(|it| page.line(format!("- {}", brief(it))));
        page.more("", new.len(), MOST_LINES, "finding");
        if !gaps.is_empty() {
            page.line("Not covered");
        }
        for gap in gaps.iter().take(MOST_REASONS) {
            reason_for(&mut page, &gap.reason, gap.cells, &gap.cases);
        }
        page.more("  ", gaps.len(), MOST_REASONS, "reason");
        let findings = new.iter().take(MOST_POSTED).map(|it| Posted {
            case: &it.case,
            symptom: it.symptom,
            cause: it.cause,
            axes: &it.axes,
            headline: brief(it),
            new_because: it.new_because.as_deref(),
        });
        Some(Self {
            text: page.finish(),
            exit: exit as u8,
            run: Some(&summary.id),
            suite: Some(&summary.suite),
            selection: summary.selection.as_deref(),
            count: new.len(),
            findings: findings.collect(),
            gaps: gaps.iter().take(MOST_POSTED).map(|it| it.reason.to_string()).collect(),
            error: None,
        })
    }

    /// For a command that an error ended, as when the coordinator is down.
    pub fn of_error(error: &'a str, exit: Exit) -> Self {
        let mut page = Page::default();
        page.line("archsweep: a sweep ended with an error");
        reason_for(&mut page, error, 0, &[] as &[&str]);
        Self { text: page.finish(), exit: exit as u8, error: Some(error), ..Self::default() }
    }
}
