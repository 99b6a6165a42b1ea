//! Puts right what crashes and damage leave behind. The packs alone are the truth.

use super::{
    folder::{
        Cursor, Folder, pack_name, {self},
    },
    format::Entry,
    merge,
};
use crate::{Result, files};

/// Entries held in memory while the index is made again.
const BATCH: usize = 1 << 20;

/// Closes the packs of writers that died, so that readers do not scan them for ever.
pub fn close_abandoned(folder: &Folder) -> Result<()> {
    files::sweep_partials(&folder.index);
    let mut packs = folder::packs_in(&folder.open)?;
    packs.retain(|&pack| {
        folder.open.join(pack_name(pack)).metadata().is_ok_and(|it| files::is_abandoned(&it))
    });
    let mut entries = Vec::new();
    for &pack in &packs {
        entries.extend(folder.scan(pack, &mut Cursor::default())?);
    }
    folder.close(&packs, entries)
}

/// Indexes every closed pack again. Returns the entries that could not be written, as in a home
/// that is full or read-only.
pub fn reindex(folder: &Folder) -> Result<Vec<Entry>> {
    let (mut batch, mut unindexed) = (Vec::new(), Vec::new());
    let mut packs = folder::packs_in(&folder.closed)?.into_iter().peekable();
    while let Some(pack) = packs.next() {
        batch.extend(folder.scan(pack, &mut Cursor::default())?);
        if batch.len() >= BATCH || packs.peek().is_none() {
            if merge::publish(folder, batch.clone()).is_err() {
                unindexed.append(&mut batch);
            }
            batch.clear();
        }
    }
    Ok(unindexed)
}
