//! Folders that other users cannot read, for sources, code and captured environments.

use std::{
    fs::{
        DirBuilder, Permissions, {self},
    },
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::PathBuf,
};

use archsweep_process::temporary::TemporaryFolder;

const MODE: u32 = 0o700;

pub fn temporary_folder() -> io::Result<TemporaryFolder> {
    TemporaryFolder::within(&std::env::temp_dir())
}

/// A folder in the user's cache directory. It may not exist, if that cannot be written.
pub(crate) fn cache_folder(name: &str) -> Option<PathBuf> {
    let all = dirs::cache_dir()?.join("archsweep");
    let folder = all.join(name);
    if DirBuilder::new().recursive(true).mode(MODE).create(&folder).is_ok() {
        // They may have been there already, and open.
        for path in [&all, &folder] {
            let _ = fs::set_permissions(path, Permissions::from_mode(MODE));
        }
    }
    Some(folder)
}
