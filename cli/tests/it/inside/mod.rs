//! Inside programs: `check`, `extract`, and the recorder.

mod environments;
mod tooled;

use archsweep_testkit::Site;

use crate::{BINARY, fixtures};

/// `check` of `app miscompile` under two flag sets on an H200, which the GPU test writes anew with
/// `ARCHSWEEP_RECORD`.
#[test]
fn a_record_from_a_gpu_is_replayed_on_the_cpu() {
    let site = Site::new(BINARY);
    site.copy(&fixtures("inside"), "");
    site.run("import h200.archive").expect(0, "");
    let swept = site.sweep("report latest").expect(1, "kernel `pick`, launch 6");
    swept.expect_inside("app", "pick", "miscompile");

    site.run("extract latest app one").expect(0, "relax@1 is left out").expect(0, "1 launch");
    site.run("repro latest app repro").expect(0, "pick does not give the expected output");
    let report = std::fs::read_to_string(site.path("repro/REPORT.md")).unwrap();
    assert!(report.contains("295 of 512 elements differ"), "{report}");

    // `relax` is expected to leave what it left on the GPU.
    site.run("run launches/suite.toml --reference 9.0").expect(0, "no finding in 5 cases");
}

#[test]
fn a_steady_order_of_lines_that_name_workers_is_a_result() {
    let site = Site::new(BINARY);
    site.write(
        "suite.toml",
        "[matrix.environments]\n\
         old.env = { ORDER = '1 3' }\n\
         new.env = { ORDER = '3 1' }\n\
         [[program]]\nname = 'p'\ngpu = false\n\
         run = 'for n in $ORDER; do echo worker $n; done'\n",
    );
    let swept = site.sweep("run suite.toml --reference 9.0 --no-explain").expect(1, "1 finding");
    assert_eq!(swept.words("findings", "p", "symptom"), "differs");
}

#[test]
fn mistakes_on_the_line_of_check_are_named() {
    let site = Site::new(BINARY);
    for (words, said) in [
        ("check", "<COMMAND>"),
        ("check --flags a=-G -- ./app", "--build"),
        ("check --toolkit 13.0 -- ./app", "--toolkit needs --build"),
        ("check --build make --flags -fmad=false -- ./app", "'mine=-fmad=false'"),
        ("check --build make --flags a= --flags a=-G -- ./app", "names `a` twice"),
    ] {
        site.run(words).expect(2, said);
    }
}
