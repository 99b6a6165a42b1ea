//! Questions about two arrays of one output. One that cannot be read answers none of them.

use std::collections::HashSet;

use archsweep_model::{Arrays, Basis, Buffer, Difference, Digest, ElementType, remembered};

use crate::{lockstep::Lockstep, measure::Subject, number::Scale};

pub fn distance(
    arrays: &dyn Arrays,
    (name, buffer): (&str, Buffer),
    pair: (Digest, Digest),
    basis: Basis,
) -> Option<Difference> {
    let measure = || Subject::new(name, buffer, arrays).measure(&[pair], basis, None);
    remembered(arrays, (name, buffer, pair, basis), measure).ok()?.pop()
}

/// Whether floats differ in their last bits only. An element that cancelled to almost nothing is
/// measured by the size of a typical one.
pub fn is_close(arrays: &dyn Arrays, buffer: Buffer, pair: (Digest, Digest)) -> bool {
    remembered(arrays, (buffer, pair), || measure_closeness(arrays, buffer, pair).ok_or(()))
        .unwrap_or(false)
}

fn measure_closeness(arrays: &dyn Arrays, buffer: Buffer, pair: (Digest, Digest)) -> Option<bool> {
    let (digits, slack) = match buffer.element {
        ElementType::Bf16 => (7, 2.0),
        ElementType::F16 => (10, 8.0),
        ElementType::F32 => (23, 256.0),
        ElementType::F64 => (52, 4096.0),
        _ => return Some(false),
    };
    let bound = slack / 2_f64.powi(digits);
    let scale = Scale::new(buffer.element, None);
    let (size, mut widest) = (|key| scale.abs(key, scale.key(0)), 0.0_f64);
    let is_read = each_unequal(arrays, buffer, pair, |_, a, b| {
        let gap = scale.abs(a, b);
        if gap.is_infinite() || gap > bound * size(a) {
            widest = widest.max(gap);
        }
    });
    if !is_read || widest == 0.0 {
        return is_read.then_some(true);
    }
    let (mut lockstep, mut logarithms, mut count) = (Lockstep::default(), 0.0, 0.0);
    let place = lockstep.add(pair.0);
    let scanned = lockstep.scan(arrays, &buffer, |window| {
        let sizes = (0..window.len).map(|at| size(scale.key_at(&window.arrays[place], at)));
        for size in sizes.filter(|it| it.is_normal()) {
            logarithms += size.log2();
            count += 1.0;
        }
    });
    scanned.ok().map(|()| widest <= bound * (logarithms / count).exp2())
}

/// How far apart the floats of a pool lie, which holds arrays of many sizes.
#[derive(Clone, Copy)]
pub struct Spread {
    /// The widest gap in any short stretch, as a share of that stretch's largest value.
    pub share: f64,
    pub is_within_tolerance: bool,
}

/// With `before`, only of the elements in which the first of the pair differs from that.
pub fn spread(
    arrays: &dyn Arrays,
    buffer: Buffer,
    pair: (Digest, Digest),
    before: Option<Digest>,
) -> Option<Spread> {
    const STRETCH: usize = 128;
    let measure = || {
        let scale = Scale::new(buffer.element, buffer.output.and_then(|it| it.tolerance));
        let (mut lockstep, mut spread) =
            (Lockstep::default(), Spread { share: 0.0, is_within_tolerance: true });
        let (places, before) =
            ([pair.0, pair.1].map(|it| lockstep.add(it)), before.map(|it| lockstep.add(it)));
        let scanned = lockstep.scan(arrays, &buffer, |window| {
            let key = |place: usize, at| scale.key_at(&window.arrays[place], at);
            for first in (0..if window.is_uniform() { 0 } else { window.len }).step_by(STRETCH) {
                let (mut largest, mut widest) = (0.0_f64, 0.0_f64);
                for at in first..window.len.min(first + STRETCH) {
                    let [a, b] = places.map(|it| key(it, at));
                    if before.is_some_and(|it| key(it, at) == a) {
                        continue;
                    }
                    let size = if scale.is_finite(a) { scale.value(a).abs() } else { 0.0 };
                    // Read as floats, two small integers would seem close.
                    let is_integer = a != b && size > 0.0 && size < f64::from(f32::MIN_POSITIVE);
                    largest = largest.max(size);
                    widest = widest.max(if is_integer { f64::INFINITY } else { scale.abs(a, b) });
                    spread.is_within_tolerance &= a == b || scale.within(a, b, false);
                }
                spread.share = spread.share.max(if widest > 0.0 { widest / largest } else { 0.0 });
            }
        });
        scanned.map(|()| spread)
    };
    remembered(arrays, (pair, buffer, before), measure).ok()
}

