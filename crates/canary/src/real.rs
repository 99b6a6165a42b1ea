//! The four floating-point formats, with exact arithmetic in any rounding mode.

use half::{bf16, f16};
use rustc_apfloat::{
    Float, FloatConvert, Round,
    ieee::{BFloat, Double, Half, Quad, Single},
};

use crate::kernel::Element;

/// By the suffix that CUDA's intrinsics give them.
pub(crate) const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("ru", Round::TowardPositive),
    ("rd", Round::TowardNegative),
];

pub(crate) trait Real: Element {
    type Soft: Float;
    fn soft(self) -> Self::Soft;
    fn from_soft(soft: Self::Soft) -> Self;
    fn wide(self) -> f64;
    fn rounded(value: f64, mode: Round) -> Self;
    /// Rounds to nearest. Every NaN becomes one NaN, since hosts differ in which they produce.
    fn narrow(value: f64) -> Self;
}

macro_rules! real {
    ($rust:ty, $soft:ty, $narrow:expr) => {
        impl Real for $rust {
            type Soft = $soft;

            fn soft(self) -> $soft {
                <$soft>::from_bits(self.to_bits().into())
            }

            fn from_soft(soft: $soft) -> Self {
                Self::from_bits(soft.to_bits() as _)
            }

            fn wide(self) -> f64 {
                self.into()
            }

            fn rounded(value: f64, mode: Round) -> Self {
                Self::from_soft(value.soft().convert_r(mode, &mut false).value)
            }

            fn narrow(value: f64) -> Self {
                if value.is_nan() { Self::NAN } else { $narrow(value) }
            }
        }
    };
}

real!(f64, Double, std::convert::identity);
real!(f32, Single, |it| it as f32);
// The `half` crate drops the low bits of an `f64` before it rounds.
real!(f16, Half, |it| Self::rounded(it, Round::NearestTiesToEven));
real!(bf16, BFloat, |it| Self::rounded(it, Round::NearestTiesToEven));

/// With 113 bits, in which the product of two `f64` is exact.
pub(crate) fn quad(value: f64) -> Quad {
    value.soft().convert(&mut false).value
}

pub(crate) fn from_quad(value: Quad) -> f64 {
    f64::from_soft(value.convert(&mut false).value)
}
