//! Whole programs on a GPU. They need make, CMake and an nvcc 13.0 on `PATH` that has cuBLAS.

use std::process::Command;

use archsweep_testkit::{cases_dir, programs_dir};

use crate::gpu_site;

const SILENT: &str = "
[[program]]
name = 'silent'
dir = 'silent'
run = './silent'
matrix.targets = ['as_built']

[[program]]
name = 'silent, with no log of the driver'
dir = 'silent'
run = './silent'
env = { CUDA_LOG_FILE = '/dev/null' }
";

#[test]
#[ignore = "needs a GPU"]
fn programs_show_their_faults_and_causes() {
    let (site, _gpu) = gpu_site();
    site.copy(&programs_dir(), "");
    site.write("suite.toml", std::fs::read_to_string(site.path("suite.toml")).unwrap() + SILENT);
    site.write("silent/silent", "");
    let mut nvcc = Command::new("nvcc");
    nvcc.args(["-gencode", "arch=compute_75,code=sm_75", "-o"]).arg(site.path("silent/silent"));
    assert!(nvcc.arg(cases_dir().join("silent_launch.cu")).status().unwrap().success());

    let swept = site.sweep("run suite.toml");
    println!("{}{}", swept.ran.stdout, swept.ran.stderr);
    if let Some(folder) = std::env::var_os("ARCHSWEEP_RECORD") {
        std::fs::copy(
            site.path("report.json"),
            std::path::Path::new(&folder).join("programs.json"),
        )
        .unwrap();
    }
    let mut wrong = Vec::new();
    for (case, status, axes, cause, reason) in [
        ("silent", "launch_failed", "", "launch_failure", "CUDA_ERROR_NO_BINARY_FOR_GPU"),
        ("silent, with no log of the driver", "launch_failed", "", "launch_failure", "from cu"),
        ("pair", "ok", "flags", "contraction", ""),
        ("blas", "ok", "", "", ""),
        ("block too large", "launch_failed", "", "launch_failure", "exited with status 0"),
        ("wild store", "fault", "", "out_of_bounds", "ILLEGAL_ADDRESS"),
        ("arch branch", "ok", "target", "arch_path", ""),
    ] {
        let got = [swept.statuses(case), swept.axes(case), swept.causes(case)];
        if got != [status, axes, cause] || !swept.words("cells", case, "reason").contains(reason) {
            wrong.push(format!("{case}: {got:?}"));
        }
    }
    let libraries = swept.of_case("cells", "blas")[0]["program"]["libraries"].to_string();
    println!("{libraries}");
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(libraries.contains("libcublas.so.13") && libraries.contains("libcuda.so"));
    assert_eq!(site.processes(), [""; 0]);
}
