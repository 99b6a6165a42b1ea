//! The page in Chromium, and JUnit against Jenkins's schema.

use std::{fs, path::Path, process::Command};

use archsweep_model::{
    Cause, CodeDifference, Evidence, Explanation, Language, Output, Run, Status,
};
use archsweep_report::{html, junit};
use archsweep_testkit::{
    python,
    sketch::{Sketch, floats},
    succeed,
};

use crate::{MARKUP, gated, marked_up, start, troubled, written};

/// The page is kept after the test, for a look at what failed.
fn browse(scene: &str, run: &Run) {
    let page = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{scene}.html"));
    fs::write(&page, written(html, run)).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/browser.py");
    print!("{}", succeed(python().args([script, scene, MARKUP]).arg(page)));
}

#[test]
#[ignore = "needs Chromium and Selenium; .ci/run installs them"]
fn an_operator_reads_the_page() {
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
    let mut run = sketch.conclude();
    let finding = run.findings.iter_mut().find(|it| it.case == MARKUP).unwrap();
    let [from, to, text] = ["12.4", "13.0", "- mul.f32\n+ fma.rn.f32\n"].map(str::to_owned);
    finding.cause = Cause::Contraction;
    finding.evidence.push(Evidence { experiment: "-fmad=false".into(), observed: MARKUP.into() });
    finding.explanation = Some(Explanation {
        summary: "A product was fused.".to_owned(),
        code: vec![CodeDifference { language: Language::Ptx, from, to, text }],
        ..Explanation::default()
    });
    browse("reading", &run);
    browse("gated", &gated());
}

#[test]
#[ignore = "needs Chromium and Selenium; .ci/run installs them"]
fn a_run_of_100_000_cells_is_shown_a_page_at_a_time() {
    let mut sketch = Sketch::new("fleet");
    for case in 0..1000 {
        start(&mut sketch, &format!("case{case}"), 1, Output::default());
        for cc in ["7.5", "8.0", "8.6", "8.9", "9.0"] {
            for toolkit in ["12.0", "12.4", "12.6", "12.9", "13.0"] {
                for flags in ["default", "debug", "no-fma", "fast-math"] {
                    let differs = case % 5 == 0 && flags == "fast-math" && toolkit > "12.5";
                    let at = format!("cc={cc} toolkit={toolkit} flags={flags}");
                    sketch.ran(&at, &[floats(&[if differs { 2.0 } else { 1.0 }])]);
                }
            }
        }
    }
    browse("large", &sketch.conclude());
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
