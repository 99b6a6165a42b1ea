//! Follows includes from a case's units, as the compiler would under one command line.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use archsweep_model::limits;

use super::{
    cache::{File, SourceCache},
    directives::Include,
    flags::Search,
    macros::Macros,
    paths,
    tree::Tree,
};

const HEADER_EXTENSIONS: &[&str] =
    &["h", "hh", "hpp", "hxx", "cuh", "inc", "inl", "ipp", "tcc", "tpp", "def"];

/// One path, as this machine follows it and as a builder will. Symbolic links make them differ.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Place {
    on_disk: PathBuf,
    in_tree: PathBuf,
}

impl Place {
    fn join(&self, path: impl AsRef<Path>) -> Self {
        Self { on_disk: self.on_disk.join(&path), in_tree: self.in_tree.join(&path) }
    }
}

pub(super) struct Walk<'a> {
    workdir: Place,
    search: &'a Search,
    cache: &'a mut SourceCache,
    tree: &'a mut Tree,
    visited: HashSet<PathBuf>,
    /// Files whose includes are yet to be followed, each with its folder.
    pending: Vec<(Place, Rc<File>)>,
    macros: Macros,
    /// The text of each computed include, with the folder of its file.
    computed: BTreeSet<(Place, String)>,
    swept: HashSet<PathBuf>,
}

impl<'a> Walk<'a> {
    pub fn new(
        workdir: &Path,
        search: &'a Search,
        cache: &'a mut SourceCache,
        tree: &'a mut Tree,
    ) -> Self {
        Self {
            workdir: Place { on_disk: workdir.to_owned(), in_tree: workdir.to_owned() },
            search,
            cache,
            tree,
            visited: HashSet::new(),
            pending: Vec::new(),
            macros: Macros::default(),
            computed: BTreeSet::new(),
            swept: HashSet::new(),
        }
    }

    /// Fills the tree, and says whether other `defines` could give another result.
    pub fn run(mut self, units: &[String], defines: &[(String, String)]) -> Result<bool, String> {
        self.macros.define(defines);
        for folder in self.search_folders() {
            self.tree.reach(&folder.in_tree, false);
        }
        for unit in units {
            let place = self.workdir.join(unit);
            let file =
                self.cache.read(&place.on_disk).map_err(|error| format!("{unit}: {error}"))?;
            self.add(&place, file)?;
        }
        for path in &self.search.forced {
            self.follow(&self.workdir.clone(), &Include::quoted(path))?;
        }
        // A header that a macro names may define more macros, so this goes on until none is new.
        while !self.pending.is_empty() {
            while let Some((folder, file)) = self.pending.pop() {
                for (include, _) in &file.directives.includes {
                    self.follow(&folder, include)?;
                }
                self.macros.define(&file.directives.defines);
                self.computed
                    .extend(file.directives.computed.iter().map(|it| (folder.clone(), it.clone())));
            }
            for (folder, text) in self.computed.clone() {
                self.follow_computed(&folder, &text)?;
            }
        }
        Ok(!self.computed.is_empty())
    }

    fn search_folders(&self) -> Vec<Place> {
        self.search
            .ordered
            .iter()
            .chain(&self.search.unordered)
            .map(|it| self.workdir.join(it))
            .collect()
    }

    fn follow(&mut self, folder: &Place, include: &Include) -> Result<(), String> {
        let path = &include.path;
        if (include.is_quoted || path.starts_with('/'))
            && self.take(&folder.join(path))?
            && !include.is_next
        {
            return Ok(());
        }
        for folder in &self.search.unordered {
            self.take(&self.workdir.join(folder).join(path))?;
        }
        for folder in &self.search.ordered {
            if self.take(&self.workdir.join(folder).join(path))? && !include.is_next {
                break;
            }
        }
        Ok(())
    }

    fn follow_computed(&mut self, folder: &Place, text: &str) -> Result<(), String> {
        let expansion = self.macros.expand(text);
        for include in &expansion.candidates {
            if include.path.starts_with('/') && Path::new(&include.path).is_file() {
                return Err(format!(
                    "`#include {}` names {} through a macro, which a builder cannot follow: use a relative path or -I",
                    text.trim(),
                    include.path
                ));
            }
            self.follow(folder, include)?;
        }
        if expansion.is_open {
            for folder in self.search_folders().into_iter().chain([folder.clone()]) {
                self.sweep(folder)?;
            }
        }
        Ok(())
    }

    /// Takes every header in a folder and below.
    fn sweep(&mut self, top: Place) -> Result<(), String> {
        let mut folders = vec![top];
        while let Some(folder) = folders.pop() {
            let Ok(real) = folder.on_disk.canonicalize() else { continue };
            let (Ok(entries), true) = (real.read_dir(), self.swept.insert(real)) else { continue };
            if self.swept.len() > limits::SOURCE_FILES {
                let limit = limits::SOURCE_FILES;
                return Err(format!(
                    "a computed include could be in any of more than {limit} folders, which is the \
                     limit; name the header in full, or give `-I` a smaller folder"
                ));
            }
            let names: BTreeSet<_> =
                entries.flatten().filter_map(|it| it.file_name().into_string().ok()).collect();
            for name in names.iter().filter(|it| !it.starts_with('.')) {
                let place = folder.join(name);
                let extension = name.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
                if place.on_disk.is_dir() {
                    folders.push(place);
                } else if extension.is_some_and(|it| HEADER_EXTENSIONS.contains(&it.as_str())) {
                    self.take(&place)?;
                }
            }
        }
        Ok(())
    }

    /// Adds the file at this place, and says whether there is one.
    fn take(&mut self, place: &Place) -> Result<bool, String> {
        let found = self.cache.find(&place.on_disk).map_err(|error| {
            format!("{}: {error}", paths::relative(&self.workdir.on_disk, &place.on_disk).display())
        })?;
        found.map_or(Ok(false), |file| self.add(place, file).map(|()| true))
    }

    fn add(&mut self, place: &Place, file: Rc<File>) -> Result<(), String> {
        let mut home = self.tree.put(&place.in_tree, &file)?;
        if self.visited.insert(home.clone()) {
            home.pop();
            self.pending.push((Place { on_disk: file.identity.0.clone(), in_tree: home }, file));
        }
        Ok(())
    }
}
