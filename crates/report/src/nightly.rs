//! For sweeps that nobody watches: a suite's history, and the message for a webhook.

use archsweep_judge::gate::{History, Night, Sighting};
use archsweep_model::{Axis, Cause, Run, Symptom};
use serde::Serialize;

use crate::{gate::brief, page::Page, terminal::narrowed, words::count};

const MOST_LINES: usize = 20;
const MOST_POSTED: usize = 200;

/// The runs in which something changed. `is_cut` says that there are older runs.
pub fn history(suite: &str, history: &History, is_cut: bool) -> String {
    let mut page = Page::default();
    let is_quiet = |it: &Night| it.fleet.is_empty() && it.appeared.is_empty() && it.gone.is_empty();
    if history.nights.iter().all(is_quiet) {
        return String::new();
    }
    page.heading(format!("Changes in the last {} of {suite}", count(history.nights.len(), "run")));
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

#[derive(Serialize)]
struct Message<'a> {
    format: u32,
    /// What chat services show.
    text: String,
    run: &'a str,
    suite: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    selection: Option<&'a str>,
    count: usize,
    findings: Vec<Posted<'a>>,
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

/// JSON with the findings that fail the run, or `None` if there is nothing to say.
pub fn webhook_message(run: &Run) -> Option<Vec<u8>> {
    let new = Vec::from_iter(run.findings.iter().filter(|it| it.fails()));
    let (id, suite) = (&run.summary.id, &run.summary.suite);
    new.first()?;
    let mut page = Page::default();
    let (found, narrowed) = (count(new.len(), "new finding"), narrowed(&run.summary));
    page.line(format!("archsweep: {found} in run {id} of {suite}{narrowed}"));
    new.iter().take(MOST_LINES).for_each(|it| page.line(format!("- {}", brief(it))));
    page.more("", new.len(), MOST_LINES, "finding");
    // Chat services read `<!channel>` and `@all` as calls for everyone's attention.
    let text = page.finish().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let findings = new.iter().take(MOST_POSTED).map(|it| Posted {
        case: &it.case,
        symptom: it.symptom,
        cause: it.cause,
        axes: &it.axes,
        headline: brief(it),
        new_because: it.new_because.as_deref(),
    });
    let text = text.replace('@', "@\u{200b}");
    let selection = run.summary.selection.as_deref();
    let message = Message {
        format: 1,
        text,
        run: id,
        suite,
        selection,
        count: new.len(),
        findings: findings.collect(),
    };
    serde_json::to_vec(&message).ok()
}
