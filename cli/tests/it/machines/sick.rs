//! The machine's faults are not the code's.

use archsweep_testkit::wait_until;

use super::{site, uuid, write_suite};

#[test]
fn a_machines_error_is_a_gap_and_never_a_finding() {
    let errors = [46, 100, 214, 226, 802, 810, 999]
        .map(|it| (format!("fails_at = 1, error = {it}"), format!("error {it}")));
    let others = [
        ("is_taken = true", "other work holds some of the GPU's memory"),
        ("fails_at = 1, error = 719, xid = 48", "1 uncorrected ECC error, Xid 48"),
        ("fails_at = 1, error = 700, dies = true", "fallen off the bus"),
        ("fails_at = 1, dies = true", "did not end within 2s"),
        ("fails_at = 1, xid = 119", "Xid 119"),
    ];
    for (gpu, said) in errors.iter().map(|it| (&*it.0, &*it.1)).chain(others) {
        let site = site(&format!("gpu = [{{ {gpu} }}]"));
        write_suite(&site, [1]);
        let swept = site.sweep("run suite.toml").expect(3, said);
        assert_eq!([swept.statuses("by1"), swept.causes("by1")], ["not_run", ""], "{gpu}");
    }
    // Xid 31 is a bad address, and the error is an old one.
    let site = site("gpu = [{ fails_at = 1, error = 700, xid = 31, old_errors = 1 }]");
    write_suite(&site, [1]);
    assert_eq!(site.sweep("run suite.toml --no-explain").expect(1, "").statuses("by1"), "fault");
}

#[test]
fn a_card_that_dies_loses_no_result_and_is_named() {
    for dying in ["error = 214, xid = 48", "error = 719, dies = true, xid = 79", "dies = true"] {
        let site = site(&format!("gpu = [{{}}, {{ fails_at = 7, {dying} }}, {{}}]"));
        write_suite(&site, 1..=40);
        let swept = site.sweep("run suite.toml").expect(0, "80 ok");
        let swept = swept.expect(0, &format!("a twin ran cells in place of {}", uuid(1)));
        let gaps = swept.report["gaps"].to_string();
        assert!(gaps.contains("is set aside"), "{gaps}");
        assert!(
            dying.split("xid = ").skip(1).all(|it| gaps.contains(&format!("Xid {it}"))),
            "{gaps}"
        );
    }
}

#[test]
fn a_lost_card_takes_no_other_with_it_and_counts_as_untested() {
    let site = site("gpu = [{}, { is_lost = true }, {}]");
    write_suite(&site, [1]);
    assert_eq!(site.run("fleet").stdout.matches("Scripted GPU").count(), 2);
    site.run("run suite.toml").expect(0, "GPU 1 cannot be used");
    site.run("run suite.toml --every-device").expect(3, "2 of 3 devices were tested");
    let (_coordinator, url) = site.coordinator("wait_for_agents = '0s'");
    for (lost, count) in [(false, 3), (true, 2)] {
        site.write("machine", format!("gpu = [{{}}, {{ is_lost = {lost} }}, {{}}]"));
        let _agent = site.agent("node", &url, "", "");
        let fleet = || site.run(&format!("fleet --coordinator {url}")).stdout;
        wait_until("it has its GPUs", || fleet().matches("Scripted GPU").count() == count);
        let ran = site.run(&format!("run suite.toml --every-device --coordinator {url}"));
        ran.expect(if lost { 3 } else { 0 }, if lost { "2 of 3 devices" } else { "6 ok" });
    }
    let site = site.set("CUDA_VISIBLE_DEVICES", "2,1");
    let listed = site.run("fleet").stdout;
    assert!(listed.contains(&uuid(2)) && !listed.contains(&uuid(0)), "{listed}");
}

#[test]
fn an_agent_that_starts_before_the_driver_finds_its_gpu_later() {
    let site = site("init = 802\ngpu = [{}]");
    site.run("fleet").expect(0, "Fabric Manager");
    let (_coordinator, url) = site.coordinator("");
    let _agent = site.agent("early", &url, "--pool late", "");
    let fleet = || site.run(&format!("fleet --coordinator {url}")).stdout;
    wait_until("the agent has joined", || fleet().contains("No agent has a device"));
    site.write("machine", "gpu = [{}]");
    wait_until("it has its GPU", || fleet().contains(&uuid(0)));
    write_suite(&site, [1]);
    site.run(&format!("run suite.toml --coordinator {url} --pool late")).expect(0, "2 ok");
}

