//! The pages of real runs in Chromium.

use archsweep_testkit::succeed;

use crate::{browser_script, site, write_suite};

#[test]
#[ignore = "needs Chromium and Selenium; .ci/run installs them"]
fn the_first_screen_says_what_a_run_with_no_gpu_left_open() {
    let site = site();
    let canary = |page: &str, words: &str| {
        site.run(&format!("canary --compiler nvrtc --toolkit 12.4,13.0 {words} --html {page}.html"))
    };
    canary("part", "--reference 7.5,9.0 --case int_max3_i32").expect(0, "SAFE");
    site.run("baseline save latest canary.toml").expect(0, "");
    canary("both", "--reference 7.5,9.0 --case int_max3_i32 --baseline canary.toml").expect(0, "");
    canary("open", "--reference 9.0 --case math_asinhf --case math_atan2f").expect(3, "UNDECIDED");
    canary("lost", "--reference 7.0,9.0 --case int_max3_i32").expect(1, "BLOCKED");
    super::waive_as_told(&site, "--html waived.html").expect(0, "");
    succeed(browser_script("pages/reports.py").arg("no_gpu").current_dir(site.path("")));
}

#[test]
#[ignore = "needs Chromium, Selenium and axe-core; .ci/run installs them"]
fn runs_from_a_gpu_and_drifting_programs_can_be_read() {
    let site = super::with_recorded_runs();
    for (page, id) in super::RECORDED {
        site.run(&format!("report {id} --html {page}.html")).expect(1, "miscompile");
    }
    site.write("old", "start\ne 1.0\ne 1.0\ne 1.0\n");
    site.write("new", "start\ne 1.0\ne 1.000001\ne 1.01\n");
    let environment = |name| format!("{name} = {{ env = {{ TEXT = {:?} }} }}", site.path(name));
    let case = |name| format!("[[program]]\nname = '{name}'\ngpu = false\nrun = 'cat $TEXT'\n");
    let matrix = format!("environments = {{ {}, {} }}", environment("old"), environment("new"));
    write_suite(&site, &matrix, &["a&b", "a&b 2"].map(case).concat());
    site.run("run suite.toml --reference 9.0 --html drift.html").expect(1, "2 findings");
    succeed(browser_script("pages/reports.py").arg("recorded").current_dir(site.path("")));
}
