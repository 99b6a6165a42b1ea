//! For sweeps that nobody watches: a suite's history.

use archsweep_judge::gate::{History, Night, OpenFinding, Sighting};
use archsweep_model::{Gap, Summary};
use serde::Serialize;

use crate::{
    RunRow,
    gate::brief,
    overview::standing,
    page::Page,
    words::{count, gist, list},
};

const MOST_LINES: usize = 20;

/// The runs in which something changed. `is_cut` says that there are older runs.
pub fn history(suite: &str, history: &History, is_cut: bool) -> String {
    let mut page = Page::default();
    let is_quiet = |it: &Night| it.fleet.is_empty() && it.appeared.is_empty() && it.gone.is_empty();
    if history.nights.iter().all(is_quiet) {
        return String::new();
    }
    let runs = if let [_] = history.nights[..] {
        "run".to_owned()
    } else {
        count(history.nights.len(), "run")
    };
    page.heading(format!("Changes in the last {runs} of {suite}"));
    for (index, night) in history.nights.iter().enumerate().filter(|it| !is_quiet(it.1)) {
        page.line(format!("  {}", night.run.id));
        let appeared =
            |Sighting { finding, first_run, .. }: &Sighting| match *first_run == night.run.id {
                true if is_cut && index == 0 => format!("by then   {}", brief(finding)),
                true => format!("appeared  {}", brief(finding)),
                false => format!("returned  {}; first in {first_run}", brief(finding)),
            };
        let lists: [(Vec<String>, _); 3] = [
            (night.fleet.iter().map(|it| format!("fleet     {it}")).collect(), "change"),
            (night.appeared.iter().map(appeared).collect(), "finding"),
            (
                night.gone.iter().map(|it| format!("not seen  {}", brief(&it.finding))).collect(),
                "finding",
            ),
        ];
        for (lines, noun) in lists {
            lines.iter().take(MOST_LINES).for_each(|line| page.line(format!("    {line}")));
            page.more("    ", lines.len(), MOST_LINES, noun);
        }
    }
    page.finish()
}

/// Where a suite stands after its last run.
#[derive(Serialize)]
pub struct SuiteChanges<'a> {
    run: RunRow<'a>,
    /// What that run changed.
    news: Vec<String>,
    uncovered: Vec<String>,
    /// Those that fail come first, and among them the newest.
    standing: Vec<StandingFinding<'a>>,
}

#[derive(Serialize)]
struct StandingFinding<'a> {
    case: &'a str,
    text: String,
    standing: &'static str,
    since: RunRow<'a>,
    or_earlier: bool,
    /// What happened to the fleet as it came.
    changed: Vec<String>,
    /// The last run that had it.
    last: &'a str,
}

impl<'a> SuiteChanges<'a> {
    /// `gaps` are those of `last`. `is_cut` says that there are runs before the history's.
    pub fn of(last: &'a Summary, history: &'a History, gaps: &[Gap], is_cut: bool) -> Self {
        let mut open = Vec::from_iter(history.open_findings());
        open.sort_by_key(|it| (!it.finding.fails(), std::cmp::Reverse(it.since.started_ms)));
        let uncovered = gaps.iter().filter(|it| it.blocks).map(|it| {
            let reason = gist(&it.reason).trim_end_matches(':');
            match &it.cases[..] {
                [] => reason.to_owned(),
                cases => format!("{reason} ({})", list(cases, 4)),
            }
        });
        let mut uncovered = Vec::from_iter(uncovered);
        uncovered.dedup();
        let news = match &history.nights[..] {
            [_, .., night] if night.run.id == last.id => news(night),
            _ => Vec::new(),
        };
        Self {
            run: RunRow::of(last),
            news,
            uncovered,
            standing: open.into_iter().map(|it| StandingFinding::of(it, is_cut)).collect(),
        }
    }
}

fn news(night: &Night) -> Vec<String> {
    let came = Some(night.appeared.len()).filter(|&it| it > 0);
    let came = came.map(|it| format!("{} appeared", count(it, "finding")));
    let gone = night.gone.iter().map(|it| format!("no longer seen: {}", brief(&it.finding)));
    let lines = Vec::from_iter(came.into_iter().chain(night.fleet.iter().cloned()).chain(gone));
    if lines.is_empty() { vec!["no finding came or went".to_owned()] } else { lines }
}

impl<'a> StandingFinding<'a> {
    fn of(OpenFinding { finding, since, last, came_in }: OpenFinding<'a>, is_cut: bool) -> Self {
        let nights = came_in.unwrap_or_default();
        let mut changed = Vec::from_iter(nights.iter().flat_map(|it| it.fleet.iter().cloned()));
        if changed.is_empty() {
            changed.push(
                match nights.last() {
                    None => "Not known: no earlier run of the whole suite tested this case",
                    Some(night) if night.has_fleet_compared => {
                        "No driver, toolkit or GPU model changed"
                    }
                    Some(_) => "Not known: a run was narrowed, or used no GPU or toolkit",
                }
                .to_owned(),
            );
        }
        Self {
            case: &finding.case,
            text: brief(finding),
            standing: standing(finding).filter(|_| !finding.fails()).unwrap_or("fails"),
            since: RunRow::of(since),
            or_earlier: is_cut && came_in.is_none(),
            changed,
            last: &last.id,
        }
    }
}
