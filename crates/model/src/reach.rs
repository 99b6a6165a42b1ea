//! How far the hazards of a reference run reach, which says whether they can explain a difference.

use std::collections::BTreeMap;

use crate::{HazardKind, word_enum};

/// The bytes of one output, as rising ranges from a start to an end.
pub type Spans = Vec<[u64; 2]>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reach {
    /// For each kind that was followed to its end, the outputs that it can alter, by name. A kind
    /// that is not here may alter anything, as one that decides a branch does.
    pub followed: BTreeMap<HazardKind, BTreeMap<String, Spans>>,
    /// The outputs in which two threads wrote one element with nothing to order them.
    pub written_twice: BTreeMap<String, Writers>,
}

word_enum! {
    /// How far apart two threads are.
    Writers {
        OneBlock = "one_block",
        TwoBlocks = "two_blocks",
    }
}

impl Reach {
    /// `None` if hazards of this kind may alter any byte of the output.
    pub fn spans(&self, kind: HazardKind, output: &str) -> Option<&[[u64; 2]]> {
        Some(self.followed.get(&kind)?.get(output).map_or(&[], Vec::as_slice))
    }
}
