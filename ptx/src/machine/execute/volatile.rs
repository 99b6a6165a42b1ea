//! Races between volatile accesses that the later access alone does not show.

use super::{
    Step,
    access::{Spot, mix},
    race::describe,
};
use crate::machine::{
    address::Object,
    code::{Access, Op},
    marks::{Datum, Mark},
    memory::{Conflict, Kind},
    order::Stamp,
    volatile::{Loser, MOST_KEPT},
};

impl Step<'_, '_> {
    /// Whether the block has tested an atomic or volatile value since that access. It may then
    /// have waited for the access, or checked its result, by a protocol that has no fence.
    pub(super) fn may_have_waited(&self, earlier: Stamp) -> bool {
        let since = if earlier.block == self.block.time.block { earlier.time } else { 0 };
        self.block.last_test >= Some(since)
    }

    /// Whether both are volatile, and so near that such code counts on threads to run in step.
    pub(super) fn counts_on_lockstep(&self, access: &Access, spot: &Spot, other: Conflict) -> bool {
        let reach = u8::from(matches!(spot.object, Object::Shared(_)));
        access.volatile
            && self.op(other).access().is_some_and(|it| it.volatile)
            && self.stamp(spot.lane).distance(other.stamp) <= reach
    }

    /// Notes that this store changes what an unordered load has read. Its value is long gone, so
    /// only a second run can follow it.
    pub(super) fn overtake(&mut self, access: &Access, spot: &Spot, other: Conflict) {
        if let Op::Load(load, _) = self.op(other)
            && load.is_volatile_data()
            && self.counts_on_lockstep(access, spot, other)
            && !self.may_have_waited(other.stamp)
            && self.machine.volatile.overtaken.len() < MOST_KEPT
        {
            let address = (spot.address + u64::from(other.byte)) & !(u64::from(load.bytes) - 1);
            let own = self.stamp(spot.lane);
            self.machine.volatile.overtaken.entry((other.stamp, address)).or_insert(own);
        }
    }

    /// The marks of a load, from the store that is known to overtake it.
    pub(super) fn foresee(&mut self, spot: &Spot) -> Datum {
        let own = self.stamp(spot.lane);
        let Some(&store) = self.machine.volatile.foreseen.get(&(own, spot.address)) else {
            return Datum::default();
        };
        let origin = self.machine.watch.origin(Mark::Racy, own.pc(), |names| {
            describe(names, (own, "read"), spot.address, (store, "wrote"))
        });
        Datum { origin, ..Datum::marked(0, Mark::Racy) }
    }

    /// The marks that a strong store to global memory gets because another value could have come
    /// last. It must be called between the store's visit and its write.
    pub(super) fn contest(&mut self, access: &Access, spot: &Spot, bits: &[u64]) -> Datum {
        let (own, size) = (self.stamp(spot.lane), usize::from(access.element));
        let held = self.machine.volatile.losers.remove(&spot.address);
        // Marks cover whole words, so a narrower store could never take one away again.
        if !access.volatile || size < 4 {
            return Datum::default();
        }
        let value = bits.iter().copied().fold(0, mix);
        let displaced = self.machine.conflicts.iter().find(|it| {
            it.kind == Kind::StrongWrite
                && it.is_last
                && matches!(self.op(**it), Op::Store(other, _) if other.volatile
                    && (other.bytes, other.element) == (access.bytes, access.element))
        });
        let displaced = displaced.map(|it| it.stamp).zip(self.region(spot.object));
        let displaced = displaced.map(|(stamp, region)| {
            let old = (0..bits.len()).map(|slot| region.read(spot.at(slot * size), size).bits);
            Loser { stamp, value: old.fold(0, mix) }
        });
        let is_unordered = |it: &Loser| {
            !self.warp.order.follows(&self.block.time, own, it.stamp, false)
                && !self.may_have_waited(it.stamp)
        };
        let losers = [displaced.filter(|it| it.value != value), held];
        let Some(loser) = losers.into_iter().flatten().find(is_unordered) else {
            return Datum::default();
        };
        let volatile = &mut self.machine.volatile;
        if volatile.losers.len() < MOST_KEPT {
            volatile.losers.insert(spot.address, loser);
        }
        if loser.value == value {
            return Datum::default();
        }
        let origin = self.machine.watch.origin(Mark::Racy, own.pc(), |names| {
            describe(names, (own, "wrote"), spot.address, (loser.stamp, "wrote"))
        });
        volatile.wins.insert(origin);
        Datum { origin, ..Datum::marked(0, Mark::Racy) }
    }

    /// Takes away the mark that `contest` gave.
    #[inline]
    pub(super) fn forgive_win(&self, datum: &mut Datum) {
        let racy = Mark::Racy.flag();
        if datum.flags & racy != 0 && self.machine.volatile.wins.contains(&datum.origin) {
            (datum.flags, datum.origin) = (datum.flags & !racy, 0);
        }
    }
}
