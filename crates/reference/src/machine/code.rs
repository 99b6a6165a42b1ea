//! The decoded form of a program, in which no name is left to look up.

use std::sync::Arc;

use archsweep_ptx::Directive;

use super::{
    marks::Mark,
    units::{MatrixOp, TextureOp},
};
use crate::{alu, envelope::Rule};

/// Counts from the start of the function's registers.
pub type Register = u32;

#[derive(Debug)]
pub struct Instruction {
    pub op: Op,
    /// The predicate, and whether it is negated.
    pub guard: Option<(Register, bool)>,
    /// Of two paths, the one whose instruction has the lower rank runs first.
    pub rank: u32,
    pub mnemonic: Arc<str>,
    /// An index into the program's files, and a line.
    pub source: Option<(u32, u32)>,
}

#[derive(Debug)]
pub enum Op {
    Compute(Compute),
    /// `cvta`, to the generic space or from it.
    Convert {
        to: Register,
        from: Source,
        space: Space,
        to_generic: bool,
    },
    IsSpace {
        to: Register,
        from: Source,
        space: Space,
    },
    Rank(Box<Rank>),
    ActiveMask(Register),
    Load(Access, Box<[Option<Register>]>),
    Store(Access, Box<[Source]>),
    Atomic(Access, Box<Atomic>),
    Copy(Box<AsyncCopy>),
    CommitCopies,
    /// Waits until at most this many groups of copies are pending.
    AwaitCopies {
        pending: u64,
        commits: bool,
    },
    Transfer(Box<Transfer>),
    CommitTransfers,
    AwaitTransfers {
        pending: u64,
        only_reads: bool,
    },
    Fence {
        scope: Scope,
        acquires: bool,
        releases: bool,
    },
    Branch(u32),
    Switch(Source, Box<[u32]>),
    /// Clears the room of a call's parameter, which an earlier call may have used.
    Declare {
        offset: u32,
        bytes: u32,
    },
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Sleep,
    Nothing,
    Barrier(Box<Barrier>),
    ClusterArrive {
        releases: bool,
    },
    ClusterWait,
    Gate(Access, Box<Gate>),
    Collective(Box<Collective>),
    Matrix(Box<MatrixOp>),
    Texture(Box<TextureOp>),
    Unsupported(String),
}

impl Op {
    #[inline]
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Load(access, _) | Self::Store(access, _) | Self::Atomic(access, _) => {
                Some(access)
            }
            Self::Transfer(it) => Some(&it.to),
            _ => None,
        }
    }

    #[inline]
    pub fn atomic(&self) -> Option<&Atomic> {
        match self {
            Self::Atomic(_, atomic) => Some(atomic),
            Self::Transfer(it) => it.atomic.as_ref(),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Register(Register),
    Constant(u64),
    /// The address of a variable or a function.
    Pointer(u64),
    /// The local address of this offset in the current frame.
    Frame(u32),
    Special(Special),
}

#[derive(Clone, Copy, Debug)]
pub enum Special {
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    Cluster(u8),
    Clusters(u8),
    BlockInCluster(u8),
    ClusterSize(u8),
    Rank,
    Ranks,
    HasClusters,
    /// The address of a cooperative launch's workspace, shifted right by this much.
    Workspace(u8),
    Lane,
    Warp,
    /// Whether the mask has the lanes below, the lane itself, and those above.
    LaneMask([bool; 3]),
    DynamicSharedBytes,
    /// Shifted right by this much.
    Clock(u8),
    /// The machine's choice, where a GPU makes its own.
    Chosen(Mark, u32),
}

#[derive(Debug)]
pub struct Compute {
    pub operation: Arc<alu::Operation>,
    pub role: Role,
    pub rule: Rule,
    /// For a cast of a float, how many bits of the integer are used. PTX has no narrow casts.
    pub cast_bits: Option<u8>,
    /// Its one target, if it is no approximation and no cast, and all its sources are plain.
    pub plain_target: Option<Register>,
    pub to: Box<[Option<Register>]>,
    pub from: Box<[Source]>,
}

/// What an operation makes of a pointer, and whether one operand can hide the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Move,
    Add,
    MultiplyAdd,
    Subtract,
    Equality,
    Ordering,
    And,
    Or,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Const,
    Param,
    Shared,
    /// The shared memory of any block of the cluster.
    Cluster,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Block,
    Cluster,
    Device,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Block, Self::Cluster, Self::Device];
}

/// `mapa`, or without a target `getctarank`.
#[derive(Debug)]
pub struct Rank {
    pub space: Space,
    pub to: Register,
    pub address: Source,
    pub target: Option<Source>,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub base: Source,
    pub offset: i64,
    /// The bytes of one element, and of all.
    pub element: u8,
    pub bytes: u8,
    pub signed: bool,
    /// The threads with which it may meet without a race. Plain accesses have none.
    pub strong: Option<Scope>,
    pub volatile: bool,
    pub acquires: bool,
    pub releases: bool,
    /// Whether a comparison reads the result or a copy of it, as it does a flag.
    pub tested: bool,
    /// Whether it is strong and tested, in a loop that does nothing else.
    pub polls: bool,
    /// Whether it is a plain load that decides whether such a loop is needed.
    pub peeks: bool,
    /// Whether it is a plain store that may set a flag. It is strong only towards those two.
    pub sets_flag: bool,
}

