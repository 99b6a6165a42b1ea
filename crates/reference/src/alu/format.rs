//! Binary floating-point formats, and rounding into them.

use super::{Type, types::low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "rn" => Some(Self::NearestEven),
            "rz" => Some(Self::Zero),
            "rm" => Some(Self::Down),
            "rp" => Some(Self::Up),
            _ => None,
        }
    }

    /// `rni`, `rzi`, `rmi` or `rpi`.
    pub fn to_integer(name: &str) -> Option<Self> {
        Self::named(name.strip_suffix('i')?)
    }

    fn truncates(self, negative: bool) -> bool {
        self == Self::Zero || self == if negative { Self::Up } else { Self::Down }
    }
}

/// The number `significand * 2^exponent`. An inexact one has spare low bits, the last of them set.
#[derive(Clone, Copy, Debug)]
pub struct Finite {
    pub negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Finite {
    pub fn integer(value: i128) -> Self {
        Self { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }
    }

    /// The exponent of the highest set bit.
    pub fn leading_exponent(self) -> i32 {
        self.exponent + 127 - self.significand.leading_zeros() as i32
    }

    /// The magnitude as a whole number of `2^unit`, which must fit.
    pub fn in_units(self, unit: i32, rounding: Rounding) -> u128 {
        let dropped = unit.abs_diff(self.exponent);
        if unit <= self.exponent {
            return self.significand.unbounded_shl(dropped);
        }
        let kept = self.significand.unbounded_shr(dropped);
        let half = self.significand.unbounded_shr(dropped - 1) & 1 == 1;
        let more = self.significand & !u128::MAX.unbounded_shl(dropped - 1) != 0;
        let up = match rounding {
            Rounding::NearestEven => half && (more || kept & 1 == 1),
            Rounding::NearestAway => half,
            directed => (half || more) && !directed.truncates(self.negative),
        };
        kept + u128::from(up)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    pub fraction_bits: u32,
    /// The bits of the largest finite number.
    pub largest: u64,
    /// The bits of infinity, or of the largest number where there is none. All above is NaN.
    pub infinity: u64,
}

pub const HALF: Format = Format::ieee(5, 10);
pub const BRAIN: Format = Format::ieee(8, 7);
pub const TENSOR: Format = Format::ieee(8, 10);
pub const SINGLE: Format = Format::ieee(8, 23);
pub const DOUBLE: Format = Format::ieee(11, 52);

impl Format {
    pub const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Self {
        let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
        Self { exponent_bits, fraction_bits, largest: infinity - 1, infinity }
    }

    pub const fn without_infinity(exponent_bits: u32, fraction_bits: u32, largest: u64) -> Self {
        Self { exponent_bits, fraction_bits, largest, infinity: largest }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline]
    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    #[inline]
    pub fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    #[inline]
    pub fn smallest_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    /// The NaN that a GPU gives for an invalid operation.
    #[inline]
    pub fn nan(self) -> u64 {
        if self == DOUBLE { 0xfff8 << 48 } else { self.sign_bit() - 1 }
    }

    /// The result when that is NaN. Only double precision passes on an operand's payload.
    #[inline]
    pub fn nan_from(self, operands: &[u64]) -> u64 {
        let mut nan = self.nan();
        // The first that is one counts.
        for &bits in operands.iter().rev() {
            nan = if self == DOUBLE && self.is_nan(bits) { bits | 1 << 51 } else { nan };
        }
        nan
    }

    #[inline]
    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign_bit() - 1)
    }

    #[inline]
    pub fn signed(self, negative: bool, magnitude: u64) -> u64 {
        if negative { magnitude | self.sign_bit() } else { magnitude }
    }

    #[inline]
    pub fn is_negative(self, bits: u64) -> bool {
        bits & self.sign_bit() != 0
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity
    }

    #[inline]
    pub fn is_finite(self, bits: u64) -> bool {
        self.magnitude(bits) <= self.largest
    }

    #[inline]
    pub fn is_zero(self, bits: u64) -> bool {
        self.magnitude(bits) == 0
    }

