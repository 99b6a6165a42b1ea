//! The classes of GPU that the inventory has, and that took no part in a run.

use std::collections::{BTreeMap, BTreeSet};

use archsweep_model::{Device, Inventory, Reason, Results};
use archsweep_suite::plan::is_asked_of;

use super::{Visit, places};

/// A class that did take part has cells, and those that did not run are gaps of their own.
pub fn untested(
    results: &Results,
    visits: &[Visit],
    inventory: &Inventory,
    is_sweep: bool,
) -> Vec<Reason> {
    let (suite, barren) = (&results.suite, places::barren(results, visits));
    // Of several hosts or pools that were named, none stands in for another.
    let part = |device: &Device| suite.scope().part_with(device).filter(|_| !is_sweep);
    let met = BTreeSet::from_iter(results.devices.iter().map(|it| (&it.class, part(it))));
    let present = BTreeSet::from_iter(results.devices.iter().map(|it| &it.uuid));
    let toolkits = BTreeSet::from_iter(results.plan.compilers.iter().map(|it| it.release));
    let toolkits = Vec::from_iter(toolkits);

    let mut absent = BTreeMap::<_, BTreeSet<_>>::new();
    for listed in inventory.devices.values().filter(|it| suite.scope().admits(&it.device)) {
        let device @ Device { class, uuid, host, details, .. } = &listed.device;
        let is_model_met = || met.iter().any(|(it, _)| it.is_of_model(class));
        let is_accounted_for = present.contains(uuid)
            || met.contains(&(class, part(device)))
            || listed.is_outdated && part(device).is_none() && is_model_met()
            || details.pool.as_ref().is_some_and(|pool| barren.contains(pool));
        if !is_accounted_for
            && suite.cases.iter().any(|it| is_asked_of(&suite.request, it, device, &toolkits))
        {
            absent.entry(class).or_default().insert(host.clone());
        }
    }
    let reason =
        |(class, hosts): (&_, _)| Reason::UntestedClass { class: Clone::clone(class), hosts };
    absent.into_iter().map(reason).collect()
}
