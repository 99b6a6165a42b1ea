//! What is known about a value besides its bits. Marks follow the data from where they arise, and
//! count only once they reach an output, an address or a branch.

use std::ops::Index;

use super::masks::each;
use crate::{
    alu::{LANES, Lanes},
    envelope::{Operand, RegisterShadows, Standing},
    vector::{lanes_where, merge},
};

/// The first eight are the kinds of `Openness`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mark {
    Approximate,
    Fusable,
    FloatAtomic,
    Contended,
    ActiveMask,
    Placement,
    Clock,
    Address,
    /// Read from where another thread may yet prove to write in no fixed order.
    Tentative,
    /// An object's address plus an offset, which is harmless until it is looked at.
    Pointer,
    /// An unrounded product.
    Product,
    WideShift,
    DivisionByZero,
    FloatToInteger,
    /// Read in a race that correct code has too, as long as the value is not kept.
    Racy,
    /// Some bits are uninitialised.
    Unknown,
}

const KINDS: usize = Mark::Unknown as usize + 1;

/// A set of marks.
pub type Flags = u16;

pub const OPEN: Flags = Mark::Pointer.flag() - 1;
pub const HAZARDS: Flags = !(Mark::WideShift.flag() - 1);
/// The marks of values that a shadow can bound.
pub const ROUNDING: Flags = Mark::Contended.flag() - 1;
/// The marks of values that a GPU need not share.
pub const DOUBTS: Flags = (Mark::Tentative.flag() - 1) | HAZARDS;

impl Mark {
    #[inline]
    pub const fn flag(self) -> Flags {
        1 << self as u16
    }
}

/// Where a hazard's mark arose, as `Watch` numbers it: graver ones are higher, and 0 is nowhere.
pub type Origin = u16;

/// For each mark, the lanes that have it.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    lanes: [u32; KINDS],
    /// The lanes that have any mark, and the marks that any lane has. Most values have none or one.
    any: u32,
    kinds: Flags,
    origin: Origin,
}

impl Index<Mark> for Marks {
    type Output = u32;

    #[inline]
    fn index(&self, mark: Mark) -> &u32 {
        &self.lanes[mark as usize]
    }
}

impl Marks {
    pub const NONE: Self = Self { lanes: [0; KINDS], any: 0, kinds: 0, origin: 0 };

    #[inline]
    pub fn of(mark: Mark, mask: u32) -> Self {
        let mut marks = Self::NONE;
        marks.raise(mark.flag(), 0, mask);
        marks
    }

    /// The lanes that have any mark.
    #[inline]
    pub fn any(&self) -> u32 {
        self.any
    }

    /// The lanes that have any of these marks.
    #[inline]
    pub fn lanes_with(&self, flags: Flags) -> u32 {
        each((self.kinds & flags).into()).fold(0, |all, kind| all | self.lanes[kind])
    }

    /// The lanes that have just these marks.
    #[inline]
    pub fn lanes_with_just(&self, flags: Flags) -> u32 {
        each(flags.into()).fold(!self.lanes_with(!flags), |all, kind| all & self.lanes[kind])
    }

    /// The marks that any of these lanes has.
    #[inline]
    pub fn flags(&self, mask: u32) -> Flags {
        let has = |kind: usize| Flags::from(self.lanes[kind] & mask != 0) << kind;
        each(self.kinds.into()).fold(0, |all, kind| all | has(kind))
    }

    /// The marks of these lanes, if all have the same.
    #[inline(always)]
    pub fn common(&self, mask: u32) -> Option<Flags> {
        let mut flags = 0;
        if self.any & mask != 0 {
            for kind in each(self.kinds.into()) {
                match self.lanes[kind] & mask {
                    0 => {}
                    lanes if lanes == mask => flags |= 1 << kind,
                    _ => return None,
                }
            }
        }
        Some(flags)
    }

