//! Chooses each case's toolkits and its one compiler from what builders offer.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Release,
    build::Compiler,
    fleet::CompilerOffer,
    suite::{Body, Case, SourceKind},
};

/// The newest version on offer of each release's compilers.
pub(super) struct OnOffer<'a>(BTreeMap<(Release, Compiler), &'a CompilerOffer>);

pub(super) struct Choice {
    pub compiler: Compiler,
    /// Empty when the case leaves them open and none is on offer.
    pub releases: Vec<Release>,
}

/// Those that may build the case. `None` for a prebuilt image or program.
pub(crate) fn compilers_for(case: &Case) -> Option<&[Compiler]> {
    match &case.body {
        Body::Kernel(kernel) if kernel.sources.kind() == SourceKind::Cuda => {
            Some(kernel.compiler.as_ref().map_or(Compiler::ALL, std::slice::from_ref))
        }
        Body::Program(program) if program.is_built_here() => Some(&[Compiler::Nvcc]),
        Body::Kernel(_) | Body::Program(_) => None,
    }
}

impl<'a> OnOffer<'a> {
    pub fn new(offers: &'a [CompilerOffer]) -> Self {
        let mut oldest_first: Vec<_> = offers.iter().collect();
        oldest_first.sort_by_cached_key(|offer| {
            offer.id.version.split('.').map(|part| part.parse::<u64>().ok()).collect::<Vec<_>>()
        });
        Self(oldest_first.into_iter().map(|it| ((it.id.release, it.id.compiler), it)).collect())
    }

    pub fn get(&self, release: Release, compiler: Compiler) -> Option<&'a CompilerOffer> {
        self.0.get(&(release, compiler)).copied()
    }

    fn has(&self, release: Release) -> bool {
        Compiler::ALL.iter().any(|&compiler| self.get(release, compiler).is_some())
    }

    /// `None` for a prebuilt image or program, which needs no toolkit.
    pub fn choose(&self, case: &Case) -> Option<Choice> {
        let wanted = compilers_for(case)?;
        let releases = case.matrix.toolkits.clone().unwrap_or_else(|| {
            let usable = self.0.keys().filter(|(_, it)| wanted.contains(it));
            usable.map(|&(release, _)| release).collect::<BTreeSet<_>>().into_iter().collect()
        });
        // A toolkit that is missing altogether has no say: it cannot run with either compiler.
        let all_have_nvcc = releases
            .iter()
            .all(|&release| !self.has(release) || self.get(release, Compiler::Nvcc).is_some());
        let compiler = match *wanted {
            [named] => named,
            _ if all_have_nvcc => Compiler::Nvcc,
            _ => Compiler::Nvrtc,
        };
        Some(Choice { compiler, releases })
    }

    /// Says what is missing and how to get it.
    pub fn describe_missing(&self, release: Release, compiler: Compiler, named: bool) -> String {
        let full = if compiler == Compiler::Nvcc && named { " --full" } else { "" };
        let what = if self.has(release) {
            format!("toolkit {release} has no working {compiler}")
        } else {
            format!("toolkit {release} is not on offer")
        };
        if !release.label.is_empty() {
            return format!("{what}; a `[[toolkit]]` in an agent's settings gives that label");
        }
        format!("{what}; try `archsweep toolkit install {release}{full}`")
    }
}
