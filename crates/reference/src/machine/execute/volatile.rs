//! Races between volatile accesses that the later access alone does not show.

use super::{
    Step,
    access::{Spot, mix},
    race::describe,
};
use crate::machine::{
    address::Object,
    code::{Access, Op},
    marks::{Datum, Mark, Marks},
    memory::{Conflict, Kind},
    order::Stamp,
    volatile::{Loser, MOST_KEPT, Signals},
    watch::Names,
};

impl Step<'_, '_> {
    /// Whether the block has tested an atomic or volatile value since that access. It may then
    /// have waited for the access, or checked its result, by a protocol that has no fence.
    pub(super) fn may_have_waited(&self, earlier: Stamp) -> bool {
        self.is_since(self.block.signals.tested, earlier)
    }

    /// Whether this time of the block may lie after that access. Blocks share no clock.
    pub(super) fn is_since(&self, time: Option<u32>, earlier: Stamp) -> bool {
        time >= Some(if earlier.block == self.block.time.block { earlier.time } else { 0 })
    }

    pub(super) fn signals_of(&self, block: u32) -> Signals {
        match block == self.block.time.block {
            true => self.block.signals,
            false => self.machine.volatile.signals.get(&block).copied().unwrap_or_default(),
        }
    }

    /// The instruction's guard came from an atomic or volatile read, and holds in `mask`.
    pub(super) fn note_test(&mut self, guard: &Marks, mask: u32) {
        let (signals, now) = (&mut self.block.signals, Some(self.block.time.now));
        signals.tested = now;
        let [taken, passed] = self.machine.volatile.branches.entry(self.path.pc).or_default();
        (*taken, *passed) = (*taken || mask != 0, *passed || mask != self.path.mask);
        if *taken && *passed {
            signals.chose = now;
        }
        self.machine.watch.note_test(guard.origin(guard[Mark::Racy] & self.path.mask));
    }

    /// Whether this strong read takes volatile data for ready, though its store is not ordered.
    pub(super) fn is_unordered_data(&self, access: &Access, spot: &Spot, store: Conflict) -> bool {
        if !access.is_volatile_data() {
            return false;
        }
        if self.counts_on_lockstep(access, spot, store) {
            // So near, volatile stores are seen in their order, and a flag needs no fence.
            return !self.is_since(self.block.signals.polled, store.stamp);
        }
        store.is_last
            && self.is_volatile_store(store)
            && self.may_have_waited(store.stamp)
            && !self.machine.volatile.may_be_flag(spot.address)
    }

    fn is_volatile_store(&self, other: Conflict) -> bool {
        matches!(self.op(other), Op::Store(access, _) if access.volatile)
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
        let Op::Load(load, _) = self.op(other) else { return };
        let address = (spot.address + u64::from(other.byte)) & !(u64::from(load.bytes) - 1);
        if !load.is_volatile_data() || !access.volatile {
            return;
        }
        let is_unforeseen = if self.counts_on_lockstep(access, spot, other) {
            !self.may_have_waited(other.stamp)
        } else {
            // This block waited for its turn, yet the reader neither gave way nor checked afterwards.
            let reader = self.signals_of(other.stamp.block);
            self.block.signals.tested.is_some()
                && reader.sent <= other.stamp.time
                && reader.tested < Some(other.stamp.time)
                && !self.machine.volatile.may_be_flag(address)
        };
        if is_unforeseen && self.machine.volatile.overtaken.len() < MOST_KEPT {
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
        let text = |it: Names| describe(it, (own, "read"), spot.address, (store, "wrote"), None);
        let origin = self.machine.watch.origin_with(Mark::Racy, own.pc(), text, |start| {
            start.may_be_flag = spot.is_global() && own.distance(store) > 0;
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
                && (self.is_volatile_store(**it) || matches!(self.op(**it), Op::Atomic(..)))
                && self.op(**it).access().is_some_and(|other| {
                    (other.bytes, other.element) == (access.bytes, access.element)
                })
        });
        let displaced = displaced.map(|it| it.stamp).zip(self.region(spot.object));
        let displaced = displaced.map(|(stamp, region)| {
            let old = (0..bits.len()).map(|slot| region.read(spot.at(slot * size), size).bits);
            Loser { stamp, value: old.fold(0, mix) }
        });
        let is_unordered = |it: &Loser| {
            !self.warp.order.follows(&self.block.time, own, it.stamp, false, None)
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
        self.win(spot, loser.stamp)
    }

    /// The volatile store that could as well have come after this atomic, and undone it.
    pub(super) fn contested_store(&self, access: &Access, spot: &Spot) -> Option<Stamp> {
        let mut stores = self.machine.conflicts.iter().filter(|&&it| {
            it.is_last && self.is_volatile_store(it) && !self.may_have_waited(it.stamp)
        });
        stores.next().filter(|_| spot.is_global() && access.element >= 4).map(|it| it.stamp)
    }

    /// The marks of a value that stays only because this write came after the loser's.
    pub(super) fn win(&mut self, spot: &Spot, loser: Stamp) -> Datum {
        let own = self.stamp(spot.lane);
        let origin = self.machine.watch.origin(Mark::Racy, own.pc(), |names| {
            describe(names, (own, "wrote"), spot.address, (loser, "wrote"), None)
        });
        self.machine.volatile.wins.insert(origin);
        Datum { origin, ..Datum::marked(0, Mark::Racy) }
    }

    /// Takes away the mark that `win` gave.
    #[inline]
    pub(super) fn forgive_win(&self, datum: &mut Datum) {
        let racy = Mark::Racy.flag();
        if datum.flags & racy != 0 && self.machine.volatile.wins.contains(&datum.origin) {
            (datum.flags, datum.origin) = (datum.flags & !racy, 0);
        }
    }
}
