//! Baselines, waivers and upgrades, on results written by hand.

mod baselines;
mod monotone;
mod noise;
mod runs;
mod upgrades;
mod waivers;

use std::sync::Arc;

use archsweep_model::{Baseline, ElementType, Output, Run, Tolerance};
use archsweep_testkit::sketch::{Sketch, floats};

/// Each cell's place, and the value that each of its repeats gave.
type Cells<'a> = &'a [(&'a str, &'a [f32])];

fn sketch_with(rules: impl FnOnce(&mut Sketch) -> Output, cells: Cells) -> Sketch {
    let mut sketch = Sketch::new("solver");
    let output = rules(&mut sketch);
    sketch.case("k", &[("out", ElementType::F32, 1, output)]);
    for (at, repeats) in cells {
        sketch.ran(at, &Vec::from_iter(repeats.iter().map(|&it| floats(&[it]))));
    }
    sketch
}

fn sketch(cells: Cells) -> Sketch {
    sketch_with(|_| Output::default(), cells)
}

fn loose(_: &mut Sketch) -> Output {
    Output {
        tolerance: Some(Tolerance { abs: Some(0.5), ..Tolerance::default() }),
        ..Output::default()
    }
}

/// The answer is 1, give or take a half.
fn checked(sketch: &mut Sketch) -> Output {
    Output { expected: Some(sketch.store(&floats(&[1.0]))), ..loose(sketch) }
}

/// By way of its text.
fn saved(sketch: &Sketch) -> Baseline {
    let baseline = archsweep_judge::gate::baseline_of(&sketch.conclude()).0;
    assert_eq!(
        archsweep_formats::baseline_file::from_text(
            "b.toml",
            &archsweep_formats::baseline_file::to_text(&baseline)
        )
        .as_ref(),
        Ok(&baseline)
    );
    baseline
}

fn with_baseline(before: &Sketch, mut now: Sketch) -> Sketch {
    now.results.suite.request.baseline = Some(Arc::new(saved(before)));
    now.arrays.extend(before.arrays.clone());
    now
}

fn against(before: &Sketch, now: Sketch) -> Run {
    with_baseline(before, now).conclude()
}

/// The verdict, and each finding's standing, symptom and axes.
fn gist(run: &Run) -> String {
    let findings = run.findings.iter().map(|it| {
        let standing = it.standing.map_or("-", |it| it.as_str());
        let axes = Vec::from_iter(it.axes.iter().map(|it| it.as_str())).join("+");
        format!("; {standing} {} {axes}", it.symptom).trim_end().to_owned()
    });
    format!("{}{}", run.summary.verdict, String::from_iter(findings))
}
