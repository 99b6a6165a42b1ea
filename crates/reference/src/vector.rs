//! Loops over all lanes of a warp, as vector instructions.

use fearless_simd::{Level, dispatch, mask64x8, prelude::*, u64x8};

use crate::alu::{LANES, Lanes};

/// Runs `work` compiled for the widest vectors that this processor has. That holds only for what is
/// inlined into it, so `work` and the functions on its hot path are `#[inline(always)]`.
#[inline(always)]
pub fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn on_any_processor<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    #[cfg(target_arch = "x86_64")]
    {
        let level = Level::new();
        if let Some(vectors) = level.as_avx512() {
            return vectors.vectorize(work);
        }
        if let Some(vectors) = level.as_avx2() {
            return vectors.vectorize(work);
        }
    }
    on_any_processor(work)
}

/// Begins a cache line, so that no vector lies across two.
#[derive(Default)]
#[repr(align(64))]
pub struct Aligned<T>(pub T);

/// The value of each lane, active or not. Unlike `array::from_fn`, it is always inlined.
#[inline(always)]
pub fn per_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut all = [T::default(); LANES];
    for (lane, own) in all.iter_mut().enumerate() {
        *own = value(lane);
    }
    all
}

/// The lanes, active or not, for which `test` holds.
#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    let mut found = 0;
    for lane in 0..LANES {
        found |= u32::from(test(lane)) << lane;
    }
    found
}

/// Copies the lanes in `mask`.
#[inline(always)]
pub fn merge(to: &mut Lanes, from: &Lanes, mask: u32) {
    if mask == u32::MAX { *to = *from } else { merge_apart(to, from, mask) }
}

#[inline(never)]
fn merge_apart(to: &mut Lanes, from: &Lanes, mask: u32) {
    dispatch!(Level::new(), simd => merge_with(simd, to, from, mask));
}

// The compiler does not reliably find the vector form of the following.

/// As [`merge`], for code that knows its vectors.
#[inline(always)]
pub fn merge_with(simd: impl Simd, to: &mut Lanes, from: &Lanes, mask: u32) {
    if mask == u32::MAX {
        return *to = *from;
    }
    for first in [0, 8, 16, 24] {
        let (to, from) = (&mut to[first..first + 8], &from[first..first + 8]);
        let taken = mask64x8::from_bitmask(simd, u64::from(mask >> first & 0xff));
        taken.select(u64x8::from_slice(simd, from), u64x8::from_slice(simd, to)).store_slice(to);
    }
}

/// The lanes that have all of these bits set.
#[inline(always)]
pub fn lanes_with_bits(simd: impl Simd, lanes: &Lanes, bits: u64) -> u32 {
    let (bits, mut found) = (u64x8::splat(simd, bits), 0);
    for first in [0, 8, 16, 24] {
        let eight = u64x8::from_slice(simd, &lanes[first..first + 8]);
        found |= ((eight & bits).simd_eq(bits).to_bitmask() as u32) << first;
    }
    found
}
