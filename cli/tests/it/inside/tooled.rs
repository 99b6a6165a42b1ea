//! The real recorder in a program that nvcc builds, over the scripted driver.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use archsweep_testkit::{
    Ran, Site, full_toolkit,
    inside::{
        MODES, TWO_ROUNDINGS, {self},
    },
    programs_dir, succeed,
};

use crate::scripted_site;

/// The scripted driver runs a cubin by the PTX that a program has beside it.
const BUILD: &str = "nvcc -cudart none -nodlink -DBALLAST=64 app.cu runtime.cpp -o app -ldl \
                     && cp app $(mktemp -p $SCRIPTED_PROGRAMS)";
const MISCOMPILE: [&str; 2] = ["SCRIPTED_MISCOMPILE", "neg.s32>mov.b32"];

fn site() -> Site {
    full_toolkit("13.0");
    let site = scripted_site();
    site.copy(&programs_dir().join("inside"), "app");
    site.write("app/runtime.cpp", include_str!("runtime.cpp"));
    site
}

fn with_a_built_app(target: &str) -> Site {
    let site = site();
    build_app(&site, target);
    site
}

fn build_app(site: &Site, target: &str) {
    let build = format!("PATH={}/bin:$PATH; {BUILD}", full_toolkit("13.0").display());
    let mut shell = Command::new("sh");
    shell.args(["-c", &build]).env("SCRIPTED_PROGRAMS", site.path("programs"));
    succeed(
        shell.env("NVCC_APPEND_FLAGS", format!("-arch={target}")).current_dir(site.path("app")),
    );
}

fn repro(site: &Site, miscompile: &str) -> Ran {
    let mut script = Command::new(site.path("repro/repro.sh"));
    script.env("NVCC", full_toolkit("13.0").join("bin/nvcc")).env(MISCOMPILE[0], miscompile);
    script
        .env("LD_LIBRARY_PATH", site.path("driver"))
        .env("SCRIPTED_PROGRAMS", site.path("programs"));
    script.output().unwrap().into()
}

#[test]
#[ignore = "needs nvcc, Chromium and Selenium"]
fn a_miscompile_behind_rounding_and_a_table_is_named_extracted_and_reproduced() {
    let site = site().set(MISCOMPILE[0], MISCOMPILE[1]);
    let words = format!("--toolkit 13.0 {TWO_ROUNDINGS} --save ../saved.toml -- ./app miscompile");
    let swept = site.check(Some(BUILD), &words).expect(1, "kernel `pick`, launch 6");
    swept.expect_inside("app", "pick", "miscompile");
    assert_eq!(
        swept.kernels("app"),
        "relax: rounding by contraction, quantise: same, pick: differs by miscompile"
    );
    assert_eq!(
        swept.report["programs"][0]["first_difference"],
        serde_json::json!({"launch": 1, "kernel": "relax"})
    );
    assert_eq!(fs::read_dir(site.path("app")).unwrap().count(), 4);
    site.run("plan saved.toml").expect(0, "2 cells");
    site.run("report latest --html application.html").expect(1, "");
    succeed(crate::browser_script("pages/reports.py").arg("accuracy").current_dir(site.path("")));

    site.run("repro latest app repro").expect(0, "pick does not give the expected output");
    repro(&site, MISCOMPILE[1]).expect(1, "REPRODUCED");
    repro(&site, "").expect(0, "NOT REPRODUCED");

    site.run("extract latest app none --kernel nothing")
        .expect(2, "they are pick, quantise and relax");
    site.run("extract latest app one --kernel pi*").expect(0, "1 launch");
    site.run("extract latest app all").expect(0, "5 launches");
    assert_eq!(fs::metadata(site.path("all")).unwrap().permissions().mode() & 0o777, 0o700);
    site.run("run all/suite.toml --reference 9.0").expect(0, "no finding in 5 cases");
    assert_eq!(site.sweep("run one/suite.toml").causes("pick@1"), "miscompile");
}

#[test]
#[ignore = "needs nvcc"]
fn with_nothing_to_vary_check_compares_what_can_be_had() {
    let site = site().set(MISCOMPILE[0], MISCOMPILE[1]);
    let swept = site
        .check(Some(BUILD), "--toolkit 13.0 -- ./app miscompile")
        .expect(1, "Nothing else varies");
    swept.expect_inside("app", "pick", "miscompile");
    assert_eq!(
        [swept.axes("app"), swept.words("cells", "app", "target")],
        ["flags", "compute_90 native"]
    );
    assert_eq!(swept.report["programs"][0]["first_difference"]["launch"], 6);
    assert!(!swept.ran.stdout.contains("REDG"), "the code of another kernel is shown");
}

