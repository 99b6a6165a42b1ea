//! Kernels that some cells lack, as where a library picks others. What they write is followed, by its
//! hash, to the next launch or copy that both cells have.

use std::collections::{BTreeSet, HashMap, HashSet};

use archsweep_model::{LaunchId, RecordedKernel, Traced};

use super::{AFTER, BEFORE, Side};

/// How a kernel's results stand to the cells that lack it.
#[derive(Clone, PartialEq)]
pub enum Bridge {
    Same,
    /// From equal inputs, what one launch wrote reached these points with other values.
    Differs(Vec<SharedPoint>),
    /// Likewise, from inputs that differed already.
    Drifts(Vec<SharedPoint>),
    Unknown,
}

#[derive(Clone, PartialEq)]
pub struct SharedPoint {
    pub launch: LaunchId,
    /// The kernel's own, and one that lacks it.
    pub sides: [usize; 2],
    /// The position of the memory among all that the launch reaches.
    pub range: usize,
    pub is_copy: bool,
    /// The position in its own trace of the kernel's launch that had a part in that memory.
    pub writer: usize,
}

/// The launches that had a part in a value, and whether the other cell had all that went into it.
#[derive(Clone, Default)]
struct Origin {
    launches: BTreeSet<usize>,
    is_from_equal: bool,
}

/// So many launches are followed in one value, which keeps a long chain of them linear.
const LONGEST_CHAIN: usize = 256;
/// So many of one launch's results are followed.
const MOST_POINTS: usize = 8;

/// One for each kernel, which is given by its members.
pub(super) fn bridges(sides: &[Side], kernels: &[Vec<(usize, usize)>]) -> Vec<Bridge> {
    let mut bridges = vec![Bridge::Same; kernels.len()];
    let pairs = kernels.iter().flat_map(|members| {
        let lacking = (0..sides.len()).filter(|&side| members.iter().all(|it| it.0 != side));
        lacking.map(|other| [members[0].0, other])
    });
    for pair @ [own, other] in BTreeSet::from_iter(pairs) {
        let index_in = |members: &[(usize, usize)], side| {
            members.iter().find(|it| it.0 == side).map(|it| it.1)
        };
        let shared = kernels.iter().filter_map(|it| index_in(it, own).zip(index_in(it, other)));
        // A library may end only some of its products with one common kernel, whose nth launch
        // is then another step in each cell.
        let shared = shared.filter(|&(ours, theirs)| {
            let ours = &sides[own].recording.kernels[ours];
            ours.is_own() || ours.launches == sides[other].recording.kernels[theirs].launches
        });
        let ends = follow(sides, pair, &shared.collect());
        for (members, bridge) in kernels.iter().zip(&mut bridges) {
            if members[0].0 == own && index_in(members, other).is_none() {
                let launches = sides[own].launches[members[0].1].iter();
                let mut all =
                    launches.map(|it| ends.get(it).unwrap_or(&Bridge::Unknown)).peekable();
                let worst = all.peek().is_none().then_some(&Bridge::Unknown).into_iter().chain(all);
                let worst = worst.chain([&*bridge]).min_by_key(|it| rank(it));
                *bridge = worst.cloned().unwrap_or(Bridge::Unknown);
            }
        }
    }
    bridges
}

/// A difference from equal inputs says more than the launches after it, whose inputs differ.
fn rank(bridge: &Bridge) -> u8 {
    match bridge {
        Bridge::Differs(_) => 0,
        Bridge::Unknown => 1,
        Bridge::Drifts(_) => 2,
        Bridge::Same => 3,
    }
}

