//! Writes a starter suite from the signatures of a file's kernels.
//!
//! This reads declarations without a compiler, so it needs no toolkit. What it gets wrong shows
//! later, when the arguments are checked against the compiled kernel.

mod arguments;
mod declarations;
mod kernel;
mod preprocess;
mod render;
mod shape;
mod tokens;
mod types;
mod uses;

use std::{
    io,
    path::{Path, PathBuf},
};

use archsweep_loader::{disk, sources::relative};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InitError {
    #[error("{}: {problem}", path.display())]
    Unreadable { path: PathBuf, problem: io::Error },
    #[error("{}: found no `__global__` function; one that a macro with arguments defines is not seen", .0.display())]
    NoKernel(PathBuf),
    #[error("{}: no kernel has a pointer that it can write through, so there is nothing to compare", .0.display())]
    NoOutput(PathBuf),
}

/// The text of a suite that is to be saved in `suite_dir`.
pub fn starter_suite(cu_file: &Path, suite_dir: &Path) -> Result<String, InitError> {
    let unreadable = |path: &Path| {
        let path = path.to_owned();
        |problem| InitError::Unreadable { path, problem }
    };
    let real =
        |folder: &Path| Path::new(".").join(folder).canonicalize().map_err(unreadable(folder));
    let tokens = preprocess::read(cu_file).map_err(unreadable(cu_file))?;
    let source = real(disk::folder_of(cu_file))?.join(cu_file.file_name().unwrap_or_default());
    let source = relative(&real(suite_dir)?, &source);
    let declarations::Contents { kernels, has_host_code } = declarations::read(&tokens);
    if kernels.is_empty() {
        return Err(InitError::NoKernel(cu_file.to_owned()));
    }
    render::suite(&source, &kernels, has_host_code)
        .ok_or_else(|| InitError::NoOutput(cu_file.to_owned()))
}
