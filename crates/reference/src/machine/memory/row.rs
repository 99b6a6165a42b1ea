//! One access for each of 32 neighbouring cells.
//!
//! As a rule one or two instructions of a warp made them all, and only the lanes differ. So a row
//! keeps such groups, which are checked and replaced as a whole.

use crate::machine::{
    masks::each,
    order::{LaneMap, Stamp},
};

pub const CELLS: usize = 32;

/// Sets of cells are the bits of a word. Its stamps are those of lane 0.
#[derive(Clone, Default)]
pub struct Row {
    groups: [(Stamp, u32); 2],
    lanes: LaneMap,
    /// The cells that are in neither group, and their stamps.
    single: u32,
    singles: Option<Box<[Stamp; CELLS]>>,
}

impl Row {
    #[inline(always)]
    pub fn lanes(&self) -> &LaneMap {
        &self.lanes
    }

    /// The cells that have an access.
    #[inline(always)]
    pub fn held(&self) -> u32 {
        self.groups[0].1 | self.groups[1].1 | self.single
    }

    /// Calls `visit` with the stamp and the cells of each part of these `cells` that has an access.
    #[inline(always)]
    pub fn each_group(&self, cells: u32, mut visit: impl FnMut(Stamp, u32)) {
        for &(stamp, own) in &self.groups {
            if own & cells != 0 {
                visit(stamp, own & cells);
            }
        }
        if let Some(singles) = &self.singles {
            for cell in each(self.single & cells) {
                visit(singles[cell], 1 << cell);
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, cell: usize) -> Option<Stamp> {
        let mut found = None;
        self.each_group(1 << cell, |stamp, _| found = Some(stamp));
        found.map(|it| it.of_lane(self.lanes.lane(cell)))
    }

    #[inline(always)]
    pub fn remove(&mut self, cells: u32) {
        self.groups[0].1 &= !cells;
        self.groups[1].1 &= !cells;
        self.single &= !cells;
    }

    /// Gives these cells the access of `stamp`'s instruction and warp, each by its own lane.
    #[inline(always)]
    pub fn put(&mut self, cells: u32, stamp: Stamp, lanes: &LaneMap) {
        self.remove(cells);
        self.lanes.copy(lanes, cells);
        let (stamp, [first, second]) = (stamp.of_lane(0), &mut self.groups);
        if first.1 == 0 && second.0 != stamp || first.0 == stamp {
            *first = (stamp, first.1 | cells);
        } else if second.1 == 0 || second.0 == stamp {
            *second = (stamp, second.1 | cells);
        } else {
            let singles = self.singles.get_or_insert_default();
            each(cells).for_each(|cell| singles[cell] = stamp);
            self.single |= cells;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::order::Time;

    #[test]
    fn agrees_with_a_stamp_for_each_cell() {
        let mut random = fastrand::Rng::with_seed(5);
        let (mut row, mut plain) = (Row::default(), [None; CELLS]);
        for _ in 0..5000 {
            let cells = [random.u32(..), u32::MAX << random.u32(..32), 1 << random.u32(..32)]
                [random.usize(..3)];
            let time = Time { block: random.u32(1..3), ..Time::default() };
            let (stamp, lane) = (Stamp::new(&time, random.usize(..64), 7), random.usize(..32));
            match random.u8(..4) {
                0 => {
                    row.remove(cells);
                    each(cells).for_each(|cell| plain[cell] = None);
                }
                1 => {
                    row.put(cells, stamp, &LaneMap::all(lane));
                    each(cells).for_each(|cell| plain[cell] = Some(stamp.of_lane(lane)));
                }
                _ => {
                    row.put(cells, stamp, &LaneMap::rising(3, lane));
                    each(cells)
                        .for_each(|it| plain[it] = Some(stamp.of_lane((it + 29 + lane) % 32)));
                }
            }
            assert!((0..CELLS).all(|cell| row.get(cell) == plain[cell]));
            assert!((0..CELLS).all(|cell| (row.held() >> cell & 1 == 1) == plain[cell].is_some()));
        }
    }
}
