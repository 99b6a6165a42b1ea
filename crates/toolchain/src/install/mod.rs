//! Installs toolkits side by side, without root, through the user's own package tools.

mod archive;
mod conda;
mod pip;

use std::{
    fs::{
        File, {self},
    },
    io::{
        BufRead, BufReader, {self},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

pub use archive::{download, install_downloaded};
use archsweep_model::{ParseError, Release};

/// The first release whose NVRTC is on PyPI with headers. It is also the last for Kepler.
const OLDEST: Release = Release::new(11, 8);
/// Lines of a package tool's output that an error shows.
const LINES_SHOWN: usize = 8;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InstallError {
    #[error(transparent)]
    Version(#[from] ParseError),
    #[error(
        "CUDA {release} cannot be installed this way; the oldest that can is {oldest}. \
         To use a copy that you have, set CUDA_HOME"
    )]
    TooOld { release: Release, oldest: Release },
    #[error("only an agent's settings give labels; install {}", .0.without_label())]
    Labelled(Release),
    #[error("{tool} was not found on PATH. {advice}")]
    NoTool { tool: &'static str, advice: &'static str },
    #[error("{tool} found no CUDA {release} for this machine:\n{output}")]
    NoSuchVersion { tool: &'static str, release: Release, output: String },
    #[error("{tool} could not reach its packages; check its proxy or mirror settings:\n{output}")]
    Network { tool: &'static str, output: String },
    #[error("{tool} failed:\n{output}")]
    Failed { tool: &'static str, output: String },
    #[error("there is no {}; `archsweep toolkit download` writes it", .0.display())]
    NotDownloaded(PathBuf),
    #[error("cannot install in {}: {cause}", folder.display())]
    Io { folder: PathBuf, cause: io::Error },
}

/// Installs NVRTC and the headers of `version`, or with `full` nvcc and its tools too, and returns
/// the toolkit's folder. That folder appears whole or not at all, and can be moved or copied.
pub fn install(
    install_dir: &Path,
    version: &str,
    full: bool,
    progress: &mut dyn FnMut(&str),
) -> Result<PathBuf, InstallError> {
    let release = installable(version, full)?;
    put_in_place(install_dir, release, full, progress, &|staging, toolkit, progress| {
        if full {
            conda::fetch(release, toolkit, progress)
        } else {
            pip::fetch(release, staging, toolkit, progress)
        }
    })
}

fn installable(version: &str, full: bool) -> Result<Release, InstallError> {
    let release: Release = version.parse()?;
    if !release.label.is_empty() {
        return Err(InstallError::Labelled(release));
    }
    let oldest = if full { conda::OLDEST } else { OLDEST };
    if release < oldest {
        return Err(InstallError::TooOld { release, oldest });
    }
    Ok(release)
}

fn folder_name(release: Release, full: bool) -> String {
    if full { format!("{release}-full") } else { release.to_string() }
}

/// Given a scratch folder, makes the toolkit's folder at the second path.
type Fill<'a> = &'a dyn Fn(&Path, &Path, &mut dyn FnMut(&str)) -> Result<(), InstallError>;

fn put_in_place(
    install_dir: &Path,
    release: Release,
    full: bool,
    progress: &mut dyn FnMut(&str),
    fill: Fill,
) -> Result<PathBuf, InstallError> {
    let name = folder_name(release, full);
    let install_dir = std::path::absolute(install_dir).map_err(failed_in(install_dir))?;
    let folder = install_dir.join(&name);
    if folder.is_dir() {
        progress(&format!("CUDA {release} is already installed"));
        return Ok(folder);
    }

    let io_error = failed_in(&install_dir);
    fs::create_dir_all(&install_dir).map_err(io_error)?;
    let lock = File::create(install_dir.join(format!(".{name}.lock"))).map_err(io_error)?;
    if lock.try_lock().is_err() {
        progress(&format!("waiting for another install of CUDA {release}"));
        lock.lock().map_err(io_error)?;
    }
    if folder.is_dir() {
        return Ok(folder);
    }

    // The name is fixed, so that this clears what an interrupted install left.
    let staging_name = format!(".{name}.partial");
    let _ = fs::remove_dir_all(install_dir.join(&staging_name));
    let staging = tempfile::Builder::new()
        .prefix(&staging_name)
        .rand_bytes(0)
        .tempdir_in(&install_dir)
        .map_err(io_error)?;
    let toolkit = staging.path().join("toolkit");
    fill(staging.path(), &toolkit, progress)?;
    fs::rename(&toolkit, &folder).map_err(io_error)?;
    Ok(folder)
}

fn failed_in(folder: &Path) -> impl Fn(io::Error) -> InstallError + Copy {
    move |cause| InstallError::Io { folder: folder.to_owned(), cause }
}

/// A package tool, and the words by which its failures are told apart.
struct Tool {
    name: &'static str,
    offline: &'static [&'static str],
    unknown_version: &'static [&'static str],
    /// How the lines start that are worth showing as progress.
    milestones: &'static [&'static str],
}

impl Tool {
    fn run(
        &self,
        command: Command,
        release: Release,
        progress: &mut dyn FnMut(&str),
    ) -> Result<(), InstallError> {
        let tool = self.name;
        progress(&format!("fetching CUDA {release} with {tool}"));
        let mut lines = Vec::new();
        let succeeded = run_by_line(command, &mut |line| {
            if self.milestones.iter().any(|start| line.starts_with(start)) {
                progress(line.split(" (from ").next().unwrap_or(line));
            }
            lines.push(line.to_owned());
        })
        .map_err(|error| InstallError::Failed { tool, output: error.to_string() })?;
        if succeeded {
            return Ok(());
        }
        let says = |words: &[&str]| lines.iter().any(|it| words.iter().any(|w| it.contains(w)));
        let output = lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n");
        // Offline, both tools also say that the version does not exist.
        Err(if says(self.offline) {
            InstallError::Network { tool, output }
        } else if says(self.unknown_version) {
            InstallError::NoSuchVersion { tool, release, output }
        } else {
            InstallError::Failed { tool, output }
        })
    }
}

fn run_by_line(mut command: Command, on_line: &mut dyn FnMut(&str)) -> io::Result<bool> {
    let (reader, writer) = io::pipe()?;
    let mut child =
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the pipe's writing end, which would keep the loop from ending.
    drop(command);
    for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if !line.trim().is_empty() {
            on_line(line.trim());
        }
    }
    Ok(child.wait()?.success())
}
