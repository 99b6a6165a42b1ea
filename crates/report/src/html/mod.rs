//! The HTML report: one file with the run's data, and the style and scripts of `report/page`.

mod applications;
mod findings;
mod matrix;
mod source;

use std::{
    collections::BTreeSet,
    io::{
        Write, {self},
    },
};

use archsweep_model::{Arrays, Digest, Gap, Results, Run};
use serde::Serialize;

use crate::{
    forms::{Shown, shown},
    inspected::inspect,
    inspection,
    markup::escaped,
    overview::{FirstScreen, Overview, UpgradeAccount},
    resources, terminal,
    topics::{self, Topic},
};

const STYLE: &str = concat!(
    include_str!("../../page/style.css"),
    include_str!("../../page/findings.css"),
    include_str!("../../page/matrix.css"),
);
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("../../page/elements.js"),
    include_str!("../../page/paging.js"),
    include_str!("../../page/filters.js"),
    include_str!("../../page/glossary.js"),
    include_str!("../../page/summary.js"),
    include_str!("../../page/charts.js"),
    include_str!("../../page/plot.js"),
    include_str!("../../page/findings.js"),
    include_str!("../../page/applications.js"),
    include_str!("../../page/matrix.js"),
    include_str!("../../page/main.js"),
);
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// What a server adds to the page. Both are its own text, and never a user's.
pub struct Surroundings<'a> {
    /// Markup that stands first in the body.
    pub opening: &'a str,
    /// The rest of the page's content security policy.
    pub allowed: &'a str,
}

#[derive(Serialize)]
struct Data<'a> {
    first_screen: FirstScreen,
    origin: Vec<(&'static str, String)>,
    extent: Vec<(&'static str, String)>,
    upgrades: &'a [UpgradeAccount<'a>],
    topics: Vec<Topic>,
    notes: Vec<(Option<&'a str>, String)>,
    /// In the order in which they are numbered.
    findings: Vec<findings::Worded<'a>>,
    applications: Vec<applications::Application<'a>>,
    matrix: matrix::Matrix<'a>,
    figures: Figures,
    gaps: Shown<Vec<Gap>>,
}

/// The resources of each case, or in an inspection, of each build.
#[derive(Serialize)]
struct Figures {
    header: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

/// Writes a page that loads nothing and sends nothing. What `blobs` lacks of [`html_blobs`] costs
/// it a plot or some lines of source.
pub fn html(run: &Run, blobs: &dyn Arrays, out: &mut dyn Write) -> io::Result<()> {
    html_within(run, blobs, Surroundings { opening: "", allowed: "form-action 'none'" }, out)
}

/// The blobs that the page is drawn from.
pub fn html_blobs(run: &Run) -> Vec<Digest> {
    BTreeSet::from_iter(source::blobs(run).chain(applications::blobs(run))).into_iter().collect()
}

pub fn html_within(
    run: &Run,
    blobs: &dyn Arrays,
    Surroundings { opening, allowed }: Surroundings,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (overview, mut source) = (Overview::of(run), source::Reader::new(blobs));
    let entries = overview.failing_first().into_iter();
    let data = Data {
        first_screen: overview.first_screen(),
        origin: overview.origin(),
        extent: overview.extent(),
        upgrades: &overview.upgrades,
        topics: topics::of(&overview),
        notes: overview.notes(),
        findings: entries.map(|it| findings::worded(run, it, &mut source)).collect(),
        applications: applications::of(run, blobs, &mut source),
        matrix: matrix::of(&overview)?,
        figures: figures(&run.results),
        gaps: shown(&overview.gaps),
    };
    // With no `<` in it, nothing in the data can end its element.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    let (tone, verdict) = (run.summary.verdict, overview.verdict);
    let [sentence, suite, text] =
        [&overview.sentence, &run.summary.suite, &terminal::text(&overview, false)]
            .map(|text| escaped(text));
    let stopped =
        overview.stopped.iter().map(|it| format!("<p class=\"alert\">{}</p>", escaped(it)));
    let stopped = String::from_iter(stopped);
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}; {allowed}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{verdict} in {suite} · archsweep</title>
<style>{STYLE}</style>
</head>
<body>{opening}
<header class="{tone}"><div>
<h1><b>{verdict}</b> {sentence}</h1>{stopped}
</div></header>
<main><noscript><pre>{text}</pre></noscript></main>
<script id="run" type="application/json">{data}</script>
<script>{SCRIPT}</script>
</body>
</html>
"#
    )
}

fn figures(results: &Results) -> Figures {
    if results.suite.is_inspection() {
        let rows = inspect(results).builds.iter().map(|it| inspection::row(it).into()).collect();
        return Figures { header: &inspection::HEADER, rows };
    }
    let rows = resources::rows(results).into_iter().map(Vec::from).collect();
    Figures { header: &resources::HEADER, rows }
}
