//! Times a cell's launches by events, and works out its occupancy.
//!
//! A figure that the driver will not give is left out, and fails no cell.
#![allow(unsafe_code)]

use std::ptr;

use cudarc::driver::sys::CUevent;

use crate::driver::{Code, Driver, STREAM};

const WARP: u32 = 32;

/// Lives as long as its context, which frees the events.
pub(super) struct Meter {
    driver: &'static Driver,
    events: [CUevent; 2],
    /// On one multiprocessor.
    most_threads: u32,
    /// Launches that are still to pass untimed.
    warm_ups: u32,
    is_timing: bool,
    least_ns: Option<u64>,
}

impl Meter {
    pub fn new(driver: &'static Driver, most_threads: u32) -> Result<Self, Code> {
        let mut events = [ptr::null_mut(); 2];
        for event in &mut events {
            // SAFETY: writes one handle.
            unsafe { (driver.cuEventCreate)(event, 0) }.check()?;
        }
        Ok(Self { driver, events, most_threads, warm_ups: 0, is_timing: false, least_ns: None })
    }

    /// Starts a cell. The first half of its launches warm the caches, and cost no events.
    pub fn begin(&mut self, launches: u32) {
        self.warm_ups = launches.div_ceil(2).min(launches.saturating_sub(1));
        (self.is_timing, self.least_ns) = (false, None);
    }

    pub fn around<E>(&mut self, queue: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        if self.warm_ups > 0 {
            self.warm_ups -= 1;
            return queue();
        }
        let has_started = self.record(0);
        queue()?;
        self.is_timing = has_started && self.record(1);
        Ok(())
    }

    fn record(&self, event: usize) -> bool {
        // SAFETY: the event belongs to this thread's context.
        unsafe { (self.driver.cuEventRecord)(self.events[event], STREAM) }.check().is_ok()
    }

    /// To be called once the queue is empty.
    pub fn read(&mut self) {
        if !std::mem::take(&mut self.is_timing) {
            return;
        }
        let (mut ms, [start, end]) = (0f32, self.events);
        // SAFETY: both events were recorded, and the call writes one float.
        if unsafe { (self.driver.cuEventElapsedTime)(&mut ms, start, end) }.check().is_ok() {
            let ns = (f64::from(ms) * 1e6).round() as u64;
            self.least_ns = Some(self.least_ns.map_or(ns, |least| least.min(ns)));
        }
    }

    /// The cell's fastest launch, since noise only adds time.
    pub fn least_ns(&self) -> Option<u64> {
        self.least_ns
    }

    /// The percentage of a multiprocessor's warps that so many blocks of this size fill.
    pub fn occupancy(&self, blocks: u32, threads: u32) -> Option<u32> {
        (blocks * threads.next_multiple_of(WARP) * 100).checked_div(self.most_threads)
    }
}
