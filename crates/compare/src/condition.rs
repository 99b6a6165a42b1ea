//! Finds a short condition that holds for a group's cells and for no others.

use std::{cmp::Reverse, collections::HashSet};

use crate::{
    clause::{Clause, Index},
    grid::{Coordinate, Grid, Mask, Point},
};

/// Alternatives past this many are no longer a description.
const MOST_CLAUSES: usize = 3;
/// Where very many groups lie scattered among each other, only the first get a search: these many,
/// and then as many as `MOST_VISITS` allow.
const LEAST_SEARCHED: usize = 8;
/// For a grid of any size, and for each of its cells.
const MOST_VISITS: (usize, usize) = (4_000_000, 64);

pub(super) struct Condition {
    /// Holds where any one does. Empty if there is no short condition.
    pub clauses: Vec<Clause>,
    /// The coordinates that it names.
    pub uses: Mask,
    /// The coordinates that could stand in for each other in it.
    pub equally: Mask,
}

/// One for each group. Of conditions that are equally short, one over `preferred` is taken.
pub(super) fn find(grid: &Grid, preferred: Mask) -> Vec<Condition> {
    find_in(&Index::new(grid), preferred)
}

fn find_in(index: &Index, preferred: Mask) -> Vec<Condition> {
    let (groups, varying) = (&index.grid.groups, index.grid.varying());
    let most = MOST_VISITS.0 + MOST_VISITS.1 * groups.iter().map(Vec::len).sum::<usize>();
    let mut masks = Vec::from_iter((0..=varying).filter(|mask| mask & !varying == 0));
    masks.sort_by_key(|&it| (length(it, preferred), (it & !preferred).count_ones(), it));
    let condition = |(group, inside): (usize, &Vec<Point>)| {
        let search = Search { index, group, inside, preferred };
        (group < LEAST_SEARCHED || index.visits.get() < most)
            .then(|| search.one_clause(&masks).or_else(|| search.several_clauses()))
            .flatten()
            .unwrap_or(Condition { clauses: Vec::new(), uses: varying, equally: 0 })
    };
    groups.iter().enumerate().map(condition).collect()
}

/// A model or a device can stand in for any class, so it is named only when nothing else will do.
fn length(mask: Mask, preferred: Mask) -> (u32, Mask) {
    let specific = Coordinate::Model.bit() | Coordinate::Device.bit();
    (mask.count_ones(), mask & specific & !preferred)
}

struct Search<'a> {
    index: &'a Index<'a>,
    group: usize,
    inside: &'a [Point],
    preferred: Mask,
}

