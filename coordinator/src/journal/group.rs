//! Results as compressed JSON lists, of a bounded size when unpacked.

use std::{
    error::Error,
    io::{self, Read},
};

use serde::{Serialize, de::DeserializeOwned};

/// A group that is larger is written as several.
const USUAL_BYTES: usize = 16 << 20;
/// The most that is read. One result comes in a message of 64 MiB, and grows as JSON.
const MOST_BYTES: u64 = 1 << 30;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The records that hold these items, in order.
pub fn pack(items: &[impl Serialize]) -> Result<Vec<Vec<u8>>> {
    let (mut records, mut list) = (Vec::new(), Vec::new());
    for (index, item) in items.iter().enumerate() {
        list.push(if list.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut list, item)?;
        if list.len() >= USUAL_BYTES || index + 1 == items.len() {
            list.push(b']');
            check(list.len() as u64)?;
            records.push(zstd::bulk::compress(&list, 1)?);
            list.clear();
        }
    }
    Ok(records)
}

/// A frame is held to the size that it states. One that states none is measured first.
pub fn unpack<T: DeserializeOwned>(record: &[u8]) -> Result<Vec<T>> {
    let size = match zstd::zstd_safe::get_frame_content_size(record) {
        Ok(Some(stated)) => stated,
        _ => io::copy(
            &mut zstd::Decoder::with_buffer(record)?.take(MOST_BYTES + 1),
            &mut io::sink(),
        )?,
    };
    check(size)?;
    Ok(serde_json::from_slice(&zstd::bulk::decompress(record, size as usize)?)?)
}

fn check(bytes: u64) -> Result<()> {
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    let (size, limit) = (bytes.div_ceil(1 << 20), MOST_BYTES >> 20);
    let advice = "unless the journal is damaged, divide the run";
    let what = format!("a group of results has {size} MiB or more unpacked");
    Err(format!("{what}, and the limit is {limit} MiB; {advice}").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A frame that may claim a `size`, and has this many blocks of 128 KiB of spaces.
    fn spaces(size: Option<u64>, blocks: u32) -> Vec<u8> {
        let mut frame = vec![0x28, 0xb5, 0x2f, 0xfd, if size.is_some() { 0xc0 } else { 0 }, 0x38];
        frame.extend(size.iter().flat_map(|it| it.to_le_bytes()));
        for left in (0..blocks).rev() {
            let header = (128 << 10 << 3) | 2 | u32::from(left == 0);
            frame.extend(header.to_le_bytes()[..3].iter().chain(b" "));
        }
        frame
    }

    #[test]
    fn a_group_is_never_unpacked_past_the_limit_or_its_stated_size() {
        if archsweep_testkit::caps::ran_again_within(256 << 20) {
            return;
        }
        let refusal = |record: Vec<u8>| unpack::<u8>(&record).unwrap_err().to_string();
        assert!(refusal(spaces(Some(256 << 10), 2)).contains("EOF while parsing"));
        let said = refusal(spaces(Some(64 << 30), 1 << 19));
        assert!(said.contains("65536 MiB or more unpacked, and the limit is 1024 MiB"), "{said}");
        assert!(refusal(spaces(None, 1 << 19)).contains("the limit is 1024 MiB"));
        assert!(!refusal(spaces(Some(256 << 10), 1 << 19)).contains("EOF while parsing"));
    }

    #[test]
    fn large_results_go_in_several_groups() {
        let large = serde_json::to_string(&"x".repeat(USUAL_BYTES)).unwrap();
        let items = [&large[1..large.len() - 1], "a", "b"];
        let groups =
            Vec::from_iter(pack(&items).unwrap().iter().map(|it| unpack::<String>(it).unwrap()));
        assert!(groups == [&items[..1], &items[1..]]);
    }
}
