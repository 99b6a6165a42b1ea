//! Fences, locks, warp masks and launch limits, in compiled code on reference devices.

use archsweep_testkit::Swept;

use crate::{site, write_suite};

const SOURCE: &str = include_str!("synchronisation.cu");
const BOTH: &str = "flags = { default = [], debug = ['-G'] }";
const USUAL: &str = "grid = [4]\nblock = [64]";

fn sweep(kernels: &[&str], (matrix, launch): (&str, &str), capabilities: &str) -> Swept {
    let site = site();
    site.write("kernels.cu", SOURCE);
    let cases = kernels.iter().map(|name| {
        format!(
            "[[kernel]]\nname = '{name}'\nsources = ['kernels.cu']\n{launch}\nargs = [
            {{ name = 'in', type = 'i32', count = 256, random = {{ seed = 1, min = 1, max = 999 }} }},
            {{ name = 'work', type = 'i32', count = 1024, fill = 0 }},
            {{ name = 'out', type = 'i32', count = 256, fill = 0, output = true }}]\n"
        )
    });
    write_suite(&site, &format!("toolkits = ['12.4']\n{matrix}"), &String::from_iter(cases));
    site.sweep(&format!("run suite.toml --reference {capabilities}"))
}

#[test]
fn a_missing_fence_or_a_wrong_mask_is_found_at_its_line() {
    let faults = [
        ("unacquired_sum", "race", "__threadfence() after reading"),
        ("unreleased_sum", "race", "__threadfence() after writing"),
        ("unfenced_lock", "race", "__threadfence() after writing"),
        ("short_mask", "undefined_behaviour", "mask"),
        ("wide_mask", "undefined_behaviour", "mask"),
    ];
    let swept = sweep(&faults.map(|it| it.0), ("", USUAL), "9.0").expect(1, "");
    for (case, cause, advice) in faults {
        assert_eq!(swept.causes(case), cause, "{case}");
        let finding = swept.of_case("findings", case)[0];
        let line = SOURCE.lines().nth(finding["line"]["line"].as_u64().unwrap() as usize - 1);
        assert!(line.unwrap().ends_with(case), "{finding}");
        assert!(finding.to_string().contains(advice), "{finding}");
    }
}

#[test]
fn correct_idioms_get_no_finding() {
    let kernels = [
        "acquired_sum",
        "uncached_sum",
        "last_warp",
        "grid_barrier",
        "block_lock",
        "best_under_lock",
        "chained_sum",
        "warp_turns",
        "aggregated_count",
        "tiles_apart",
        "ragged_end",
    ];
    sweep(&kernels, (BOTH, USUAL), "6.0,9.0").expect(0, "CONSISTENT");
}

#[test]
fn a_barrier_in_each_branch_is_a_fault_before_7() {
    let swept = sweep(&["two_barriers"], ("", USUAL), "6.1,7.0").expect(1, "");
    assert_eq!(swept.causes("two_barriers"), "undefined_behaviour");
    assert_eq!(swept.axes("two_barriers"), "compute_capability");
}

#[test]
fn the_registers_and_shared_memory_of_the_cubin_must_fit_the_block() {
    let flags = "flags = { free = [], bounded = ['-maxrregcount=64'] }";
    let swept = sweep(&["many_registers"], (flags, "grid = [1]\nblock = [1024]"), "8.0");
    let swept = swept.expect(1, "registers for each thread");
    assert_eq!(swept.statuses("many_registers"), "launch_failed ok");
    assert_eq!(swept.axes("many_registers"), "flags");

    let launch = format!("{USUAL}\nshared_bytes = 40000");
    let swept = sweep(&["two_kinds_of_shared"], ("", &launch), "7.5,8.0");
    assert_eq!(swept.expect(1, "32768 static").statuses("two_kinds_of_shared"), "launch_failed ok");
}
