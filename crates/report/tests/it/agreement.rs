//! Every format gives the same verdict and counts, for any run.

use std::{collections::BTreeMap, sync::Arc};

use archsweep_judge::{
    gate::baseline_of,
    verdict::{FleetCoverage, conclude},
};
use archsweep_model::{
    Cause, Choice, Goal, Output, RejectedCase, Run, Selection, Status, Tolerance, Waiver,
};
use archsweep_report::{json, junit, markdown, terminal};
use archsweep_testkit::sketch::{Sketch, floats};
use fastrand::Rng;
use pulldown_cmark::{Event, Parser};
use serde_json::Value;

use crate::{html, start, written};

const RUNS: u64 = 300;
const PLACES: [&str; 5] = [
    "toolkit=12.4",
    "toolkit=13.0",
    "toolkit=12.4 cc=7.0",
    "toolkit=13.0 cc=7.0",
    "toolkit=13.0 kind=reference",
];

/// Two sketches of one `shape` differ only where `luck` says.
fn sketch(shape: u64, luck: &mut Rng) -> Sketch {
    let (mut sketch, mut shape) = (Sketch::new("solver"), Rng::with_seed(shape));
    for case in 0..shape.usize(..6) {
        let tolerance =
            shape.bool().then_some(Tolerance { abs: Some(1.0), ..Tolerance::default() });
        start(&mut sketch, &format!("case{case}"), 1, Output { tolerance, ..Output::default() });
        let is_allowed = shape.bool();
        let case = sketch.results.suite.cases.last_mut().unwrap();
        Arc::make_mut(&mut case.matrix).allow_unsupported = is_allowed;
        let odds = [0, 4, 12, 60][shape.usize(..4)];
        for at in &PLACES[..shape.usize(..=PLACES.len())] {
            let usual = shape.u8(..=odds);
            match if luck.u8(..20) == 0 { luck.u8(..8) } else { usual } {
                0 => sketch.ended(at, Status::Unsupported, "too old"),
                1 => sketch.ended(at, Status::NotRun, "the agent was lost"),
                2 => sketch.ended(at, Status::BuildFailed, "error: no"),
                3 => sketch.ended(at, Status::Fault, "illegal address"),
                4 => drop(sketch.ran(at, &[floats(&[9.0])])),
                5 => drop(sketch.ran(at, &[floats(&[1.5])])),
                _ => drop(sketch.ran(at, &[floats(&[1.0])])),
            }
        }
    }
    sketch
}

fn any_run(seed: u64) -> Run {
    let mut luck = Rng::with_seed(!seed);
    let (before, mut now) = (sketch(seed, &mut luck), sketch(seed, &mut luck));
    let waived = now.conclude().findings.into_iter().filter(|_| luck.u8(..3) == 0);
    let waivers = Vec::from_iter(waived.map(|it| Waiver {
        origin: "suite.toml:9".to_owned(),
        status: it.groups[0].status.filter(|_| it.cause == Cause::Unknown),
        case: it.case,
        kernel: None,
        cause: it.cause,
        symptom: Some(it.symptom),
        when: None,
        within: None,
        reason: "accepted".to_owned(),
        until: "2999-01-01".parse().unwrap(),
    }));
    now.arrays.extend(before.arrays.clone());
    let suite = &mut now.results.suite;
    suite.request.waivers = waivers;
    suite.request.baseline = luck.bool().then(|| Arc::new(baseline_of(&before.conclude()).0));
    suite.request.goal = [Goal::Upgrade, Goal::Inspect, Goal::Sweep][luck.usize(..8).min(2)];
    if luck.u8(..8) == 0 {
        // It may have the name of a case that ran.
        suite
            .rejected
            .push(RejectedCase { name: "case1".to_owned(), message: "a mistake".to_owned() });
    }
    if luck.u8(..5) == 0 {
        let chosen = suite.cases.len() as u64;
        let cases = Some(Choice { named: vec!["case*".to_owned()], chosen, total: chosen + 1 });
        let left_out = ["other".to_owned()].into();
        suite.request.selection = Some(Selection { cases, left_out, ..Selection::default() });
    }
    let mut observed = now.observe();
    observed.header.stopped = (luck.u8(..10) == 0).then(|| "cancelled".to_owned());
    conclude(observed, FleetCoverage::default(), &now)
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text.split_once(start).unwrap_or_else(|| panic!("no {start} in {text}")).1;
    rest.split_once(end).map_or(rest, |it| it.0)
}

/// The number that stands before these words, or zero.
fn number_before(text: &str, words: &str) -> u64 {
    let before = text.split_once(&format!(" {words}")).map_or("", |it| it.0);
    before.rsplit([' ', '(']).next().and_then(|it| it.parse().ok()).unwrap_or(0)
}

fn items(list: &Value, is_wanted: impl Fn(&Value) -> bool) -> Vec<&Value> {
    list.as_array().into_iter().flatten().filter(|it| is_wanted(it)).collect()
}

/// What a reader of the Markdown sees, a line for each block.
fn rendered(text: &str) -> String {
    let piece = |event| match event {
        Event::Text(it) | Event::Code(it) => it.to_string(),
        Event::End(it) if it != pulldown_cmark::TagEnd::Strong => "\n".to_owned(),
        _ => String::new(),
    };
    Parser::new(text).map(piece).collect()
}

/// For each name of a test, the tags of its results. An untested part counts with its case.
fn junit_results(xml: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut results = BTreeMap::<_, Vec<_>>::new();
    for test in xml.split("<testcase name=\"").skip(1) {
        let tags = ["failure", "error", "skipped"];
        let tag = tags.into_iter().find(|tag| test.contains(&format!("<{tag} "))).unwrap_or("pass");
        let name = between(test, "", "\"").trim_end_matches(" (untested part)");
        results.entry(name).or_default().push(tag);
    }
    results
}

