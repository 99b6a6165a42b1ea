//! The operands of an instruction, and the values of a warp.

/// The threads of a warp.
pub const LANES: usize = 32;

/// The most sources that an operation has.
pub const MAX_SOURCES: usize = 4;

/// The most destinations that an operation has.
pub const MAX_DESTINATIONS: usize = 4;

/// One register of a warp. A predicate is zero or one.
pub type Lanes = [u64; LANES];

/// How an operand is written. The first operand holds the destinations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape<'a> {
    /// A register, an immediate, or the sink `_`.
    Scalar,
    /// `!p`. The operation does the negation.
    Not,
    /// `p|q`.
    Pair,
    /// `{a, b}`, with its length.
    Vector(usize),
    /// An operand of a video instruction with a selector, such as `b0` for `%r1.b0`.
    Selected(&'a str),
}

/// An instruction or form that is not implemented, by its mnemonic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported(pub String);
