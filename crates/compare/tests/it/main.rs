//! Comparing, from results to findings.

mod accuracy;
mod axes;
mod distances;
mod failures;
mod properties;
mod recorded;
mod reference;
mod variation;

use archsweep_model::{ElementType, Finding, Output, Tolerance};
use archsweep_testkit::sketch::Sketch;

/// A case with one output of `f32`.
fn sketch(count: u64, tolerance: Option<Tolerance>, expected: Option<&[u8]>) -> Sketch {
    typed_sketch(ElementType::F32, count, tolerance, expected)
}

fn typed_sketch(
    element: ElementType,
    count: u64,
    tolerance: Option<Tolerance>,
    expected: Option<&[u8]>,
) -> Sketch {
    let mut sketch = Sketch::new("suite");
    let expected = expected.map(|array| sketch.store(array));
    sketch
        .case("case", &[("out", element, count, Output { tolerance, expected, allow_nan: false })]);
    sketch
}

fn abs(bound: f64) -> Option<Tolerance> {
    Some(Tolerance { abs: Some(bound), ..Tolerance::default() })
}

/// Like `differs [toolkit]: toolkit 12.4 | toolkit 13.0`.
fn outline(finding: &Finding) -> String {
    let axes: Vec<_> = finding.axes.iter().map(|axis| axis.as_str()).collect();
    let groups: Vec<_> = finding.groups.iter().map(|group| group.when.as_str()).collect();
    format!("{} [{}]: {}", finding.symptom, axes.join(" "), groups.join(" | "))
}

fn outlines(sketch: &Sketch) -> Vec<String> {
    sketch.compare().findings.iter().map(outline).collect()
}

#[track_caller]
fn only_finding(sketch: &Sketch) -> Finding {
    let [finding] = sketch.compare().findings.try_into().expect("one finding");
    finding
}
