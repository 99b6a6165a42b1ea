//! The values of sources, special registers among them.

use super::Step;
use crate::{
    alu::Lanes,
    machine::{
        address,
        code::{Register, Source, Special},
        marks::{Flags, Mark, Marks, Value},
    },
    vector::widest,
};

/// Nanoseconds and cycles for each instruction of a warp. Timed waits end the sooner for it.
const CLOCK_RATE: u64 = 64;

impl Step<'_, '_> {
    #[inline]
    pub(super) fn register(&self, register: Register) -> &Value {
        &self.warp.storage.registers[self.base + register as usize]
    }

    #[inline]
    pub(super) fn register_mut(&mut self, register: Register) -> &mut Value {
        &mut self.warp.storage.registers[self.base + register as usize]
    }

    /// Puts the value of a source in the machine's operand `slot`, unless it is a register.
    #[inline(always)]
    pub(super) fn prepare(&mut self, slot: usize, source: &Source) {
        let pointer = Mark::Pointer.flag();
        let (bits, flags) = match *source {
            Source::Register(_) => return,
            Source::Constant(bits) => (bits, 0),
            // Only shared variables have addresses of 32 bits.
            Source::Pointer(address) if address >> 32 == 0 => {
                (address + address::shift(self.block.windows.start), pointer)
            }
            Source::Pointer(address) => (address, pointer),
            Source::Frame(offset) => {
                let start = address::window(self.path.frames.len() - 1) as u32;
                (start.wrapping_add(offset).into(), pointer)
            }
            Source::Special(ref special) => return self.prepare_special(slot, special),
        };
        self.machine.operands[slot].fill(bits, flags);
    }

    /// A source that has been prepared.
    #[inline(always)]
    pub(super) fn value(&self, slot: usize, source: Source) -> &Value {
        match source {
            Source::Register(register) => self.register(register),
            _ => &self.machine.operands[slot],
        }
    }

    /// Puts the value of any source in the operand `slot`.
    #[inline(always)]
    pub(super) fn gather(&mut self, slot: usize, source: Source, mask: u32) {
        self.prepare(slot, &source);
        if let Source::Register(register) = source {
            let value = &self.warp.storage.registers[self.base + register as usize];
            // Or an earlier instruction's hazard would be taken for the origin of this one's.
            self.machine.operands[slot].marks.clear(u32::MAX);
            self.machine.operands[slot].copy(value, mask);
        }
    }

    /// The value of a source on which the course of the threads depends.
    #[inline(always)]
    pub(super) fn decider(&mut self, source: Source, mask: u32, what: &str) -> &Lanes {
        self.prepare(0, &source);
        let marks = &self.value(0, source).marks;
        if marks.any() & mask != 0 {
            let marks = *marks;
            self.decides(&marks, mask, Flags::MAX, what);
        }
        &self.value(0, source).lanes
    }

    /// A copy of the same.
    pub(super) fn deciding(&mut self, source: Source, mask: u32, what: &str) -> Lanes {
        *self.decider(source, mask, what)
    }

    #[inline(never)]
    fn prepare_special(&mut self, slot: usize, special: &Special) {
        widest(
            #[inline(always)]
            || self.special(slot, *special),
        );
    }

    #[inline(always)]
    fn special(&mut self, slot: usize, special: Special) {
        let (launch, machine) = (self.machine.launch, &mut *self.machine);
        let layout = machine.layout;
        let all = |value: u32| [u64::from(value); 32];
        let (lanes, mark) = match special {
            Special::Thread(axis) => (machine.threads[self.warp.index][usize::from(axis)], None),
            Special::BlockSize(axis) => (all(launch.block[usize::from(axis)]), None),
            Special::Block(axis) => (all(self.block.coordinates[usize::from(axis)]), None),
            Special::GridSize(axis) => (all(launch.grid[usize::from(axis)]), None),
            Special::Cluster(axis) => (all(machine.cluster.coordinates[usize::from(axis)]), None),
            Special::Clusters(axis) => (all(layout.clusters[usize::from(axis)]), None),
            Special::BlockInCluster(axis) => {
                (all(layout.inner(self.block.rank)[usize::from(axis)]), None)
            }
            Special::ClusterSize(axis) => (all(layout.size[usize::from(axis)]), None),
            Special::Rank => (all(self.block.rank as u32), None),
            Special::Ranks => (all(layout.ranks as u32), None),
            Special::HasClusters => (all(layout.is_explicit.into()), None),
            Special::Workspace(shift) => {
                (all(u32::from(launch.cooperative) * (address::WORKSPACE >> shift) as u32), None)
            }
            Special::Lane => (std::array::from_fn(|lane| lane as u64), None),
            Special::LaneMask(parts) => {
                let mask = |lane: usize| {
                    let own = 1_u32 << lane;
                    let masks = [own - 1, own, !(own | (own - 1))];
                    masks.into_iter().zip(parts).map(|(it, on)| u64::from(it) * u64::from(on)).sum()
                };
                (std::array::from_fn(mask), None)
            }
            Special::DynamicSharedBytes => (all(launch.shared_bytes), None),
            Special::Warp => (all(self.warp.index as u32), Some(Mark::Placement)),
            Special::Clock(shift) => {
                ([(machine.work * CLOCK_RATE) >> shift; 32], Some(Mark::Clock))
            }
            Special::Chosen(mark, value) => (all(value), Some(mark)),
        };
        let marks = mark.map_or_else(Marks::default, |mark| {
            machine.watch.opens(mark, self.path.pc);
            Marks::of(mark, u32::MAX)
        });
        machine.operands[slot].write(&lanes, &marks, u32::MAX);
    }
}
