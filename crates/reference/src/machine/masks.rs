//! Sets of lanes, as the bits of a word.

/// The numbers of the set bits, rising.
#[inline(always)]
pub fn each(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize % 32);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The lanes of `mask` for which `test` holds.
#[inline]
pub fn select(mask: u32, mut test: impl FnMut(usize) -> bool) -> u32 {
    each(mask).fold(0, |found, lane| found | u32::from(test(lane)) << lane)
}

/// The lanes of `mask` that come before the first one outside `allowed`.
#[inline]
pub fn leading(mask: u32, allowed: u32) -> u32 {
    let others = mask & !allowed;
    mask & !others & others.wrapping_sub(1)
}
