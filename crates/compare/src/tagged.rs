//! Pointers that carry a tag in the bits above an address, which the recorder does not follow.

use std::io::{BufReader, Read};

use archsweep_model::{Arrays, Digest, Init, Launch, Value, remembered};

const ADDRESS: u64 = (1 << 48) - 1;
/// With more, some word of a large array would seem to be such a pointer by chance.
const NEAR: u64 = 4096;

/// Whether an argument or the memory of a recorded launch has one to the `start` of an allocation,
/// or to just before an `address` in it.
pub fn leads_to(arrays: &dyn Arrays, launch: &Launch, [start, address]: [u64; 2]) -> bool {
    let is_one = |word: [u8; 8]| {
        let word = u64::from_le_bytes(word);
        word > ADDRESS && (word & ADDRESS == start || address.wrapping_sub(word & ADDRESS) < NEAR)
    };
    let is_in = |array: Digest| {
        let search = || {
            let (mut source, mut word) = (BufReader::new(arrays.open(array)?), [0; 8]);
            let mut words = std::iter::from_fn(|| source.read_exact(&mut word).ok().map(|()| word));
            std::io::Result::Ok(words.any(is_one))
        };
        remembered(arrays, (array, start, address), search).unwrap_or(false)
    };
    let is_given = |it: &Value| matches!(it, Value::Bytes(all) if all.as_chunks().0.iter().copied().any(is_one));
    launch.args.iter().any(|it| is_given(&it.value))
        || launch
            .regions
            .iter()
            .any(|it| matches!(it.buffer.init, Init::Blob(array) if is_in(array)))
}
