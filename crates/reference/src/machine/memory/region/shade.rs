//! The marks of four bytes of memory.

use crate::machine::marks::{Flags, HAZARDS, Origin};

/// One word, so that many are compared at once: the uninitialised bits, the flags and the origin.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Shade(pub u64);

pub const UNWRITTEN: Shade = Shade::new(u32::MAX, 0, 0);

impl Shade {
    #[inline(always)]
    pub const fn new(unknown: u32, flags: Flags, origin: Origin) -> Self {
        Self(unknown as u64 | (flags as u64) << 32 | (origin as u64) << 48)
    }

    #[inline(always)]
    pub fn unknown(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn flags(self) -> Flags {
        (self.0 >> 32) as Flags
    }

    #[inline(always)]
    pub fn origin(self) -> Origin {
        (self.0 >> 48) as Origin
    }

    #[inline(always)]
    pub fn has_hazard(self) -> bool {
        self.0 & Self::new(u32::MAX, HAZARDS, Origin::MAX).0 != 0
    }

    /// The same, with no bits uninitialised but among these.
    #[inline(always)]
    pub fn unknown_within(self, bits: u32) -> Self {
        Self::new(self.unknown() & bits, self.flags(), self.origin())
    }

    /// Takes in the marks of one or two bytes that are written at this offset.
    #[inline(always)]
    pub fn mix(&mut self, offset: usize, bytes: usize, part: Self) {
        let shift = offset % 4 * 8;
        let own = u32::MAX >> (32 - 8 * bytes) << shift;
        let unknown = self.unknown() & !own | part.unknown() << shift & own;
        *self = Self::new(unknown, self.flags() | part.flags(), self.origin().max(part.origin()));
    }
}
