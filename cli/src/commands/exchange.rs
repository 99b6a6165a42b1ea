//! `export` and `import`.

use std::path::Path;

use anyhow::Result;
use archsweep_loader::archive;

use super::history;
use crate::{arguments::Fleet, exit::Exit, machine::Machine, output_files, reports};

pub async fn export(machine: &Machine, selector: &str, file: &Path, fleet: &Fleet) -> Result<Exit> {
    let remote = machine.connect(fleet).await?;
    let run = history::load(machine, selector, remote.as_ref()).await?;
    output_files::ARCHIVE.check(file, &run.results.suite)?;
    let blobs = machine.home.blobs()?;
    if let Some(remote) = &remote {
        remote.download(&archive::blobs_of(&run), &blobs).await?;
    }
    archive::export(&run, &blobs, file)?;
    reports::print(&format!("exported run {} to {}", run.summary.id, file.display()))?;
    Ok(Exit::Success)
}

/// Prints the id alone, for scripts.
pub fn import(machine: &Machine, file: &Path, most_bytes: u64) -> Result<Exit> {
    reports::print(&archive::import(file, &machine.home, most_bytes)?.summary.id)?;
    Ok(Exit::Success)
}
