//! Every GPU that has connected, and when each was last tested.

use std::collections::BTreeMap;

use crate::{Device, DeviceKind, Observed, Scope, Status};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inventory {
    /// By UUID.
    pub devices: BTreeMap<String, Listed>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Listed {
    /// As it was last seen.
    pub device: Device,
    /// The end of the last run in which it ran a cell, in milliseconds since the Unix epoch.
    pub tested_ms: Option<u64>,
    /// Since it was last seen, another device of its class has come with a new driver. So its
    /// class was upgraded rather than lost, and any driver on its model stands for it.
    pub is_outdated: bool,
    /// When its agent last came or went.
    pub seen_ms: Option<u64>,
    /// When it was last set aside, for failing where a twin passed.
    pub set_aside_ms: Option<u64>,
}

impl Inventory {
    /// Takes in devices as their agents connected, in that order.
    pub fn admit(&mut self, devices: Vec<Device>) {
        for device in devices.into_iter().filter(keeps_its_uuid) {
            let known = self.devices.remove(&device.uuid);
            if let Some(Listed { device: Device { class, .. }, .. }) = &known
                && *class != device.class
                && class.is_of_model(&device.class)
            {
                let twins = self.devices.values_mut().filter(|it| it.device.class == *class);
                twins.for_each(|it| it.is_outdated = true);
            }
            let (tested_ms, seen_ms, set_aside_ms) =
                known.map(|it| (it.tested_ms, it.seen_ms, it.set_aside_ms)).unwrap_or_default();
            let listed = Listed { device, tested_ms, is_outdated: false, seen_ms, set_aside_ms };
            self.devices.insert(listed.device.uuid.clone(), listed);
        }
    }

    /// What is listed already may be newer than the run's view of it.
    pub fn record(&mut self, run: &Observed) {
        for device in &run.results.devices {
            match self.devices.get_mut(&device.uuid) {
                Some(listed) => listed.is_outdated &= listed.device.class != device.class,
                None => self.admit(vec![device.clone()]),
            }
        }
        for cell in run.results.cells.iter().filter(|it| it.outcome.status != Status::NotRun) {
            let device = cell.device.and_then(|it| run.results.devices.get(it as usize));
            if let Some(listed) = device.and_then(|it| self.devices.get_mut(&it.uuid)) {
                listed.tested_ms = listed.tested_ms.max(Some(run.header.finished_ms));
            }
        }
    }

    /// Drops the devices with this UUID, host, pool or model, and says how many they were.
    pub fn forget(&mut self, name: &str) -> usize {
        let before = self.devices.len();
        self.devices.retain(
            |_, Listed { device: Device { class, uuid, host, details, .. }, .. }| {
                let mut names = [&*uuid, host, &class.name].into_iter().chain(&details.pool);
                !names.any(|it| Scope::names(name, it))
            },
        );
        before - self.devices.len()
    }

    /// The devices that Slurm jobs brought, but for those whose class was upgraded.
    pub fn of_jobs(&self) -> Vec<Device> {
        let current = self.devices.values().filter(|it| !it.is_outdated).map(|it| &it.device);
        current.filter(|it| it.details.job.is_some()).cloned().collect()
    }
}

/// Of reference devices, only a Slurm pool's do.
pub fn keeps_its_uuid(device: &Device) -> bool {
    device.class.kind == DeviceKind::Gpu || device.details.job.is_some()
}
