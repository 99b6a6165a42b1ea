//! A build and the place where it runs: what an experiment changes one thing of.

use std::sync::Arc;

use archsweep_model::{
    Arch, ArchKind, Axis, BuildSpec, Capability, CompilerId, DeviceClass, Digest, KernelArtifact,
    KernelNames, Place, Product, Release, SourceKind, Sources,
};

use crate::flags::{
    Flag, Kind, {self},
};

pub(crate) const UNOPTIMISED: &str = "-Xptxas=-O0";

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Setup {
    pub build: BuildSpec,
    /// Generated sources that `build` names.
    pub files: Vec<String>,
    /// `None` for the reference executor.
    pub class: Option<DeviceClass>,
    /// The UUID of the member to use, so that the GPU is not a second thing that changes.
    pub device: Option<String>,
    /// Where the kernel uses tensor cores or textures: whose the reference executor has for it.
    pub capability: Option<Capability>,
}

impl Setup {
    pub fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    pub fn on_reference(&self) -> Self {
        self.changed(|it| (it.class, it.device) = (None, None))
    }

    pub fn on_device(&self, uuid: &str) -> Self {
        self.changed(|it| it.device = Some(uuid.to_owned()))
    }

    /// Where the other runs, and built for that host.
    pub fn beside(&self, other: &Self) -> Self {
        self.changed(|it| {
            (it.class, it.device) = (other.class.clone(), other.device.clone());
            it.capability = other.capability;
            if let (Product::Program(ours), Some(theirs)) =
                (&mut it.build.product, other.build.program())
            {
                ours.platform = theirs.platform;
            }
        })
    }

    pub fn host_compiler(&self) -> Option<String> {
        self.build.program()?.host_compiler.clone()
    }

    /// Such as `environment old`.
    pub fn environment(&self) -> Option<String> {
        self.build.environment.as_ref().map(|it| format!("environment {}", it.name))
    }

    pub fn with_flags(&self, added: &[&str]) -> Self {
        self.changed(|it| {
            let lacking =
                added.iter().filter(|&&flag| !self.build.flags.iter().any(|it| it == flag));
            it.build.flags.extend(lacking.map(|&flag| flag.to_owned()));
        })
    }

    pub fn without_flags(&self, is_dropped: impl Fn(&Flag) -> bool) -> Self {
        let mut kept = flags::parse(&self.build.flags);
        kept.retain(|flag| !is_dropped(flag));
        self.changed(|it| it.build.flags = flags::words(&kept))
    }

    pub fn unfused(&self) -> Self {
        let plain = self.without_flags(|flag| flags::kind(flag) == Kind::Contraction);
        plain.with_flags(flags::against_contraction(&self.build.flags))
    }

    /// The same PTX, with the back end's optimiser off.
    pub fn unoptimised(&self) -> Self {
        let is_level = |it: &Flag| it.name == "Xptxas" && it.value().trim().starts_with("-O");
        self.without_flags(|it| is_level(it) && !it.value().contains([',', ' ']))
            .with_flags(&[UNOPTIMISED])
    }

    pub fn with_compiler(&self, compiler: &CompilerId) -> Self {
        self.changed(|it| it.build.compiler = Some(compiler.clone()))
    }

    pub fn with_arch(&self, arch: Option<Arch>) -> Self {
        self.changed(|it| it.build.arch = arch)
    }

    /// With a header that is read before each unit.
    pub fn with_header(&self, name: &str, text: String) -> Self {
        let path = format!("{}/{name}", self.build.sources.workdir);
        self.with_flags(&[&format!("--pre-include={name}")])
            .with_file(path.trim_start_matches('/'), text)
    }

    /// With a file that is new among its sources, or takes another's place.
    pub fn with_file(&self, path: &str, text: String) -> Self {
        self.changed(|it| {
            let sources = Arc::make_mut(&mut it.build.sources);
            sources.files.insert(path.to_owned(), Digest::of(text.as_bytes()));
            it.files.push(text);
        })
    }

    /// Starts from these modules in place of the sources that gave `artifact`.
    pub fn with_ptx(&self, artifact: &KernelArtifact, modules: &[Digest]) -> Self {
        let units = Vec::from_iter((1..=modules.len()).map(|number| format!("unit-{number}.ptx")));
        let files = units.iter().cloned().zip(modules.iter().copied()).collect();
        let is_back_end = |flag: &Flag| ["Xptxas", "maxrregcount"].contains(&&*flag.name);
        self.without_flags(|flag| !is_back_end(flag)).changed(|it| {
            it.build.sources = Arc::new(Sources { files, workdir: String::new(), units });
            let (entry, symbols) =
                (artifact.lowered_name.clone(), artifact.lowered_symbols.clone());
            it.build.product = Product::Kernel(KernelNames { entry, symbols });
            it.files.clear();
        })
    }

    pub fn is_gpu(&self) -> bool {
        self.class.is_some()
    }

    pub fn is_from_source(&self) -> bool {
        self.build.sources.kind() == SourceKind::Cuda
    }

    /// Whether a compiler of ours makes its machine code, and so heeds flags such as `-fmad`.
    pub fn takes_flags(&self) -> bool {
        self.is_from_source() || self.build.sources.kind() == SourceKind::Ptx && !self.is_jit()
    }

    pub fn is_jit(&self) -> bool {
        match self.build.arch {
            Some(arch) => arch.kind == ArchKind::Virtual,
            None => self.build.sources.kind() == SourceKind::Ptx,
        }
    }

    pub fn release(&self) -> Option<Release> {
        self.build.compiler.as_ref().map(|it| it.release)
    }