    #[inline]
    pub fn is_subnormal(self, bits: u64) -> bool {
        (1..self.smallest_normal()).contains(&self.magnitude(bits))
    }

    /// `.ftz`: a subnormal number becomes a zero of its sign.
    #[inline]
    pub fn flush_if(self, flushes: bool, bits: u64) -> u64 {
        if flushes && self.is_subnormal(bits) { bits & self.sign_bit() } else { bits }
    }

    /// `.sat`: clamps to `[+0, 1]`, and NaN becomes zero.
    pub fn saturate(self, bits: u64) -> u64 {
        if self.is_nan(bits) || self.is_negative(bits) { 0 } else { bits.min(self.one()) }
    }

    /// `.relu`: a negative number becomes zero.
    pub fn rectify(self, bits: u64) -> u64 {
        if self.is_negative(bits) && !self.is_nan(bits) { 0 } else { bits }
    }

    /// The value of finite `bits`.
    pub fn unpack(self, bits: u64) -> Finite {
        let magnitude = self.magnitude(bits);
        let biased = (magnitude >> self.fraction_bits).max(1);
        Finite {
            negative: self.is_negative(bits),
            significand: (magnitude - ((biased - 1) << self.fraction_bits)).into(),
            exponent: biased as i32 - self.bias() - self.fraction_bits as i32,
        }
    }

    pub fn round(self, value: Finite, rounding: Rounding) -> u64 {
        if value.significand == 0 {
            return self.signed(value.negative, 0);
        }
        let leading = value.leading_exponent().max(1 - self.bias());
        let significand = value.in_units(leading - self.fraction_bits as i32, rounding);
        // The hidden bit, and any carry out of the rounding, add to the exponent field.
        let magnitude = (((leading + self.bias() - 1) as u128) << self.fraction_bits) + significand;
        let limit = if rounding.truncates(value.negative) { self.largest } else { self.infinity };
        self.signed(value.negative, magnitude.min(limit.into()) as u64)
    }

    /// Converts from another format. Every NaN becomes [`Self::nan`].
    pub fn convert(self, from: Format, bits: u64, rounding: Rounding) -> u64 {
        if from.is_finite(bits) {
            self.round(from.unpack(bits), rounding)
        } else if from.is_nan(bits) {
            self.nan()
        } else {
            self.signed(from.is_negative(bits), self.infinity)
        }
    }

    /// The value, which a double holds exactly.
    #[inline]
    pub fn widen(self, bits: u64) -> f64 {
        match self {
            DOUBLE => f64::from_bits(bits),
            SINGLE => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(DOUBLE.convert(self, bits, Rounding::Zero)),
        }
    }

    /// The nearest number to `value`.
    pub fn narrow(self, value: f64) -> u64 {
        match self {
            SINGLE if !value.is_nan() => (value as f32).to_bits().into(),
            _ => self.convert(DOUBLE, value.to_bits(), Rounding::NearestEven),
        }
    }
}

/// A floating-point type: one number, or two packed into a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Float {
    pub format: Format,
    pub count: u32,
}

impl Float {
    pub fn named(name: &str) -> Option<Self> {
        let (element, count) = name.strip_suffix("x2").map_or((name, 1), |element| (element, 2));
        let format = match element {
            "f16" => HALF,
            "bf16" => BRAIN,
            "f32" => SINGLE,
            "f64" if count == 1 => DOUBLE,
            _ => return None,
        };
        Some(Self { format, count })
    }

    pub fn ty(self) -> Type {
        match (self.format, self.count) {
            (HALF, 1) => Type::F16,
            (BRAIN, 1) => Type::Bf16,
            (SINGLE, 1) => Type::F32,
            (DOUBLE, 1) => Type::F64,
            (format, count) => Type::Bits(format.bits() * count),
        }
    }

    #[inline]
    pub fn element(self, bits: u64, index: u32) -> u64 {
        bits >> (index * self.format.bits()) & low_bits(self.format.bits())
    }
}
