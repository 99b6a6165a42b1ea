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

#[derive(Default)]
pub struct Volatile {
    pub overtaken: Overtaken,
    /// What an earlier run of the same launch found to be overtaken.
    pub foreseen: Overtaken,
    /// By global address.
    pub losers: HashMap<u64, Loser>,
    /// The origins of values that won over a loser.
    pub wins: HashSet<Origin>,
}
