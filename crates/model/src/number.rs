//! Numbers as the bits of one element, and back.

use half::{bf16, f16};

use crate::ElementType;

/// The bits that an element of this type occupies.
pub fn mask(element: ElementType) -> u64 {
    u64::MAX >> (64 - 8 * element.size())
}

/// The least and greatest value of an integer type or `bool`.
pub fn integer_range(element: ElementType) -> (i128, i128) {
    let all = i128::from(mask(element));
    match element {
        ElementType::Bool => (0, 1),
        _ if element.is_signed_integer() => (-(all / 2) - 1, all / 2),
        _ => (0, all),
    }
}

pub fn integer_bits(element: ElementType, value: i128) -> u64 {
    value as u64 & mask(element)
}

pub fn integer_value(element: ElementType, bits: u64) -> i128 {
    let value = i128::from(bits & mask(element));
    let negative = element.is_signed_integer() && value > integer_range(element).1;
    if negative { value - i128::from(mask(element)) - 1 } else { value }
}

/// Rounds once, to nearest with ties to even.
pub fn float_bits(element: ElementType, value: f64) -> u64 {
    match element {
        ElementType::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        ElementType::Bf16 => bf16::from_f32(round_to_odd(value)).to_bits().into(),
        ElementType::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

pub fn float_value(element: ElementType, bits: u64) -> f64 {
    match element {
        ElementType::F16 => f16::from_bits(bits as u16).to_f64(),
        ElementType::Bf16 => bf16::from_bits(bits as u16).to_f64(),
        ElementType::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Narrows so that a second rounding is still correct. `half` can narrow an `f64` by itself, but
/// how it breaks near-ties depends on the processor.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if !near.is_finite() || f64::from(near) == value {
        return near;
    }
    let went_outward = f64::from(near).abs() > value.abs();
    f32::from_bits((near.to_bits() - u32::from(went_outward)) | 1)
}
