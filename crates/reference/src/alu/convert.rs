//! `cvt`.

use super::{
    Events, Fusion, Operation, Type,
    form::{Form, Number},
    format::{BRAIN, DOUBLE, Finite, Float, Format, HALF, Rounding, SINGLE, TENSOR},
    types::{B32, Int, S32, pack},
    unknown::Flow,
};
use crate::vector::lanes_where;

pub(super) fn decode(form: &mut Form) -> Option<Operation> {
    if form.flag("pack") {
        return pack_integers(form);
    }
    if form.flag("tf32") {
        return to_tensor_float(form);
    }
    let mut number = || form.take(read_type);
    match (number()?, number()?) {
        (Number::Int(to), Number::Int(from)) => Some(between_integers(form, to, from)),
        (Number::Int(to), Number::Float(from)) if from.count == 1 => to_integer(form, to, from),
        (Number::Float(to), Number::Int(from)) if to.count == 1 => from_integer(form, to, from),
        (Number::Float(to), Number::Float(from)) if to.count == 2 => to_pair(form, to, from),
        (Number::Float(to), Number::Float(from)) if from.count == 1 => {
            between_floats(form, to, from)
        }
        _ => None,
    }
}

/// The usual types, and the pairs of tiny formats that only `cvt` knows.
fn read_type(name: &str) -> Option<Number> {
    let format = match name {
        "e5m2x2" => Format::ieee(5, 2),
        "e4m3x2" => Format::without_infinity(4, 3, 0x7e),
        "e3m2x2" => Format::without_infinity(3, 2, 0x1f),
        "e2m3x2" => Format::without_infinity(2, 3, 0x1f),
        "e2m1x2" => Format::without_infinity(2, 1, 0x7),
        _ => {
            let int = Int::named(name).filter(|int| int.bits >= 8 && !int.untyped());
            return int.map(Number::Int).or(Float::named(name).map(Number::Float));
        }
    };
    Some(Number::Float(Float { format, count: 2 }))
}

/// Lets a signed result fill its register, which may be wider than its type.
fn extending(to: Int, build: impl FnOnce(Type) -> Operation) -> Operation {
    let mut operation = build(Type::Bits(64));
    operation.destinations = vec![to.ty];
    operation
}

fn between_integers(form: &mut Form, to: Int, from: Int) -> Operation {
    let saturates = form.flag("sat");
    extending(to, |wide| {
        if saturates {
            return Operation::sparse(wide, &[from.ty], move |[a, ..]| {
                to.clamp(from.value(a)) as u64
            });
        }
        Operation::dense(wide, [from.ty], move |[a]| to.extend(from.extend(a)))
            .with_flow(Flow::COPIED)
    })
}

fn to_integer(form: &mut Form, to: Int, from: Float) -> Option<Operation> {
    let (format, rounding) = (from.format, form.take(Rounding::to_integer)?);
    let operation = clamped_to_integer(to, from, rounding, format == SINGLE && form.flag("ftz"));
    // These conversions always saturate, but a cast does not ask for it, and rounds towards zero.
    if form.flag("sat") || rounding != Rounding::Zero {
        return Some(operation);
    }
    let (least, beyond) = (to.clamp(i128::MIN) as f64, (to.clamp(i128::MAX) + 1) as f64);
    let ones = from.ty().mask();
    Some(operation.reporting(Events::float_to_integer, move |sources, _| {
        !lanes_where(|lane| {
            let value = format.widen(sources[0][lane] & ones);
            (value > least - 1.0 || value == least) && value < beyond
        })
    }))
}

fn clamped_to_integer(to: Int, from: Float, rounding: Rounding, flushes: bool) -> Operation {
    let format = from.format;
    let of_nan = if format == DOUBLE || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    if rounding == Rounding::Zero && to.ty == S32 {
        // The cast of C++, which the host does alike.
        let cast = move |[a]: [u64; 1]| {
            if format.is_nan(a) { of_nan } else { format.widen(a) as i32 as u64 }
        };
        return extending(to, |wide| Operation::dense(wide, [from.ty()], cast));
    }
    let function = move |[a, ..]: [u64; 4]| {
        if format.is_nan(a) {
            return of_nan;
        }
        let value = format.unpack(format.flush_if(flushes, a));
        let fits = format.is_finite(a) && value.exponent < 64;
        let magnitude = if fits { value.in_units(0, rounding) as i128 } else { i128::MAX };
        to.clamp(if value.negative { -magnitude } else { magnitude }) as u64
    };
    extending(to, |wide| Operation::sparse(wide, &[from.ty()], function))
}