#[test]
#[ignore = "needs nvcc"]
fn hazards_fail_a_program_that_passes_and_rounding_does_not() {
    let site = site();
    site.write("suite.toml", inside::suite(BUILD, &MODES));
    inside::expect_modes(&site.sweep("run suite.toml"));
}

#[test]
#[ignore = "needs nvcc"]
fn what_was_not_seen_is_never_the_same() {
    let site = site();
    let cases = [
        ("off", "./app", "kernels = false"),
        ("poor", "./app", "kernels.budget = '100 B'"),
        ("alike", "./app miscompile", "kernels.budget = '100 B'"),
        ("cleared", "env -u LD_PRELOAD ./app", ""),
        ("dies", "./app; [ -z \"$LD_PRELOAD\" ] || kill -SEGV $$", ""),
        ("only", "./app race", "kernels.only = ['rel*']"),
        ("whole", "SCRIPTED_NODE_TYPE=13 ./app graph", ""),
        ("strict", "./app", "kernels.tolerance = { ulp = 0 }"),
    ];
    site.write("suite.toml", inside::suite(BUILD, &cases));
    let swept = site.sweep("run suite.toml").expect(1, "1 finding");
    assert_eq!(swept.causes("strict"), "contraction");
    assert_eq!(
        swept.kernels("whole"),
        "relax: rounding by contraction, a whole graph: not_compared"
    );
    assert_eq!(swept.kernels("poor"), "relax: not_compared");
    assert_eq!(
        swept.kernels("alike"),
        "relax: not_compared, quantise: not_compared, pick: not_compared"
    );
    assert_eq!(swept.kernels("only"), "relax: rounding by contraction, mirror: not_compared");
    for said in
        ["`budget`", "no process loaded the recorder", "with the recorder in it, the program"]
    {
        swept.ran.expect(1, said);
    }
    site.run("run suite.toml --case poor").expect(3, "INCOMPLETE");
    site.run("run suite.toml --case off").expect(0, "recording is off");
}

#[test]
#[ignore = "needs nvcc"]
fn a_baseline_names_the_kernel_that_a_new_driver_changes() {
    let site = with_a_built_app("sm_90");
    let swept = site.check(None, "-- ./app miscompile").expect(0, "With no --build");
    assert_eq!(swept.kernels("app"), "relax: same, quantise: same, pick: same");
    site.run("baseline save latest accepted.toml").expect(0, "");
    let words = "--baseline ../accepted.toml -- ./app miscompile";
    site.check(None, words).expect(0, "");

    let site = site.set(MISCOMPILE[0], MISCOMPILE[1]).set("SCRIPTED_DRIVER", "13010");
    let swept = site.check(None, &format!("--no-explain {words}")).expect(1, "pick");
    assert_eq!(swept.words("findings", "app", "kernel"), "pick");
    let swept = site.check(None, "-- ./app miscompile").expect(1, "kernel `pick`");
    assert_eq!(swept.causes("app"), "miscompile");
}

#[test]
#[ignore = "needs nvcc"]
fn two_agents_are_compared_kernel_by_kernel() {
    let site = with_a_built_app("compute_90");
    let (_coordinator, url) = site.coordinator("");
    let _good = site.agent("good", &url, "", "");
    let site = site.set(MISCOMPILE[0], MISCOMPILE[1]).set("SCRIPTED_DRIVER", "13010");
    let _bad = site.agent("bad", &url, "", "");
    let fleet = format!("--coordinator {url}");
    archsweep_testkit::wait_until("both agents have joined", || {
        site.run(&format!("fleet {fleet}")).stdout.matches("Scripted GPU").count() == 2
    });
    let swept = site.check(None, &format!("{fleet} -- ./app miscompile")).expect(1, "launch 6");
    assert_eq!(swept.kernels("app"), "relax: same, quantise: same, pick: differs by miscompile");
    let client = site.token();
    let site = site.set("ARCHSWEEP_TOKEN", client).set("ARCHSWEEP_HOME", "elsewhere");
    site.run(&format!("extract latest app all {fleet}")).expect(0, "5 launches");
}

