//! The hosts and pools that a run named or was to visit.

use std::collections::BTreeSet;

use archsweep_model::{Choice, Device, JobRequest, Reason, Results, Scope, Selection, Status};

use super::Visit;

/// The names of hosts with devices, and of pools.
#[derive(Debug, Clone, Default)]
pub struct Places {
    pub hosts: BTreeSet<String>,
    pub pools: BTreeSet<String>,
}

impl Places {
    pub fn add<'a>(&mut self, devices: impl IntoIterator<Item = &'a Device>) {
        for device in devices {
            self.hosts.insert(device.host.clone());
            self.pools.extend(device.details.pool.clone());
        }
    }

    /// Says how many of these the selection chose.
    pub fn count(&self, selection: &mut Selection) {
        for (choice, all) in
            [(&mut selection.hosts, &self.hosts), (&mut selection.pools, &self.pools)]
        {
            let Some(Choice { named, chosen, total }) = choice else { continue };
            let is_chosen = |name: &&String| named.iter().any(|it| Scope::names(it, name));
            (*chosen, *total) = (all.iter().filter(is_chosen).count() as u64, all.len() as u64);
        }
    }
}

/// The visits that gave no device. A sweep's nodes count against its coverage instead, but no
/// coverage excuses a whole pool, whose first failure then stands for the others.
pub fn fruitless(results: &Results, visits: &[Visit], is_sweep: bool) -> Vec<Reason> {
    let mut told = BTreeSet::new();
    let reason = |Visit { request, failure, .. }: &Visit| {
        let failure = failure.as_ref()?;
        let whole =
            JobRequest { node: request.node.clone().filter(|_| !is_sweep), ..request.clone() };
        if has_given(results, &whole) || !told.insert(whole.clone()) {
            return None;
        }
        let example = request.node.as_ref().filter(|_| is_sweep).map(|node| format!("{node}: "));
        let failure = example.unwrap_or_default() + failure;
        Some(Reason::NoDeviceGiven { place: whole.to_string(), failure })
    };
    visits.iter().filter_map(reason).collect()
}

fn has_given(results: &Results, request: &JobRequest) -> bool {
    results.devices.iter().any(|device| {
        device.details.pool.as_ref() == Some(&request.pool)
            && request.node.as_ref().is_none_or(|node| device.host == *node)
    })
}

/// The pools that `fruitless` names as a whole, with Slurm's reason.
pub fn barren<'a>(results: &Results, visits: &'a [Visit]) -> BTreeSet<&'a String> {
    let failed = visits.iter().filter(|it| it.failure.is_some()).map(|it| &it.request.pool);
    let mut pools = BTreeSet::from_iter(failed);
    pools.retain(|&pool| !has_given(results, &JobRequest { pool: pool.clone(), node: None }));
    pools
}

/// The hosts and pools that were named and ran no cell. In a sweep, `--min-coverage` says how many
/// of those that a `*` stands for may be missed.
pub fn idle(results: &Results, visits: &[Visit], is_sweep: bool) -> Vec<Reason> {
    let scope = results.suite.scope();
    if !scope.is_narrow() {
        return Vec::new();
    }
    let (mut offered, mut ran) = (Places::default(), Places::default());
    let mut worked = BTreeSet::new();
    for (planned, result) in results.plan.cells.iter().zip(&results.cells) {
        if result.outcome.status != Status::NotRun {
            worked.extend(result.device.map(|it| (it as usize, planned.uuid())));
        }
    }
    // A device that has cells of its own runs them once, for all the pools that it is in.
    let pinned = BTreeSet::from_iter(worked.iter().filter_map(|it| it.1));
    ran.add(worked.iter().filter_map(|it| results.devices.get(it.0)));
    ran.add(results.devices.iter().filter(|it| pinned.contains(&*it.uuid)));
    offered.add(&results.devices);

    let mut reasons = Vec::new();
    for name in &scope.hosts {
        let is_told = |it: &Visit| {
            let is_named = it.request.node.as_ref().is_some_and(|node| Scope::names(name, node));
            !is_sweep && is_named && it.failure.is_some()
        };
        match lacking(name, &offered.hosts, &ran.hosts, is_sweep) {
            None if visits.iter().any(is_told) => {}
            None => reasons.push(Reason::UnmatchedHost(name.clone())),
            Some(hosts) => reasons.extend(hosts.into_iter().map(Reason::IdleHost)),
        }
    }
    let barren = barren(results, visits);
    for name in &scope.pools {
        match lacking(name, &offered.pools, &ran.pools, false) {
            None if barren.iter().any(|pool| Scope::names(name, pool)) => {}
            None => reasons.push(Reason::UnmatchedPool(name.clone())),
            Some(pools) => reasons.extend(pools.into_iter().map(Reason::UntestedPool)),
        }
    }
    reasons
}

/// Those that the name matches and that ran nothing, or `None` if it matches none.
fn lacking(
    name: &str,
    offered: &BTreeSet<String>,
    ran: &BTreeSet<String>,
    one_will_do: bool,
) -> Option<Vec<String>> {
    let matched = offered.iter().filter(|it| Scope::names(name, it)).cloned();
    match matched.partition::<Vec<_>, _>(|it| ran.contains(it)) {
        (busy, idle) if busy.is_empty() => Some(idle).filter(|it| !it.is_empty()),
        _ if one_will_do => Some(Vec::new()),
        (_, idle) => Some(idle),
    }
}
