//! Grows a plan as devices join. Equal offers and devices, in equal order, give equal ids.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    sync::Arc,
};

use archsweep_model::{
    Arch, BuildId, Capability, Case, CompilerId, CompilerOffer, Device, DeviceKind, Environment,
    Plan, PlannedBuild, PlannedCell, Platform, Position, Release, Scope, Sharing, SourceKind,
    Status, Suite, Target, Work, limits, obstacle,
};

use super::{
    builders,
    fit::{fits, is_excluded},
    toolkits::{OnOffer, is_machine_code},
};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "the matrix spans {cells} cells, and a run may have {}; narrow it or select cases with --case",
    limits::CELLS
)]
pub struct TooManyCells {
    pub cells: u64,
}

#[derive(Debug, Clone)]
pub struct Planner {
    suite: Arc<Suite>,
    plan: Plan,
    /// One for each case.
    axes: Vec<CaseAxes>,
    /// The only cases that grow when one of `parts` gains a member.
    on_every_device: Vec<u32>,
    /// What each of `Plan::compilers` targets.
    targeted: Vec<Vec<Capability>>,
    offers: Vec<CompilerOffer>,
    builds: HashMap<BuildKey, BuildId>,
    devices: HashSet<(u32, String)>,
    /// Each class, and in a run that names several hosts or pools, each of those that has it.
    parts: HashSet<(u32, Option<Arc<Scope>>)>,
    reasons: HashSet<Arc<str>>,
    sharing: Sharing,
    /// Excluded cells count too, since they cost time to pass over.
    spanned: u64,
}

/// Stands for sources, entry, symbols and flags, so that equal builds are planned once.
type Recipe = (u32, u32);
/// With the compiler, target, `lines`, host compiler, environment and platform.
type BuildKey = (Recipe, Option<u32>, Option<Arch>, bool, Surroundings, Option<Platform>);
type Surroundings = (Option<String>, Option<Arc<Environment>>);

#[derive(Debug, Clone)]
struct CaseAxes {
    /// Each with the targets that it builds for.
    toolkits: Vec<(Toolkit, Vec<Target>)>,
    /// Indexes into the case's flag sets.
    flags: Vec<(u32, Recipe)>,
    /// Indexes into the case's host compilers and its environments, where it has any.
    hosts: Vec<[Option<u32>; 2]>,
}

#[derive(Debug, Clone)]
enum Toolkit {
    Unneeded,
    OfEnvironment,
    Offered(Release, u32),
    Missing(Release, String),
}

