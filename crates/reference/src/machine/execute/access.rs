//! One lane's access to memory: where it lies, and the marks of what it reads and writes.

use super::Step;
use crate::{
    alu::Lanes,
    machine::{
        HazardKind,
        address::{
            Object, {self},
        },
        code::{Access, Op, Space},
        marks::{Datum, Flags, Mark, Marks, OPEN, ROUNDING},
        memory::{Kind, Region},
        warp::local_offset,
        watch::Watch,
    },
    vector::per_lane,
};

/// A buffer on a GPU has at least so many bytes of no other use on each side.
const SPARE_BYTES: i64 = 4 << 10;

/// Where one lane's access lies, once it is known to be in bounds.
#[derive(Clone, Copy)]
pub struct Spot {
    pub address: u64,
    pub object: Object,
    /// As `Region::place` gives it; for a frame, in the lane's stack.
    pub offset: usize,
    pub lane: usize,
}

impl Spot {
    /// Where this byte of the access is in its region.
    #[inline]
    pub fn at(&self, byte: usize) -> usize {
        match self.object {
            Object::Frame(_) => local_offset(self.lane, self.offset + byte),
            _ => self.offset + byte,
        }
    }

    #[inline]
    pub fn is_global(&self) -> bool {
        matches!(self.object, Object::Allocation(_) | Object::Variable(_))
    }

    #[inline]
    pub fn is_private(&self) -> bool {
        matches!(self.object, Object::Frame(_))
    }
}

impl Step<'_, '_> {
    /// The generic addresses, and their marks. Those in `deciding` count at once.
    #[inline(always)]
    pub(super) fn addresses(
        &mut self,
        access: &Access,
        mask: u32,
        deciding: Flags,
    ) -> (Lanes, Marks) {
        self.prepare(0, &access.base);
        let base = self.value(0, access.base);
        let moved = per_lane(|lane| base.lanes[lane].wrapping_add_signed(access.offset));
        let (addresses, mut marks) = (address::generic_lanes(access.space, &moved), Marks::NONE);
        if base.marks.lanes_with(!Mark::Pointer.flag()) & mask != 0 {
            marks = base.marks;
            marks.set(Mark::Pointer, 0);
            self.decides(&marks, mask, deciding, "an address");
        }
        (addresses, marks)
    }

    #[inline(always)]
    pub(super) fn region(&mut self, object: Object) -> Option<&mut Region> {
        match object {
            Object::Shared(index) => {
                self.machine.cluster.shared.region(index, self.machine.program, self.machine.launch)
            }
            Object::Frame(_) => Some(&mut self.warp.storage.local),
            _ => self.machine.memory.region(object),
        }
    }

    /// Checks one lane's access. A bad one is reported, and has no spot.
    #[inline(always)]
    pub(super) fn spot(
        &mut self,
        access: &Access,
        address: u64,
        lane: usize,
        writes: bool,
    ) -> Option<Spot> {
        let (object, offset) = self.machine.fixed.locate(address);
        let bytes = usize::from(access.bytes);
        let is_inside = |length| offset >= 0 && offset as usize + bytes <= length;
        let is_aligned = offset as usize & (bytes - 1) == 0;
        let (start, length) = match object {
            Object::Frame(_) | Object::Shared(_)
                if matches!(access.space, Space::Global | Space::Const) =>
            {
                (0, 0)
            }
            Object::Shared(index)
                if !self.block.windows.contains(&index)
                    && !self.reaches_peer(access, address, lane, writes) =>
            {
                (0, 0)
            }
            Object::Frame(depth) => self.path.frames.get(depth).map_or((0, 0), |frame| {
                let function = &self.machine.program.functions[frame.function as usize];
                let is_parameter = access.space == Space::Param;
                let bytes = if is_parameter { function.frame_bytes } else { function.local_bytes };
                (frame.local as usize, bytes as usize)
            }),
            _ => match self.region(object).filter(|it| !(writes && it.read_only)) {
                Some(region) if is_inside(region.length()) && is_aligned => {
                    let offset = region.place(offset as usize);
                    return Some(Spot { address, object, offset, lane });
                }
                region => (0, region.map_or(0, |it| it.length())),
            },
        };
        if is_inside(length) && is_aligned {
            return Some(Spot { address, object, offset: start + offset as usize, lane });
        }
        self.refuse(address, lane, (bytes, length), is_inside(length), writes);
        None
    }

