//! What a run shows about a kernel besides its outputs.

use std::fmt;

use crate::{Cause, word_enum};

word_enum! {
    HazardKind {
        Race = "race",
        /// A value that nothing wrote reached an output, an address or a branch.
        Uninitialised = "uninitialised",
        OutOfBounds = "out_of_bounds",
        Misaligned = "misaligned",
        /// A barrier that can never complete.
        StuckBarrier = "stuck_barrier",
        /// The mask of a shuffle or vote leaves out a caller, or names a lane that never comes.
        WarpMask = "warp_mask",
        /// Before compute capability 7.0, the lanes of a warp came to a barrier or shuffle apart.
        DivergentBarrier = "divergent_barrier",
        /// Racing writes of one value.
        SameValueRace = "same_value_race",
        /// A shift past the width, whose result is used.
        WideShift = "wide_shift",
        /// An integer division by zero, whose result is used.
        DivisionByZero = "division_by_zero",
        /// A float cast to an integer type that cannot hold it, whose result is used.
        FloatToInteger = "float_to_integer",
    }
}

impl HazardKind {
    /// `None` for what correct code does too, which is a note. The others are findings even when
    /// all cells agree.
    pub fn cause(self) -> Option<Cause> {
        use HazardKind::*;
        match self {
            Race => Some(Cause::Race),
            Uninitialised => Some(Cause::Uninitialised),
            OutOfBounds => Some(Cause::OutOfBounds),
            Misaligned | StuckBarrier | WarpMask | DivergentBarrier => {
                Some(Cause::UndefinedBehaviour)
            }
            SameValueRace | WideShift | DivisionByZero | FloatToInteger => None,
        }
    }

    pub fn is_finding(self) -> bool {
        self.cause().is_some()
    }
}

/// What the reference executor or a sanitizer saw at one place in a kernel.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hazard {
    pub kind: HazardKind,
    /// The first time that it happened: thread, address and buffer.
    pub text: String,
    pub line: Option<SourceLine>,
    /// How often it happened.
    pub count: u64,
    /// For a race between threads that do signal to each other, why that orders nothing.
    pub lacks: Option<Lack>,
    /// Of the first bad access, in a launch whose memory lies where a program had it.
    pub address: Option<u64>,
}

impl Hazard {
    /// One that happened once, at no known line.
    pub fn new(kind: HazardKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), line: None, count: 1, lacks: None, address: None }
    }
}

word_enum! {
    /// What a flag, ticket or lock needs in order to hand data over.
    Lack {
        /// A fence after the flag is read or the lock is taken.
        Acquire = "acquire",
        /// A fence before the flag is set or the lock is given back.
        Release = "release",
        /// Atomics whose scope has both threads.
        Scope = "scope",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Such as `a.cu:3, 7 and b.h:2`. Past `most` they are counted.
pub fn list_lines(lines: &[SourceLine], most: usize) -> String {
    let before = [None].into_iter().chain(lines.iter().map(|it| Some(&it.file)));
    let short = |(it, before): (&SourceLine, Option<&String>)| match before == Some(&it.file) {
        true => it.line.to_string(),
        false => it.to_string(),
    };
    crate::words::list(lines.iter().zip(before).map(short), most)
}

word_enum! {
    /// Why PTX allows a run more than one result.
    Openness {
        Approximate = "approximate",
        /// A multiplication and an addition that the back end may fuse.
        Fusable = "fusable",
        FloatAtomic = "float_atomic",
        /// The used result of an atomic on which threads contend.
        ContendedAtomic = "contended_atomic",
        ActiveMask = "active_mask",
        /// Where a thread runs, such as `%smid`.
        Placement = "placement",
        Clock = "clock",
        /// An address that was stored.
        Address = "address",
    }
}
