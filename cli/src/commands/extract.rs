//! `extract`.

use anyhow::Result;
use archsweep_model::{Exit, words::count};
use archsweep_repro::{Extract, check_vacant};

use super::history;
use crate::{arguments::ExtractOptions, machine::Machine, reports};

pub async fn extract(machine: &Machine, options: &ExtractOptions) -> Result<Exit> {
    check_vacant(&options.folder)?;
    let remote = machine.connect(&options.fleet).await?;
    let run = history::load(machine, &options.run, remote.as_ref()).await?;
    let (mut extract, blobs) =
        (Extract::of(&run, &options.case, &options.kernels)?, machine.home.blobs()?);
    if let Some(remote) = &remote {
        remote.download(&extract.blobs(), &blobs).await?;
    }
    extract.leave_out(&blobs.missing(&extract.blobs()))?;
    let suite = extract.write(&options.folder, &blobs)?;
    extract.left_out.iter().for_each(|it| eprintln!("warning: {it}"));
    reports::print(&format!(
        "Wrote {}, with {}.",
        suite.display(),
        count(extract.count(), "launch")
    ))?;
    Ok(Exit::Success)
}
