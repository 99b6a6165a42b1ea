//! The JUnit report. A case passes only if it was covered and has no finding.

use std::{
    collections::HashMap,
    io::{
        Write, {self},
    },
    time::Duration,
};

use archsweep_model::{Finding, Gap, GapKind, Run, Status, Upgrade, UpgradeVerdict, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{
    overview::{
        Overview, {self},
    },
    topics, words,
};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Failure,
    Error,
    Skipped,
}

/// Why a test did not pass.
struct Problem {
    kind: Kind,
    /// A cause, a kind of gap or a verdict, as the JSON report spells it.
    class: &'static str,
    message: String,
    text: String,
}

#[derive(Default)]
struct Case<'a> {
    has_run: bool,
    findings: Vec<&'a Finding>,
    gaps: Vec<&'a Gap>,
}

type Test = (String, Option<Problem>);

/// Writes XML that fits the schema of Jenkins's xUnit plugin, `junit-10.xsd`.
pub fn junit(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let (summary, overview) = (&run.summary, Overview::of(run));
    let mut tests = tests(run);
    tests.extend(run.judgement.upgrades.iter().map(|it| upgrade(run, it)));
    tests.extend(summary.selection.as_deref().map(left_out));
    tests.extend(whole_run(run, &overview, &tests));
    let took = Duration::from_millis(summary.finished_ms.saturating_sub(summary.started_ms));
    let mut suite = TestSuite::new(inert(&summary.suite));
    suite.set_time(took).set_system_out(inert(&crate::terminal(run, false)));
    suite.extra.insert("timestamp".into(), words::moment(summary.started_ms).into());
    let properties = [("run", &*summary.id), ("verdict", summary.verdict.as_str())];
    let selection = summary.selection.as_deref().map(|it| ("selection", it));
    let reference = overview.limits.map(|it| ("reference", it));
    let properties = properties.into_iter().chain(selection).chain(reference);
    suite.add_properties(
        properties.map(|(name, value)| quick_junit::Property::new(name, inert(value))),
    );
    // CI systems list tests by class and name alone, so that is where a CPU result is labelled.
    let label = if overview.limits.is_some() { " (with reference cells)" } else { "" };
    for (name, problem) in tests {
        let status = problem.map_or_else(TestCaseStatus::success, |it| {
            let mut status = match it.kind {
                Kind::Failure => TestCaseStatus::non_success(NonSuccessKind::Failure),
                Kind::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
                Kind::Skipped => TestCaseStatus::skipped(),
            };
            status
                .set_type(it.class)
                .set_message(inert(&it.message))
                .set_description(inert(&it.text));
            status
        });
        let mut case = TestCase::new(inert(&name), status);
        case.set_classname(inert(&summary.suite) + label);
        suite.add_test_case(case);
    }
    let mut report = Report::new("archsweep");
    let xml = report.set_time(took).add_test_suite(suite).to_string().map_err(io::Error::other)?;
    // Jenkins refuses this count on the root, where quick-junit always puts it.
    out.write_all(xml.replacen(&format!(" skipped=\"{}\"", report.skipped), "", 1).as_bytes())
}

/// With what XML cannot hold spelled out.
fn inert(text: &str) -> String {
    let lines = Vec::from_iter(text.lines().map(crate::page::inert));
    lines.join("\n").replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}

