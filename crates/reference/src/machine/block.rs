//! A block's shared state and its barriers.

use std::ops::Range;

use super::{
    Launch, Program,
    code::{Op, Scope, Vote},
    layout::Layout,
    marks::Datum,
    masks::each,
    order::{
        Acquisitions, Clock, Releases, Time, {self},
    },
    volatile::Signals,
    warp::{State, Warp},
    watch::coordinates,
};
use crate::alu::LANES;

pub const BARRIERS: usize = 16;

/// What the warps of a block have in common.
#[derive(Default)]
pub struct Common {
    pub coordinates: [u32; 3],
    pub rank: usize,
    /// Those of its own shared variables.
    pub windows: Range<usize>,
    pub time: Time,
    pub releases: Releases,
    pub acquisitions: Acquisitions,
    pub signals: Signals,
}

/// Barriers count whole warps, as the hardware does.
#[derive(Default)]
struct Barrier {
    arrived: u32,
    waiting: u32,
    expected: Option<u32>,
    /// When each warp arrived.
    times: Vec<(usize, u32)>,
    observed: Clock,
    fence: Option<Scope>,
    voters: u32,
    ayes: u32,
    marks: Datum,
}

pub struct Block {
    pub common: Common,
    pub warps: Vec<Warp>,
    /// The warps that have threads left.
    pub alive: u32,
    barriers: Vec<Barrier>,
}

impl Block {
    pub fn new(index: u32, rank: usize, launch: &Launch, layout: &Layout) -> Self {
        let threads = launch.block.iter().product::<u32>() as usize;
        let mut warps = Vec::new();
        warps.resize_with(threads.div_ceil(LANES), Warp::default);
        for (index, warp) in warps.iter_mut().enumerate() {
            let launched = u32::MAX >> (LANES - (threads - index * LANES).min(LANES));
            (warp.index, warp.launched, warp.alive) = (index, launched, launched);
        }
        let common = Common {
            coordinates: coordinates(index, launch.grid),
            rank,
            windows: rank * layout.variables..(rank + 1) * layout.variables,
            time: Time { block: index + 1, ..Time::default() },
            ..Common::default()
        };
        Self { common, alive: u32::MAX >> (32 - warps.len()), warps, barriers: Vec::new() }
    }

    pub fn footprint(&self) -> usize {
        self.warps.iter().map(|it| size_of::<Warp>() + it.storage.footprint()).sum()
    }

    /// Called after a warp's turn, in which it may have ended or come to a barrier.
    pub fn settle(&mut self, index: usize, program: &Program) {
        if self.warps[index].alive == 0 {
            self.alive &= !(1 << index);
        } else {
            self.arrive(index, program);
        }
        for number in 0..self.barriers.len() {
            let barrier = &self.barriers[number];
            // Warps that have ended hold up no barrier.
            let is_complete = match (barrier.expected, self.alive & !barrier.arrived) {
                (None, missing) => missing == 0,
                (Some(warps), 0) => warps as usize <= self.warps.len(),
                (Some(warps), _) => warps <= barrier.arrived.count_ones(),
            };
            if barrier.arrived != 0 && is_complete {
                self.complete(number, program);
            }
        }
    }

    fn arrive(&mut self, index: usize, program: &Program) {
        let warp = &mut self.warps[index];
        let Some(state @ State::Barrier { number, warps, waits }) =
            warp.paths.first().map(|it| it.state)
        else {
            return;
        };
        if warp.paths.iter().any(|it| it.state != state) {
            return;
        }
        if number >= self.barriers.len() {
            self.barriers.resize_with(number + 1, Barrier::default);
        }
        let barrier = &mut self.barriers[number];
        warp.order.floor = self.common.time.tick();
        if barrier.arrived >> index & 1 == 1 {
            barrier.times.retain(|it| it.0 != index);
        }
        barrier.times.push((index, warp.order.floor));
        barrier.arrived |= 1 << index;
        barrier.waiting |= u32::from(waits) << index;
        barrier.expected = warps;
        barrier.fence = barrier.fence.max(warp.order.recent_fence.take());
        warp.order.pool(u32::MAX, &mut barrier.observed);
        let (voters, ayes, marks) = std::mem::take(&mut warp.votes);
        barrier.voters += voters.count_ones();
        barrier.ayes += ayes.count_ones();
        barrier.marks.depend_on(marks);
        if !waits {
            resume(warp, barrier, program);
        }
    }

    fn complete(&mut self, number: usize, program: &Program) {
        let mut barrier = std::mem::take(&mut self.barriers[number]);
        let time = &mut self.common.time;
        if self.alive & !barrier.waiting == 0 && barrier.arrived == barrier.waiting {
            time.floor = time.tick();
        } else {
            for &(warp, at) in &barrier.times {
                barrier.observed.advance(order::warp_key(time.block, warp), at);
            }
        }
        // One thread often sets the flag for a block in which the others did the fencing.
        let fenced = barrier.fence.map(|scope| {
            let mut clock = barrier.observed.clone();
            clock.advance(order::block_key(time.block), time.floor);
            (scope, clock)
        });
        for index in each(barrier.waiting) {
            let warp = &mut self.warps[index];
            if !barrier.observed.is_empty() || fenced.is_some() {
                for lane in warp.order.knowledge() {
                    lane.observed = barrier.observed.clone();
                    if let Some((scope, clock)) = &fenced {
                        lane.fenced[..=*scope as usize].fill(clock.clone());
                    }
                }
            }
            resume(warp, &barrier, program);
        }
        barrier.times.clear();
        self.barriers[number].times = barrier.times;
    }
}

fn resume(warp: &mut Warp, barrier: &Barrier, program: &Program) {
    for path in &mut warp.paths {
        if let Op::Barrier(op) = &program.code[path.pc as usize].op
            && let Some(reduction) = &op.reduction
        {
            let bits = match reduction.vote {
                Vote::All => u32::from(barrier.ayes == barrier.voters),
                Vote::Any => u32::from(barrier.ayes != 0),
                _ => barrier.ayes,
            };
            let to = &mut warp.storage.registers[(path.frame().registers + reduction.to) as usize];
            to.marks.clear(path.mask);
            each(path.mask)
                .for_each(|lane| to.put(lane, Datum { bits: bits.into(), ..barrier.marks }));
        }
        (path.pc, path.state) = (path.pc + 1, State::Ready);
    }
}