    pub fn place(&self) -> Place {
        match (&self.class, &self.device) {
            (None, _) => Place::Reference,
            (_, Some(uuid)) => Place::Device(uuid.clone()),
            (Some(class), None) => Place::Class(class.clone()),
        }
    }

    /// What turns its PTX into machine code.
    pub fn back_end(&self) -> String {
        match (&self.class, self.release()) {
            (Some(class), _) if self.is_jit() => format!("the JIT of driver {}", class.driver),
            (_, Some(release)) => format!("ptxas {release}"),
            _ if let Some(it) = self.environment() => format!("the compiler of {it}"),
            _ => "the compiler of this image".to_owned(),
        }
    }

    /// Such as `CUDA 13.0 -G sm_90`. `common` are the flags that go without saying.
    pub fn name(&self, common: &[String]) -> String {
        let toolkit = self.release().map(|it| format!("CUDA {it}"));
        let own = flags::only(&self.build.flags, common);
        let words = self.environment().into_iter().chain(toolkit).chain(self.host_compiler());
        let words = words.chain(own.iter().map(Flag::written));
        let words = Vec::from_iter(words.chain(self.build.arch.map(|it| it.to_string())));
        if words.is_empty() { "the image".to_owned() } else { words.join(" ") }
    }

    pub fn site(&self) -> String {
        match &self.class {
            Some(class) => format!("{} (driver {})", class.name, class.driver),
            None if let Some(it) = self.capability => format!("the reference executor as {it}"),
            None => "the reference executor".to_owned(),
        }
    }
}

/// What sets two setups apart.
pub(super) struct Change<'a> {
    pub ends: [&'a Setup; 2],
    pub flags: [Vec<Flag>; 2],
    pub toolkit: bool,
    pub host_compiler: bool,
    pub environment: bool,
    /// The architecture that the front end sees.
    pub target: bool,
    /// `ptxas` on one side and the driver's JIT on the other.
    pub back_end: bool,
    pub class: bool,
}

impl<'a> Change<'a> {
    pub fn between(a: &'a Setup, b: &'a Setup) -> Self {
        let flags = [(a, b), (b, a)].map(|(x, y)| flags::only(&x.build.flags, &y.build.flags));
        let [arch_a, arch_b] = [a, b].map(|it| it.build.arch.map(Arch::to_virtual));
        Self {
            ends: [a, b],
            toolkit: a.build.compiler != b.build.compiler,
            host_compiler: a.host_compiler() != b.host_compiler(),
            environment: a.build.environment != b.build.environment,
            target: arch_a != arch_b
                || flags.iter().flatten().any(|it| flags::kind(it) == Kind::Target),
            back_end: a.is_gpu() && b.is_gpu() && a.is_jit() != b.is_jit(),
            class: a.class != b.class || a.capability != b.capability,
            flags,
        }
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.flags.iter().flatten().any(|flag| flags::kind(flag) == kind)
    }

    pub fn has_flags(&self) -> bool {
        self.flags.iter().flatten().any(|flag| flags::kind(flag) != Kind::Target)
    }

    pub fn is_only(&self, kind: Kind) -> bool {
        self.has(kind)
            && self.flags.iter().flatten().all(|flag| flags::kind(flag) == kind)
            && !(self.toolkit || self.environment || self.target)
    }

    /// Whether both ends have the same PTX.
    pub fn is_behind_ptx(&self) -> bool {
        !(self.toolkit || self.environment || self.target || self.has_flags())
    }

    pub fn axes(&self) -> Vec<Axis> {
        let [a, b] = self.ends;
        let classes = a.class.as_ref().zip(b.class.as_ref());
        let differ =
            |by: fn(&DeviceClass, &DeviceClass) -> bool| classes.is_some_and(|(a, b)| by(a, b));
        let axes = [
            (Axis::ComputeCapability, self.target || self.class),
            (Axis::Target, self.target || self.back_end),
            (Axis::Toolkit, self.toolkit),
            (Axis::Flags, self.flags.iter().any(|it| !it.is_empty())),
            (Axis::HostCompiler, self.host_compiler),
            (Axis::Environment, self.environment),
            (Axis::Driver, differ(|a, b| a.driver != b.driver)),
            (Axis::Device, differ(|a, b| a.name != b.name)),
        ];
        axes.into_iter().filter(|it| it.1).map(|it| it.0).collect()
    }

    /// Each end, by what it does not share with the other.
    pub fn names(&self) -> [String; 2] {
        [0, 1].map(|side| {
            let (setup, other) = (self.ends[side], self.ends[1 - side]);
            let (own, theirs) = (&self.flags[side], &self.flags[1 - side]);
            let arch = setup.build.arch.filter(|&it| Some(it) != other.build.arch);
            let words = [
                setup.environment().filter(|_| self.environment),
                setup.release().filter(|_| self.toolkit).map(|it| format!("CUDA {it}")),
                setup.host_compiler().filter(|_| self.host_compiler),
                (!own.is_empty()).then(|| flags::text(own)),
                (own.is_empty() && !theirs.is_empty())
                    .then(|| format!("no {}", flags::text(theirs))),
                arch.map(|it| it.to_string()),
                self.class.then(|| setup.site()),
            ];
            let words = Vec::from_iter(words.into_iter().flatten());
            if words.is_empty() { "the same build".to_owned() } else { words.join(", ") }
        })
    }

    /// Such as `-G`, or `the change from CUDA 12.4 to CUDA 13.0`.
    pub fn text(&self) -> String {
        let [from, to] = self.names();
        match &self.flags {
            [none, flags] | [flags, none] if none.is_empty() && self.axes() == [Axis::Flags] => {
                flags::text(flags)
            }
            _ if self.axes().is_empty() => {
                "the change to another device of the same model".to_owned()
            }
            _ => format!("the change from {from} to {to}"),
        }
    }
}
