//! Inputs: edge values first, and seeded ones after them. They are the same on every host.

use std::{array, f64::consts};

use rustc_apfloat::Float;

use crate::real::Real;

/// Rows of operands in a kernel that has a thread for each.
pub(crate) const ROWS: usize = 2048;

/// SplitMix64, from this seed.
pub(crate) struct Draw(pub u64);

impl Draw {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.word() % end
    }

    pub fn between(&mut self, (low, high): (f64, f64)) -> f64 {
        low + (high - low) * ((self.word() >> 11) as f64 / (1_u64 << 53) as f64)
    }

    /// Of either sign, and of any binary exponent from `low` to `high` alike.
    fn of_exponent(&mut self, low: i32, high: i32) -> f64 {
        let exponent = (1023 + low).max(0) as u64 + self.below((high - low.max(-1023)) as u64 + 1);
        f64::from_bits(self.word() & !(0x7FF << 52) | exponent << 52)
    }
}

pub(crate) fn words(seed: u64, count: usize) -> Vec<u32> {
    let mut draw = Draw(seed);
    (0..count).map(|_| draw.word() as u32).collect()
}

pub(crate) fn uniform<T: Real>(seed: u64, count: usize, range: (f64, f64)) -> Vec<T> {
    let mut draw = Draw(seed);
    (0..count).map(|_| T::narrow(draw.between(range))).collect()
}

/// From `-most` to `most`.
pub(crate) fn small(seed: u64, count: usize, most: i32) -> Vec<i32> {
    let mut draw = Draw(seed);
    (0..count).map(|_| draw.below(2 * most as u64 + 1) as i32 - most).collect()
}

/// Integers of this many bits, the sign among them. The first rows are every triple of edges.
pub(crate) fn integers(bits: u32, is_signed: bool) -> Vec<[i128; 4]> {
    let (top, half) = (1_i128 << (bits - 1), 1_i128 << (bits / 2));
    let edges = [0, 1, 2, -1, -2, top - 1, top, half - 1, half];
    let unused = 128 - bits;
    let fit = |it: i128| if is_signed { it << unused >> unused } else { it & (2 * top - 1) };
    let mut draw = Draw(bits.into());
    let row = |row: usize| {
        array::from_fn(|column| match row {
            ..729 if column < 3 => fit(edges[row / 9_usize.pow(column as u32) % 9]),
            ..1400 => fit(draw.word().into()),
            _ => fit((draw.word() as i64 >> (63 - draw.below(bits.into()))).into()),
        })
    };
    (0..ROWS).map(row).collect()
}

/// The arguments that a function is tried on.
#[derive(Clone, Copy)]
pub(crate) struct Domain {
    /// Where the function is used most. Half of the seeded values lie here.
    pub range: (f64, f64),
    /// Other values are replaced by ones from the range.
    pub allows: fn(f64) -> bool,
}

impl Domain {
    pub const fn around(low: f64, high: f64) -> Self {
        Self { range: (low, high), allows: |_| true }
    }

    pub const fn only(self, allows: fn(f64) -> bool) -> Self {
        Self { allows, ..self }
    }

    /// With more than one operand, the first rows are every pair of edges.
    pub fn rows<T: Real>(self, operands: usize) -> Vec<[T; 4]> {
        let edges = edges::<T>(operands == 1);
        let (count, mut draw) = (edges.len(), Draw(T::Soft::BITS as u64));
        let edge_rows = if operands == 1 { count } else { count * count };
        let least = T::Soft::MIN_EXP - T::Soft::PRECISION as i32;
        let mut value = |row: usize, column: usize| {
            let value = T::narrow(match (column, row % 8) {
                (0, _) if row < edge_rows => edges[row % count],
                (1, _) if row < edge_rows => edges[row / count],
                _ if row < edge_rows => edges[draw.below(count as u64) as usize],
                (_, 0..4) => draw.between(self.range),
                // With few digits, as integers and the ties of narrower formats have.
                (_, 4) => {
                    f64::from_bits(draw.between(self.range).to_bits() & !0 << (27 + draw.below(25)))
                }
                (_, 5) => draw.of_exponent(-8, 8),
                (_, 6) => draw.of_exponent(-60, 60),
                _ => draw.of_exponent(least, T::Soft::MAX_EXP),
            });
            let mut candidates =
                std::iter::successors(Some(value), |_| Some(T::narrow(draw.between(self.range))));
            candidates.find(|it| (self.allows)(it.wide())).unwrap_or(value)
        };
        let unused = T::narrow(0.0);
        let row = |row| {
            array::from_fn(|column| if column < operands { value(row, column) } else { unused })
        };
        (0..ROWS).map(row).collect()
    }
}

fn edges<T: Real>(is_thorough: bool) -> Vec<f64> {
    let value = |soft| T::from_soft(soft).wide();
    let (one, normal) = (T::narrow(1.0).soft(), T::Soft::smallest_normalized());
    let mut sizes = vec![0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY];
    sizes.extend([T::Soft::SMALLEST, normal, T::Soft::largest(), one.next_up().value].map(value));
    if is_thorough {
        let whole = (1_u64 << (T::Soft::PRECISION - 1)) as f64;
        let below = [normal, one, T::narrow(0.5).soft(), T::narrow(2.0).soft()];
        sizes.extend(below.map(|it| value(it.next_down().value)));
        sizes.extend([0.25, 1.5, 2.5, 10.0, whole - 0.5, whole, whole + 1.0, 1.0 / whole]);
        sizes.extend([consts::E, consts::FRAC_PI_4, consts::FRAC_PI_2, consts::PI, consts::TAU]);
        // Where exponentials overflow or vanish, and where half precision ends.
        sizes.extend([88.5, 89.0, 103.0, 709.5, 710.0, 744.0, 65504.0, 65520.0]);
    }
    sizes.into_iter().flat_map(|it| [it, -it]).chain([f64::NAN]).collect()
}
