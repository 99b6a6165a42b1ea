//! An index file: the sorted entries of many packs, in buckets of which a lookup reads one.
//!
//! After the file header come the buckets, a table with each bucket's end and checksum, and a
//! trailer with the number of buckets and the table's checksum. A file never changes.

use std::{
    fs::File,
    io::{BufWriter, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use archsweep_model::Digest;
use parking_lot::Mutex;

use super::format::{
    Entry, FILE_HEADER_BYTES, checksum, take, {self},
};
use crate::{Result, StoreError, error::At};

pub const SUFFIX: &str = ".index";
const MAGIC: &[u8; 8] = b"aswpindx";
const ENTRY_BYTES: u64 = 60;
const ROW_BYTES: u64 = 12;
const TRAILER_BYTES: u64 = 12;
const ENTRIES_PER_BUCKET: u64 = 32;
/// About 8 MiB. A sweep asks for each blob a dozen times, and verifying a bucket costs more than
/// reading a small blob.
const MOST_KEPT_BUCKETS: usize = 4096;

/// A verified bucket, with its number.
type Kept = Option<(usize, Vec<Entry>)>;

#[derive(Debug)]
pub struct Index {
    pub path: PathBuf,
    file: File,
    /// For each bucket, the number of entries up to its end, and its checksum.
    table: Vec<(u32, [u8; 8])>,
    /// Buckets share a place if there are more of them than places.
    kept: Vec<Mutex<Kept>>,
}

fn bucket_of(key: Digest, buckets: usize) -> usize {
    let [a, b, c, d, ..] = key.0;
    ((u64::from(u32::from_be_bytes([a, b, c, d])) * buckets as u64) >> 32) as usize
}

fn encode(entry: &Entry, out: &mut Vec<u8>) {
    out.extend(entry.key.0);
    out.extend([entry.stamp, entry.pack, entry.offset].map(u64::to_le_bytes).as_flattened());
    out.extend(entry.length.to_le_bytes());
}

fn decode(mut bytes: &[u8]) -> Option<Entry> {
    Some(Entry {
        key: Digest(take(&mut bytes)?),
        stamp: u64::from_le_bytes(take(&mut bytes)?),
        pack: u64::from_le_bytes(take(&mut bytes)?),
        offset: u64::from_le_bytes(take(&mut bytes)?),
        length: u32::from_le_bytes(take(&mut bytes)?),
    })
}

/// Writes sorted entries, of which there are about `count`.
pub fn write(
    file: &File,
    path: &Path,
    count: u64,
    mut next: impl FnMut() -> Result<Option<Entry>>,
) -> Result<()> {
    let buckets = count.div_ceil(ENTRIES_PER_BUCKET).max(1) as usize;
    let mut out = BufWriter::with_capacity(1 << 18, file);
    out.write_all(&format::file_header(MAGIC)).at("write", path)?;
    let (mut table, mut bytes, mut written) = (Vec::new(), Vec::new(), 0_u32);
    let mut pending = next()?;
    for bucket in 0..buckets {
        bytes.clear();
        while let Some(entry) = pending.filter(|it| bucket_of(it.key, buckets) == bucket) {
            encode(&entry, &mut bytes);
            written += 1;
            pending = next()?;
        }
        out.write_all(&bytes).at("write", path)?;
        table.extend(written.to_le_bytes());
        table.extend(checksum::<8>(&[&bytes]));
    }
    let table_checksum = checksum::<8>(&[&table]);
    table.extend((buckets as u32).to_le_bytes());
    table.extend(table_checksum);
    out.write_all(&table).and_then(|()| out.flush()).at("write", path)
}

fn read_at(file: &File, path: &Path, offset: u64, length: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, offset).at("read", path)?;
    Ok(bytes)
}

impl Index {
    pub fn open(path: PathBuf) -> Result<Self> {
        let file = File::open(&path).at("read", &path)?;
        let size = file.metadata().at("read", &path)?.len();
        let read = |offset, length| read_at(&file, &path, offset, length);
        let damaged = || StoreError::damaged(&path, "its table of buckets is wrong");
        format::check_file_header(&read(0, size.min(FILE_HEADER_BYTES as u64))?, MAGIC, &path)?;

        let trailer = read(size - TRAILER_BYTES, TRAILER_BYTES)?;
        let mut trailer = &trailer[..];
        let buckets = take(&mut trailer).map(u32::from_le_bytes).ok_or_else(damaged)?;
        let table_bytes = u64::from(buckets) * ROW_BYTES;
        let table_start = size.checked_sub(table_bytes + TRAILER_BYTES).ok_or_else(damaged)?;
        let bytes = read(table_start, table_bytes)?;
        let mut rows = &bytes[..];
        let row = || Some((u32::from_le_bytes(take(&mut rows)?), take(&mut rows)?));
        let table: Vec<_> = std::iter::from_fn(row).collect();

        let entries_end = table.last().map(|&(count, _)| Self::offset_of(count));
        if trailer != checksum::<8>(&[&bytes])
            || entries_end != Some(table_start)
            || !table.is_sorted_by_key(|row| row.0)
        {
            return Err(damaged());
        }
        let kept = table.iter().take(MOST_KEPT_BUCKETS).map(|_| Mutex::default()).collect();
        Ok(Self { path, file, table, kept })
    }

    pub fn entry_count(&self) -> u64 {
        self.table.last().map_or(0, |row| row.0.into())
    }

    pub fn find(&self, key: Digest) -> Result<Vec<Entry>> {
        let number = bucket_of(key, self.table.len());
        let mut kept = self.kept[number % self.kept.len()].lock();
        let (_, bucket) = match &mut *kept {
            Some(same) if same.0 == number => same,
            other => other.insert((number, self.bucket(number)?)),
        };
        Ok(bucket.iter().filter(|entry| entry.key == key).copied().collect())
    }

    /// In order, a bucket at a time.
    pub fn buckets(&self) -> impl Iterator<Item = Result<Vec<Entry>>> {
        (0..self.table.len()).map(|number| self.bucket(number))
    }

    fn bucket(&self, number: usize) -> Result<Vec<Entry>> {
        let start = Self::offset_of(number.checked_sub(1).map_or(0, |it| self.table[it].0));
        let (end, expected) = self.table[number];
        let bytes = read_at(&self.file, &self.path, start, Self::offset_of(end) - start)?;
        if checksum(&[&bytes]) != expected {
            return Err(StoreError::damaged(&self.path, "a bucket fails its checksum"));
        }
        Ok(bytes.chunks(ENTRY_BYTES as usize).filter_map(decode).collect())
    }

    fn offset_of(entry: u32) -> u64 {
        FILE_HEADER_BYTES as u64 + u64::from(entry) * ENTRY_BYTES
    }
}

#[test]
fn buckets_that_share_a_place_in_memory_keep_their_own_entries() {
    let entry = |at: u64| {
        let key = Digest::of(&at.to_le_bytes());
        Entry { key, stamp: at, pack: 1, offset: at, length: 0 }
    };
    let mut entries = Vec::from_iter((0..20_000).map(entry));
    entries.sort_unstable();
    let file = tempfile::NamedTempFile::new().unwrap();
    let (count, mut all) = (3 * MOST_KEPT_BUCKETS as u64 * ENTRIES_PER_BUCKET, entries.into_iter());
    write(file.as_file(), file.path(), count, || Ok(all.next())).unwrap();
    let index = Index::open(file.path().to_owned()).unwrap();
    for at in (0..25_000).chain(0..25_000) {
        let wanted = Vec::from_iter((at < 20_000).then(|| entry(at)));
        assert_eq!(index.find(entry(at).key).unwrap(), wanted);
    }
}
