//! Seeded random sweeps, checked against comparing every pair.

use std::collections::BTreeSet;

use archsweep_model::Axis;
use archsweep_testkit::sketch::floats;
use fastrand::Rng;

use super::{abs, sketch};

const AXES: [(Axis, &str, [&str; 3]); 4] = [
    (Axis::ComputeCapability, "cc", ["7.5", "8.0", "9.0"]),
    (Axis::Target, "target", ["native", "compute_70", "compute_75"]),
    (Axis::Toolkit, "toolkit", ["12.4", "12.6", "13.0"]),
    (Axis::Flags, "flags", ["default", "debug", "no-fma"]),
];

/// Some of the 81 points of the matrix.
fn points(random: &mut Rng) -> Vec<[usize; 4]> {
    let density = random.f32();
    let points = (0..81).map(|index| [1, 3, 9, 27].map(|step| index / step % 3));
    points.filter(|_| random.f32() < density).collect()
}

fn at(point: &[usize; 4]) -> String {
    AXES.iter().zip(point).map(|((_, key, values), &it)| format!("{key}={} ", values[it])).collect()
}

fn apart(a: f32, b: f32, tolerance: f32) -> bool {
    !(a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance)
}

#[test]
fn there_is_a_finding_exactly_when_some_pair_disagrees() {
    let mut with_findings = 0;
    for seed in 0..1500 {
        let mut random = Rng::with_seed(seed);
        let palette = [1.0, 2.0, 3.0, 4.0, f32::NAN, -f32::NAN, f32::INFINITY, -1.0];
        let palette = &palette[random.usize(..6)..][..random.usize(1..4)];
        let tolerance = f32::from(random.u8(..3));
        let expected = random.bool().then(|| palette[random.usize(..palette.len())]);
        let expected_array = expected.map(|value| floats(&[value]));
        let mut sketch = sketch(1, abs(tolerance.into()), expected_array.as_deref());
        let (most_repeats, mut seen) = (random.usize(1..4), Vec::new());
        for point in points(&mut random).iter().take(random.usize(1..12)) {
            let repeats = 0..random.usize(1..=most_repeats);
            let values: Vec<_> = repeats.map(|_| palette[random.usize(..palette.len())]).collect();
            sketch.ran(&at(point), &values.iter().map(|&it| floats(&[it])).collect::<Vec<_>>());
            seen.extend(values);
        }
        let others = expected.map_or(seen.clone(), |value| vec![value]);
        let disagree = seen.iter().any(|&a| others.iter().any(|&b| apart(a, b, tolerance)));
        let findings = sketch.compare().findings;
        assert_eq!(!findings.is_empty(), disagree, "seed {seed}");
        with_findings += usize::from(disagree);
        for finding in findings {
            let cells: Vec<_> = finding.groups.iter().flat_map(|group| &group.cells).collect();
            assert_eq!(cells.len(), BTreeSet::from_iter(&cells).len(), "seed {seed}");
            assert!(!finding.axes.is_empty() || expected.is_some(), "seed {seed}");
        }
    }
    assert!((300..1200).contains(&with_findings), "{with_findings}");
}

#[test]
fn the_axes_of_disagreeing_neighbours_are_named_and_on_a_full_matrix_no_others() {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let is_full = seed % 2 == 0;
        let all = (0..81).map(|index| [1, 3, 9, 27].map(|step| index / step % 3));
        let points = if is_full { all.collect() } else { points(&mut random) };
        let effects = [(); 4].map(|()| [0.0, f32::from(random.u8(..3)), f32::from(random.u8(..2))]);
        let value = |point: &[usize; 4]| (0..4).map(|axis| effects[axis][point[axis]]).sum::<f32>();
        let tolerance = f32::from(random.u8(..2));
        let mut sketch = sketch(1, abs(tolerance.into()), None);
        let mut by_pairs = BTreeSet::new();
        for a in &points {
            sketch.ran(&at(a), &[floats(&[value(a)])]);
            for b in points.iter().filter(|b| apart(value(a), value(b), tolerance)) {
                if let [axis] = (0..4).filter(|&it| a[it] != b[it]).collect::<Vec<_>>()[..] {
                    by_pairs.insert(AXES[axis].0);
                }
            }
        }
        let named: BTreeSet<_> =
            sketch.compare().findings.into_iter().flat_map(|it| it.axes).collect();
        assert!(named.is_superset(&by_pairs), "seed {seed}");
        assert!(!is_full || by_pairs.is_empty() || named == by_pairs, "seed {seed}");
    }
}