fn from_integer(form: &mut Form, to: Float, from: Int) -> Option<Operation> {
    let (format, rounding) = (to.format, form.take(Rounding::named)?);
    let saturates = form.flag("sat");
    if format == SINGLE {
        // No integer is subnormal.
        form.flag("ftz");
    }
    if from.bits <= 32 && format.bits() >= 32 && rounding == Rounding::NearestEven && !saturates {
        return Some(Operation::dense(to.ty(), [from.ty], move |[a]| {
            let value = from.extend(a) as i64;
            if format == SINGLE {
                (value as f32).to_bits().into()
            } else {
                (value as f64).to_bits()
            }
        }));
    }
    Some(Operation::sparse(to.ty(), &[from.ty], move |[a, ..]| {
        let result = format.round(Finite::integer(from.value(a)), rounding);
        if saturates { format.saturate(result) } else { result }
    }))
}

/// `.relu` and `.satfinite`.
fn limits(form: &mut Form, format: Format) -> impl Fn(u64) -> u64 + use<> {
    let narrow = format.bits() < 32;
    let (rectifies, finite) = (narrow && form.flag("relu"), narrow && form.flag("satfinite"));
    move |mut bits| {
        if finite && format.magnitude(bits) == format.infinity {
            bits = format.signed(format.is_negative(bits), format.largest);
        }
        if rectifies { format.rectify(bits) } else { bits }
    }
}

fn between_floats(form: &mut Form, result: Float, source: Float) -> Option<Operation> {
    let (to, from) = (result.format, source.format);
    let whole = if to == from { form.take(Rounding::to_integer) } else { None };
    let rounding = match form.take(Rounding::named) {
        Some(rounding) => rounding,
        None if to.bits() >= from.bits() => Rounding::NearestEven,
        None => return None,
    };
    let flushes = (to == SINGLE || from == SINGLE) && form.flag("ftz");
    let (flushes_source, flushes_result) = (flushes && from == SINGLE, flushes && to == SINGLE);
    let saturates = form.flag("sat");
    let limit = limits(form, to);
    let plain = rounding == Rounding::NearestEven && !flushes && !saturates;
    if plain && matches!((to, from), (SINGLE, DOUBLE) | (DOUBLE, SINGLE)) {
        return Some(Operation::dense(result.ty(), [source.ty()], move |[a]| match to {
            _ if from.is_nan(a) => convert_nan(to, from, a),
            SINGLE => (f64::from_bits(a) as f32).to_bits().into(),
            _ => f64::from(f32::from_bits(a as u32)).to_bits(),
        }));
    }
    if to == from && whole.is_none() && !flushes && !saturates {
        let copy = Operation::sparse(result.ty(), &[source.ty()], move |[a, ..]| limit(a));
        return Some(copy.with_fusion(Fusion::Passes));
    }
    let operation = Operation::sparse(result.ty(), &[source.ty()], move |[a, ..]| {
        let a = from.flush_if(flushes_source, a);
        let converted = match whole {
            _ if from.is_nan(a) => convert_nan(to, from, a),
            Some(rounding) => round_to_whole(from, a, rounding),
            None => to.convert(from, a, rounding),
        };
        let converted = to.flush_if(flushes_result, converted);
        if saturates { to.saturate(converted) } else { limit(converted) }
    });
    if flushes_result && from == DOUBLE {
        // The specification does not say whether `.ftz` looks before or after rounding.
        return Some(operation.reporting(Events::unspecified, |sources, results| {
            lanes_where(|lane| {
                SINGLE.magnitude(results[lane]) == SINGLE.smallest_normal()
                    && f64::from_bits(sources[0][lane]).abs() < f32::MIN_POSITIVE.into()
            })
        }));
    }
    if flushes_source && to == HALF && matches!(rounding, Rounding::Up | Rounding::Down) {
        // `ptxas` drops this `.ftz`, which shows when a subnormal number rounds away from zero.
        return Some(operation.reporting(Events::unspecified, |sources, _| {
            lanes_where(|lane| SINGLE.is_subnormal(sources[0][lane]))
        }));
    }
    let copies = to == from && whole.is_none() && !saturates;
    Some(operation.with_fusion(if copies { Fusion::Passes } else { Fusion::Never }))
}