/// One for each case, and a second for what a case left untested, if the first does not say it.
fn tests(run: &Run) -> Vec<Test> {
    let suite = &run.results.suite;
    let mut cases = HashMap::<&str, Case>::new();
    for (planned, result) in run.results.plan.cells.iter().zip(&run.results.cells) {
        if let Some(case) = suite.cases.get(planned.case as usize) {
            cases.entry(&case.name).or_default().has_run |= result.outcome.status == Status::Ok;
        }
    }
    for finding in &run.findings {
        cases.entry(&finding.case).or_default().findings.push(finding);
    }
    for gap in run.gaps.iter().filter(|it| it.kind != GapKind::Rejected) {
        gap.cases.iter().for_each(|name| cases.entry(name).or_default().gaps.push(gap));
    }
    let mut tests = Vec::new();
    for name in suite.cases.iter().map(|it| &it.name) {
        let case = cases.remove(name.as_str()).unwrap_or_default();
        let (mut own, mut untested) = (found(run, &case.findings), untested(&case.gaps));
        if own.is_none() {
            own = untested.take_if(|it| it.kind == Kind::Error || !case.has_run);
        }
        if own.is_none() && !case.has_run {
            own = Some(error(GapKind::NotRun.as_str(), "no cell ran to its end"));
        }
        tests.push((name.clone(), own));
        tests.extend(untested.map(|it| (format!("{name} (untested part)"), Some(it))));
    }
    let rejected = suite.rejected.iter();
    let class = GapKind::Rejected.as_str();
    tests.extend(rejected.map(|it| (it.name.clone(), Some(error(class, &it.message)))));
    tests
}

fn error(class: &'static str, message: &str) -> Problem {
    Problem { kind: Kind::Error, class, message: message.to_owned(), text: message.to_owned() }
}

fn found(run: &Run, findings: &[&Finding]) -> Option<Problem> {
    let failing = findings.iter().find(|it| it.fails());
    let brief = |finding: &&Finding| {
        let standing = overview::standing(finding).map(|it| format!("{it}: ")).unwrap_or_default();
        let (symptom, cause) = (overview::symptom(finding), words::spaced(finding.cause));
        format!("{standing}{symptom} (cause: {cause})")
    };
    Some(Problem {
        kind: if failing.is_some() { Kind::Failure } else { Kind::Skipped },
        class: failing.or(findings.first())?.cause.as_str(),
        message: Vec::from_iter(findings.iter().map(brief)).join("; "),
        text: Vec::from_iter(findings.iter().map(|it| overview::block(run, it))).join("\n\n"),
    })
}

fn untested(gaps: &[&Gap]) -> Option<Problem> {
    let gravest = gaps.iter().min_by_key(|gap| !gap.blocks)?;
    Some(Problem {
        kind: if gravest.blocks { Kind::Error } else { Kind::Skipped },
        class: gravest.kind.as_str(),
        message: words::gist(&gravest.reason).to_owned(),
        text: Vec::from_iter(gaps.iter().map(|gap| gap.reason.as_str())).join("\n"),
    })
}

/// CI systems show no properties beside a verdict, but they do show a skipped test.
fn left_out(selection: &str) -> Test {
    let problem = error("selection", &format!("the run was narrowed to {selection}"));
    ("(left out of the run)".to_owned(), Some(Problem { kind: Kind::Skipped, ..problem }))
}

fn upgrade(run: &Run, upgrade: &Upgrade) -> Test {
    let topic = topics::upgrade(run, upgrade);
    let kind = match upgrade.verdict {
        UpgradeVerdict::Safe => None,
        UpgradeVerdict::Blocked => Some(Kind::Failure),
        // Whether that fails the run is for its gaps to say.
        UpgradeVerdict::Incomplete => Some(Kind::Skipped),
    };
    let (class, text) = (upgrade.verdict.as_str(), topic.text());
    let message = topic.lead.unwrap_or_default();
    let name = format!("({}{})", topic.title, crate::terminal::narrowed(&run.summary));
    (name, kind.map(|kind| Problem { kind, class, message, text }))
}

/// A test for a run that was stopped, or that fails for a reason which belongs to no case.
fn whole_run(run: &Run, overview: &Overview, tests: &[Test]) -> Option<Test> {
    let verdict = run.summary.verdict;
    let is_red = tests.iter().flat_map(|it| &it.1).any(|it| it.kind != Kind::Skipped);
    let message = match &run.summary.stopped {
        Some(reason) => format!("stopped early: {reason}"),
        None if verdict != Verdict::Consistent && !is_red => overview.sentence.clone(),
        None => return None,
    };
    Some(("(the whole run)".to_owned(), Some(error(verdict.as_str(), &message))))
}