#[test]
#[ignore = "needs nvcc"]
fn faults_do_not_hide_behind_rounding_macros_or_other_launches() {
    let site = site();
    site.write("app/app.cu", include_str!("hidden.cu"));
    let plain =
        |more| format!("matrix.flags = {{ a = [], b = ['-Xptxas=-O0', '-fmad=false'{more}] }}");
    let (plain, with_macro) = (plain(""), plain(", '-DUNUSED'"));
    let cases = [
        ("pooled", "./app pooled", &*plain),
        ("pooled in all cells", "./app pooled", ""),
        ("late", "./app late", &plain),
        ("late in all cells", "./app late", ""),
        ("macro", "./app once", &with_macro),
        ("once", "./app once", ""),
        ("beside", "./app beside", "matrix.flags = { a = [], b = ['-fmad=false'] }"),
        ("racy", "./app racy", "matrix.flags = { a = [], b = ['-DUNUSED'] }"),
        ("mixed", "./app mixed", &format!("{plain}\nkernels.tolerance.abs = 1e-9")),
        ("packed", "./app packed", &plain),
        ("shift", "./app shift", ""),
        ("idle", "./app none", ""),
        ("branch", "./app branch", "matrix = { targets = ['native', 'compute_75'], flags.a = [] }"),
    ];
    let waiver = |keys| {
        format!("[[waiver]]\ncause = 'miscompile'\nreason = 'known'\nuntil = 2999-01-01\n{keys}\n")
    };
    let waivers = waiver("case = 'late'") + &waiver("case = 'once'\nkernel = 'on*'");
    site.write("suite.toml", inside::suite(BUILD, &cases) + &waivers);
    let sound =
        site.sweep("run suite.toml --case beside --case racy --case packed").expect(1, "1 finding");
    assert_eq!(sound.kernels("beside"), "beside: rounding by contraction");
    assert_eq!(sound.causes("racy"), "race");
    site.run("run suite.toml --case late?in*").expect(0, "");
    site.run("baseline save latest before.toml").expect(0, "");

    let site = site.set(MISCOMPILE[0], MISCOMPILE[1]).set("SCRIPTED_DRIVER", "13010");
    let swept =
        site.sweep("run suite.toml").expect(1, "no kernel was compared: the program launched none");
    assert_eq!(swept.kernels("pooled in all cells"), "pooled: differs by miscompile");
    assert!(swept.kernels("pooled").starts_with("pooled: differs"), "{}", swept.ran.stdout);
    assert_eq!(swept.kernels("late"), "late: differs by miscompile");
    assert_eq!(
        swept.kernels("macro"),
        "drift: rounding by contraction, once: differs by miscompile"
    );
    assert_eq!(swept.kernels("beside"), "beside: differs by miscompile");
    let groups = &swept.of_case("findings", "beside")[0]["groups"];
    assert_eq!(groups[0]["cells"].as_array().unwrap().len(), 2, "{groups}");
    assert_eq!(swept.causes("racy"), "miscompile race");
    assert_eq!(swept.kernels("mixed"), "mixed: differs by miscompile");
    assert!(swept.kernels("packed").starts_with("packed: differs"), "{}", swept.ran.stdout);
    assert_eq!(swept.kernels("shift"), "shift: differs by out_of_bounds");
    assert_eq!(swept.kernels("branch"), "branch: differs by arch_path");
    let is_waived = |case| swept.of_case("findings", case)[0]["waived"] == true;
    assert_eq!([is_waived("late"), is_waived("once")], [false, true]);
    site.run("run suite.toml --case once --no-explain")
        .expect(3, "differs from the reference executor");
    site.run("run suite.toml --case late?in* --baseline before.toml")
        .expect(1, "later gives other outputs");
}

#[test]
#[ignore = "needs nvcc"]
fn what_varies_and_is_no_result_is_no_finding() {
    let site = site();
    site.write("app/app.cu", include_str!("noise.cu"));
    let cases = [
        ("a unlabelled", "./app unlabelled", ""),
        ("a names", "./app names", ""),
        ("a order", "./app order", ""),
        ("a threads", "./app threads", ""),
        ("graph", "SCRIPTED_NODE_TYPE=13 ./app graph", ""),
        ("clock", "./app clock", ""),
        ("waits", "./app waits", ""),
        ("computes", "./app computes", ""),
        ("sum", "./app sum", ""),
        ("price", "./app price", ""),
        ("labelled", "./app labelled", ""),
        ("seeded", "./app seeded", ""),
        ("unseen", "./app unlabelled", "kernels.only = ['greet']"),
        ("lost", "./app lost", ""),
        ("host", "./app host", ""),
    ];
    site.write("suite.toml", inside::suite(BUILD, &cases));
    let swept = site.sweep("run suite.toml --no-explain").expect(1, "memcopy: <timing>");
    let symptoms = cases.map(|it| swept.words("findings", it.0, "symptom"));
    assert_eq!(symptoms[..], [&[""; 7][..], &["varies"; 8]].concat());

    site.run("run suite.toml --case a?*").expect(0, "process ids and addresses in `stdout` were");
    site.run("baseline save latest accepted.toml").expect(0, "");
    site.run("run suite.toml --case a?* --baseline accepted.toml").expect(0, "no new finding");
}

