//! Which accesses happen before which.
//!
//! Each block counts its synchronisations, and an access carries that count as its time. A barrier
//! or `__syncwarp` only raises a floor, below which everything is ordered. Fences and partial
//! barriers need clocks, which a warp gets when it first meets one.

mod acquisitions;
mod clock;
mod lane_map;
mod viewpoint;

use std::collections::HashMap;

pub use self::{
    acquisitions::Acquisitions,
    clock::{Clock, take_join_work},
    lane_map::LaneMap,
    viewpoint::Viewpoint,
};
use super::{code::Scope, masks::each};
use crate::alu::LANES;

/// Who made an access, when, and with which instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// Counts from 1, and 0 stands for no access.
    pub block: u32,
    pub time: u32,
    thread_and_pc: u32,
}

impl Stamp {
    #[inline]
    pub fn new(time: &Time, thread: usize, pc: u32) -> Self {
        Self { block: time.block, time: time.now, thread_and_pc: pc << 10 | thread as u32 }
    }

    /// The same by another lane.
    #[inline]
    pub fn of_lane(self, lane: usize) -> Self {
        Self { thread_and_pc: self.thread_and_pc & !31 | lane as u32, ..self }
    }

    #[inline]
    pub fn thread(self) -> usize {
        self.thread_and_pc as usize % 1024
    }

    #[inline]
    pub fn pc(self) -> u32 {
        self.thread_and_pc >> 10
    }

    /// 0 within a warp, 1 within a block, and else 2.
    #[inline]
    pub fn distance(self, other: Self) -> u8 {
        match self.block == other.block {
            true => u8::from(self.thread() / LANES != other.thread() / LANES),
            false => 2,
        }
    }
}

/// A block's count of synchronisations.
#[derive(Clone, Copy, Default)]
pub struct Time {
    pub block: u32,
    pub now: u32,
    /// The time of the last barrier of the whole block.
    pub floor: u32,
}

impl Time {
    #[inline]
    pub fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }
}

pub fn block_key(block: u32) -> u64 {
    thread_key(block, 2047)
}

pub fn warp_key(block: u32, warp: usize) -> u64 {
    thread_key(block, 1024 + warp)
}

pub fn thread_key(block: u32, thread: usize) -> u64 {
    u64::from(block) << 11 | thread as u64
}

/// Counts the phases of a cluster's barrier.
pub fn phase_key(cluster: u32) -> u64 {
    1 << 43 | u64::from(cluster)
}

/// What the last strong write to each address hands to whoever reads it.
pub type Releases = HashMap<u64, Clock>;

#[derive(Clone, Default)]
pub struct Knowledge {
    /// What has been released to the thread, by the flags that it read and the barriers that it passed.
    pub observed: Clock,
    /// What a strong write would release, by `Scope`: the state at the last fence.
    pub fenced: [Clock; Scope::ALL.len()],
}

impl Knowledge {
    #[inline(never)]
    fn has(&self, block: u32, earlier: Stamp, acquisitions: Option<&Acquisitions>) -> bool {
        knows(&self.observed, earlier)
            && acquisitions
                .is_none_or(|it| earlier.block == block || it.cover(block, self, earlier))
    }
}

/// What the lanes of one warp are ordered after.
#[derive(Default)]
pub struct Order {
    pub floor: u32,
    /// For each lane, the floor of each other lane, from `__syncwarp` with a partial mask.
    pairs: Option<Box<[[u32; LANES]; LANES]>>,
    /// The last shuffle or vote of the whole warp, and each lane's last one with its mask.
    /// They are no memory barriers, but a load before one cannot see a store after it.
    met_floor: u32,
    met: [(u32, u32); LANES],
    has_met_in_part: bool,
    pub lanes: Option<Box<[Knowledge; LANES]>>,
    /// The widest fence since the last barrier.
    pub recent_fence: Option<Scope>,
}

impl Order {
    pub fn knowledge(&mut self) -> &mut [Knowledge; LANES] {
        self.lanes.get_or_insert_default()
    }

    /// Whether `earlier` happens before `own`, which is an access that this warp makes now.
    /// With `acquisitions`, another block's access must also be among them.
    #[inline(always)]
    pub fn follows(
        &self,
        time: &Time,
        own: Stamp,
        earlier: Stamp,
        was_read: bool,
        acquisitions: Option<&Acquisitions>,
    ) -> bool {
        let (lane, other) = (own.thread() % LANES, earlier.thread() % LANES);
        if earlier.block == own.block {
            if earlier.time < time.floor || earlier.thread() == own.thread() {
                return true;
            }
            if earlier.thread() / LANES == own.thread() / LANES {
                let mut floor = self.floor.max(self.pairs.as_ref().map_or(0, |it| it[lane][other]));
                if was_read {
                    let (met, members) = self.met[lane];
                    floor = floor.max(self.met_floor).max(met * (members >> other & 1));
                }
                if earlier.time < floor {
                    return true;
                }
            }
        }
        earlier.block == 0
            || self.lanes.as_ref().is_some_and(|it| it[lane].has(own.block, earlier, acquisitions))
    }

