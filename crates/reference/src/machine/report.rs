//! What came of a launch.

use std::ops::Range;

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hazard {
    pub kind: HazardKind,
    /// The first occurrence, with its threads and address.
    pub text: String,
    pub line: Option<SourceLine>,
    /// Occurrences, summed over the threads.
    pub count: u64,
    pub lacks: Option<Lack>,
}

/// Why a flag, ticket or lock between two racing threads does not order them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    /// A fence after the flag is read or the lock is taken.
    Acquire,
    /// A fence before the flag is set or the lock is given back.
    Release,
    /// Atomics whose scope has both threads.
    Scope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HazardKind {
    Race,
    Uninitialised,
    OutOfBounds,
    Misaligned,
    StuckBarrier,
    WarpMask,
    DivergentBarrier,
    SameValueRace,
    WideShift,
    DivisionByZero,
    FloatToInteger,
}

impl HazardKind {
    /// The others are notes: correct code has them too.
    pub fn is_finding(self) -> bool {
        !matches!(
            self,
            Self::SameValueRace | Self::WideShift | Self::DivisionByZero | Self::FloatToInteger
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

/// The first executed instruction that left the result open in this way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Opening {
    pub kind: Openness,
    pub instruction: String,
    pub line: Option<SourceLine>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Openness {
    /// An instruction whose result the specification only bounds, or leaves to the machine.
    Approximate,
    /// An unrounded product fed an unrounded sum, so `ptxas` may fuse them.
    Fusable,
    FloatAtomic,
    /// The result depends on the order in which threads reached one location.
    ContendedAtomic,
    ActiveMask,
    /// `%smid` and the like.
    Placement,
    Clock,
    Address,
}

/// Why a launch ends before its threads do.
pub(super) enum Halt {
    End(End),
    Limit(String),
}
