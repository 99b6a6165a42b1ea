//! Guards, branches and barriers.

use super::{Step, Then};
use crate::machine::{
    block::BARRIERS,
    code::{Barrier, Op, Register, Source},
    marks::{Flags, Mark},
    masks::{each, select},
    report::Halt,
    warp::{Path, State},
};

impl Step<'_, '_> {
    /// For a guard that has marks and holds in `mask`. Says what follows, if that settles the instruction.
    #[inline(never)]
    pub(super) fn weigh_guard(&mut self, op: &Op, guard: Register, mask: u32) -> Option<Then> {
        let marks = self.register(guard).marks;
        if let Op::Compute(compute) = op {
            self.compute_guarded(compute, mask, &marks);
            return Some(Then::Next);
        }
        if marks[Mark::Unknown] & self.path.mask != 0 && self.choose_blindly(&marks) {
            return Some(Then::Choose);
        }
        let first = self.stamp(0);
        self.machine.watch.decides(&marks, self.path.mask, Flags::MAX, first, "a branch");
        if self.machine.judging.is_some() {
            self.doubt_guard(&marks);
        }
        if marks[Mark::Tentative] & self.path.mask != 0 {
            self.note_test(&marks, mask);
        }
        None
    }

    /// Sends the lanes outside `mask` on to the next instruction.
    #[inline(always)]
    pub(super) fn narrow(&mut self, mask: u32) {
        if mask != self.path.mask {
            let (rest, pc) = (self.path.mask & !mask, self.path.pc + 1);
            self.warp.park_part(&self.path, rest, pc);
            self.path.mask = mask;
        }
    }

    pub(super) fn switch(
        &mut self,
        index: Source,
        targets: &[u32],
        mask: u32,
    ) -> Result<Then, Halt> {
        self.narrow(mask);
        let indices = self.deciding(index, mask, "a branch");
        for lane in each(mask) {
            let Some(&pc) = targets.get(indices[lane] as u32 as usize) else {
                return Err(self.trap(1 << lane, "branched past the end of a table"));
            };
            self.warp.park(Path { mask: 1 << lane, pc, ..self.path.clone() });
        }
        self.path.mask = 0;
        Ok(Then::Choose)
    }

    pub(super) fn barrier(&mut self, barrier: &Barrier, mask: u32) -> Result<Then, Halt> {
        self.narrow(mask);
        let mut uniform =
            |source| self.decider(source, mask, "a barrier")[mask.trailing_zeros() as usize] as u32;
        let number = uniform(barrier.number) as usize;
        let warps = barrier.threads.map(|it| uniform(it).div_ceil(32)).filter(|&it| it != 0);
        if number >= BARRIERS {
            return Err(self.trap(mask, &format!("named barrier {number}")));
        }
        if let Some(reduction) = &barrier.reduction {
            self.gather(0, reduction.predicate, mask);
            let predicate = &self.machine.operands[0];
            let (voters, ayes, marks) = &mut self.warp.votes;
            *voters |= mask;
            *ayes |= select(mask, |lane| (predicate.lanes[lane] & 1 == 1) != reduction.negated);
            let present = predicate.marks.flags(mask);
            each(mask).for_each(|lane| marks.depend_on(predicate.get(lane, present)));
        }
        self.path.state = State::Barrier { number, warps, waits: barrier.waits };
        Ok(Then::Choose)
    }
}