    #[inline]
    pub fn origin(&self, mask: u32) -> Origin {
        if self.origin == 0 || self.lanes_with(HAZARDS) & mask == 0 { 0 } else { self.origin }
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self, mask: u32) {
        if other.any & mask == 0 {
            return;
        }
        self.origin = self.origin.max(other.origin(mask));
        self.any |= other.any & mask;
        for kind in each(other.kinds.into()) {
            let lanes = other.lanes[kind] & mask;
            self.lanes[kind] |= lanes;
            self.kinds |= Flags::from(lanes != 0) << kind;
        }
    }

    #[inline(always)]
    pub fn raise(&mut self, flags: Flags, origin: Origin, mask: u32) {
        self.origin = self.origin.max(origin);
        if flags != 0 && mask != 0 {
            (self.any, self.kinds) = (self.any | mask, self.kinds | flags);
            each(flags.into()).for_each(|kind| self.lanes[kind] |= mask);
        }
    }

    /// Leaves the origin as it is.
    #[inline(always)]
    pub fn remove(&mut self, flags: Flags, mask: u32) {
        if self.kinds & flags == 0 || self.any & mask == 0 {
            return;
        }
        for kind in each((self.kinds & flags).into()) {
            self.lanes[kind] &= !mask;
            self.kinds &= !(Flags::from(self.lanes[kind] == 0) << kind);
        }
        self.any = if flags == Flags::MAX { self.any & !mask } else { self.lanes_with(Flags::MAX) };
    }

    /// Gives a mark to these lanes, and to no others.
    #[inline(always)]
    pub fn set(&mut self, mark: Mark, mask: u32) {
        if self[mark] != mask {
            self.remove(mark.flag(), !mask);
            self.raise(mark.flag(), 0, mask);
        }
    }

    /// Gives these lanes these marks, and no others.
    #[inline(always)]
    pub fn assign(&mut self, flags: Flags, mask: u32) {
        if mask == u32::MAX || self.origin != 0 || self.common(mask) != Some(flags) {
            self.clear(mask);
            self.raise(flags, 0, mask);
        }
    }

    #[inline(always)]
    pub fn clear(&mut self, mask: u32) {
        if mask == u32::MAX {
            return *self = Self::NONE;
        }
        self.remove(Flags::MAX, mask);
        if self.kinds & HAZARDS == 0 {
            self.origin = 0;
        }
    }
}

/// One lane's value, or a few bytes of memory.
#[derive(Clone, Copy, Default)]
pub struct Datum {
    pub bits: u64,
    /// The bits that are uninitialised. `flags` never has `Unknown`.
    pub unknown: u64,
    pub flags: Flags,
    pub origin: Origin,
}

impl Datum {
    #[inline]
    pub fn plain(bits: u64) -> Self {
        Self { bits, ..Self::default() }
    }

    #[inline]
    pub fn marked(bits: u64, mark: Mark) -> Self {
        Self { bits, flags: mark.flag(), ..Self::default() }
    }

    /// Makes this value depend wholly on another.
    #[inline]
    pub fn depend_on(&mut self, other: Self) {
        self.unknown |= if other.unknown == 0 { 0 } else { u64::MAX };
        self.flags |= other.flags;
        self.origin = self.origin.max(other.origin);
    }

    pub fn standing(self) -> Standing {
        match self.flags & DOUBTS {
            flags if self.unknown != 0 || flags & !ROUNDING != 0 => Standing::Wild,
            0 => Standing::Exact,
            _ => Standing::Rounded,
        }
    }

    #[inline]
    pub fn truncated(self, mask: u64) -> Self {
        Self { bits: self.bits & mask, unknown: self.unknown & mask, ..self }
    }
}

/// One register of a warp. It begins a cache line, so that no vector of its lanes lies across two.
#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct Value {
    pub lanes: Lanes,
    pub marks: Marks,
    /// For the lanes marked `Unknown`, which bits are. Without it, all.
    unknown: Option<Box<Lanes>>,
    /// Only when judging. Each way to write a lane erases its shadows.
    pub shadows: Option<Box<RegisterShadows>>,
}

