//! The JUnit report. A case passes only if it was covered and has no finding.

use std::{
    io::{
        Write, {self},
    },
    time::Duration,
};

use archsweep_model::{Gap, GapKind, Run, UpgradeVerdict, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{
    findings,
    overview::{self, CaseState, Entry, Overview, UpgradeAccount},
    terminal, topics, words,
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

type Test = (String, Option<Problem>);

/// Writes XML that fits the schema of Jenkins's xUnit plugin, `junit-10.xsd`.
pub fn junit(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let (summary, overview) = (&run.summary, Overview::of(run));
    let mut tests = tests(&overview);
    tests.extend(overview.upgrades.iter().map(upgrade));
    tests.extend(summary.selection.as_deref().map(left_out));
    tests.extend(whole_run(run, &overview, &tests));
    let took = Duration::from_millis(summary.finished_ms.saturating_sub(summary.started_ms));
    let mut suite = TestSuite::new(inert(&summary.suite));
    suite.set_time(took).set_system_out(inert(&terminal::text(&overview, false)));
    suite.extra.insert("timestamp".into(), words::moment(summary.started_ms).into());
    let properties = [
        ("run", summary.id.clone()),
        ("verdict", summary.verdict.to_string()),
        ("headline", overview.headline()),
        ("cases", overview.case_counts.to_string()),
    ];
    let selection = summary.selection.clone().map(|it| ("selection", it));
    let reference = overview.limits.map(|it| ("reference", it.to_owned()));
    let properties =
        properties.into_iter().chain(selection).chain(reference).chain(overview.origin());
    suite.add_properties(
        properties.map(|(name, value)| quick_junit::Property::new(name, inert(&value))),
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
fn tests(overview: &Overview) -> Vec<Test> {
    let mut tests = Vec::new();
    for case in overview.cases.iter().filter(|it| it.case.is_some()) {
        let entries = Vec::from_iter(case.findings.iter().map(|&it| &overview.findings[it]));
        let mut untested = untested(&case.gaps);
        let own = found(overview.run, &entries).or_else(|| match case.state {
            CaseState::Clean => None,
            _ => {
                untested.take().or(Some(error(GapKind::NotRun.as_str(), "no cell ran to its end")))
            }
        });
        tests.push((case.name.to_owned(), own));
        tests.extend(untested.map(|it| (format!("{} (untested part)", case.name), Some(it))));
    }
    let rejected = overview.run.results.suite.rejected.iter();
    let class = GapKind::Rejected.as_str();
    tests.extend(rejected.map(|it| (it.name.clone(), Some(error(class, &it.message)))));
    tests
}

fn error(class: &'static str, message: &str) -> Problem {
    Problem { kind: Kind::Error, class, message: message.to_owned(), text: message.to_owned() }
}

fn found(run: &Run, entries: &[&Entry]) -> Option<Problem> {
    let failing = entries.iter().find(|it| it.finding.fails());
    let brief = |&&Entry { finding, .. }: &&Entry| {
        let standing = overview::standing(finding).map(|it| format!("{it}: ")).unwrap_or_default();
        let (seen, cause) = (findings::seen(finding), words::spaced(finding.cause));
        format!("{standing}{} (cause: {cause})", crate::page::inert(&seen))
    };
    let blocks = entries.iter().map(|it| findings::quoted(&run.results.plan, it));
    Some(Problem {
        kind: if failing.is_some() { Kind::Failure } else { Kind::Skipped },
        class: failing.or(entries.first())?.finding.cause.as_str(),
        message: Vec::from_iter(entries.iter().map(brief)).join("; "),
        text: Vec::from_iter(blocks).join("\n\n"),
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

fn upgrade(upgrade: &UpgradeAccount) -> Test {
    let topic = topics::upgrade(upgrade);
    let kind = match upgrade.verdict {
        UpgradeVerdict::Safe => None,
        UpgradeVerdict::Blocked => Some(Kind::Failure),
        // Whether that fails the run is for its gaps to say.
        UpgradeVerdict::Incomplete => Some(Kind::Skipped),
    };
    let (class, text) = (upgrade.verdict.as_str(), topic.text());
    let message = topic.lead.unwrap_or_default();
    // A test that passes shows only its name.
    let name = format!("({}{})", topic.title, upgrade.caveats);
    (name, kind.map(|kind| Problem { kind, class, message, text }))
}

/// A test for a run that was stopped, or that fails for a reason which belongs to no case.
fn whole_run(run: &Run, overview: &Overview, tests: &[Test]) -> Option<Test> {
    let verdict = run.summary.verdict;
    let is_red = tests.iter().flat_map(|it| &it.1).any(|it| it.kind != Kind::Skipped);
    let message = match &run.summary.stopped {
        Some(reason) => format!("stopped early: {reason}"),
        None if verdict != Verdict::Consistent && !is_red => overview.sentence.clone(),
        None => overview.gaps.iter().find(|it| it.blocks && it.cases.is_empty())?.reason.clone(),
    };
    Some(("(the whole run)".to_owned(), Some(error(verdict.as_str(), &message))))
}
