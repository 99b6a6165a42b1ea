//! Paths as a builder will see them. Its tree has no symbolic links, so `..` is purely textual.

use std::path::{Component, Path, PathBuf};

/// Applies `.` and `..`, and tells of each folder that a `..` leaves.
pub(super) fn normalise(path: &Path, mut leaves: impl FnMut(&Path)) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                leaves(&plain);
                plain.pop();
            }
            _ => plain.push(component),
        }
    }
    plain
}

/// The way from one absolute folder to an absolute path.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { PathBuf::from(".") } else { way }
}

/// An absolute path becomes relative to `folder`, so that it leads into the builder's tree.
pub(super) fn portable(folder: &Path, path: &str) -> String {
    if Path::new(path).is_absolute() {
        relative(folder, Path::new(path)).to_string_lossy().into_owned()
    } else {
        path.to_owned()
    }
}
