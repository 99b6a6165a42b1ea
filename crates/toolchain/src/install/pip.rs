//! NVRTC, nvJitLink and the headers, from NVIDIA's wheels.

use std::{
    fs, io,
    path::Path,
    process::{Command, Stdio},
};

use archsweep_model::Release;

use super::{InstallError, Tool, failed_in};
use crate::discover::children;

const PIP: Tool = Tool {
    name: "pip",
    offline: &[
        "Retrying (Retry(",
        "Could not fetch URL",
        "ConnectionError",
        "(from versions: none)",
    ],
    unknown_version: &["No matching distribution"],
    milestones: &["Collecting", "Downloading", "Installing"],
};

pub(super) fn fetch(
    release: Release,
    staging: &Path,
    toolkit: &Path,
    progress: &mut dyn FnMut(&str),
) -> Result<(), InstallError> {
    let wheels = staging.join("wheels");
    let mut command = find_pip()?;
    command
        .args(["install", "--only-binary=:all:", "--no-compile", "--no-user", "--no-input"])
        .args(["--disable-pip-version-check", "--target"])
        .arg(&wheels)
        .args(requirements(release))
        .env("PIP_REQUIRE_VIRTUALENV", "0")
        .env("TMPDIR", staging);
    PIP.run(command, release, progress)?;
    arrange(&wheels, toolkit).map_err(failed_in(staging))
}

fn find_pip() -> Result<Command, InstallError> {
    let command = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        command
    };
    let answers = |words: &&[&str]| {
        let status =
            command(words).arg("--version").stdout(Stdio::null()).stderr(Stdio::null()).status();
        status.is_ok_and(|it| it.success())
    };
    let spellings: [&[&str]; 3] = [&["python3", "-m", "pip"], &["pip3"], &["pip"]];
    spellings.into_iter().find(answers).map(command).ok_or(InstallError::NoTool {
        tool: "pip",
        advice: "Install Python 3 with pip, or set CUDA_HOME to a toolkit that you have",
    })
}

fn requirements(release: Release) -> Vec<String> {
    if release.major >= 13 {
        // The parts no longer share the release's number; this package says which belong together.
        // It lets nvJitLink be any later one, which would bring another release's back end.
        return vec![
            format!("cuda-toolkit[nvrtc,cudart,cccl,crt]=={release}.*"),
            format!("nvidia-nvjitlink=={release}.*"),
        ];
    }
    // The CCCL wheels of 12.0 to 12.2 lack every header whose name has no extension.
    let cccl = if release.major == 12 { release.max(Release::new(12, 3)) } else { release };
    // The nvcc wheel has no nvcc. It has ptxas, and the `crt` headers, for <mma.h> and others.
    ["cuda-nvrtc", "cuda-runtime", "cuda-nvcc"]
        .into_iter()
        .chain((release.major >= 12).then_some("nvjitlink"))
        .map(|part| format!("nvidia-{part}-cu{}=={release}.*", release.major))
        .chain([format!("nvidia-cuda-cccl-cu{}=={cccl}.*", release.major)])
        .collect()
}

/// Gathers the wheels' folders into the `lib` and `include` of an ordinary toolkit.
fn arrange(wheels: &Path, toolkit: &Path) -> io::Result<()> {
    for package in children(&wheels.join("nvidia")) {
        merge(&package.join("include"), &toolkit.join("include"), &|_| true)?;
        merge(&package.join("bin"), &toolkit.join("bin"), &|name| name == "ptxas")?;
        merge(&package.join("lib"), &toolkit.join("lib"), &|name| {
            (name.starts_with("libnvrtc") || name.starts_with("libnvJitLink"))
                && !name.contains(".alt.")
        })?;
    }
    // The licences stay with the files that they cover.
    merge(wheels, &toolkit.join("packages"), &|name| name.ends_with(".dist-info"))
}

fn merge(from: &Path, into: &Path, wanted: &dyn Fn(&str) -> bool) -> io::Result<()> {
    fs::create_dir_all(into)?;
    for path in children(from) {
        let name = path.file_name().unwrap_or_default();
        if name == "__init__.py" || !wanted(&name.to_string_lossy()) {
            continue;
        }
        if path.is_dir() {
            merge(&path, &into.join(name), &|_| true)?;
        } else {
            fs::rename(&path, into.join(name))?;
        }
    }
    Ok(())
}