impl Access {
    /// For an instruction that finds its addresses itself.
    pub const fn plain(space: Space, element: u8, bytes: u8) -> Self {
        Self {
            space,
            base: Source::Constant(0),
            offset: 0,
            element,
            bytes,
            signed: false,
            strong: None,
            volatile: false,
            acquires: false,
            releases: false,
            tested: false,
            polls: false,
            peeks: false,
            sets_flag: false,
        }
    }

    /// Whether this load is volatile, and of no flag.
    pub fn is_volatile_data(&self) -> bool {
        self.volatile && !self.tested
    }
}

#[derive(Debug)]
pub struct Atomic {
    pub operation: alu::Atomic,
    /// The operation and its type.
    pub name: String,
    pub compares: bool,
    /// Whether it is a compare-and-swap or an exchange, as takes a lock.
    pub swaps: bool,
    /// Whether correct code peeks at the location with a plain load first.
    pub follows_a_peek: bool,
    /// One for each element, and none where nothing reads the result.
    pub to: Box<[Option<Register>]>,
    pub from: Box<[Source]>,
}

/// `cp.async`
#[derive(Debug)]
pub struct AsyncCopy {
    pub to: Access,
    pub from: Access,
    /// How many bytes to read, the rest being zero; or a predicate that says to read none.
    pub length: Source,
    pub length_is_predicate: bool,
}

/// A bulk copy, `st.async` or `red.async`.
#[derive(Debug)]
pub struct Transfer {
    /// Of one piece.
    pub to: Access,
    pub from: Payload,
    /// How it combines with what is there, if it reduces.
    pub atomic: Option<Atomic>,
    /// The `mbarrier` that counts its bytes. Without one it joins a bulk group.
    pub gate: Option<Access>,
    /// For a multicast, a bit for each block.
    pub ranks: Option<Source>,
}

#[derive(Debug)]
pub enum Payload {
    Memory { from: Access, length: Source },
    Values(Box<[Source]>),
}

/// Where a parameter or a result is kept.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Value(Source),
    Memory { offset: u32, bytes: u32 },
}

#[derive(Debug)]
pub struct Call {
    pub target: Source,
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

#[derive(Debug)]
pub struct Barrier {
    pub number: Source,
    pub threads: Option<Source>,
    pub waits: bool,
    pub reduction: Option<Reduction>,
}

/// An operation on an `mbarrier`.
#[derive(Debug)]
pub struct Gate {
    pub action: GateAction,
    pub to: Option<Register>,
    /// A count of threads or bytes, or the phase that is asked about.
    pub argument: Source,
    /// For a test in a loop that only waits, the registers that the length of the wait shows in.
    pub retries: Option<Box<[Register]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateAction {
    Initialise,
    Invalidate,
    Arrive {
        leaves: bool,
        /// Whether the argument is the bytes to expect.
        expects: bool,
    },
    /// `expect_tx` and `complete_tx`.
    Bytes {
        have_come: bool,
    },
    /// The thread's copies arrive, and may count as a thread.
    Copies {
        counts: bool,
    },
    Test,
}

#[derive(Debug)]
pub struct Reduction {
    pub vote: Vote,
    pub to: Register,
    pub predicate: Source,
    pub negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

/// An instruction for which the lanes of a warp meet.
#[derive(Debug)]
pub struct Collective {
    pub kind: Meeting,
    pub to: [Option<Register>; 2],
    pub from: Vec<Source>,
    pub negated: bool,
    /// The forms without `.sync` take whichever lanes are there.
    pub members: Option<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    Sync,
    Shuffle(Shuffle),
    Vote(Vote),
    Match {
        all: bool,
        wide: bool,
    },
    Reduce {
        fold: Fold,
        signed: bool,
    },
    Elect,
    /// Only gathers the warp, which then runs the instruction.
    Matrix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

#[derive(Debug, Default)]
pub struct Function {
    pub name: String,
    /// None if no module defines it.
    pub start: Option<u32>,
    pub is_kernel: bool,
    /// Whether it was built with `-G`, and so branches as its source does.
    pub is_debug: bool,
    pub registers: u32,
    /// A frame holds the local variables and then the parameters, its own and those of its calls.
    pub frame_bytes: u32,
    /// How much of the frame a pointer may reach.
    pub local_bytes: u32,
    /// A kernel's lie in the launch's parameters, not in a frame.
    pub parameters: Vec<Slot>,
    pub results: Vec<Slot>,
    pub directives: Vec<Directive>,
}

#[derive(Debug, Default)]
pub struct Variable {
    pub name: String,
    pub bytes: u64,
    pub constant: bool,
    pub initial: Vec<Initial>,
    /// See `address::skew`.
    pub skew: u64,
}

#[derive(Debug)]
pub struct Initial {
    pub offset: u64,
    pub bytes: u8,
    pub bits: u64,
    pub is_pointer: bool,
}
