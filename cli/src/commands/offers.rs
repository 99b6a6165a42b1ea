//! `fleet` and `toolkit`: what there is to run on.

use std::path::Path;

use anyhow::Result;
use archsweep_agent::Agent;
use archsweep_model::Offer;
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
