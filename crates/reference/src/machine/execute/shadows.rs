//! Carries shadows through registers, memory and shuffles, in a run that is to judge a GPU.

use std::array::from_fn;

use super::{Machine, Step, access::Spot};
use crate::{
    alu::LANES,
    envelope::{Computation, Float, Pending, Shadow, Total},
    machine::{
        code::{Atomic, Collective, Compute, Register, Source},
        marks::{DOUBTS, Datum, Mark, Marks, ROUNDING, Value},
        masks::each,
    },
};

/// Gives values that have just been written their shadows, and marks that agree with those.
pub(super) fn attach(pending: &mut Pending, registers: &mut [Value], to: &[Option<Register>]) {
    for &([target, lane, at], shadow) in &pending.shadows {
        let Some(Some(register)) = to.get(usize::from(target)) else { continue };
        let value = &mut registers[*register as usize];
        value.shadows.get_or_insert_default().set(lane.into(), at.into(), shadow);
    }
    for ((register, exact), inexact) in to.iter().zip(pending.exact).zip(pending.inexact) {
        let Some(register) = register else { continue };
        let value = &mut registers[*register as usize];
        value.marks.remove(ROUNDING, exact & !inexact);
        let unmarked = inexact & value.operand().shadowed() & !value.marks.lanes_with(DOUBTS);
        value.marks.raise(Mark::Approximate.flag(), 0, unmarked);
    }
    pending.clear();
}

/// Finds the shadows that a shuffle hands over. `read` has the lane that each lane reads.
#[cold]
pub(super) fn shuffle(
    machine: &mut Machine,
    registers: &[Value],
    collective: &Collective,
    (lanes, read): (u32, &[i32; LANES]),
) {
    let (Some(judging), Some(&Source::Register(from))) =
        (&mut machine.judging, collective.from.first())
    else {
        return;
    };
    let source = registers[from as usize].operand();
    let steered = machine.operands[1..3].iter().fold(0, |all, it| all | it.operand().inexact());
    for lane in each(lanes & !steered) {
        if (source.shadowed() & lanes) >> read[lane] & 1 == 1 {
            source.known(read[lane] as usize).each(0, 4, &mut |at, shadow| {
                judging.pending.push(0, lane, at, Shadow { slack: [0.0; 2], ..shadow });
            });
        }
    }
}

impl Step<'_, '_> {
    /// Finds the shadows of the machine's results, while the sources are as they were.
    #[cold]
    pub(super) fn follow(&mut self, compute: &Compute, mask: u32, unspecified: u32) {
        let Machine { judging: Some(judging), operands, results, .. } = &mut *self.machine else {
            return;
        };
        let sources = from_fn(|slot| match compute.from.get(slot) {
            Some(&Source::Register(it)) => {
                self.warp.storage.registers[self.base + it as usize].operand()
            }
            _ => operands[slot].operand(),
        });
        let (operation, rule) = (&*compute.operation, &compute.rule);
        Computation { operation, rule, sources, results: &results.0, mask, unspecified }
            .follow(&mut judging.pending);
    }

    #[cold]
    pub(super) fn attach(&mut self, to: &[Option<Register>]) {
        if let Some(judging) = &mut self.machine.judging {
            attach(&mut judging.pending, &mut self.warp.storage.registers[self.base..], to);
        }
    }

