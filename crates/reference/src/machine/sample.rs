//! Chooses the blocks of a launch to run, so that a large one costs a bounded amount of work. The
//! blocks of a cluster count as one here.
//!
//! A GPU may run blocks in any order and leave any of them waiting. So what a sample does is the
//! start of a run that a GPU could make, and its hazards are those of the whole launch.

use std::collections::{BTreeMap, HashSet};

use super::Sampled;

/// In instructions of a warp, of which a core runs from three to thirty million a second.
const MOST_WORK: u64 = 1 << 22;
/// Blocks run in order for this long, which shows what one costs.
const FIRST_WORK: u64 = 1 << 13;
/// A launch that seems to need no more runs whole.
const WHOLE_WORK: u64 = 1 << 18;
/// So does one of this few blocks, up to `MOST_WORK`.
const FEW_BLOCKS: u64 = 16;
/// No more of the scattered blocks start after this.
const SCATTERED_WORK: u64 = 1 << 16;
const SCATTERED_PAIRS: u64 = 64;

#[derive(Default)]
pub struct Sample {
    blocks: u64,
    /// Last first, each with the work after which it is left out.
    chosen: Vec<(u64, u64)>,
    /// The lowest block that has not started.
    lowest: u64,
    /// The started blocks above it.
    above: HashSet<u64>,
    /// Whether a block has started after a lower one was left out or abandoned.
    has_skipped: bool,
    finished: u64,
    abandoned: u64,
    /// The work at which the running blocks are given up.
    deadline: u64,
    /// The block that `next` gave last, and the work before it.
    running: Option<(u64, u64)>,
    /// The work of each such block that has ended.
    costs: BTreeMap<u64, u64>,
}

impl Sample {
    pub fn new(grid: [u32; 3]) -> Self {
        let [x, y, z] = grid.map(u64::from);
        let plane = x * y;
        let blocks = plane.saturating_mul(z);
        let (last, middle) = (blocks - 1, x / 2 + y / 2 * x + (z / 2).saturating_mul(plane));
        // The ends are where bounds go wrong, and neighbours are who share memory.
        let ends = [0, last, 1, last.saturating_sub(1)].map(|it| (it, MOST_WORK));
        let corners = [x - 1, plane - x, plane - 1]
            .into_iter()
            .chain([0, x - 1, plane - x].map(|it| blocks - plane + it));
        let around = [0, 1, x, plane].map(|step| middle.saturating_add(step));
        let landmarks = corners.chain(around).map(|it| (it, MOST_WORK / 4));
        // Multiples of the golden ratio lie evenly, however many of them there is work for.
        let scattered = (1..=SCATTERED_PAIRS).flat_map(|number| {
            let fraction = u128::from(number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let block = ((fraction * u128::from(blocks)) >> 64) as u64;
            [block, block + 1].map(|it| (it, SCATTERED_WORK))
        });
        let mut chosen = Vec::from_iter(ends.into_iter().chain(landmarks).chain(scattered));
        // The machine numbers blocks in 32 bits.
        chosen.retain(|it| it.0 < blocks.min(u32::MAX.into()));
        chosen.reverse();
        Self { blocks, chosen, ..Self::default() }
    }

    /// The block to start when none runs, if there is work left for one.
    pub fn next(&mut self, spent: u64) -> Option<u64> {
        let left = MOST_WORK.checked_sub(spent)?;
        self.costs.extend(self.running.take().map(|(block, before)| (block, spent - before)));
        let foreseen = (spent / self.lowest.max(1)).saturating_mul(self.blocks);
        let allowed = if self.blocks <= FEW_BLOCKS { MOST_WORK } else { WHOLE_WORK };
        let stays_in_order =
            !self.has_skipped && self.abandoned == 0 && (spent < FIRST_WORK || foreseen <= allowed);
        let block = if stays_in_order { self.lowest() } else { self.chosen(spent) }?;
        // Half is kept for the others, unless this one is the last.
        self.deadline = spent + if self.lowest == self.blocks { left } else { left / 2 };
        self.running = Some((block, spent));
        Some(block)
    }

    /// Starts the lowest block that is left, which is the likeliest that others wait for.
    pub fn lowest(&mut self) -> Option<u64> {
        let block = (self.lowest < self.blocks).then_some(self.lowest)?;
        self.start(block);
        Some(block)
    }

    /// A grid may be far larger than its data. Bounds then go wrong in the last block that has work,
    /// and this halves the way to it.
    fn towards_last_busy(&self) -> Option<u64> {
        let cost = |block: u64| self.costs.get(&block).copied();
        let idle = cost(self.blocks - 1)?.max(cost(self.blocks.checked_sub(2)?)?);
        if 4 * idle > 3 * cost(0)? {
            return None;
        }
        let (&busy, _) = self.costs.iter().rfind(|it| *it.1 > idle)?;
        let (&beyond, _) = self.costs.range(busy + 1..).next()?;
        Some(busy.midpoint(beyond)).filter(|it| *it > busy && !self.has_started(*it))
    }

    fn has_started(&self, block: u64) -> bool {
        block < self.lowest || self.above.contains(&block)
    }

    fn chosen(&mut self, spent: u64) -> Option<u64> {
        self.chosen.extend(self.towards_last_busy().map(|it| (it, MOST_WORK / 2)));
        while let Some((block, limit)) = self.chosen.pop() {
            if spent < limit && !self.has_started(block) {
                self.has_skipped |= block > self.lowest || self.abandoned > 0;
                self.start(block);
                return Some(block);
            }
        }
        None
    }

    fn start(&mut self, block: u64) {
        self.above.insert(block);
        while self.above.remove(&self.lowest) {
            self.lowest += 1;
        }
    }

    /// No block can finish unless all do, so nothing is kept for others.
    pub fn stake_all(&mut self) {
        self.deadline = MOST_WORK;
    }

    pub fn is_in_order(&self) -> bool {
        !self.has_skipped
    }

    /// Whether the running blocks have had their share.
    pub fn is_over(&self, spent: u64) -> bool {
        spent >= self.deadline
    }

    pub fn count(&mut self, finished: usize, abandoned: usize) {
        self.finished += finished as u64;
        self.abandoned += abandoned as u64;
    }

    /// `None` if the launch ran just as it would have without a sample.
    pub fn summary(&self, ranks: usize) -> Option<Sampled> {
        let Self { blocks, finished, abandoned, .. } = *self;
        let is_partial = finished < blocks || self.has_skipped;
        let [blocks, finished, abandoned] =
            [blocks, finished, abandoned].map(|it| it.saturating_mul(ranks as u64));
        is_partial.then_some(Sampled { blocks, finished, abandoned })
    }
}