#[test]
#[ignore = "needs nvcc"]
fn a_race_that_changes_no_replay_is_not_the_cause_of_an_output_that_varies() {
    let site = site();
    site.write("app/app.cu", include_str!("noise.cu"));
    // With no sources, so that its `random_device` is not seen.
    let build = format!("{BUILD} && mkdir ../ready && cp app ../ready");
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("PATH={}/bin:$PATH; {build}", full_toolkit("13.0").display())]);
    shell.env("SCRIPTED_PROGRAMS", site.path("programs")).current_dir(site.path("app"));
    succeed(shell.env("NVCC_APPEND_FLAGS", "-arch=compute_90"));
    site.write("suite.toml", "[[program]]\nname = 'app'\ndir = 'ready'\nrun = './app racing'");
    let swept = site.sweep("run suite.toml").expect(1, "The race in `rotate` may be why");
    assert!(!swept.ran.stdout.contains("other results"), "{}", swept.ran.stdout);
}

#[test]
#[ignore = "needs nvcc"]
fn a_long_program_is_not_run_again_for_rounding_that_its_kernels_show() {
    let site = site();
    site.write("suite.toml", inside::suite(BUILD, &[("long", "sleep 1.3; ./app print", "")]));
    let swept = site.sweep("run suite.toml").expect(1, "1 finding");
    assert_eq!(swept.causes("long"), "contraction");
    let evidence = swept.of_case("findings", "long")[0]["evidence"].to_string();
    assert!(!evidence.contains(" again\"") && evidence.contains("`relax`"), "{evidence}");
}

#[test]
#[ignore = "needs nvcc"]
fn the_flags_of_a_cell_do_not_reach_the_ptx_of_a_library() {
    let site = site().set(MISCOMPILE[0], MISCOMPILE[1]);
    let nvcc = full_toolkit("13.0").join("bin/nvcc");
    let mut build = Command::new(nvcc);
    build.args(["-arch=compute_90", "-cudart=none", "-nodlink", "-DBALLAST=64", "app.cu"]);
    succeed(build.args(["runtime.cpp", "-ldl", "-o", "../ready"]).current_dir(site.path("app")));
    site.write("app/own.cu", "__global__ void own() {}\nint main() {}");
    let words = "--toolkit 13.0 --flags default= --flags plain=-Xptxas=-O0 -- ";
    let words = format!("{words} {} miscompile", site.path("ready").display());
    let swept = site.check(Some("nvcc -cudart none -nodlink own.cu runtime.cpp -ldl"), &words);
    // Both cells run the same wrong code, which only the executor can tell.
    swept.expect(3, "`pick`; it differs from the reference executor");
}

#[test]
#[ignore = "needs nvcc"]
fn a_snapshot_run_that_dies_is_a_gap_for_kernels_with_one_code_too() {
    let site = site();
    // The first recorded run of each of the two cells takes digests, and any later one ends at once.
    let (a, b) = (site.path("a"), site.path("b"));
    let (a, b) = (a.display(), b.display());
    let run = format!(
        "[ -z \"$LD_PRELOAD\" ] || mkdir {a} 2>&- || mkdir {b} 2>&- || exit 0; ./app miscompile"
    );
    site.write("suite.toml", inside::suite(BUILD, &[("lost", &run, "")]));
    assert!(!site.sweep("run suite.toml").kernels("lost").contains("same"));
}

#[test]
#[ignore = "needs nvcc"]
fn textures_clusters_and_cooperative_launches_are_replayed() {
    let site = site().set(MISCOMPILE[0], MISCOMPILE[1]);
    site.copy(&programs_dir().join("units"), "app");
    inside::expect_units(&site, BUILD, &|| repro(&site, MISCOMPILE[1]));
}

