//! The tree of files that a builder lays out for a case.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use archsweep_model::{Digest, Sources, limits};

use super::{
    cache::{File, SourceCache},
    paths,
};

/// Paths here are absolute. The root is the deepest folder that holds them all.
pub(super) struct Tree {
    workdir: PathBuf,
    root: PathBuf,
    files: BTreeMap<PathBuf, Rc<File>>,
    /// Where each file was first put.
    homes: HashMap<(PathBuf, PathBuf), PathBuf>,
    /// Folders that must exist because a path goes through them and out again.
    passages: BTreeSet<PathBuf>,
}

impl Tree {
    pub fn new(workdir: &Path) -> Self {
        let (workdir, root) = (workdir.to_owned(), workdir.to_owned());
        Self {
            workdir,
            root,
            files: BTreeMap::new(),
            homes: HashMap::new(),
            passages: BTreeSet::new(),
        }
    }

    /// Makes the tree wide enough that a path stays inside it, and gives the path without `..`.
    pub fn reach(&mut self, path: &Path, must_exist: bool) -> PathBuf {
        let plain = paths::normalise(path, |folder| {
            while !folder.parent().unwrap_or(folder).starts_with(&self.root) && self.root.pop() {}
            if must_exist {
                self.passages.insert(folder.to_owned());
            }
        });
        while !plain.starts_with(&self.root) && self.root.pop() {}
        plain
    }

    /// Puts a file where `path` leads, and gives the place from which its includes are followed.
    pub fn put(&mut self, path: &Path, file: &Rc<File>) -> Result<PathBuf, String> {
        let place = self.reach(path, true);
        let occupant = self.files.entry(place.clone()).or_insert_with(|| file.clone());
        if occupant.identity.1 != file.identity.1 {
            let [one, other] = [&*occupant, file].map(|it| it.identity.1.display());
            return Err(format!(
                "through `..` and a symbolic link, {one} and {other} would both be {} on a builder",
                paths::relative(&self.workdir, &place).display()
            ));
        }
        if self.files.len() > limits::SOURCE_FILES {
            return Err(format!(
                "the case has {} source files and headers or more, and the limit is {}; divide it",
                self.files.len(),
                limits::SOURCE_FILES
            ));
        }
        Ok(self.homes.entry(file.identity.clone()).or_insert(place).clone())
    }

    pub fn into_sources(
        self,
        units: Vec<String>,
        cache: &mut SourceCache,
    ) -> Result<Sources, String> {
        let mut files = BTreeMap::new();
        for (place, file) in &self.files {
            files.insert(self.key(place)?, self.contents(place, file, cache));
        }
        for passage in self.passages.iter().filter(|it| !self.workdir.starts_with(it)) {
            let next = self.files.range(passage.clone()..).next();
            if !next.is_some_and(|(place, _)| place.starts_with(passage)) {
                files.insert(self.key(&passage.join(".keep"))?, cache.keep(Arc::default()));
            }
        }
        Ok(Sources { files, workdir: self.key(&self.workdir)?, units })
    }

    fn key(&self, place: &Path) -> Result<String, String> {
        let key = place.strip_prefix(&self.root).ok().and_then(Path::to_str);
        key.map(str::to_owned).ok_or_else(|| format!("the path {} is not UTF-8", place.display()))
    }

    fn contents(&self, place: &Path, file: &File, cache: &mut SourceCache) -> Digest {
        let folder = place.parent().unwrap_or(place);
        let quoted = |to: &Path| format!("\"{}\"", paths::relative(folder, to).display());
        if let Some(home) = self.homes.get(&file.identity).filter(|home| *home != place) {
            // A copy would defeat `#pragma once`.
            return cache.keep(format!("#include {}\n", quoted(home)).into_bytes().into());
        }
        // An absolute include would read the builder's own disk, unseen by its cache.
        let mut absolute: Vec<_> = (file.directives.includes.iter())
            .filter(|(include, _)| include.path.starts_with('/'))
            .map(|(include, at)| (at, paths::normalise(Path::new(&include.path), |_| {})))
            .filter(|(_, target)| self.files.contains_key(target))
            .collect();
        if absolute.is_empty() {
            return file.digest;
        }
        absolute.sort_by_key(|(at, _)| at.start);
        let (mut bytes, mut copied) = (Vec::new(), 0);
        for (at, target) in absolute {
            bytes.extend(&file.bytes[copied..at.start.max(copied)]);
            bytes.extend(quoted(&target).bytes());
            copied = at.end.max(copied);
        }
        bytes.extend(&file.bytes[copied..]);
        cache.keep(bytes.into())
    }
}
