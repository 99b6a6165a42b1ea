//! Boxes in the matrix, and the cells of other groups that lie in them.

use std::cell::Cell;

use crate::grid::{COORDINATES, Coordinate, Grid, Mask, Point};

/// Holds where each coordinate of `mask` has one of the values listed for it.
#[derive(Clone)]
pub(super) struct Clause {
    pub mask: Mask,
    /// Each in rising order.
    pub values: [Vec<u32>; COORDINATES],
}

impl Clause {
    /// The narrowest that holds for all the points.
    pub fn around<'a>(mask: Mask, points: impl IntoIterator<Item = &'a Point>) -> Self {
        let mut values = <[Vec<u32>; COORDINATES]>::default();
        for point in points {
            for (values, value) in values.iter_mut().zip(point) {
                if values.last() != Some(value) {
                    values.push(*value);
                }
            }
        }
        for values in &mut values {
            values.sort_unstable();
            values.dedup();
        }
        Self { mask, values }
    }

    /// The coordinates that keep it from holding at a point.
    pub fn misses(&self, point: &Point) -> Mask {
        let missed =
            |&it: &Coordinate| self.values[it as usize].binary_search(&point[it as usize]).is_err();
        Coordinate::each(self.mask).filter(missed).map(Coordinate::bit).sum()
    }
}

/// A cell's group, and its place in that.
type Member = (u32, u32);

/// The cells by each of their values, so that a search meets only those near its clause.
pub(super) struct Index<'a> {
    pub grid: &'a Grid,
    /// For each value of each coordinate that varies, in rising order.
    members: [Vec<Vec<Member>>; COORDINATES],
    /// How many cells the searches have looked at.
    pub visits: Cell<usize>,
}

impl<'a> Index<'a> {
    pub fn new(grid: &'a Grid) -> Self {
        let mut members = grid.values.each_ref().map(|values| vec![Vec::new(); values.len()]);
        for coordinate in Coordinate::each(grid.varying()).map(|it| it as usize) {
            for (group, points) in (0..).zip(&grid.groups) {
                for (place, point) in (0..).zip(points) {
                    members[coordinate][point[coordinate] as usize].push((group, place));
                }
            }
        }
        Self { grid, members, visits: Cell::new(0) }
    }

    /// The points of other groups at which the clause holds, if only `mask` of it counts.
    pub fn outsiders(
        &self,
        group: usize,
        clause: &Clause,
        mask: Mask,
    ) -> impl Iterator<Item = &'a Point> {
        let groups = &self.grid.groups;
        let others = move |coordinate: Coordinate| {
            clause.values[coordinate as usize].iter().flat_map(move |&value| {
                let all = &self.members[coordinate as usize][value as usize];
                let end = |of: usize| all.partition_point(|it| (it.0 as usize) < of);
                [&all[..end(group)], &all[end(group + 1)..]]
            })
        };
        let rarest =
            Coordinate::each(mask).min_by_key(|&it| others(it).map(<[_]>::len).sum::<usize>());
        let near = rarest.into_iter().flat_map(others).flatten();
        let near = near.map(|&(group, place)| &groups[group as usize][place as usize]);
        let anywhere = rarest.is_none().then(|| groups[..group].iter().chain(&groups[group + 1..]));
        near.chain(anywhere.into_iter().flatten().flatten()).filter(move |point| {
            self.visits.set(self.visits.get() + 1);
            clause.misses(point) & mask == 0
        })
    }
}