fn convert_nan(to: Format, from: Format, bits: u64) -> u64 {
    let quiet = |payload| {
        to.signed(from.is_negative(bits), to.infinity | to.smallest_normal() >> 1 | payload)
    };
    let payload = bits & (from.smallest_normal() - 1);
    match (to, from) {
        (SINGLE, BRAIN) => bits << 16,
        (DOUBLE, _) => quiet(payload << (to.fraction_bits - from.fraction_bits)),
        (SINGLE, DOUBLE) => quiet(payload >> (from.fraction_bits - to.fraction_bits)),
        _ => to.nan(),
    }
}

fn round_to_whole(format: Format, bits: u64, rounding: Rounding) -> u64 {
    let value = format.unpack(bits);
    if value.exponent >= 0 {
        return bits;
    }
    format
        .round(Finite { significand: value.in_units(0, rounding), exponent: 0, ..value }, rounding)
}

/// To a packed pair, from another or from two `f32`, of which the first becomes the upper half.
fn to_pair(form: &mut Form, to: Float, from: Float) -> Option<Operation> {
    let tiny = |float: Float| float.format.bits() <= 8;
    let known = match (to.format, from.ty()) {
        (HALF | BRAIN, Type::F32) => true,
        (HALF, _) => tiny(from),
        (_, source) => tiny(to) && matches!(source, Type::F32 | B32) && form.has("satfinite"),
    };
    let rounding = form.take(Rounding::named).filter(|_| known)?;
    let limit = limits(form, to.format);
    // Six-bit numbers take a byte each.
    let [to_width, from_width] = [to, from].map(|float| float.format.bits().next_power_of_two());
    let sources =
        if from.count == 1 { vec![Type::F32; 2] } else { vec![Type::Bits(2 * from_width)] };
    Some(Operation::sparse(Type::Bits(2 * to_width), &sources, move |[a, b, ..]| {
        let pair = if from.count == 1 { a << 32 | b } else { a };
        pack(2, to_width, |i| {
            limit(to.format.convert(from.format, pair >> (i * from_width), rounding))
        })
    }))
}

fn to_tensor_float(form: &mut Form) -> Option<Operation> {
    let rounding =
        Rounding::named(form.one_of(&["rna", "rn", "rz"])?).unwrap_or(Rounding::NearestAway);
    form.one_of(&["f32"])?;
    let limit = limits(form, TENSOR);
    let unused = SINGLE.bits() - TENSOR.bits();
    Some(Operation::sparse(B32, &[Type::F32], move |[a, ..]| {
        // `.rna` is integer arithmetic on a GPU, and merely cuts a NaN short.
        let cut = rounding == Rounding::NearestAway && SINGLE.is_nan(a);
        limit(if cut { a >> unused } else { TENSOR.convert(SINGLE, a, rounding) }) << unused
    }))
}

/// `cvt.pack.sat`: two saturated integers, below what fits of a third source.
fn pack_integers(form: &mut Form) -> Option<Operation> {
    form.one_of(&["sat"])?;
    let to = form.int(&["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"])?;
    let from = form.int(&["s32"])?;
    let mut sources = vec![S32; 2];
    if to.bits < 16 {
        sources.push(form.int(&["b32"])?.ty);
    }
    Some(Operation::sparse(B32, &sources, move |[a, b, c, _]| {
        let narrow = |bits| to.clamp(from.value(bits)) as u64 & to.mask;
        (c << to.bits | narrow(a)) << to.bits | narrow(b)
    }))
}
