//! A build that passes a limit is stopped, and is neither a fault nor a pass.

use archsweep_testkit::{Site, Swept};

use super::{RUN_BYTES, run_within, sweep};
use crate::{case, site, write_suite};

/// A sound case, and one with a macro that doubles 35 times.
fn site_with_endless_kernel() -> Site {
    let site = site();
    let macros = String::from_iter((1..=35).map(|it| format!("#define M{it} M{0} M{0}\n", it - 1)));
    let kernel = "__global__ void fill(int* out) { out[threadIdx.x] = 0 M35; }";
    site.write("endless.cu", format!("#define M0 +1\n{macros}{kernel}\n"));
    let cases = case("endless", "endless.cu") + &case("fill", "fill.cu");
    write_suite(&site, "toolkits = ['12.4']", &cases);
    site
}

#[track_caller]
fn assert_stopped(swept: Swept, case: &str, words: &[&str]) -> Swept {
    let swept = swept.expect(3, "");
    assert_eq!(swept.statuses(case), "not_run");
    assert_eq!(swept.report["findings"], serde_json::json!([]));
    let report = swept.report.to_string();
    words.iter().for_each(|it| assert!(report.contains(it), "{it} is not in {report}"));
    swept
}

#[test]
fn a_kernels_compiler_is_stopped_at_its_limit_of_memory() {
    // That is less than the addresses that the compiler's process reserves for its stack.
    let site = site_with_endless_kernel().set("ARCHSWEEP_BUILD_MEMORY", "128 MiB");
    let words = ["MiB of memory, and the limit is 128.0 MiB", "raise ARCHSWEEP_BUILD_MEMORY"];
    assert_eq!(assert_stopped(sweep(&site, ""), "endless", &words).statuses("fill"), "ok");
    assert_eq!(site.processes(), [""; 0]);
}

#[test]
fn a_kernels_compiler_is_stopped_at_its_limit_of_time() {
    let site = site_with_endless_kernel();
    site.write("agent.toml", "build_timeout = '1s'");
    let swept = sweep(&site, "--agent-config agent.toml --case endless");
    assert_stopped(swept, "endless", &["its limit of 1s", "`build_timeout` in the agent's"]);
}

#[test]
fn a_programs_build_is_stopped_at_either_limit() {
    // `tail` holds a line until it ends.
    let large = "(head -c 99000000 /dev/zero; sleep 600) | tail -n 1";
    for (variable, limit, build, words) in [
        ("ARCHSWEEP_BUILD_MEMORY", "48 MiB", large, "and the limit is 48.0 MiB"),
        ("ARCHSWEEP_BUILD_TIMEOUT", "1s", "sleep 600", "its limit of 1s"),
    ] {
        let site = site().set(variable, limit);
        site.write("app/empty", "");
        let program = format!(
            "[[program]]\nname = 'p'\ndir = 'app'\nbuild = '{build}'\nrun = 'echo 1'\ngpu = false"
        );
        write_suite(&site, "environments.plain = {}", &program);
        assert_stopped(sweep(&site, ""), "p", &[words, variable]);
        assert_eq!(site.processes(), [""; 0]);
    }
}

#[test]
fn a_limit_without_its_unit_is_refused() {
    let site = site().set("ARCHSWEEP_BUILD_MEMORY", "16");
    run_within(&site, "runs", RUN_BYTES).expect(2, "ARCHSWEEP_BUILD_MEMORY: \"16\" is not a size");
}
