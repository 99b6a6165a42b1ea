//! A generated kernel: a tree of statements over registers, which one warp runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::operation::Op;

/// The threads that run a kernel.
pub const LANES: usize = 32;

/// One value for each thread.
pub(crate) type Column = [u64; LANES];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Ptx,
    Cuda,
}

/// The type of a register. Floats never turn into integers bit for bit, so that no result depends
/// on which NaN an operation gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Class {
    Flag,
    Short,
    Word,
    Long,
    Half,
    Halves,
    Single,
    Double,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Register(pub Class, pub u16);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Operand {
    Register(Register),
    Constant(u64),
}

/// How a loop counts. Its trips are a constant, or the low two bits of a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Counting {
    /// From zero to the trips.
    Up,
    /// To zero, with the test and the step before the body.
    Down,
    /// To zero, with the step and the test after the body, which so runs at least once.
    DownAfter,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Statement {
    Compute {
        op: Op,
        to: Register,
        from: Vec<Operand>,
    },
    /// Values that the compiler cannot see.
    Load {
        to: Register,
        values: Arc<Column>,
    },
    /// Each has an output of its own.
    Store(Register),
    If {
        condition: Register,
        when: bool,
        /// Whether PTX guards each instruction in place of a branch, where the blocks allow that.
        is_guard: bool,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Loop {
        counter: Register,
        trips: Operand,
        counting: Counting,
        body: Vec<Statement>,
    },
    /// Leaves the innermost loop if the flag is set.
    Break(Register),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Kernel {
    pub(crate) language: Language,
    /// The oldest architecture that its PTX is written for, such as 75.
    pub(crate) floor: u32,
    pub(crate) body: Vec<Statement>,
}

impl Class {
    pub const ALL: [Self; 8] = {
        use Class::*;
        [Flag, Short, Word, Long, Half, Halves, Single, Double]
    };

    pub fn bits(self) -> u32 {
        match self {
            Self::Flag => 1,
            Self::Short | Self::Half => 16,
            Self::Word | Self::Halves | Self::Single => 32,
            Self::Long | Self::Double => 64,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn has_constants(self) -> bool {
        !matches!(self, Self::Flag | Self::Half | Self::Halves)
    }

    pub fn is_nan(self, bits: u64) -> bool {
        let is_half_nan = |bits: u64| bits & 0x7fff > 0x7c00;
        match self {
            Self::Half => is_half_nan(bits),
            Self::Halves => is_half_nan(bits) || is_half_nan(bits >> 16),
            Self::Single => f32::from_bits(bits as u32).is_nan(),
            Self::Double => f64::from_bits(bits).is_nan(),
            Self::Flag | Self::Short | Self::Word | Self::Long => false,
        }
    }

    /// In signatures, and in the names of registers.
    pub fn letter(self) -> char {
        ['p', 'h', 'r', 'd', 'e', 'x', 'f', 'g'][self as usize]
    }
}

impl Operand {
    pub fn register(self) -> Option<Register> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}

impl Statement {
    pub fn written(&self) -> Option<Register> {
        match *self {
            Self::Compute { to, .. } | Self::Load { to, .. } => Some(to),
            Self::Loop { counter, .. } => Some(counter),
            Self::Store(_) | Self::If { .. } | Self::Break(_) => None,
        }
    }

    /// What it reads itself, apart from the statements within it.
    pub fn read(&self) -> impl Iterator<Item = Register> {
        let (operands, own): (&[Operand], _) = match self {
            Self::Compute { from, .. } => (from, None),
            Self::Loop { trips, .. } => (std::slice::from_ref(trips), None),
            Self::Store(it) | Self::Break(it) | Self::If { condition: it, .. } => (&[], Some(*it)),
            Self::Load { .. } => (&[], None),
        };
        operands.iter().filter_map(|it| it.register()).chain(own)
    }

    pub fn blocks(&self) -> [&[Statement]; 2] {
        match self {
            Self::If { then, otherwise, .. } => [then, otherwise],
            Self::Loop { body, .. } => [body, &[]],
            _ => [&[], &[]],
        }
    }
}

impl Kernel {
    pub fn language(&self) -> Language {
        self.language
    }

    /// All of them, in the order in which they are written. Edits name one by its place here.
    pub(crate) fn statements(&self) -> Vec<&Statement> {
        fn collect<'a>(block: &'a [Statement], all: &mut Vec<&'a Statement>) {
            for statement in block {
                all.push(statement);
                statement.blocks().into_iter().for_each(|it| collect(it, all));
            }
        }
        let mut all = Vec::with_capacity(2 * self.body.len());
        collect(&self.body, &mut all);
        all
    }

    /// The register of each output, in their order.
    pub(crate) fn stores(&self) -> Vec<Register> {
        let stored = |it: &Statement| if let Statement::Store(it) = it { Some(*it) } else { None };
        self.statements().into_iter().filter_map(stored).collect()
    }

    /// As one line of JSON, which baselines hold.
    pub fn to_stored(&self) -> String {
        serde_json::to_string(self).expect("a kernel has no map")
    }

    pub fn from_stored(text: &str) -> Result<Self, String> {
        let kernel: Self = serde_json::from_str(text).map_err(|it| it.to_string())?;
        if kernel.is_valid() { Ok(kernel) } else { Err("it is not a valid kernel".to_owned()) }
    }
}
