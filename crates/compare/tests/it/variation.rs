//! Variation between repeats: what it must not be blamed for, and what it must not hide.

use archsweep_model::{Axis, GroupVerdict, NoteKind};
use archsweep_testkit::sketch::{Sketch, floats};
use fastrand::Rng;

use super::{abs, only_finding, outlines, sketch};

fn places() -> Vec<String> {
    let mut places = Vec::new();
    for toolkit in ["12.4", "13.0"] {
        for target in ["native", "compute_75", "compute_80"] {
            for flags in ["default", "debug", "no-fma", "fast-math"] {
                places.push(format!("toolkit={toolkit} target={target} flags={flags}"));
            }
        }
    }
    places
}

/// Eight sums near 1000, each a few ULP off, and about normally so.
fn noisy(random: &mut Rng) -> [f32; 8] {
    [(); 8].map(|()| 1000.0 + ((0..6).map(|_| random.f32()).sum::<f32>() - 3.0) * 4e-4)
}

fn sweep(seed: u64, mut repeats: impl FnMut(&str, &mut Rng) -> [[f32; 8]; 3]) -> Sketch {
    let (mut sketch, mut random) = (sketch(8, None, None), Rng::with_seed(seed));
    for at in places() {
        sketch.ran(&at, &repeats(&at, &mut random).map(|values| floats(&values)));
    }
    sketch
}

#[track_caller]
fn is_only_flaky(sketch: &Sketch, seed: u64) {
    let axes: Vec<_> = sketch.compare().findings.into_iter().map(|it| it.axes).collect();
    assert_eq!(axes, [[Axis::Repeat]], "seed {seed}");
}

#[test]
fn noise_blames_no_other_axis() {
    for seed in 0..500 {
        is_only_flaky(&sweep(seed, |_, random| [(); 3].map(|()| noisy(random))), seed);
    }
}

#[test]
fn nor_does_it_when_some_cells_repeat_themselves_by_luck() {
    for seed in 0..500 {
        let sticky = sweep(seed, |_, random| {
            let mut last = noisy(random);
            [(); 3].map(|()| {
                last = if random.f32() < 0.25 { last } else { noisy(random) };
                last
            })
        });
        is_only_flaky(&sticky, seed);
        is_only_flaky(
            &sweep(seed, |_, random| [(); 3].map(|()| [f32::from(random.u8(1..3)); 8])),
            seed,
        );
    }
}

#[test]
fn copies_of_one_lucky_cell_are_not_evidence() {
    let with_copies = |same_as: [Option<u32>; 2]| {
        let mut sketch = sketch(1, None, None);
        for (index, at) in places().iter().enumerate() {
            let (values, same_as): (&[f32], _) = match index {
                0 | 1 => (&[2.0 + index as f32], None),
                2..12 => (&[2.0 + (index % 2) as f32], same_as[index % 2]),
                _ => (&[1.0, 4.0, 5.0], None),
            };
            // One flaky cell sits among the others, so that no coordinate sets them apart.
            let values = if index == 7 { &[1.0, 4.0, 5.0] } else { values };
            let repeats: Vec<_> = values.iter().map(|&value| floats(&[value])).collect();
            sketch.ran(at, &repeats).same_as = same_as.filter(|_| index != 7);
        }
        sketch.compare().findings.len()
    };
    assert_eq!((with_copies([Some(0), Some(1)]), with_copies([None, None])), (1, 2));
}

#[test]
fn a_shift_larger_than_the_noise_shows() {
    for seed in 0..100 {
        let sketch = sweep(seed, |at, random| {
            let shift = if at.contains("13.0") { 0.01 } else { 0.0 };
            [(); 3].map(|()| noisy(random).map(|value| value + shift))
        });
        let expected =
            ["differs [toolkit]: toolkit 12.4 | toolkit 13.0", "varies [repeat]: every cell"];
        assert_eq!(outlines(&sketch), expected, "seed {seed}");
    }
}

#[test]
fn a_stable_element_shows_beside_far_larger_noise() {
    let mut sketch = sketch(2, None, None);
    for (at, clock, value) in [("flags=default", 0.0, 1.0), ("flags=debug", 5.0, 1.000_001)] {
        sketch.ran(at, &[10.0, 500.0, 9e6].map(|tick| floats(&[clock + tick, value])));
    }
    assert_eq!(
        outlines(&sketch),
        ["differs [flags]: without -G | with -G", "varies [repeat]: every cell"]
    );
    let findings = sketch.compare().findings;
    assert_eq!(findings[0].groups[1].differences[0].first.as_ref().unwrap().index, 1);
}

#[test]
fn stable_cells_show_beside_a_cell_whose_noise_covers_them() {
    let mut sketch = sketch(1, None, None);
    sketch.ran("toolkit=12.4 flags=debug", &[floats(&[2.0])]);
    sketch.ran("toolkit=13.0 flags=debug", &[floats(&[3.0])]);
    sketch.ran("toolkit=13.0", &[1.0, 2.5, 9.0].map(|value| floats(&[value])));
    assert_eq!(
        outlines(&sketch),
        [
            "differs [toolkit]: toolkit 12.4, among stable cells | toolkit 13.0, among stable cells",
            "varies [repeat]: without -G | with -G"
        ]
    );
}

#[test]
fn repeats_within_tolerance_are_a_note_until_cells_drift_apart() {
    let drifted = |by: f32| {
        let mut sketch = sketch(1, abs(1.0), None);
        sketch.ran("toolkit=12.4", &[floats(&[1.0]), floats(&[1.5])]);
        sketch.ran("toolkit=13.0", &[floats(&[1.0 + by]), floats(&[1.5 + by])]);
        sketch
    };
    let comparison = drifted(0.25).compare();
    assert_eq!(
        (comparison.findings.len(), comparison.notes[0].kind),
        (0, NoteKind::WithinTolerance)
    );
    assert_eq!(outlines(&drifted(0.75)), ["varies [repeat]: every cell"]);
    assert_eq!(outlines(&drifted(2.0)), ["differs [toolkit]: toolkit 12.4 | toolkit 13.0"]);
}

#[test]
fn a_cell_that_is_right_only_sometimes_is_wrong() {
    let right = floats(&[1.0]);
    let mut sketch = sketch(1, None, Some(&right));
    sketch.ran("flags=default", &[&right, &floats(&[2.0])]);
    sketch.ran("flags=debug", &[&right]);
    let finding = only_finding(&sketch);
    let verdicts: Vec<_> = finding.groups.iter().map(|group| group.verdict).collect();
    assert_eq!(finding.axes, [Axis::Repeat]);
    assert_eq!(verdicts, [GroupVerdict::Wrong, GroupVerdict::Right]);
}
