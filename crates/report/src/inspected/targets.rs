//! The GPUs and drivers that each toolkit serves, and those that it leaves behind.

use archsweep_model::{Arch, Capability, DeviceClass, DeviceKind, Plan, Release, obstacle};
use schemars::JsonSchema;
use serde::Serialize;

/// The first Linux driver of each major release. No toolkit states it, so a later one has none here.
const LEAST_DRIVERS: [(u8, u32); 3] = [(11, 450), (12, 525), (13, 580)];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ToolkitTargets {
    pub toolkit: Release,
    /// What its compiler says that it targets.
    pub targets: Vec<Arch>,
    /// The next older toolkit of the run, which the next three fields compare it with.
    pub after: Option<Release>,
    pub drops: Vec<Arch>,
    pub adds: Vec<Arch>,
    /// Whether it is of a newer major release, whose code older drivers refuse.
    pub drops_drivers: bool,
    pub least_driver: Option<u32>,
    /// The fleet's GPUs that cannot run its code, each with the reason.
    pub cannot_serve: Vec<String>,
}

pub(super) fn of(plan: &Plan) -> Vec<ToolkitTargets> {
    let mut toolkits =
        Vec::from_iter(plan.compilers.iter().map(|it| it.release).zip(&plan.targeted));
    toolkits.sort();
    toolkits.dedup_by_key(|it| it.0);
    let only = |ours: &[Capability], theirs: &[Capability]| {
        ours.iter().filter(|it| !theirs.contains(it)).copied().map(Arch::real).collect()
    };
    let targets = |(at, &(toolkit, targeted)): (usize, &(Release, &Vec<Capability>))| {
        let older = at.checked_sub(1).map(|it| toolkits[it]);
        let gpus = plan.classes.iter().filter(|it| it.kind == DeviceKind::Gpu && !it.is_stand_in());
        let unserved = |class: &DeviceClass| {
            let native = Some(Arch::real(class.compute_capability));
            Some(format!("{}: {}", class.name, obstacle(toolkit, targeted, native, class)?))
        };
        ToolkitTargets {
            toolkit,
            targets: only(targeted, &[]),
            after: older.map(|it| it.0),
            drops: older.map(|it| only(it.1, targeted)).unwrap_or_default(),
            adds: older.map(|it| only(targeted, it.1)).unwrap_or_default(),
            drops_drivers: older.is_some_and(|it| it.0.major < toolkit.major),
            least_driver: LEAST_DRIVERS.iter().find(|it| it.0 == toolkit.major).map(|it| it.1),
            cannot_serve: gpus.filter_map(unserved).collect(),
        }
    };
    toolkits.iter().enumerate().map(targets).collect()
}