impl Value {
    /// What the limits on running blocks count for one: its size without the padding.
    pub const BYTES: usize = size_of::<(Lanes, Marks, [usize; 2])>();

    #[inline(always)]
    pub fn fill(&mut self, bits: u64, flags: Flags) {
        self.lanes = [bits; LANES];
        self.marks.assign(flags, u32::MAX);
        self.erase_shadows(u32::MAX);
    }

    #[inline]
    pub fn erase_shadows(&mut self, mask: u32) {
        if let Some(shadows) = &mut self.shadows {
            shadows.erase(mask);
        }
    }

    #[inline]
    pub fn operand(&self) -> Operand<'_> {
        Operand {
            lanes: &self.lanes,
            rounded: self.marks.lanes_with(ROUNDING),
            wild: self.marks.lanes_with(DOUBTS & !ROUNDING),
            products: self.marks[Mark::Product],
            shadows: self.shadows.as_deref(),
        }
    }

    #[inline]
    pub fn unknown(&self, lane: usize) -> u64 {
        match self.marks[Mark::Unknown] >> lane & 1 {
            0 => 0,
            _ => self.unknown.as_ref().map_or(u64::MAX, |it| it[lane]),
        }
    }

    pub fn set_unknown(&mut self, lane: usize, bits: u64) {
        if bits == 0 {
            self.marks.remove(Mark::Unknown.flag(), 1 << lane);
            return;
        }
        self.marks.raise(Mark::Unknown.flag(), 0, 1 << lane);
        if bits != u64::MAX || self.unknown.is_some() {
            self.unknown.get_or_insert_with(|| Box::new([u64::MAX; LANES]))[lane] = bits;
        }
    }

    /// Makes these lanes as they are before anything is written.
    #[inline(always)]
    pub fn forget(&mut self, mask: u32) {
        self.marks.assign(Mark::Unknown.flag(), mask);
        self.erase_shadows(mask);
        if let Some(unknown) = &mut self.unknown {
            each(mask).for_each(|lane| unknown[lane] = u64::MAX);
        }
    }

    /// The lanes in which this predicate holds.
    #[inline(always)]
    pub fn truth(&self) -> u32 {
        lanes_where(|lane| self.lanes[lane] & 1 == 1)
    }

    /// `present` is at least the marks that the lane has.
    #[inline]
    pub fn get(&self, lane: usize, present: Flags) -> Datum {
        let mut datum = Datum::plain(self.lanes[lane]);
        if present != 0 {
            for kind in each((present & (Mark::Unknown.flag() - 1)).into()) {
                datum.flags |= (self.marks.lanes[kind] >> lane & 1) as Flags * (1 << kind);
            }
            (datum.unknown, datum.origin) = (self.unknown(lane), self.marks.origin(1 << lane));
        }
        datum
    }

    /// The lane's marks must have been cleared.
    #[inline]
    pub fn put(&mut self, lane: usize, datum: Datum) {
        self.lanes[lane] = datum.bits;
        self.erase_shadows(1 << lane);
        if datum.flags != 0 || datum.unknown != 0 {
            self.marks.raise(datum.flags, datum.origin, 1 << lane);
            self.set_unknown(lane, datum.unknown);
        }
    }

    /// The caller says which bits are unknown, in the lanes that have that mark.
    #[inline(always)]
    pub fn write(&mut self, lanes: &Lanes, marks: &Marks, mask: u32) {
        self.erase_shadows(mask);
        merge(&mut self.lanes, lanes, mask);
        self.marks.clear(mask);
        self.marks.add(marks, mask);
        if mask == u32::MAX {
            self.marks.origin = marks.origin;
        }
    }

    #[inline(always)]
    pub fn copy(&mut self, other: &Self, mask: u32) {
        self.write(&other.lanes, &other.marks, mask);
        for lane in each(other.marks[Mark::Unknown] & mask) {
            self.set_unknown(lane, other.unknown(lane));
        }
    }
}
