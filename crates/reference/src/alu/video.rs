//! The video instructions: scalar ones on a selected byte, half or word, and SIMD ones on two
//! halves or four bytes. A `vmad` with a negated operand is not implemented.
//!
//! Since Maxwell `ptxas` builds the scalar ones from ordinary instructions, and at the ends of the
//! range its code departs from the specification. Those operands are reported as unspecified.

use super::{
    Events, Operation,
    compare::Relation,
    form::{Form, WORD_TYPES},
    types::{B32, Int, pack},
};
use crate::vector::lanes_where;

#[derive(Clone, Copy)]
enum Function {
    Plain(fn(i128, i128) -> i128),
    Shift { left: bool, wraps: bool },
    Compare(Relation),
}

impl Function {
    fn decode(name: &str, form: &mut Form, simd: bool) -> Option<Self> {
        Some(match name {
            "vadd" => Self::Plain(|a, b| a + b),
            "vsub" => Self::Plain(|a, b| a - b),
            "vabsdiff" => Self::Plain(|a, b| (a - b).abs()),
            "vmin" => Self::Plain(i128::min),
            "vmax" => Self::Plain(i128::max),
            "vavrg" if simd => Self::Plain(|a, b| (a + b + i128::from(a + b >= 0)) >> 1),
            "vshl" | "vshr" if !simd => {
                let wraps = form.one_of(&["wrap", "clamp"])? == "wrap";
                Self::Shift { left: name == "vshl", wraps }
            }
            "vset" => Self::Compare(form.take(Relation::named)?),
            _ => return None,
        })
    }

    fn apply(self, a: i128, b: i128) -> i128 {
        match self {
            Self::Plain(function) => function(a, b),
            Self::Compare(relation) => relation.holds(a, b).into(),
            Self::Shift { left, wraps } => {
                let amount = if wraps { b & 31 } else { b.clamp(0, 32) };
                // The intermediate result is a signed number of 34 bits.
                if left { Int::new(34, true).value((a << amount) as u64) } else { a >> amount }
            }
        }
    }
}

/// Whether the destination and the two sources are signed.
#[derive(Clone, Copy)]
struct Signs {
    result: bool,
    a: bool,
    b: bool,
}

pub(super) fn decode(form: &mut Form) -> Option<Operation> {
    let (name, count) = match form.opcode.split_at_checked(form.opcode.len() - 1)? {
        (name, "2") => (name, 2),
        (name, "4") => (name, 4),
        _ => (form.opcode, 1),
    };
    let mut signed = || form.int(WORD_TYPES).map(Int::signed);
    let signs = Signs { result: name != "vset" && signed()?, a: signed()?, b: signed()? };
    let saturates = name != "vset" && form.flag("sat");
    if form.opcode == "vmad" {
        return multiply_add(form, signs, saturates);
    }
    let function = Function::decode(name, form, count > 1)?;
    match count {
        1 => scalar(form, function, signs, saturates),
        _ => simd(form, function, signs, saturates, count),
    }
}

/// The byte, half or word that a scalar instruction selects of an operand.
#[derive(Clone, Copy)]
struct Part {
    int: Int,
    index: u32,
}

impl Part {
    fn decode(form: &mut Form, operand: usize, signed: bool) -> Option<Self> {
        let (bits, index) = match form.selector(operand).map(str::as_bytes) {
            None => (32, 0),
            Some([b'b', digit @ b'0'..=b'3']) => (8, digit - b'0'),
            Some([b'h', digit @ b'0'..=b'1']) => (16, digit - b'0'),
            Some(_) => return None,
        };
        Some(Self { int: Int::new(bits, signed), index: index.into() })
    }

    fn read(self, register: u64) -> i128 {
        self.int.element(register, self.index)
    }

    fn merge(self, value: i128, register: u64) -> u64 {
        let shift = self.index * self.int.bits;
        (value as u64 & self.int.mask) << shift | register & !(self.int.mask << shift)
    }
}