#[test]
fn a_card_that_flips_one_bit_in_5000_launches_is_named() {
    let site = site("gpu = [{}, {}]");
    write_suite(&site, 1..=4);
    site.run("run suite.toml --for 1s").expect(2, "--every-device");
    site.run("run suite.toml --every-device --for 1s").expect(0, " passed, with ");

    site.write("machine", "gpu = [{}, { flips_every = 5000 }]");
    site.run("run suite.toml --every-device").expect(0, "CONSISTENT");
    let swept = site.sweep("run suite.toml --every-device --for 3m").expect(1, "did not pass");
    let findings = swept.report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|it| it["cause"] == "device"), "{}", swept.ran.stdout);
    swept.expect(1, &format!("GPU {} on", uuid(1)));
}

#[test]
fn a_soak_passes_only_for_what_it_has_swept() {
    // The first round has 6 launches on each GPU, and a second runs however slow the host is.
    let site = site("gpu = [{}, {}, { fails_at = 9, error = 214, xid = 48 }]");
    write_suite(&site, [1]);
    let ran = site.run("run suite.toml --every-device --for 1s --min-coverage 60%");
    ran.expect(0, "a GPU failed: ").expect(0, "2 of 3 devices were tested");
    site.run("baseline save latest accepted.toml").expect(0, "");

    site.write("machine", "gpu = [{}, {}, {}]");
    site.run("run suite.toml --every-device --for 1ms").expect(0, "2 rounds passed");
    site.run("run suite.toml --baseline accepted.toml").expect(0, "no new finding");
    site.run("run suite.toml --every-device --for 1m --timeout 3s").expect(3, "INCOMPLETE");
    site.write("scale.cu", super::SCALE.replace("* by", "* by * __CUDA_ARCH__"));
    site.run("run suite.toml --every-device").expect(1, "");
    site.run("baseline save latest accepted.toml").expect(0, "");
    site.run("run suite.toml --every-device --for 1m --baseline accepted.toml")
        .expect(3, "nothing to sweep");
}

#[test]
fn two_bad_cards_do_not_outvote_a_sound_one() {
    let sweep = |every, more| {
        let bad = format!("{{ flips_every = {every} }}");
        let site = site(&format!("gpu = [{{}}, {bad}, {bad}{more}]"));
        write_suite(&site, [1]);
        site.sweep("run suite.toml --every-device")
    };
    let swept = sweep(1, ", {}, {}, {}").expect(1, &format!("GPUs {} on", uuid(1)));
    swept.expect(1, &format!("Use GPU {}", uuid(0)));
    assert_eq!(sweep(2, "").causes("by1"), "unknown");
}

mod tooled {
    use std::{fs, os::unix::fs::PermissionsExt, process::Command};

    use archsweep_testkit::{Site, succeed};

    use super::site;

    /// It looks at no error but that of its allocation.
    const PROGRAM: &str = r#"
        #include <cstdio>
        extern "C" int cuInit(...), cuMemAlloc_v2(...), cuModuleLoadData(...), cuModuleGetFunction(...), cuLaunchKernel(...);
        int main() {
            long memory, module, kernel;
            cuInit(0L);
            if (cuMemAlloc_v2(&memory, 2L << 20)) return 1;
            cuModuleLoadData(&module, ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry k() { ret; }");
            cuModuleGetFunction(&kernel, module, "k");
            cuLaunchKernel(kernel, 1L, 1L, 1L, 1L, 1L, 1L, 0L, 0L, 0L, 0L);
            puts("1.5");
        }"#;

    fn with_program(machine: &str) -> Site {
        let site = site(machine);
        site.write("app/a.cpp", PROGRAM);
        let mut build = Command::new("g++");
        succeed(
            build.args(["a.cpp", "-L../driver", "-l:libcuda.so.1"]).current_dir(site.path("app")),
        );
        site.write("expected.txt", "1.5\n");
        let outputs = "outputs = [{ name = 'stdout', expected = 'expected.txt' }]";
        site.write("suite.toml", format!("[[program]]\nname = 'app'\ndir = 'app'\nrun = './a.out'\nkernels = false\n{outputs}"));
        site
    }

    #[test]
    #[ignore = "needs g++"]
    fn a_program_neither_passes_nor_is_blamed_on_a_sick_machine() {
        for (gpus, status, said) in [
            ("{}", "ok", ""),
            ("{ fails_at = 1, error = 214, xid = 48 }", "not_run", "1 uncorrected ECC error"),
            ("{ fails_at = 1, error = 226 }", "not_run", "ERROR_226"),
            ("{ fails_at = 1, error = 721 }", "fault", "ERROR_721"),
            ("{ fails_at = 1, error = 700, xid = 74 }", "not_run", "Xid 74"),
            ("{ fails_at = 1, error = 700, old_errors = 1 }", "fault", "ILLEGAL_ADDRESS"),
            ("{ is_taken = true }", "not_run", "other work holds"),
        ] {
            let swept =
                with_program(&format!("gpu = [{gpus}]")).sweep("run suite.toml --no-explain");
            assert_eq!(swept.statuses("app"), status, "{}", swept.ran.stdout);
            assert!(swept.ran.stdout.contains(said), "{}", swept.ran.stdout);
        }
    }

    /// Stands for an old compute-sanitizer, which has printed 100 harmless errors before the launch.
    const SANITIZER: &str = r#"#!/bin/sh
        [ "$1" = --version ] && exec echo 'Version 2021.2.2'
        limit=100
        while [ "$1" != /bin/sh ]; do
            case $1 in --log-file) log=$2 ;; --print-limit) limit=$2 ;; esac
            shift
        done
        "$@"
        for _ in $(seq 100); do echo '========= Program hit invalid device context (error 201) on CUDA API call to cuCtxGetDevice.'; done >"$log"
        [ "$limit" = 0 ] && echo '========= Program hit too many resources requested for launch (error 701) on CUDA API call to cudaLaunchKernel.' >>"$log"
        echo '========= ERROR SUMMARY: 101 errors' >>"$log""#;

    #[test]
    #[ignore = "needs g++"]
    fn an_old_sanitizer_shows_a_failed_launch_behind_many_other_errors() {
        let site = with_program("cuda = 11040\ngpu = [{}]");
        site.write("cuda/old/bin/compute-sanitizer", SANITIZER);
        let path = site.path("cuda/old/bin/compute-sanitizer");
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        let folder = site.path("cuda");
        let swept = site.set("ARCHSWEEP_TOOLKITS", folder).sweep("run suite.toml --no-explain");
        assert_eq!(
            swept.expect(1, "too many resources requested").statuses("app"),
            "launch_failed"
        );
    }
}

