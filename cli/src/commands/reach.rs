//! Which devices a run is for, and the `inventory` of those that have connected.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use archsweep_coordinator::inventory;
use archsweep_model::{matrix::Matrix, scope::Scope, suite::Suite};
use archsweep_slurm::Slurm;
use clap::Args;

use crate::{exit::Exit, machine::Machine, reports};

#[derive(Args, Default)]
pub struct DeviceOptions {
    /// Get devices from Slurm, with no coordinator of your own, as on a login node
    #[arg(long, conflicts_with = "detach")]
    pub slurm: bool,
    /// The pools for --slurm, like configs/slurm.toml [default: slurm.toml in the home]
    #[arg(long, value_name = "FILE", requires = "slurm")]
    pub config: Option<PathBuf>,
    /// Use only this host's devices; a name may end in * (repeatable)
    #[arg(long = "host", value_name = "NAME", value_delimiter = ',')]
    hosts: Vec<String>,
    /// Use only this pool's devices (repeatable)
    #[arg(long = "pool", value_name = "NAME", value_delimiter = ',')]
    pools: Vec<String>,
    /// Run on each GPU, whatever the suite says
    #[arg(long)]
    every_device: bool,
    /// The share of the fleet's GPUs that every_device must test, such as 95% [default: 100%]
    #[arg(long, value_name = "PERCENT", value_parser = share_ppm)]
    min_coverage: Option<u32>,
}

/// The sign is required, since 0.9 could mean two things.
fn share_ppm(text: &str) -> Result<u32, &'static str> {
    let percent = text.trim().strip_suffix('%').and_then(|it| it.trim().parse::<f64>().ok());
    let percent = percent.filter(|it| (0.0..=100.0).contains(it));
    Ok((percent.ok_or("give a share from 0% to 100%, with its sign")? * 1e4).round() as u32)
}

impl DeviceOptions {
    /// With `slurm`, the names of pools can be checked at once.
    pub fn apply(&self, suite: &mut Suite, slurm: Option<&Slurm>) -> Result<()> {
        let has_sweep = self.every_device || suite.cases.iter().any(|it| it.matrix.every_device);
        ensure!(
            has_sweep || self.min_coverage.is_none(),
            "--min-coverage needs --every-device, or `every_device` in the suite"
        );
        let pools = self.pools.clone();
        if let Some(slurm) = slurm {
            let known = Vec::from_iter(slurm.pools.keys().cloned());
            for name in &pools {
                let exists = known.iter().any(|it| Scope::names(name, it));
                ensure!(exists, "there is no pool {name}; the pools are {}", known.join(", "));
            }
        }
        let may_miss_ppm = self.min_coverage.map_or(0, |least| 1_000_000 - least);
        let scope = Scope { hosts: self.hosts.clone(), pools, may_miss_ppm };
        let change = |matrix: &Arc<Matrix>| {
            let every_device = matrix.every_device || self.every_device;
            Arc::new(Matrix { scope: scope.clone(), every_device, ..(**matrix).clone() })
        };
        let mut changed = HashMap::new();
        for case in &mut suite.cases {
            case.matrix = Arc::clone(changed.entry(case.matrix.clone()).or_insert_with_key(change));
        }
        suite.select_scope();
        Ok(())
    }
}

pub fn inventory(machine: &Machine, forget: &[String], json: bool) -> Result<Exit> {
    let path = machine.home.path().join(inventory::FILE);
    for name in forget {
        let dropped = inventory::update(&path, |it| it.forget(name))?;
        ensure!(dropped > 0, "the inventory has no host, pool, model or UUID {name}");
    }
    let inventory = inventory::read(&path)?;
    let devices = inventory.devices.values().map(|it| (&it.device, it.tested_ms));
    reports::print(&match json {
        true => inventory::to_json(&inventory),
        false => archsweep_report::inventory(devices.collect()),
    })?;
    Ok(Exit::Success)
}

#[test]
fn a_coverage_is_a_percentage() {
    assert_eq!(share_ppm(" 99.5 % "), Ok(995_000));
    assert!(["0.9", "101%", "-1%", "NaN%", "%"].iter().all(|it| share_ppm(it).is_err()));
}
