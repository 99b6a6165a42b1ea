//! Seeded inputs. Baselines depend on these bytes, so the algorithm never changes.
//!
//! Element `i` draws the word `mix(mix(seed) + (i + 1) * 0x9E3779B97F4A7C15)`, modulo 2^64, where
//! `mix` is the output function of SplitMix64.
//!
//! - An integer or `bool` is `min + floor(word * (max - min + 1) / 2^64)`.
//! - A float is `min * (1 - u) + max * u` with `u = floor(word / 2^11) / 2^53`. Each step is one
//!   `f64` operation. The sum is kept within the bounds and rounded to the element's type, to
//!   nearest with ties to even.

use crate::{ElementType, Random, number};

impl Random {
    /// Writes the elements from index `first` on, as many as fit in `out`.
    pub fn fill(&self, element: ElementType, first: u64, out: &mut [u8]) {
        if element.is_float() {
            let [min, max] = [self.min, self.max].map(|bits| number::float_value(element, bits));
            self.fill_with(element, first, out, |word| {
                let u = (word >> 11) as f64 / (1u64 << 53) as f64;
                number::float_bits(element, within(min * (1.0 - u) + max * u, min, max))
            });
        } else {
            let choices = u128::from(self.max.wrapping_sub(self.min) & number::mask(element)) + 1;
            self.fill_with(element, first, out, |word| {
                self.min.wrapping_add(((u128::from(word) * choices) >> 64) as u64)
            });
        }
    }

    /// Whether the bounds are finite values of the type, and in order.
    pub fn has_sound_bounds(&self, element: ElementType) -> bool {
        let bounds = [self.min, self.max];
        if element.is_float() {
            let [min, max] = bounds.map(|bits| number::float_value(element, bits));
            min.is_finite() && max.is_finite() && min <= max
        } else {
            let [min, max] = bounds.map(|bits| number::integer_value(element, bits));
            min <= max && max <= number::integer_range(element).1
        }
    }

    fn fill_with(
        &self,
        element: ElementType,
        first: u64,
        out: &mut [u8],
        bits: impl Fn(u64) -> u64,
    ) {
        const STEP: u64 = 0x9E37_79B9_7F4A_7C15;
        let mut counter = mix(self.seed).wrapping_add(first.wrapping_mul(STEP));
        let next = || {
            counter = counter.wrapping_add(STEP);
            bits(mix(counter))
        };
        match element.size() {
            1 => store::<1>(out, next),
            2 => store::<2>(out, next),
            4 => store::<4>(out, next),
            _ => store::<8>(out, next),
        }
    }
}

fn store<const SIZE: usize>(out: &mut [u8], mut next: impl FnMut() -> u64) {
    for slot in out.as_chunks_mut::<SIZE>().0 {
        slot.copy_from_slice(&next().to_le_bytes()[..SIZE]);
    }
}

fn mix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ (word >> 31)
}

/// `f64::clamp` panics on bad bounds, and `f64::max` leaves the sign of a zero open.
fn within(value: f64, min: f64, max: f64) -> f64 {
    match value {
        _ if value < min => min,
        _ if value > max => max,
        _ => value,
    }
}
