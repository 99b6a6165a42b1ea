//! A finding with the words that the page shows for it.

use archsweep_model::{Group, Run};
use serde::Serialize;

use super::source::{self, Excerpt};
use crate::{
    findings,
    json::Found,
    overview::{self, Entry},
    reference, topics,
};

#[derive(Serialize)]
pub(super) struct Worded<'a> {
    #[serde(flatten)]
    finding: Found<'a>,
    headline: String,
    fails: bool,
    badge: Option<&'static str>,
    /// Each has a label and a text.
    remarks: Vec<(&'static str, String)>,
    source: Vec<Excerpt>,
    /// One for each group.
    worded: Vec<WordedGroup>,
}

#[derive(Serialize)]
struct WordedGroup {
    cells: String,
    unaffected: bool,
    /// One for each difference. Scripts would round its 64-bit numbers.
    distances: Vec<Distance>,
    accuracy: Option<String>,
}

#[derive(Serialize)]
struct Distance {
    text: String,
    is_printed: bool,
}

pub(super) fn worded<'a>(run: &Run, entry: &'a Entry, reader: &mut source::Reader) -> Worded<'a> {
    let finding = entry.finding;
    let group = |group: &Group| {
        let state = findings::state(finding, group);
        let distances = group.differences.iter().map(|difference| {
            let is_printed = entry.is_printed(&difference.output);
            Distance { text: findings::distance(difference, is_printed).join("\n"), is_printed }
        });
        WordedGroup {
            cells: format!("{}{state}", reference::cells(&run.results.plan, &group.cells)),
            unaffected: [", not affected", ", stable", ", within the limit"].contains(&&*state),
            distances: distances.collect(),
            accuracy: group.accuracy.map(findings::accuracy),
        }
    };
    Worded {
        finding: Found::of(entry),
        headline: findings::seen(finding),
        fails: finding.fails(),
        badge: overview::standing(finding),
        remarks: topics::remarks(run, entry.position),
        source: entry
            .case
            .map(|it| reader.around(it, source::lines_of(finding)))
            .unwrap_or_default(),
        worded: finding.groups.iter().map(group).collect(),
    }
}