/// Whether some words that differ are small integers. Read as floats they would be tiny or NaNs,
/// and so seem close. `are_expected` where the memory is known to hold integers too.
pub fn differ_as_integers(
    arrays: &dyn Arrays,
    buffer: Buffer,
    pair: (Digest, Digest),
    are_expected: bool,
) -> bool {
    // As the first 32 bits of a float, a number below this one makes it less than 1e-30.
    const TINY: u64 = 27 << 23;
    let (element, unused, limit, last_bits) = match buffer.element {
        ElementType::F32 => (ElementType::U32, 32, 1 << 22, 256),
        ElementType::F64 => (ElementType::U64, 0, 1 << 51, 4096),
        _ => return false,
    };
    let measure = || {
        let (mut is_found, mut tiny_are_far, mut others_are_far) = (false, false, false);
        let is_read = each_unequal(arrays, Buffer { element, ..buffer }, pair, |_, a, b| {
            // No rounding takes a denormal to several times its size, unless that is still small.
            let sizes = [a, b].map(|it| it & u64::MAX >> (unused + 1));
            let (least, most) = (a.min(b), sizes[0].max(sizes[1]));
            is_found |= (1..limit).contains(&least) && most >= limit.max(2 * least);
            if least >= limit && a.abs_diff(b) > last_bits {
                let is_tiny = a.max(b) >> (32 - unused) < TINY;
                *if is_tiny { &mut tiny_are_far } else { &mut others_are_far } = true;
            }

            let [a, b] = [a, b].map(|it| (it << unused) as i64 >> unused);
            // Denormals round by a few units, are flushed to zero, or cancel to round numbers.
            let is_rounding =
                a.min(b) >= 0 && (a.abs_diff(b) <= 4 || a.min(b) == 0 || (a | b) & 3 == 0);
            let are_small = a.unsigned_abs().max(b.unsigned_abs()) < limit;
            is_found |= are_small && (are_expected || !is_rounding);
        });
        // Cancellation would also part some floats that are larger, or negative.
        is_read.then_some(is_found || tiny_are_far && !others_are_far).ok_or(())
    };
    remembered(arrays, (pair, element, are_expected), measure).unwrap_or(false)
}

/// Whether `others` differ from `first`, and only in words that could all point into one heap in
/// each array.
pub fn differ_as_heap_addresses(
    arrays: &dyn Arrays,
    buffer: Buffer,
    first: Digest,
    others: &[Digest],
) -> bool {
    const ADDRESSES: std::ops::Range<u64> = 1 << 32..1 << 48;
    const WIDEST_HEAP: u64 = 1 << 32;
    let words = Buffer { element: ElementType::U64, count: buffer.bytes() / 8, ..buffer };
    let widen = |span: &mut [u64; 2], word: u64| *span = [span[0].min(word), span[1].max(word)];
    let is_heap = |[least, most]: [u64; 2]| {
        ADDRESSES.contains(&least) && ADDRESSES.contains(&most) && most - least < WIDEST_HEAP
    };
    let (mut ours, mut are_aligned) = ([u64::MAX, 0], true);
    let differs_so = |&other: &Digest| {
        let mut theirs = [u64::MAX, 0];
        let is_read = each_unequal(arrays, words, (first, other), |_, a, b| {
            widen(&mut ours, a);
            widen(&mut theirs, b);
            are_aligned &= (a | b) % 8 == 0;
        });
        is_read && is_heap(theirs)
    };
    words.bytes() == buffer.bytes() && others.iter().all(differs_so) && are_aligned && is_heap(ours)
}

/// Some indices at which they differ: the widest gaps by two measures, and others spread over all.
pub fn telling_places(arrays: &dyn Arrays, buffer: Buffer, pair: (Digest, Digest)) -> Vec<u64> {
    const STRETCHES: u64 = 16;
    const WIDEST: usize = 4;
    let find = || {
        let (scale, stretch) = (Scale::new(buffer.element, None), buffer.count.div_ceil(STRETCHES));
        // For each stretch, the size and the index of its widest gap by each measure.
        let mut widest = [[None::<(f64, u64)>; STRETCHES as usize]; 2];
        let is_read = each_unequal(arrays, buffer, pair, |index, a, b| {
            for (widest, gap) in widest.iter_mut().zip([scale.abs(a, b), a.abs_diff(b) as f64]) {
                let own = &mut widest[(index / stretch) as usize];
                if own.is_none_or(|it| gap > it.0) {
                    *own = Some((gap, index));
                }
            }
        });
        let [by_size, by_steps] = widest.map(|it| {
            let mut found = Vec::from_iter(it.into_iter().flatten());
            found.sort_by(|a, b| b.0.total_cmp(&a.0));
            found
        });
        let (mut places, mut seen) =
            ([&by_steps[..by_steps.len().min(WIDEST)], &by_size].concat(), HashSet::new());
        places.retain(|it| seen.insert(it.1));
        is_read.then(|| Vec::from_iter(places.iter().map(|it| it.1))).ok_or(())
    };
    remembered(arrays, (buffer, pair), find).unwrap_or_default()
}