    /// For a guard that may go either way in the lanes `open`, and holds in `mask` here.
    #[cold]
    pub(super) fn compute_either(
        &mut self,
        compute: &Compute,
        mask: u32,
        guard: &Marks,
        open: u32,
    ) {
        let targets = || compute.to.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?)));
        let before = Vec::from_iter(targets().map(|(_, it)| self.register(it).clone()));
        self.compute(compute, mask | open);
        for ((target, register), old) in targets().zip(&before) {
            let (ty, new) = (compute.operation.destinations()[target], self.register(register));
            let bytes = ty.bits() as usize / 8;
            // A register may be wider than the type of a conversion.
            let fits = |lane: usize| (old.lanes[lane] | new.lanes[lane]) & !ty.mask() == 0;
            let hulls = each(open).filter(|&lane| bytes >= 2 && fits(lane)).map(|lane| {
                let [old, new] = [old, new].map(|it| it.operand().known(lane).part(0, bytes));
                let (own, other) = if mask >> lane & 1 == 1 { (new, old) } else { (old, new) };
                (lane, own.hull(other, Float::of(ty)))
            });
            let (hulls, lanes) = (Vec::from_iter(hulls), self.path.mask);
            let value = self.register_mut(register);
            value.copy(old, open & !mask);
            value.erase_shadows(open);
            value.marks.add(guard, lanes);
            each(guard[Mark::Unknown] & lanes).for_each(|lane| value.set_unknown(lane, u64::MAX));
            if let Some(judging) = &mut self.machine.judging {
                hulls.into_iter().for_each(|(lane, it)| judging.pending.push(target, lane, 0, it));
            }
        }
        self.attach(&compute.to);
    }

    /// Finds the shadows of one lane's load, which has so many elements of this size.
    #[cold]
    pub(super) fn load_shadows(&mut self, spot: &Spot, count: usize, size: usize) {
        let Some(mut judging) = self.machine.judging.take() else { return };
        if let Some(region) = self.region(spot.object).filter(|_| size >= 2) {
            for target in (0..count).filter(|it| region.has_shadows(spot.at(it * size), size)) {
                // Each word has marks of its own.
                for word in (0..size).step_by(4) {
                    let known = region.known(spot.at(target * size + word), size.min(4));
                    known.each(0, size.min(4), &mut |at, shadow| {
                        judging.pending.push(target, spot.lane, word + at, shadow);
                    });
                }
            }
        }
        self.machine.judging = Some(judging);
    }

    /// Puts the shadows of a prepared source beside the element that was just stored from it.
    #[cold]
    pub(super) fn store_shadows(&mut self, spot: &Spot, slot: usize, from: Source, size: usize) {
        let value = self.value(slot, from);
        // The marks of a half cover its neighbour, so even an exact one needs a shadow.
        if size == 1 || size > 2 && value.shadows.as_ref().is_none_or(|it| it.lanes() == 0) {
            return;
        }
        let (known, mut parts) = (value.operand().known(spot.lane), [None; 4]);
        for word in (0..size).step_by(4).filter(|_| size == 2 || known.has_shadows()) {
            known.each(word, size.min(4), &mut |at, shadow| parts[at / 2] = Some(shadow));
        }
        let Some(region) = self.region(spot.object) else { return };
        for (index, part) in parts.into_iter().enumerate() {
            let Some(shadow) = part else { continue };
            let slack = if spot.is_private() { shadow.slack } else { [0.0; 2] };
            region.set_shadow(spot.at(slot * size + 2 * index), Shadow { slack, ..shadow });
        }
    }

    /// Writes one element for an atomic, with the shadows of a floating-point sum.
    #[cold]
    pub(super) fn write_total(&mut self, atomic: &Atomic, spot: &Spot, slot: usize, new: Datum) {
        let size = atomic.operation.ty().bits() as usize / 8;
        let totals = self.add_to_total(atomic, spot, slot, new.bits);
        self.write(spot, slot * size, size, new);
        if let Some(region) = self.region(spot.object) {
            totals.into_iter().for_each(|(at, shadow)| region.set_shadow(at, shadow));
        }
    }

    /// What an atomic sum is about to leave in one element, whose bits will be `bits`.
    fn add_to_total(
        &mut self,
        atomic: &Atomic,
        spot: &Spot,
        slot: usize,
        bits: u64,
    ) -> Vec<(usize, Shadow)> {
        let float = atomic.name.split('.').find_map(Float::named);
        let Some(float) = float.filter(|_| atomic.operation.rounds()) else { return Vec::new() };
        let (size, bytes) = (atomic.operation.ty().bits() as usize / 8, float.bytes());
        let owner = if spot.is_global() { 0 } else { self.machine.cluster.index };
        let totals = (0..size).step_by(bytes).filter_map(|at| {
            let (source, byte) = (atomic.from[slot], slot * size + at);
            // The register has the shadows, unless the instruction also writes it.
            let is_intact =
                !matches!(source, Source::Register(it) if atomic.to.contains(&Some(it)));
            let value =
                if is_intact { self.value(slot, source) } else { &self.machine.operands[slot] };
            let term = value.operand().known(spot.lane).part(at, bytes);
            let old = self.region(spot.object)?.known(spot.at(byte), bytes).part(0, bytes);
            let (term, old) = (term.read_as(float), old.read_as(float));
            let judging = self.machine.judging.as_mut()?;
            let total = judging.totals.entry((owner, spot.address + byte as u64)).or_default();
            if total.id != old.id || old.id == 0 {
                *total = Total::default();
                total.add(&old);
            }
            total.add(&term);
            total.id = judging.pending.new_id();
            let sum = Shadow::number(float, bits >> (8 * at) & u64::MAX >> (64 - 8 * bytes));
            let error = (old.precise() + term.precise() - sum.value().into()).high;
            let error = if error.is_finite() { error } else { 0.0 };
            Some((spot.at(byte), Shadow { ends: total.ends(float), error, id: total.id, ..sum }))
        });
        totals.collect()
    }
}