    #[cold]
    fn refuse(
        &mut self,
        address: u64,
        lane: usize,
        sizes: (usize, usize),
        is_inside: bool,
        writes: bool,
    ) {
        let (who, (bytes, length)) = (self.stamp(lane), sizes);
        let is_constant =
            self.region(self.machine.fixed.locate(address).0).is_some_and(|it| it.read_only);
        let kind = if is_inside { HazardKind::Misaligned } else { HazardKind::OutOfBounds };
        let is_near = matches!(self.machine.fixed.locate(address), (Object::Allocation(index), offset)
            if index < self.machine.launch.buffers.len()
                && (-SPARE_BYTES..=length as i64 + SPARE_BYTES - bytes as i64).contains(&offset));
        let tracer = &mut self.machine.watch.tracer;
        match self.machine.program.code[who.pc() as usize].op {
            Op::Load(..) if !is_inside => tracer.loads_astray(),
            Op::Store(..) if !is_inside && is_near => {}
            _ => tracer.escapes(kind),
        }
        let hazard = self.machine.watch.traced_hazard(kind, who.pc(), 1, |names| {
            let why = match length {
                _ if is_inside => format!(", which is no multiple of {bytes}"),
                _ if writes && is_constant => ", which is read-only".to_owned(),
                0 => ", where it has no memory".to_owned(),
                _ => format!(", which has {length} bytes"),
            };
            let verb = if writes { "wrote" } else { "read" };
            format!("{} {verb} {bytes} bytes at {}{why}", names.who(who), names.place(address))
        });
        if let Some(first) = hazard.filter(|it| it.count == 1) {
            first.address = self.machine.fixed.has_buffers().then_some(address);
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, spot: &Spot, byte: usize, bytes: usize) -> Datum {
        let region = self.region(spot.object);
        let mut datum = region.map(|it| it.read(spot.at(byte), bytes)).unwrap_or_default();
        if self.machine.watch.tracer.marks(spot.address + byte as u64, bytes) {
            datum.flags |= Mark::Racy.flag();
        }
        if datum.unknown != 0 && !Watch::explains_unknown(datum.origin) {
            let (who, address) = (self.stamp(spot.lane), spot.address + byte as u64);
            datum.origin = self.machine.watch.origin(Mark::Unknown, who.pc(), |names| {
                format!(
                    "{} read {}, which nothing had written",
                    names.who(who),
                    names.place(address)
                )
            });
        }
        datum
    }

    #[inline(always)]
    pub(super) fn write(&mut self, spot: &Spot, byte: usize, bytes: usize, mut datum: Datum) {
        if datum.unknown != 0 && !Watch::explains_unknown(datum.origin) {
            let who = self.stamp(spot.lane);
            datum.origin = self.machine.watch.origin(Mark::Unknown, who.pc(), |names| {
                format!("{} stored a variable that was never set", names.who(who))
            });
        }
        if self.machine.watch.tracer.marks(spot.address + byte as u64, bytes) {
            datum.flags |= Mark::Racy.flag();
        }
        datum.flags = self.stored_flags(spot, datum.flags);
        if let Some(region) = self.region(spot.object) {
            region.write(spot.at(byte), bytes, datum);
        }
    }

    /// The marks that memory keeps of a value's.
    #[inline(always)]
    pub(super) fn stored_flags(&mut self, spot: &Spot, flags: Flags) -> Flags {
        // `ptxas` can keep a frame in registers, and so fuse a product that went through it.
        if flags == 0 || spot.is_private() {
            return flags;
        }
        if flags & Mark::Pointer.flag() != 0 {
            self.machine.watch.opens(Mark::Pointer, self.path.pc);
        }
        flags & !Mark::Product.flag()
    }

    #[cold]
    pub(super) fn marks_of_bad_load(&self) -> Datum {
        match (self.machine.watch.tracer.is_second_run, &self.machine.judging) {
            (true, _) => Datum::marked(0, Mark::Racy),
            (_, Some(_)) => Datum::marked(0, Mark::Contended),
            _ => Datum::default(),
        }
    }

    /// A plain store of one lane. Returns false if a rival's inexact value may stay instead.
    pub(super) fn write_elements(&mut self, access: &Access, spot: &Spot, data: &[Datum]) -> bool {
        let (size, mut flags) = (usize::from(access.element), 0);
        if self.visit(spot, access.bytes.into(), Kind::Write) {
            let is_silent = data.iter().enumerate().all(|(index, datum)| {
                let old = self.region(spot.object).map(|it| it.read(spot.at(index * size), size));
                flags |= old.map_or(0, |it| it.flags & (OPEN | Mark::Racy.flag()));
                old.is_some_and(|it| it.unknown == 0 && it.bits == datum.bits)
            });
            flags |= self.judge_write(access, spot, None, is_silent);
        }
        for (index, &datum) in data.iter().enumerate() {
            self.write(spot, index * size, size, Datum { flags: datum.flags | flags, ..datum });
        }
        flags & ROUNDING == 0
    }
}

#[inline]
pub fn mix(digest: u64, value: u64) -> u64 {
    (digest.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