/// Whether both hold the same values, in whatever order.
pub fn is_reordered(arrays: &dyn Arrays, buffer: Buffer, pair: (Digest, Digest)) -> bool {
    let scatter = |key: u64| {
        let mixed = (key ^ key >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
    };
    let mut balance = 0_u64;
    let is_read = each_unequal(arrays, buffer, pair, |_, a, b| {
        balance = balance.wrapping_add(scatter(a)).wrapping_sub(scatter(b));
    });
    is_read && balance == 0
}

/// Visits the index of each element that lies outside the tolerance. False if it cannot be read.
pub fn each_difference(
    arrays: &dyn Arrays,
    buffer: Buffer,
    pair: (Digest, Digest),
    mut visit: impl FnMut(u64),
) -> bool {
    let scale = Scale::new(buffer.element, buffer.output.and_then(|it| it.tolerance));
    each_unequal(arrays, buffer, pair, |index, a, b| {
        if !scale.within(a, b, false) {
            visit(index);
        }
    })
}

/// Visits the index and the keys of each element that differs.
fn each_unequal(
    arrays: &dyn Arrays,
    buffer: Buffer,
    (a, b): (Digest, Digest),
    mut visit: impl FnMut(u64, u64, u64),
) -> bool {
    let (scale, mut lockstep) = (Scale::new(buffer.element, None), Lockstep::default());
    let places = [a, b].map(|digest| lockstep.add(digest));
    let scanned = lockstep.scan(arrays, &buffer, |window| {
        let [ours, theirs] = places.map(|place| &window.arrays[place]);
        for at in 0..if ours == theirs { 0 } else { window.len } {
            let (a, b) = (scale.key_at(ours, at), scale.key_at(theirs, at));
            if a != b {
                visit(window.first + at as u64, a, b);
            }
        }
    });
    scanned.is_ok()
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read};

    use archsweep_model::Init;

    use super::*;

    struct Two([Vec<u8>; 2]);

    impl Arrays for Two {
        fn open(&self, digest: Digest) -> io::Result<Box<dyn Read + '_>> {
            let found = self.0.iter().find(|it| Digest::of(it) == digest);
            Ok(Box::new(&found.ok_or(io::ErrorKind::NotFound)?[..]))
        }
    }

    fn are_integers(words: &[[u32; 2]]) -> bool {
        let side = |at: usize| Vec::from_iter(words.iter().flat_map(|it| it[at].to_le_bytes()));
        let (arrays, count) = (Two([0, 1].map(side)), words.len() as u64);
        let buffer = Buffer { element: ElementType::F32, count, init: Init::Poison, output: None };
        let pair = (Digest::of(&arrays.0[0]), Digest::of(&arrays.0[1]));
        differ_as_integers(&arrays, buffer, pair, false)
    }

    #[test]
    fn addresses_in_a_heap_are_told_from_the_numbers_beside_them() {
        let are_addresses = |words: &[[u64; 2]]| {
            let side = |at: usize| Vec::from_iter(words.iter().flat_map(|it| it[at].to_le_bytes()));
            let (arrays, count) = (Two([0, 1].map(side)), 8 * words.len() as u64);
            let buffer =
                Buffer { element: ElementType::U8, count, init: Init::Poison, output: None };
            let [first, other] = [0, 1].map(|at| Digest::of(&arrays.0[at]));
            differ_as_heap_addresses(&arrays, buffer, first, &[other])
        };
        let moved = [0x7f3a_12c0_0050, 0x2_0d3f_fe20];
        assert!(are_addresses(&[moved, [7, 7], moved.map(|it| it + 80)]));
        let unaligned = [moved[0] + 16, moved[1] + 1];
        for wrong in
            [[7, 8], [5 << 32, 6 << 32], [moved[0], 0], unaligned, [1.5, 2.5].map(f64::to_bits)]
        {
            assert!(!are_addresses(&[moved, wrong]), "{wrong:x?}");
        }
    }

    #[test]
    fn integers_among_floats_are_told_from_floats_that_round() {
        let floats = |a: f32, b: f32| [a.to_bits(), b.to_bits()];
        let rounded = floats(1.5, 1.5_f32.next_up());
        for wrong in [[4711, 4790], [4711, 9_999_999], [5_000_011, 9_999_999], [1 << 26, 1 << 27]] {
            assert!(are_integers(&[rounded, wrong]), "{wrong:?}");
        }
        for right in [
            &[floats(1e-35, 1e-35_f32.next_up())][..],
            &[floats(1e-40, 0.0), floats(2e-38, 0.0)],
            &[floats(1e-9, 3e-9)],
            &[floats(1e-33, 2e-33), floats(-1e-34, -3e-34)],
            &[floats(1e-33, 2e-33), floats(1e-12, 1.1e-12)],
        ] {
            assert!(!are_integers(&[&[rounded], right].concat()), "{right:?}");
        }
    }
}
