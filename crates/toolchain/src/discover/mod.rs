//! Finds compilers, and offers those that work.

mod places;
mod probe;
mod targets;
pub mod toolkit;

use std::{
    collections::HashSet,
    env, fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use archsweep_model::{CompilerOffer, Digest};
use archsweep_process::Environment;
pub(crate) use toolkit::{Nvrtc, Toolkit};

use crate::{
    BuildLimits,
    child::Pool,
    discover::toolkit::BackEnd,
    site::{Located, Site},
};

/// Where to look for toolkits.
#[derive(Debug, Clone)]
pub struct Search {
    /// A folder of toolkits, as `install` fills it.
    pub install_dir: PathBuf,
    /// Also `CUDA_HOME`, `PATH`, the usual folders, and pip and conda environments.
    pub system: bool,
    /// Further toolkits, each by its own folder.
    pub extra: Vec<PathBuf>,
    /// A program that calls `compile_child_main` when its argument is `__compile`.
    pub helper: PathBuf,
    /// Toolkits that come before all others, and host compilers.
    pub site: Arc<Site>,
    /// Holds a `libcuda.so.1` to load in place of the system's, as for forward compatibility.
    pub driver_folder: Option<PathBuf>,
    /// For the compilers that are found.
    pub limits: BuildLimits,
}

impl Search {
    /// Obeys `ARCHSWEEP_TOOLKITS` and `ARCHSWEEP_SYSTEM_TOOLKITS`.
    pub fn from_env(home: &Path, helper: PathBuf) -> Self {
        let named = env::var_os("ARCHSWEEP_TOOLKITS").filter(|it| !it.is_empty());
        let system = env::var("ARCHSWEEP_SYSTEM_TOOLKITS").unwrap_or_default().to_lowercase();
        Self {
            install_dir: named.map_or_else(|| home.join("toolkits"), PathBuf::from),
            system: !["0", "false", "no", "off"].contains(&system.trim()),
            extra: Vec::new(),
            helper,
            site: Arc::default(),
            driver_folder: None,
            limits: BuildLimits::default(),
        }
    }

    /// Every compute-sanitizer, in order of preference. Only a GPU can tell which of them work.
    pub fn sanitizers(&self) -> Vec<PathBuf> {
        let within = ["bin", "sanitizer/bin"].map(|it| format!("{it}/compute-sanitizer"));
        self.programs(&within, &env::vars_os().collect())
    }

    /// The distinct files that have one of these paths within a toolkit.
    pub(crate) fn programs(
        &self,
        within: &[impl AsRef<Path>],
        environment: &Environment,
    ) -> Vec<PathBuf> {
        let (places, mut seen) = (places::all(self, environment), HashSet::new());
        let paths =
            within.iter().flat_map(|path| places.iter().map(move |it| it.folder.join(path)));
        paths.filter(|it| it.is_file() && seen.insert(real_path(it))).collect()
    }
}

/// A compiler that works.
pub(crate) struct Installed {
    pub offer: CompilerOffer,
    pub toolkit: Toolkit,
    /// The toolkit's own.
    pub folder: PathBuf,
    pub back_end: BackEnd,
    /// How the site defines it, if it does.
    pub site: Option<Located>,
    /// Covers its files, its host compiler, its set-up and the variables that it reads.
    pub identity: Digest,
    pub pool: Pool,
}

impl Installed {
    pub fn environment(&self) -> &Environment {
        self.pool.environment()
    }
}

/// The compilers in rising order, and the problems. Of two equal compilers the first found is kept.
pub(crate) fn discover(
    search: &Search,
    environment: &Environment,
) -> (Vec<Installed>, Vec<String>) {
    let located = search.site.located(&search.helper, environment);
    let mut problems = Vec::from_iter(located.iter().filter_map(|it| it.clone().err()));
    let mut seen = HashSet::new();
    let mut toolkits = Vec::new();
    let places = places::all(search, environment);
    for place in &places {
        let found = Toolkit::all_in(&place.folder);
        if found.is_empty() && place.expected {
            problems.push(format!("{} has neither nvcc nor NVRTC", place.folder.display()));
        }
        let label = place.site.as_ref().map(|it| it.definition.label).unwrap_or_default();
        let fresh = found
            .into_iter()
            .filter(|it| seen.insert((real_path(it.path()), label)) || place.site.is_some());
        toolkits.extend(fresh.map(|toolkit| (toolkit, place)));
    }

    let mut compilers = Vec::new();
    thread::scope(|scope| {
        let probes = Vec::from_iter(toolkits.into_iter().map(|(toolkit, place)| {
            scope.spawn(move || probe::probe(toolkit, place, &search.helper, environment))
        }));
        for probe in probes {
            match probe.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(compiler) => compilers.push(compiler),
                Err(problem) => problems.push(problem),
            }
        }
    });
    let mut defined = HashSet::new();
    compilers.retain(|it| {
        let CompilerOffer { id, location, .. } = &it.offer;
        let is_first = defined.insert((id.release, id.compiler)) || it.site.is_none();
        if !is_first {
            let (release, compiler) = (id.release, id.compiler);
            problems.push(format!(
                "{location} is left out: it has a second {compiler} {release}; give it another `label`"
            ));
        }
        is_first
    });
    compilers.sort_by(|a, b| a.offer.id.cmp(&b.offer.id));
    compilers.dedup_by(|later, first| later.offer.id == first.offer.id);
    (compilers, problems)
}

/// A folder's entries in order, without hidden ones. None if it cannot be read.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let shown = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths = Vec::from_iter(shown.map(|it| it.path()));
    paths.sort();
    paths
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The paths that match `pattern` under `base`, whose own name is taken literally.
pub(crate) fn matching(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let base = glob::Pattern::escape(&base.to_string_lossy());
    let pattern = format!("{}/{pattern}", base.trim_end_matches('/'));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}
