//! Picks the launches to replay, so that every kernel whose code differs has one before any has two.

use std::collections::HashSet;

use archsweep_compare::records::{Bridge, Paired, Records};
use archsweep_model::{KernelChecks, LaunchId, Traced};

/// Launches that differed in the program, of one kernel.
pub(super) const MOST_SUSPECTS: usize = 3;

/// Why no launch of the kernel can be made again.
pub(super) fn obstacle(records: &Records, paired: &Paired) -> Option<&'static str> {
    let lacks_code =
        |&(side, at): &(usize, usize)| records.sides[side].recording.kernels[at].code.is_none();
    paired.members.iter().any(lacks_code).then_some("its image was not found")
}

/// Without PTX, a replay could only repeat what the digests show, or has nothing to be held against.
pub(super) fn is_needless(records: &Records, paired: &Paired) -> bool {
    paired.is_equal
        && paired.kernel.code.iter().all(|it| it.artifact.ptx.is_empty())
        && records.deaths(paired).is_empty()
}

/// For each side, those that it must take snapshots of.
pub(super) fn launches(
    records: &Records,
    checks: &KernelChecks,
    has_one_code: &dyn Fn(&Paired) -> bool,
) -> Vec<Vec<LaunchId>> {
    let mut wishes = vec![Vec::new(); records.sides.len()];
    let mut deaths = vec![None; records.sides.len()];
    for paired in records.kernels.iter().filter(|it| it.kernel.is_watched) {
        for point in paired.shared_points() {
            let rank = if matches!(paired.bridge, Bridge::Differs(_)) { 0 } else { 2 };
            for side in point.sides {
                let kernels = &records.sides[side].recording.kernels;
                let kernel = kernels.iter().position(|it| it.signature == point.launch.kernel);
                let mut all = kernel.into_iter().flat_map(|it| records.sides[side].launches(it));
                wishes[side].extend(
                    all.find(|it| it.occurrence == point.launch.occurrence).map(|it| (rank, it)),
                );
            }
        }
        if obstacle(records, paired).is_none() && !is_needless(records, paired) {
            let (side, kernel) = paired.members[0];
            records.deaths(paired).into_iter().for_each(|(side, it)| deaths[side] = Some(it));
            let all = Vec::from_iter(records.sides[side].launches(kernel));
            let suspects = paired.suspects.iter().take(MOST_SUSPECTS);
            let suspects = suspects.filter_map(|suspect| {
                all.iter().copied().find(|it| it.occurrence == suspect.occurrence)
            });
            let suspects = Vec::from_iter(suspects.map(|it| (0, it)));
            let ranks = if has_one_code(paired) { 3 } else { 1 + suspects.len().min(1) }..;
            let parted = all.iter().copied().filter(|it| paired.partings.contains(&it.occurrence));
            let chosen = spread(&all, checks.launches as usize)
                .into_iter()
                .chain(parted.take(MOST_SUSPECTS));
            wishes[side].extend(suspects.into_iter().chain(ranks.zip(chosen)));
        }
    }
    let within_budget = |(side, mut wishes): (usize, Vec<(usize, &Traced)>)| {
        wishes.sort_by_key(|(rank, launch)| (*rank, launch.number));
        let (mut left, mut stored, mut taken) = (checks.budget, HashSet::new(), HashSet::new());
        left = left.saturating_sub(deaths[side].map_or(0, |it| it.bytes));
        wishes.retain(|(_, launch)| {
            let values = launch
                .ranges
                .iter()
                .flat_map(|&[bytes, before, after]| [(bytes, before), (bytes, after)]);
            let new = HashSet::<_>::from_iter(values.filter(|it| !stored.contains(it)));
            let rest = left.checked_sub(new.iter().map(|it| it.0).fold(0, u64::saturating_add));
            let Some(rest) = rest.filter(|_| taken.insert((launch.kernel, launch.occurrence)))
            else {
                return false;
            };
            left = rest;
            stored.extend(new);
            true
        });
        let kernels = &records.sides[side].recording.kernels;
        let id = |it: &Traced| LaunchId {
            kernel: kernels[it.kernel as usize].signature.clone(),
            occurrence: it.occurrence,
        };
        // Such a launch is taken from the program that died in it.
        let is_fatal = |id: &LaunchId| deaths.iter().flatten().any(|it| it.of == *id);
        let others = wishes.iter().map(|it| id(it.1)).filter(|it| !is_fatal(it));
        others.chain(deaths[side].map(|it| it.of.clone())).collect()
    };
    wishes.into_iter().enumerate().map(within_budget).collect()
}

/// The last, the first, and others evenly between, of those that were not given what an earlier one
/// was. The last comes first, since a simulation starts from plain values.
fn spread<'t>(all: &[&'t Traced], count: usize) -> Vec<&'t Traced> {
    let mut seen = HashSet::new();
    let is_new = |it: &&Traced| {
        seen.insert((it.parameters, Vec::from_iter(it.ranges.iter().map(|it| it[1]))))
    };
    let distinct = Vec::from_iter(all.iter().copied().filter(is_new));
    let Some(last) = distinct.len().checked_sub(1) else { return Vec::new() };
    let steps = count.saturating_sub(1).min(last);
    let places = [last].into_iter().chain((0..steps).map(|step| step * last / steps));
    let mut chosen = Vec::from_iter(places.map(|at| distinct[at]));
    // A kernel that has only a few sets of parameters may take another path with each.
    let mut kinds = HashSet::<_>::from_iter(chosen.iter().map(|it| it.parameters));
    let others = Vec::from_iter(distinct.iter().copied().filter(|it| kinds.insert(it.parameters)));
    if others.len() < count {
        chosen.extend(others);
    }
    chosen
}

#[test]
fn launches_are_spread_over_the_distinct_ones() {
    let launch = |at: u64| Traced {
        kernel: 0,
        occurrence: at,
        number: at,
        parameters: at.min(10),
        ranges: vec![],
    };
    let all = Vec::from_iter((0..50).map(launch));
    let chosen = |of: usize, count| {
        Vec::from_iter(spread(&Vec::from_iter(&all[..of]), count).iter().map(|it| it.occurrence))
    };
    assert_eq!(
        [chosen(50, 3), chosen(50, 1), chosen(2, 3), chosen(0, 3)],
        [vec![10, 0, 5], vec![10], vec![1, 0], vec![]]
    );
    assert_eq!(chosen(5, 3), [4, 0, 2, 1, 3]);
}
