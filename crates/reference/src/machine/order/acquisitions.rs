//! Which of the other blocks' writes a block's plain loads are sure to see.
//!
//! Reading a flag tells a thread that those writes have been made, but its multiprocessor may still
//! hold older copies, until a fence or an acquiring read. That serves each thread of the block that
//! comes after it, so acquisitions are numbered, and the number travels in the threads' clocks.

use std::collections::VecDeque;

use super::{Clock, Knowledge, Stamp, knows, thread_key};
use crate::{alu::LANES, machine::masks::each};

/// A thread that is further behind is credited with the oldest that is kept.
const MOST_KEPT: usize = 64;

#[derive(Default)]
pub struct Acquisitions {
    /// All that the block had acquired at each, the latest first.
    clocks: VecDeque<Clock>,
    count: u32,
}

fn key(block: u32) -> u64 {
    thread_key(block, 2046)
}

impl Acquisitions {
    /// These lanes acquire all that they have observed.
    pub fn add(&mut self, block: u32, lanes: &mut [Knowledge; LANES], mask: u32) {
        let mut all = self.clocks.front().cloned().unwrap_or_default();
        each(mask).for_each(|lane| all.join(&lanes[lane].observed));
        if all.is_empty() {
            return;
        }
        if !self.clocks.front().is_some_and(|it| it.is(&all)) {
            self.count = self.count.saturating_add(1);
            self.clocks.truncate(MOST_KEPT - 1);
            self.clocks.push_front(all);
        }
        // Lanes that shared a clock go on sharing one, which keeps barriers quick.
        let (mut before, mut after) = (None::<Clock>, Clock::default());
        for lane in each(mask) {
            let observed = &mut lanes[lane].observed;
            if !before.as_ref().is_some_and(|it| it.is(observed)) {
                (before, after) = (Some(observed.clone()), observed.clone());
                after.advance(key(block), self.count);
            }
            *observed = after.clone();
        }
    }

    /// Whether a thread of this block comes after an acquisition of this write.
    pub fn cover(&self, block: u32, thread: &Knowledge, write: Stamp) -> bool {
        let number = thread.observed.get(key(block));
        let clock = self.clocks.get(self.count.saturating_sub(number) as usize);
        number != 0 && clock.or(self.clocks.back()).is_some_and(|it| knows(it, write))
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}
