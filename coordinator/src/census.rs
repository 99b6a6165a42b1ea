//! Holds a finished run against the fleet that it was about, and names what it did not reach.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use archsweep_model::{
    execute::Status,
    fleet::Device,
    gap::Reason,
    gate::Date,
    plan::{CellId, PlannedCell, fits},
    run::Results,
    suite::{Case, Scope},
    verdict::FleetCoverage,
};

use crate::{Inventory, slurm::pools::Want};

const MILLION: u64 = 1_000_000;

/// A node or a pool that a run was to visit.
#[derive(Debug, Clone)]
pub struct Visit {
    pub want: Want,
    /// How many Slurm lists on the node.
    pub devices: u32,
    pub failure: Option<String>,
    /// Says that it gave another kind of device than its pool stands for.
    pub misfit: Option<String>,
}

pub fn assess(
    results: &Results,
    visits: &[Visit],
    inventory: &Result<Inventory, String>,
) -> FleetCoverage {
    let (suite, mut fleet) = (&results.suite, FleetCoverage::default());
    if suite.is_inspection() {
        return fleet;
    }
    let swept = Vec::from_iter(suite.cases.iter().filter(|case| case.matrix.every_device));
    let mut blocking = Vec::from_iter(unmatched(results, visits));
    blocking.extend(fruitless(results, visits, !swept.is_empty()));
    blocking.extend(visits.iter().filter_map(|it| it.misfit.clone().map(Reason::Misfit)));
    match inventory {
        _ if swept.is_empty() => {}
        Err(cause) => blocking.push(Reason::UnknownFleet(cause.clone())),
        Ok(inventory) => {
            let Count { tested, missed, untested, absent } =
                count(results, &swept, visits, inventory);
            if missed > 0 {
                let (all, may_miss) = (tested + missed, u64::from(suite.scope().may_miss_ppm));
                let blocks = missed * MILLION > may_miss * all;
                let least_ppm = MILLION.saturating_sub(may_miss);
                for reason in
                    [Reason::DevicesTested { tested, all, least_ppm }].into_iter().chain(untested)
                {
                    fleet.gaps.add_to_run(reason, blocks);
                }
                if !blocks {
                    blocking.extend(absent);
                    fleet.spared = with_twins(results);
                }
            }
        }
    }
    blocking.into_iter().for_each(|reason| fleet.gaps.add_to_run(reason, true));
    fleet
}

/// The visits that gave no device. A sweep's nodes count against its coverage instead, but no
/// coverage excuses a whole pool, whose first failure then stands for the others.
fn fruitless<'a>(
    results: &'a Results,
    visits: &'a [Visit],
    is_sweep: bool,
) -> impl Iterator<Item = Reason> + 'a {
    let mut told = BTreeSet::new();
    visits.iter().filter_map(move |Visit { want, failure, .. }| {
        let failure = failure.as_ref()?;
        let whole = Want { node: want.node.clone().filter(|_| !is_sweep), ..want.clone() };
        if results.devices.iter().any(|it| is_from(it, &whole)) || !told.insert(whole.clone()) {
            return None;
        }
        let example = want.node.as_ref().filter(|_| is_sweep).map(|node| format!("{node}: "));
        let failure = example.unwrap_or_default() + failure;
        Some(Reason::NoDeviceGiven { place: whole.to_string(), failure })
    })
}

fn is_from(device: &Device, want: &Want) -> bool {
    device.details.pool.as_ref() == Some(&want.pool)
        && want.node.as_ref().is_none_or(|node| device.host == *node)
}

/// The names after `--host` and `--pool` that led nowhere.
fn unmatched<'a>(results: &'a Results, visits: &'a [Visit]) -> impl Iterator<Item = Reason> + 'a {
    let Scope { hosts, pools, .. } = results.suite.scope();
    let seen = results.devices.iter().map(|it| (Some(&it.host), it.details.pool.as_ref()));
    let places = seen.chain(visits.iter().map(|it| (it.want.node.as_ref(), Some(&it.want.pool))));
    let (known_hosts, known_pools): (Vec<_>, Vec<_>) = places.unzip();
    let unknown = |named: &'a [String], known: Vec<Option<&'a String>>| {
        let is_known = move |name: &String| known.iter().flatten().any(|it| Scope::names(name, it));
        named.iter().filter(move |name| !is_known(name)).cloned()
    };
    let hosts = unknown(hosts, known_hosts).map(Reason::UnmatchedHost);
    hosts.chain(unknown(pools, known_pools).map(Reason::UnmatchedPool))
}

#[derive(Default)]
struct Count {
    tested: u64,
    missed: u64,
    /// Name what was missed.
    untested: Vec<Reason>,
    /// Name the pools and models of which no device ran, which no coverage excuses.
    absent: BTreeSet<Reason>,
}

