//! Device memory at the addresses that a launch names.
#![allow(unsafe_code)]

use std::ops::Range;

use archsweep_launcher::{Area, Failure, Layout, Slot};
use archsweep_model::Status;
use cudarc::driver::sys::{
    CUmemAccess_flags, CUmemAccessDesc, CUmemAllocationProp, CUmemAllocationType, CUmemLocation,
    CUmemLocationType,
};

use crate::{
    driver::{Code, Driver, STREAM},
    failure, memory,
};

/// The driver ignores the address of a reservation that is not in multiples of this.
const RESERVED: u64 = 32 << 20;
/// A multiple of every GPU's granularity of mappings.
const MAPPED: u64 = 2 << 20;

/// Gives all of it back when dropped.
pub(super) struct Fixed {
    driver: &'static Driver,
    reserved: Vec<Range<u64>>,
    mapped: Vec<Range<u64>>,
}

impl Fixed {
    pub fn new(driver: &'static Driver, layout: &Layout) -> Result<Self, Failure> {
        let mut fixed = Self { driver, reserved: Vec::new(), mapped: Vec::new() };
        for range in covering(layout, RESERVED) {
            let (mut given, bytes) = (0, range.end - range.start);
            // SAFETY: writes one address.
            let code = unsafe {
                (driver.cuMemAddressReserve)(&mut given, bytes as usize, 0, range.start, 0)
            };
            fixed.reserved.extend(code.check().is_ok().then_some(given..given + bytes));
            if fixed.reserved.last() != Some(&range) {
                let reason =
                    format!("this GPU cannot give the addresses {range:#x?} to the launch");
                // Its own mappings may be in the way, and the next worker's lie elsewhere.
                return Err(Failure { spent: true, ..Failure::new(Status::NotRun, reason) });
            }
        }
        for range in covering(layout, MAPPED) {
            let refused =
                |code| failure::refused(code, format!("no memory for {range:#x?}: {code}"));
            fixed.map(range.clone()).map_err(refused)?;
        }
        Ok(fixed)
    }

    fn map(&mut self, range: Range<u64>) -> Result<(), Code> {
        let (driver, bytes) = (self.driver, (range.end - range.start) as usize);
        let (mut device, mut handle) = (0, 0);
        // SAFETY: each pointer is to one value of the type in cuda.h, for which zeros are valid. The
        // range is reserved, and its mapping keeps the memory alive once the handle is released.
        unsafe {
            (driver.cuCtxGetDevice)(&mut device).check()?;
            let type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            let location = CUmemLocation { type_, id: device };
            let type_ = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            let properties = CUmemAllocationProp { type_, location, ..std::mem::zeroed() };
            (driver.cuMemCreate)(&mut handle, bytes, &properties, 0).check()?;
            let mapped = (driver.cuMemMap)(range.start, bytes, 0, handle, 0).check();
            self.mapped.extend(mapped.is_ok().then_some(range.clone()));
            (driver.cuMemRelease)(handle).check().and(mapped)?;
            let flags = CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
            (driver.cuMemSetAccess)(range.start, bytes, &CUmemAccessDesc { location, flags }, 1)
                .check()?;
            // A stray read then gives the same in every run.
            (driver.cuMemsetD8Async)(range.start, 0, bytes, STREAM).check()
        }
    }
}

impl Drop for Fixed {
    fn drop(&mut self) {
        let driver = self.driver;
        for (ranges, end) in
            [(&self.mapped, driver.cuMemUnmap), (&self.reserved, driver.cuMemAddressFree)]
        {
            for range in ranges {
                let _ = memory::synchronize(driver);
                // SAFETY: nothing uses the range any more. This fails only in a context that is lost.
                let _ = unsafe { end(range.start, (range.end - range.start) as usize) };
            }
        }
    }
}

/// The fewest ranges in multiples of `unit` that hold the regions with addresses, and their guard bands.
fn covering(layout: &Layout, unit: u64) -> Vec<Range<u64>> {
    let spans = layout.slots.iter().map(Slot::whole).filter(|it| it.area == Area::Fixed);
    let mut ranges =
        Vec::from_iter(spans.map(|it| it.offset / unit * unit..it.end().next_multiple_of(unit)));
    ranges.sort_by_key(|it| it.start);
    ranges.dedup_by(|next, kept| {
        (next.start <= kept.end).then(|| kept.end = kept.end.max(next.end)).is_some()
    });
    ranges
}
