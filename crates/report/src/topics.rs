//! What a run has to say besides its findings: the baseline, waivers and builds.

use archsweep_model::{AgainstBaseline, Gone, Run, WaiverState, WaiverUse};
use serde::Serialize;

use crate::{
    inspected::inspect,
    inspection,
    overview::{Overview, UpgradeAccount},
    page::Page,
    words::{count, spaced},
};

#[derive(Default, Serialize)]
pub(crate) struct Topic {
    pub title: String,
    /// Its gist in one sentence.
    pub lead: Option<String>,
    /// Each has a heading and at least one line.
    pub lists: Vec<(&'static str, Vec<String>)>,
    /// Lines with columns, as on the terminal.
    pub verbatim: Option<String>,
}

impl Topic {
    fn new(
        title: String,
        lead: Option<String>,
        lists: impl IntoIterator<Item = (&'static str, Vec<String>)>,
    ) -> Self {
        Self {
            title,
            lead,
            verbatim: None,
            lists: lists.into_iter().filter(|it| !it.1.is_empty()).collect(),
        }
    }

    pub fn text(&self) -> String {
        let lists =
            self.lists.iter().map(|(title, all)| format!("{title}:\n  {}", all.join("\n  ")));
        Vec::from_iter(self.lead.iter().cloned().chain(lists)).join("\n")
    }
}

pub(crate) fn of(overview: &Overview) -> Vec<Topic> {
    let judgement = &overview.run.judgement;
    let baseline = judgement.baseline.as_ref().map(|it| baseline(overview, it));
    baseline.into_iter().chain(waivers(&judgement.waivers)).chain(inspected(overview.run)).collect()
}

pub(crate) fn upgrade(upgrade: &UpgradeAccount) -> Topic {
    let remark = upgrade.remark.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    let lead = format!("{}. {}.{remark}", upgrade.said(), upgrade.extent);
    let lists = upgrade.lists.iter().map(|(heading, changes)| {
        (*heading, changes.iter().map(|(case, rest)| format!("`{case}`{rest}")).collect())
    });
    Topic::new(upgrade.title.clone(), Some(lead), lists)
}

fn baseline(Overview { counts, .. }: &Overview, against: &AgainstBaseline) -> Topic {
    let (new, known, waived) = (count(counts.new, "new finding"), counts.known, counts.waived);
    let (fixed, compared) = (against.fixed.len(), count(against.compared, "cell"));
    let lead =
        format!("{new}, {known} known, {waived} waived and {fixed} fixed. {compared} compared.");
    let gone = |all: &[Gone]| {
        let line =
            |it: &Gone| format!("`{}`: {} ({})", it.case, spaced(it.cause), spaced(it.symptom));
        all.iter().map(line).collect()
    };
    let names = |cases: &[String]| cases.iter().map(|case| format!("`{case}`")).collect();
    let lists = [
        ("Fixed", gone(&against.fixed)),
        ("Known, and not checked by this run", gone(&against.unchecked)),
        ("Edited since, and compared all the same", names(&against.edited)),
        ("Stale, as their launch or inputs changed", names(&against.stale)),
        ("Not in the baseline", names(&against.added)),
    ];
    Topic::new(format!("Baseline `{}`", against.file), Some(lead), lists)
}

fn waivers(uses: &[WaiverUse]) -> Option<Topic> {
    let line = |WaiverUse { waiver, miss, .. }: &WaiverUse| {
        let (case, cause, origin) = (&waiver.case, spaced(waiver.cause), &waiver.origin);
        let miss = miss.as_ref().map(|it| format!("; {it}")).unwrap_or_default();
        format!("`{case}`, {cause}, until {} ({origin}): {}{miss}", waiver.until, waiver.reason)
    };
    let states = [
        ("Expired", WaiverState::Expired),
        ("Unused", WaiverState::Unused),
        ("Applied", WaiverState::Applied),
    ];
    let lists = states.map(|(title, state)| {
        (title, uses.iter().filter(|it| it.state == state).map(line).collect())
    });
    (!uses.is_empty()).then(|| Topic::new("Waivers".to_owned(), None, lists))
}

/// What the baseline and the waivers say of the finding at this position, each with a label.
pub(crate) fn remarks(run: &Run, position: usize) -> Vec<(&'static str, String)> {
    let new = run.findings[position].new_because.clone().map(|it| ("New because", it));
    let uses = run.judgement.waivers.iter().filter(|it| it.findings.contains(&(position as u32)));
    let waivers = uses.map(|WaiverUse { waiver, state, .. }| {
        let label = if *state == WaiverState::Expired { "Expired waiver" } else { "Waiver" };
        (label, format!("{} (until {}, {})", waiver.reason, waiver.until, waiver.origin))
    });
    new.into_iter().chain(waivers).collect()
}

fn inspected(run: &Run) -> Option<Topic> {
    let found = run.results.suite.is_inspection().then(|| inspect(&run.results))?;
    let text = Page::plain(|page| {
        inspection::toolkits(page, &found.toolkits);
        inspection::steps(page, &found);
    });
    let title = "What changes between builds".to_owned();
    (!text.is_empty()).then(|| Topic { title, verbatim: Some(text), ..Topic::default() })
}