    /// Adds to `all` what these lanes have observed.
    pub fn pool(&self, mask: u32, all: &mut Clock) {
        let Some(lanes) = &self.lanes else { return };
        let mut last = &Clock::default();
        for observed in each(mask).map(|it| &lanes[it].observed) {
            if !observed.is(last) {
                all.join(observed);
            }
            last = observed;
        }
    }

    /// Lanes that shared a clock go on sharing one, which keeps barriers quick.
    pub fn learn(&mut self, mask: u32, released: &Clock) {
        let (lanes, mut before, mut after) = (self.knowledge(), None::<Clock>, Clock::default());
        for lane in each(mask) {
            let observed = &mut lanes[lane].observed;
            if !before.as_ref().is_some_and(|it| it.is(observed)) {
                (before, after) = (Some(observed.clone()), released.clone());
                after.join(observed);
            }
            *observed = after.clone();
        }
    }

    /// The accesses so far of these lanes, or of the whole warp, and those below its floors.
    pub fn own_past(&self, time: &mut Time, warp: usize, lanes: Option<u32>) -> Clock {
        let (mut clock, block, now) = (Clock::default(), time.block, time.tick());
        clock.advance(block_key(block), time.floor);
        clock.advance(warp_key(block, warp), if lanes.is_some() { self.floor } else { now });
        for lane in each(lanes.unwrap_or_default()) {
            clock.advance(thread_key(block, warp * LANES + lane), now);
        }
        clock
    }

    pub fn meet(&mut self, now: u32, members: u32, is_whole: bool) {
        if is_whole {
            self.met_floor = now;
        } else {
            self.has_met_in_part = true;
            each(members).for_each(|lane| self.met[lane] = (now, members));
        }
        self.share(members);
    }

    pub fn sync(&mut self, now: u32, members: u32, is_whole: bool) {
        if is_whole {
            self.floor = now;
        } else {
            let pairs = self.pairs.get_or_insert_default();
            let mut floors = [0; LANES];
            for lane in each(members) {
                floors.iter_mut().zip(&pairs[lane]).for_each(|(all, &it)| *all = it.max(*all));
                floors[lane] = now;
            }
            each(members).for_each(|lane| pairs[lane] = floors);
        }
        self.share(members);
    }

    /// Lanes that meet pool their fences and flags: one often draws the ticket for all.
    fn share(&mut self, members: u32) {
        if let Some(lanes) = &mut self.lanes {
            let mut all = Knowledge::default();
            for lane in each(members) {
                all.observed.join(&lanes[lane].observed);
                all.fenced.iter_mut().zip(&lanes[lane].fenced).for_each(|(all, it)| all.join(it));
            }
            each(members).for_each(|lane| lanes[lane] = all.clone());
        }
    }

    pub fn fence(&mut self, time: &mut Time, warp: usize, mask: u32, scope: Scope) {
        let (block, now) = (time.block, time.tick());
        self.recent_fence = self.recent_fence.max(Some(scope));
        let mut floors = Clock::default();
        floors.advance(block_key(block), time.floor);
        if self.floor > time.floor {
            floors.advance(warp_key(block, warp), self.floor);
        }
        let lanes = self.lanes.get_or_insert_default();
        for lane in each(mask) {
            let mut clock = floors.clone();
            clock.advance(thread_key(block, warp * LANES + lane), now);
            for (other, &floor) in self.pairs.iter().flat_map(|it| it[lane].iter().enumerate()) {
                if floor > self.floor {
                    clock.advance(thread_key(block, warp * LANES + other), floor);
                }
            }
            clock.join(&lanes[lane].observed);
            lanes[lane].fenced[..=scope as usize].fill(clock);
        }
    }
}

/// Makes a clock know this access, and the earlier ones of its thread.
pub fn include(clock: &mut Clock, stamp: Stamp) {
    clock.advance(thread_key(stamp.block, stamp.thread()), stamp.time.saturating_add(1));
}

pub fn knows(clock: &Clock, stamp: Stamp) -> bool {
    let (block, thread) = (stamp.block, stamp.thread());
    let keys = [block_key(block), warp_key(block, thread / LANES), thread_key(block, thread)];
    let has = |clock: &Clock| keys.into_iter().any(|key| stamp.time < clock.get(key));
    has(clock) || clock.summary().is_some_and(has)
}
