//! How far the hazards of a reference run reach, which says whether they can explain a difference.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::hazard::HazardKind;

/// The bytes of one output, as rising ranges from a start to an end.
pub type Spans = Vec<[u64; 2]>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reach {
    /// For each kind that was followed to its end, the outputs that it can alter, by name. A kind
    /// that is not here may alter anything, as one that decides a branch does.
    pub followed: BTreeMap<HazardKind, BTreeMap<String, Spans>>,
    /// The outputs in which two threads wrote one element with nothing to order them.
    pub written_twice: BTreeMap<String, Writers>,
}

/// How far apart two threads are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writers {
    OneBlock,
    TwoBlocks,
}

impl Reach {
    /// `None` if hazards of this kind may alter any byte of the output.
    pub fn spans(&self, kind: HazardKind, output: &str) -> Option<&[[u64; 2]]> {
        Some(self.followed.get(&kind)?.get(output).map_or(&[], Vec::as_slice))
    }
}
