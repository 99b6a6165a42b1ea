//! The accesses that several lanes make to one page with one instruction.

use super::row::CELLS;
use crate::{alu::LANES, machine::order::LaneMap};

/// Each is in bounds, and aligned to its size.
#[derive(Clone, Copy)]
pub struct Places {
    /// Where the page begins in its region.
    pub page: usize,
    pub lanes: u32,
    /// By lane, within the page.
    pub offsets: [u16; LANES],
    /// Those of one lane.
    pub bytes: usize,
    /// Whether each lane's bytes come right after those of the lane below, active or not.
    pub are_consecutive: bool,
}

/// Lanes that follow each other, and touch different cells of one row.
pub struct Sweep {
    pub row: usize,
    pub cells: u32,
    pub lanes: u32,
    pub map: LaneMap,
}

impl Sweep {
    #[inline(always)]
    pub fn of_one(lane: usize, cell: usize) -> Self {
        Self {
            row: cell / CELLS,
            cells: 1 << (cell % CELLS),
            lanes: 1 << lane,
            map: LaneMap::all(lane),
        }
    }
}

impl Places {
    #[inline(always)]
    pub fn offset(&self, lane: usize) -> usize {
        self.offsets[lane % LANES].into()
    }

    /// If elements of this size, one for each lane of the warp, fill a range: where it begins.
    #[inline(always)]
    pub fn start_of_range(&self, element: usize) -> Option<usize> {
        (self.are_consecutive && self.lanes == u32::MAX && self.bytes == element)
            .then(|| self.offset(0))
    }

    /// The sweep that begins with the first lane of `left`. A cell has `1 << shift` bytes, and a lane
    /// touches a row of them at most.
    #[inline(always)]
    pub fn sweep(&self, left: u32, shift: u32) -> Sweep {
        let (first, count) = (left.trailing_zeros() as usize % LANES, self.bytes >> shift);
        let (row, at) =
            ((self.offset(first) >> shift) / CELLS, (self.offset(first) >> shift) % CELLS);
        if self.are_consecutive && count == 1 {
            let cells = left >> first << at;
            return Sweep {
                row,
                cells,
                lanes: cells >> at << first,
                map: LaneMap::rising(at, first),
            };
        }
        let (mut cells, mut rest, mut map) = (0, left, LaneMap::default());
        while rest != 0 {
            let lane = rest.trailing_zeros() as usize;
            let cell = self.offset(lane) >> shift;
            let own = u32::MAX >> (CELLS - count) << (cell % CELLS);
            if cell / CELLS != row || cells & own != 0 {
                break;
            }
            (cells, rest, map) = (cells | own, rest & (rest - 1), map.with(lane, own));
        }
        Sweep { row, cells, lanes: left & !rest, map }
    }

    /// The first lanes of `left`, as far as they touch the same bytes as this one.
    #[inline(always)]
    pub fn repeats(&self, lane: usize, left: u32) -> u32 {
        let mut rest = left;
        while rest != 0 && self.offset(rest.trailing_zeros() as usize) == self.offset(lane) {
            rest &= rest - 1;
        }
        left & !rest
    }
}
