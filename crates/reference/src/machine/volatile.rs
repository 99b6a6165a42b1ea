//! What a launch keeps in order to judge volatile accesses, which race only if their order shows.

use std::collections::{HashMap, HashSet};

use super::{
    code::{Instruction, Op},
    marks::Origin,
    order::Stamp,
};

/// The most loads, and the most locations, that are kept.
pub const MOST_KEPT: usize = 1 << 18;

/// Loads of volatile data with their addresses, and the unordered store that came after each.
pub type Overtaken = HashMap<(Stamp, u64), Stamp>;

/// Whether this code can overtake a load of volatile data.
pub fn may_overtake(code: &[Instruction]) -> bool {
    code.iter().any(|it| matches!(&it.op, Op::Load(access, _) if access.is_volatile_data()))
        && code.iter().any(|it| matches!(&it.op, Op::Store(access, _) if access.volatile))
}

/// A store that was overwritten, but might as well have come last.
#[derive(Clone, Copy)]
pub struct Loser {
    pub stamp: Stamp,
    /// A digest of what it stored.
    pub value: u64,
}

/// When a block last used atomic or volatile accesses in each way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Signals {
    /// It wrote. Each such write has a time of its own.
    pub sent: u32,
    /// The time of its last barrier before that.
    pub settled: u32,
    /// It tested a value that it had read.
    pub tested: Option<u32>,
    /// It loaded from global memory, or polled there. An atomic's result alone is a ticket, and no flag.
    pub has_looked: bool,
    /// It tested a value in a loop that only waits.
    pub polled: Option<u32>,
    /// It did so at a branch that has gone both ways, as the test for the last ticket has.
    pub chose: Option<u32>,
}

#[derive(Default)]
pub struct Volatile {
    /// By block, as of the end of its last turn.
    pub signals: HashMap<u32, Signals>,
    /// For each branch on an atomic or volatile value, whether lanes have taken it, and passed it.
    pub branches: HashMap<u32, [bool; 2]>,
    /// The global addresses whose value a load has tested. `None` if no load is of volatile data.
    pub flags: Option<HashSet<u64>>,
    pub overtaken: Overtaken,
    /// What an earlier run of the same launch found to be overtaken.
    pub foreseen: Overtaken,
    /// By global address.
    pub losers: HashMap<u64, Loser>,
    /// The origins of values that won over a loser.
    pub wins: HashSet<Origin>,
}

impl Volatile {
    pub fn new(code: &[Instruction]) -> Self {
        Self { flags: may_overtake(code).then(HashSet::new), ..Self::default() }
    }

    pub fn note_flag(&mut self, address: u64) {
        if let Some(flags) = self.flags.as_mut().filter(|it| it.len() < MOST_KEPT) {
            flags.insert(address);
        }
    }

    pub fn may_be_flag(&self, address: u64) -> bool {
        self.flags.as_ref().is_none_or(|it| it.len() == MOST_KEPT || it.contains(&address))
    }

    pub fn is_full(&self) -> bool {
        let flags = self.flags.as_ref().map_or(0, |it| it.len());
        [self.overtaken.len(), self.losers.len(), flags].contains(&MOST_KEPT)
    }
}
