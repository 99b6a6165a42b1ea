//! Lists and hashes a program's folder.

use std::{
    collections::HashMap,
    env, fs, io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use archsweep_model::{Digest, limits};
use archsweep_store::Home;
use archsweep_suite::parse::Tree;

use crate::{bundle::Blob, disk};

/// Version control, and what ties a CMake build to the compilers and paths of an earlier one.
const LEFT_OUT: [&str; 5] = [".git", ".hg", ".svn", "CMakeCache.txt", "CMakeFiles"];
const DEPTH: usize = 64;

struct Walk<'a> {
    tree: Tree,
    blobs: &'a mut HashMap<Digest, Blob>,
    /// The device and inode of each folder that leads here, since links are followed.
    within: Vec<(u64, u64)>,
    /// Those of the home's stores and of the token's file, which a folder may happen to hold.
    private: Vec<(u64, u64)>,
    entries: usize,
    bytes: u64,
}

/// `written` is the folder as the suite names it.
pub(crate) fn read(
    root: &Path,
    written: &str,
    blobs: &mut HashMap<Digest, Blob>,
) -> Result<Tree, String> {
    let mut private = Vec::from_iter(env::var_os("ARCHSWEEP_TOKEN_FILE").map(PathBuf::from));
    private.extend(Home::locate().iter().flat_map(Home::private_paths));
    let private = private.iter().flat_map(fs::metadata).map(|it| (it.dev(), it.ino())).collect();
    let mut walk =
        Walk { tree: Tree::default(), blobs, within: Vec::new(), private, entries: 0, bytes: 0 };
    walk.folder(root, "").map_err(|(key, problem)| {
        format!("{}: {problem}", format!("{written}/{key}").trim_end_matches('/'))
    })?;
    Ok(walk.tree)
}

type Walked = Result<(), (String, io::Error)>;

impl Walk<'_> {
    fn folder(&mut self, path: &Path, key: &str) -> Walked {
        let here = |problem| (key.to_owned(), problem);
        let identity = fs::metadata(path).map(|it| (it.dev(), it.ino())).map_err(here)?;
        if self.within.contains(&identity) {
            return Ok(());
        }
        if self.within.len() >= DEPTH {
            return Err(here(io::Error::other(format!("folders may nest {DEPTH} deep"))));
        }
        self.within.push(identity);
        let before = self.entries;
        for entry in fs::read_dir(path).map_err(here)? {
            let entry = entry.map_err(here)?;
            let name = entry.file_name().into_string();
            let name = name.map_err(|it| here(io::Error::other(format!("{it:?} is not UTF-8"))))?;
            if !LEFT_OUT.contains(&&*name) {
                self.entry(&entry.path(), format!("{key}/{name}").trim_start_matches('/'))?;
            }
        }
        if self.entries == before && !key.is_empty() {
            self.tree.folders.insert(key.to_owned());
        }
        self.within.pop();
        Ok(())
    }

    /// Dangling links, sockets and the like are passed over.
    fn entry(&mut self, path: &Path, key: &str) -> Walked {
        let found = fs::metadata(path).ok().filter(|it| it.is_file() || it.is_dir());
        let found = found.filter(|it| !self.private.contains(&(it.dev(), it.ino())));
        let Some(metadata) = found else { return Ok(()) };
        self.entries += 1;
        self.bytes += metadata.len();
        if self.entries > limits::SOURCE_FILES || self.bytes > limits::PACKAGE_BYTES {
            let (files, size) = (limits::SOURCE_FILES, limits::PACKAGE_BYTES >> 30);
            let problem = format!("a program's folder may hold {files} files and {size} GiB");
            return Err((String::new(), io::Error::other(problem)));
        }
        if metadata.is_dir() {
            return self.folder(path, key);
        }
        let hash = |(file, _)| Ok(blake3::Hasher::new().update_reader(file)?.finalize().into());
        let digest = disk::open(path).and_then(hash).map_err(|it| (key.to_owned(), it))?;
        self.blobs.entry(digest).or_insert_with(|| Blob::Raw(path.to_owned()));
        Arc::make_mut(&mut self.tree.sources).files.insert(key.to_owned(), digest);
        if metadata.permissions().mode() & 0o111 != 0 {
            self.tree.executables.insert(key.to_owned());
        }
        Ok(())
    }
}
