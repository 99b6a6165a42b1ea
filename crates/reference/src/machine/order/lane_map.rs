//! A lane for each of 32 cells of memory.

/// Word `n` has bit `n` of each cell's lane, so that all cells are compared or copied at once.
#[derive(Clone, Copy, Default)]
pub struct LaneMap([u32; 5]);

impl LaneMap {
    /// Each cell has the lane of its own number.
    const IDENTITY: [u32; 5] = [0xaaaa_aaaa, 0xcccc_cccc, 0xf0f0_f0f0, 0xff00_ff00, 0xffff_0000];

    /// All cells have this lane.
    #[inline(always)]
    pub fn all(lane: usize) -> Self {
        static MAPS: [LaneMap; 32] = {
            let (mut maps, mut index) = ([LaneMap([0; 5]); 32], 0);
            while index < 32 * 5 {
                let (lane, bit) = (index / 5, index % 5);
                maps[lane].0[bit] = (lane as u32 >> bit & 1).wrapping_neg();
                index += 1;
            }
            maps
        };
        MAPS[lane % 32]
    }

    /// This cell has this lane, the next cell the next lane, and so on around.
    #[inline(always)]
    pub fn rising(cell: usize, lane: usize) -> Self {
        let word = |bit: usize| Self::IDENTITY[bit].rotate_left(cell.wrapping_sub(lane) as u32);
        Self([word(0), word(1), word(2), word(3), word(4)])
    }

    #[inline(always)]
    pub fn lane(&self, cell: usize) -> usize {
        (0..5).fold(0, |lane, bit| lane | (self.0[bit] >> cell & 1) << bit) as usize
    }

    /// The cells in which the two have different lanes.
    #[inline(always)]
    pub fn differences(&self, other: &Self) -> u32 {
        (0..5).fold(0, |cells, bit| cells | self.0[bit] ^ other.0[bit])
    }

    /// The cells that have this lane.
    #[inline(always)]
    pub fn cells(&self, lane: usize) -> u32 {
        !self.differences(&Self::all(lane))
    }

    /// The same with this lane in these cells, which had lane 0.
    #[inline(always)]
    pub fn with(mut self, lane: usize, cells: u32) -> Self {
        for bit in 0..5 {
            self.0[bit] |= Self::all(lane).0[bit] & cells;
        }
        self
    }

    #[inline(always)]
    pub fn copy(&mut self, other: &Self, cells: u32) {
        for bit in 0..5 {
            self.0[bit] ^= (self.0[bit] ^ other.0[bit]) & cells;
        }
    }
}
