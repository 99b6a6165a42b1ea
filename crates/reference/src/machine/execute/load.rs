//! `ld`.

use super::{
    Step, Then,
    access::{Spot, mix},
    batch::Batch,
};
use crate::{
    alu::LANES,
    machine::{
        address::{self, Object},
        code::{Access, Register, Source, Space},
        marks::{DOUBTS, Datum, HAZARDS, Marks, OPEN},
        masks::each,
        memory::Kind,
    },
    vector::{merge, per_lane, widest},
};

/// What the lanes of one load have in common.
struct Load<'a> {
    access: &'a Access,
    to: &'a [Option<Register>],
    /// The lanes whose address a GPU need not share.
    doubted: u32,
    /// Of all addresses and values, for a strong load.
    digest: u64,
}

#[inline]
fn extend_sign(bits: u64, bytes: usize) -> u64 {
    ((bits << (64 - 8 * bytes)) as i64 >> (64 - 8 * bytes)) as u64
}

impl Step<'_, '_> {
    pub(super) fn load(&mut self, access: &Access, to: &[Option<Register>], mask: u32) -> Then {
        if let (Source::Pointer(base), Space::Param, None) =
            (access.base, access.space, access.strong)
            && let address = base.wrapping_add_signed(access.offset)
            && address::locate(address).0 == Object::Parameters
        {
            widest(
                #[inline(always)]
                || self.load_parameter(access, address, to, mask),
            );
            return Then::Next;
        }
        widest(
            #[inline(always)]
            || self.load_batches(access, to, mask),
        )
    }

    /// The kernel's parameters are the same for all lanes, and nothing writes them.
    #[inline(always)]
    fn load_parameter(
        &mut self,
        access: &Access,
        address: u64,
        to: &[Option<Register>],
        mask: u32,
    ) {
        self.prepare(0, &access.base);
        let size = usize::from(access.element);
        let spot = self.spot(access, address, mask.trailing_zeros() as usize, false);
        for (index, register) in to.iter().enumerate() {
            let Some(register) = *register else { continue };
            let Datum { bits, flags, .. } = match &spot {
                Some(spot) => self.machine.memory.parameters.read(spot.at(index * size), size),
                None => self.marks_of_bad_load(),
            };
            let (value, bits) = (
                self.register_mut(register),
                if access.signed { extend_sign(bits, size) } else { bits },
            );
            merge(&mut value.lanes, &[bits; LANES], mask);
            value.marks.assign(flags, mask);
            value.erase_shadows(mask);
        }
    }

    #[inline(always)]
    fn load_batches(&mut self, access: &Access, to: &[Option<Register>], mask: u32) -> Then {
        let (addresses, marks) = self.addresses(access, mask, HAZARDS);
        for register in to {
            let Some(register) = *register else { continue };
            self.register_mut(register).marks.clear(mask);
        }
        let mut load = Load { access, to, doubted: marks.lanes_with(DOUBTS), digest: 0 };
        let mut left = mask;
        while left != 0 {
            let lane = left.trailing_zeros() as usize;
            let Some(mut batch) = self.batch(access, &addresses, &mut left, false) else {
                self.load_lane(&mut load, (lane, addresses[lane]), None, false);
                continue;
            };
            let checked = match access.strong {
                None => self.visit_together((access, None), &batch, Kind::Read).lanes,
                Some(_) => 0,
            };
            let mut apart = batch.keep(checked);
            if checked.count_ones() < 2 || !self.load_together(&load, &batch) {
                apart |= checked;
            }
            for lane in each(apart) {
                let (spot, is_checked) = (Some(batch.spot(lane)), checked >> lane & 1 == 1);
                self.load_lane(&mut load, (lane, addresses[lane]), spot, is_checked);
            }
        }
        for kind in each((marks.flags(mask) & OPEN).into()) {
            for &register in to.iter().flatten() {
                self.register_mut(register).marks.raise(
                    1 << kind,
                    0,
                    marks.lanes_with(1 << kind) & mask,
                );
            }
        }
        if self.machine.judging.is_some() {
            self.attach(to);
        }
        self.load_under_lock(&addresses, mask);
        if access.strong.is_none() {
            return Then::Next;
        }
        self.end_strong_read(access, mask);
        self.polled(load.digest)
    }

    /// Fails if a value has a hazard's mark. What it has loaded by then may be loaded again.
    #[inline(always)]
    fn load_together(&mut self, load: &Load, batch: &Batch) -> bool {
        let (size, lanes) = (usize::from(load.access.element), batch.places.lanes);
        for (index, register) in load.to.iter().enumerate() {
            let Some(register) = *register else { continue };
            let Some(region) = self.region(batch.first.object) else { return false };
            let mut marks = Marks::NONE;
            if !region.read_marks(&batch.places, index * size, size, &mut marks) {
                return false;
            }
            let mut bits = region.read_bits(&batch.places, index * size, size);
            if load.access.signed {
                bits = per_lane(|lane| extend_sign(bits[lane], size));
            }
            let value = self.register_mut(register);
            merge(&mut value.lanes, &bits, lanes);
            value.marks.add(&marks, lanes);
            value.erase_shadows(lanes);
        }
        if self.machine.judging.is_some()
            && self
                .region(batch.first.object)
                .is_some_and(|it| it.page_has_shadows(batch.places.page))
        {
            for lane in each(lanes & !load.doubted) {
                self.load_shadows(&batch.spot(lane), load.to.len(), size);
            }
        }
        true
    }

    /// A bad access has no spot. One that `is_checked` is in the history already, and had no conflict.
    #[inline(never)]
    fn load_lane(
        &mut self,
        load: &mut Load,
        (lane, address): (usize, u64),
        spot: Option<Spot>,
        is_checked: bool,
    ) {
        let (access, size) = (load.access, usize::from(load.access.element));
        let seen = match &spot {
            Some(_) if is_checked => Datum::default(),
            Some(spot) => self.check_read(access, spot),
            None => self.marks_of_bad_load(),
        };
        if self.machine.judging.is_some()
            && load.doubted >> lane & 1 == 0
            && let Some(spot) = &spot
        {
            self.load_shadows(spot, load.to.len(), size);
        }
        for (index, register) in load.to.iter().enumerate() {
            let Some(register) = *register else { continue };
            let mut datum = spot.map(|it| self.read(&it, index * size, size)).unwrap_or_default();
            if access.tested {
                self.forgive_win(&mut datum);
            }
            datum.depend_on(seen);
            if access.signed {
                datum.bits = extend_sign(datum.bits, size);
                datum.unknown = extend_sign(datum.unknown, size);
            }
            load.digest = mix(load.digest, address ^ datum.bits.rotate_left(20));
            self.register_mut(register).put(lane, datum);
        }
    }
}
