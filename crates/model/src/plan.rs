//! The builds and cells of a run.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use archsweep_nvcc_flags::Flags;

use crate::{
    Arch, ArchKind, Body, BuildSpec, Capability, CompilerId, Device, DeviceClass, DeviceKind,
    Outcome, Platform, Product, ProgramBuild, Release, Scope, Status, Suite, Target,
};

/// A cell's place in `Plan::cells`. It never changes as the plan grows.
pub type CellId = u32;
/// A build's place in `Plan::builds`.
pub type BuildId = u32;

/// The cells of a run. Its lists only ever grow at the end.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    pub compilers: Vec<CompilerId>,
    /// What each of `compilers` targets. Only an inspection keeps it.
    pub targeted: Vec<Vec<Capability>>,
    pub classes: Vec<DeviceClass>,
    pub builds: Vec<PlannedBuild>,
    pub cells: Vec<PlannedCell>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PlannedBuild {
    /// Index into `Suite::cases` of the first case that needs it; others may share it.
    pub case: u32,
    /// Index into that case's `Matrix::flags`.
    pub flags: u32,
    /// Index into `Plan::compilers`; `None` for a prebuilt image.
    pub compiler: Option<u32>,
    pub arch: Option<Arch>,
    /// Whether the PTX is to name its source lines, for the hazards that a reference device finds.
    pub lines: bool,
    /// Index into that case's `Matrix::host_compilers`.
    pub host_compiler: Option<u32>,
    /// Index into that case's `Matrix::environments`.
    pub environment: Option<u32>,
    /// The builder's, for a program that is compiled.
    pub platform: Option<Platform>,
}

/// The fields of its position read as its own.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedCell {
    /// Index into `Suite::cases`.
    pub case: u32,
    /// Shared, since most cases have a cell at each.
    pub position: Arc<Position>,
    pub work: Work,
}

/// Where a cell lies in its case's matrix.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Position {
    /// `None` for a prebuilt image.
    pub toolkit: Option<Release>,
    /// Index into the case's `Matrix::flags`.
    pub flags: u32,
    /// Index into the case's `Matrix::host_compilers`.
    pub host_compiler: Option<u32>,
    /// Index into the case's `Matrix::environments`.
    pub environment: Option<u32>,
    pub target: Target,
    pub built_for: Option<Arch>,
    /// Index into `Plan::classes`.
    pub class: u32,
    /// What sets it apart within its class: under `every_device`, the UUID of the device that must
    /// run it, and otherwise the name of `within`.
    pub pinned: Option<Arc<str>>,
    /// The host or pool that must run it, in a run that names several.
    pub within: Option<Arc<Scope>>,
}

impl Deref for PlannedCell {
    type Target = Position;

    fn deref(&self) -> &Position {
        &self.position
    }
}

impl DerefMut for PlannedCell {
    fn deref_mut(&mut self) -> &mut Position {
        Arc::make_mut(&mut self.position)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    Build(BuildId),
    /// Known when planning: `Unsupported`, or `NotRun` because a named compiler is missing.
    Impossible {
        status: Status,
        reason: Arc<str>,
    },
}

impl PlannedCell {
    /// The UUID of the one device that may run it.
    pub fn uuid(&self) -> Option<&str> {
        self.pinned.as_deref().filter(|_| self.within.is_none())
    }

    /// How the cell ends, if that is known without running anything.
    pub fn settled(&self) -> Option<Outcome> {
        match &self.work {
            Work::Build(_) => None,
            Work::Impossible { status, reason } => {
                Some(Outcome::without_output(*status, reason.clone()))
            }
        }
    }
}

impl Plan {
    /// What to ask a builder for. `suite` is the one that was planned.
    pub fn build_spec(&self, suite: &Suite, id: BuildId) -> BuildSpec {
        let build = &self.builds[id as usize];
        let case = &suite.cases[build.case as usize];
        let set = &case.matrix.flags[build.flags as usize];
        let mut flags: Vec<_> = set.flags.iter().chain(case.options()).cloned().collect();
        if build.lines && !Flags::parse(&flags).give_lines() {
            flags.push("-lineinfo".to_owned());
        }
        let host_compiler = build.host_compiler.map(|it| &case.matrix.host_compilers[it as usize]);
        BuildSpec {
            sources: Arc::clone(case.sources()),
            product: match &case.body {
                Body::Kernel(kernel) => Product::Kernel(kernel.names()),
                Body::Program(program) => Product::Program(ProgramBuild {
                    recipe: program.recipe.clone(),
                    host_compiler: host_compiler.cloned(),
                    platform: build.platform,
                }),
            },
            flags,
            compiler: build.compiler.map(|index| self.compilers[index as usize].clone()),
            arch: build.arch,
            environment: case.matrix.environment(build.environment).cloned(),
            limit_ms: suite.request.build_limit_ms,
        }
    }

    /// Whether this device may run the cell.
    pub fn accepts(&self, id: CellId, device: &Device) -> bool {
        let cell = &self.cells[id as usize];
        self.classes[cell.class as usize] == device.class
            && cell.uuid().is_none_or(|uuid| uuid == device.uuid)
            && cell.within.as_ref().is_none_or(|part| part.admits(device))
    }
}

/// Why a toolkit that targets these capabilities cannot give this class code for `arch`.
pub fn obstacle(
    release: Release,
    targeted: &[Capability],
    arch: Option<Arch>,
    class: &DeviceClass,
) -> Option<String> {
    let capability = class.compute_capability;
    if let Some(arch) = arch {
        if !arch.runs_on(capability) {
            return Some(format!("{arch} code does not run on compute capability {capability}"));
        }
        if !targeted.contains(&arch.capability) {
            let span = match targeted {
                [oldest, .., newest] => format!(" (it targets {oldest} to {newest})"),
                _ => String::new(),
            };
            return Some(format!("toolkit {release} cannot build for {arch}{span}"));
        }
    }
    if class.kind != DeviceKind::Gpu {
        return None;
    }
    let limit = || format!("driver {} runs CUDA up to {}", class.driver, class.driver_cuda);
    if release.major > class.driver_cuda.major {
        return Some(format!("{}, and not toolkit {release}", limit()));
    }
    // Within a major release, a newer toolkit's cubins run on an older driver. Its PTX does not.
    let is_ptx = arch.is_some_and(|it| it.kind == ArchKind::Virtual);
    (is_ptx && ptx_release(release) > class.driver_cuda)
        .then(|| format!("the PTX of toolkit {release} is newer than the driver: {}", limit()))
}

/// The release that brought the version of PTX which this one writes.
fn ptx_release(release: Release) -> Release {
    match (release.major, release.minor) {
        (12, 6) => Release::new(12, 5),
        _ => release.without_label(),
    }
}
