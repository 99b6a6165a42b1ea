//! Shifts. The amount is always an unsigned 32-bit number.

use super::{
    Events, Operation,
    form::Form,
    types::{B32, Int, U32},
    unknown::Flow,
};
use crate::machine::masks::select;

/// `shl` and `shr`, which clamp the amount to the width.
pub(super) fn plain(form: &mut Form) -> Option<Operation> {
    let int = form.take(Int::named).filter(|int| int.bits >= 16)?;
    let operation = match form.opcode {
        "shl" if int.untyped() => shift(int, |a, b| a.unbounded_shl(b as u32)),
        "shr" if int.signed() => shift(int, move |a, b| (int.extend(a) as i64 >> b.min(63)) as u64),
        "shr" => shift(int, |a, b| a.unbounded_shr(b as u32)),
        _ => return None,
    };
    Some(operation.with_flow(Flow::steered_by(&[1])))
}

fn shift(int: Int, function: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Operation {
    // The width is a power of two, so one quick pass clears nearly every warp.
    let too_much = u64::from(!(int.bits - 1));
    Operation::dense_reporting(
        [int.ty],
        [int.ty, U32],
        move |[a, b], _| function(a, b),
        #[inline(always)]
        move |&[_, amounts], active| match amounts.iter().fold(0, |all, amount| all | amount)
            & too_much
        {
            0 => Events::default(),
            _ => Events::wide_shift(select(active, |lane| amounts[lane] & too_much != 0)),
        },
    )
}

/// `shf`, which shifts the 64 bits of `b:a` and keeps one half.
pub(super) fn funnel(form: &mut Form) -> Option<Operation> {
    let left = form.one_of(&["l", "r"])? == "l";
    let amount_mask = if form.one_of(&["wrap", "clamp"])? == "wrap" { 31 } else { u64::MAX };
    form.int(&["b32"])?;
    let operation = Operation::dense(B32, [B32, B32, U32], move |[a, b, c]| {
        let amount = (c & amount_mask).min(32);
        (b << 32 | a) >> if left { 32 - amount } else { amount }
    });
    Some(operation.with_flow(Flow::steered_by(&[2])))
}
