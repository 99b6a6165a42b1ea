//! `atom` and `red`.

use super::{
    Step, Then,
    access::{Spot, mix},
    batch::Batch,
};
use crate::{
    machine::{
        HazardKind,
        address::Object,
        code::{Access, Atomic},
        marks::{Datum, Flags, Mark, Marks, OPEN},
        masks::each,
        memory::{Kind, Visited},
        order::Stamp,
    },
    vector::widest,
};

/// What the lanes of one atomic have in common.
struct Update<'a> {
    access: &'a Access,
    atomic: &'a Atomic,
    /// The operation without its type.
    verb: &'a str,
    /// The marks that the operands have in any lane.
    present: Flags,
    /// Whether the old value is used.
    reads: bool,
    /// Of all addresses and old values.
    digest: u64,
    has_changed: bool,
}

/// What other threads make of an atomic: the marks of the new value, a store that could undo it, and
/// the marks of the old value.
type Contention = (Flags, Option<Stamp>, Datum);

impl Step<'_, '_> {
    pub(super) fn atomic(&mut self, access: &Access, atomic: &Atomic, mask: u32) -> Then {
        widest(
            #[inline(always)]
            || self.atomic_batches(access, atomic, mask),
        )
    }

    #[inline(always)]
    fn atomic_batches(&mut self, access: &Access, atomic: &Atomic, mask: u32) -> Then {
        let (addresses, _) = self.addresses(access, mask, Flags::MAX);
        if !self.warp.paths.is_empty() {
            self.note_bypass(&addresses, &atomic.from, mask);
        }
        self.begin_strong_write(access, &addresses, mask);
        let mut present = 0;
        for (slot, &source) in atomic.from.iter().enumerate() {
            self.gather(slot, source, mask);
            present |= self.machine.operands[slot].marks.flags(mask);
        }
        if atomic.compares && present & Mark::Racy.flag() != 0 {
            self.machine.watch.tracer.escapes(HazardKind::Race);
        }
        // A comparison proves the value that was peeked at.
        present &= !(Mark::Product.flag() | if atomic.compares { Mark::Racy.flag() } else { 0 });
        atomic.to.iter().flatten().for_each(|&it| self.register_mut(it).marks.clear(mask));
        let reads = atomic.to.iter().any(Option::is_some);
        let verb = &atomic.name[..atomic.name.bytes().position(|it| it == b'.').unwrap_or(0)];
        let mut update =
            Update { access, atomic, verb, present, reads, digest: 0, has_changed: false };
        let has_clocks =
            self.warp.order.lanes.is_some() || self.releases().iter().any(|it| !it.is_empty());
        // Where nothing sees the order of the lanes, their conflicts need no look one by one.
        let is_blind = !reads && (atomic.operation.commutes() || atomic.operation.rounds());
        let mut left = mask;
        while left != 0 {
            let Some(mut batch) = self.batch(access, &addresses, &mut left, true) else { continue };
            let mut visited = Visited::default();
            if is_blind {
                visited = self.visit_together((access, Some(atomic)), &batch, Kind::StrongWrite);
            }
            let rounded =
                if atomic.operation.rounds() { visited.contended & visited.lanes } else { 0 };
            if rounded != 0 {
                self.machine.watch.opens(Mark::FloatAtomic, self.path.pc);
            }
            let mut apart = batch.keep(visited.lanes);
            if visited.lanes == 0
                || has_clocks
                || !self.update_together(&mut update, &batch, rounded)
            {
                apart |= visited.lanes;
            }
            for lane in each(apart) {
                let spot = batch.spot(lane);
                let contention = match visited.lanes >> lane & 1 {
                    0 => self.check_update(&update, &spot),
                    _ => (
                        Mark::FloatAtomic.flag() * (rounded >> lane & 1) as Flags,
                        None,
                        Datum::default(),
                    ),
                };
                if has_clocks {
                    self.observe(&spot);
                }
                self.update(&mut update, &spot, contention);
                if has_clocks {
                    self.publish(&spot, true);
                }
            }
        }
        if atomic.compares {
            self.block.signals.tested = Some(self.block.time.now);
        }
        self.end_strong_read(access, mask);
        self.machine.progressed |= update.has_changed;
        if reads { self.polled(update.digest) } else { Then::Next }
    }

