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
use archsweep_suite::parse::{Behind, Tree};
use glob::{MatchOptions, Pattern};

use crate::{bundle::Blob, disk};

/// Version control, and what ties a CMake build to the compilers and paths of an earlier one.
const LEFT_OUT: [&str; 5] = [".git", ".hg", ".svn", "CMakeCache.txt", "CMakeFiles"];
/// One of these marks a Python or conda environment, whose files hold its path and cannot move.
const INSTALLED: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
const DEPTH: usize = 64;

struct Walk<'a> {
    tree: Tree,
    data: &'a [String],
    /// The device and inode of those with an absolute path, which may lie in the folder too.
    absolute_data: Vec<(u64, u64)>,
    /// Each with whether it is for folders alone.
    left_out: Vec<(Pattern, bool)>,
    /// Entries and bytes under each name at the top.
    shares: HashMap<String, (usize, u64)>,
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
    behind: &Behind,
    blobs: &mut HashMap<Digest, Blob>,
) -> Result<Tree, String> {
    let mut private = Vec::from_iter(env::var_os("ARCHSWEEP_TOKEN_FILE").map(PathBuf::from));
    private.extend(Home::locate().iter().flat_map(Home::private_paths));
    let private = private.iter().flat_map(fs::metadata).map(|it| (it.dev(), it.ino())).collect();
    let left_out = behind
        .left_out
        .iter()
        .map(|it| Ok((pattern(it)?, it.ends_with('/'))))
        .collect::<Result<_, String>>()?;
    let (tree, shares, within) = Default::default();
    let data = &behind.data;
    let absolute = data.iter().filter(|it| it.starts_with('/')).flat_map(fs::metadata);
    let absolute_data = absolute.map(|it| (it.dev(), it.ino())).collect();
    let mut walk = Walk {
        tree,
        data,
        absolute_data,
        left_out,
        shares,
        blobs,
        within,
        private,
        entries: 0,
        bytes: 0,
    };
    walk.folder(root, "").map_err(|(key, problem)| {
        format!("{}: {problem}", format!("{written}/{key}").trim_end_matches('/'))
    })?;
    Ok(walk.tree)
}

/// As in `.gitignore`, a glob with no slash in it matches at any depth.
fn pattern(written: &str) -> Result<Pattern, String> {
    let glob = written.trim_end_matches('/');
    let anywhere = if glob.contains('/') { "" } else { "**/" };
    Pattern::new(&format!("{anywhere}{}", glob.trim_start_matches("./").trim_start_matches('/')))
        .map_err(|error| format!("`leave_out` has {written:?}, which is no glob: {}", error.msg))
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
        let by_folders = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let is_data = self.data.iter().any(|it| it == key)
            || self.absolute_data.contains(&(metadata.dev(), metadata.ino()));
        let leads_to_data = self.data.iter().any(|it| Path::new(it).starts_with(key));
        let mut left_out = self.left_out.iter().filter(|it| metadata.is_dir() || !it.1);
        let left_out = left_out.find(|it| it.0.matches_with(key, by_folders));
        if let Some(&(_, is_folder)) = left_out.filter(|_| !leads_to_data && !is_data) {
            // The program may write there.
            self.tree.folders.extend(is_folder.then(|| key.to_owned()));
            return Ok(());
        }
        if is_data || INSTALLED.iter().any(|it| path.join(it).exists()) {
            let target = PathBuf::from_iter(path.components()).to_string_lossy().into_owned();
            self.tree.links.insert(key.to_owned(), target);
            return Ok(());
        }
        self.count(key, metadata.len()).map_err(|it| (String::new(), io::Error::other(it)))?;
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

    fn count(&mut self, key: &str, bytes: u64) -> Result<(), String> {
        let top = key.split('/').next().unwrap_or(key);
        let share = self.shares.entry(top.to_owned()).or_default();
        *share = (share.0 + 1, share.1 + bytes);
        (self.entries, self.bytes) = (self.entries + 1, self.bytes + bytes);
        let has_too_many = self.entries > limits::SOURCE_FILES;
        if !has_too_many && self.bytes <= limits::PACKAGE_BYTES {
            return Ok(());
        }
        let size = |it: &(usize, u64)| if has_too_many { it.0 as u64 } else { it.1 };
        let most = self.shares.iter().max_by_key(|it| (size(it.1), it.0)).map_or(top, |it| it.0);
        Err(format!(
            "a program's folder may hold {} files and {} GiB. This one has {} files and {} bytes or \
             more, and {most} takes the most. If the program reads it, name it in `data` (--data \
             {most}), which is not copied; if not, in `leave_out` (--leave-out {most})",
            limits::SOURCE_FILES,
            limits::PACKAGE_BYTES >> 30,
            self.entries,
            self.bytes
        ))
    }
}
