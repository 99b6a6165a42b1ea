//! What runs where, and what needs no device at all.

use std::sync::Arc;

use archsweep_model::{Capability, Digest, Matrix, Offer, Release, Sources, Status, Target};

use super::{
    harness::{Harness, PATIENCE, POLICY},
    samples::{BAD_FLAG, IDLE_FLAG, matrix, offer, suite},
};
use crate::Entry;

fn one_gpu() -> Harness {
    let mut fleet = Harness::new(POLICY);
    fleet.join("gpu", offer(&[(9, "a")], &[12]));
    fleet
}

#[test]
fn a_small_run_needs_no_time_to_pass_and_leaves_no_journal() {
    let mut fleet = one_gpu();
    fleet.submit("run", suite(1, matrix(&[])));
    assert_eq!(fleet.drain(), 1);
    assert_eq!(fleet.statuses("run"), [Status::Ok]);
    fleet.write_all();
    assert_eq!(fleet.journal.last(), Some(&Entry::Dropped { run: "run".into() }));
}

#[test]
fn a_run_waits_for_what_it_names_and_grows_as_classes_join() {
    let mut fleet = one_gpu();
    let toolkits = Some(vec![Release::new(12, 0), Release::new(13, 0)]);
    let compute_capabilities = Some(vec![Capability::new(7, 0), Capability::new(9, 0)]);
    fleet.submit("run", suite(1, Matrix { toolkits, compute_capabilities, ..matrix(&[]) }));
    assert_eq!(fleet.waiting("run"), Some("toolkit 13.0"));
    assert!(fleet.held.is_empty());

    fleet.join("builder", offer(&[], &[13]));
    assert_eq!(fleet.drain(), 2);
    assert_eq!(fleet.waiting("run"), Some("compute capability 7.0"));

    fleet.join("old", offer(&[(7, "b")], &[]));
    assert_eq!(fleet.drain(), 1);
    assert_eq!(fleet.statuses("run"), [Status::Ok, Status::Ok, Status::Ok, Status::Unsupported]);
}

#[test]
fn a_toolkit_that_never_comes_costs_only_its_own_cells() {
    let mut fleet = one_gpu();
    let toolkits = Some(vec![Release::new(12, 0), Release::new(13, 0)]);
    fleet.submit("run", suite(1, Matrix { toolkits, ..matrix(&[]) }));
    fleet.pass(PATIENCE - 1);
    assert!(fleet.held.is_empty());
    fleet.pass(1);
    fleet.drain();
    assert_eq!(fleet.statuses("run"), [Status::Ok, Status::NotRun]);
}

#[test]
fn a_prebuilt_image_goes_to_a_builder_that_has_no_toolkit() {
    let mut fleet = Harness::new(POLICY);
    fleet.join("gpu", Offer { build_slots: 1, ..offer(&[(9, "a")], &[]) });
    let mut suite = suite(1, Matrix { targets: vec![Target::AsBuilt], ..matrix(&[]) });
    let files = [("k.cubin".to_owned(), Digest::of(b"image"))].into();
    let units = vec!["k.cubin".to_owned()];
    suite.cases[0].kernel_mut().unwrap().sources =
        Arc::new(Sources { files, workdir: String::new(), units });
    fleet.submit("run", suite);
    fleet.drain();
    assert_eq!(fleet.statuses("run"), [Status::Ok]);
}

#[test]
fn a_failed_build_ends_its_cells_with_one_reason() {
    let mut fleet = one_gpu();
    fleet.submit("run", suite(2, matrix(&[BAD_FLAG])));
    assert_eq!(fleet.drain(), 2);
    assert_eq!(fleet.statuses("run"), [Status::Ok, Status::BuildFailed].repeat(2));
    assert_eq!(fleet.reason("run", 1), "unknown option");
    assert!(std::ptr::eq(fleet.reason("run", 1), fleet.reason("run", 3)));
}

#[test]
fn wrong_arguments_reach_no_device() {
    let mut fleet = one_gpu();
    let mut suite = suite(2, matrix(&[]));
    Arc::make_mut(&mut suite.cases[1].kernel_mut().unwrap().launch).args.clear();
    fleet.submit("run", suite);
    assert_eq!(fleet.drain(), 1);
    assert_eq!(fleet.statuses("run"), [Status::Ok, Status::LaunchFailed]);
    assert!(fleet.reason("run", 1).starts_with("suite.toml:2: the case gives 0 arguments"));
}

#[test]
fn equal_cells_run_once_for_each_class_and_each_run() {
    let mut fleet = one_gpu();
    fleet.join("other", offer(&[(8, "b")], &[]));
    let targets = vec!["compute_80".parse().unwrap()];
    for run in ["first", "second"] {
        fleet.submit(
            run,
            suite(1, Matrix { targets: targets.clone(), ..matrix(&[IDLE_FLAG, "-G"]) }),
        );
        assert_eq!(fleet.drain(), 4);
        let twins: Vec<_> = fleet.results(run).cells.iter().map(|cell| cell.same_as).collect();
        assert_eq!(twins, [None, Some(0), None, None, Some(3), None]);
    }
}

#[test]
fn cells_are_equal_only_if_entry_launch_and_repeats_are() {
    let mut fleet = one_gpu();
    let mut suite = suite(5, matrix(&[]));
    let first = suite.cases[0].kernel().unwrap().launch.as_ref().clone();
    suite.cases[..4]
        .iter_mut()
        .for_each(|case| case.kernel_mut().unwrap().launch = Arc::new(first.clone()));
    suite.cases[2].kernel_mut().unwrap().entry = "other".to_owned();
    Arc::make_mut(&mut suite.cases[3].matrix).repeats += 1;
    fleet.submit("run", suite);
    assert_eq!(fleet.drain(), 4);
    assert_eq!(fleet.results("run").cells[1].same_as, Some(0));
}

#[test]
fn every_device_runs_its_own_cell() {
    let mut fleet = one_gpu();
    fleet.join("twins", offer(&[(9, "b"), (9, "c")], &[]));
    fleet.submit("run", suite(1, Matrix { every_device: true, ..matrix(&[]) }));
    assert_eq!(fleet.drain(), 3);
    let devices: Vec<_> = fleet.results("run").cells.iter().map(|cell| cell.device).collect();
    assert_eq!(devices, [Some(0), Some(1), Some(2)]);
}

#[test]
fn a_plan_past_the_limit_stops_the_run() {
    let mut fleet = one_gpu();
    let flags: Vec<_> = (0..2000).map(|number| format!("-DN={number}")).collect();
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    fleet.submit("run", suite(1000, matrix(&flags)));
    assert!(fleet.sealed["run"].0.stopped.as_ref().unwrap().contains("2001000 cells"));
}
