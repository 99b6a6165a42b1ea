//! The inventory's file.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    mem,
    path::{Path, PathBuf},
};

use archsweep_formats::As;
use archsweep_model::{Device, Inventory, Listed, Time};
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

/// A coordinator's inventory. News queues for it, so that when a whole fleet connects at once the
/// file is written a few times, and not once for each agent.
pub(crate) struct InventoryFile {
    path: PathBuf,
    news: Mutex<Vec<(Time, News)>>,
    writing: Mutex<()>,
}

#[derive(Clone)]
pub(crate) enum News {
    Came(Device),
    /// These two have a UUID.
    Went(String),
    SetAside(String),
}

impl InventoryFile {
    pub fn at(path: PathBuf) -> Self {
        Self { path, news: Mutex::default(), writing: Mutex::default() }
    }

    /// Returns whether `flush` is needed, and no earlier caller has been told so. A device that is
    /// set aside waits for the next, which its run's end brings at the latest.
    pub fn enqueue(&self, now: Time, news: impl IntoIterator<Item = News>) -> bool {
        let mut queue = self.news.lock();
        let is_urgent = |it: &(Time, News)| !matches!(it.1, News::SetAside(_));
        let was_due = queue.iter().any(is_urgent);
        queue.extend(news.into_iter().map(|it| (now, it)));
        !was_due && queue.iter().any(is_urgent)
    }

    /// Writes the queued news and the change, and gives the result. It blocks.
    pub fn flush(&self, mut change: impl FnMut(&mut Inventory)) -> Result<Inventory, String> {
        let _writing = self.writing.lock();
        let news = mem::take(&mut *self.news.lock());
        let updated = update(&self.path, |inventory| {
            apply(inventory, news.clone());
            change(inventory);
            inventory.clone()
        });
        updated.map_err(|error| {
            // The next run writes them, or else says that the fleet is unknown.
            self.news.lock().splice(..0, news);
            tracing::error!("{error}");
            error.to_string()
        })
    }

    /// As a flush would leave it. It blocks, and writes nothing.
    pub fn current(&self) -> Result<Inventory, CoordinatorError> {
        let _writing = self.writing.lock();
        let mut inventory = read(&self.path)?;
        let news = self.news.lock().clone();
        apply(&mut inventory, news);
        Ok(inventory)
    }
}

/// A device that was forgotten meanwhile stays so, unless it comes again.
fn apply(inventory: &mut Inventory, news: Vec<(Time, News)>) {
    for (time, news) in news {
        let (uuid, is_seen) = match news {
            News::Came(device) => {
                let uuid = device.uuid.clone();
                inventory.admit(vec![device]);
                (uuid, true)
            }
            News::Went(uuid) => (uuid, true),
            News::SetAside(uuid) => (uuid, false),
        };
        if let Some(listed) = inventory.devices.get_mut(&uuid) {
            *(if is_seen { &mut listed.seen_ms } else { &mut listed.set_aside_ms }) = Some(time);
        }
    }
}