fn scalar(form: &mut Form, function: Function, signs: Signs, saturates: bool) -> Option<Operation> {
    let result = Part::decode(form, 0, signs.result)?;
    let (left, right) = (Part::decode(form, 1, signs.a)?, Part::decode(form, 2, signs.b)?);
    let merges = result.int.bits < 32;
    let secondary = if merges { None } else { form.one_of(&["add", "min", "max"]) };
    let sources = &[B32; 3][..2 + usize::from(merges || secondary.is_some())];
    let combine: fn(i128, i128) -> i128 = match secondary {
        None => |value, _| value,
        Some("add") => |value, c| value + c,
        Some("min") => i128::min,
        Some(_) => i128::max,
    };
    let operation = Operation::sparse(B32, sources, move |[a, b, c, _]| {
        let value = function.apply(left.read(a), right.read(b));
        let value = if saturates { result.int.clamp(value) } else { value };
        result.merge(combine(value, result.int.value(c)), c)
    });
    let compares = matches!(secondary, Some("min" | "max"));
    if !saturates && !compares {
        return Some(operation);
    }
    Some(operation.reporting(Events::unspecified, move |sources, _| {
        lanes_where(|lane| {
            let value = function.apply(left.read(sources[0][lane]), right.read(sources[1][lane]));
            let misclamped = merges && value < 0 || !signs.result && value > u32::MAX.into();
            saturates && misclamped || compares && i32::try_from(value).is_err()
        })
    }))
}

fn multiply_add(form: &mut Form, signs: Signs, saturates: bool) -> Option<Operation> {
    let (left, right) = (Part::decode(form, 1, signs.a)?, Part::decode(form, 2, signs.b)?);
    let plus_one = i128::from(form.flag("po"));
    let scale =
        form.one_of(&["shr7", "shr15"]).map_or(0, |name| if name == "shr7" { 7 } else { 15 });
    // The factors decide whether the result is signed, whatever type the destination names.
    let result = Int::new(32, signs.a || signs.b);
    let operation = Operation::sparse(B32, &[B32; 3], move |[a, b, c, _]| {
        let value = (left.read(a) * right.read(b) + result.value(c) + plus_one) >> scale;
        (if saturates { result.clamp(value) } else { value }) as u64
    });
    if !saturates && scale == 0 {
        return Some(operation);
    }
    Some(operation.reporting(Events::unspecified, move |sources, _| {
        lanes_where(|lane| {
            let [a, b, c] = [0, 1, 2].map(|source| sources[source][lane]);
            left.read(a).max(right.read(b)).max(result.value(c)) > i32::MAX.into()
        })
    }))
}

/// The digits of a SIMD selector such as `b3210`, last first; `default` if there is no selector.
fn digits(form: &mut Form, operand: usize, count: u32, default: u32) -> Option<Vec<u32>> {
    let Some(selector) = form.selector(operand) else {
        return Some((default..default + count).collect());
    };
    let digits = selector.strip_prefix(if count == 2 { 'h' } else { 'b' })?;
    let limit = if operand == 0 { count } else { 2 * count };
    let digits: Vec<u32> =
        digits.chars().rev().map(|digit| digit.to_digit(limit)).collect::<Option<_>>()?;
    let fits = match operand {
        0 => !digits.is_empty() && digits.is_sorted_by(|a, b| a < b),
        _ => digits.len() == count as usize,
    };
    fits.then_some(digits)
}

fn simd(
    form: &mut Form,
    function: Function,
    signs: Signs,
    saturates: bool,
    count: u32,
) -> Option<Operation> {
    let written = digits(form, 0, count, 0)?;
    let (from_a, from_b) = (digits(form, 1, count, 0)?, digits(form, 2, count, count)?);
    let accumulates = !saturates && form.flag("add");
    let [result, left, right] =
        [signs.result, signs.a, signs.b].map(|signed| Int::new(32 / count, signed));
    Some(Operation::sparse(B32, &[B32; 3], move |[a, b, c, _]| {
        let element = |index: u32| {
            let (both, index) = (b << 32 | a, index as usize);
            let value = function
                .apply(left.element(both, from_a[index]), right.element(both, from_b[index]));
            (if saturates { result.clamp(value) } else { value }) as u64
        };
        if accumulates {
            return written.iter().fold(c, |sum, &index| sum.wrapping_add(element(index)));
        }
        pack(count, result.bits, |index| {
            if written.contains(&index) { element(index) } else { c >> (index * result.bits) }
        })
    }))
}
