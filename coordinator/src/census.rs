//! Holds a finished run against the fleet that it was about, and names what it did not reach.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use archsweep_model::{
    execute::Status,
    fleet::Device,
    gate::{Date, UpgradeVerdict},
    plan::{PlannedCell, fits},
    run::{Gap, GapKind, Results, Run, Verdict},
    suite::{Case, Scope},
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

/// Adds the gaps, and brings the verdict in line with them.
pub fn assess(run: &mut Run, visits: &[Visit], inventory: &Result<Inventory, String>) {
    let suite = &run.results.suite;
    if suite.is_inspection() {
        return;
    }
    let swept = Vec::from_iter(suite.cases.iter().filter(|case| case.matrix.every_device));
    let mut found = Vec::from_iter(unmatched(&run.results, visits).map(|it| (it, true)));
    found.extend(fruitless(&run.results, visits, !swept.is_empty()).map(|it| (it, true)));
    found.extend(visits.iter().filter_map(|it| Some((it.misfit.clone()?, true))));
    match inventory {
        _ if swept.is_empty() => {}
        Err(cause) => found.push((format!("the fleet's size is unknown: {cause}"), true)),
        Ok(inventory) => {
            let Count { tested, missed, lines, absent } =
                count(&run.results, &swept, visits, inventory);
            if missed > 0 {
                let (all, may_miss) = (tested + missed, u64::from(suite.scope().may_miss_ppm));
                let blocks = missed * MILLION > may_miss * all;
                let (share, least) =
                    ((tested * 1000 / all) as f64 / 10.0, MILLION.saturating_sub(may_miss));
                let least = least as f64 / 1e4;
                let head = format!(
                    "{tested} of {all} devices were tested ({share}%), and --min-coverage is {least}%"
                );
                found.extend([head].into_iter().chain(lines).map(|line| (line, blocks)));
                if !blocks {
                    found.extend(absent.into_iter().map(|it| (it, true)));
                    excuse_lost_devices(&run.results, &mut run.gaps);
                }
            }
        }
    }
    if found.is_empty() {
        return;
    }
    let gap = |(reason, blocks)| Gap {
        kind: GapKind::Missing,
        reason,
        cases: Vec::new(),
        cells: 0,
        blocks,
    };
    run.gaps.splice(..0, found.into_iter().map(gap));
    run.gaps.sort_by_key(|gap| !gap.blocks);
    let has_failure = run.results.cells.iter().any(|cell| cell.outcome.status.is_failure());
    if run.gaps[0].blocks {
        if run.summary.verdict == Verdict::Consistent {
            run.summary.verdict = Verdict::Incomplete;
        }
        for upgrade in
            run.judgement.upgrades.iter_mut().filter(|it| it.verdict == UpgradeVerdict::Safe)
        {
            upgrade.verdict = UpgradeVerdict::Incomplete;
        }
    } else if run.summary.verdict == Verdict::Incomplete
        && run.summary.stopped.is_none()
        && !has_failure
    {
        run.summary.verdict = Verdict::Consistent;
    }
}

/// The visits that gave no device. A sweep's nodes count against its coverage instead, but no
/// coverage excuses a whole pool, whose first failure then stands for the others.
fn fruitless<'a>(
    results: &'a Results,
    visits: &'a [Visit],
    is_sweep: bool,
) -> impl Iterator<Item = String> + 'a {
    let mut told = BTreeSet::new();
    visits.iter().filter_map(move |Visit { want, failure, .. }| {
        let failure = failure.as_ref()?;
        let whole = Want { node: want.node.clone().filter(|_| !is_sweep), ..want.clone() };
        if results.devices.iter().any(|it| is_from(it, &whole)) || !told.insert(whole.clone()) {
            return None;
        }
        let example = want.node.as_ref().filter(|_| is_sweep).map(|node| format!("{node}: "));
        Some(format!("{whole} gave no device: {}{failure}", example.unwrap_or_default()))
    })
}

fn is_from(device: &Device, want: &Want) -> bool {
    device.details.pool.as_ref() == Some(&want.pool)
        && want.node.as_ref().is_none_or(|node| device.host == *node)
}

