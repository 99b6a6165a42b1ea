//! `extract`.

use std::path::PathBuf;

use anyhow::Result;
use archsweep_model::{Exit, words::count};
use archsweep_repro::{Extract, check_vacant};
use clap::Args;

use super::history;
use crate::{arguments::Fleet, machine::Machine, reports};

#[derive(Args)]
pub struct ExtractOptions {
    /// An id, the start of one, or `latest`
    pub run: String,
    /// The program
    pub case: String,
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Take only the kernels whose names match (repeatable)
    #[arg(long = "kernel", value_name = "GLOB")]
    pub kernels: Vec<String>,
    #[command(flatten)]
    pub fleet: Fleet,
}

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
