//! Finds a short condition that holds for a group's cells and for no others.

use std::cmp::Reverse;

use crate::grid::{COORDINATES, Coordinate, Grid, Mask, Point};

/// Alternatives past this many are no longer a description.
const MOST_CLAUSES: usize = 3;
/// Searching costs a pass over all cells for each group, so with very many of both only the first
/// groups get it, up to this many visits.
const MOST_VISITS: usize = 2_000_000;

/// Holds where each coordinate of `mask` has one of the values marked for it.
#[derive(Clone)]
pub(super) struct Clause {
    pub mask: Mask,
    pub values: [Vec<bool>; COORDINATES],
}

pub(super) struct Condition {
    /// Holds where any one does. Empty if there is no short condition.
    pub clauses: Vec<Clause>,
    /// The coordinates that it names.
    pub uses: Mask,
    /// The coordinates that could stand in for each other in it.
    pub equally: Mask,
}

impl Clause {
    /// The narrowest that holds for all the points.
    pub fn around<'a>(
        grid: &Grid,
        mask: Mask,
        points: impl IntoIterator<Item = &'a Point>,
    ) -> Self {
        let mut values = grid.values.each_ref().map(|values| vec![false; values.len()]);
        for point in points {
            for (values, &value) in values.iter_mut().zip(point) {
                values[value as usize] = true;
            }
        }
        Self { mask, values }
    }

    /// The coordinates that keep it from holding at a point.
    fn misses(&self, point: &Point) -> Mask {
        let missed = |&it: &Coordinate| !self.values[it as usize][point[it as usize] as usize];
        Coordinate::each(self.mask).filter(missed).map(Coordinate::bit).sum()
    }
}

/// One for each group. Of conditions that are equally short, one over `preferred` is taken.
pub(super) fn find(grid: &Grid, preferred: Mask) -> Vec<Condition> {
    let cells: usize = grid.groups.iter().map(Vec::len).sum();
    let searched = (MOST_VISITS / cells.max(1)).max(8);
    let condition = |(group, inside): (usize, &Vec<Point>)| {
        let others = grid.groups.iter().enumerate().filter(move |(other, _)| *other != group);
        let outside = others.flat_map(|(_, points)| points);
        let none = Condition { clauses: Vec::new(), uses: grid.varying(), equally: 0 };
        if group >= searched {
            return none;
        }
        one_clause(grid, inside, outside.clone(), preferred)
            .or_else(|| several_clauses(grid, inside, &outside.collect::<Vec<_>>(), preferred))
            .unwrap_or(none)
    };
    grid.groups.iter().enumerate().map(condition).collect()
}

/// The clause with the fewest coordinates, if any one clause will do.
fn one_clause<'a>(
    grid: &Grid,
    inside: &[Point],
    outside: impl Iterator<Item = &'a Point>,
    preferred: Mask,
) -> Option<Condition> {
    let mut clause = Clause::around(grid, grid.varying(), inside);
    let mut missed = [false; 1 << COORDINATES];
    for point in outside {
        missed[usize::from(clause.misses(point))] = true;
    }
    let masks = 0..=Mask::MAX >> (Mask::BITS as usize - COORDINATES);
    let misses: Vec<Mask> = masks.clone().filter(|&it| missed[usize::from(it)]).collect();
    let exact: Vec<Mask> =
        masks.filter(|mask| misses.iter().all(|miss| miss & mask != 0)).collect();

    // A model or a device can stand in for any class, so it is named only when nothing else will do.
    let specific = Coordinate::Model.bit() | Coordinate::Device.bit();
    let length = |mask: Mask| (mask.count_ones(), mask & specific & !preferred);
    let best = *exact.iter().min_by_key(|&&it| (length(it), (it & !preferred).count_ones(), it))?;
    let rivals = exact.iter().filter(|&&mask| length(mask) == length(best));
    clause.mask = best;
    let equally = rivals.fold(0, |all, mask| all | (mask ^ best));
    Some(Condition { clauses: vec![clause], uses: best, equally })
}

/// Covers the group greedily. What a clause grows into depends on which coordinate is widened
/// first, so each gets its turn.
fn several_clauses(
    grid: &Grid,
    inside: &[Point],
    outside: &[&Point],
    preferred: Mask,
) -> Option<Condition> {
    let mut order: Vec<_> = Coordinate::each(grid.varying()).collect();
    order.sort_by_key(|it| (preferred & it.bit() != 0, Reverse(*it as u8)));
    let mut left: Vec<&Point> = inside.iter().collect();
    let mut clauses = Vec::new();
    while let Some(&seed) = left.first() {
        if clauses.len() == MOST_CLAUSES || outside.contains(&seed) {
            return None;
        }
        let grown = (0..order.len()).map(|turn| grow(grid, seed, &order, turn, inside, outside));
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
        let own: Vec<_> = inside.iter().filter(is_own).collect();
        if !own.is_empty() {
            let flags = Coordinate::Flags as usize;
            clause.values[flags].clone_from(&Clause::around(grid, 0, own).values[flags]);
            clauses.insert(candidate, clause);
        }
    }
    let uses = clauses.iter().fold(0, |all, clause| all | clause.mask);
    Some(Condition { clauses, uses, equally: 0 })
}

/// Widens a clause from one point until any more would let an outsider in.
fn grow(
    grid: &Grid,
    seed: &Point,
    order: &[Coordinate],
    turn: usize,
    inside: &[Point],
    outside: &[&Point],
) -> Clause {
    let mut clause = Clause::around(grid, grid.varying(), [seed]);
    let drop_needless = |clause: &mut Clause| {
        for coordinate in order {
            if outside.iter().all(|point| clause.misses(point) != coordinate.bit()) {
                clause.mask &= !coordinate.bit();
            }
        }
    };
    drop_needless(&mut clause);
    for &coordinate in order[turn..].iter().chain(&order[..turn]) {
        let mut allowed = vec![true; grid.values[coordinate as usize].len()];
        for point in outside.iter().filter(|point| clause.misses(point) == coordinate.bit()) {
            allowed[point[coordinate as usize] as usize] = false;
        }
        clause.values[coordinate as usize] = allowed;
    }
    // Values that no cell of the group has would be claims about cells that never ran.
    let covered = inside.iter().filter(|point| clause.misses(point) == 0);
    let mut clause = Clause::around(grid, clause.mask, covered);
    drop_needless(&mut clause);
    clause
}
