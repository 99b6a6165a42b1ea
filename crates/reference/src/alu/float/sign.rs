//! Instructions that never round: `abs`, `neg`, `copysign`, `min`, `max` and `testp`.

use crate::alu::{
    Fusion, Operation, Type,
    form::Form,
    format::{DOUBLE, Float, Format},
    unknown::Flow,
};

/// `abs` and `neg`. A GPU does them in its adder, so a NaN comes out as from any sum.
pub(super) fn change(form: &mut Form, float: Float) -> Option<Operation> {
    let (format, flushes, negates) = (float.format, float.flushes(form), form.opcode == "neg");
    let function = move |a| match a {
        _ if format.is_nan(a) => format.nan_from(&[a]),
        _ if negates => a ^ format.sign_bit(),
        _ => format.magnitude(a),
    };
    let operation = if float.count == 1 && !flushes {
        Operation::dense(float.ty(), [float.ty()], move |[a]| function(a))
    } else {
        float.elementwise(1, flushes, move |[a, ..]| function(a))
    };
    Some(operation.with_fusion(Fusion::Passes))
}

/// `copysign`: the sign of the first source on the magnitude of the second.
pub(super) fn copy(float: Float) -> Option<Operation> {
    let (format, ty) = (float.format, float.ty());
    let function = move |[a, b]: [u64; 2]| a & format.sign_bit() | format.magnitude(b);
    matches!(ty, Type::F32 | Type::F64)
        .then(|| Operation::dense(ty, [ty; 2], function).with_flow(Flow::COPIED))
}

/// The larger or smaller number, with -0 below +0. One NaN is ignored.
#[inline]
pub fn extreme(format: Format, larger: bool, a: u64, b: u64) -> u64 {
    let rank = |bits| {
        let magnitude = format.magnitude(bits) as i64;
        if format.is_negative(bits) { !magnitude } else { magnitude }
    };
    match (format.is_nan(a), format.is_nan(b)) {
        (true, true) => format.nan_from(&[b]),
        (true, false) => b,
        (false, false) if (rank(b) > rank(a)) == larger => b,
        (false, _) => a,
    }
}

pub(super) fn min_max(form: &mut Form, float: Float) -> Option<Operation> {
    let (format, ty, larger) = (float.format, float.ty(), form.opcode == "max");
    let sources = if ty == Type::F32 && form.source_count() == 3 { 3 } else { 2 };
    if float.count == 1 && sources == 2 && form.all_taken() {
        return Some(Operation::dense(ty, [ty; 2], move |[a, b]| extreme(format, larger, a, b)));
    }
    let flushes = float.flushes(form);
    let keeps_nan = format != DOUBLE && form.flag("NaN");
    let absolute = format != DOUBLE && form.flag("abs");
    let xors_signs = absolute && sources == 2;
    if xors_signs && !form.flag("xorsign") {
        return None;
    }
    Some(float.elementwise(sources, flushes, move |values @ [a, b, ..]| {
        if keeps_nan && values.iter().any(|&bits| format.is_nan(bits)) {
            return format.nan();
        }
        let [first, rest @ ..] =
            if absolute { values.map(|bits| format.magnitude(bits)) } else { values };
        let result = rest[..sources - 1].iter().fold(first, |a, &b| extreme(format, larger, a, b));
        if xors_signs && !format.is_nan(result) {
            result | (a ^ b) & format.sign_bit()
        } else {
            result
        }
    }))
}

/// `testp`, which counts zero as normal.
pub(super) fn classify(form: &mut Form, float: Float) -> Option<Operation> {
    let classes = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"];
    let test: fn(Format, u64) -> bool = match form.one_of(&classes)? {
        "finite" => Format::is_finite,
        "infinite" => |format, a| format.magnitude(a) == format.infinity,
        "number" => |format, a| !format.is_nan(a),
        "notanumber" => Format::is_nan,
        "normal" => |format, a| format.is_finite(a) && !format.is_subnormal(a),
        _ => Format::is_subnormal,
    };
    let ty = float.ty();
    matches!(ty, Type::F32 | Type::F64)
        .then(|| Operation::sparse(Type::Pred, &[ty], move |[a, ..]| test(float.format, a).into()))
}
