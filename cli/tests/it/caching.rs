//! Real builds for every generation, each made once.

use archsweep_loader::npy;

use crate::{
    FILL, case,
    scripted_fleet::{AGREEING, ScriptedFleet},
};

#[test]
fn builds_from_kepler_to_blackwell_and_reports_by_compute_capability() {
    let fleet = ScriptedFleet::start("3.5 5.0 6.0 7.0 8.0 9.0 12.0", |it| {
        Some(1 + u8::from(it.major >= 8))
    });
    let matrix = "toolkits = ['11.8', '13.0']\nallow_unsupported = true";
    let swept = fleet.sweep(matrix, &case("fill", "fill.cu")).expect(1, "8.0 and above");
    assert_eq!(swept.axes("fill"), "compute_capability");
    let built: Vec<_> =
        swept.of_case("cells", "fill").into_iter().filter(|it| it["status"] == "ok").collect();
    let mut targets: Vec<_> = built
        .iter()
        .map(|it| format!("{} {}", it["toolkit"], it["built_for"]).replace('"', ""))
        .collect();
    targets.sort();
    assert_eq!(
        targets.join(", "),
        "11.8 sm_35, 11.8 sm_50, 11.8 sm_60, 11.8 sm_70, 11.8 sm_80, 11.8 sm_90, 13.0 sm_120, 13.0 sm_80, 13.0 sm_90"
    );
    assert!(built.iter().all(|cell| cell["resources"]["registers"].as_u64().unwrap() > 0));

    let elsewhere = crate::site().set("ARCHSWEEP_TOKEN", fleet.site.token());
    let report = format!("report latest --outputs arrays --coordinator {}", fleet.url);
    assert_eq!(elsewhere.sweep(&report).expect(1, "8.0 and above").report, swept.report);
    let file = format!("arrays/{}.npy", archsweep_model::Digest::of(&[2; 16]));
    assert_eq!(npy::read(&elsewhere.path(&file)).unwrap().1, [2; 16]);
}

#[test]
fn a_changed_header_rebuilds_only_what_includes_it() {
    let fleet = ScriptedFleet::start("9.0", AGREEING);
    fleet.site.write("uses.cu", format!("#include \"inc/outer.h\"\n{FILL}"));
    fleet.site.write("inc/outer.h", "#include \"inner.h\"\n");
    fleet.site.write("inc/inner.h", "constexpr int depth = 1;\n");
    let cases = case("plain", "fill.cu") + &case("uses", "uses.cu");
    let compiled = || fleet.sweep("toolkits = ['12.4', '13.0']", &cases).expect(0, "").compiled();
    assert_eq!([compiled(), compiled()], [4, 0]);
    fleet.site.write("inc/inner.h", "constexpr int depth = 2;\n");
    assert_eq!([compiled(), compiled()], [2, 0]);
}
