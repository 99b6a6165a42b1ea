//! Adds entries to the index, merging files of like size so that there are only ever a few.
//!
//! Processes that merge the same files at once leave duplicates, which the next merge drops.

use std::fs;

use super::{
    folder::Folder,
    format::Entry,
    index::{
        Index, {self},
    },
};
use crate::{Result, files};

/// No merge makes a larger file, which bounds the pause of the process that happens to do it.
const MOST_MERGED: u64 = 1 << 21;
/// Files this small are always merged: rewriting them costs less than a lookup in each.
const ALWAYS_MERGED: u64 = 1 << 10;

pub fn publish(folder: &Folder, mut entries: Vec<Entry>) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    entries.sort_unstable();
    let absorbed = choose(folder, entries.len() as u64)?;
    // One of them may be damaged or, on NFS, gone; that must not keep the new entries out.
    if write_merged(folder, &entries, &absorbed).is_err() {
        return write_merged(folder, &entries, &[]);
    }
    for index in absorbed {
        // Another process may have been quicker, and a file that stays only holds duplicates.
        let _ = fs::remove_file(&index.path);
    }
    Ok(())
}

fn choose(folder: &Folder, mut total: u64) -> Result<Vec<Index>> {
    let mut names = files::names_in(&folder.index)?;
    names.retain(|name| name.ends_with(index::SUFFIX));
    let mut indexes: Vec<_> =
        names.iter().filter_map(|name| Index::open(folder.index.join(name)).ok()).collect();
    indexes.sort_by_key(Index::entry_count);
    indexes.retain(|index| {
        let count = index.entry_count();
        let fits = count <= ALWAYS_MERGED.max(2 * total) && total + count <= MOST_MERGED;
        if fits {
            total += count;
        }
        fits
    });
    Ok(indexes)
}

fn write_merged(folder: &Folder, entries: &[Entry], indexes: &[Index]) -> Result<()> {
    let mut sources = vec![Source::new(entries.chunks(1 << 10).map(|it| Ok(it.to_vec())))];
    sources.extend(indexes.iter().map(|index| Source::new(index.buckets())));
    let next = || {
        let mut least = None;
        for source in &mut sources {
            least = least.into_iter().chain(source.peek()?).min();
        }
        for source in &mut sources {
            source.waiting.pop_if(|entry| Some(*entry) == least);
        }
        Ok(least)
    };
    let count = entries.len() as u64 + indexes.iter().map(Index::entry_count).sum::<u64>();
    let path = folder.index.join(format!("{:016x}{}", files::unique_number(), index::SUFFIX));
    let partial = files::partial_in(&folder.index)?;
    index::write(partial.as_file(), &path, count, next)?;
    folder.durability.publish(partial, &path)
}

/// Sorted entries, read a piece at a time.
struct Source<'a> {
    pieces: Box<dyn Iterator<Item = Result<Vec<Entry>>> + 'a>,
    /// What is left of the current piece, with the least entry last.
    waiting: Vec<Entry>,
}

impl<'a> Source<'a> {
    fn new(pieces: impl Iterator<Item = Result<Vec<Entry>>> + 'a) -> Self {
        Self { pieces: Box::new(pieces), waiting: Vec::new() }
    }

    fn peek(&mut self) -> Result<Option<Entry>> {
        while self.waiting.is_empty()
            && let Some(piece) = self.pieces.next()
        {
            self.waiting = piece?;
            self.waiting.reverse();
        }
        Ok(self.waiting.last().copied())
    }
}
