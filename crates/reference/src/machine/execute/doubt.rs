//! What becomes of a thread whose course a GPU need not share, in a run that is to judge one.

use std::rc::Rc;

use super::{Step, access::Spot};
use crate::machine::{
    flow,
    judge::Trust,
    marks::{DOUBTS, Flags, Mark, Marks},
    warp::Detour,
};

impl Step<'_, '_> {
    /// These lanes may do anything from here on.
    #[cold]
    pub(super) fn lose(&mut self, lanes: u32) {
        if let Some(judging) = self.machine.judging.as_mut().filter(|_| lanes != 0) {
            judging.lost.entry(self.machine.cluster.index).or_default()[self.warp.index] |= lanes;
        }
    }

    /// The guard of this instruction has marks. Lanes in which it is open go the executor's way.
    #[cold]
    pub(super) fn doubt_guard(&mut self, guard: &Marks) {
        // A detour covers all the branches within it.
        let away = self.warp.detours.iter().fold(0, |all, it| all | it.lanes);
        let (lanes, pc) = (guard.lanes_with(DOUBTS) & self.path.mask & !away, self.path.pc);
        let Some(judging) = self.machine.judging.as_mut().filter(|_| lanes != 0) else { return };
        let find = || flow::detour(&self.machine.program.code, pc as usize).map(Rc::new);
        match judging.detours.entry(pc).or_insert_with(find).clone() {
            Some(choice) => self.warp.detours.push(Detour { lanes, choice }),
            None => self.lose(lanes),
        }
    }

    /// Where the ways of an open branch meet, all that either writes becomes unbounded.
    #[cold]
    pub(super) fn end_detours(&mut self) {
        let warp = &mut *self.warp;
        for detour in warp.detours.iter_mut().filter(|it| it.choice.join == self.path.pc) {
            let lanes = detour.lanes & self.path.mask;
            detour.lanes &= !lanes;
            for &register in &detour.choice.written {
                let value = &mut warp.storage.registers[self.base + register as usize];
                value.marks.raise(Mark::Approximate.flag(), 0, lanes);
                value.shadows.iter_mut().for_each(|it| it.loosen(lanes));
            }
        }
        warp.detours.retain(|it| it.lanes != 0);
    }

    /// The marks of a strong read that a thread which did not run, or not like this, may overtake.
    #[cold]
    pub(super) fn distrust(&mut self, spot: &Spot) -> Flags {
        let Some(judging) = &mut self.machine.judging else { return 0 };
        let needed = if spot.is_global() { Trust::Device } else { Trust::Block };
        if judging.trust < needed {
            return self.machine.watch.opens(Mark::Contended, self.path.pc);
        }
        judging.trusted = judging.trusted.max(needed);
        0
    }
}
