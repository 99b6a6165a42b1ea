//! Keeps a home from other users, since it holds sources, inputs, results and tokens.

use std::{
    fs::{
        DirBuilder, Metadata, Permissions, {self},
    },
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::Path,
};

use crate::files;

const OTHERS: u32 = 0o077;
const STICKY: u32 = 0o1000;
/// How a site marks a folder that a group works in.
const GROUP_FOLDER: u32 = 0o2020;

/// What only the home's owner may read.
pub(crate) const PRIVATE: [&str; 8] =
    ["blobs", "build-cache", "inventory.json", "journals", "runs", "slurm-logs", "token", "tokens"];
/// What else belongs to a home. Keys have a mode of their own, and toolkits may be shared.
const HARMLESS: [&str; 6] =
    ["demo", "inventory.lock", "lost+found", "slurm.toml", "tls", "toolkits"];

/// Makes a folder that only its owner can enter, unless it exists. Its parents get the usual mode.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Closes the home's stores, and the folder itself unless it has another use too.
pub(crate) fn close_home(home: &Path) {
    PRIVATE.iter().for_each(|name| close(&home.join(name), |_| true));
    let is_ours = |name: &String| {
        PRIVATE.contains(&&**name) || HARMLESS.contains(&&**name) || files::is_partial(name)
    };
    close(home, |found| {
        let is_shared = found.mode() & STICKY != 0 || found.mode() & GROUP_FOLDER == GROUP_FOLDER;
        !is_shared && files::names_in(home).is_ok_and(|names| names.iter().all(is_ours))
    });
}

/// What belongs to another user is theirs to close.
fn close(path: &Path, is_wanted: impl FnOnce(&Metadata) -> bool) {
    if let Ok(found) = path.metadata()
        && found.mode() & OTHERS != 0
        && found.uid() == rustix::process::geteuid().as_raw()
        && is_wanted(&found)
        && let Err(error) =
            fs::set_permissions(path, Permissions::from_mode(found.mode() & 0o7777 & !OTHERS))
    {
        tracing::warn!("other users may be able to read {}: {error}", path.display());
    }
}
