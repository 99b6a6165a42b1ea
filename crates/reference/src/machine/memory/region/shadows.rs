//! The shadows of a region's values. `Region::write` erases them.

use std::array::from_fn;

use super::{PAGE, Region};
use crate::{
    envelope::{Known, PageShadows, Piece, Shadow},
    machine::marks::Mark,
};

impl Region {
    #[inline]
    pub fn shadow(&self, offset: usize) -> Option<&Shadow> {
        self.pages[offset / PAGE].shadows.as_ref()?.get(offset % PAGE)
    }

    #[inline]
    pub fn page_has_shadows(&self, offset: usize) -> bool {
        self.pages[offset / PAGE].shadows.is_some()
    }

    /// Whether one begins within these aligned bytes.
    #[inline]
    pub fn has_shadows(&self, offset: usize, bytes: usize) -> bool {
        (offset..offset + bytes).step_by(2).any(|it| self.shadow(it).is_some())
    }

    /// Reads 2, 4 or 8 aligned bytes.
    pub fn known(&self, offset: usize, bytes: usize) -> Known<'_> {
        let datum = self.read(offset, bytes);
        Known {
            bits: datum.bits,
            standing: datum.standing(),
            is_product: datum.flags & Mark::Product.flag() != 0,
            parts: from_fn(|at| if 2 * at < bytes { self.shadow(offset + 2 * at) } else { None }),
        }
    }

    /// For a value that has just been written.
    pub fn set_shadow(&mut self, offset: usize, shadow: Shadow) {
        if shadow.bytes() == 8 {
            self.set_shadow(offset, Shadow { piece: Piece::Low, ..shadow });
            return self.set_shadow(offset + 4, Shadow { piece: Piece::High, ..shadow });
        }
        let shadows = &mut self.pages[offset / PAGE].shadows;
        let before = shadows.as_ref().map_or(0, |it| it.footprint());
        let shadows = shadows.get_or_insert_with(|| Box::new(PageShadows::new(PAGE)));
        shadows.set(offset % PAGE, shadow);
        // They count as history does, so that a bound on work bounds them too.
        self.growth.tables += shadows.footprint() - before;
    }

    /// For a word that has just been copied.
    #[inline]
    pub fn copy_shadows(&mut self, from: usize, to: usize) {
        for half in [0, 2] {
            if let Some(&shadow) = self.shadow(from + half) {
                self.set_shadow(to + half, shadow);
            }
        }
    }
}
