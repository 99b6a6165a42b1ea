//! Integer arithmetic.

use super::{
    Events, Operation,
    form::{ARITHMETIC_TYPES, Form, WORD_TYPES},
    types::{B32, Int, S32, pack},
    unknown::Flow,
};
use crate::vector::lanes_where;

/// `add`, `sub`, `min`, `max`, `abs`, `neg` and `sad`.
pub(super) fn sum(form: &mut Form) -> Option<Operation> {
    if let Some(name) = form.one_of(&["s16x2", "u16x2"]) {
        return packed(form, Int::new(16, name == "s16x2"));
    }
    let int = form.int(ARITHMETIC_TYPES)?;
    let (opcode, ty) = (form.opcode, int.ty);
    Some(match opcode {
        "add" | "sub" if ty == S32 && form.flag("sat") => {
            let sign = if opcode == "add" { 1 } else { -1 };
            Operation::sparse(ty, &[ty; 2], move |[a, b, ..]| {
                int.clamp(int.value(a) + sign * int.value(b)) as u64
            })
        }
        "min" | "max" if ty == S32 && form.flag("relu") => {
            let pick = if opcode == "min" { Int::min } else { Int::max };
            Operation::sparse(ty, &[ty; 2], move |[a, b, ..]| int.max(pick(int, a, b), 0))
        }
        "add" => Operation::dense(ty, [ty; 2], |[a, b]| a.wrapping_add(b)).with_flow(Flow::Upward),
        "sub" => Operation::dense(ty, [ty; 2], |[a, b]| a.wrapping_sub(b)).with_flow(Flow::Upward),
        "min" => Operation::dense(ty, [ty; 2], move |[a, b]| int.min(a, b)),
        "max" => Operation::dense(ty, [ty; 2], move |[a, b]| int.max(a, b)),
        "neg" if int.signed() => {
            Operation::dense(ty, [ty], |[a]| a.wrapping_neg()).with_flow(Flow::Upward)
        }
        "abs" if int.signed() => {
            Operation::dense(ty, [ty], move |[a]| (int.extend(a) as i64).unsigned_abs())
        }
        "sad" => Operation::sparse(ty, &[ty; 3], move |[a, b, c, _]| {
            c.wrapping_add(int.rank(a).abs_diff(int.rank(b)))
        }),
        _ => return None,
    })
}

fn packed(form: &mut Form, half: Int) -> Option<Operation> {
    let combine: fn(Int, u64, u64) -> u64 = match form.opcode {
        "add" => |_, a, b| a + b,
        "min" => Int::min,
        "max" => Int::max,
        _ => return None,
    };
    let relu = form.opcode != "add" && half.signed() && form.flag("relu");
    let ty = B32;
    Some(Operation::sparse(ty, &[ty; 2], move |[a, b, ..]| {
        pack(2, 16, |index| {
            let result = combine(half, a >> (16 * index), b >> (16 * index));
            if relu { half.max(result, 0) } else { result }
        })
    }))
}

/// `mul`, `mad`, `mul24` and `mad24`.
pub(super) fn product(form: &mut Form) -> Option<Operation> {
    let (adds, narrow) = (form.opcode.starts_with("mad"), form.opcode.ends_with("24"));
    let part = form.one_of(&["lo", "hi", "wide"])?;
    let int = form.int(if narrow { WORD_TYPES } else { ARITHMETIC_TYPES })?;
    let ty = int.ty;
    let factor = if narrow { Int::new(24, int.signed()) } else { int };
    let multiply = move |a, b| factor.extend(a).wrapping_mul(factor.extend(b));
    if part == "hi" && form.opcode == "mul" && int.bits == 32 {
        // Every division by a constant becomes this.
        return Some(Operation::dense(ty, [ty; 2], move |[a, b]| multiply(a, b) >> 32));
    }
    if part == "hi" {
        let saturates = adds && ty == S32 && form.flag("sat");
        let dropped = if narrow { 16 } else { int.bits };
        return Some(Operation::sparse(
            ty,
            &[ty; 3][..2 + usize::from(adds)],
            move |[a, b, c, _]| {
                let sum = (factor.value(a).wrapping_mul(factor.value(b)) >> dropped) + int.value(c);
                (if saturates { int.clamp(sum) } else { sum }) as u64
            },
        ));
    }
    let result = match part {
        "lo" => ty,
        _ if narrow || int.bits == 64 => return None,
        _ => Int::new(2 * int.bits, int.signed()).ty,
    };
    let operation = if adds {
        Operation::dense(result, [ty, ty, result], move |[a, b, c]| multiply(a, b).wrapping_add(c))
    } else {
        Operation::dense(result, [ty; 2], move |[a, b]| multiply(a, b))
    };
    Some(operation.with_flow(Flow::Product))
}

/// `div` and `rem`, which round toward zero.
pub(super) fn quotient(form: &mut Form) -> Option<Operation> {
    let int = form.int(ARITHMETIC_TYPES)?;
    let remainder = form.opcode == "rem";
    let operation = Operation::sparse(int.ty, &[int.ty; 2], move |[a, b, ..]| {
        if b == 0 {
            return u64::MAX;
        }
        let (a, b) = (int.extend(a), int.extend(b));
        let quotient = if int.signed() { (a as i64).wrapping_div(b as i64) as u64 } else { a / b };
        if remainder { a.wrapping_sub(quotient.wrapping_mul(b)) } else { quotient }
    });
    Some(operation.reporting(Events::division_by_zero, move |sources, _| {
        lanes_where(|lane| sources[1][lane] & int.mask == 0)
    }))
}

/// `dp4a` and `dp2a`.
pub(super) fn dot_product(form: &mut Form) -> Option<Operation> {
    let (terms, first_byte) = match form.opcode {
        "dp4a" => (4, 0),
        _ => (2, if form.one_of(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
    };
    let (left, right) = (form.int(WORD_TYPES)?, form.int(WORD_TYPES)?);
    let ty = Int::new(32, left.signed() || right.signed()).ty;
    let (element, byte) = (Int::new(32 / terms, left.signed()), Int::new(8, right.signed()));
    Some(Operation::sparse(ty, &[left.ty, right.ty, ty], move |[a, b, c, _]| {
        let term = |index| element.element(a, index) * byte.element(b, first_byte + index);
        c.wrapping_add((0..terms).map(term).sum::<i128>() as u64)
    }))
}
