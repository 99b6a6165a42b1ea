//! The tolerance that is offered to paste, and when none is.

use std::sync::Arc;

use archsweep_model::{Cause, Explanation, Finding, Output, Run, Tolerance};
use archsweep_report::json;
use archsweep_testkit::sketch::{Sketch, floats};
use fastrand::Rng;
use serde_json::Value;

use crate::{start, written};

const PLACES: [&str; 3] = ["toolkit=12.4", "toolkit=12.6", "toolkit=13.0"];

fn sketch(arrays: &[[f32; 2]], tolerance: Option<Tolerance>) -> Sketch {
    let mut sketch = Sketch::new("solver");
    start(&mut sketch, "step", 2, Output { tolerance, ..Output::default() });
    PLACES.iter().zip(arrays).for_each(|(at, array)| _ = sketch.ran(at, &[floats(array)]));
    sketch
}

/// As experiments leave a finding. The report must not take its bound from this.
fn explain(finding: &mut Finding, cause: Cause, measure: &str) {
    let next = vec![format!("Give `out` the line `tolerance = {{ {measure} = 0 }}`.")];
    (finding.cause, finding.explanation) = (cause, Some(Explanation { next, ..<_>::default() }));
}

/// What each step that speaks of a tolerance gives to paste.
fn offers(run: &Run) -> Vec<String> {
    let report: Value = serde_json::from_str(&written(json, run)).unwrap();
    let findings = report["findings"].as_array().unwrap().iter();
    let steps = findings.flat_map(|it| it["steps"].as_array().unwrap());
    let steps = steps.filter(|it| it.to_string().contains("tolerance"));
    steps.map(|it| it["paste"].as_str().unwrap().to_owned()).collect()
}

fn read(paste: &str) -> Tolerance {
    let table = &paste.parse::<toml::Table>().unwrap()["tolerance"];
    let bound = |key| table.get(key).map(|it| it.as_float().unwrap());
    let ulp = table.get("ulp").map(|it| it.as_integer().unwrap() as u64);
    Tolerance { ulp, abs: bound("abs"), rel: bound("rel") }
}

#[test]
fn the_offered_tolerance_settles_what_was_measured() {
    let (mut random, mut settled) = (Rng::with_seed(19), 0);
    for _ in 0..300 {
        let size = 10_f32.powi(random.i32(-20..20));
        let mut near = |it: f32| f32::from_bits(it.to_bits() - 200 + random.u32(..400));
        // The second element needs the suite's own tolerance, where there is one.
        let arrays = [0.0, 1.0, 2.0].map(|it| [near(size), it * size * 1e-9]);
        let own = Tolerance { abs: Some(f64::from(size) * 3e-9), ..Tolerance::default() };
        let (arrays, own) = match random.bool() {
            true => (arrays, Some(own)),
            false => (arrays.map(|it| [it[0], -it[0]]), None),
        };
        let mut run = sketch(&arrays, own).conclude();
        let measure = if own.is_some() { "abs" } else { ["ulp", "rel", "abs"][random.usize(..3)] };
        run.findings.iter_mut().for_each(|it| explain(it, Cause::Contraction, measure));
        assert_eq!(offers(&run).len(), run.findings.len(), "{arrays:?}");
        for paste in offers(&run) {
            let again = sketch(&arrays, Some(read(&paste))).conclude();
            assert!(again.findings.is_empty(), "{paste} for {arrays:?}");
            let far = [arrays[0], [size * 1.001, arrays[0][1]]];
            assert_eq!(sketch(&far, Some(read(&paste))).conclude().findings.len(), 1, "{paste}");
            settled += 1;
        }
    }
    assert!(settled > 250);
}

fn two_steps_apart() -> Sketch {
    sketch(&[[1.0, 1.0], [1.0_f32.next_up().next_up(), 1.0]], None)
}

#[test]
fn only_rounding_gets_a_tolerance() {
    for &cause in Cause::ALL {
        let mut run = two_steps_apart().conclude();
        explain(&mut run.findings[0], cause, "ulp");
        let is_due = cause.is_rounding() || cause == Cause::FrontEnd;
        assert_eq!(offers(&run), Vec::from_iter(is_due.then_some("tolerance = { ulp = 4 }")));
    }
    let mut run = two_steps_apart().conclude();
    run.findings[0].cause = Cause::Contraction;
    assert!(offers(&run).is_empty(), "no experiment found it small enough");
}

#[test]
fn a_tolerance_adds_up_an_outputs_roundings_and_hides_no_other_finding() {
    let beside = |cause| {
        let mut run = two_steps_apart().conclude();
        run.findings.push(run.findings[0].clone());
        explain(&mut run.findings[0], Cause::Contraction, "ulp");
        explain(&mut run.findings[1], cause, "ulp");
        offers(&run)
    };
    assert_eq!(beside(Cause::MathLibrary), ["tolerance = { ulp = 8 }"; 2]);
    assert!(beside(Cause::Miscompile).is_empty() && beside(Cause::Unknown).is_empty());
}

#[test]
fn a_tolerance_keeps_what_the_suite_allows() {
    let mut sketch = two_steps_apart();
    let kernel = sketch.results.suite.cases[0].kernel_mut().unwrap();
    let output = Arc::make_mut(&mut kernel.launch).regions[0].buffer.output.as_mut().unwrap();
    output.tolerance = Some(Tolerance { ulp: Some(1), abs: Some(1e-12), rel: None });
    let mut run = sketch.conclude();
    explain(&mut run.findings[0], Cause::FastMath, "ulp");
    assert_eq!(offers(&run), ["tolerance = { ulp = 4, abs = 1e-12 }"]);
}
