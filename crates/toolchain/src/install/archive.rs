//! Carries a toolkit to a machine with no network. One tar file keeps the links and modes that a
//! copied folder can lose on the way.

use std::{
    fs,
    path::{Path, PathBuf},
};

use archsweep_model::Release;

use super::{InstallError, failed_in, folder_name, install, installable, put_in_place};

/// Installs the toolkit if need be, writes it into the folder `into`, and returns the file.
pub fn download(
    install_dir: &Path,
    version: &str,
    full: bool,
    into: &Path,
    progress: &mut dyn FnMut(&str),
) -> Result<PathBuf, InstallError> {
    let release = installable(version, full)?;
    let io_error = failed_in(into);
    fs::create_dir_all(into).map_err(io_error)?;
    let scratch = tempfile::tempdir_in(into).map_err(io_error)?;
    let toolkit = install(install_dir, version, full, progress)?;
    let partial = scratch.path().join("partial");
    let mut archive = tar::Builder::new(fs::File::create(&partial).map_err(io_error)?);
    archive.follow_symlinks(false);
    archive.append_dir_all(".", &toolkit).and_then(|()| archive.finish()).map_err(io_error)?;
    let file = into.join(file_name(release, full));
    fs::rename(partial, &file).map_err(io_error)?;
    Ok(file)
}

/// Like [`install`], from the folder that [`download`] wrote into.
pub fn install_downloaded(
    install_dir: &Path,
    version: &str,
    full: bool,
    from: &Path,
    progress: &mut dyn FnMut(&str),
) -> Result<PathBuf, InstallError> {
    let release = installable(version, full)?;
    let file = from.join(file_name(release, full));
    if !file.is_file() {
        return Err(InstallError::NotDownloaded(file));
    }
    put_in_place(install_dir, release, full, progress, &|_, toolkit, _| {
        fs::create_dir(toolkit).map_err(failed_in(toolkit))?;
        let unpacked = fs::File::open(&file).and_then(|it| tar::Archive::new(it).unpack(toolkit));
        unpacked.map_err(failed_in(&file))?;
        if toolkit.join("lib").is_dir() {
            return Ok(());
        }
        let output = format!("{} holds no toolkit", file.display());
        Err(InstallError::Failed { tool: "tar", output })
    })
}

/// The CPU is in the name, so that an x86 toolkit is not installed on an Arm node.
fn file_name(release: Release, full: bool) -> String {
    format!("cuda-{}-{}.tar", folder_name(release, full), std::env::consts::ARCH)
}
