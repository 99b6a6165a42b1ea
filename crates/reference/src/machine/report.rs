//! What came of a launch.

use std::ops::Range;

pub use archsweep_model::{Hazard, HazardKind, Lack, Openness, SourceLine};

use super::reach::Tracer;

/// Why nothing ran.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// `module` counts from 0, in the order given to `link`.
    #[error("PTX line {line}: {message}")]
    Syntax { module: usize, line: u32, message: String },
    #[error("{0}")]
    Link(String),
    /// A GPU would refuse this launch too.
    #[error("{0}")]
    Launch(String),
    /// A GPU might run it, but it is past one of the machine's own limits.
    #[error("{0}")]
    Limit(String),
}

#[derive(Debug, Clone)]
pub struct Report {
    pub end: End,
    /// One for each of `Launch::buffers`, in that order.
    pub buffers: Vec<Contents>,
    /// In the order first seen, one for each kind and instruction.
    pub hazards: Vec<Hazard>,
    /// What left the outputs open, one for each kind. Empty if they are exact.
    pub open: Vec<Opening>,
    /// Summed over the threads.
    pub instructions: u64,
    pub(super) tracer: Tracer,
    /// `None` unless a sample left something out.
    pub sampled: Option<Sampled>,
    /// Whether the search for races had no room for some accesses, and so does not rule one out.
    pub has_forgotten: bool,
}

/// How many of a launch's blocks ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sampled {
    pub blocks: u64,
    pub finished: u64,
    /// Those that began, and had used their share of work before their end.
    pub abandoned: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    /// Every thread ended, or a sample did. Bad accesses were skipped, and are among the hazards.
    Finished,
    /// A thread came to this instruction, which the machine does not model.
    Unsupported(String),
    /// `trap`, a failed assertion, a call through a bad pointer or a stack overflow.
    Trap(String),
    /// The threads that are left wait at barriers that cannot complete, as a hazard says.
    Stuck,
    /// The callback said so.
    Stopped,
}

/// A buffer after the launch.
#[derive(Debug, Clone)]
pub struct Contents {
    pub bytes: Vec<u8>,
    /// A bit for each byte that the kernel wrote, if the buffer began uninitialised.
    pub(super) written: Option<Vec<u8>>,
}

impl Contents {
    /// Whether the buffer began uninitialised and the kernel wrote none of these bytes.
    pub fn is_unwritten(&self, mut range: Range<usize>) -> bool {
        self.written.as_ref().is_some_and(|bits| {
            range.all(|at| bits.get(at / 8).is_some_and(|byte| byte >> (at % 8) & 1 == 0))
        })
    }
}

/// The first executed instruction that left the result open in this way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Opening {
    pub kind: Openness,
    pub instruction: String,
    pub line: Option<SourceLine>,
}

/// Why a launch ends before its threads do.
pub(super) enum Halt {
    End(End),
    Limit(String),
}
