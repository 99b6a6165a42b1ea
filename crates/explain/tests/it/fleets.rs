//! Causes that take more than one GPU, driver or toolkit to show.

use archsweep_model::{Axis, Cause, GroupVerdict, HazardKind, Openness};

use super::world::{Does, Where, World, causes, gives, sizes, words};

const NEXT: f32 = 1.0_f32.next_up();

fn approximate(value: f32) -> Does {
    Does { open: Some(Openness::Approximate), ..gives(value) }
}

#[test]
fn one_faulty_gpu_is_named_whichever_axis_its_cells_fall_on() {
    for every_device in [false, true] {
        let mut world = World::new("a/9.0/580 b/9.0/580", "12.4 13.0");
        world.matrix.every_device = every_device;
        let findings = world.explain(&|at| gives(if at.has("gpu=b") { 7.0 } else { 1.0 }));
        assert_eq!(causes(&findings), [Cause::Device]);
        assert_eq!(findings[0].axes, [Axis::Device]);
        assert!(words(&findings[0]).starts_with("GPU b on node-b "), "{findings:#?}");
        assert_eq!(sizes(&findings[0], GroupVerdict::Wrong), [1 + usize::from(every_device)]);
    }
}

#[test]
fn with_no_exact_result_a_third_twin_decides_and_two_are_both_named() {
    let kernel = |at: &Where| approximate(if at.has("gpu=a") { 7.0 } else { 1.0 });
    let findings = World::new("a/9.0/580 b/9.0/580 c/9.0/580", "12.4 13.0").explain(&kernel);
    assert_eq!(causes(&findings), [Cause::Device]);
    assert!(words(&findings[0]).starts_with("GPU a on node-a "));
    assert_eq!(sizes(&findings[0], GroupVerdict::Wrong), [0; 0]);

    let findings = World::new("a/9.0/580 b/9.0/580", "12.4 13.0").explain(&kernel);
    assert!(words(&findings[0]).starts_with("GPUs a on node-a and b on node-b"));
}

#[test]
fn a_flaky_gpu_is_told_from_a_flaky_kernel() {
    let findings = World::new("a/9.0/580 b/9.0/580", "13.0").explain(&|at| Does {
        values: if at.has("gpu=a") { vec![1.0, 9.0] } else { vec![1.0] },
        ..Does::default()
    });
    assert_eq!(causes(&findings), [Cause::Device]);

    let findings = World::new("a/9.0/580 b/9.0/580", "12.4 13.0").explain(&|at| Does {
        hazard: Some(HazardKind::Race),
        ..gives(if at.has("gpu=a") { 9.0 } else { 1.0 })
    });
    assert_eq!(causes(&findings), [Cause::Race]);
}

#[test]
fn a_lone_gpu_that_is_always_wrong_is_not_blamed_on_the_compiler() {
    let findings = World::new("a/8.0/580 b/9.0/580", "13.0")
        .explain(&|at| gives(if at.has("gpu=b") { 7.0 } else { 1.0 }));
    assert_eq!(causes(&findings), [Cause::Unknown]);
    assert!(words(&findings[0]).contains("another GPU"));
}

#[test]
fn a_branch_on_the_architecture_is_told_from_the_hardware() {
    for gpus in ["a/7.5/580 b/9.0/580", "a/7.5/535 b/9.0/580"] {
        for (word, cause) in [("arch=75", Cause::ArchPath), ("cc=7.5", Cause::HardwareArithmetic)] {
            let findings = World::new(gpus, "13.0")
                .explain(&move |at| approximate(if at.has(word) { NEXT } else { 1.0 }));
            assert_eq!(causes(&findings), [cause], "{gpus}");
        }
    }
}

#[test]
fn a_driver_is_told_from_its_gpu() {
    let by_jit = || {
        let mut world = World::new("a/7.5/535 b/9.0/580", "13.0");
        world.matrix.targets = vec!["compute_75".parse().unwrap()];
        world
    };
    let findings = by_jit()
        .explain(&|at| gives(if at.has("jit=535") && at.is_optimised() { 7.0 } else { 1.0 }));
    assert_eq!(causes(&findings), [Cause::Miscompile]);
    assert!(words(&findings[0]).contains("the JIT of driver 535"));
    assert!(words(&findings[0]).contains("right with a cubin from ptxas"));

    let findings = by_jit().explain(&|at| approximate(if at.has("jit=535") { NEXT } else { 1.0 }));
    assert_eq!(causes(&findings), [Cause::Unknown]);
    assert!(words(&findings[0]).contains("the drivers' compilers make the difference"));
}

#[test]
fn bisection_finds_both_ends_of_a_miscompile_and_the_minority_is_right() {
    let mut world = World::new("a/9.0/580", "11.8 12.9 13.0");
    let is_bad =
        |at: &Where| ["ptxas=12.6", "ptxas=12.9", "ptxas=13.0"].iter().any(|it| at.has(it));
    let findings =
        world.explain(&move |at| gives(if is_bad(at) && at.is_optimised() { 7.0 } else { 1.0 }));
    assert_eq!(causes(&findings), [Cause::Miscompile]);
    let words = words(&findings[0]);
    assert!(
        words.contains("first bad in CUDA 12.6 (12.4 is good) and fixed in CUDA 13.5"),
        "{words}"
    );
    assert_eq!(
        [GroupVerdict::Right, GroupVerdict::Wrong].map(|it| sizes(&findings[0], it)),
        [[1], [2]]
    );
}

#[test]
fn the_function_that_changed_and_its_release_are_found_beside_another_cause() {
    let mut world = World::new("a/9.0/580", "11.8 13.0").flags("-lineinfo -ftz=true");
    let findings = world.explain(&|at| {
        let is_old = (at.has("cuda=11.8") || at.has("cuda=12.0")) && !at.has("archsweep_erff");
        gives(1.0 + f32::EPSILON * f32::from(u8::from(is_old) + 2 * u8::from(at.has("-ftz=true"))))
    });
    assert_eq!(causes(&findings), [Cause::FastMath, Cause::MathLibrary]);
    for finding in findings {
        let root = finding.explanation.unwrap().root.unwrap();
        let (wanted, axis) = match finding.cause {
            Cause::FastMath => ("-ftz=true trades accuracy for speed", Axis::Flags),
            _ => ("erff changed between CUDA 12.0 and CUDA 12.4", Axis::Toolkit),
        };
        assert_eq!((&*root, finding.axes), (wanted, vec![axis]));
    }
}
