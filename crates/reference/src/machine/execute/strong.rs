//! What fences and strong accesses do for the order and progress of threads.

use super::{
    Step, Then,
    access::{Spot, mix},
};
use crate::{
    alu::Lanes,
    machine::{
        address::{self, Object},
        code::{Access, Scope},
        masks::each,
        order::{Clock, Releases},
        warp::State,
    },
};

impl Step<'_, '_> {
    #[inline]
    pub(super) fn releases(&self) -> [&Releases; 3] {
        [&self.block.releases, &self.machine.cluster.releases, &self.machine.memory.releases]
    }

    /// A path that reads again what it read before waits for some other thread, so it gives way.
    pub(super) fn polled(&mut self, digest: u64) -> Then {
        let digest = mix(digest, self.path.pc.into());
        if !self.warp.polls.contains(&digest) {
            self.warp.polls.rotate_right(1);
            self.warp.polls[0] = digest;
            return Then::Next;
        }
        self.machine.spun = true;
        (self.path.pc, self.path.state) = (self.path.pc + 1, State::Yielded);
        Then::Choose
    }

    pub(super) fn fence(&mut self, scope: Scope, mask: u32) {
        self.machine.work += u64::from(mask.count_ones());
        if let Some(judging) = self.machine.judging.as_mut().filter(|_| scope == Scope::Device) {
            judging.released.insert(self.machine.cluster.index);
        }
        self.warp.order.fence(&mut self.block.time, self.warp.index, mask, scope);
        if let Some(holders) = &mut self.warp.holders {
            each(mask).for_each(|lane| holders[lane].released.note(scope, self.block.time.now));
        }
    }

    pub(super) fn acquire(&mut self, scope: Scope, mask: u32) {
        if let Some(holders) = &mut self.warp.holders {
            each(mask).for_each(|lane| holders[lane].acquired.note(scope, self.block.time.now));
        }
        if let Some(lanes) = self.warp.order.lanes.as_mut().filter(|_| scope > Scope::Block) {
            self.block.acquisitions.add(self.block.time.block, lanes, mask);
        }
    }

    pub(super) fn begin_strong_write(&mut self, access: &Access, addresses: &Lanes, mask: u32) {
        if let Some(scope) = access.strong.filter(|_| access.releases) {
            self.fence(scope, mask);
        }
        let first = address::locate(addresses[mask.trailing_zeros() as usize]).0;
        if !matches!(first, Object::Frame(_)) {
            self.block.signals.sent = self.block.time.tick();
            self.block.signals.settled = self.block.time.floor;
        }
    }

    pub(super) fn end_strong_read(&mut self, access: &Access, mask: u32) {
        if let Some(scope) = access.strong.filter(|_| access.acquires) {
            self.acquire(scope, mask);
        }
        if access.polls {
            self.block.signals.polled = Some(self.block.time.now);
        }
    }

    /// A strong read learns what was released there. Only plain loads need an acquisition as well.
    pub(super) fn observe(&mut self, spot: &Spot) {
        for releases in
            [&self.block.releases, &self.machine.cluster.releases, &self.machine.memory.releases]
        {
            if let Some(clock) = releases.get(&spot.address) {
                self.warp.order.knowledge()[spot.lane].observed.join(clock);
            }
        }
    }

    /// Leaves at a location what the thread has fenced. An atomic also keeps what was there.
    pub(super) fn publish(&mut self, spot: &Spot, keeps: bool) {
        let scopes = match spot.object {
            Object::Frame(_) => 0,
            Object::Shared(_) => 2,
            _ => 3,
        };
        let (nothing, own) = (Clock::default(), self.warp.order.lanes.as_ref());
        let all = [
            &mut self.block.releases,
            &mut self.machine.cluster.releases,
            &mut self.machine.memory.releases,
        ];
        for (scope, releases) in all.into_iter().enumerate().take(scopes) {
            if scope == Scope::Cluster as usize && self.machine.layout.ranks == 1 {
                continue;
            }
            let fenced = own.map_or(&nothing, |it| &it[spot.lane].fenced[scope]);
            if !keeps && !releases.is_empty() {
                releases.remove(&spot.address);
            }
            if !fenced.is_empty() {
                let clock = releases.entry(spot.address).or_default();
                clock.join(fenced);
                self.machine.largest_clock = self.machine.largest_clock.max(clock.entries());
            }
        }
    }
}
