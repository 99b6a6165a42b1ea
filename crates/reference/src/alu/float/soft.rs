//! Correctly rounded arithmetic in any format and rounding mode, on integers.
//!
//! Where an operand is infinite or NaN, or a divisor zero, nothing is rounded and the host's
//! arithmetic gives the answer.

use crate::alu::format::{Finite, Format, Rounding};

impl Format {
    pub fn add(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        self.fma(a, self.one(), b, rounding)
    }

    pub fn sub(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        self.add(a, if self.is_nan(b) { b } else { b ^ self.sign_bit() }, rounding)
    }

    pub fn mul(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        // A zero of the product's own sign changes nothing.
        self.fma(a, b, (a ^ b) & self.sign_bit(), rounding)
    }

    pub fn fma(self, a: u64, b: u64, c: u64, rounding: Rounding) -> u64 {
        if !(self.is_finite(a) && self.is_finite(b) && self.is_finite(c)) {
            return self.special(self.widen(a).mul_add(self.widen(b), self.widen(c)), &[a, b, c]);
        }
        let (a, b) = (self.unpack(a), self.unpack(b));
        let product = Finite {
            negative: a.negative != b.negative,
            significand: a.significand * b.significand,
            exponent: a.exponent + b.exponent,
        };
        self.round(sum(product, self.unpack(c), rounding), rounding)
    }

    pub fn div(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if !(self.is_finite(a) && self.is_finite(b)) || self.is_zero(b) {
            return self.special(self.widen(a) / self.widen(b), &[a, b]);
        }
        let (a, b) = (spread(self.unpack(a)), self.unpack(b));
        let inexact = !a.significand.is_multiple_of(b.significand);
        let quotient = Finite {
            negative: a.negative != b.negative,
            significand: (a.significand / b.significand) | u128::from(inexact),
            exponent: a.exponent - b.exponent,
        };
        self.round(quotient, rounding)
    }

    pub fn sqrt(self, a: u64, rounding: Rounding) -> u64 {
        if !self.is_finite(a) || self.is_negative(a) {
            return self.special(self.widen(a).sqrt(), &[a]);
        }
        let a = spread(self.unpack(a));
        let square = a.significand << (a.exponent & 1);
        let root = square.isqrt();
        let significand = root | u128::from(root * root != square);
        self.round(Finite { negative: false, significand, exponent: a.exponent >> 1 }, rounding)
    }

    fn special(self, result: f64, operands: &[u64]) -> u64 {
        if result.is_nan() { self.nan_from(operands) } else { self.narrow(result) }
    }
}

/// Moves the highest bit to place 125, which leaves room for a carry above and spare bits below.
fn spread(value: Finite) -> Finite {
    let shift = value.significand.leading_zeros() - 2;
    let (significand, exponent) = (value.significand << shift, value.exponent - shift as i32);
    Finite { significand, exponent, ..value }
}

fn sum(a: Finite, b: Finite, rounding: Rounding) -> Finite {
    let size = |value: &Finite| (value.significand != 0, value.exponent, value.significand);
    let (a, b) = (spread(a), spread(b));
    let (large, small) = if size(&a) >= size(&b) { (a, b) } else { (b, a) };
    let gap = large.exponent.abs_diff(small.exponent);
    let kept = small.significand.unbounded_shr(gap);
    let aligned = kept | u128::from(kept.unbounded_shl(gap) != small.significand);
    if large.negative == small.negative {
        return Finite { significand: large.significand + aligned, ..large };
    }
    let significand = large.significand - aligned;
    let negative = if significand == 0 { rounding == Rounding::Down } else { large.negative };
    Finite { negative, significand, ..large }
}
