use archsweep_model::HazardKind;
use proptest::prelude::*;

use super::hazards;

fn log(lines: &[&str]) -> String {
    let lines = ["COMPUTE-SANITIZER"].iter().chain(lines);
    lines.map(|line| format!("========= {line}\n")).collect()
}

#[test]
fn only_a_finished_and_silent_run_is_clean() {
    const NONE: &str = "ERROR SUMMARY: 0 errors";
    assert_eq!(hazards(&log(&[NONE])), Ok(Vec::new()));
    assert!(hazards("").is_err());
    for lines in [
        &[][..],
        &["ERROR SUMMARY: 3 errors"],
        &["Error: Target application terminated before first instrumented API call"],
        &["Error: Device not supported", "", NONE],
        &["Something that a later release says", NONE],
    ] {
        assert!(hazards(&log(lines)).is_err(), "{lines:?}");
    }
}

#[test]
fn an_older_releases_warning_is_a_race_with_its_line() {
    let found = hazards(&log(&[
        "Warning: Race reported between Read access at 0x90 in /b/sum.cu:8:n::k(int *)",
        "    and Write access at 0xa0 in /b/sum.cu:9:n::k(int *) [6 hazards]",
        "    and Write access at 0xc0 in /b/sum.cu:10:n::k(int *) [2 hazards]",
        "",
        "RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)",
    ]));
    let [race] = &found.unwrap()[..] else { panic!("not one hazard") };
    assert_eq!((race.kind, race.count), (HazardKind::Race, 8));
    assert_eq!(race.line.as_ref().unwrap().to_string(), "sum.cu:8");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_without_a_summary_is_clean(
        lines in prop::collection::vec(" {0,4}(Invalid __|Race reported between|at 0x1 in é:|)[ -@é]{0,25}", 0..6),
    ) {
        let lines = Vec::from_iter(lines.iter().map(String::as_str));
        prop_assert_ne!(hazards(&log(&lines)), Ok(Vec::new()));
    }
}
