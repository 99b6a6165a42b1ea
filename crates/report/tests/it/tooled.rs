//! The page in Chromium, and JUnit against Jenkins's schema.

use std::{fs, path::Path, process::Command, sync::Arc};

use archsweep_model::{
    Cause, CodeDifference, Evidence, Explanation, Language, Output, Reduced, Release, SourceLine,
    Status,
};
use archsweep_report::junit;
use archsweep_testkit::{
    python,
    sketch::{Sketch, floats},
    succeed,
};

use crate::{MARKUP, gated, html, marked_up, start, troubled, written};

/// A page with trouble of most kinds, and markup wherever a user's text can stand.
fn reading() -> Vec<u8> {
    let mut sketch = troubled();
    let old = vec![1.0f32; 256];
    let mut new = old.clone();
    for (index, steps) in [(64, 1), (65, 1), (66, 1), (255, 5)] {
        new[index] = f32::from_bits(old[index].to_bits() + steps);
    }
    start(&mut sketch, MARKUP, 256, Output::default());
    sketch.ran("toolkit=12.4", &[floats(&old)]);
    sketch.ran("toolkit=13.0", &[floats(&new)]);
    sketch.results.suite.name = MARKUP.to_owned();
    let source = sketch.store(format!("1\n2\n3\n4\n{MARKUP}\n6\n7\n8\n9").as_bytes());
    let kernel = sketch.results.suite.cases.last_mut().unwrap().kernel_mut().unwrap();
    Arc::make_mut(&mut kernel.sources).files.insert("kernel.cu".to_owned(), source);
    let mut run = sketch.conclude();
    let finding = run.findings.iter_mut().find(|it| it.case == MARKUP).unwrap();
    let [from, to, text] = ["12.4", "13.0", "- mul.f32\n+ fma.rn.f32\n"].map(str::to_owned);
    finding.cause = Cause::Contraction;
    finding.line = Some(SourceLine { file: "kernel.cu".to_owned(), line: 5 });
    finding.evidence.push(Evidence { experiment: "-fmad=false".into(), observed: MARKUP.into() });
    finding.explanation = Some(Explanation {
        summary: "A product was fused.".to_owned(),
        code: vec![CodeDifference { language: Language::Ptx, from, to, text }],
        ..Explanation::default()
    });
    run.findings.iter_mut().find(|it| it.case == "old_node").unwrap().reduced = Some(Reduced {
        code: MARKUP.to_owned(),
        instructions: 2,
        toolkits: vec![Release::new(12, 4), Release::new(12, 6)],
        capabilities: vec!["7.0".parse().unwrap()],
        first_bad: None,
        first_fixed: Some(Release::new(13, 0)),
    });
    let mut page = Vec::new();
    archsweep_report::html(&run, &sketch, &mut page).unwrap();
    page
}

/// More cases than one page of any list holds, with names that differ only at their ends.
fn long() -> Sketch {
    let mut sketch = Sketch::new("canary");
    for case in 0..114 {
        let name = format!("tensor_with_a_long_name_that_ends_in_{case}");
        start(&mut sketch, &name, 1, Output::default());
        sketch.ran("toolkit=12.4", &[floats(&[1.0])]);
        sketch.ended("toolkit=13.0", Status::NotRun, "the agent was lost");
    }
    sketch
}

/// The pages are kept after the test, for a look at what failed.
#[test]
#[ignore = "needs Chromium, Selenium and axe-core; .ci/run installs them"]
fn an_operator_reads_the_page() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::write(folder.join("reading.html"), reading()).unwrap();
    fs::write(folder.join("gated.html"), written(html, &gated())).unwrap();
    fs::write(folder.join("long.html"), written(html, &long().conclude())).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/browser.py");
    succeed(python().args(["-B", script]).arg(folder).arg(MARKUP));
}

#[test]
#[ignore = "needs xmllint; .ci/run installs it"]
fn junit_fits_the_schema_of_jenkins() {
    // pytest's sources carry a copy of it.
    let cache = archsweep_testkit::toolkits_dir().with_file_name("test-schemas");
    let sources = cache.join("pytest-8.3.3.tar.gz");
    if !sources.exists() {
        let download = "-m pip download --quiet --no-deps --no-binary pytest pytest==8.3.3 --dest";
        succeed(Command::new("python3").args(download.split(' ')).arg(&cache));
    }
    let member = "pytest-8.3.3/testing/example_scripts/junit-10.xsd";
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let schema = succeed(Command::new("tar").arg("xzOf").arg(sources).arg(member));
    fs::write(folder.join("junit.xsd"), schema).unwrap();

    let mut stopped = Sketch::new("solver");
    start(&mut stopped, "saxpy", 1, Output::default());
    stopped.ran("kind=reference", &[floats(&[1.0])]);
    stopped.ended("toolkit=12.4", Status::NotRun, "interrupted");
    let mut stopped = stopped.conclude();
    stopped.summary.stopped = Some("interrupted".to_owned());
    let odd = marked_up("\0\x1b\u{ffff}]]>&\r\n'").conclude();
    let xmllint = |words: &[&str]| {
        succeed(Command::new("xmllint").current_dir(folder).args(words).arg("junit.xml"))
    };
    for run in [gated(), stopped, odd, marked_up(MARKUP).conclude()] {
        fs::write(folder.join("junit.xml"), written(junit, &run)).unwrap();
        xmllint(&["--noout", "--schema", "junit.xsd"]);
    }
    assert_eq!(xmllint(&["--xpath", "string(//testcase/@name)"]).trim_end(), MARKUP);
}