impl Planner {
    /// Fixes the toolkits and each case's compiler. Cells come with devices.
    pub fn new(suite: Arc<Suite>, compilers: &[CompilerOffer]) -> Self {
        let on_offer = OnOffer::new(compilers);
        let (mut plan, mut targeted) = (Plan::default(), Vec::new());
        let (mut offers, mut kernels, mut flag_lists) = Default::default();
        let mut axes_of = |case: &'_ Case, kernel: u32, flag_ids: Vec<(u32, u32)>| {
            let flags = flag_ids.into_iter().map(|(set, id)| (set, (kernel, id))).collect();
            let Some(choice) = on_offer.choose(case) else {
                let toolkits = vec![match case.program().is_some_and(|it| it.is_built_here()) {
                    true => (Toolkit::OfEnvironment, case.matrix.targets.clone()),
                    false => (Toolkit::Unneeded, targets_of_prebuilt(case)),
                }];
                return CaseAxes { toolkits, flags, hosts: hosts(case, 0) };
            };
            let toolkit = |&release| match on_offer.chosen(release, &choice) {
                Some(offer) => {
                    let index = intern(&mut offers, &offer.id);
                    if index as usize == plan.compilers.len() {
                        plan.compilers.push(offer.id.clone());
                        targeted.push(offer.capabilities.clone());
                    }
                    Toolkit::Offered(release, index)
                }
                None => {
                    let named = case.kernel().is_none_or(|kernel| kernel.compiler.is_some());
                    let reason = on_offer.describe_missing(release, choice.compiler, named);
                    Toolkit::Missing(release, reason)
                }
            };
            // PTX that goes to the driver as it is passes through no toolkit.
            let (targets, as_it_is): (Vec<_>, Vec<_>) = case
                .matrix
                .targets
                .iter()
                .partition(|&&it| !choice.assembles || is_machine_code(it));
            let toolkits = choice.releases.iter().map(toolkit).map(|it| (it, targets.clone()));
            let toolkits = toolkits.chain([(Toolkit::Unneeded, as_it_is)]).collect();
            CaseAxes { toolkits, flags, hosts: hosts(case, case.matrix.host_compilers.len()) }
        };
        let mut axes = Vec::with_capacity(suite.cases.len());
        for case in &suite.cases {
            let kernel = case.kernel().map(|kernel| {
                (&kernel.entry, Vec::from_iter(kernel.launch.variables().iter().map(|it| &it.name)))
            });
            let recipe = case.program().map(|program| &program.recipe);
            let identity = (case.sources(), case.options(), kernel, recipe);
            let flags = (0..)
                .zip(&case.matrix.flags)
                .filter(|(index, _)| {
                    *index == 0 || case.program().is_none_or(|it| it.is_built_here())
                })
                .map(|(index, set)| (index, intern(&mut flag_lists, &set.flags)));
            axes.push(axes_of(case, intern(&mut kernels, identity), flags.collect()));
        }
        if suite.is_inspection() {
            plan.targeted.clone_from(&targeted);
        }
        let pinned = (0..).zip(&suite.cases).filter(|(_, case)| case.matrix.every_device);
        Self {
            suite: Arc::clone(&suite),
            plan,
            axes,
            on_every_device: pinned.map(|(index, _)| index).collect(),
            targeted,
            offers: compilers.to_vec(),
            builds: HashMap::new(),
            devices: HashSet::new(),
            parts: HashSet::new(),
            reasons: HashSet::new(),
            sharing: Sharing::default(),
            spanned: 0,
        }
    }

    /// The planner as it stood after these devices had joined.
    pub fn resume(
        suite: Arc<Suite>,
        compilers: &[CompilerOffer],
        devices: &[Device],
    ) -> Result<Self, TooManyCells> {
        let mut planner = Self::new(suite, compilers);
        devices.iter().try_for_each(|device| planner.add_device(device))?;
        Ok(planner)
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn into_plan(self) -> Plan {
        self.plan
    }

    /// Appends the cells that this device makes possible. An error leaves the plan as it was.
    pub fn add_device(&mut self, device: &Device) -> Result<(), TooManyCells> {
        let known = self.plan.classes.iter().position(|class| *class == device.class);
        let class = known.unwrap_or(self.plan.classes.len()) as u32;
        let identity = (class, device.uuid.clone());
        let suite = Arc::clone(&self.suite);
        let within = suite.selection().and_then(|_| suite.scope().part_with(device)).map(Arc::new);
        let part = (class, within.clone());
        let is_new = !self.devices.contains(&identity);
        let growing = match (self.parts.contains(&part), is_new) {
            (true, false) => return Ok(()),
            (true, true) => self.on_every_device.clone(),
            // Pools may share a device, which has its own cells once.
            (false, _) => (0..suite.cases.len() as u32)
                .filter(|&it| is_new || !suite.cases[it as usize].matrix.every_device)
                .collect(),
        };
        let cases: Vec<_> = (growing.into_iter())
            .map(|index| (index, &suite.cases[index as usize]))
            .filter(|(_, case)| fits(&suite.request, case, device))
            .collect();
        let cells = cases.iter().fold(self.spanned, |sum, &(index, _)| {
            let CaseAxes { toolkits, flags, hosts } = &self.axes[index as usize];
            let sizes = [toolkits.iter().map(|it| it.1.len()).sum(), flags.len(), hosts.len()];
            let span = sizes.into_iter().fold(1, usize::saturating_mul);
            sum.saturating_add(span as u64)
        });
        if cells > limits::CELLS as u64 {
            return Err(TooManyCells { cells });
        }
        self.spanned = cells;
        self.devices.insert(identity);
        self.parts.insert(part);
        if known.is_none() {
            self.plan.classes.push(device.class.clone());
        }
        for (index, case) in cases {
            let within = within.as_ref().filter(|_| !case.matrix.every_device);
            self.add_cells(index, case, class, device, within);
        }
        Ok(())
    }

    fn add_cells(
        &mut self,
        index: u32,
        case: &Case,
        class: u32,
        device: &Device,
        within: Option<&Arc<Scope>>,
    ) {
        let uuid = case.matrix.every_device.then(|| device.uuid.clone());
        let pinned = uuid.or(within.map(ToString::to_string)).map(Arc::<str>::from);
        let axes = self.axes[index as usize].clone();
        let capability = device.class.compute_capability;
        let with_hosts = |&target| axes.hosts.iter().map(move |&host| (target, host));
        for (toolkit, targets) in &axes.toolkits {
            let pairs = Vec::from_iter(targets.iter().flat_map(with_hosts));
            for &(flags, recipe) in &axes.flags {
                for &(target, [host_compiler, environment]) in &pairs {
                    let arch = match self.front_end(case, toolkit) {
                        Some(id) if target == Target::Native => Some(id.native(capability)),
                        _ => target.resolve(capability),
                    };
                    let cell = Position {
                        toolkit: toolkit.release(),
                        flags,
                        host_compiler,
                        environment,
                        target,
                        built_for: arch,
                        class,
                        pinned: pinned.clone(),
                        within: within.cloned(),
                    };
                    if is_excluded(case, capability, case.matrix.coordinates(&cell)) {
                        continue;
                    }
                    // Another stand-in is there for this target.
                    if self.suite.is_inspection()
                        && case.matrix.compute_capabilities.is_none()
                        && arch.is_some_and(|it| !it.runs_on(capability))
                    {
                        continue;
                    }
                    let build = PlannedBuild {
                        case: index,
                        flags,
                        compiler: None,
                        arch,
                        lines: false,
                        host_compiler,
                        environment,
                        platform: None,
                    };
                    let work = self.work(case, toolkit, recipe, build, device);
                    let position = self.sharing.position(&cell);
                    self.plan.cells.push(PlannedCell { case: index, position, work });
                }
            }
        }
    }

    fn work(
        &mut self,
        case: &Case,
        toolkit: &Toolkit,
        recipe: Recipe,
        mut build: PlannedBuild,
        device: &Device,
    ) -> Work {
        let host = build.host_compiler.map(|it| case.matrix.host_compilers[it as usize].clone());
        match *toolkit {
            Toolkit::Unneeded => {
                if let Some(reason) = build.arch.and_then(|it| out_of_reach(case, it, device)) {
                    return self.impossible(Status::Unsupported, &reason);
                }
            }
            Toolkit::OfEnvironment => match build.arch {
                Some(arch) if !arch.runs_on(device.class.compute_capability) => {
                    return self.impossible(Status::Unsupported, &cannot_run(arch, device));
                }
                _ => build.platform = device.platform,
            },
            Toolkit::Missing(_, ref reason) => return self.impossible(Status::NotRun, reason),
            Toolkit::Offered(release, compiler) => {
                let targeted = &self.targeted[compiler as usize];
                let refusal = || self.front_end(case, toolkit)?.refuses_machine_code(build.arch?);
                if let Some(reason) =
                    obstacle(release, targeted, build.arch, &device.class).or_else(refusal)
                {
                    return self.impossible(Status::Unsupported, &reason);
                }
                build.compiler = Some(compiler);
                if case.program().is_some() {
                    let nvcc = &self.plan.compilers[compiler as usize];
                    match builders::platform(&self.offers, nvcc, host.as_deref(), device) {
                        Ok(platform) => build.platform = Some(platform),
                        Err(reason) => return self.impossible(Status::NotRun, &reason),
                    }
                } else if case.sources().kind() == SourceKind::Cuda {
                    build.lines = device.class.kind == DeviceKind::Reference;
                }
            }
        }
        let around = (host, case.matrix.environment(build.environment).cloned());
        let key = (recipe, build.compiler, build.arch, build.lines, around, build.platform);
        let id = intern(&mut self.builds, key);
        if id as usize == self.plan.builds.len() {
            self.plan.builds.push(build);
        }
        Work::Build(id)
    }

    /// The compiler that reads the case's CUDA sources, if it has such.
    fn front_end(&self, case: &Case, toolkit: &Toolkit) -> Option<&CompilerId> {
        let Toolkit::Offered(_, index) = *toolkit else { return None };
        (case.sources().kind() == SourceKind::Cuda).then(|| &self.plan.compilers[index as usize])
    }

    fn impossible(&mut self, status: Status, reason: &str) -> Work {
        let reason = self.reasons.get(reason).cloned().unwrap_or_else(|| reason.into());
        self.reasons.insert(Arc::clone(&reason));
        Work::Impossible { status, reason }
    }
}

