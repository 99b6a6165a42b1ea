//! `canary`: `run` with the built-in suite.

use std::{fs, io, path::Path};

use anyhow::{Context, Result, ensure};
use archsweep_canary::Content;
use archsweep_loader::npy;
use archsweep_model::Release;
use archsweep_toolchain::Toolchain;

use crate::{arguments::RunOptions, exit::Exit, machine::Machine, reports};

pub async fn canary(
    machine: &Machine,
    only_to: Option<&Path>,
    options: &RunOptions,
) -> Result<Exit> {
    if let Some(folder) = only_to {
        let is_taken = fs::read_dir(folder).is_ok_and(|mut it| it.next().is_some());
        ensure!(!is_taken, "{} is not empty", folder.display());
        write(folder, options.selection.toolkits.iter().min().copied())?;
        reports::print(&folder.join(archsweep_canary::SUITE).to_string_lossy())?;
        return Ok(Exit::Success);
    }
    let folder = archsweep_toolchain::temporary_folder()?;
    write(folder.path(), oldest_toolkit(machine, options))?;
    let suite = folder.path().join(archsweep_canary::SUITE);
    super::run::run(machine, archsweep_loader::load(&suite, &options.request())?, options).await
}

/// Unknown on a fleet unless toolkits are named, since an agent with an older one may yet join.
fn oldest_toolkit(machine: &Machine, options: &RunOptions) -> Option<Release> {
    let named = &options.selection.toolkits;
    if !named.is_empty() || options.fleet.address().is_some() {
        return named.iter().min().copied();
    }
    Toolchain::discover(&machine.search()).offers().iter().map(|it| it.id.release).min()
}

fn write(folder: &Path, oldest: Option<Release>) -> Result<()> {
    let write_file = |(name, content): (String, Content)| -> io::Result<()> {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        match content {
            Content::Text(text) => fs::write(path, text),
            Content::Array(it) => npy::write(&path, it.element, it.count(), &mut &it.bytes[..]),
        }
    };
    let written = archsweep_canary::files(oldest).into_iter().try_for_each(write_file);
    written.with_context(|| format!("cannot write the canary suite to {}", folder.display()))
}