#[test]
fn an_overrun_that_leaves_its_worker_alive_waits_for_no_other() {
    let site = site("gpu = [{}]");
    let kernel = "__global__ void k(const float* in, float* out) {\n\
                  out[threadIdx.x] = threadIdx.x < 8 ? in[threadIdx.x] / 3.3f : 0; }";
    site.write("k.cu", kernel);
    let matrix = "toolkits = ['13.0']\ntargets = ['compute_90']\n\
                  flags = { default = [], fast = ['--use_fast_math'] }";
    let case = "[[kernel]]\nname = 'k'\nsources = ['k.cu']\ngrid = 1\nblock = 9\nargs = [\n\
                { name = 'in', type = 'f32', count = 8, random = { seed = 1, min = 1, max = 9 } },\n\
                { name = 'out', type = 'f32', count = 8, output = true }]";
    crate::write_suite(&site, matrix, case);
    // The search for the line that rounds asks for digests alone, so its faults have no outputs.
    let mut run = site.start("run suite.toml --json report.json");
    wait_until("the run ends", || run.has_ended());
    let swept = site.read_report(run.finish());
    assert_eq!(swept.causes("k"), "fast_math out_of_bounds");
}

#[test]
fn an_overrun_has_the_line_of_its_write_and_not_of_a_read() {
    let site = site("gpu = [{}]");
    let kernel = "__global__ void k(const int* in, int* out) {\n\
                  int value = in[threadIdx.x];\nout[threadIdx.x] = value; }";
    site.write("k.cu", kernel);
    let case = "[[kernel]]\nname = 'k'\nsources = ['k.cu']\ngrid = 1\nblock = 9\nargs = [\n\
                { name = 'in', type = 'i32', count = 8, fill = 1 },\n\
                { name = 'out', type = 'i32', count = 8, output = true }]";
    crate::write_suite(&site, "toolkits = ['13.0']\ntargets = ['compute_90']", case);
    site.run("run suite.toml").expect(1, "writes outside a buffer").expect(1, "At k.cu:3");
}

#[test]
fn a_fault_has_the_line_of_the_access_that_is_furthest_astray() {
    let site = site("gpu = [{}]");
    let kernel = "__global__ void k(const int* in, int* out, unsigned long long unset) {\n\
                  out[threadIdx.x] = in[threadIdx.x + 1];\n((int*)unset)[threadIdx.x] = 1; }";
    site.write("k.cu", kernel);
    let case = "[[kernel]]\nname = 'k'\nsources = ['k.cu']\ngrid = 1\nblock = 8\nargs = [\n\
                { name = 'in', type = 'i32', count = 8, fill = 1 },\n\
                { name = 'out', type = 'i32', count = 8, output = true },\n\
                { name = 'unset', type = 'u64', value = 0 }]";
    crate::write_suite(&site, "toolkits = ['13.0']\ntargets = ['compute_90']", case);
    site.run("run suite.toml").expect(1, "k: faults").expect(1, "At k.cu:3");
}
