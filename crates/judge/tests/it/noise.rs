//! What the variation in a baseline excuses.

use fastrand::Rng;

use super::*;

fn repeats(arrays: &[impl AsRef<[f32]>]) -> Sketch {
    let mut sketch = Sketch::new("solver");
    let count = arrays[0].as_ref().len() as u64;
    sketch.case("k", &[("out", ElementType::F32, count, Output::default())]);
    sketch.ran("", &Vec::from_iter(arrays.iter().map(|it| floats(it.as_ref()))));
    sketch
}

#[test]
fn noise_excuses_only_the_elements_that_were_noisy() {
    let before = repeats(&[[100.0, 0.5, 1e-3], [101.0, 0.5, 1.001e-3], [102.0, 0.5, 1.002e-3]]);
    let outcome = |steady: [f32; 2], small| {
        against(&before, repeats(&[[103.0, steady[0], small], [99.0, steady[1], 0.999e-3]]))
    };
    assert_eq!(gist(&outcome([0.5; 2], 1.003e-3)), "consistent; known varies repeat");
    let next = f32::from_bits(0.5_f32.to_bits() + 1);
    for (steady, small, index) in [([next; 2], 1e-3, 1), ([9.0; 2], 1e-3, 1), ([0.5; 2], 2.0, 2)] {
        let run = outcome(steady, small);
        assert!(gist(&run).starts_with("differences; new varies"), "{steady:?} {small}");
        let moved = run.findings.iter().skip(1).flat_map(|it| &it.groups[0].differences);
        assert!(moved.into_iter().all(|it| it.first.as_ref().unwrap().index == index));
    }
    assert_eq!(
        gist(&outcome([9.0; 2], 1e-3)),
        "differences; new varies repeat; new differs baseline"
    );
    assert!(gist(&outcome([0.5, next], 1e-3)).starts_with("differences"), "it began to vary");
}

#[test]
fn elements_that_were_steady_by_luck_raise_no_alarm() {
    let mut random = Rng::with_seed(3);
    let mut night = |shift: f32| {
        // As float atomics give: each sum takes one of a few neighbouring values.
        let mut array = || {
            let mut sum =
                |it: u32| f32::from_bits((it as f32 + 1.5).to_bits() + random.u32(..3) / 2);
            let mut sums = Vec::from_iter((0..500).map(&mut sum));
            sums.push(7.0 + shift);
            sums
        };
        repeats(&[array(), array(), array()])
    };
    for _ in 0..20 {
        let before = night(0.0);
        assert_eq!(gist(&against(&before, night(0.0))), "consistent; known varies repeat");
        assert!(gist(&against(&before, night(0.001))).ends_with("new differs baseline"));
    }
}
