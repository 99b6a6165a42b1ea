//! What a suite needs and the fleet does not offer yet, so that a run knows whether to wait.

use std::collections::BTreeSet;

use archsweep_model::{CompilerOffer, Device, DeviceKind, Suite};

use super::toolkits::OnOffer;

/// Each part is a phrase that follows "waiting for".
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Awaited {
    pub compilers: Option<String>,
    pub devices: Option<String>,
}

pub fn awaited(suite: &Suite, compilers: &[CompilerOffer], devices: &[Device]) -> Awaited {
    let on_offer = OnOffer::new(compilers);
    let present: BTreeSet<_> = devices.iter().map(|it| &it.class).collect();
    let mut toolkits = BTreeSet::new();
    let mut hosts = BTreeSet::new();
    let mut capabilities = BTreeSet::new();
    let has_reference = present.iter().any(|it| it.kind == DeviceKind::Reference);
    let (mut needs_any_toolkit, mut needs_reference) = (false, false);
    for case in &suite.cases {
        if let Some(choice) = on_offer.choose(case) {
            needs_any_toolkit |= choice.releases.is_empty();
            let absent = |release: &_| on_offer.chosen(*release, &choice).is_none();
            toolkits.extend(choice.releases.iter().copied().filter(absent));
            hosts.extend(case.program().iter().flat_map(|_| &case.matrix.host_compilers));
        }
        capabilities.extend(case.matrix.lacks(&suite.request, present.iter().copied()));
        needs_reference |= suite.request.reference.is_some() && !has_reference;
    }
    for offered in compilers.iter().flat_map(|it| &it.system).flat_map(|it| &it.host_compilers) {
        hosts.remove(&offered.name);
    }
    let needs_any_device = devices.is_empty() && !suite.cases.is_empty();
    Awaited {
        compilers: listed("toolkit", &toolkits)
            .or_else(|| needs_any_toolkit.then(|| "a toolkit".to_owned()))
            .or_else(|| listed("host compiler", &hosts)),
        devices: listed("compute capability", &capabilities)
            .or_else(|| needs_reference.then(|| "a reference device".to_owned()))
            .or_else(|| needs_any_device.then(|| "a device".to_owned())),
    }
}

fn listed(noun: &str, values: &BTreeSet<impl ToString>) -> Option<String> {
    let words: Vec<_> = values.iter().map(ToString::to_string).collect();
    (!words.is_empty()).then(|| format!("{noun} {}", words.join(", ")))
}
