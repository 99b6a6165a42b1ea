//! `init`.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{exit::Exit, reports};

pub fn init(source: &Path, output: Option<PathBuf>) -> Result<Exit> {
    let path = output.unwrap_or_else(|| source.with_file_name("suite.toml"));
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let suite = archsweep_starter::starter_suite(source, folder)?;
    if path == Path::new("-") {
        reports::print(&suite)?;
        return Ok(Exit::Success);
    }
    File::create_new(&path).and_then(|mut file| file.write_all(suite.as_bytes())).with_context(
        || format!("cannot write {} (--output names another file)", path.display()),
    )?;
    let path = path.display();
    reports::print(&format!("wrote {path}; check its guesses, then: archsweep run {path}"))?;
    Ok(Exit::Success)
}