#[test]
#[ignore = "needs nvcc"]
fn a_texture_that_states_more_texels_than_it_has_is_a_gap() {
    let site = site();
    site.copy(&programs_dir().join("units"), "app");
    let words = format!("--toolkit 13.0 {TWO_ROUNDINGS} -- ./app overstated");
    site.check(Some(BUILD), &words).expect(3, "states more texels");
}

#[test]
#[ignore = "needs nvcc"]
fn what_check_adds_by_itself_may_round_and_launch_otherwise() {
    let site = site();
    site.write("app/app.cu", include_str!("controls.cu"));
    let check =
        |site: &Site, mode| site.check(Some(BUILD), &format!("--toolkit 13.0 -- ./app {mode}"));
    let swept = check(&site, "shape").expect(0, "since it launches other shapes");
    assert_eq!(swept.kernels("app"), "scale: same");
    let site = site.set(MISCOMPILE[0], "mul.rn.f32>mul.rz.f32");
    let swept = check(&site, "print").expect(1, "miscompile");
    assert_eq!(swept.words("notes", "app", "kind"), "");
    // A back end that fuses the last product, unless the PTX forbids that.
    let fused = "sub.f32 %f6, %f5, %f4>neg.f32 %f4, %f4; fma.rn.f32 %f6, %f3, 0f3F8CCCCD, %f4";
    let site = site.set(MISCOMPILE[0], fused);
    let swept = check(&site, "print").expect(0, "since its kernels round differently");
    assert_eq!(swept.kernels("app"), "scale: rounding by contraction");
    // With the race, the front end numbers the two products the other way round.
    let fused = "sub.f32 %f6, %f4, %f5>neg.f32 %f5, %f5; fma.rn.f32 %f6, %f3, 0f3F8CCCCD, %f5";
    let site = site.set(MISCOMPILE[0], fused);
    let racing = BUILD.replace("nvcc", "nvcc -DRACE");
    let swept = site.check(Some(&racing), "--toolkit 13.0 -- ./app print").expect(1, "1 finding");
    swept.ran.expect(1, "has a race").expect(1, "since its kernels round differently");
}

#[test]
#[ignore = "needs nvcc"]
fn what_the_ptx_allows_is_rounding_however_much_cancels() {
    let mut site = site();
    site.write("app/app.cu", include_str!("controls.cu"));
    let fused =
        "add.f32 %f4, %f3, 0fBF800000>rcp.rn.f32 %f4, %f1; fma.rn.f32 %f4, %f2, %f4, 0fBF800000";
    for (back_end, code, verdict) in [
        (fused, 0, "rounding by contraction"),
        ("div.approx.f32>div.rz.f32", 0, "rounding by unknown"),
        ("0fBF800000>0fBF800800", 1, "differs by miscompile"),
    ] {
        site = site.set(MISCOMPILE[0], back_end);
        let swept = site.check(Some(BUILD), "--toolkit 13.0 -- ./app cancel").expect(code, "");
        assert_eq!(swept.kernels("app"), format!("excess: {verdict}"), "{}", swept.ran.stdout);
    }
    // No replay shows that a kernel prints the right numbers.
    let site = site.set(MISCOMPILE[0], fused);
    let swept = site.check(Some(BUILD), "--toolkit 13.0 -- ./app tell").expect(1, "1 finding");
    assert_eq!(swept.words("notes", "app", "kind"), "", "{}", swept.ran.stdout);
}

#[test]
#[ignore = "needs nvcc"]
fn a_fault_in_a_launch_that_is_not_replayed_is_not_laid_to_a_control() {
    let fault = "sub.f32 %f5, %f3, %f4>neg.f32 %f4, %f4; fma.rn.f32 %f5, %f2, 0f3F666666, %f4; neg.f32 %f1, %f1";
    let site = site().set(MISCOMPILE[0], fault);
    site.write("app/app.cu", include_str!("controls.cu"));
    let cases = ["numbers", "verdict", "repair"].map(|it| (it, format!("./app simulate {it}")));
    let suite = inside::suite(BUILD, &cases.each_ref().map(|it| (it.0, &*it.1, "")));
    let control = "['-Xptxas=-O0'] }\ncontrols = { flags = 'exact' }";
    site.write("suite.toml", suite.replace("['-fmad=false'] }", control));
    let swept = site.sweep("run suite.toml --no-explain").expect(1, "3 findings");
    assert_eq!(swept.kernels("verdict"), "step: rounding");
}

