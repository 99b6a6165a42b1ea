//! Hashes ranges of device memory where they lie. The hashes wait on the device until they are read.

use crate::{
    driver::{Result, cuda},
    memory::Memory,
};

const PTX: &str = concat!(include_str!("digest.ptx"), "\0");
/// Each has the three words that `digest.ptx` describes.
pub const SLOTS: usize = 1 << 16;
const SLOT_BYTES: usize = 24;
/// With less than one pointer in so many bytes, a range is hashed as it is. Two neighbours in a long
/// array of indices look like an address, and like none in the next run.
const SPARSEST: u64 = 64 << 10;
const RANGES_IN_A_LAUNCH: usize = 16;
const THREADS: u64 = 256;
const BYTES_FOR_A_BLOCK: u64 = 16 << 10;
const MOST_BLOCKS: u64 = 1024;

pub struct Digester {
    pub context: u64,
    function: u64,
    slots: u64,
    /// That of the range in each slot that is in use.
    pub lengths: Vec<u64>,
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
        cuda!(cuMemAlloc_v2(&raw mut slots, SLOT_BYTES * SLOTS))?;
        cuda!(cuMemsetD8_v2(slots, 0, SLOT_BYTES * SLOTS))?;
        cuda!(cuCtxSynchronize())?;
        Ok(Self {
            context,
            function,
            slots,
            lengths: Vec::new(),
            table: (0, 0),
            listed: Vec::new(),
        })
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
        let first = self.lengths.len();
        let lowest = self.listed.first().map_or(u64::MAX, |it| it[0]);
        let span = self.listed.last().map_or(0, |it| it[1] - lowest);
        for some in ranges.chunks(RANGES_IN_A_LAUNCH) {
            let mut job = [0; 5 + 2 * RANGES_IN_A_LAUNCH];
            let slot = self.slots + (SLOT_BYTES * self.lengths.len()) as u64;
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
            self.lengths.extend(some.iter().map(|it| it[1]));
        }
        Ok(first)
    }

    /// Waits for the device, and gives the hash and the number of pointers of each range. Marks the
    /// allocations that something points to.
    pub fn read(&mut self, memory: &mut Memory) -> Result<Vec<[u64; 2]>> {
        let lengths = std::mem::take(&mut self.lengths);
        let mut slots = vec![[0_u64; 3]; lengths.len()];
        cuda!(cuCtxSynchronize())?;
        cuda!(cuMemcpyDtoH_v2(slots.as_mut_ptr(), self.slots, SLOT_BYTES * slots.len()))?;
        cuda!(cuMemsetD8_v2(self.slots, 0, SLOT_BYTES * slots.len()))?;
        if slots.iter().any(|it| it[1] != 0) {
            cuda!(cuMemcpyDtoH_v2(self.listed.as_mut_ptr(), self.table.0, 24 * self.listed.len()))?;
            for [start, ..] in self.listed.iter().filter(|it| it[2] != 0) {
                memory.all.entry(*start).and_modify(|it| it.is_pointed_to = true);
            }
        }
        let of_range = |([hash, pointers, gain], length): ([u64; 3], u64)| {
            [if pointers * SPARSEST >= length { hash.wrapping_add(gain) } else { hash }, pointers]
        };
        cuda!(cuCtxSynchronize()).map(|()| slots.into_iter().zip(lengths).map(of_range).collect())
    }
}
