//! `inspect`: a run whose cells end with their builds.

use std::{collections::HashMap, path::Path, sync::Arc};

use anyhow::Result;
use archsweep_model::matrix::Matrix;

use super::run;
use crate::{
    arguments::{InspectOptions, RunOptions},
    exit::Exit,
    machine::Machine,
};

pub async fn inspect(machine: &Machine, suite: &Path, options: InspectOptions) -> Result<Exit> {
    let InspectOptions { mut selection, mut capabilities, timeout, files, fleet } = options;
    // So that the line of a run on reference devices inspects what that run would build.
    capabilities.extend(selection.reference.take().unwrap_or_default());
    capabilities.sort_unstable();
    capabilities.dedup();
    let named = Some(capabilities).filter(|it| !it.is_empty());
    let build_only = |matrix: &Arc<Matrix>| {
        let compute_capabilities = named.clone().or_else(|| matrix.compute_capabilities.clone());
        let matrix = (**matrix).clone();
        Arc::new(Matrix { build_only: true, every_device: false, compute_capabilities, ..matrix })
    };
    let (mut bundle, mut changed) = (run::load(suite, &selection)?, HashMap::new());
    for case in &mut bundle.suite.cases {
        case.matrix = Arc::clone(changed.entry(case.matrix.clone()).or_insert_with_key(build_only));
    }
    let (no_explain, explain_budget, detach) = (true, None, false);
    let options = RunOptions {
        reach: Default::default(),
        baseline: None,
        waivers: Vec::new(),
        webhook: None,
        judges_upgrade: false,
        selection,
        timeout,
        no_explain,
        explain_budget,
        detach,
        files,
        fleet,
    };
    run::carry_out(machine, &bundle, &options).await
}
