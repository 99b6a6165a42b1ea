//! An instruction being decoded. A family takes each modifier that it honours; any left over, or
//! operands that do not fit, make the instruction unsupported.

use super::{Operation, Shape, Type, format::Float, types::Int};

pub(super) struct Form<'a> {
    pub opcode: &'a str,
    modifiers: Vec<&'a str>,
    /// The destination first. A family that handles a special shape flattens it to scalars.
    operands: Vec<Shape<'a>>,
    destinations: usize,
}

impl<'a> Form<'a> {
    pub fn new(parts: &[&'a str], operands: &[Shape<'a>]) -> Option<Self> {
        let (opcode, modifiers) = parts.split_first()?;
        let (modifiers, operands) = (modifiers.to_vec(), operands.to_vec());
        Some(Self { opcode, modifiers, operands, destinations: 1 })
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub fn names_float(&self) -> bool {
        self.modifiers.iter().any(|name| Float::named(name).is_some())
    }

    /// Takes the first modifier that `read` understands.
    pub fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let index = self.modifiers.iter().position(|name| read(name).is_some())?;
        read(self.modifiers.remove(index))
    }

    pub fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        let index = self.modifiers.iter().position(|name| names.contains(name))?;
        Some(self.modifiers.remove(index))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    /// Takes the first integer type, which must be among `names`.
    pub fn int(&mut self, names: &[&str]) -> Option<Int> {
        let name = self.take(|name| Int::named(name).map(|_| name))?;
        Int::named(name).filter(|_| names.contains(&name))
    }

    /// Takes the first integer or floating-point type.
    pub fn number(&mut self) -> Option<Number> {
        self.take(|name| {
            Int::named(name).map(Number::Int).or(Float::named(name).map(Number::Float))
        })
    }

    pub fn source_count(&self) -> usize {
        self.operands.len().saturating_sub(self.destinations)
    }

    /// Accepts `p|q` as the destination.
    pub fn pair(&mut self) -> bool {
        let found = self.operands.first() == Some(&Shape::Pair);
        if found {
            self.flatten(0, 2);
        }
        found
    }

    /// Accepts a vector of one, two or four as this operand, and gives its length.
    pub fn vector(&mut self, operand: usize) -> Option<u32> {
        let &Shape::Vector(length @ (1 | 2 | 4)) = self.operands.get(operand)? else { return None };
        self.flatten(operand, length);
        Some(length as u32)
    }

    /// Accepts a selector on this operand.
    pub fn selector(&mut self, operand: usize) -> Option<&'a str> {
        let &Shape::Selected(selector) = self.operands.get(operand)? else { return None };
        self.flatten(operand, 1);
        Some(selector)
    }

    fn flatten(&mut self, operand: usize, length: usize) {
        self.operands.splice(operand..=operand, vec![Shape::Scalar; length]);
        if operand == 0 {
            self.destinations = length;
        }
    }

    pub fn all_taken(&self) -> bool {
        self.modifiers.is_empty()
    }

    pub fn finish(self, mut operation: Operation) -> Option<Operation> {
        let (destinations, sources) = self.operands.split_at_checked(self.destinations)?;
        let fits = self.all_taken()
            && destinations.iter().all(|&shape| shape == Shape::Scalar)
            && destinations.len() + usize::from(operation.writes_carry)
                == operation.destinations.len()
            && sources.len() + usize::from(operation.reads_carry) == operation.sources.len();
        if !fits {
            return None;
        }
        for (index, shape) in sources.iter().enumerate() {
            match (shape, operation.sources[index]) {
                (Shape::Scalar, _) => {}
                (Shape::Not, Type::Pred) => operation = operation.negating(index),
                _ => return None,
            }
        }
        Some(operation)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Int(Int),
    Float(Float),
}

impl Number {
    pub fn ty(self) -> Type {
        match self {
            Self::Int(int) => int.ty,
            Self::Float(float) => float.ty(),
        }
    }
}

pub(super) const ARITHMETIC_TYPES: &[&str] = &["s16", "u16", "s32", "u32", "s64", "u64"];
pub(super) const LONG_TYPES: &[&str] = &["s32", "u32", "s64", "u64"];
pub(super) const WORD_TYPES: &[&str] = &["s32", "u32"];
pub(super) const BIT_TYPES: &[&str] = &["b16", "b32", "b64"];
