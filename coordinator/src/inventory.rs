//! Every GPU that a run has seen, and when each was last tested.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::ErrorKind,
    path::Path,
};

use archsweep_model::{
    execute::Status,
    fleet::{Device, DeviceKind},
    suite::Scope,
    verdict::Observed,
};
use serde::{Deserialize, Serialize};

use crate::CoordinatorError;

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

    /// Changes the file under a lock, since several runs may end at once.
    pub fn update<T>(
        path: &Path,
        change: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, CoordinatorError> {
        let failed = |cause| CoordinatorError::file(path, cause);
        let lock = File::create(path.with_extension("lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let mut inventory = Self::read(path)?;
        let answer = change(&mut inventory);
        let bytes = serde_json::to_vec_pretty(&inventory).map_err(CoordinatorError::failed)?;
        archsweep_store::replace_file(path, &bytes, None)?;
        Ok(answer)
    }

    /// Only a pool's reference devices keep their UUIDs, so others are left out.
    pub(crate) fn record(&mut self, run: &Observed) {
        let lasts = |it: &&Device| it.class.kind == DeviceKind::Gpu || it.details.job.is_some();
        for device in run.results.devices.iter().filter(lasts) {
            let tested_ms = self.devices.get(&device.uuid).and_then(|it| it.tested_ms);
            self.devices.insert(device.uuid.clone(), Listed { device: device.clone(), tested_ms });
        }
        for cell in run.results.cells.iter().filter(|it| it.outcome.status != Status::NotRun) {
            let device = cell.device.and_then(|it| run.results.devices.get(it as usize));
            if let Some(listed) = device.and_then(|it| self.devices.get_mut(&it.uuid)) {
                listed.tested_ms = listed.tested_ms.max(Some(run.header.finished_ms));
            }
        }
    }

    /// Drops the devices with this UUID or host, and says how many they were.
    pub fn forget(&mut self, name: &str) -> usize {
        let before = self.devices.len();
        self.devices
            .retain(|uuid, it| !Scope::names(name, uuid) && !Scope::names(name, &it.device.host));
        before - self.devices.len()
    }
}
