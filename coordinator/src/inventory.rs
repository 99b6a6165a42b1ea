//! The inventory's file.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    mem,
    path::{Path, PathBuf},
};

use archsweep_formats::As;
use archsweep_model::{Device, Inventory, Listed, keeps_its_uuid};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::{CoordinatorError, draft::Draft};

const FORMAT: u32 = 1;

/// Its name in a home.
pub const FILE: &str = "inventory.json";

/// With no file it is empty.
pub fn read(path: &Path) -> Result<Inventory, CoordinatorError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    #[derive(Deserialize)]
    struct Stored {
        devices: As<BTreeMap<String, Listed>>,
    }
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Inventory::default()),
        read => read.map_err(|cause| CoordinatorError::file(path, cause))?,
    };
    let damaged = |cause| CoordinatorError::file(path, cause);
    match serde_json::from_slice(&bytes).map_err(damaged)? {
        Versioned { format: FORMAT } => {
            let Stored { devices: As(devices) } =
                serde_json::from_slice(&bytes).map_err(damaged)?;
            Ok(Inventory { devices })
        }
        Versioned { format } => Err(CoordinatorError::file(
            path,
            format!("it has format {format}, and this release reads format {FORMAT}"),
        )),
    }
}

pub fn to_json(inventory: &Inventory) -> String {
    format!("{:#}", serde_json::json!({ "format": FORMAT, "devices": As(&inventory.devices) }))
}

/// Changes the file, which several runs may do at once. `change` may be called more than once.
pub fn update<T>(
    path: &Path,
    mut change: impl FnMut(&mut Inventory) -> T,
) -> Result<T, CoordinatorError> {
    let failed = |cause| CoordinatorError::file(path, cause);
    loop {
        let draft = Draft::begin(path).map_err(failed)?;
        let mut inventory = read(path)?;
        let before = inventory.clone();
        let answer = change(&mut inventory);
        if inventory == before || draft.publish(to_json(&inventory).as_bytes()).map_err(failed)? {
            return Ok(answer);
        }
    }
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
        let mut arrivals = self.arrivals.lock();
        let was_empty = arrivals.is_empty();
        arrivals.extend(devices.iter().filter(|it| keeps_its_uuid(it)).cloned());
        was_empty && !arrivals.is_empty()
    }

    /// Writes the queued devices and the change, and gives the result. It blocks.
    pub fn flush(&self, mut change: impl FnMut(&mut Inventory)) -> Result<Inventory, String> {
        let _writing = self.writing.lock();
        let arrivals = mem::take(&mut *self.arrivals.lock());
        let updated = update(&self.path, |inventory| {
            inventory.admit(arrivals.clone());
            change(inventory);
            inventory.clone()
        });
        updated.map_err(|error| {
            // The next run writes them, or else says that the fleet is unknown.
            self.arrivals.lock().splice(..0, arrivals);
            tracing::error!("{error}");
            error.to_string()
        })
    }
}
