//! `baseline save` and `baseline merge`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use archsweep_loader::baseline;
use archsweep_model::{Baseline, Status, words::list};
use clap::Subcommand;

use super::history;
use crate::{arguments::Fleet, exit::Exit, machine::Machine, reports};

#[derive(Subcommand)]
pub enum BaselineCommand {
    /// Accept a run's results and findings
    Save {
        /// An id, the start of one, or `latest`
        run: String,
        file: PathBuf,
        #[command(flatten)]
        fleet: Fleet,
    },
    /// Join the baselines of several sites or queues
    Merge {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
}

pub async fn save(machine: &Machine, selector: &str, file: &Path, fleet: &Fleet) -> Result<Exit> {
    let remote = machine.connect(fleet).await?;
    let run = history::load(machine, selector, remote.as_ref()).await?;
    let (accepted, arrays) = archsweep_judge::gate::baseline_of(&run);
    let id = &run.summary.id;
    ensure!(!run.results.suite.is_inspection(), "run {id} is an inspection, which ran nothing");
    ensure!(!accepted.cases.is_empty(), "no cell of run {id} ran, so there is nothing to accept");
    let blobs = machine.home.blobs()?;
    if let Some(remote) = &remote {
        remote.download(&Vec::from_iter(arrays.keys().copied()), &blobs).await?;
    }
    let saved = baseline::save(file, &run, (accepted, arrays), &blobs)?;
    let not_run = run.results.cells.iter().filter(|it| it.outcome.status == Status::NotRun).count();
    if not_run > 0 || !run.results.suite.rejected.is_empty() {
        eprintln!("warning: not all of run {id} ran, and only what did is accepted");
    }
    if !saved.reduced.is_empty() {
        let cases = list(&saved.reduced, 8);
        eprintln!("warning: the baseline no longer covers all that it did of {cases}");
    }
    let findings = run.findings.iter().filter(|it| it.fails()).count();
    let folder = baseline::arrays_folder(file);
    reports::print(&format!(
        "saved run {id} to {}\n{}, newly accepted findings: {findings}, arrays in {}: {}",
        file.display(),
        extent(&saved.baseline),
        folder.display(),
        saved.arrays
    ))?;
    Ok(Exit::Success)
}

pub fn merge(files: &[PathBuf], output: &Path) -> Result<Exit> {
    let (first, others) = files.split_first().context("name the baselines to merge")?;
    let merged = baseline::merge(first, others, output)?;
    reports::print(&format!("merged into {}\n{}", output.display(), extent(&merged)))?;
    Ok(Exit::Success)
}

fn extent(baseline: &Baseline) -> String {
    let cells: usize = baseline.cases.values().map(|it| it.cells.len()).sum();
    format!("cases: {}, cells: {cells}", baseline.cases.len())
}