impl Search<'_> {
    fn outsider(&self, clause: &Clause, mask: Mask) -> Option<&Point> {
        self.index.outsiders(self.group, clause, mask).next()
    }

    /// The clause over the first of `masks` that will do, if any one clause will.
    fn one_clause(&self, masks: &[Mask]) -> Option<Condition> {
        let mut clause = Clause::around(self.index.grid.varying(), self.inside);
        // An outsider that one mask lets in rules out all others that would.
        let mut misses = Vec::new();
        let mut is_exact = |&mask: &Mask| {
            misses.iter().all(|miss| miss & mask != 0) && {
                let outsider = self.outsider(&clause, mask);
                misses.extend(outsider.map(|it| clause.misses(it)));
                outsider.is_none()
            }
        };
        let first = masks.iter().position(&mut is_exact)?;
        let (best, length) = (masks[first], |mask| length(mask, self.preferred));
        let rivals =
            masks[first + 1..].iter().copied().take_while(|&it| length(it) == length(best));
        let equally = rivals.filter(is_exact).fold(0, |all, mask| all | (mask ^ best));
        clause.mask = best;
        Some(Condition { clauses: vec![clause], uses: best, equally })
    }

    /// Covers the group greedily. What a clause grows into depends on which coordinate is widened
    /// first, so each gets its turn.
    fn several_clauses(&self) -> Option<Condition> {
        let varying = self.index.grid.varying();
        let mut order: Vec<_> = Coordinate::each(varying).collect();
        order.sort_by_key(|it| (self.preferred & it.bit() != 0, Reverse(*it as u8)));
        let whole = Clause::around(varying, self.inside);
        let mut left: Vec<&Point> = self.inside.iter().collect();
        let mut clauses = Vec::new();
        while let Some(&point) = left.first() {
            let seed = Clause::around(varying, [point]);
            if clauses.len() == MOST_CLAUSES || self.outsider(&seed, varying).is_some() {
                return None;
            }
            let grown = (0..order.len()).map(|turn| self.grow(seed.clone(), &whole, &order, turn));
            let clause = grown.min_by_key(|clause| {
                (left.iter().filter(|it| clause.misses(it) != 0).count(), clause.mask.count_ones())
            })?;
            left.retain(|point| clause.misses(point) != 0);
            clauses.push(clause);
        }
        // Clauses overlap: one may be needless, or list flag sets that the others already cover.
        clauses.sort_by_key(|clause| clause.mask.count_ones());
        for candidate in (0..clauses.len()).rev() {
            let mut clause = clauses.remove(candidate);
            let is_own = |point: &&Point| clauses.iter().all(|other| other.misses(point) != 0);
            let own: Vec<_> = self.inside.iter().filter(is_own).collect();
            if !own.is_empty() {
                let flags = Coordinate::Flags as usize;
                clause.values[flags].clone_from(&Clause::around(0, own).values[flags]);
                clauses.insert(candidate, clause);
            }
        }
        let uses = clauses.iter().fold(0, |all, clause| all | clause.mask);
        Some(Condition { clauses, uses, equally: 0 })
    }

    /// Widens a clause towards the `whole` group, until any more would let an outsider in.
    fn grow(
        &self,
        mut clause: Clause,
        whole: &Clause,
        order: &[Coordinate],
        turn: usize,
    ) -> Clause {
        let drop_needless = |clause: &mut Clause| {
            for without in order.iter().map(|it| !it.bit()) {
                if clause.mask & !without != 0
                    && self.outsider(clause, clause.mask & without).is_none()
                {
                    clause.mask &= without;
                }
            }
        };
        drop_needless(&mut clause);
        for at in order[turn..].iter().chain(&order[..turn]).map(|&it| it as usize) {
            clause.values[at].clone_from(&whole.values[at]);
            let outsiders = self.index.outsiders(self.group, &clause, clause.mask);
            let barred = HashSet::<_>::from_iter(outsiders.map(|point| point[at]));
            clause.values[at].retain(|value| !barred.contains(value));
        }
        // Values that no covered cell has would be claims about cells that never ran.
        let covered = self.inside.iter().filter(|point| clause.misses(point) == 0);
        let mut clause = Clause::around(clause.mask, covered);
        drop_needless(&mut clause);
        clause
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::COORDINATES;

    /// Flag sets on two capabilities, in the groups that `group` says.
    fn grid(sets: u32, group: fn(u32, u32) -> u32) -> Grid {
        let mut groups = Vec::<Vec<Point>>::new();
        for (set, capability) in (0..sets).flat_map(|set| [(set, 0), (set, 1)]) {
            let (at, mut point) = (group(set, capability) as usize, [0; COORDINATES]);
            (point[Coordinate::Flags as usize], point[0]) = (set, capability);
            groups.resize(groups.len().max(at + 1), Vec::new());
            groups[at].push(point);
        }
        let values = Coordinate::ALL.map(|it| match it {
            Coordinate::Flags => vec![String::new(); sets as usize],
            Coordinate::Capability => vec![String::new(); 2],
            _ => vec![String::new()],
        });
        Grid { groups, values, flags: Vec::new() }
    }

    #[test]
    fn ten_times_the_groups_take_ten_times_the_visits_and_each_gets_its_condition() {
        let shapes: [fn(u32, u32) -> u32; 3] = [
            |set, _| set,
            |set, capability| 2 * set + capability,
            // No one clause will do for these.
            |set, capability| set + capability,
        ];
        for shape in shapes {
            let [few, many] = [60, 600].map(|sets| {
                let grid = grid(sets, shape);
                let index = Index::new(&grid);
                for (at, condition) in
                    find_in(&index, 0).iter().enumerate().step_by(sets as usize / 6)
                {
                    let holds = |it| condition.clauses.iter().any(|clause| clause.misses(it) == 0);
                    for (group, points) in grid.groups.iter().enumerate() {
                        assert!(points.iter().all(|it| holds(it) == (group == at)));
                    }
                }
                index.visits.get()
            });
            assert!(many <= 11 * few, "{few} visits became {many}");
        }
    }
}
