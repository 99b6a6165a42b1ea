//! `fleet` and `toolkit`: what there is to run on.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use archsweep_agent::Agent;
use archsweep_model::{Offer, Plan, Suite};
use archsweep_suite::plan::Planner;
use archsweep_toolchain::Toolchain;

use crate::{arguments::Fleet, exit::Exit, machine::Machine, reports};

/// The fleet's offers, or with no coordinator this machine's own.
pub async fn on_offer(machine: &Machine, fleet: &Fleet) -> Result<Vec<Offer>> {
    if let Some(remote) = machine.connect(fleet).await? {
        return Ok(remote.fleet().await?);
    }
    let agent = Agent::start(machine.agent_settings("", "")).await?;
    if let Some(reason) = agent.no_device_reason() {
        eprintln!("this machine has no GPU: {reason}");
    }
    Ok(vec![agent.offer().clone()])
}

/// What a run of the suite would do now.
pub async fn plan(machine: &Machine, suite: &Arc<Suite>, fleet: &Fleet) -> Result<Plan> {
    let mut offers = match (fleet.address(), &suite.request.reference) {
        (None, Some(_)) => vec![machine.agent_for(suite, "", "").await?.offer().clone()],
        _ => on_offer(machine, fleet).await?,
    };
    offers.iter_mut().for_each(|offer| offer.spread_system());
    let compilers: Vec<_> = offers.iter().flat_map(|offer| offer.compilers.clone()).collect();
    let devices: Vec<_> = offers.iter().flat_map(|offer| offer.devices.clone()).collect();
    Ok(Planner::resume(Arc::clone(suite), &compilers, &devices)?.plan().clone())
}

pub async fn fleet(machine: &Machine, fleet: &Fleet) -> Result<Exit> {
    reports::print(&archsweep_report::fleet(&on_offer(machine, fleet).await?))?;
    Ok(Exit::Success)
}

pub fn list_toolkits(machine: &Machine) -> Result<Exit> {
    let toolchain = Toolchain::discover(&machine.search());
    for problem in toolchain.problems() {
        eprintln!("warning: {problem}");
    }
    reports::print(&archsweep_report::toolkits(&toolchain.offers()))?;
    if let hosts @ [_, ..] = &toolchain.host_compilers()[..] {
        reports::print(&format!("\n{}", archsweep_report::host_compilers(hosts)))?;
    }
    Ok(Exit::Success)
}

pub fn install(machine: &Machine, version: &str, full: bool, from: Option<&Path>) -> Result<Exit> {
    let folder = machine.search().install_dir;
    let progress = &mut |step: &str| eprintln!("{step}");
    let place = match from {
        None => archsweep_toolchain::install(&folder, version, full, progress)?,
        Some(from) => {
            archsweep_toolchain::install_downloaded(&folder, version, full, from, progress)?
        }
    };
    reports::print(&format!("toolkit {version} is in {}", place.display()))?;
    Ok(Exit::Success)
}

pub fn download(machine: &Machine, version: &str, full: bool, into: &Path) -> Result<Exit> {
    let folder = machine.search().install_dir;
    let file = archsweep_toolchain::download(&folder, version, full, into, &mut |step| {
        eprintln!("{step}")
    })?;
    reports::print(&format!("wrote {}", file.display()))?;
    Ok(Exit::Success)
}
