//! What kernels are generated for: each capability of the fleet, in each language.

use std::{collections::BTreeSet, fmt};

use archsweep_generate::{Generator, Kernel, Language, Level};
use archsweep_model::{
    Capability, Compiler, CompilerOffer, DeviceKind, Matrix, Offer, Release, Request,
};

use crate::probe::Failures;

/// Of eight modules, so many are C++. A GPU shows the faults of `ptxas`, which PTX reaches in a
/// fraction of the time. Without one, only C++ can be seen to go wrong.
const CUDA_IN_EIGHT: [usize; 2] = [1, 6];

pub(crate) struct Target {
    pub language: Language,
    pub capability: Capability,
    /// Those that can build for it, oldest first.
    pub toolkits: Vec<Release>,
    pub generator: Generator,
}

impl Target {
    /// Only such a fault is steered away from. In the forms of one that is fixed, a new one can show.
    pub fn fails_with_newest(&self, failures: &Failures) -> bool {
        failures.iter().any(|it| Some(&it.0) == self.toolkits.last())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let language = if self.language == Language::Ptx { "PTX" } else { "CUDA C++" };
        write!(f, "{language} on compute capability {}", self.capability)
    }
}

pub(crate) struct Targets {
    pub all: Vec<Target>,
    pub languages: Vec<Language>,
    /// Those that are named, or else all on offer.
    pub toolkits: Vec<Release>,
    /// For C++.
    pub compiler: Compiler,
    pub has_gpu: bool,
    pub build_slots: usize,
    /// Places in `all`, each as often as it has a turn.
    turns: Vec<usize>,
}

impl Targets {
    /// The error says what the fleet lacks.
    pub fn of(offers: &[Offer], request: &Request, only: Option<Language>) -> Result<Self, String> {
        let devices = offers.iter().flat_map(|it| &it.devices).filter(|device| {
            request.scope.admits(device) && Matrix::default().admits(request, &device.class)
        });
        let has_gpu = devices.clone().any(|it| it.class.kind == DeviceKind::Gpu);
        let devices = devices.filter(|it| !has_gpu || it.class.kind == DeviceKind::Gpu);
        let capabilities = BTreeSet::from_iter(devices.map(|it| it.class.compute_capability));
        if capabilities.is_empty() {
            return Err(
                "no device is on offer; a hunt uses those that are there when it begins".into()
            );
        }

        let is_wanted = |it: &&CompilerOffer| {
            request.toolkits.is_empty() || request.toolkits.contains(&it.id.release)
        };
        let offered = Vec::from_iter(offers.iter().flat_map(|it| &it.compilers).filter(is_wanted));
        let releases = BTreeSet::from_iter(offered.iter().map(|it| it.id.release));
        let has_nvrtc = |release: &Release| {
            offered.iter().any(|it| (it.id.release, it.id.compiler) == (*release, Compiler::Nvrtc))
        };
        // nvcc takes as long to start as NVRTC does for a whole module.
        let fastest = if releases.iter().all(has_nvrtc) { Compiler::Nvrtc } else { Compiler::Nvcc };
        let compiler = request.compiler.unwrap_or(fastest);

        let languages = only.map_or(vec![Language::Ptx, Language::Cuda], |it| vec![it]);
        let (mut all, mut turns) = (Vec::new(), Vec::new());
        for &language in &languages {
            let cuda = CUDA_IN_EIGHT[usize::from(!has_gpu)];
            let share = if language == Language::Cuda { cuda } else { 8 - cuda };
            for &capability in &capabilities {
                let able = offered.iter().filter(|it| match language {
                    _ if !it.capabilities.contains(&capability) => false,
                    Language::Ptx => it.assembles_ptx,
                    Language::Cuda => it.id.compiler == compiler,
                });
                let toolkits = Vec::from_iter(BTreeSet::from_iter(able.map(|it| it.id.release)));
                let Some(&oldest) = toolkits.first() else { continue };
                let generator = Generator::new(language, Level::new(capability, oldest));
                turns.extend((0..share).map(|turn| (turn, all.len())));
                all.push(Target { language, capability, toolkits, generator });
            }
        }
        if all.is_empty() {
            return Err("no toolkit that is asked for and on offer can build for these devices; \
                        try `archsweep toolkit install 13.0`"
                .into());
        }
        // So that a short hunt comes to every target.
        turns.sort_unstable();
        Ok(Self {
            all,
            languages,
            toolkits: releases
                .into_iter()
                .chain(request.toolkits.clone())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            compiler,
            has_gpu,
            build_slots: offers.iter().map(|it| it.build_slots as usize).sum::<usize>().max(1),
            turns: turns.into_iter().map(|it| it.1).collect(),
        })
    }

    /// One in each language, by its case's name, which every device can run.
    pub fn plain_kernels(&self) -> impl Iterator<Item = (&'static str, Kernel)> {
        let oldest = self.all.iter().map(|it| Level::new(it.capability, it.toolkits[0]));
        let oldest = oldest.min().unwrap_or_default();
        self.languages.iter().map(move |&language| {
            let name = if language == Language::Ptx { "plain_ptx" } else { "plain_cuda" };
            (name, Generator::new(language, oldest).plain())
        })
    }

    /// The place in `all` of a batch's target.
    pub fn turn(&self, batch: u64) -> usize {
        self.turns[(batch % self.turns.len() as u64) as usize]
    }
}