/// What became of each launch of the first side that the second lacks, by its place in the trace.
fn follow(
    sides: &[Side],
    pair: [usize; 2],
    shared: &HashMap<usize, usize>,
) -> HashMap<usize, Bridge> {
    let [own, other] = pair.map(|it| &sides[it]);
    let theirs =
        other.trace.iter().flat_map(|it| &it.ranges).flat_map(|it| [it[BEFORE], it[AFTER]]);
    let theirs = HashSet::<_>::from_iter(theirs.chain([0]));
    let kernel_of = |it: &Traced| &other.recording.kernels[it.kernel as usize];
    let twins = other.trace.iter().map(|it| ((&kernel_of(it).signature, it.occurrence), it));
    let twins = HashMap::<_, _>::from_iter(twins);
    let rivals = other.trace.iter().filter(|it| !kernel_of(it).is_copy());
    let rivals = HashMap::<_, _>::from_iter(rivals.map(|it| (it.number, it)));
    let (mut origins, mut ends) = (HashMap::<u64, Origin>::new(), HashMap::<usize, Bridge>::new());
    for (at, launch) in own.trace.iter().enumerate() {
        let kernel = &own.recording.kernels[launch.kernel as usize];
        if !shared.contains_key(&(launch.kernel as usize)) && !kernel.is_copy() {
            let has_other_arguments = rivals.get(&launch.number).is_some_and(|it| {
                let sizes = scalar_sizes(kernel);
                it.parameters != launch.parameters
                    && sizes.is_some()
                    && sizes == scalar_sizes(kernel_of(it))
            });
            let mut origin = Origin { launches: [at].into(), is_from_equal: !has_other_arguments };
            for value in launch.ranges.iter().map(|it| it[BEFORE]) {
                let earlier = origins.get(&value);
                origin.is_from_equal &=
                    theirs.contains(&value) || earlier.is_some_and(|it| it.is_from_equal);
                origin.launches.extend(
                    earlier.into_iter().flat_map(|it| it.launches.iter().rev().take(LONGEST_CHAIN)),
                );
            }
            // A launch that changes nothing has given what the memory holds.
            let is_idle = launch.ranges.iter().all(|it| it[BEFORE] == it[AFTER]);
            for range in launch.ranges.iter().filter(|it| is_idle || it[BEFORE] != it[AFTER]) {
                origins.insert(range[AFTER], origin.clone());
            }
            continue;
        }
        let is_copy = kernel.is_copy();
        for (range, value) in launch
            .ranges
            .iter()
            .map(|it| it[BEFORE])
            .enumerate()
            .take(if is_copy { 1 } else { usize::MAX })
        {
            let Some(origin) = origins.remove(&value) else { continue };
            // Where cells copy unequally often, the nth copy of each may be of other things.
            let twin = twins.get(&(&kernel.signature, launch.occurrence));
            let is_same = twin.is_some_and(|it| has_same(launch, it, range, is_copy));
            let has_twin =
                twin.is_some_and(|it| !is_copy || kernel_of(it).launches == kernel.launches);
            let launch =
                LaunchId { kernel: kernel.signature.clone(), occurrence: launch.occurrence };
            for writer in origin.launches {
                let point =
                    || SharedPoint { launch: launch.clone(), sides: pair, range, is_copy, writer };
                let end = match origin.is_from_equal {
                    _ if is_same => Bridge::Same,
                    _ if !has_twin => Bridge::Unknown,
                    true => Bridge::Differs(vec![point()]),
                    false => Bridge::Drifts(vec![point()]),
                };
                match (ends.entry(writer).or_insert(Bridge::Same), end) {
                    (Bridge::Differs(known), Bridge::Differs(more))
                    | (Bridge::Drifts(known), Bridge::Drifts(more)) => {
                        known.extend(more.into_iter().take(MOST_POINTS - known.len()));
                    }
                    (known, end) if rank(&end) < rank(known) => *known = end,
                    _ => {}
                }
            }
        }
    }
    ends
}

/// Whether two cells' launches found the same in this range, or their copies took the same.
fn has_same(ours: &Traced, theirs: &Traced, range: usize, is_copy: bool) -> bool {
    let found = |it: &Traced, at: usize| it.ranges.get(at).map(|it| it[BEFORE]);
    if is_copy {
        return found(ours, 1) == found(theirs, 1);
    }
    // A stale pointer in a struct's padding moves the ranges after it.
    let stray = ours.ranges.len().abs_diff(theirs.ranges.len());
    (range.saturating_sub(stray)..=range + stray).any(|at| found(theirs, at) == found(ours, range))
}

/// `None` if it takes a struct, whose fields need not mean the same in another kernel.
fn scalar_sizes(kernel: &RecordedKernel) -> Option<Vec<u32>> {
    let parameters = kernel.code.as_ref()?.artifact.parameters.as_ref()?;
    parameters.iter().map(|it| Some(it.size).filter(|&it| it <= 8)).collect()
}