impl Toolkit {
    fn release(&self) -> Option<Release> {
        match *self {
            Self::Unneeded | Self::OfEnvironment => None,
            Self::Offered(release, _) | Self::Missing(release, _) => Some(release),
        }
    }
}

/// Each of so many host compilers in each environment. A kernel has neither.
fn hosts(case: &Case, host_compilers: usize) -> Vec<[Option<u32>; 2]> {
    let axis = |count: usize| match case.program().map_or(0, |_| count as u32) {
        0 => vec![None],
        count => Vec::from_iter((0..count).map(Some)),
    };
    let environments = axis(case.matrix.environments.len());
    let in_each = |host| environments.iter().map(move |&it| [host, it]);
    axis(host_compilers).into_iter().flat_map(in_each).collect()
}

/// Numbers distinct keys from zero, in the order first seen.
fn intern<K: Eq + Hash>(known: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = known.len() as u32;
    *known.entry(key).or_insert(next)
}

/// `native` is the default, so for code that no toolkit builds it means the code as it is.
fn targets_of_prebuilt(case: &Case) -> Vec<Target> {
    let is_ptx = case.sources().kind() == SourceKind::Ptx;
    let mut targets = case.kernel().map(|_| case.matrix.targets.clone()).unwrap_or_default();
    let named = targets.len();
    targets.retain(|it| matches!(it, Target::Arch(_)));
    if !is_ptx || targets.is_empty() || targets.len() < named {
        targets.insert(0, Target::AsBuilt);
    }
    targets
}

/// Why code that no toolkit builds cannot stand for this target on the device.
fn out_of_reach(case: &Case, arch: Arch, device: &Device) -> Option<String> {
    let (sources, capability) = (case.sources(), device.class.compute_capability);
    if sources.kind() != SourceKind::Ptx {
        let file = sources.units.join(", ");
        return Some(format!(
            "{file} is already compiled, so its only target is as_built, not {arch}"
        ));
    }
    (!arch.runs_on(capability)).then(|| cannot_run(arch, device))
}

fn cannot_run(arch: Arch, device: &Device) -> String {
    format!("{arch} code does not run on compute capability {}", device.class.compute_capability)
}
