//! The operations of both languages, read from their tables.

use std::sync::LazyLock;

use archsweep_model::{Capability, Release};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{
    cuda,
    kernel::{Class, Language, Operand},
    ptx,
};

/// A GPU and a toolkit, or the oldest of each that an operation needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level {
    /// Such as 90.
    pub(crate) architecture: u32,
    /// Of PTX, such as 78.
    pub(crate) version: u32,
}

impl Level {
    pub fn new(capability: Capability, toolkit: Release) -> Self {
        let version = match u32::from(toolkit.major) {
            ..=10 => 63,
            major => (major - 4) * 10 + u32::from(toolkit.minor).min(9),
        };
        Self { architecture: capability.number(), version }
    }

    /// The release that brought its version of PTX, unless that is no later than CUDA 10.2's.
    pub(crate) fn toolkit(self) -> Option<Release> {
        (self.version > 65)
            .then(|| Release::new((self.version / 10 + 4) as u8, (self.version % 10) as u8))
    }

    pub(crate) fn has(self, needs: Self) -> bool {
        self.architecture >= needs.architecture && self.version >= needs.version
    }
}

/// Which operands a source takes, and which are worth trying.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Any,
    Register,
    /// A number of bits.
    Amount,
    /// What a value is compared with.
    Bound,
    /// Four nibbles that choose bytes.
    Selector,
    /// A constant of eight bits.
    Table,
    /// A constant other than zero.
    Divisor,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Source {
    pub class: Class,
    pub role: Role,
}

impl Source {
    pub fn takes_registers(self) -> bool {
        !matches!(self.role, Role::Table | Role::Divisor)
    }

    pub fn takes_constants(self) -> bool {
        self.role != Role::Register && self.class.has_constants()
    }

    pub fn takes(self, operand: Operand) -> bool {
        match (operand, self.role) {
            (Operand::Register(it), _) => it.0 == self.class && self.takes_registers(),
            (Operand::Constant(0), Role::Divisor) | (Operand::Constant(256..), Role::Table) => {
                false
            }
            (Operand::Constant(bits), _) => self.takes_constants() && bits <= self.class.mask(),
        }
    }
}

/// From three sources and the thread's number. `None` where C++ leaves the result undefined.
pub(crate) type Evaluate = fn([u64; 4]) -> Option<u64>;

/// A line of a table.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    /// What an optimiser may take it for. Kernels are grouped by this.
    pub kind: &'static str,
    /// How often it is chosen, among those that give its class.
    pub weight: u32,
    /// The letter of the result's class, a colon, and a letter for each source: a class, in upper
    /// case where only a register will do; `s`, `m` or `t` for an amount, a selector or a table; and
    /// `k` or `n` for a bound or a divisor, of the class of the source before it.
    pub signature: &'static str,
    /// `$0` is the result and `$1` the first source. `<a|b>` makes one operation of each.
    pub text: &'static str,
    pub needs: Level,
    /// Whether all threads of the warp must come to it.
    pub is_collective: bool,
    pub evaluate: Option<Evaluate>,
}

pub(crate) const fn row(
    kind: &'static str,
    weight: u32,
    signature: &'static str,
    text: &'static str,
) -> Row {
    let needs = Level { architecture: 0, version: 0 };
    Row { kind, weight, signature, text, needs, is_collective: false, evaluate: None }
}

impl Row {
    pub const fn since(self, architecture: u32, version: u32) -> Self {
        Self { needs: Level { architecture, version }, ..self }
    }

    pub const fn collective(self) -> Self {
        Self { is_collective: true, ..self }
    }
}

pub(crate) struct Operation {
    pub language: Language,
    pub row: Row,
    /// Its place among the operations of its row, and how many those are.
    pub variant: (usize, usize),
    pub text: String,
    pub to: Class,
    pub from: Vec<Source>,
}

/// An operation by its place in the tables, where simpler ones come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Op(pub u16);

pub(crate) const MOVE: &str = "mov";

static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let ptx = ptx::rows().map(|it| (Language::Ptx, it));
    let rows = ptx.chain(cuda::rows().into_iter().map(|it| (Language::Cuda, it)));
    let operations = rows.flat_map(|(language, row)| {
        let texts =
            if language == Language::Ptx { expand(row.text) } else { vec![row.text.into()] };
        let ((to, from), count) = (read_signature(row.signature), texts.len());
        texts.into_iter().enumerate().map(move |(place, text)| Operation {
            language,
            row,
            variant: (place, count),
            text,
            to,
            from: from.clone(),
        })
    });
    operations.collect()
});

impl Op {
    pub fn all(language: Language) -> impl Iterator<Item = Self> {
        (0..OPERATIONS.len() as u16).map(Self).filter(move |it| it.language == language)
    }

    /// Every class that a language has can be moved.
    pub fn mov(language: Language, class: Class) -> Self {
        let mut all = Self::all(language);
        all.find(|it| it.is_move() && it.to == class).expect("the tables have a move of each class")
    }

    pub fn is_move(self) -> bool {
        self.row.kind == MOVE
    }
}

impl std::ops::Deref for Op {
    type Target = Operation;

    fn deref(&self) -> &Operation {
        &OPERATIONS[usize::from(self.0)]
    }
}

/// By signature and text, which outlast changes of the tables.
impl Serialize for Op {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.row.signature, &self.text).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Op {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (signature, text) = <(String, String)>::deserialize(deserializer)?;
        let place =
            OPERATIONS.iter().position(|it| it.row.signature == signature && it.text == text);
        let unknown = || D::Error::custom(format!("this release has no operation {text:?}"));
        place.map(|it| Self(it as u16)).ok_or_else(unknown)
    }
}

/// Equal groups in one text take the same choice.
fn expand(text: &str) -> Vec<String> {
    let Some((start, end)) = text.find('<').zip(text.find('>')) else { return vec![text.into()] };
    let choices = text[start + 1..end].split('|');
    choices.flat_map(|it| expand(&text.replace(&text[start..=end], it))).collect()
}

fn read_signature(signature: &str) -> (Class, Vec<Source>) {
    let class = |letter: char| {
        let class = Class::ALL.into_iter().find(|it| it.letter() == letter.to_ascii_lowercase());
        class.expect("the tables name only classes")
    };
    let mut letters = signature.chars().filter(|it| *it != ':');
    let to = letters.next().map_or(Class::Word, class);
    let mut before = to;
    let source = |letter| {
        let (class, role) = match letter {
            's' => (Class::Word, Role::Amount),
            'm' => (Class::Word, Role::Selector),
            't' => (Class::Word, Role::Table),
            'k' => (before, Role::Bound),
            'n' => (before, Role::Divisor),
            'A'..='Z' => (class(letter), Role::Register),
            _ => (class(letter), Role::Any),
        };
        before = class;
        Source { class, role }
    };
    (to, letters.map(source).collect())
}