#[test]
fn every_format_gives_the_same_verdict_and_counts() {
    let mut seen = BTreeMap::<String, u64>::new();
    for seed in 0..RUNS {
        let run = any_run(seed);
        let report: Value = serde_json::from_str(&written(json, &run)).unwrap();
        let (text, page, xml) = (terminal(&run, false), written(html, &run), written(junit, &run));
        let ticket = rendered(&written(markdown, &run));
        let data = between(&page, "type=\"application/json\">", "</script>");
        let data: Value = serde_json::from_str(data).unwrap();
        let (summary, context) = (&report["summary"], format!("seed {seed}:\n{text}"));

        let headline = summary["headline"].as_str().unwrap();
        let headlines = [
            between(&text, "", "\n"),
            &between(&page, "<h1><b>", "</h1>").replace("</b>", ":"),
            between(&xml, "name=\"headline\" value=\"", "\""),
            between(&ticket, "", "\n"),
        ];
        assert_eq!(headlines, [headline; 4], "{context}");
        let cases = between(&text, "\n  cases    ", "\n");
        let others = [
            items(&data["extent"], |it| it[0] == "cases")[0][1].as_str().unwrap(),
            between(&xml, "name=\"cases\" value=\"", "\""),
            between(&ticket, "\ncases: ", "\n"),
        ];
        assert_eq!(others, [cases; 3], "{context}");

        // The counts are those of the lists that each format goes on to show.
        let findings = &report["findings"];
        let waived = items(findings, |it| it["waived"] == true).len() as u64;
        let known =
            items(findings, |it| it["waived"] == false && it["standing"] == "known").len() as u64;
        let new = run.findings.len() as u64 - waived - known;
        let gaps = items(&report["gaps"], |it| it["blocks"] == true).len() as u64;
        let keys = ["new", "known", "waived", "gaps"];
        assert_eq!(
            keys.map(|it| summary[it].as_u64().unwrap()),
            [new, known, waived, gaps],
            "{context}"
        );
        let said_new = number_before(headline, "new finding") + number_before(headline, "finding");
        let said = [said_new, number_before(headline, "known"), number_before(headline, "waived")];
        assert_eq!(said, [new, known, waived], "{context}");
        let on_page = [
            items(&data["findings"], |it| it["fails"] == true).len(),
            items(&data["findings"], |it| it["badge"] == "known").len(),
            items(&data["findings"], |it| it["badge"] == "waived").len(),
            items(&data["gaps"], |it| it["blocks"] == true).len(),
        ];
        assert_eq!(on_page.map(|it| it as u64), [new, known, waived, gaps], "{context}");
        assert!(items(findings, |it| it["steps"][0]["text"].is_null()).is_empty(), "{context}");

        let verdict = match (new, gaps) {
            (0, 0) => "consistent",
            (0, _) => "incomplete",
            _ => "differences",
        };
        assert_eq!(report["run"]["verdict"], verdict, "{context}");
        let word = between(headline, "", ":").to_lowercase();
        assert!([verdict, "inspected"].contains(&&*word), "{context}");
        assert!(page.contains(&format!("<header class=\"{verdict}\">")), "{context}");

        let results = junit_results(&xml);
        let of_cases = || results.iter().filter(|it| it.0.starts_with("case")).map(|it| it.1);
        let tagged = |tag| of_cases().flatten().filter(|it| **it == tag).count() as u64;
        let rows = &data["matrix"]["cases"];
        let stated = |state: &str| items(rows, |it| it["state"] == state).len() as u64;
        let uncovered = items(rows, |it| it["is_covered"] == false).len() as u64;
        for (key, words, in_junit, on_page) in [
            ("clean", "clean", Some(tagged("pass")), stated("clean")),
            ("failing", "failing", Some(tagged("failure")), stated("failing")),
            ("not_covered", "not covered", Some(tagged("error")), uncovered),
            ("accepted", "known or waived", None, stated("accepted")),
            ("skipped", "skipped", None, stated("skipped")),
        ] {
            let count = summary["cases"][key].as_u64().unwrap();
            let all = [number_before(cases, words), in_junit.unwrap_or(count), on_page];
            assert_eq!(all, [count; 3], "{key} of {context}");
            *seen.entry(key.to_owned()).or_default() += count;
        }
        let mut own = results.iter().filter(|it| !it.0.starts_with("(From")).flat_map(|it| it.1);
        let is_red = own.any(|it| ["failure", "error"].contains(it));
        assert_eq!(is_red, verdict != "consistent", "{context}");

        let upgrades = text.lines().filter(|it| it.starts_with("From ") && it.contains(": "));
        for (line, (own, on_page)) in
            upgrades.zip(run.judgement.upgrades.iter().zip(items(&data["upgrades"], |_| true)))
        {
            let said = format!(
                "{}{}",
                on_page["word"].as_str().unwrap(),
                on_page["caveats"].as_str().unwrap()
            );
            let word = own.verdict.as_str().replace("incomplete", "undecided").to_uppercase();
            assert!(line.ends_with(&format!(": {said}")) && said.starts_with(&word), "{context}");
            let title = on_page["title"].as_str().unwrap();
            assert!(
                ticket.contains(&format!("{title}\n{}", said.replace('`', ""))),
                "{context}\n{ticket}"
            );
            *seen.entry(word).or_default() += 1;
        }
        for (key, count) in [(verdict, 1), ("known", known), ("waived", waived)] {
            *seen.entry(key.to_owned()).or_default() += count;
        }
    }
    assert!(seen.len() == 13 && seen.values().all(|&it| it > 0), "the runs lack variety: {seen:?}");
}
