//! The devices that an inspection is planned for. Nothing runs on them.

use std::collections::BTreeSet;

use archsweep_model::{
    Capability, CompilerOffer, Device, DeviceClass, DeviceKind, Platform, Release, STAND_IN, Suite,
    Target,
};

use super::generations;

/// One for each capability that a case names. Where it names none: those of the fleet's GPUs or,
/// with no GPU, the generations that its toolkits share; and those that its targets need.
pub fn stand_ins(suite: &Suite, compilers: &[CompilerOffer], fleet: &[Device]) -> Vec<Device> {
    let gpus = fleet.iter().filter(|it| it.class.kind == DeviceKind::Gpu);
    let mut wanted = BTreeSet::from_iter(gpus.map(|it| it.class.compute_capability));
    if wanted.is_empty() {
        wanted.extend(generations(suite, compilers));
    }
    if wanted.is_empty() {
        wanted.extend(compilers.iter().filter_map(|it| it.capabilities.last()));
    }
    for case in &suite.cases {
        wanted.extend(case.matrix.compute_capabilities.iter().flatten());
        wanted.extend(case.matrix.targets.iter().filter_map(|target| match target {
            Target::Arch(arch) => Some(arch.capability),
            Target::Native | Target::AsBuilt => None,
        }));
        let least = case.requires.compute_capability;
        wanted.extend(least.filter(|least| wanted.last().is_none_or(|most| most < least)));
    }
    if wanted.is_empty() {
        // With no toolkit there are only prebuilt images to read, for which any number will do.
        wanted.insert(Capability::new(1, 0));
    }
    let platform = compilers.iter().filter_map(|it| Platform::of(it.system.as_ref()?)).max();
    let device = |compute_capability: Capability| Device {
        class: DeviceClass {
            kind: DeviceKind::Gpu,
            compute_capability,
            name: STAND_IN.to_owned(),
            driver: "any".to_owned(),
            driver_cuda: Release::new(99, 0),
        },
        uuid: format!("any-{compute_capability}"),
        host: String::new(),
        memory_bytes: u64::MAX,
        platform,
        details: Default::default(),
    };
    wanted.into_iter().map(device).collect()
}
