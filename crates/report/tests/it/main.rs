//! The reports, pinned by snapshots. Accept a deliberate change with `INSTA_UPDATE=always`.

mod agreement;
mod json;
mod listings;
mod pages;
mod reference;
mod steps;
mod terminal;
mod tooled;

use std::io::{
    Write, {self},
};

use archsweep_model::{
    ElementType, Output, RejectedCase, Run, Standing, Status, Tolerance, Unwritten,
};
use archsweep_testkit::sketch::{Sketch, floats};
use serde_json::json;

const COMPILE_ERROR: &str =
    "k.cu(3): error: identifier \"x\" is undefined\n    out[0] = x;\n             ^\n";

const MARKUP: &str = "</script><!--<img src=x onerror=alert(1)>\"&amp;";

fn written(format: fn(&Run, &mut dyn Write) -> io::Result<()>, run: &Run) -> String {
    let mut bytes = Vec::new();
    format(run, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The page, with no source or text to draw from.
fn html(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    archsweep_report::html(run, &Sketch::new(""), out)
}

/// A run with this text wherever a user's or a compiler's can stand.
fn marked_up(text: &str) -> Sketch {
    let mut sketch = Sketch::new(text);
    sketch.case(text, &[(text, ElementType::F32, 1, Output::default())]);
    sketch.ran("toolkit=12.4", &[floats(&[0.0])]);
    sketch.ran("toolkit=12.6", &[floats(&[1.0])]);
    sketch.ended("toolkit=12.8", Status::BuildFailed, text);
    sketch.ended("toolkit=13.0", Status::NotRun, text);
    sketch
}

fn start(sketch: &mut Sketch, case: &str, count: u64, output: Output) {
    sketch.case(case, &[("out", ElementType::F32, count, output)]);
}

/// A run with trouble of most kinds.
fn troubled() -> Sketch {
    let mut sketch = Sketch::new("solver");
    let toolkits = ["toolkit=12.4", "toolkit=13.0"];
    for case in ["typo", "same_source"] {
        start(&mut sketch, case, 1, Output::default());
        for at in toolkits {
            sketch.ended(at, Status::BuildFailed, COMPILE_ERROR);
        }
    }
    let right = floats(&[1.0, 0.0, 2.0, 3.0]);
    let expected = Some(sketch.store(&right));
    start(&mut sketch, "old_node", 4, Output { tolerance: None, expected, allow_nan: false });
    sketch.ran("toolkit=12.4", &[right]);
    sketch.ran("toolkit=12.4 cc=7.0 driver=470", &[floats(&[1.5, -0.0, f32::NAN, f32::INFINITY])]);
    sketch.ended("cc=7.0 driver=470", Status::Unsupported, "toolkit 13.0 cannot build for sm_70");

    start(&mut sketch, "spin", 2, Output::default());
    sketch.ended(toolkits[0], Status::Timeout, "not finished after 10s");
    let cell = sketch.ran(toolkits[1], &[floats(&[1.0, 0.0])]);
    cell.outcome.outputs[0].unwritten = Some(Unwritten { count: 1, first: 1 });

    let tolerance = Some(Tolerance { ulp: Some(2), ..Tolerance::default() });
    start(&mut sketch, "close", 1, Output { tolerance, expected: None, allow_nan: false });
    sketch.ran(toolkits[0], &[floats(&[1.0])]);
    sketch.ran(toolkits[1], &[floats(&[1.0f32.next_up()])]);
    sketch.ended("flags=debug", Status::NotRun, "the agent was lost");

    let message = "suite.toml:40: unknown key `gird`; did you mean `grid`?".to_owned();
    sketch.results.suite.rejected.push(RejectedCase { name: "stencil".to_owned(), message });
    sketch
}

/// The troubled run, with a baseline, a waiver and an upgrade.
fn gated() -> Run {
    let mut run = troubled().conclude();
    run.findings.iter_mut().for_each(|it| it.standing = Some(Standing::New));
    run.findings[0].standing = Some(Standing::Known);
    run.findings[1].waived = true;
    let fixed = json!({ "case": "mended_case", "symptom": "differs", "cause": "miscompile" });
    let waiver = json!({
        "origin": "suite.toml:50", "case": "same_source", "cause": "build_failure",
        "reason": "a reason", "until": "2027-06-30",
    });
    let change = json!({
        "kind": "newly_wrong", "case": "old_node", "devices": ["GPU-7.0 (7.0)"], "cells": 1,
        "detail": "`out`: 4 of 4 elements", "blocks": true,
    });
    let judgement = json!({
        "baseline": { "file": "base.txt", "compared": 9, "fixed": [fixed], "stale": ["stale_case"] },
        "waivers": [{ "waiver": waiver, "state": "applied", "findings": [1] }],
        "upgrades": [{
            "from": "toolkit 12.4", "to": "toolkit 13.0", "verdict": "blocked",
            "compared": 5, "uncompared": 1, "changes": [change],
        }],
    });
    run.judgement = serde_json::from_value::<archsweep_formats::As<_>>(judgement).unwrap().0;
    run
}
