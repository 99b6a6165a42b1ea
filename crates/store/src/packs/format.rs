//! The bytes of a pack: a file header, then records that each carry their own checksums.

use std::path::Path;

use archsweep_model::Digest;

use crate::{Result, StoreError};

const VERSION: u32 = 1;
pub const PACK_MAGIC: &[u8; 8] = b"aswppack";
pub const FILE_HEADER_BYTES: usize = 16;

const RECORD_MARK: &[u8; 4] = b"\xffrec";
/// The mark, the key, the value's length, the stamp, the value's checksum and the header's own.
pub const RECORD_HEADER_BYTES: usize = 4 + 32 + 4 + 8 + 16 + 8;

/// Where a key's value lies. Entries sort by key, and the newest of a key comes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub key: Digest,
    /// Microseconds since the Unix epoch, when it was written.
    pub stamp: u64,
    pub pack: u64,
    /// Of the record's header.
    pub offset: u64,
    /// Of the value.
    pub length: u32,
}

impl Entry {
    pub fn record_bytes(&self) -> usize {
        RECORD_HEADER_BYTES + self.length as usize
    }
}

/// The version is there twice, once inverted, so that damage does not pass for a newer format.
pub fn file_header(magic: &[u8; 8]) -> Vec<u8> {
    [&magic[..], &VERSION.to_le_bytes(), &(!VERSION).to_le_bytes()].concat()
}

pub fn check_file_header(mut bytes: &[u8], magic: &[u8; 8], path: &Path) -> Result<()> {
    let mut version = || {
        let found = take::<8>(&mut bytes)?;
        let version = u32::from_le_bytes(take(&mut bytes)?);
        (found == *magic && !version == u32::from_le_bytes(take(&mut bytes)?)).then_some(version)
    };
    match version() {
        None => Err(StoreError::damaged(path, "its header is wrong")),
        Some(found) if found > VERSION => {
            Err(StoreError::Newer { what: path.display().to_string(), found, known: VERSION })
        }
        Some(_) => Ok(()),
    }
}

pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

pub fn checksum<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part);
    }
    let hash = hasher.finalize();
    std::array::from_fn(|index| hash.as_bytes()[index])
}

/// Covers the offset too, so that a record within a stored value is never taken for a real one.
fn header_checksum(fields: &[u8], offset: u64) -> [u8; 8] {
    checksum(&[fields, &offset.to_le_bytes()])
}

pub fn record_header(entry: &Entry, value: &[u8]) -> Vec<u8> {
    let (length, stamp) = (entry.length.to_le_bytes(), entry.stamp.to_le_bytes());
    let value_checksum = checksum::<16>(&[value]);
    let mut header = [&RECORD_MARK[..], &entry.key.0, &length, &stamp, &value_checksum].concat();
    header.extend(header_checksum(&header, entry.offset));
    header
}

/// The record at the start of `bytes`, if it is whole and sound.
pub fn parse_record(bytes: &[u8], pack: u64, offset: u64) -> Option<Entry> {
    let mut rest = bytes.strip_prefix(RECORD_MARK)?;
    let key = Digest(take(&mut rest)?);
    let length = u32::from_le_bytes(take(&mut rest)?);
    let stamp = u64::from_le_bytes(take(&mut rest)?);
    let value_checksum = take::<16>(&mut rest)?;
    let fields = &bytes[..bytes.len() - rest.len()];
    let sound = take(&mut rest)? == header_checksum(fields, offset)
        && value_checksum == checksum(&[rest.get(..length as usize)?]);
    sound.then_some(Entry { key, stamp, pack, offset, length })
}

/// The sound records in a pack's bytes from `start` on, and the offset of the first that is not.
/// That one may still be on its way, so a later scan starts there.
pub fn scan(bytes: &[u8], pack: u64, start: u64) -> (Vec<Entry>, u64) {
    let (mut entries, mut first_gap, mut at) = (Vec::new(), None, 0);
    while at < bytes.len() {
        match parse_record(&bytes[at..], pack, start + at as u64) {
            Some(entry) => {
                at += entry.record_bytes();
                entries.push(entry);
            }
            None => {
                first_gap.get_or_insert(at);
                at += 1;
            }
        }
    }
    (entries, start + first_gap.unwrap_or(at) as u64)
}
