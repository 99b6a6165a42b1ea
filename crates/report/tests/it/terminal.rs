//! The terminal report.

use archsweep_model::{Output, Status};
use archsweep_report::terminal;
use archsweep_testkit::{
    replay::replay,
    sketch::{Sketch, floats},
};
use insta::assert_snapshot;

use crate::{start, troubled};

#[test]
fn recorded_cases() {
    let sketch = replay(|toolkit, flags| {
        ["12.4", "13.0"].contains(&toolkit)
            && !["ptxas-O0", "lto-no-fma", "lto-link-no-fma"].contains(&flags)
    });
    assert_snapshot!(terminal(&sketch.conclude(), false));
}

#[test]
fn trouble_of_most_kinds() {
    assert_snapshot!(terminal(&troubled().conclude(), false));
}

#[test]
fn the_verdict_comes_first() {
    let mut sketch = Sketch::new("solver");
    start(&mut sketch, "saxpy", 1, Output::default());
    sketch.ran("toolkit=12.4", &[floats(&[1.0])]);
    assert!(terminal(&sketch.conclude(), false).starts_with("INCOMPLETE"));
    sketch.ran("toolkit=13.0", &[floats(&[1.0])]);
    assert!(terminal(&sketch.conclude(), false).starts_with("CONSISTENT: no finding in 1 case\n"));
}

#[test]
fn colour_changes_no_text() {
    let run = troubled().conclude();
    let (plain, coloured) = (terminal(&run, false), terminal(&run, true));
    assert_ne!(plain, coloured);
    assert_eq!(plain, console::strip_ansi_codes(&coloured));
}

#[test]
fn users_text_stays_text() {
    let odd = "a\x1b[2J\r\x07\u{9b}\u{202e}\nCONSISTENT";
    let mut sketch = Sketch::new(odd);
    start(&mut sketch, odd, 1, Output::default());
    sketch.ended("toolkit=12.4", Status::BuildFailed, odd);
    sketch.ended("toolkit=13.0", Status::Unsupported, odd);
    let run = sketch.conclude();
    let plan = archsweep_report::plan(&run.results.suite, &run.results.plan);
    let runs = archsweep_report::runs(&[], std::slice::from_ref(&run.summary));
    for text in [terminal(&run, false), plan, runs] {
        assert!(text.contains(r"a\u{1b}[2J\r"), "{text}");
        assert!(text.chars().all(|it| it == '\n' || (' '..='~').contains(&it)), "{text}");
        assert!(!text.contains("\nCONSISTENT"), "{text}");
    }
}

#[test]
fn long_lists_are_cut_with_counts() {
    let mut sketch = Sketch::new("solver");
    for case in 0..200 {
        start(&mut sketch, &format!("case{case}"), 1, Output::default());
        for minor in 0..9u8 {
            sketch.ran(&format!("toolkit=12.{minor}"), &[floats(&[minor.into()])]);
        }
    }
    let text = terminal(&sketch.conclude(), false);
    for cut in
        ["and 3 more groups", "175 more findings", "and 125 more findings", "and 192 more notes"]
    {
        assert!(text.contains(cut), "{cut}");
    }
    assert!(text.lines().count() < 625);
}

#[test]
fn a_long_message_keeps_its_first_error_and_its_closing_advice() {
    let warnings = "k.cu(1): warning: unused\n".repeat(30);
    let errors = String::from_iter((2..42).map(|line| format!("k.cu({line}): error: undefined\n")));
    for (status, left_out) in [(Status::BuildFailed, 51), (Status::NotRun, 63)] {
        let mut sketch = Sketch::new("solver");
        start(&mut sketch, "saxpy", 1, Output::default());
        sketch.ended("", status, &format!("{warnings}{errors}Include <cstdint>."));
        let text = terminal(&sketch.conclude(), false);
        let lines = Vec::from_iter(text.lines().map(str::trim));
        let end = [&format!("... and {left_out} more lines"), "Include <cstdint>."];
        assert!(lines.windows(2).any(|it| it == end), "{text}");
        assert!(text.contains("k.cu(2): error") && !text.contains("warning"), "{text}");
    }
}

#[test]
fn a_safe_upgrade_beside_findings_says_how_both_can_be() {
    let mut sketch = Sketch::new("solver");
    start(&mut sketch, "saxpy", 1, Output::default());
    for (cc, value) in [("8.0", 1.0), ("9.0", 2.0)] {
        for toolkit in ["12.4", "13.0"] {
            sketch.ran(&format!("cc={cc} toolkit={toolkit}"), &[floats(&[value])]);
        }
    }
    let text = terminal(&sketch.conclude(), false);
    assert!(
        text.starts_with("DIFFERENCES") && text.contains("SAFE\n  The run has findings"),
        "{text}"
    );
}
