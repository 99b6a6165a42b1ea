//! The counter that a cooperative launch has for the barrier of its grid.
//!
//! One thread of each block adds to it, and polls until its top bit flips. Nothing else of the value
//! is used, so it has no marks and no history. Only a flip hands on what the arrivals released: a
//! block learns nothing from those that happened to arrive before it.

use super::{Step, Then, access::mix};
use crate::machine::{
    address,
    code::{Access, Op, Scope},
    marks::{Datum, Flags},
    masks::each,
    order::Clock,
    report::Halt,
};

/// It follows the workspace's size.
const COUNTER: u64 = address::WORKSPACE + 4;

#[derive(Default)]
pub struct Workspace {
    /// Whether a block has arrived, so that none can finish unless all run.
    pub is_used: bool,
    counter: u32,
    phases: u32,
    arriving: Clock,
    completed: Clock,
}

impl Workspace {
    fn arrive(&mut self, counter: u32, released: &Clock) {
        self.arriving.join(released);
        if (self.counter ^ counter) >> 31 == 1 {
            self.phases = self.phases.saturating_add(1);
            self.completed = self.arriving.summarise(self.phases);
        }
        (self.counter, self.is_used) = (counter, true);
    }
}

impl Step<'_, '_> {
    #[cold]
    pub(super) fn is_in_workspace(&mut self, access: &Access, mask: u32) -> bool {
        self.prepare(0, &access.base);
        let base = self.value(0, access.base).lanes[mask.trailing_zeros() as usize];
        let address = address::generic(access.space, base.wrapping_add_signed(access.offset));
        address >> 32 == address::WORKSPACE >> 32
    }

    #[cold]
    pub(super) fn use_workspace(&mut self, op: &Op, mask: u32) -> Result<Then, Halt> {
        let refusal = |step: &Self| step.unsupported("on the workspace of a cooperative launch");
        let (access, to, atomic) = match op {
            Op::Load(access, to) => (access, to, None),
            Op::Atomic(access, it) if it.name == "add.u32" => (access, &it.to, Some(it)),
            _ => return Err(refusal(self)),
        };
        let (addresses, _) = self.addresses(access, mask, Flags::MAX);
        let is_counter = each(mask).all(|it| addresses[it] == COUNTER);
        let (Some(scope), &[to], 4, true) = (access.strong, &**to, access.bytes, is_counter) else {
            return Err(refusal(self));
        };
        let terms = atomic.map(|it| self.deciding(it.from[0], mask, "a barrier"));
        if access.releases {
            self.fence(scope, mask);
        }
        to.into_iter().for_each(|it| self.register_mut(it).marks.clear(mask));
        for lane in each(mask) {
            let workspace = &mut self.machine.workspace;
            let (old, own) = (workspace.counter, &mut self.warp.order.knowledge()[lane]);
            match &terms {
                Some(terms) if terms[lane] as u32 != 0 => {
                    let counter = old.wrapping_add(terms[lane] as u32);
                    workspace.arrive(counter, &own.fenced[Scope::Device as usize]);
                    self.machine.progressed = true;
                }
                _ => own.observed.join(&workspace.completed),
            }
            to.into_iter().for_each(|it| self.register_mut(it).put(lane, Datum::plain(old.into())));
        }
        if access.acquires {
            self.acquire(scope, mask);
        }
        Ok(self.polled(mix(COUNTER, self.machine.workspace.counter.into())))
    }
}