/// The names after `--host` and `--pool` that led nowhere.
fn unmatched<'a>(results: &'a Results, visits: &'a [Visit]) -> impl Iterator<Item = String> + 'a {
    let Scope { hosts, pools, .. } = results.suite.scope();
    let seen = results.devices.iter().map(|it| (Some(&it.host), it.details.pool.as_ref()));
    let places = seen.chain(visits.iter().map(|it| (it.want.node.as_ref(), Some(&it.want.pool))));
    let (known_hosts, known_pools): (Vec<_>, Vec<_>) = places.unzip();
    [("on host", hosts, known_hosts), ("in pool", pools, known_pools)].into_iter().flat_map(
        |(place, named, known)| {
            let is_unknown =
                move |name: &&String| !known.iter().flatten().any(|it| Scope::names(name, it));
            named
                .iter()
                .filter(is_unknown)
                .map(move |name| format!("no device {place} {name} was on offer"))
        },
    )
}

#[derive(Default)]
struct Count {
    tested: u64,
    missed: u64,
    /// Name what was missed.
    lines: Vec<String>,
    /// Name the pools and models of which no device ran, which no coverage excuses.
    absent: BTreeSet<String>,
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
    let why = |place| nodes.get(&place).and_then(|it| Some(format!(": {}", it.failure.as_ref()?)));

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
            let last = tested
                .map_or("never tested".to_owned(), |ms| format!("last tested {}", Date::of(ms)));
            let why = why((details.pool.as_ref(), host)).unwrap_or_default();
            count.lines.push(format!("not tested: {host}, {} {uuid} ({last}){why}", class.name));
            count.missed += 1;
            if details.pool.as_ref().is_none_or(|pool| !barren.contains(pool)) {
                let absent = families(device).filter(|it| !reached.contains(it));
                count.absent.extend(absent.map(|it| format!("no device {it} was tested")));
            }
        }
    }
    for (&place, visit) in &nodes {
        let seen = at_place.get(&place).map_or(0, BTreeSet::len);
        let unknown = visit.devices.saturating_sub(seen as u32);
        if unknown > 0 {
            let (listed, why) = (visit.devices, why(place).unwrap_or_default());
            let (pool, node) = (&visit.want.pool, place.1);
            count.lines.push(format!(
                "not tested: {node}, {unknown} of its {listed} devices in pool {pool} (never seen){why}"
            ));
            count.missed += u64::from(unknown);
        }
    }
    count.lines.sort();
    count
}

/// Its model and its pool. The driver is left out: the inventory has the one from before a node went
/// down, which the rest of the fleet may have left behind.
fn families(device: &Device) -> impl Iterator<Item = String> {
    let model = format!("of the model {} ({})", device.class.name, device.class.compute_capability);
    [model].into_iter().chain(device.details.pool.iter().map(|pool| format!("in pool {pool}")))
}

/// Cells of a device that went away count against the coverage, and need not fail the run twice.
/// They still do where they leave a class untested or a case with nothing to compare.
fn excuse_lost_devices(results: &Results, gaps: &mut [Gap]) {
    let cells = || results.plan.cells.iter().zip(&results.cells);
    let (mut of_case, mut covered) = (HashMap::<_, u32>::new(), BTreeSet::new());
    let place = |it: &PlannedCell| {
        (it.case, it.class, it.toolkit, it.flags, it.built_for, it.host_compiler)
    };
    for (planned, _) in cells().filter(|(_, result)| result.outcome.status == Status::Ok) {
        *of_case.entry(planned.case).or_default() += 1;
        covered.insert(place(planned));
    }
    let mut excused = HashMap::<&str, bool>::new();
    for (planned, result) in cells().filter(|(_, result)| result.outcome.status == Status::NotRun) {
        let has_twin = planned.pinned.is_some()
            && covered.contains(&place(planned))
            && of_case[&planned.case] > 1;
        *excused.entry(result.outcome.reason.as_deref().unwrap_or_default()).or_insert(true) &=
            has_twin;
    }
    for gap in gaps.iter_mut().filter(|gap| gap.kind == GapKind::NotRun) {
        gap.blocks &= excused.get(&*gap.reason) != Some(&true);
    }
}
