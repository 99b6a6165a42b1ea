//! The whole canary, on a Hopper GPU with two toolkits whose faults are known.

use archsweep_testkit::Swept;
use serde_json::Value;

use crate::gpu_site;

/// `ptxas` 13.0 drops a negation when it merges two of `min` or `max`.
const NEWLY_WRONG: [&str; 4] =
    ["int_max3_negated_i32", "int_min3_negated_i32", "int_max3_negated_i16", "int_max3_negated_u8"];
/// Both toolkits add a rotated word that they should subtract.
const WRONG_IN_BOTH: [&str; 2] = ["int_rotate_subtracted_u64", "int_rotate_far_subtracted_u64"];
const CRASHES: &str = "hunted_crash_on_lop3_branch";
const CHANGED: [&str; 4] = ["math_atan2f", "math_asinhf", "math_cbrtf", "math_erfinvf"];

fn list<'a>(swept: &'a Swept, name: &str) -> impl Iterator<Item = &'a Value> {
    swept.report[name].as_array().unwrap().iter()
}

fn expect_only_the_known_miscompiles(swept: &Swept) {
    println!("{}", swept.ran.stdout);
    let mut found = Vec::from_iter(
        list(swept, "findings").map(|it| (it["case"].as_str(), it["cause"].as_str())),
    );
    let hunted = Vec::from_iter(found.extract_if(.., |it| it.0.unwrap().starts_with("hunted_")));
    let miscompiled = hunted.iter().filter(|it| it.1 == Some("miscompile")).count();
    assert!(miscompiled >= 30, "{hunted:?}");
    let mut known = Vec::from_iter(
        NEWLY_WRONG.into_iter().chain(WRONG_IN_BOTH).map(|it| (Some(it), Some("miscompile"))),
    );
    found.sort();
    known.sort();
    assert_eq!(found, known);
    assert!(list(swept, "cells").all(|it| it["status"] == "ok" || it["case"] == CRASHES));
}

#[test]
#[ignore = "needs a GPU of compute capability 9.0"]
fn an_upgrade_shows_the_known_miscompiles_and_changes() {
    let (site, _gpu) = gpu_site();
    let swept = site.sweep("canary --toolkit 12.4 --toolkit 13.0");
    expect_only_the_known_miscompiles(&swept);
    for case in NEWLY_WRONG {
        assert_eq!(swept.axes(case), "toolkit", "{case}");
    }
    for case in CHANGED {
        let note = swept.words("notes", case, "text");
        assert!(note.contains("changed in") && note.contains("within its bound"), "{case}: {note}");
    }
}

#[test]
#[ignore = "needs a GPU of compute capability 9.0"]
fn one_toolkit_alone_shows_its_miscompiles() {
    let (site, _gpu) = gpu_site();
    expect_only_the_known_miscompiles(&site.sweep("canary --toolkit 13.0 --compiler nvcc"));
}

#[test]
#[ignore = "needs minutes of processor time"]
fn no_kernel_has_a_hazard_or_fails_to_build_for_an_old_or_new_generation() {
    let (site, _gpu) = gpu_site();
    for (toolkit, capability) in [("12.4", "5.0"), ("13.0", "12.0")] {
        let swept = site.sweep(&format!(
            "canary --compiler nvrtc --toolkit {toolkit} --reference {capability}"
        ));
        assert!(list(&swept, "findings").all(|it| it["case"] == CRASHES), "{}", swept.ran.stdout);
        assert!(list(&swept, "cells").all(|it| it["status"] == "ok" || it["case"] == CRASHES));
    }
}
