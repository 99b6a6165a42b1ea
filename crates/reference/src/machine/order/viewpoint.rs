//! What the access that a warp makes now is ordered after.

use super::{Acquisitions, LaneMap, Order, Stamp, Time};
use crate::machine::masks::select;

pub struct Viewpoint<'a> {
    pub order: &'a Order,
    pub time: Time,
    /// The access, as lane 0 would make it.
    pub first: Stamp,
    /// For a load that a cache may serve.
    pub acquisitions: Option<&'a Acquisitions>,
}

impl Viewpoint<'_> {
    /// Whether `earlier` happens before this lane's access.
    #[inline(always)]
    pub fn follows(&self, lane: usize, earlier: Stamp, was_read: bool) -> bool {
        let acquisitions = self.acquisitions.filter(|_| !was_read);
        self.order.follows(&self.time, self.first.of_lane(lane), earlier, was_read, acquisitions)
    }

    /// Whether each lane follows the same accesses of other threads.
    #[inline(always)]
    pub fn is_common(&self) -> bool {
        self.order.lanes.is_none() && self.order.pairs.is_none() && !self.order.has_met_in_part
    }

    /// Those of the `cells` in which [`Self::follows`] does not hold, for an instruction that a warp
    /// ran earlier. `own` and `theirs` give the lanes of the two.
    #[inline(always)]
    pub fn unordered(
        &self,
        own: &LaneMap,
        (earlier, theirs): (Stamp, &LaneMap),
        mut cells: u32,
        was_read: bool,
    ) -> u32 {
        let distance = self.first.distance(earlier);
        if distance < 2 && earlier.time < self.time.floor {
            return 0;
        }
        if distance == 0 {
            let met = if was_read { self.order.met_floor } else { 0 };
            if earlier.time < self.order.floor.max(met) {
                return 0;
            }
            cells &= own.differences(theirs);
        }
        if self.is_common() {
            cells
        } else {
            self.unordered_by_lane(own, (earlier, theirs), cells, was_read)
        }
    }

    #[inline(never)]
    fn unordered_by_lane(
        &self,
        own: &LaneMap,
        (earlier, theirs): (Stamp, &LaneMap),
        cells: u32,
        was_read: bool,
    ) -> u32 {
        select(cells, |it| !self.follows(own.lane(it), earlier.of_lane(theirs.lane(it)), was_read))
    }
}
