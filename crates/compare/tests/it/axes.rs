//! Axes and conditions, on fleets of several shapes.

use archsweep_model::Axis;
use archsweep_testkit::sketch::floats;

use super::{abs, only_finding, outline, sketch};

#[track_caller]
fn check(cells: &[(&str, u8)], expected: &str, confounded: &[Axis]) {
    let mut sketch = sketch(1, None, None);
    for &(at, value) in cells {
        sketch.ran(at, &[floats(&[value.into()])]);
    }
    let finding = only_finding(&sketch);
    assert_eq!((&*outline(&finding), &*finding.confounded), (expected, confounded));
}

#[test]
fn capabilities_are_told_as_ranges() {
    check(
        &[("cc=7.0", 1), ("cc=7.5", 1), ("cc=8.0", 2), ("cc=12.0", 2)],
        "differs [compute_capability]: compute capability 7.5 and below | compute capability 8.0 and above",
        &[],
    );
}

#[test]
fn the_only_old_gpu_having_the_only_old_driver_names_both() {
    check(
        &[("cc=7.0 driver=470", 1), ("cc=8.0", 2), ("cc=9.0", 2)],
        "differs [compute_capability driver]: compute capability 7.0 | compute capability 8.0 and above",
        &[Axis::ComputeCapability, Axis::Driver],
    );
}

#[test]
fn a_further_node_settles_which_of_the_two_it_is() {
    let fleet = |value| [("cc=7.0 driver=470", 1), ("cc=8.0", 2), ("cc=7.0", value)];
    check(&fleet(2), "differs [driver]: driver 470 | driver 580", &[]);
    let expected = "differs [compute_capability]: compute capability 7.0 | compute capability 8.0";
    check(&fleet(1), expected, &[]);
}

#[test]
fn one_bad_gpu_does_not_blame_its_class() {
    check(
        &[("cc=8.0 uuid=a", 1), ("cc=8.0 uuid=b", 2), ("uuid=c", 1), ("uuid=d", 1)],
        "differs [device]: any device but b | device b",
        &[],
    );
}

#[test]
fn pinned_gpus_of_one_class_that_agree_leave_the_class_to_blame() {
    check(
        &[("cc=8.0 uuid=a", 1), ("cc=8.0 uuid=b", 1), ("uuid=c", 2)],
        "differs [compute_capability]: compute capability 8.0 | compute capability 9.0",
        &[],
    );
}

#[test]
fn without_a_pair_all_that_changed_together_is_named() {
    check(
        &[("cc=7.0 toolkit=12.4", 1), ("cc=9.0 toolkit=13.0", 2)],
        "differs [compute_capability toolkit]: compute capability 7.0 | compute capability 9.0",
        &[Axis::ComputeCapability, Axis::Toolkit],
    );
}

#[test]
fn an_axis_that_only_moves_results_within_tolerance_is_not_named() {
    let mut sketch = sketch(1, abs(0.5), None);
    for (toolkit, small) in [("12.4", 0.0), ("13.0", 0.25)] {
        for (flags, large) in [("default", 1.0), ("debug", 9.0)] {
            sketch.ran(&format!("toolkit={toolkit} flags={flags}"), &[floats(&[small + large])]);
        }
    }
    let finding = only_finding(&sketch);
    assert_eq!((finding.axes, finding.groups.len()), (vec![Axis::Flags], 4));
}
