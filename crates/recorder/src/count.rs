//! Counts a kernel's launches, and picks those to hash.

/// Each time that so many bytes have been hashed for a kernel, half as many of its launches are.
/// It is counted in bytes and not in time, so that every run leaves out the same launches.
const ALLOWANCE: u64 = 256 << 30;
/// A program with many kernels shares this among them.
const ALL_ALLOWANCES: u64 = 2 << 40;
/// What a launch counts as at least, which bounds the record of a long run.
const LEAST_CHARGE: u64 = 2 << 20;

#[derive(Default)]
pub struct Count {
    pub launches: u64,
    /// Since the last halving.
    charged: u64,
    halvings: u32,
}

impl Count {
    /// Whether to hash the next launch, which reaches `bytes`, when the program has used so many kernels.
    pub fn is_due(&mut self, bytes: u64, kernels: usize) -> bool {
        let is_due = self.launches.trailing_zeros() >= self.halvings;
        self.charged += if is_due { bytes.max(LEAST_CHARGE) } else { 0 };
        if self.charged >= ALLOWANCE.min(ALL_ALLOWANCES / kernels.next_power_of_two() as u64) {
            (self.charged, self.halvings) = (0, self.halvings + 1);
        }
        is_due
    }
}

#[test]
fn hashing_thins_out_sooner_among_many_kernels_and_keeps_the_powers_of_two() {
    let hashed = |bytes: u64, kernels| {
        let mut count = Count::default();
        Vec::from_iter((0..1000).filter(|&launches| {
            count.launches = launches;
            count.is_due(bytes, kernels)
        }))
    };
    assert_eq!([1, 8, 100].map(|it| hashed(1 << 28, it).len()), [1000, 1000, 259]);
    assert_eq!(hashed(1 << 40, 1), [0, 2, 4, 8, 16, 32, 64, 128, 256, 512]);
}
