//! Counting, finding, extracting and inserting bits.

use super::{
    Events, Operation,
    form::{Form, LONG_TYPES, WORD_TYPES},
    types::{B32, Int, S32, U32, low_bits},
    unknown::Flow,
};
use crate::vector::lanes_where;

const NOT_FOUND: u64 = 0xffff_ffff;

/// `popc`, `clz`, `brev`, `bfind` and `fns`.
pub(super) fn search(form: &mut Form) -> Option<Operation> {
    let int = form.int(if form.opcode == "bfind" { LONG_TYPES } else { &["b32", "b64"] })?;
    let (ty, unused) = (int.ty, 64 - int.bits);
    Some(match form.opcode {
        "popc" => Operation::dense(U32, [ty], |[a]| a.count_ones().into()),
        "clz" => Operation::sparse(U32, &[ty], move |[a, ..]| (a.leading_zeros() - unused).into()),
        "brev" => Operation::sparse(ty, &[ty], move |[a, ..]| a.reverse_bits() >> unused)
            .with_flow(Flow::COPIED),
        "bfind" => {
            let as_shift = form.flag("shiftamt");
            Operation::sparse(U32, &[ty], move |[a, ..]| {
                let significant = if int.value(a) < 0 { !a & int.mask } else { a };
                let place = significant.checked_ilog2();
                place.map_or(NOT_FOUND, |at| if as_shift { int.bits - 1 - at } else { at }.into())
            })
        }
        "fns" if ty == B32 => Operation::sparse(ty, &[ty, U32, S32], nth_set_bit)
            .reporting(Events::unspecified, |sources, _| {
                lanes_where(|lane| sources[1][lane] as u32 > 31)
            }),
        _ => return None,
    })
}

fn nth_set_bit([mask, base, offset, _]: [u64; 4]) -> u64 {
    let is_set = |place: &u64| mask >> place & 1 == 1;
    let skipped = (offset as i32).unsigned_abs().saturating_sub(1) as usize;
    let found = match offset as i32 {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(NOT_FOUND)
}

/// `bfe` and `bfi`.
pub(super) fn field(form: &mut Form) -> Option<Operation> {
    let extracts = form.opcode == "bfe";
    let int = form.int(if extracts { LONG_TYPES } else { &["b32", "b64"] })?;
    let ty = int.ty;
    // The specification reads one byte of a position or length. The 64-bit forms on a GPU read all four.
    let count = move |operand: u64| (if int.bits == 32 { operand & 0xff } else { operand }) as u32;
    let (operation, position) = if extracts {
        let function = move |[a, at, length]: [u64; 3]| extract(int, a, count(at), count(length));
        (Operation::dense(ty, [ty, U32, U32], function), 1)
    } else {
        let function = move |[a, b, at, length]: [u64; 4]| {
            let field = low_bits(count(length)).unbounded_shl(count(at));
            a.unbounded_shl(count(at)) & field | b & !field
        };
        (Operation::dense(ty, [ty, ty, U32, U32], function), 2)
    };
    let operation = operation.with_flow(Flow::steered_by(&[position, position + 1]));
    if int.bits == 32 {
        return Some(operation);
    }
    Some(operation.reporting(Events::unspecified, move |sources, _| {
        lanes_where(|lane| (sources[position][lane] | sources[position + 1][lane]) as u32 > 255)
    }))
}

#[inline]
fn extract(int: Int, a: u64, at: u32, length: u32) -> u64 {
    let field = low_bits(length);
    if !int.signed() || length == 0 {
        return a.unbounded_shr(at) & field;
    }
    let shifted = (int.extend(a) as i64).unbounded_shr(at);
    let negative = shifted.unbounded_shr(length - 1) & 1 == 1;
    if negative { shifted as u64 | !field } else { shifted as u64 & field }
}

/// `bmsk` and `szext`.
pub(super) fn mask(form: &mut Form) -> Option<Operation> {
    let wraps = form.one_of(&["wrap", "clamp"])? == "wrap";
    let count = move |operand: u64| if wraps { operand & 31 } else { operand.min(32) } as u32;
    if form.opcode == "bmsk" {
        form.int(&["b32"])?;
        let function = move |[at, width, ..]: [u64; 4]| low_bits(count(width)) << count(at);
        return Some(Operation::sparse(B32, &[U32; 2], function));
    }
    let int = form.int(WORD_TYPES)?;
    let function = move |[a, width, ..]: [u64; 4]| extract(int, a, 0, count(width));
    Some(Operation::sparse(int.ty, &[int.ty, U32], function).with_flow(Flow::steered_by(&[1])))
}
