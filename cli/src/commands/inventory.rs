//! `inventory`: the devices that have connected.

use anyhow::{Result, ensure};
use archsweep_coordinator::inventory;

use crate::{exit::Exit, machine::Machine, reports};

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
