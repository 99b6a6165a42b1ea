//! Real toolkits, recorded cases and a harness for the binary, for the tests.

pub mod caps;
pub mod inside;
pub mod judging;
pub mod project;
pub mod recording;
pub mod regions;
pub mod replay;
pub mod samples;
pub mod script;
mod site;
pub mod sketch;
mod slurm;
pub mod small_suites;
mod swept;
pub mod truth;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use archsweep_toolchain::Extras;
pub use site::{Background, Ran, Site, wait_until};
pub use slurm::Cluster;
pub use swept::Swept;

fn data_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join("testdata")
}

/// The folder of kernels with known differences, with their suite and recorded outputs.
pub fn cases_dir() -> PathBuf {
    data_dir().join("cases")
}

/// The folder of further kernels, with their suite and the causes that they were written to have.
pub fn causes_dir() -> PathBuf {
    data_dir().join("causes")
}

/// The folder of whole programs, with a suite that needs a GPU.
pub fn programs_dir() -> PathBuf {
    data_dir().join("programs")
}

/// Where the tests keep toolkits between runs: a value for `ARCHSWEEP_TOOLKITS`.
///
/// It holds whatever any test has asked for, so a test should name the toolkits that it uses.
pub fn toolkits_dir() -> PathBuf {
    dirs::cache_dir().expect("the user has a cache folder").join("archsweep/test-toolkits")
}

/// The folder of NVRTC and the headers of `version`, which the first call installs.
pub fn toolkit(version: &str) -> PathBuf {
    install(&toolkits_dir(), version, &Extras::NONE)
}

/// The folder of nvcc, NVRTC and the tools of `version`, which the first call installs.
///
/// It needs micromamba and g++, so only `tooled` and GPU tests may call it.
pub fn full_toolkit(version: &str) -> PathBuf {
    install(&toolkits_dir(), version, &Extras::FULL)
}

/// The distribution's Python, which sees the packages that `.ci/run` installs with apt.
pub fn python() -> Command {
    Command::new("/usr/bin/python3")
}

/// Runs a program that must succeed, and gives its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let ran = Ran::from(command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")));
    ran.expect(0, "");
    ran.stdout
}

/// A whole toolkit that no agent finds.
pub fn hidden_toolkit(version: &str) -> PathBuf {
    install(&toolkits_dir().with_file_name("hidden-toolkits"), version, &Extras::FULL)
}

/// The folder of an NVRTC before 11.8, which no agent finds. It needs micromamba.
pub fn old_toolkit(version: &str) -> PathBuf {
    install(&toolkits_dir().with_file_name("old-toolkits"), version, &Extras::NONE)
}

fn install(folder: &Path, version: &str, extras: &Extras) -> PathBuf {
    archsweep_toolchain::install(folder, version, extras, &mut |_| {})
        .unwrap_or_else(|error| panic!("this test needs CUDA {version}: {error}"))
}
