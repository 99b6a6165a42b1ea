//! Checks that stores under a lock have a fence on either side.

use super::{Step, access::Spot};
use crate::{
    alu::Lanes,
    machine::{
        Lack,
        address::{
            Object, {self},
        },
        code::Scope,
        locks::{Guarded, Holder, MOST_STORES, MOST_TAKES, Store, Take},
        masks::each,
        volatile::MOST_KEPT,
    },
};

impl Step<'_, '_> {
    #[inline]
    pub(super) fn holder(&mut self, lane: usize) -> Option<&mut Holder> {
        self.warp.holders.as_mut().map(|it| &mut it[lane])
    }

    pub(super) fn take_lock(&mut self, spot: &Spot, free: u64) {
        let holder = &mut self.warp.holders.get_or_insert_default()[spot.lane];
        holder.takes.retain(|it| it.lock != spot.address);
        if holder.takes.len() == MOST_TAKES {
            holder.takes.remove(0);
            self.machine.has_forgotten = true;
        }
        holder.takes.push(Take { lock: spot.address, free, time: self.block.time.now });
    }

    /// Loads are checked as loads, and the stores that follow one are taken to depend on it.
    #[inline]
    pub(super) fn load_under_lock(&mut self, addresses: &Lanes, mask: u32) {
        let Some(holders) = &mut self.warp.holders else { return };
        for lane in each(mask) {
            if !matches!(address::locate(addresses[lane]).0, Object::Frame(_) | Object::Parameters)
            {
                holders[lane].acquired.note(Scope::Device, self.block.time.now);
            }
        }
    }

    pub(super) fn store_under_lock(&mut self, spot: &Spot, value: u64) {
        let stamp = self.stamp(spot.lane);
        if let Some(holder) = self.holder(spot.lane)
            && !holder.takes.is_empty()
            && spot.is_global()
        {
            let is_full = holder.stores.len() == MOST_STORES;
            if is_full {
                holder.stores.drain(..MOST_STORES / 2);
            }
            let acquired = holder.acquired;
            holder.stores.push(Store { address: spot.address, stamp, value, acquired });
            self.machine.has_forgotten |= is_full;
        }
    }

    /// Whether this strong write gives a lock back. If so, the stores under it are judged.
    #[inline]
    pub(super) fn give_lock_back(&mut self, spot: &Spot, bits: u64) -> bool {
        self.warp.holders.is_some() && self.give_held_lock_back(spot, bits)
    }

    fn give_held_lock_back(&mut self, spot: &Spot, bits: u64) -> bool {
        let Some(holder) = self.holder(spot.lane) else { return false };
        let held = holder.takes.iter().position(|it| (it.lock, it.free) == (spot.address, bits));
        let Some(take) = held.map(|it| holder.takes.remove(it)) else { return false };
        let stores = holder.stores.iter().filter(|it| it.stamp.time >= take.time);
        let guarded = Vec::from_iter(stores.map(|&store| Guarded {
            store,
            before: store.acquired.widest_since(take.time),
            after: holder.released.widest_since(store.stamp.time.saturating_add(1)),
        }));
        if holder.takes.is_empty() {
            holder.stores.clear();
        }
        for own in guarded {
            let (guards, key) = (&mut self.machine.guards, (take.lock, own.store.address));
            if guards.len() == MOST_KEPT && !guards.contains_key(&key) {
                self.machine.has_forgotten = true;
            } else if let Some(other) = guards.insert(key, own) {
                self.judge_guarded(spot, own, other);
            }
        }
        true
    }

    fn judge_guarded(&mut self, lock: &Spot, own: Guarded, other: Guarded) {
        let (later, earlier) = (own.store.stamp, other.store.stamp);
        let needed = self.machine.layout.scope(later.block, earlier.block);
        let is_ordered = match needed {
            Scope::Block => {
                later.thread() == earlier.thread() || earlier.time < self.block.time.floor
            }
            Scope::Cluster => false,
            // Each cluster has a lock in shared memory to itself.
            Scope::Device => !lock.is_global(),
        };
        if is_ordered || own.store.value == other.store.value {
            return;
        }
        for (at_fault, rival) in [(other, later), (own, earlier)] {
            let (lack, fence, when) = match (at_fault.after, at_fault.before) {
                (it, _) if it < Some(needed) => (Lack::Release, it, "before giving the lock back"),
                (_, it) if it < Some(needed) => (Lack::Acquire, it, "after taking the lock"),
                _ => continue,
            };
            let Store { address, stamp, .. } = at_fault.store;
            let store = self.machine.program.code[stamp.pc() as usize].op.access();
            let bytes = store.map_or(1, |it| it.bytes);
            self.machine.watch.race(stamp.pc(), address, bytes, Some(lack), |names| {
                let fence = match fence {
                    None => "no fence",
                    Some(Scope::Block) => "a fence of its block only",
                    Some(_) => "a fence of its cluster only",
                };
                format!(
                    "{} wrote {} with {fence} {when}, and {} wrote it under the same lock{}",
                    names.who(stamp),
                    names.place(address),
                    names.who(rival),
                    names.at(rival.pc())
                )
            });
        }
    }
}
