//! The pack that this process writes. No other process ever writes to it.

use std::{
    fs::{
        File, {self},
    },
    io::{BufWriter, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use archsweep_model::Digest;

use super::{
    folder::{Folder, pack_name},
    format::{
        Entry, PACK_MAGIC, {self},
    },
};
use crate::{Result, error::At};

/// Every process that opens the store scans the open packs, so they are kept small.
const FULL_BYTES: u64 = 32 << 20;
/// Others close a pack that has been idle for a day, so its writer gives it up long before that.
const IDLE_LIMIT: Duration = Duration::from_secs(3600);

pub struct Record<'a> {
    pub key: Digest,
    pub stamp: u64,
    pub value: &'a [u8],
}

#[derive(Debug)]
pub struct Appender {
    pub pack: u64,
    path: PathBuf,
    file: File,
    length: u64,
    entries: Vec<Entry>,
    /// By the wall clock, which unlike the monotonic one runs on while a machine sleeps.
    last_write: SystemTime,
}

impl Appender {
    pub fn create(folder: &Folder, pack: u64) -> Result<Self> {
        let path = folder.open.join(pack_name(pack));
        let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path);
        let file = file.at("write", &path)?;
        folder.durability.sync_name(&path)?;
        Ok(Self { pack, path, file, length: 0, entries: Vec::new(), last_write: SystemTime::now() })
    }

    pub fn is_spent(&self) -> bool {
        self.length >= FULL_BYTES || self.was_idle()
    }

    fn was_idle(&self) -> bool {
        self.last_write.elapsed().is_ok_and(|idle| idle > IDLE_LIMIT)
    }

    /// `None` if the process was held up so long that another may have closed the pack without
    /// these records. After that or an error, the pack must take no more.
    pub fn append(&mut self, folder: &Folder, records: &[Record]) -> Result<Option<&[Entry]>> {
        let (added, length) = self.write(records).at("write", &self.path)?;
        folder.durability.sync(&self.file, &self.path)?;
        if self.was_idle() {
            return Ok(None);
        }
        (self.length, self.last_write) = (length, SystemTime::now());
        let first = self.entries.len();
        self.entries.extend(added);
        Ok(Some(&self.entries[first..]))
    }

    fn write(&self, records: &[Record]) -> std::io::Result<(Vec<Entry>, u64)> {
        let mut out = BufWriter::with_capacity(1 << 18, &self.file);
        let (mut added, mut offset) = (Vec::with_capacity(records.len()), self.length);
        if offset == 0 {
            out.write_all(&format::file_header(PACK_MAGIC))?;
            offset = format::FILE_HEADER_BYTES as u64;
        }
        for &Record { key, stamp, value } in records {
            let length = value.len().try_into().map_err(|_| std::io::ErrorKind::FileTooLarge)?;
            let entry = Entry { key, stamp, pack: self.pack, offset, length };
            out.write_all(&format::record_header(&entry, value))?;
            out.write_all(value)?;
            offset += entry.record_bytes() as u64;
            added.push(entry);
        }
        out.flush()?;
        Ok((added, offset))
    }

    /// A pack that cannot be closed stays open, where readers still find its records.
    pub fn close(self, folder: &Folder) {
        if let Err(error) = folder.close(&[self.pack], self.entries) {
            tracing::debug!("a pack stays open: {error}");
        }
    }

    /// After a failed write. Others may have seen the whole records in it, so those must stay.
    pub fn abandon(self) {
        if self.file.metadata().is_ok_and(|it| it.len() <= format::FILE_HEADER_BYTES as u64) {
            let _ = fs::remove_file(self.path);
        }
    }
}