/// A device is tested if it ran some cell of its own, and no other such cell failed to reach it.
fn count(results: &Results, swept: &[&Case], visits: &[Visit], inventory: &Inventory) -> Count {
    let (mut ran, mut lacking) = (BTreeSet::new(), BTreeSet::new());
    for (planned, result) in results.plan.cells.iter().zip(&results.cells) {
        match result.outcome.status {
            Status::NotRun => lacking.extend(&planned.pinned),
            _ if result.device.is_some() => ran.extend(&planned.pinned),
            _ => {}
        }
    }
    let listed = inventory
        .devices
        .values()
        .map(|it| &it.device)
        .filter(|it| results.suite.scope().admits(it));
    // Pools may share a node, and a device too, which then counts once and for each of them.
    let (mut known, mut at_place) = (BTreeMap::new(), HashMap::<_, BTreeSet<_>>::new());
    for device @ Device { uuid, host, details, .. } in listed.chain(&results.devices) {
        known.insert(uuid, device);
        at_place.entry((details.pool.as_ref(), host)).or_default().insert(uuid);
    }
    let nodes =
        visits.iter().filter_map(|it| Some(((Some(&it.want.pool), it.want.node.as_ref()?), it)));
    let nodes: BTreeMap<_, _> = nodes.collect();
    let why = |place| nodes.get(&place).and_then(|it| it.failure.clone());

    let reached = results.devices.iter().filter(|it| ran.contains(&it.uuid));
    let reached = BTreeSet::from_iter(reached.flat_map(families));
    // `fruitless` names these, with Slurm's reason.
    let mut barren = BTreeSet::from_iter(
        visits.iter().filter(|it| it.failure.is_some()).map(|it| &it.want.pool),
    );
    barren.retain(|&pool| results.devices.iter().all(|it| it.details.pool.as_ref() != Some(pool)));

    let mut count = Count::default();
    for (uuid, device @ Device { class, host, details, .. }) in known {
        if ran.contains(uuid) && !lacking.contains(uuid) {
            count.tested += 1;
        } else if swept.iter().any(|case| fits(case, device)) {
            let tested = inventory.devices.get(uuid).and_then(|it| it.tested_ms);
            count.untested.push(Reason::UntestedDevice {
                host: host.clone(),
                name: class.name.clone(),
                uuid: uuid.clone(),
                last: tested.map(Date::of),
                why: why((details.pool.as_ref(), host)),
            });
            count.missed += 1;
            if details.pool.as_ref().is_none_or(|pool| !barren.contains(pool)) {
                count.absent.extend(families(device).filter(|it| !reached.contains(it)));
            }
        }
    }
    for (&place, visit) in &nodes {
        let seen = at_place.get(&place).map_or(0, BTreeSet::len);
        let unknown = visit.devices.saturating_sub(seen as u32);
        if unknown > 0 {
            count.untested.push(Reason::UnseenDevices {
                node: place.1.clone(),
                pool: visit.want.pool.clone(),
                unseen: unknown,
                listed: visit.devices,
                why: why(place),
            });
            count.missed += u64::from(unknown);
        }
    }
    count
}

/// Its model and its pool. The driver is left out: the inventory has the one from before a node went
/// down, which the rest of the fleet may have left behind.
fn families(device: &Device) -> impl Iterator<Item = Reason> {
    let (name, capability) = (device.class.name.clone(), device.class.compute_capability);
    let pool = device.details.pool.clone().map(Reason::UntestedPool);
    [Reason::UntestedModel { name, capability }].into_iter().chain(pool)
}

/// Cells of a device that went away count against the coverage, and need not fail the run twice.
/// They still do where they leave a class untested or a case with nothing to compare.
fn with_twins(results: &Results) -> HashSet<CellId> {
    let cells = || results.plan.cells.iter().zip(&results.cells);
    let (mut of_case, mut covered) = (HashMap::<_, u32>::new(), BTreeSet::new());
    let place = |it: &PlannedCell| {
        (it.case, it.class, it.toolkit, it.flags, it.built_for, it.host_compiler)
    };
    for (planned, _) in cells().filter(|(_, result)| result.outcome.status == Status::Ok) {
        *of_case.entry(planned.case).or_default() += 1;
        covered.insert(place(planned));
    }
    let has_twin = |it: &PlannedCell| {
        it.pinned.is_some() && covered.contains(&place(it)) && of_case[&it.case] > 1
    };
    let lost =
        (0..).zip(cells()).filter(|(_, (_, result))| result.outcome.status == Status::NotRun);
    lost.filter(|(_, (planned, _))| has_twin(planned)).map(|(id, _)| id).collect()
}
