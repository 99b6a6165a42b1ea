//! Inside programs that the real runtime runs. The miscompile needs capability 9.0.

use std::{env, path::Path, process::Command};

use archsweep_testkit::{
    Ran,
    inside::{
        MODES, TWO_ROUNDINGS, {self},
    },
    programs_dir,
};

use crate::gpu_site;

#[test]
#[ignore = "needs a GPU"]
fn a_miscompile_behind_rounding_and_a_table_is_named_and_reproduced() {
    let (site, _gpu) = gpu_site();
    site.copy(&programs_dir().join("inside"), "app");
    let words = format!("--toolkit 13.0 {TWO_ROUNDINGS} -- ./app miscompile");
    let swept = site.check(Some("make"), &words).expect(1, "kernel `pick`, launch 6");
    swept.expect_inside("app", "pick", "miscompile");
    assert_eq!(
        swept.kernels("app"),
        "relax: rounding by contraction, quantise: same, pick: differs by miscompile"
    );
    if let Some(folder) = env::var_os("ARCHSWEEP_RECORD") {
        site.run(&format!("export latest {}", Path::new(&folder).join("h200.archive").display()))
            .expect(0, "");
        site.run(&format!("extract latest app {}", Path::new(&folder).join("launches").display()))
            .expect(0, "");
    }
    site.run("repro latest app repro").expect(0, "");
    Ran::from(Command::new(site.path("repro/repro.sh")).output().unwrap()).expect(1, "REPRODUCED");
    site.run("extract latest app all").expect(0, "5 launches");
    site.run("run all/suite.toml --reference 9.0").expect(0, "no finding in 5 cases");
    assert_eq!(site.sweep("run all/suite.toml").causes("pick@1"), "miscompile");
}

#[test]
#[ignore = "needs a GPU"]
fn hazards_fail_a_program_that_passes_and_rounding_does_not() {
    let (site, _gpu) = gpu_site();
    site.copy(&programs_dir().join("inside"), "app");
    site.write("suite.toml", inside::suite("make", &MODES));
    inside::expect_modes(&site.sweep("run suite.toml"));
}

#[test]
#[ignore = "needs a GPU"]
fn textures_clusters_and_cooperative_launches_are_replayed() {
    let (site, _gpu) = gpu_site();
    site.copy(&programs_dir().join("units"), "app");
    let repro = || Command::new(site.path("repro/repro.sh")).output().unwrap().into();
    inside::expect_units(&site, "nvcc app.cu -o app", &repro);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn kernels_that_graphs_and_kernels_launch_are_compared() {
    let (site, _gpu) = gpu_site();
    site.write("app/app.cu", include_str!("launches.cu"));
    let check = |build| site.check(Some(build), "--toolkit 13.0 -- ./app").expect(0, "no finding");
    // A recorded run that did a node wrongly would fail the program's own check, and be a gap.
    assert_eq!(
        check("nvcc app.cu -o app").kernels("app"),
        "fill: same, early: same, clustered: same"
    );
    let nested = check("nvcc -DNESTED -rdc=true app.cu -o app");
    assert_eq!(nested.kernels("app"), "parent: same");
    assert!(!nested.ran.stdout.contains("inputs differ"), "{}", nested.ran.stdout);
}

#[test]
#[ignore = "needs a GPU"]
fn an_overrun_outside_the_sample_is_found_and_reproduced() {
    let (site, _gpu) = gpu_site();
    site.write("app/app.cu", include_str!("../it/inside/alone.cu"));
    let mut build = Command::new("nvcc");
    build.args(["-arch=compute_75", "app.cu", "-o", "app"]);
    archsweep_testkit::succeed(build.current_dir(site.path("app")));
    inside::expect_stray(&site, &|| {
        Command::new(site.path("repro/repro.sh")).output().unwrap().into()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn memory_that_no_argument_names_is_not_blamed() {
    let (site, _gpu) = gpu_site();
    site.copy(&programs_dir().join("unnamed"), "app");
    assert_eq!(
        inside::expect_unnamed(&site, "nvcc app.cu -o app", "./app many"),
        "grow: not_compared"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn the_launch_that_a_program_dies_in_is_named_and_explained() {
    let (site, _gpu) = gpu_site();
    site.copy(&programs_dir().join("dies"), "app");
    let repro = || Command::new(site.path("repro/repro.sh")).output().unwrap().into();
    inside::expect_deaths(&site, "nvcc app.cu -o app", &repro);
}
