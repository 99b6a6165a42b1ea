//! `inspect`: a run whose cells end with their builds.

use std::{path::Path, time::Duration};

use anyhow::Result;
use archsweep_model::{Capability, Goal, Request, millis, typed};
use clap::Args;

use super::run;
use crate::{
    arguments::{Fleet, ReportFiles, Selection},
    exit::Exit,
    machine::Machine,
};

#[derive(Args)]
pub struct InspectOptions {
    #[command(flatten)]
    pub selection: Selection,
    /// Build for these [default: the suite's, else the fleet's GPUs, else one for each generation]
    #[arg(long = "compute-capability", value_name = "CC,...", value_delimiter = ',')]
    #[arg(value_parser = typed::capability)]
    pub capabilities: Vec<Capability>,
    /// Stop after this long, such as 30m, and report what was built
    #[arg(long, value_name = "DURATION", value_parser = typed::duration)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub files: ReportFiles,
    #[command(flatten)]
    pub fleet: Fleet,
}

pub async fn inspect(machine: &Machine, suite: &Path, options: InspectOptions) -> Result<Exit> {
    let InspectOptions { mut selection, mut capabilities, timeout, files, fleet } = options;
    // So that the line of a run on reference devices inspects what that run would build.
    capabilities.extend(selection.reference.take().unwrap_or_default());
    capabilities.sort_unstable();
    capabilities.dedup();
    let (goal, timeout_ms) = (Goal::Inspect, timeout.map(millis));
    let request =
        Request { goal, capabilities, timeout_ms, explain_budget_ms: None, ..selection.request() };
    let to = run::Delivery {
        fleet: &fleet,
        pools: None,
        detach: false,
        files: &files,
        webhook: None,
        soak: None,
    };
    let bundle = archsweep_loader::load(suite, &request)?;
    run::with_suite(bundle, async |it| run::carry_out(machine, &it, to).await).await
}
