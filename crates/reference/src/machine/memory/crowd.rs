//! The accesses to a page beyond the two that each cell holds for a kind.
//!
//! Those two find every race if only whole warps and whole blocks meet. A fence, or a meeting of
//! some threads, can order both of them and leave a third out.

use crate::machine::{
    code::{Instruction, Op, Scope, Source},
    order::Stamp,
};

/// Within which scope this code can order some threads and not others.
pub fn partial_order(code: &[Instruction]) -> Option<Scope> {
    let is_whole = |mask| matches!(mask, Some(Source::Constant(it)) if it as u32 == u32::MAX);
    let scopes = code.iter().filter_map(|instruction| match &instruction.op {
        &Op::Fence { scope, releases, .. } => releases.then_some(scope),
        Op::ClusterWait | Op::Transfer(_) => Some(Scope::Cluster),
        Op::Gate(..) => Some(Scope::Block),
        Op::Barrier(barrier) => barrier.threads.map(|_| Scope::Block),
        Op::Collective(it) => (!is_whole(it.members)).then_some(Scope::Block),
        // Not an order, but a store must find every load of volatile data that it overtakes.
        Op::Load(access, _) if access.is_volatile_data() => Some(Scope::Block),
        op => op.access().filter(|it| it.releases).and_then(|it| it.strong),
    });
    scopes.max()
}

/// The accesses of one kind, by cell and oldest first.
#[derive(Default)]
pub struct Crowds {
    cells: Vec<Vec<Stamp>>,
    /// Whether some access found no room.
    pub has_forgotten: bool,
}

impl Crowds {
    /// Forgets the latest accesses, for as long as they are `covered` by a newer one.
    pub fn shrink(&mut self, cell: usize, covered: impl Fn(Stamp) -> bool) {
        if let Some(crowd) = self.cells.get_mut(cell) {
            while crowd.pop_if(|it| covered(*it)).is_some() {}
        }
    }

    /// Does nothing if that needs more than `room` bytes. Returns the bytes allocated.
    pub fn add(&mut self, (cell, cells): (usize, usize), stamp: Stamp, room: usize) -> usize {
        let mut grown = 0;
        if self.cells.is_empty() {
            grown = cells * size_of::<Vec<Stamp>>();
            if grown > room {
                self.has_forgotten = true;
                return 0;
            }
            self.cells.resize(cells, Vec::new());
        }
        let crowd = &mut self.cells[cell];
        if crowd.len() == crowd.capacity() {
            let more = crowd.len().max(4);
            if grown + more * size_of::<Stamp>() > room {
                self.has_forgotten = true;
                return grown;
            }
            crowd.reserve_exact(more);
            grown += more * size_of::<Stamp>();
        }
        crowd.push(stamp);
        grown
    }

    /// Each access is given once, so that many reads after many atomics take linear time.
    pub fn take(&mut self, cell: usize) -> impl Iterator<Item = Stamp> {
        self.cells.get_mut(cell).into_iter().flat_map(|it| it.drain(..))
    }

    /// Takes them only if all are `covered`, and says whether they were.
    #[inline]
    pub fn take_covered(&mut self, cell: usize, covered: impl Fn(Stamp) -> bool) -> bool {
        let Some(crowd) = self.cells.get_mut(cell) else { return true };
        let are_covered = crowd.iter().all(|&it| covered(it));
        if are_covered {
            crowd.clear();
        }
        are_covered
    }

    /// Splits each cell. If that needs more than `room` bytes, all are forgotten instead.
    pub fn refine(&mut self, parts: usize, room: usize) -> usize {
        let bytes: usize = self.cells.iter().map(|it| size_of_val(it) + size_of_val(&it[..])).sum();
        let grown = bytes * (parts - 1);
        self.has_forgotten |= grown > room;
        let cells = if grown > room { 0 } else { self.cells.len() * parts };
        self.cells = (0..cells).map(|cell| self.cells[cell / parts].clone()).collect();
        if cells == 0 { 0 } else { grown }
    }
}