    /// For lanes that are in the history already. In those that are `rounded` the order shows. Fails
    /// if there is more to it than values and marks of openness.
    #[inline(always)]
    fn update_together(&mut self, update: &mut Update, batch: &Batch, rounded: u32) -> bool {
        let (operation, places) = (update.atomic.operation, &batch.places);
        if self.machine.judging.is_some()
            || self.warp.holders.is_some()
            || update.atomic.to.len() != 1
        {
            return false;
        }
        let (operand, mut marks) =
            (&self.machine.operands[0], Marks::of(Mark::FloatAtomic, rounded));
        marks.add(&operand.marks, places.lanes);
        marks.set(Mark::Product, 0);
        let (terms, is_global) = (operand.lanes, !matches!(batch.first.object, Object::Shared(_)));
        let Some(region) = self.region(batch.first.object) else { return false };
        if !region.read_marks(places, 0, places.bytes, &mut marks) || marks.lanes_with(!OPEN) != 0 {
            return false;
        }
        update.has_changed |= match operation.is_integer_sum() {
            true => region.update_lanes(places, &marks, |lane, old| old.wrapping_add(terms[lane])),
            false => region.update_lanes(places, &marks, |lane, old| {
                operation.apply(old, terms[lane], 0, is_global)
            }),
        };
        true
    }

    /// Records one lane's atomic, and judges its conflicts.
    #[inline(never)]
    fn check_update(&mut self, update: &Update, spot: &Spot) -> Contention {
        let &Update { access, atomic, reads, .. } = update;
        let (mut flags, mut rival) = (0, None);
        if self.visit(spot, access.bytes.into(), Kind::StrongWrite) {
            flags = self.judge_write(access, spot, Some(atomic), false);
            rival = if reads { None } else { self.contested_store(access, spot) };
        }
        (flags, rival, if reads { self.check_read(access, spot) } else { Datum::default() })
    }

    /// Carries out one lane's atomic.
    #[inline(never)]
    fn update(&mut self, update: &mut Update, spot: &Spot, (flags, rival, seen): Contention) {
        let &mut Update { access, atomic, verb, present, reads, .. } = update;
        let (lane, size, ones) =
            (spot.lane, usize::from(access.element), atomic.operation.ty().mask());
        for (index, register) in atomic.to.iter().enumerate() {
            let operand =
                |slot: usize| self.machine.operands[slot].get(lane, present).truncated(ones);
            let (b, c) =
                (operand(index), if atomic.compares { operand(1) } else { Datum::default() });
            let mut old = self.read(spot, index * size, size);
            let is_global = !matches!(spot.object, Object::Shared(_));
            let bits = atomic.operation.apply(old.bits, b.bits, c.bits, is_global) & ones;
            let mut new = Datum { bits, flags, ..Datum::default() };
            [old, b, c].into_iter().for_each(|it| new.depend_on(it));
            match verb {
                "exch" => new = Datum { flags: b.flags | flags, ..b },
                "or" => new.unknown = old.unknown & !b.bits | b.unknown,
                "and" => new.unknown = old.unknown & b.bits | b.unknown,
                _ => {}
            }
            if bits != old.bits {
                if let Some(rival) = rival {
                    new.depend_on(self.win(spot, rival));
                }
                if !self.give_lock_back(spot, bits) && atomic.swaps && reads {
                    self.take_lock(spot, old.bits);
                }
            }
            if self.machine.judging.is_some() {
                self.write_total(atomic, spot, index, new.truncated(ones));
            } else {
                self.write(spot, index * size, size, new.truncated(ones));
            }
            update.has_changed |= bits != old.bits;
            update.digest = mix(update.digest, spot.address ^ old.bits.rotate_left(20));
            if let Some(register) = *register {
                old.depend_on(seen);
                self.register_mut(register).put(lane, old);
            }
        }
    }
}
