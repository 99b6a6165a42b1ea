//! The whole product with no GPU: real processes, sockets and toolkits.

mod blame;
mod bounds;
mod caching;
mod canary;
mod causes;
mod chaos;
mod compared;
mod corpus;
mod crate_order;
mod demo;
mod deploy;
mod disks;
mod doctor;
mod formats;
mod gate;
mod harnesses;
mod hazards;
mod hunt;
mod incomplete;
mod init;
mod inside;
mod inspect;
mod judging;
mod libraries;
mod machines;
mod manual;
mod mistakes;
mod monitoring;
mod namespaces;
mod narrowed;
mod offline;
mod output_files;
mod pages;
mod prebuilt;
mod programs;
mod reference;
mod regions;
mod repro;
mod scripted_fleet;
mod security;
mod site_toolkits;
mod slurm;
mod slurm_centre;
mod stale_builds;
mod steering;
mod stored_by_release;
mod synchronisation;
mod trials;
mod webhook;

use std::path::{Path, PathBuf};

use archsweep_testkit::Site;

const BINARY: &str = env!("CARGO_BIN_EXE_archsweep");

const FILL: &str = "__global__ void fill(int* out) { out[threadIdx.x] = 7; }\n";

/// A site whose GPU is the scripted driver.
fn scripted_site() -> Site {
    let site = Site::new(BINARY);
    let [driver, programs] = ["driver", "programs"].map(|it| site.path(it));
    [&driver, &programs].iter().for_each(|it| std::fs::create_dir(it).unwrap());
    let library =
        std::env::current_exe().unwrap().with_file_name("libarchsweep_scripted_driver.so");
    for name in ["libcuda.so.1", "libnvidia-ml.so.1"] {
        std::os::unix::fs::symlink(&library, driver.join(name)).unwrap();
    }
    site.unset("CUDA_VISIBLE_DEVICES")
        .set("LD_LIBRARY_PATH", driver)
        .set("SCRIPTED_PROGRAMS", programs)
}

/// A site with `fill.cu` and the oldest and newest toolkits that the tests use.
fn site() -> Site {
    archsweep_testkit::toolkit("11.8");
    archsweep_testkit::toolkit("12.4");
    archsweep_testkit::toolkit("13.0");
    let site = Site::new(BINARY);
    site.write("fill.cu", FILL);
    site
}

/// A folder of files that an earlier release wrote, with their suite.
fn fixtures(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// A script of this folder, with the module that drives the browser at hand.
fn browser_script(name: &str) -> std::process::Command {
    let (mut command, root) = (archsweep_testkit::python(), Path::new(env!("CARGO_MANIFEST_DIR")));
    command.arg("-B").arg(root.join("tests/it").join(name));
    command.env("PYTHONPATH", root.join("../crates/report/tests/it"));
    command
}

/// A case whose one argument is an output of four `i32`.
fn case(name: &str, source: &str) -> String {
    format!(
        "[[kernel]]\nname = '{name}'\nentry = 'fill'\nsources = ['{source}']\ngrid = [1]\nblock = [4]\n\
         args = [{{ name = 'out', type = 'i32', count = 4, output = true }}]\n"
    )
}

fn write_suite(site: &Site, matrix: &str, cases: &str) {
    site.write("suite.toml", format!("name = 'test'\n[matrix]\n{matrix}\n{cases}"));
}

/// Gives the site's commands Lmod's `module`, with the site's folder `modules` as their path.
fn with_lmod(site: Site) -> Site {
    let path = std::env::var_os("PATH").unwrap();
    let init = std::env::split_paths(&path)
        .flat_map(|bin| ["..", "../share"].map(|it| bin.join(it).join("lmod/lmod/init/bash")))
        .find(|it| it.is_file())
        .expect("Lmod is installed beside a folder on PATH");
    let modules = site.path("modules");
    // Bash reads this file before a command, as a login reads the site's profile.
    site.set("BASH_ENV", init).set("MODULEPATH", modules)
}
