//! Splits a warp's access into batches: lanes that follow each other and touch one page.
//!
//! A batch is checked and moved as a whole until there is something to report, and lane by lane from
//! there on. Either way the history, the values and the hazards are those of one lane after another.

use super::{
    Step,
    access::Spot,
    race::{contestable, is_cached, viewpoint},
};
use crate::{
    alu::{LANES, Lanes},
    machine::{
        address::Object,
        code::{Access, Atomic, Op},
        masks::leading,
        memory::{Kind, PAGE, Places, Visited},
        order::Stamp,
        warp::local_offset,
    },
    vector::{lanes_where, per_lane},
};

pub(super) struct Batch<'a> {
    addresses: &'a Lanes,
    pub first: Spot,
    pub places: Places,
}

impl Batch<'_> {
    /// Keeps only these lanes, and returns the others.
    #[inline(always)]
    pub fn keep(&mut self, lanes: u32) -> u32 {
        std::mem::replace(&mut self.places.lanes, lanes) & !lanes
    }

    #[inline]
    pub fn spot(&self, lane: usize) -> Spot {
        let address = self.addresses[lane];
        let offset =
            self.first.offset.wrapping_add(address.wrapping_sub(self.first.address) as usize);
        Spot { address, offset, lane, ..self.first }
    }
}

impl Step<'_, '_> {
    /// The batch that begins with the first lane of `left`, which loses its lanes. If that lane's
    /// access is bad, it is reported and has no batch.
    #[inline(always)]
    pub(super) fn batch<'l>(
        &mut self,
        access: &Access,
        addresses: &'l Lanes,
        left: &mut u32,
        writes: bool,
    ) -> Option<Batch<'l>> {
        let lane = left.trailing_zeros() as usize % LANES;
        *left &= *left - 1;
        let first = self.spot(access, addresses[lane], lane, writes)?;
        let (within, bytes) = (first.at(0) % PAGE, usize::from(access.bytes));
        let (page, offsets) = (first.at(0) - within, [within as u16; LANES]);
        let mut places = Places { page, lanes: 1 << lane, offsets, bytes, are_consecutive: false };
        let next = addresses[left.trailing_zeros() as usize % LANES];
        let allowed = match first.object {
            _ if *left == 0 || next.abs_diff(first.address) >= PAGE as u64 => 0,
            _ if self.machine.fixed.overlaps => 0,
            // Each access to another block has checks of its own.
            Object::Shared(index) if !self.block.windows.contains(&index) => 0,
            // The stacks are interleaved, so lanes that use one address are neighbours.
            Object::Frame(_) if bytes <= 16 => {
                places.offsets = per_lane(|it| (local_offset(it, first.offset) % PAGE) as u16);
                lanes_where(|it| addresses[it] == first.address)
            }
            Object::Frame(_) => 0,
            object => {
                let before = self.machine.fixed.locate(first.address).1 as usize - within;
                let room = (self.region(object)?.length() - before).min(PAGE);
                spread(&mut places, addresses, lane, room)
            }
        };
        places.lanes |= leading(*left, allowed);
        *left &= !places.lanes;
        Some(Batch { addresses, first, places })
    }

    /// Records the first accesses of a batch, as far as they have no conflict that must be judged.
    /// Those between atomics like `atomic` need not be.
    #[inline(always)]
    pub(super) fn visit_together(
        &mut self,
        (access, atomic): (&Access, Option<&Atomic>),
        batch: &Batch,
        kind: Kind,
    ) -> Visited {
        let Batch { first: Spot { object, .. }, places, .. } = batch;
        if self.machine.watch.tracer.is_second_run {
            return Visited::default();
        }
        let is_cached = is_cached(kind, *object);
        let (view, machine) =
            (viewpoint(self.block, self.warp, self.stamp(0), is_cached), &mut *self.machine);
        let memory = (&mut machine.memory, &mut machine.cluster.shared);
        let Some(region) = contestable(*object, memory, machine.program, machine.launch) else {
            return Visited { lanes: places.lanes, contended: 0 };
        };
        let (code, layout, first) = (&machine.program.code, machine.layout, view.first);
        let is_alike = |other: Stamp| match (&code[other.pc() as usize].op, atomic) {
            (Op::Atomic(theirs, it), Some(own)) => {
                access.strong.min(theirs.strong) >= Some(layout.scope(first.block, other.block))
                    && (other.pc() == first.pc() || it.name == own.name)
            }
            _ => false,
        };
        let (history, _, growth) = region.history(places.page);
        let visited = history.visit_together(
            (places, kind),
            (&view, machine.partial_order),
            is_alike,
            growth,
        );
        machine.has_forgotten |= growth.fell_short;
        visited
    }
}

/// Gives each lane its offset in the page of `lane`, of which the object has `room` bytes. Returns
/// those from that lane on that are aligned and within them, and perhaps some below it.
#[inline(always)]
fn spread(places: &mut Places, addresses: &Lanes, lane: usize, room: usize) -> u32 {
    let (within, bytes) = (places.offset(lane), places.bytes);
    let (start, last) = (addresses[lane].wrapping_sub(within as u64), (room - bytes) as u64);
    let offsets = per_lane(|it| addresses[it].wrapping_sub(start));
    places.offsets = per_lane(|it| offsets[it] as u16);
    let (shift, mut departures) = (bytes.trailing_zeros(), 0);
    let lowest = addresses[lane].wrapping_sub((lane as u64) << shift);
    for (it, address) in addresses.iter().enumerate() {
        departures |= address.wrapping_sub((it as u64) << shift) ^ lowest;
    }
    places.are_consecutive = departures == 0;
    if places.are_consecutive {
        !u32::MAX.unbounded_shl((lane + ((room - within) >> shift)) as u32)
    } else {
        lanes_where(|it| (offsets[it] <= last) & (offsets[it] & (bytes as u64 - 1) == 0))
    }
}
