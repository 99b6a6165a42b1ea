//! Gives back the space of values that nobody needs, by moving the others out of their packs.

use std::{
    collections::{HashMap, HashSet},
    fs,
    time::SystemTime,
};

use archsweep_model::Digest;

use super::{
    Packs,
    appender::Record,
    folder::{
        Cursor, pack_name, {self},
    },
    index::{
        Index, {self},
    },
};
use crate::{Result, claims, error::At, files, trim::Spare};

/// A pack is rewritten once one part in this many is waste, which bounds the copying.
const WASTE_PART: u64 = 4;

impl Packs {
    /// Leaves alone the open packs and those claimed since `cutoff`. Gives the bytes freed.
    pub fn prune(&self, needed: &HashSet<Digest>, cutoff: SystemTime) -> Result<u64> {
        let wasteful = self.wasteful(needed)?;
        let freed = wasteful.map(|(pack, _)| self.rewrite(pack, needed, cutoff)).sum();
        self.drop_stale_entries()?;
        self.refresh()?;
        freed
    }

    /// What pruning could free of each closed pack. With `None`, nothing is needed and no index is read.
    pub fn spare(&self, needed: Option<&HashSet<Digest>>) -> Result<Vec<Spare>> {
        let last_use = |pack| claims::last_use(&self.folder.closed.join(pack_name(pack)));
        Ok(match needed {
            Some(needed) => self
                .wasteful(needed)?
                .filter_map(|(pack, waste)| Some((last_use(pack)?.0, waste)))
                .collect(),
            None => {
                folder::packs_in(&self.folder.closed)?.into_iter().filter_map(last_use).collect()
            }
        })
    }

    /// The packs that are worth rewriting, with their waste.
    fn wasteful(&self, needed: &HashSet<Digest>) -> Result<impl Iterator<Item = (u64, u64)>> {
        let mut sizes = HashMap::<u64, (u64, u64)>::new();
        for index in self.index_files()? {
            for bucket in index.buckets() {
                for entry in bucket? {
                    let (all, waste) = sizes.entry(entry.pack).or_default();
                    *all += entry.record_bytes() as u64;
                    if !needed.contains(&entry.key) {
                        *waste += entry.record_bytes() as u64;
                    }
                }
            }
        }
        sizes.retain(|_, (all, waste)| *waste * WASTE_PART >= *all);
        Ok(sizes.into_iter().map(|(pack, (_, waste))| (pack, waste)))
    }

    fn rewrite(&self, pack: u64, needed: &HashSet<Digest>, cutoff: SystemTime) -> Result<u64> {
        let path = self.folder.closed.join(pack_name(pack));
        if claims::size_if_unclaimed(&path, cutoff).is_none() {
            return Ok(0);
        }
        let mut entries = self.folder.scan(pack, &mut Cursor::default())?;
        entries.retain(|entry| needed.contains(&entry.key));
        let values = entries.iter().map(|entry| self.folder.read(entry));
        let values = values.collect::<Result<Vec<_>>>()?;
        let copies = Vec::from_iter(entries.iter().zip(&values).map(|(entry, value)| Record {
            key: entry.key,
            stamp: entry.stamp.saturating_add(1),
            value,
        }));
        if !copies.is_empty() {
            self.append(&copies)?;
        }
        let copied: usize = entries.iter().map(|entry| entry.record_bytes()).sum();
        Ok(claims::remove_if_unclaimed(&path, cutoff)?.saturating_sub(copied as u64))
    }

    /// Writes again each index file that speaks of a pack that is gone.
    fn drop_stale_entries(&self) -> Result<()> {
        // In this order, each pack that is indexed and still exists is seen.
        let indexes = self.index_files()?;
        let mut packs = HashSet::<_>::from_iter(folder::packs_in(&self.folder.open)?);
        packs.extend(folder::packs_in(&self.folder.closed)?);
        for old in indexes {
            let mut entries = Vec::new();
            for bucket in old.buckets() {
                entries.extend(bucket?.into_iter().filter(|entry| packs.contains(&entry.pack)));
            }
            let count = entries.len() as u64;
            if count < old.entry_count() {
                let name = format!("{:016x}{}", files::unique_number(), index::SUFFIX);
                let path = self.folder.index.join(name);
                let partial = files::partial_in(&self.folder.index)?;
                let mut entries = entries.into_iter();
                index::write(partial.as_file(), &path, count, || Ok(entries.next()))?;
                self.folder.durability.publish(partial, &path)?;
                match fs::remove_file(&old.path).at("remove", &old.path) {
                    Err(error) if error.is_not_found() => {}
                    removed => removed?,
                }
            }
        }
        Ok(())
    }

    /// One that a merge has just replaced is left for the next time.
    fn index_files(&self) -> Result<Vec<Index>> {
        let mut names = files::names_in(&self.folder.index)?;
        names.retain(|name| name.ends_with(index::SUFFIX));
        let opened = names.iter().map(|name| Index::open(self.folder.index.join(name)));
        opened.filter(|it| !it.as_ref().is_err_and(|error| error.is_not_found())).collect()
    }
}