#[test]
#[ignore = "needs nvcc"]
fn a_lone_kernel_is_not_the_same_for_what_lies_outside_the_sample_or_has_no_envelope() {
    let site = site();
    site.write("app/app.cu", include_str!("alone.cu"));
    build_app(&site, "compute_90");
    let site = site.set(MISCOMPILE[0], "5921370>1");
    assert_eq!(site.check(None, "-- ./app large").kernels("app"), "large: differs by miscompile");
    let site = site.set(MISCOMPILE[0], "0f449A5000>0fC9742400");
    assert_eq!(site.check(None, "-- ./app").expect(3, "").kernels("app"), "small: not_compared");
}

#[test]
#[ignore = "needs nvcc"]
fn an_overrun_outside_the_sample_is_found_and_reproduced() {
    let site = site();
    site.write("app/app.cu", include_str!("alone.cu"));
    build_app(&site, "compute_90");
    inside::expect_stray(&site, &|| repro(&site, ""));
}

#[test]
#[ignore = "needs nvcc"]
fn the_launch_that_a_program_dies_in_is_named_and_explained() {
    let site = site().set(MISCOMPILE[0], MISCOMPILE[1]);
    site.copy(&programs_dir().join("dies"), "app");
    inside::expect_deaths(&site, BUILD, &|| repro(&site, ""));
}

#[test]
#[ignore = "needs nvcc"]
fn memory_that_no_argument_names_is_neither_blamed_nor_an_excuse() {
    let site = site();
    site.copy(&programs_dir().join("unnamed"), "app");
    assert_eq!(inside::expect_unnamed(&site, BUILD, "./app one"), "grow: same");
    let words = format!("--toolkit 13.0 {TWO_ROUNDINGS} -- ./app racing");
    assert_eq!(site.check(Some(BUILD), &words).expect(1, "has a race").causes("app"), "race");
    let swept = site.set(MISCOMPILE[0], MISCOMPILE[1]).sweep("run suite.toml --case heap");
    assert_eq!(swept.kernels("heap"), "grow: differs by miscompile", "{}", swept.ran.stdout);
}

#[test]
#[ignore = "needs nvcc"]
fn a_baseline_does_not_make_a_kernel_that_dies_the_same() {
    let site = site();
    site.copy(&programs_dir().join("dies"), "app");
    let case = ("unseen", "./app wild", "kernels.budget = '100 B'");
    site.write("suite.toml", inside::suite(BUILD, &[case]));
    site.run("run suite.toml --no-explain").expect(1, "");
    site.run("baseline save latest known.toml").expect(0, "");
    let swept = site.sweep("run suite.toml --no-explain --baseline known.toml");
    assert!(swept.kernels("unseen").contains("wild: not_compared"), "{}", swept.ran.stdout);
}

#[test]
#[ignore = "needs nvcc"]
fn a_race_is_not_blamed_for_what_rounding_does_beside_it() {
    let site = site();
    site.write("app/app.cu", include_str!("beside.cu"));
    let words = format!("--toolkit 13.0 {TWO_ROUNDINGS} -- ./app");
    let swept = site.check(Some(BUILD), &words).expect(1, "has a race");
    let findings = swept.of_case("findings", "app");
    let of_output = findings.iter().find(|it| it["symptom"] == "differs").expect(&swept.ran.stdout);
    assert_eq!(of_output["cause"], "contraction", "{}", swept.ran.stdout);
}

#[test]
#[ignore = "needs nvcc and make"]
fn a_build_that_reads_above_its_folder_is_told_where_to_start() {
    let site = site();
    site.write("common.h", "");
    site.write("app/Makefile", "app: ../common.h\n\ttouch app\n");
    let swept = site.check(Some("make"), "--toolkit 13.0 -- ./app");
    assert_eq!(swept.expect(1, "`Makefile` names a path above").causes("app"), "build_failure");
}

#[test]
#[ignore = "needs nvcc"]
fn programs_that_share_builds_keep_their_own_flag_sets() {
    let site = site().set(MISCOMPILE[0], MISCOMPILE[1]);
    site.write("app/app.cu", include_str!("hidden.cu"));
    let cases = [
        ("three", "./app none", "matrix.flags = { a = [], b = ['-DUNUSED'], c = ['-Xptxas=-O0'] }"),
        ("two", "./app mixed", "matrix.flags = { c = ['-Xptxas=-O0'], a = [] }"),
    ];
    site.write("suite.toml", inside::suite(BUILD, &cases));
    let swept = site.sweep("run suite.toml").expect(1, "without -Xptxas=-O0 (1 cell, wrong)");
    assert_eq!(swept.kernels("two"), "mixed: differs by miscompile");
}
