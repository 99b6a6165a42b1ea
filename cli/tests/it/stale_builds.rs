//! A build is reused only while all that it read on the builder's machine is as it was.

use std::{fs, os::unix::fs::symlink, process::Command};

use archsweep_testkit::{Site, full_toolkit, toolkit};

use crate::{case, site, write_suite};

const RUN: &str = "run suite.toml --reference 9.0 --no-explain";

/// How many builds ran in each of two runs.
fn compiled_twice(site: &Site, words: &str) -> [u64; 2] {
    [(); 2].map(|()| site.sweep(words).compiled())
}

#[test]
fn a_long_lived_builder_sees_a_change_in_its_toolkits_headers() {
    let site = site();
    let (real, copy) = (toolkit("12.4"), site.path("kits/12.4"));
    fs::create_dir_all(copy.join("include")).unwrap();
    symlink(real.join("lib"), copy.join("lib")).unwrap();
    site.write("kits/12.4/include/deep/v.h", "#define V 1\n");
    site.write(
        "k.cu",
        "#include <deep/v.h>\n__global__ void fill(int* out) { static_assert(V == 1); }",
    );
    write_suite(&site, "", &case("k", "k.cu"));
    let kits = site.path("kits");
    let site = site.set("ARCHSWEEP_TOOLKITS", kits);
    let (_coordinator, url) = site.coordinator("");
    let _agent = site.agent("agent", &url, "--reference 9.0", "");
    let words = format!("{RUN} --coordinator {url}");
    assert_eq!(compiled_twice(&site, &words), [1, 0]);
    site.write("kits/12.4/include/deep/v.h", "#define V 2\n");
    assert_eq!(site.sweep(&words).statuses("k"), "build_failed");
}

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn nvcc_builds_again_when_a_header_under_cpath_changes_or_is_hidden() {
        full_toolkit("13.0");
        let site = site();
        site.write("site/first/deep/other.h", "");
        site.write("site/second/deep/v.h", "#define V 1\n");
        site.write(
            "k.cu",
            "#include <deep/v.h>\n__global__ void fill(int* out) { static_assert(V == 1); }",
        );
        write_suite(&site, "toolkits = ['13.0']", &case("k", "k.cu"));
        let folders = std::env::join_paths(["site/first", "site/second"].map(|it| site.path(it)));
        let site = site.set("CPATH", folders.unwrap());
        let words = format!("{RUN} --compiler nvcc");
        assert_eq!(compiled_twice(&site, &words), [1, 0]);
        site.write("site/second/deep/v.h", "#define V 2\n");
        assert_eq!(site.sweep(&words).statuses("k"), "build_failed");
        site.write("site/first/deep/v.h", "#define V 1\n");
        assert_eq!(site.sweep(&words).statuses("k"), "ok");
    }

    /// Builds the file `value`, whose text must be 1.
    fn program(site: &Site, build: &str) {
        full_toolkit("13.0");
        site.write("app/README", "");
        let build = build.replace("OUT", &site.path("outside").display().to_string());
        let case = format!(
            "[[program]]\nname = 'p'\ndir = 'app'\ngpu = false\nbuild = {build:?}\nrun = 'cat value'\n\
             must_match = '^1$'\noutputs = []\n"
        );
        write_suite(site, "toolkits = ['13.0']\nrepeats = 1", &case);
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_program_is_built_again_when_anything_that_it_looked_at_changes() {
        for (build, changed) in [
            ("cat OUT/a/v >value", "a/v"),
            ("cd OUT/a; cat v >\"$OLDPWD/value\"", "a/v"),
            ("ln -s OUT/a near; cat near/v >value; rm near", "a/v"),
            ("cat OUT/b/v >value || cat OUT/a/v >value", "b/v"),
            ("cat OUT/a/* | tail -n 1 >value", "a/w"),
            ("(sleep 0.1; cat OUT/a/v >value) & wait", "a/v"),
        ] {
            let site = site();
            site.write("outside/a/v", "1\n");
            program(&site, build);
            assert_eq!(compiled_twice(&site, RUN), [1, 0], "{build}");
            site.write(&format!("outside/{changed}"), "2\n");
            assert_eq!(site.sweep(RUN).statuses("p"), "fault", "{build}");
        }
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_program_is_built_again_for_any_variable_and_where_its_inputs_are_unknown() {
        let site = site().set("ANY", "1");
        program(&site, "echo $ANY >value");
        assert_eq!(compiled_twice(&site, RUN), [1, 0]);
        let site = site.set("ANY", "2");
        assert_eq!(site.sweep(RUN).statuses("p"), "fault");

        site.write(
            "outside/traces.c",
            "#include <sys/ptrace.h>\nint main() { return ptrace(PTRACE_TRACEME, 0, 0, 0); }",
        );
        let mut cc = Command::new("cc");
        assert!(cc.arg("traces.c").current_dir(site.path("outside")).status().unwrap().success());
        for build in ["echo 1 | tee -a OUT/log >value", "OUT/a.out; echo 1 >value"] {
            program(&site, build);
            assert_eq!(compiled_twice(&site, RUN), [1, 1], "{build}");
            assert_eq!(site.sweep(RUN).statuses("p"), "ok", "{build}");
        }
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_limit_of_the_machine_is_a_gap_and_a_crash_is_a_failure() {
        for (build, status) in [
            ("yes warning | head -c 20000000; echo 1 >value", "ok"),
            ("echo 'int a[9] = {1};' >a.c; cc -S a.c -o /dev/full; echo 1 >value", "not_run"),
            ("sh -c 'kill -KILL $$'", "not_run"),
            ("sh -c 'kill -SEGV $$' | cat; echo 1 >value", "build_failed"),
        ] {
            let site = site();
            program(&site, build);
            assert_eq!(site.sweep(RUN).statuses("p"), status, "{build}");
        }
    }
}
