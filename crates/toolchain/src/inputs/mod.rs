//! What a build read on its machine besides the case's files, so that a change there is noticed.
//!
//! A path that was tried and not found counts too, since a file that appears there may hide another.

pub(crate) mod observer;
mod trace;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsStr,
    fs::{
        Metadata, {self},
    },
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use archsweep_model::Digest;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Checking more would take longer than most builds.
const MOST_PATHS: usize = 200_000;

/// Paths, each as it was when a build used it.
pub struct Inputs {
    pub digest: Digest,
    pub bytes: Vec<u8>,
}

impl Inputs {
    pub(crate) fn of(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { digest: Digest::of(&bytes), bytes })
    }

    /// Whether all the paths in the `bytes` of some inputs are still as they were.
    pub fn are_unchanged(bytes: &[u8]) -> bool {
        rmp_serde::from_slice::<BTreeMap<ByteBuf, Stamp>>(bytes).is_ok_and(|stamps| {
            stamps.iter().all(|(path, stamp)| {
                Stamp::of(OsStr::from_bytes(path).as_ref(), stamp.is_listed).0 == *stamp
            })
        })
    }
}

/// The inputs that many builds share, which are looked at once. It should last for one run.
#[derive(Default)]
pub struct SharedInputs(Mutex<HashMap<Digest, Arc<LookedAt>>>);

type LookedAt = OnceLock<Option<Arc<Inputs>>>;

/// Collects the inputs of one build.
pub struct InputLog<'a> {
    shared: &'a SharedInputs,
    lists: RefCell<Option<Vec<Arc<Inputs>>>>,
}

impl<'a> InputLog<'a> {
    pub fn new(shared: &'a SharedInputs) -> Self {
        Self { shared, lists: Some(Vec::new()).into() }
    }

    /// `None` if the build may have read something else.
    pub fn finish(self) -> Option<Vec<Arc<Inputs>>> {
        self.lists.into_inner()
    }

    /// `None` stands for inputs that cannot be known.
    pub(crate) fn add(&self, inputs: Option<Arc<Inputs>>) {
        let both = self.lists.take().zip(inputs);
        self.lists.replace(both.map(|(lists, inputs)| [lists, vec![inputs]].concat()));
    }

    pub(crate) fn add_shared(&self, key: Digest, find: impl FnOnce() -> Option<Arc<Inputs>>) {
        let mut all = self.shared.0.lock();
        let slot = all.entry(key).or_default().clone();
        drop(all);
        self.add(slot.get_or_init(find).clone());
    }
}

/// Changes whenever what is at a path does, without reading it.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// Whether it matters which names a folder holds.
    is_listed: bool,
    link: Option<ByteBuf>,
    inode: Option<u64>,
    /// The size and both times. Unlike the time of writing, that of the last change cannot be set back.
    contents: Option<(u64, [i64; 4])>,
}

impl Stamp {
    fn of(path: &Path, is_listed: bool) -> (Self, Option<Metadata>) {
        let (mut found, mut link) = (fs::symlink_metadata(path).ok(), None);
        if found.as_ref().is_some_and(Metadata::is_symlink) {
            link = fs::read_link(path).ok().map(|it| ByteBuf::from(it.as_os_str().as_bytes()));
            found = fs::metadata(path).ok();
        }
        let contents = found.as_ref().filter(|it| is_listed || !it.is_dir());
        let contents = contents
            .map(|it| (it.len(), [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()]));
        (Self { is_listed, link, inode: found.as_ref().map(Metadata::ino), contents }, found)
    }
}

/// Inputs as they are gathered.
#[derive(Default)]
pub(crate) struct Stamps {
    pub stamps: BTreeMap<ByteBuf, Stamp>,
    /// Whether a change could go unseen.
    pub is_partial: bool,
    /// When the build began, if it has read these paths already.
    pub read_since: Option<SystemTime>,
}

impl Stamps {
    pub fn add(&mut self, path: &Path) {
        self.stamp(path, false);
    }

    pub fn add_listed(&mut self, folder: &Path) {
        self.stamp(folder, true);
    }

    /// The names in a folder and below and, if `with_files`, what the files hold.
    pub fn add_tree(&mut self, top: &Path, with_files: bool) {
        let (mut folders, mut seen) = (vec![top.to_owned()], HashSet::<PathBuf>::new());
        while let Some(folder) = folders.pop().filter(|_| !self.is_partial) {
            self.add_listed(&folder);
            let is_new = folder.canonicalize().is_ok_and(|it| seen.insert(it));
            for entry in fs::read_dir(&folder).into_iter().filter(|_| is_new).flatten().flatten() {
                let (path, is_file) =
                    (entry.path(), entry.file_type().is_ok_and(|it| it.is_file()));
                if !is_file && path.is_dir() {
                    folders.push(path);
                } else if with_files {
                    self.add(&path);
                }
            }
        }
    }

    pub fn finish(self) -> Option<Arc<Inputs>> {
        rmp_serde::to_vec(&self.stamps).ok().filter(|_| !self.is_partial).map(Inputs::of)
    }

    /// The first sight of a path is kept, so that one which the build itself changes shows as changed.
    fn stamp(&mut self, path: &Path, is_listed: bool) {
        let key = ByteBuf::from(path.as_os_str().as_bytes());
        if self.is_partial || self.stamps.get(&key).is_some_and(|it| it.is_listed || !is_listed) {
            return;
        }
        let (stamp, found) = Stamp::of(path, is_listed);
        if let Some((_, [.., seconds, nanoseconds])) = stamp.contents {
            // A file system that counts whole seconds hides a second change within one.
            let margin = if nanoseconds == 0 { 2 } else { 0 };
            let changed = Duration::new(seconds.unsigned_abs() + margin, nanoseconds as u32);
            let read = self.read_since.unwrap_or_else(SystemTime::now);
            self.is_partial |=
                !read.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it >= changed);
        }
        self.is_partial |= found.is_some_and(|it| !it.is_file() && !it.is_dir());
        self.is_partial |= self.stamps.len() >= MOST_PATHS;
        self.stamps.insert(key, stamp);
    }
}
