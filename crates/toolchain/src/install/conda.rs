//! nvcc and its tools, from conda-forge.

use std::{env, path::Path, process::Command};

use archsweep_model::Release;

use super::{InstallError, Tool};

/// The first release whose nvcc is on conda-forge.
pub(super) const OLDEST: Release = Release::new(12, 0);

const MICROMAMBA: Tool = Tool {
    name: "micromamba",
    offline: &["Download error", "not loaded", "CondaHTTPError"],
    unknown_version: &["does not exist", "nothing provides", "PackagesNotFoundError"],
    milestones: &["Total download", "Linking cuda"],
};

pub(super) fn fetch(
    release: Release,
    toolkit: &Path,
    progress: &mut dyn FnMut(&str),
) -> Result<(), InstallError> {
    // An activated micromamba is a shell function, and names its program in MAMBA_EXE.
    let program = env::var_os("MAMBA_EXE")
        .into_iter()
        .chain(["micromamba", "mamba", "conda"].map(Into::into))
        .find_map(|name| which::which(name).ok())
        .ok_or(InstallError::NoTool {
            tool: MICROMAMBA.name,
            advice: "A full toolkit needs micromamba, mamba or conda; without --full, pip is enough",
        })?;
    let create = |prefix: &Path| {
        let mut command = Command::new(&program);
        command.args(["create", "--yes", "--override-channels", "--channel", "conda-forge"]);
        command.arg("--prefix").arg(prefix);
        command
    };
    let mut command = create(toolkit);
    command
        // Unpinned, nvJitLink would come from the newest release of this major version.
        .args(["cuda-version", "libnvjitlink"].map(|name| format!("{name}={release}")))
        .args(["cuda-nvcc-impl", "cuda-nvrtc", "cuda-cudart-dev", "cuda-cccl"])
        .args(["cuda-cuobjdump", "cuda-nvdisasm"]);
    MICROMAMBA.run(command, release, progress)?;

    // Some releases have no sanitizer there. In a prefix of its own, a neighbour's can stand in.
    for version in [release.to_string(), release.major.to_string()] {
        let mut command = create(&toolkit.join("sanitizer"));
        command.args(["--no-deps", &format!("cuda-sanitizer-api={version}")]);
        match MICROMAMBA.run(command, release, &mut |_| {}) {
            Err(InstallError::NoSuchVersion { .. }) => {}
            result => return result,
        }
    }
    progress("conda-forge has no compute-sanitizer for it");
    Ok(())
}
