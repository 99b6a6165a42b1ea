//! Copies of large inputs, kept on the device from one launch at fixed addresses to the next.
#![allow(unsafe_code)]

use std::collections::HashMap;

use archsweep_model::Digest;

use crate::{
    driver::{Code, Driver, STREAM},
    memory::{self, Allocation},
};

/// They leave at least half of the device's memory free.
pub(super) struct Copies {
    driver: &'static Driver,
    /// By their digests and lengths.
    all: HashMap<(Digest, u64), Allocation>,
}

impl Copies {
    pub fn new(driver: &'static Driver) -> Self {
        Self { driver, all: HashMap::new() }
    }

    /// Whether there were any.
    pub fn free(&mut self) -> bool {
        self.all.drain().count() > 0
    }

    pub fn keep(&mut self, address: u64, len: u64, digest: Digest) -> Result<(), Code> {
        let driver = self.driver;
        let has_room = || memory::room(driver).map(|(free, total)| free >= total / 2 + len);
        self.all.remove(&(digest, len));
        if !(has_room()? || self.free() && has_room()?) {
            return Ok(());
        }
        let Ok(copy) = Allocation::new(driver, len) else { return Ok(()) };
        self.queue(copy.address, address, len)?;
        self.all.insert((digest, len), copy);
        Ok(())
    }

    pub fn recall(&self, address: u64, len: u64, digest: Digest) -> Result<bool, Code> {
        let Some(copy) = self.all.get(&(digest, len)) else { return Ok(false) };
        self.queue(address, copy.address, len).map(|()| true)
    }

    fn queue(&self, to: u64, from: u64, len: u64) -> Result<(), Code> {
        // SAFETY: touches device memory only, and freeing that waits for the copy.
        unsafe { (self.driver.cuMemcpyDtoDAsync_v2)(to, from, len as usize, STREAM) }.check()
    }
}
