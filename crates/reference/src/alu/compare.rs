//! `setp` and `set`.

use super::{
    Operation, Type,
    form::{Form, Number},
    format::{DOUBLE, Format},
    operation::Values,
    types::pack,
};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// A comparison, as the set of orderings for which it holds.
#[derive(Clone, Copy)]
pub(super) struct Relation(u8);

impl Relation {
    /// One of the six that every number has.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self(match name {
            "eq" => EQUAL,
            "ne" => LESS | GREATER,
            "lt" => LESS,
            "le" => LESS | EQUAL,
            "gt" => GREATER,
            "ge" => GREATER | EQUAL,
            _ => return None,
        }))
    }

    fn unsigned(name: &str) -> Option<Self> {
        Self::named(match name {
            "lo" => "lt",
            "ls" => "le",
            "hi" => "gt",
            "hs" => "ge",
            other => other,
        })
    }

    fn floating(name: &str) -> Option<Self> {
        match (name, name.strip_suffix('u')) {
            ("num", _) => Some(Self(LESS | EQUAL | GREATER)),
            ("nan", _) => Some(Self(UNORDERED)),
            (_, Some(ordered)) => Some(Self(Self::named(ordered)?.0 | UNORDERED)),
            _ => Self::named(name),
        }
    }

    #[inline(always)]
    pub fn holds<T: Ord>(self, a: T, b: T) -> bool {
        let has = |ordering| self.0 & ordering != 0;
        has(LESS) & (a < b) | has(EQUAL) & (a == b) | has(GREATER) & (a > b)
    }

    #[inline(always)]
    fn holds_for_floats(self, format: Format, flushes: bool, a: u64, b: u64) -> bool {
        let rank = |bits| {
            let magnitude = format.magnitude(format.flush_if(flushes, bits)) as i64;
            if format.is_negative(bits) { -magnitude } else { magnitude }
        };
        let (if_unordered, if_ordered) = (self.0 & UNORDERED != 0, self.holds(rank(a), rank(b)));
        if format.is_nan(a) | format.is_nan(b) { if_unordered } else { if_ordered }
    }
}

/// What `setp` and `set` share: a comparison, perhaps combined with a predicate.
#[derive(Clone, Copy)]
struct Test {
    operand: Number,
    relation: Relation,
    flushes: bool,
    /// The truth table of `.and`, `.or` or `.xor`, indexed by the comparison plus twice the predicate.
    combination: Option<u64>,
}

impl Test {
    fn decode(form: &mut Form) -> Option<Self> {
        let operand = form.number().filter(|number| number.ty().bits() >= 16)?;
        let (relation, flushes) = match operand {
            Number::Int(int) if int.signed() => (form.take(Relation::named)?, false),
            Number::Int(_) => (form.take(Relation::unsigned)?, false),
            Number::Float(float) => {
                (form.take(Relation::floating)?, form.flag("ftz") && float.format != DOUBLE)
            }
        };
        let combination = form.take(|name| match name {
            "and" => Some(0b1000),
            "or" => Some(0b1110),
            "xor" => Some(0b0110),
            _ => None,
        });
        Some(Self { operand, relation, flushes, combination })
    }

    fn sources(self) -> Vec<Type> {
        let mut sources = vec![self.operand.ty(); 2];
        sources.extend(self.combination.map(|_| Type::Pred));
        sources
    }

    fn elements(self) -> u32 {
        match self.operand {
            Number::Int(_) => 1,
            Number::Float(float) => float.count,
        }
    }

    fn compare(self, [a, b, ..]: Values, index: u32) -> bool {
        match self.operand {
            Number::Int(int) => self.relation.holds(int.rank(a), int.rank(b)),
            Number::Float(float) => {
                let (a, b) = (float.element(a, index), float.element(b, index));
                self.relation.holds_for_floats(float.format, self.flushes, a, b)
            }
        }
    }

    fn combine(self, outcome: bool, [_, _, predicate, _]: Values) -> u64 {
        let outcome = u64::from(outcome);
        self.combination.map_or(outcome, |table| table >> (outcome + 2 * predicate) & 1)
    }
}

pub(super) fn setp(form: &mut Form) -> Option<Operation> {
    let test @ Test { operand, relation, flushes, combination } = Test::decode(form)?;
    let (pair, packed) = (form.pair(), test.elements() == 2);
    let sources = [operand.ty(); 2];
    Some(match operand {
        _ if pair || packed || combination.is_some() => {
            let function = move |values| {
                let first = test.compare(values, 0);
                let second = if packed { test.compare(values, 1) } else { !first };
                [test.combine(first, values), test.combine(second, values), 0, 0]
            };
            let destinations = &[Type::Pred; 2][..1 + usize::from(pair || packed)];
            Operation::several(destinations, &test.sources(), Box::new(function))
        }
        Number::Int(int) => Operation::dense(Type::Pred, sources, move |[a, b]| {
            relation.holds(int.rank(a), int.rank(b)).into()
        }),
        Number::Float(float) => Operation::dense(Type::Pred, sources, move |[a, b]| {
            relation.holds_for_floats(float.format, flushes, a, b).into()
        }),
    })
}

pub(super) fn set(form: &mut Form) -> Option<Operation> {
    let result = form.number()?;
    let test = Test::decode(form)?;
    let (ty, count) = (result.ty(), test.elements());
    let truth = match result {
        Number::Int(int) if matches!(int.bits, 16 | 32) && !int.untyped() => u64::MAX,
        Number::Float(float) if float.count == count && ty.bits() <= 32 => float.format.one(),
        _ => return None,
    };
    Some(Operation::sparse(ty, &test.sources(), move |values| {
        pack(count, ty.bits() / count, |i| truth * test.combine(test.compare(values, i), values))
    }))
}
