//! Every GPU that has connected, and when each was last tested.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    mem,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use archsweep_model::{
    execute::Status,
    fleet::{Device, DeviceKind},
    suite::Scope,
    verdict::Observed,
};
use serde::{Deserialize, Serialize};

use crate::{CoordinatorError, draft::Draft};

const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    format: u32,
    /// By UUID.
    pub devices: BTreeMap<String, Listed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    /// As it was last seen.
    pub device: Device,
    /// The end of the last run in which it ran a cell, in milliseconds since the Unix epoch.
    pub tested_ms: Option<u64>,
    /// Since it was last seen, another device of its class has come with a new driver. So its
    /// class was upgraded rather than lost, and any driver on its model stands for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_outdated: bool,
}

impl Default for Inventory {
    fn default() -> Self {
        Self { format: FORMAT, devices: BTreeMap::new() }
    }
}

impl Inventory {
    /// Its name in a home.
    pub const FILE: &str = "inventory.json";

    /// With no file it is empty.
    pub fn read(path: &Path) -> Result<Self, CoordinatorError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.map_err(|cause| CoordinatorError::file(path, cause))?,
        };
        let damaged = |cause| CoordinatorError::file(path, cause);
        match serde_json::from_slice(&bytes).map_err(damaged)? {
            Versioned { format: FORMAT } => serde_json::from_slice(&bytes).map_err(damaged),
            Versioned { format } => Err(CoordinatorError::file(
                path,
                format!("it has format {format}, and this release reads format {FORMAT}"),
            )),
        }
    }

    /// Changes the file, which several runs may do at once. `change` may be called more than once.
    pub fn update<T>(
        path: &Path,
        mut change: impl FnMut(&mut Self) -> T,
    ) -> Result<T, CoordinatorError> {
        let failed = |cause| CoordinatorError::file(path, cause);
        loop {
            let draft = Draft::begin(path).map_err(failed)?;
            let mut inventory = Self::read(path)?;
            let before = inventory.clone();
            let answer = change(&mut inventory);
            let bytes = serde_json::to_vec_pretty(&inventory).map_err(CoordinatorError::failed)?;
            if inventory == before || draft.publish(&bytes).map_err(failed)? {
                return Ok(answer);
            }
        }
    }

    /// Takes in devices as their agents connected, in that order.
    pub(crate) fn admit(&mut self, devices: Vec<Device>) {
        for device in devices.into_iter().filter(keeps_its_uuid) {
            let known = self.devices.remove(&device.uuid);
            if let Some(Listed { device: Device { class, .. }, .. }) = &known
                && *class != device.class
                && class.is_of_model(&device.class)
            {
                let twins = self.devices.values_mut().filter(|it| it.device.class == *class);
                twins.for_each(|it| it.is_outdated = true);
            }
            let tested_ms = known.and_then(|it| it.tested_ms);
            self.devices
                .insert(device.uuid.clone(), Listed { device, tested_ms, is_outdated: false });
        }
    }

    /// What is listed already may be newer than the run's view of it.
    pub(crate) fn record(&mut self, run: &Observed) {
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
    pub(crate) fn of_jobs(&self) -> Vec<Device> {
        let current = self.devices.values().filter(|it| !it.is_outdated).map(|it| &it.device);
        current.filter(|it| it.details.job.is_some()).cloned().collect()
    }
}

/// Of reference devices, only a Slurm pool's do.
fn keeps_its_uuid(device: &Device) -> bool {
    device.class.kind == DeviceKind::Gpu || device.details.job.is_some()
}

/// A coordinator's inventory. Devices queue for it, so that when a whole fleet connects at once
/// the file is written a few times, and not once for each agent.
pub(crate) struct InventoryFile {
    path: PathBuf,
    arrivals: Mutex<Vec<Device>>,
    writing: Mutex<()>,
}

impl InventoryFile {
    pub fn at(path: PathBuf) -> Self {
        Self { path, arrivals: Mutex::default(), writing: Mutex::default() }
    }

    /// Returns whether `flush` is needed, and no earlier caller has been told so.
    pub fn enqueue(&self, devices: &[Device]) -> bool {
        let mut arrivals = locked(&self.arrivals);
        let was_empty = arrivals.is_empty();
        arrivals.extend(devices.iter().filter(|it| keeps_its_uuid(it)).cloned());
        was_empty && !arrivals.is_empty()
    }

    /// Writes the queued devices and the change, and gives the result. It blocks.
    pub fn flush(&self, mut change: impl FnMut(&mut Inventory)) -> Result<Inventory, String> {
        let _writing = locked(&self.writing);
        let arrivals = mem::take(&mut *locked(&self.arrivals));
        let updated = Inventory::update(&self.path, |inventory| {
            inventory.admit(arrivals.clone());
            change(inventory);
            inventory.clone()
        });
        updated.map_err(|error| {
            // The next run writes them, or else says that the fleet is unknown.
            locked(&self.arrivals).splice(..0, arrivals);
            tracing::error!("{error}");
            error.to_string()
        })
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
