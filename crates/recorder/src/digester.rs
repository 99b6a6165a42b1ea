//! Hashes ranges of device memory where they lie. The hashes wait on the device until they are read.

use crate::{
    driver::{Result, cuda},
    memory::Memory,
};

const PTX: &str = concat!(include_str!("digest.ptx"), "\0");
/// Each has a hash, and a mark for a range that holds pointers.
pub const SLOTS: usize = 1 << 16;
const RANGES_IN_A_LAUNCH: usize = 16;
const THREADS: u64 = 256;
const BYTES_FOR_A_BLOCK: u64 = 16 << 10;
const MOST_BLOCKS: u64 = 1024;

pub struct Digester {
    pub context: u64,
    function: u64,
    slots: u64,
    pub used: usize,
    /// The device's list of allocations, and how many it has room for.
    table: (u64, usize),
    /// The start, end and mark of each.
    listed: Vec<[u64; 3]>,
}

impl Digester {
    /// In the current context, which is this one.
    pub fn load(context: u64) -> Result<Self> {
        let (mut module, mut function, mut slots) = (0_u64, 0_u64, 0_u64);
        cuda!(cuModuleLoadData(&raw mut module, PTX.as_ptr()))?;
        cuda!(cuModuleGetFunction(&raw mut function, module, c"digest".as_ptr()))?;
        cuda!(cuMemAlloc_v2(&raw mut slots, 16 * SLOTS))?;
        cuda!(cuMemsetD8_v2(slots, 0, 16 * SLOTS))?;
        cuda!(cuCtxSynchronize())?;
        Ok(Self { context, function, slots, used: 0, table: (0, 0), listed: Vec::new() })
    }

    /// Of memory that ends with the context.
    pub fn address(&self) -> u64 {
        self.slots
    }

    /// Tells the device which words are pointers. No hash may be waiting.
    pub fn list(&mut self, memory: &Memory) -> Result<()> {
        self.listed = memory.all.iter().map(|(&start, it)| [start, start + it.bytes, 0]).collect();
        if self.listed.len() > self.table.1 {
            cuda!(cuMemFree_v2(self.table.0))?;
            self.table.1 = 1024.max(2 * self.listed.len());
            cuda!(cuMemAlloc_v2(&raw mut self.table.0, 24 * self.table.1))?;
        }
        if !self.listed.is_empty() {
            cuda!(cuMemcpyHtoD_v2(self.table.0, self.listed.as_ptr(), 24 * self.listed.len()))?;
        }
        cuda!(cuCtxSynchronize())
    }

    /// Queues the hashing of each address and length. Gives the first of their slots.
    pub fn queue(&mut self, ranges: &[[u64; 2]], stream: u64) -> Result<usize> {
        let first = self.used;
        let lowest = self.listed.first().map_or(u64::MAX, |it| it[0]);
        let span = self.listed.last().map_or(0, |it| it[1] - lowest);
        for some in ranges.chunks(RANGES_IN_A_LAUNCH) {
            let mut job = [0; 5 + 2 * RANGES_IN_A_LAUNCH];
            let slot = self.slots + 16 * self.used as u64;
            job[..5].copy_from_slice(&[self.table.0, self.listed.len() as u64, lowest, span, slot]);
            job[5..][..2 * some.len()].copy_from_slice(some.as_flattened());
            let longest = some.iter().map(|it| it[1]).max().unwrap_or(0);
            let blocks = longest.div_ceil(BYTES_FOR_A_BLOCK).clamp(1, MOST_BLOCKS);
            let (parameters, rows) = ([job.as_ptr()], some.len());
            cuda!(cuLaunchKernel(
                self.function,
                blocks,
                rows,
                1,
                THREADS,
                1,
                1,
                0,
                stream,
                parameters.as_ptr(),
                0
            ))?;
            self.used += rows;
        }
        Ok(first)
    }

    /// Waits for the device, and gives each slot. Marks the allocations that something points to.
    pub fn read(&mut self, memory: &mut Memory) -> Result<Vec<[u64; 2]>> {
        let mut slots = vec![[0; 2]; std::mem::take(&mut self.used)];
        if slots.is_empty() {
            return Ok(slots);
        }
        cuda!(cuCtxSynchronize())?;
        cuda!(cuMemcpyDtoH_v2(slots.as_mut_ptr(), self.slots, 16 * slots.len()))?;
        cuda!(cuMemsetD8_v2(self.slots, 0, 16 * slots.len()))?;
        if slots.iter().any(|it| it[1] != 0) {
            cuda!(cuMemcpyDtoH_v2(self.listed.as_mut_ptr(), self.table.0, 24 * self.listed.len()))?;
            for [start, ..] in self.listed.iter().filter(|it| it[2] != 0) {
                memory.all.entry(*start).and_modify(|it| it.is_pointed_to = true);
            }
        }
        cuda!(cuCtxSynchronize()).map(|()| slots)
    }
}
