//! Where the files of a set of packs lie, and how a pack is read and closed.

use std::{
    fs::{
        File, {self},
    },
    io::{ErrorKind, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    format::{
        Entry, FILE_HEADER_BYTES, PACK_MAGIC, RECORD_HEADER_BYTES, {self},
    },
    merge,
};
use crate::{
    Result, StoreError, claims,
    error::At,
    files::{
        Durability, {self},
    },
};

#[derive(Debug)]
pub struct Folder {
    /// Packs that may still grow. Readers scan them.
    pub open: PathBuf,
    /// Packs that an index covers.
    pub closed: PathBuf,
    /// Index files, and the marks of corrupt records.
    pub index: PathBuf,
    pub durability: Durability,
}

/// How far a pack has been scanned.
#[derive(Debug, Default)]
pub struct Cursor {
    offset: u64,
    /// The pack's length and time of change at the last scan.
    seen: Option<(u64, SystemTime)>,
}

pub fn pack_name(pack: u64) -> String {
    format!("{pack:016x}.pack")
}

pub fn packs_in(folder: &Path) -> Result<Vec<u64>> {
    let id = |name: &String| u64::from_str_radix(name.strip_suffix(".pack")?, 16).ok();
    Ok(files::names_in(folder)?.iter().filter_map(id).collect())
}

/// The pack and offset that a mark's name condemns.
pub fn parse_mark(name: &str) -> Option<(u64, u64)> {
    let (pack, offset) = name.strip_suffix(".corrupt")?.split_once('-')?;
    Some((u64::from_str_radix(pack, 16).ok()?, offset.parse().ok()?))
}

impl Folder {
    pub fn create(root: &Path, durability: Durability) -> Result<Self> {
        let [open, closed, index] = ["open", "closed", "index"].map(|name| root.join(name));
        for folder in [&open, &closed, &index] {
            durability.create_folder(folder)?;
        }
        Ok(Self { open, closed, index, durability })
    }

    /// Opens afresh every time, which is what makes NFS show another machine's writes.
    /// A pack only ever moves from `open` to `closed`, so this order cannot miss it.
    pub fn open_pack(&self, pack: u64) -> Result<(File, PathBuf)> {
        let open_in = |folder: &Path| {
            let path = folder.join(pack_name(pack));
            Ok((File::open(&path).at("read", &path)?, path))
        };
        open_in(&self.open).or_else(|error: StoreError| {
            if error.is_not_found() { open_in(&self.closed) } else { Err(error) }
        })
    }

    pub fn claim(&self, pack: u64) -> bool {
        [&self.open, &self.closed].iter().any(|it| claims::claim(&it.join(pack_name(pack))))
    }

    /// The records that a pack has gained since the cursor was last used.
    pub fn scan(&self, pack: u64, cursor: &mut Cursor) -> Result<Vec<Entry>> {
        let (mut file, path) = self.open_pack(pack)?;
        let state = file.metadata().and_then(|it| Ok((it.len(), it.modified()?)));
        let seen = Some(state.at("read", &path)?);
        if seen == cursor.seen {
            return Ok(Vec::new());
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(cursor.offset)).at("read", &path)?;
        file.read_to_end(&mut bytes).at("read", &path)?;
        let mut skipped = 0;
        if cursor.offset == 0 {
            match format::check_file_header(&bytes, PACK_MAGIC, &path) {
                Ok(()) => skipped = FILE_HEADER_BYTES,
                Err(newer @ StoreError::Newer { .. }) => return Err(newer),
                // Unfinished or damaged: each record still speaks for itself.
                Err(_) => {}
            }
        }
        let (entries, offset) =
            format::scan(&bytes[skipped..], pack, cursor.offset + skipped as u64);
        if !entries.is_empty() {
            // Whoever sees a record will count on it, and its writer may not have synced it yet.
            // A read-only file system refuses, and has nothing to lose.
            let _ = self.durability.sync(&file, &path);
        }
        *cursor = Cursor { offset, seen };
        Ok(entries)
    }

    /// The value, verified.
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        let corrupt = |path| StoreError::Corrupt { digest: entry.key, path };
        let (file, path) = match self.open_pack(entry.pack) {
            Err(error) if error.is_not_found() => {
                return Err(corrupt(self.closed.join(pack_name(entry.pack))));
            }
            result => result?,
        };
        let mut bytes = vec![0; entry.record_bytes()];
        match file.read_exact_at(&mut bytes, entry.offset) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Err(corrupt(path)),
            result => result.at("read", &path)?,
        }
        if format::parse_record(&bytes, entry.pack, entry.offset) != Some(*entry) {
            return Err(corrupt(path));
        }
        bytes.drain(..RECORD_HEADER_BYTES);
        Ok(bytes)
    }

    /// Tells other processes that a record is corrupt.
    pub fn mark_corrupt(&self, entry: &Entry) -> Result<()> {
        let path = self.index.join(format!("{:016x}-{}.corrupt", entry.pack, entry.offset));
        File::create(&path).map(drop).at("write", &path)
    }

    /// Indexes open packs and then moves them, so that their records are never out of sight.
    pub fn close(&self, packs: &[u64], entries: Vec<Entry>) -> Result<()> {
        merge::publish(self, entries)?;
        for name in packs.iter().copied().map(pack_name) {
            let path = self.open.join(&name);
            match fs::rename(&path, self.closed.join(name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => result.at("move", &path)?,
            }
        }
        Ok(())
    }
}
