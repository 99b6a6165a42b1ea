//! What a real GPU gave, against what the cases' README says of it.

use archsweep_model::{Cause, GroupVerdict};
use archsweep_testkit::replay::replay;

use super::outline;

#[test]
fn every_recorded_case_gets_its_axes_and_conditions() {
    let comparison = replay(|_, _| true).compare();
    let found: Vec<_> =
        comparison.findings.iter().map(|it| format!("{} {}", it.case, outline(it))).collect();
    assert_eq!(
        found,
        [
            "max3_neg differs [target toolkit flags]: with -G; or toolkit 11.8 to 12.4 or 13.5, target native; or target native, with -Xptxas=-O0 | target compute_75 or compute_80, without -G; or toolkit 12.6 to 13.0, without -G or -Xptxas=-O0",
            "rot64_sub differs [target toolkit flags]: toolkit 11.8 to 13.0, without -G or -Xptxas=-O0; or target compute_75 or compute_80, with -Xptxas=-O0 | with -G; or toolkit 13.5; or target native, with -Xptxas=-O0",
            "warp_sum differs [target flags]: without -G or -Xptxas=-O0; or target compute_75 or compute_80, with -Xptxas=-O0 | with -G; or target native, with -Xptxas=-O0",
            "fma_cross differs [target flags]: flag set default or fast-math; or target compute_75 or compute_80, with -Xptxas=-O0 | with -G or -fmad=false; or target native, with -Xptxas=-O0",
            "arch_guard differs [target]: target native or compute_80 | target compute_75",
            "libm_powf differs [toolkit flags]: toolkit 11.8 to 12.0, without --use_fast_math | with --use_fast_math | toolkit 12.4 to 13.5, without --use_fast_math",
            "shift_wide differs [flags]: without -G | with -G",
            "uninit_shared varies [repeat]: every cell",
            "oob_write overruns []: every cell",
            "atomic_order varies [repeat]: every cell",
            "lto_pair differs [flags]: with -rdc=true or -Xnvlink=-Xnvvm=-fma=0 | without -rdc=true or -Xnvlink=-Xnvvm=-fma=0",
        ]
    );
    assert_eq!(comparison.notes, []);
    for finding in &comparison.findings {
        let cause = if finding.case == "oob_write" { Cause::OutOfBounds } else { Cause::Unknown };
        assert_eq!((finding.cause, &finding.confounded[..]), (cause, &[][..]), "{}", finding.case);
        assert!(finding.groups.iter().all(|group| group.verdict == GroupVerdict::Unknown));
    }
}

#[test]
fn recorded_differences_have_the_recorded_sizes() {
    let findings = replay(|toolkit, _| ["12.0", "13.0"].contains(&toolkit)).compare().findings;
    let size = |case: &str, group: usize| {
        let finding = findings.iter().find(|finding| finding.case == case).unwrap();
        let difference = &finding.groups[group].differences[0];
        (difference.differing, difference.elements, difference.max_ulp)
    };
    assert_eq!(size("fma_cross", 1), (268, 1024, 57));
    assert_eq!(size("arch_guard", 1), (266, 1024, 1));
    assert_eq!(size("libm_powf", 2), (1590, 4096, 2));
    let counts =
        ["max3_neg", "rot64_sub", "warp_sum", "shift_wide", "lto_pair"].map(|it| size(it, 1).0);
    assert_eq!(counts, [581, 1024, 64, 327, 314]);
}
