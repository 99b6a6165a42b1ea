//! Each way to exit 3.

use archsweep_model::ElementType;

use crate::{
    case,
    scripted_fleet::{AGREEING, ScriptedFleet},
    site, write_suite,
};

#[test]
fn no_gpu_and_no_reference() {
    let site = site();
    write_suite(&site, "", &case("fill", "fill.cu"));
    site.run("run suite.toml").expect(3, "--reference");
}

#[test]
fn a_cell_that_did_not_run() {
    let fleet = ScriptedFleet::start("9.0", |_| None);
    write_suite(&fleet.site, "toolkits = ['11.8', '12.4']", &case("fill", "fill.cu"));
    let swept = fleet.site.sweep("run suite.toml --timeout 1s").expect(3, "");
    assert_eq!(swept.statuses("fill"), "not_run");
    assert_eq!(swept.report["run"]["verdict"], "incomplete");
}

#[test]
fn nothing_to_compare_with() {
    let fleet = ScriptedFleet::start("9.0", AGREEING);
    let alone = case("fill", "fill.cu");
    fleet.sweep("toolkits = ['12.4']", &alone).expect(3, "nothing to compare");
    let judged = alone.replace("output = true", "output = true, expected = 'right.npy'");
    for (byte, code) in [(1, 0), (2, 1)] {
        let path = fleet.site.path("right.npy");
        archsweep_loader::npy::write(&path, ElementType::I32, 4, &mut &[byte; 16][..]).unwrap();
        fleet.sweep("toolkits = ['12.4']", &judged).expect(code, "");
    }
}

#[test]
fn something_named_is_missing() {
    let fleet = ScriptedFleet::start("8.0 9.0", AGREEING);
    let fill = case("fill", "fill.cu");
    fleet.sweep("toolkits = ['12.4', '12.1']", &fill).expect(3, "toolkit 12.1 is not on offer");
    let matrix = "toolkits = ['12.4']\ncompute_capabilities = ['8.0', '8.6', '9.0']";
    fleet.sweep(matrix, &fill).expect(3, "compute capability 8.6");
    let by_nvcc = format!("{fill}compiler = 'nvcc'\n");
    fleet.sweep("toolkits = ['12.4']", &by_nvcc).expect(3, "no working nvcc");
}

#[test]
fn a_plan_says_why_a_case_has_no_cell() {
    let site = site();
    let demanding = case("new", "fill.cu") + "requires.compute_capability = '9.0'\n";
    write_suite(&site, "toolkits = ['12.4']", &(case("fill", "fill.cu") + &demanding));
    let reason = "Cannot run\n  - no device has compute capability 9.0 or above\n    (new)";
    site.run("plan suite.toml --reference 8.0").expect(0, reason);
}

#[test]
fn a_target_capability_or_toolkit_with_no_cell() {
    let fleet = ScriptedFleet::start("7.0 8.0 9.0", AGREEING);
    let fill = case("fill", "fill.cu") + "compiler = 'nvrtc'\n";
    for (matrix, complaint) in [
        ("toolkits = ['12.4']\ntargets = ['native', 'sm_60']", "for target sm_60"),
        ("toolkits = ['13.0']", "on compute capability 7.0"),
        ("toolkits = ['12.4', '13.0']", "toolkit 13.0 was not tested on compute capability 7.0"),
    ] {
        fleet.sweep(matrix, &fill).expect(3, complaint);
        fleet.sweep(&format!("{matrix}\nallow_unsupported = true"), &fill).expect(0, "");
    }
}
