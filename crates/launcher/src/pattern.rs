//! The bytes that fill memory which a kernel has no business reading.

use archsweep_model::POISON_PATTERNS;

/// Repeated, none of these is zero or a NaN in any type. The first two are floats of moderate size
/// and opposite sign at every width, so `out[i] += x` neither swallows them nor is swallowed. The
/// third is huge, and shows through a large `x`.
const POISON: [u8; POISON_PATTERNS as usize] =
    [0xC1, 0x40, 0x7A, 0xBF, 0x43, 0xF9, 0x3E, 0xC4, 0x5A, 0xA5, 0x17, 0xE8, 0x6D];
/// Shared memory is this far ahead, so that copying it to an output counts as a write.
const SHARED_LEAD: u64 = 3;
const GUARD_VALUES: u64 = 58;

/// The patterns of one execution. Each is one byte, repeated, and changes with every launch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Patterns {
    /// Where in the sequence the first launch starts.
    pub first: u32,
    /// Fills shared memory with this byte in every launch.
    pub fixed_shared: Option<u8>,
}

impl Patterns {
    fn step(self, launch: u32) -> u64 {
        u64::from(self.first) + u64::from(launch)
    }

    /// For buffers with no start value.
    pub fn poison(self, launch: u32) -> u8 {
        POISON[self.step(launch) as usize % POISON.len()]
    }

    pub fn shared(self, launch: u32) -> u8 {
        let index = (self.step(launch) + SHARED_LEAD) as usize % POISON.len();
        self.fixed_shared.unwrap_or(POISON[index])
    }

    /// Differs between buffers, or a copy that runs too far would write a guard's own value to it.
    pub fn guard(self, launch: u32, buffer: usize) -> u8 {
        let (step, buffer) = (self.step(launch), buffer as u64);
        let value = (buffer + step % GUARD_VALUES * (1 + buffer / GUARD_VALUES)) % GUARD_VALUES;
        // As floats: small, which any addition changes; then large, which shows when it is read.
        value as u8 + if step % 2 == 0 { 0x85 } else { 0x41 }
    }
}

/// Whether `bytes` holds nothing but `pattern`.
pub fn is_all(bytes: &[u8], pattern: u8) -> bool {
    // Comparing a slice with itself, shifted, is one `memcmp`.
    bytes
        .split_first()
        .is_none_or(|(&first, rest)| first == pattern && *rest == bytes[..rest.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_changes_with_each_launch() {
        for first in [0, 5, u32::MAX] {
            let patterns = Patterns { first, fixed_shared: None };
            for launch in 0..200 {
                assert_ne!(patterns.poison(launch), patterns.poison(launch + 1));
                assert_ne!(patterns.shared(launch), patterns.shared(launch + 1));
                assert_ne!(patterns.shared(launch), patterns.poison(launch));
                assert_ne!(patterns.guard(launch, 7), patterns.guard(launch + 1, 7));
            }
        }
    }

    #[test]
    fn no_two_buffers_share_their_guards_over_two_launches() {
        let patterns = Patterns::default();
        let guards = (0..1000).map(|buffer| [0, 1].map(|launch| patterns.guard(launch, buffer)));
        assert_eq!(guards.collect::<std::collections::HashSet<_>>().len(), 1000);
    }

    #[test]
    fn shared_memory_can_be_held_fixed() {
        let patterns = Patterns { first: 0, fixed_shared: Some(0) };
        assert_eq!([patterns.shared(0), patterns.shared(1)], [0, 0]);
    }
}
