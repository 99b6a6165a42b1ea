//! Run ids, such as `20270301-142233-k3f9qa7`: the time in UTC, then a few characters.

use std::time::{Duration, UNIX_EPOCH};

use crate::files::unique_number;

/// In rising order, and without the letters that pass for digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
/// The end of the year 9999.
const LAST_MS: u64 = 253_402_300_799_999;
const RANDOM_BITS: u32 = 25;
const MAX_LENGTH: usize = 100;

/// Ids sort by time, to the millisecond. Two of the same millisecond differ by 25 random bits.
pub fn new_run_id(now_ms: u64) -> String {
    let now_ms = now_ms.min(LAST_MS);
    let time = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(now_ms));
    let mut id = time.to_string().replace(['-', ':'], "").replace(['T', 'Z'], "-");
    let tail = (now_ms % 1000) << RANDOM_BITS | unique_number() >> (64 - RANDOM_BITS);
    id.extend((0..7).rev().map(|place| char::from(ALPHABET[(tail >> (5 * place)) as usize % 32])));
    id
}

/// Whether the text is safe as a file name.
pub fn is_run_id(text: &str) -> bool {
    (1..=MAX_LENGTH).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}
