//! What calls do to the stacks of a warp, in which each lane's bytes lie 16 after those of the lane
//! below. Offsets are those of lane 0.

use super::{PAGE, Region, Shade, UNWRITTEN};
use crate::{alu::LANES, machine::masks::each};

const STRIDE: usize = 16;

impl Region {
    /// Makes 16 aligned bytes of each lane uninitialised.
    pub fn forget(&mut self, offset: usize, lanes: u32) {
        let shades = self.shades(offset).as_chunks_mut().0;
        each(lanes).for_each(|lane| shades[lane] = [UNWRITTEN; STRIDE / 4]);
    }

    /// Gives each lane a word of zeros that is uninitialised.
    pub fn forget_words(&mut self, offset: usize, lanes: u32) {
        self.put_words(offset, lanes, &[([0; 4], UNWRITTEN); LANES]);
    }

    pub fn copy_words(&mut self, from: usize, to: usize, lanes: u32) {
        let mut words = [Default::default(); LANES];
        let (bytes, shades) = (self.bytes[from..].as_chunks().0, &self.pages[from / PAGE].shades);
        for lane in each(lanes) {
            let shade =
                shades.get((from % PAGE + lane * STRIDE) / 4).copied().unwrap_or(self.blank);
            words[lane] = (bytes[lane * STRIDE / 4], shade);
        }
        self.put_words(to, lanes, &words);
        if self.page_has_shadows(from) {
            each(lanes)
                .for_each(|lane| self.copy_shadows(from + lane * STRIDE, to + lane * STRIDE));
        }
    }

    fn put_words(&mut self, offset: usize, lanes: u32, words: &[([u8; 4], Shade); LANES]) {
        let bytes = self.bytes[offset..].as_chunks_mut().0;
        each(lanes).for_each(|lane| bytes[lane * STRIDE / 4] = words[lane].0);
        let shades = self.shades(offset);
        each(lanes).for_each(|lane| shades[lane * STRIDE / 4] = words[lane].1);
        if let Some(shadows) = &mut self.pages[offset / PAGE].shadows {
            each(lanes).for_each(|lane| shadows.erase(offset % PAGE + lane * STRIDE, 4));
        }
    }
}
