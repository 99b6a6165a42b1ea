//! The program's allocations and variables, and which of them a launch can reach.

use std::collections::{BTreeMap, BTreeSet};

/// Left unused behind each allocation, so that an overrun does not land in the next one.
pub const PADDING: u64 = 1024;
/// A pointer this far outside an array is still its pointer, as where indices start at 1.
const SLACK: u64 = PADDING / 2;
/// A replay maps whole pages, so it can touch addresses this far from its memory and go on.
const PAGE: u64 = 2 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Device,
    /// Managed or host memory, which the host changes without a call.
    Shared,
    /// Mapped by the program, perhaps in several pieces.
    Mapped,
    Variable,
}

#[derive(Clone, Copy)]
pub enum Hash {
    Known(u64),
    /// In this slot of the digester.
    Pending(usize),
}

pub struct Allocation {
    pub bytes: u64,
    pub kind: Kind,
    /// `None` once it may have changed.
    pub hash: Option<Hash>,
    pub holds_pointers: bool,
    /// By a word in device memory.
    pub is_pointed_to: bool,
}

#[derive(Default)]
pub struct Memory {
    /// By their first addresses.
    pub all: BTreeMap<u64, Allocation>,
    /// Whether the digester's list of them is out of date.
    pub has_changed: bool,
}

impl Memory {
    pub fn add(&mut self, start: u64, bytes: u64, kind: Kind) {
        if start != 0 && bytes > 0 {
            let fresh =
                Allocation { bytes, kind, hash: None, holds_pointers: false, is_pointed_to: false };
            self.all.insert(start, fresh);
            self.has_changed = true;
        }
    }

    pub fn remove(&mut self, start: u64) {
        self.has_changed |= self.all.remove(&start).is_some();
    }

    /// An array may span the pieces of a mapping, so neighbours are joined.
    pub fn map(&mut self, mut start: u64, bytes: u64) {
        let mut end = start + bytes;
        for (first, last) in self.take_mapped(start, end) {
            (start, end) = (start.min(first), end.max(last));
        }
        self.add(start, end - start, Kind::Mapped);
    }

    pub fn unmap(&mut self, start: u64, bytes: u64) {
        let end = start + bytes;
        for (first, last) in self.take_mapped(start, end) {
            self.add(first, last.min(start).saturating_sub(first), Kind::Mapped);
            self.add(first.max(end), last.saturating_sub(first.max(end)), Kind::Mapped);
        }
    }

    /// Those that overlap or touch the range.
    fn take_mapped(&mut self, start: u64, end: u64) -> Vec<(u64, u64)> {
        self.has_changed = true;
        let meets =
            |first: &u64, it: &mut Allocation| it.kind == Kind::Mapped && first + it.bytes >= start;
        self.all.extract_if(..=end, meets).map(|(first, it)| (first, first + it.bytes)).collect()
    }

    /// The start of the allocation that holds this byte.
    pub fn holding(&self, address: u64) -> Option<u64> {
        let (&start, allocation) = self.all.range(..=address).next_back()?;
        (address - start < allocation.bytes).then_some(start)
    }

    /// The start of the allocation that a word of the parameters points to, if it is a pointer.
    pub fn pointed_to(&self, word: u64) -> Option<u64> {
        let nearby =
            [word, word.saturating_sub(1), word.saturating_add(SLACK), word.saturating_sub(SLACK)];
        let near = nearby.into_iter().find_map(|it| self.holding(it));
        near.or_else(|| {
            self.all
                .range(word.saturating_sub(SLACK)..word.saturating_add(SLACK))
                .next()
                .map(|it| *it.0)
        })
    }

    pub fn is_on_device(&self, address: u64) -> bool {
        self.holding(address).is_some_and(|it| self.all[&it].kind != Kind::Shared)
    }

    /// At this address, or anywhere.
    pub fn written(&mut self, address: Option<u64>) {
        match address {
            Some(address) => self.holding(address).into_iter().for_each(|it| self.forget(it)),
            None => self.all.values_mut().for_each(|it| it.hash = None),
        }
    }

    pub fn forget(&mut self, start: u64) {
        self.all.entry(start).and_modify(|it| it.hash = None);
    }

    /// Adds what can be reached through pointers in memory. Which pointer leads where is not
    /// followed: one is taken to lead to all that any does.
    pub fn extend(&self, reached: &mut Vec<u64>) {
        if reached.iter().any(|it| self.all[it].holds_pointers) {
            let others = self.all.iter().filter(|it| it.1.is_pointed_to && !reached.contains(it.0));
            reached.extend(Vec::from_iter(others.map(|it| *it.0)));
        }
    }

    /// The start and the length of each other allocation within a page of these.
    pub fn neighbours(&self, reached: &[u64]) -> BTreeSet<[u64; 2]> {
        let (reached, mut found, mut seen_to) = (BTreeSet::from_iter(reached), BTreeSet::new(), 0);
        for &&start in &reached {
            let from = start.saturating_sub(PAGE).max(seen_to);
            seen_to = (start + self.all[&start].bytes + PAGE).max(from);
            let near = self.all.range(self.holding(from).unwrap_or(from)..seen_to);
            found.extend(near.filter(|it| !reached.contains(it.0)).map(|it| [*it.0, it.1.bytes]));
        }
        found
    }
}

#[test]
fn a_mapping_is_one_allocation_however_it_was_put_together() {
    let mut memory = Memory::default();
    let ranges = |it: &Memory| Vec::from_iter(it.all.iter().map(|(start, it)| (*start, it.bytes)));
    [(100, 10), (120, 10), (110, 10), (100, 30)].into_iter().for_each(|it| memory.map(it.0, it.1));
    assert_eq!(ranges(&memory), [(100, 30)]);
    memory.unmap(110, 10);
    assert_eq!(ranges(&memory), [(100, 10), (120, 10)]);
    memory.unmap(100, 10);
    assert_eq!(ranges(&memory), [(120, 10)]);
}

#[test]
fn neighbours_are_the_others_that_share_a_page() {
    let mut memory = Memory::default();
    let all = [[PAGE, 8], [2 * PAGE, 3 * PAGE], [6 * PAGE - 16, 8], [6 * PAGE, 8], [7 * PAGE, 8]];
    all.iter().chain(&[[9 * PAGE, 8]]).for_each(|it| memory.add(it[0], it[1], Kind::Device));
    assert_eq!(Vec::from_iter(memory.neighbours(&[all[3][0], all[2][0]])), [all[1], all[4]]);
}

#[test]
fn a_pointer_just_outside_an_array_is_its_own() {
    let mut memory = Memory::default();
    memory.add(0x10000, 8, Kind::Device);
    for word in [0xfff8, 0x10000, 0x10008, 0x10100] {
        assert_eq!(memory.pointed_to(word), Some(0x10000), "{word:#x}");
    }
    assert_eq!([0, 0x8000, u64::MAX].map(|it| memory.pointed_to(it)), [None; 3]);
}
