//! Finds the earlier cell that a cell is held against.

use std::collections::HashMap;

use archsweep_model::{BaselineCell, CellPlace, Slot, Status};

pub(super) struct Earlier<'a> {
    entries: &'a [BaselineCell],
    by_place: HashMap<&'a CellPlace, usize>,
    by_slot: HashMap<Slot<'a>, Vec<usize>>,
    by_flags: HashMap<&'a [String], Vec<usize>>,
    /// For cells whose flags no fit entry has, by the rest of their place and their exactness.
    with_other_flags: HashMap<(CellPlace, bool), Option<usize>>,
}

impl<'a> Earlier<'a> {
    pub fn new(entries: &'a [BaselineCell]) -> Self {
        let mut by_slot = HashMap::<_, Vec<_>>::new();
        let mut by_flags = HashMap::<_, Vec<_>>::new();
        for (index, entry) in entries.iter().enumerate() {
            by_slot.entry(entry.at.slot()).or_default().push(index);
            by_flags.entry(&entry.at.flags[..]).or_default().push(index);
        }
        let by_place = entries.iter().map(|it| &it.at).zip(0..).collect();
        Self { entries, by_place, by_slot, by_flags, with_other_flags: HashMap::new() }
    }

    /// In the same slot: with the cell's own toolkit, else the next older, else the next newer. In
    /// its own environment, else the last.
    pub fn like(&self, at: &CellPlace) -> Option<usize> {
        let nearest = || {
            let candidates = self.by_slot.get(&at.slot())?.iter().copied();
            candidates.min_by_key(|&it| within_slot(&self.entries[it], at))
        };
        self.by_place.get(at).copied().or_else(nearest)
    }

    /// For a cell in a new slot, the most similar one that gave outputs fit to compare with it.
    pub fn nearest(&mut self, entry: &BaselineCell) -> Option<usize> {
        let alike = self.by_flags.get(&entry.at.flags[..]).into_iter().flatten().copied();
        self.nearest_of(alike, entry).or_else(|| {
            let key = (CellPlace { flags: Vec::new(), ..entry.at.clone() }, entry.inexact);
            let known = self.with_other_flags.get(&key).copied();
            let nearest = known.unwrap_or_else(|| self.nearest_of(0..self.entries.len(), entry));
            self.with_other_flags.insert(key, nearest);
            nearest
        })
    }

    fn nearest_of(
        &self,
        places: impl Iterator<Item = usize>,
        entry: &BaselineCell,
    ) -> Option<usize> {
        let at = &entry.at;
        let is_fit = |it: &BaselineCell| {
            it.status == Status::Ok && (it.at.kind == at.kind || !(it.inexact || entry.inexact))
        };
        let candidates = places.map(|it| (it, &self.entries[it])).filter(|(_, it)| is_fit(it));
        let nearest = candidates.min_by_key(|(_, cell @ BaselineCell { at: other, .. })| {
            let [theirs, ours] = [other, at].map(|it| it.compute_capability.number());
            let device = (other.kind != at.kind, below_first(theirs, ours));
            let rest = (other.host_compiler != at.host_compiler, other.device != at.device);
            (other.target != at.target, device, rest, within_slot(cell, at))
        });
        nearest.map(|(index, _)| index)
    }
}

fn within_slot(cell: &BaselineCell, at: &CellPlace) -> impl Ord + use<> {
    let number = |it: &CellPlace| {
        it.toolkit.map_or(0, |it| (u32::from(it.major) << 8) + u32::from(it.minor))
    };
    let other = &cell.at;
    let toolkit = (below_first(number(other), number(at)), other.toolkit != at.toolkit);
    let environment = (other.environment != at.environment, cell.superseded);
    (toolkit, environment, other.driver != at.driver, other.uuid != at.uuid)
}

fn below_first(theirs: u32, ours: u32) -> (bool, u32) {
    (theirs > ours, theirs.abs_diff(ours))
}
