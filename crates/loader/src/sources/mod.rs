//! Finds the files that a case includes, so that it brings those and no others to a builder.
//!
//! No condition is evaluated: a header counts if it exists and any branch includes it. A header
//! that is found nowhere is left to the toolkit, or to the compiler's own error.

mod cache;
mod directives;
mod flags;
mod macros;
mod paths;
mod tree;
mod walk;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use archsweep_model::{Digest, FlagSet, Sources};

pub(crate) use self::flags::portable_flags;
pub use self::paths::relative;
use crate::sources::{cache::SourceCache, flags::Search, tree::Tree, walk::Walk};

pub(crate) struct Scanner {
    /// The suite's folder, absolute and free of symbolic links.
    folder: PathBuf,
    cache: SourceCache,
    /// Results that no `-D` can change, so that thousands of variants of a kernel cost one scan.
    scanned: HashMap<(Vec<String>, BTreeSet<Search>), Arc<Sources>>,
    distinct: HashSet<Arc<Sources>>,
}

impl Scanner {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            cache: SourceCache::default(),
            scanned: HashMap::new(),
            distinct: HashSet::new(),
        }
    }

    pub fn sources(
        &mut self,
        units: &[String],
        flag_sets: &[FlagSet],
        options: &[String],
    ) -> Result<Arc<Sources>, String> {
        let command_lines = || flag_sets.iter().map(|set| [&set.flags, options].concat());
        let key = (units.to_vec(), command_lines().map(|it| Search::of(&it)).collect());
        if let Some(sources) = self.scanned.get(&key) {
            return Ok(sources.clone());
        }
        let units: Vec<_> = units.iter().map(|it| paths::portable(&self.folder, it)).collect();
        let defines: Vec<_> = command_lines().flat_map(|it| flags::defines(&it)).collect();
        let mut tree = Tree::new(&self.folder);
        let mut depends_on_macros = false;
        for search in &key.1 {
            let walk = Walk::new(&self.folder, search, &mut self.cache, &mut tree);
            depends_on_macros |= walk.run(&units, &defines)?;
        }
        let sources = Arc::new(tree.into_sources(units, &mut self.cache)?);
        let sources = self.distinct.get(&sources).cloned().unwrap_or(sources);
        self.distinct.insert(sources.clone());
        if !depends_on_macros {
            self.scanned.insert(key, sources.clone());
        }
        Ok(sources)
    }

    pub fn into_blobs(self) -> impl Iterator<Item = (Digest, Arc<[u8]>)> {
        self.cache.into_blobs()
    }
}
