//! Elements of every type on one ordered scale, with their distances.

use archsweep_model::{ElementType, Tolerance};
use half::{bf16, f16};

/// An element's rank among all values of its type. Neighbours differ by one, `-0.0` lies just
/// below `0.0`, and every NaN is the same key, above infinity.
pub(super) type Key = u64;

const FLOAT_ZERO: Key = 1 << 63;
const FLOAT_NAN: Key = Key::MAX;

#[derive(Debug, Clone, Copy)]
pub(super) struct Scale {
    element: ElementType,
    tolerance: Option<Tolerance>,
    sign_bit: u64,
    /// The bits of positive infinity, for floating-point types.
    infinity: Option<u64>,
}

impl Scale {
    pub fn new(element: ElementType, tolerance: Option<Tolerance>) -> Self {
        let infinity = match element {
            ElementType::F16 => Some(f16::INFINITY.to_bits().into()),
            ElementType::Bf16 => Some(bf16::INFINITY.to_bits().into()),
            ElementType::F32 => Some(f32::INFINITY.to_bits().into()),
            ElementType::F64 => Some(f64::INFINITY.to_bits()),
            _ => None,
        };
        Self { element, tolerance, sign_bit: 1 << (element.size() * 8 - 1), infinity }
    }

    /// Whether other bits always mean another value: there is no tolerance, and no NaN.
    pub fn is_bit_for_bit(&self) -> bool {
        self.tolerance.is_none() && self.infinity.is_none()
    }

    pub fn bits(&self, array: &[u8], index: usize) -> u64 {
        match self.element.size() {
            1 => array[index].into(),
            2 => u16::from_le_bytes(array.as_chunks().0[index]).into(),
            4 => u32::from_le_bytes(array.as_chunks().0[index]).into(),
            _ => u64::from_le_bytes(array.as_chunks().0[index]),
        }
    }

    pub fn key_at(&self, array: &[u8], index: usize) -> Key {
        self.key(self.bits(array, index))
    }

    pub fn key(&self, bits: u64) -> Key {
        let magnitude = bits & !self.sign_bit;
        match self.infinity {
            Some(infinity) if magnitude > infinity => FLOAT_NAN,
            Some(_) if magnitude == bits => FLOAT_ZERO + magnitude,
            Some(_) => FLOAT_ZERO - 1 - magnitude,
            None if self.element.is_signed_integer() => bits ^ self.sign_bit,
            None => bits,
        }
    }

    pub fn is_nan(&self, key: Key) -> bool {
        self.infinity.is_some() && key == FLOAT_NAN
    }

    pub fn is_finite(&self, key: Key) -> bool {
        self.infinity.is_none_or(|inf| (FLOAT_ZERO - inf..FLOAT_ZERO + inf).contains(&key))
    }

    fn integer(&self, key: Key) -> i128 {
        let zero = if self.element.is_signed_integer() { self.sign_bit } else { 0 };
        i128::from(key) - i128::from(zero)
    }

    pub fn value(&self, key: Key) -> f64 {
        let (sign, bits) = match key.checked_sub(FLOAT_ZERO) {
            Some(magnitude) => (1.0, magnitude),
            None => (-1.0, FLOAT_ZERO - 1 - key),
        };
        match self.element {
            ElementType::F16 => sign * f16::from_bits(bits as u16).to_f64(),
            ElementType::Bf16 => sign * bf16::from_bits(bits as u16).to_f64(),
            ElementType::F32 => sign * f64::from(f32::from_bits(bits as u32)),
            ElementType::F64 => sign * f64::from_bits(bits),
            _ => self.integer(key) as f64,
        }
    }

    /// Steps from one finite value to the other. The two zeros are one value.
    pub fn ulp(&self, a: Key, b: Key) -> u64 {
        let crosses_zero = self.infinity.is_some() && (a < FLOAT_ZERO) != (b < FLOAT_ZERO);
        a.abs_diff(b) - u64::from(crosses_zero)
    }

    /// Infinite exactly when the keys differ and one is not finite.
    pub fn abs(&self, a: Key, b: Key) -> f64 {
        if a == b || self.infinity.is_none() {
            a.abs_diff(b) as f64
        } else if self.is_finite(a) && self.is_finite(b) {
            (self.value(a) - self.value(b)).abs().min(f64::MAX)
        } else {
            f64::INFINITY
        }
    }

    /// Relative to `b` if that is the expected value, else to the larger, so that order is no matter.
    pub fn rel(&self, a: Key, b: Key, b_is_expected: bool) -> f64 {
        let (abs, size) = (self.abs(a, b), self.value(b).abs());
        let size = if b_is_expected { size } else { size.max(self.value(a).abs()) };
        if abs == 0.0 { 0.0 } else { abs / size }
    }

    /// No tolerance reaches from a number to an infinity or a NaN.
    pub fn within(&self, a: Key, b: Key, b_is_expected: bool) -> bool {
        let close = |Tolerance { ulp, abs, rel }| {
            ulp.is_some_and(|bound| self.ulp(a, b) <= bound)
                || abs.is_some_and(|bound| self.abs(a, b) <= bound)
                || rel.is_some_and(|bound| self.rel(a, b, b_is_expected) <= bound)
        };
        a == b || (self.is_finite(a) && self.is_finite(b) && self.tolerance.is_some_and(close))
    }

    /// With the fewest digits that tell the value from its neighbours.
    pub fn show(&self, key: Key) -> String {
        match self.element {
            _ if self.is_nan(key) => "NaN".to_owned(),
            ElementType::F64 => format!("{:?}", self.value(key)),
            element if element.is_float() => format!("{:?}", self.value(key) as f32),
            _ => self.integer(key).to_string(),
        }
    }
}

/// The least and greatest of some keys.
#[derive(Debug, Clone, Copy)]
pub(super) struct Range {
    pub least: Key,
    pub greatest: Key,
}

impl Range {
    pub const EMPTY: Self = Self { least: Key::MAX, greatest: Key::MIN };

    pub fn with(self, key: Key) -> Self {
        Self { least: self.least.min(key), greatest: self.greatest.max(key) }
    }

    /// Of one element over some of a window's arrays.
    pub fn at(scale: &Scale, window: &[Vec<u8>], arrays: &[usize], index: usize) -> Self {
        arrays
            .iter()
            .map(|&array| scale.key_at(&window[array], index))
            .fold(Self::EMPTY, Self::with)
    }

    /// When the two ends are within the tolerance, so is every pair between them.
    pub fn is_within(self, scale: &Scale) -> bool {
        scale.within(self.least, self.greatest, false)
    }
}
