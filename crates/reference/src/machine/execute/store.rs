//! `st`.

use super::{
    OPERANDS, Step,
    access::{Spot, mix},
    batch::Batch,
};
use crate::{
    alu::Lanes,
    machine::{
        code::{Access, Source},
        marks::{Datum, Flags, HAZARDS, Mark, OPEN, ROUNDING},
        masks::each,
        memory::Kind,
    },
    vector::widest,
};

/// What the lanes of one store have in common.
struct Store<'a> {
    access: &'a Access,
    from: &'a [Source],
    addresses: &'a Lanes,
    mask: u32,
    /// The marks that each source has in any of those lanes.
    present: [Flags; OPERANDS],
}

impl Step<'_, '_> {
    pub(super) fn store(&mut self, access: &Access, from: &[Source], mask: u32) {
        widest(
            #[inline(always)]
            || self.store_batches(access, from, mask),
        );
    }

    #[inline(always)]
    fn store_batches(&mut self, access: &Access, from: &[Source], mask: u32) {
        let (addresses, _) = self.addresses(access, mask, Flags::MAX);
        if !self.warp.paths.is_empty() {
            self.note_bypass(&addresses, from, mask);
        }
        if access.strong.is_some() {
            self.begin_strong_write(access, &addresses, mask);
        }
        let mut store = Store { access, from, addresses: &addresses, mask, present: [0; OPERANDS] };
        let mut is_plain = access.strong.is_none() && self.warp.holders.is_none();
        for (slot, &source) in from.iter().enumerate() {
            self.prepare(slot, &source);
            store.present[slot] = self.value(slot, source).marks.flags(mask);
            is_plain &= store.present[slot] & HAZARDS == 0;
        }
        let mut left = mask;
        while left != 0 {
            let Some(mut batch) = self.batch(access, &addresses, &mut left, true) else { continue };
            let checked = if is_plain {
                self.visit_together((access, None), &batch, Kind::Write).lanes
            } else {
                0
            };
            let apart = batch.keep(checked);
            if checked != 0 {
                self.store_together(&store, &mut batch);
            }
            for lane in each(apart) {
                self.store_lane(&store, batch.spot(lane));
            }
        }
    }

    /// For lanes that are in the history already, had no conflict, and store no hazard's mark.
    #[inline(always)]
    fn store_together(&mut self, store: &Store, batch: &mut Batch) {
        let (size, lanes) = (usize::from(store.access.element), batch.places.lanes);
        for (slot, &source) in store.from.iter().enumerate() {
            let (bits, mut left) = (self.value(slot, source).lanes, lanes);
            // Lanes with the same marks go together, which is all of them as a rule.
            while left != 0 {
                let marks = &self.value(slot, source).marks;
                let flags = marks.flags(1 << left.trailing_zeros());
                batch.keep(left & marks.lanes_with_just(flags));
                let flags = self.stored_flags(&batch.first, flags);
                if let Some(region) = self.region(batch.first.object) {
                    region.write_lanes(&batch.places, slot * size, size, (&bits, flags));
                }
                left &= !batch.places.lanes;
            }
            if self.machine.judging.is_some() {
                for lane in each(lanes) {
                    self.store_shadows(&batch.spot(lane), slot, source, size);
                }
            }
        }
    }

    #[inline(never)]
    fn store_lane(&mut self, store: &Store, spot: Spot) {
        let &Store { access, from, addresses, mask, ref present } = store;
        let (lane, size) = (spot.lane, usize::from(access.element));
        let kind = if access.strong.is_some() { Kind::StrongWrite } else { Kind::Write };
        let datum = |step: &Self, slot: usize| {
            step.value(slot, from[slot])
                .get(lane, present[slot])
                .truncated(u64::MAX >> (64 - 8 * size))
        };
        let (mut flags, mut is_silent) = (0, false);
        if self.visit(&spot, access.bytes.into(), kind) {
            is_silent = (0..from.len()).all(|slot| {
                let old = self.region(spot.object).map(|it| it.read(spot.at(slot * size), size));
                old.is_some_and(|mut old| {
                    self.forgive_win(&mut old);
                    let is_same = old.unknown == 0 && old.bits == datum(self, slot).bits;
                    flags |= old.flags & if is_same { OPEN | Mark::Racy.flag() } else { OPEN };
                    is_same
                })
            });
            flags |= self.judge_write(access, &spot, None, is_silent);
            if is_silent && (kind == Kind::Write || access.volatile) {
                self.echo(addresses, lane, mask, access.volatile);
            }
        }
        let mut marks = Datum { flags, ..Datum::default() };
        if kind == Kind::StrongWrite && spot.is_global() && flags & Mark::Racy.flag() == 0 {
            let bits: [_; OPERANDS] =
                std::array::from_fn(|slot| from.get(slot).map_or(0, |_| datum(self, slot).bits));
            marks.depend_on(self.contest(access, &spot, &bits[..from.len()]));
        }
        for (slot, &source) in from.iter().enumerate() {
            let mut datum = datum(self, slot);
            datum.depend_on(marks);
            self.write(&spot, slot * size, size, datum);
            // A rival's inexact value may stay instead, which this shadow does not bound.
            if self.machine.judging.is_some() && flags & ROUNDING == 0 {
                self.store_shadows(&spot, slot, source, size);
            }
        }
        if self.warp.holders.is_some()
            && !(kind == Kind::StrongWrite && self.give_lock_back(&spot, datum(self, 0).bits))
        {
            let value = (0..from.len()).map(|slot| datum(self, slot).bits).fold(0, mix);
            self.store_under_lock(&spot, value);
        }
        if kind == Kind::StrongWrite {
            self.machine.progressed |= !is_silent;
            self.publish(&spot, false);
        }
    }
}
