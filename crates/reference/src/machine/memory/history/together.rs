//! Visits the cells of many lanes at once, for as long as they have no conflict.

use super::{Growth, History, KINDS, Kind, RIVALS, is_crowd_due};
use crate::machine::{
    code::Scope,
    masks::{each, select},
    memory::{
        places::{Places, Sweep},
        row::CELLS,
    },
    order::{Stamp, Viewpoint},
};

#[derive(Clone, Copy, Default)]
pub struct Visited {
    /// The first lanes. The others have yet to be visited, one by one.
    pub lanes: u32,
    /// Those among them that conflict with strong writes that are alike.
    pub contended: u32,
}

impl History {
    /// Does what [`Self::visit`] would for one lane after another, and stops at a sweep that has a
    /// conflict. A strong write's conflicts with others that are `alike` do not count.
    #[inline(always)]
    pub fn visit_together(
        &mut self,
        (places, kind): (&Places, Kind),
        (view, partial_order): (&Viewpoint, Option<Scope>),
        is_alike: impl Fn(Stamp) -> bool,
        growth: &mut Growth,
    ) -> Visited {
        if places.bytes >> self.shift == 0 {
            self.refine(places.bytes.trailing_zeros(), growth);
        }
        let (mut left, mut visited) = (places.lanes, Visited::default());
        while left != 0 && places.bytes >> self.shift <= CELLS {
            let sweep = places.sweep(left, self.shift);
            let Some(contended) = self.check((kind, &sweep), view, &is_alike) else { break };
            if kind == Kind::Write {
                for table in each(self.present) {
                    self.tables[table][sweep.row].remove(sweep.cells);
                }
            }
            self.record((kind, &sweep), (view.first, &sweep.map), (view, partial_order), growth);
            left &= !sweep.lanes;
            visited.lanes = places.lanes & u32::MAX >> sweep.lanes.leading_zeros();
            visited.contended |= match contended {
                0 => 0,
                _ if contended == sweep.cells => sweep.lanes,
                _ => select(sweep.lanes, |lane| sweep.map.cells(lane) & contended != 0),
            };
            // Of many lanes that use one cell in turn, only the last two stay in it. If the first and
            // the last have no conflict, those between have none, unless each has an order of its own.
            if left != 0 && kind != Kind::Write && partial_order.is_none() && view.is_common() {
                let repeats = places.repeats(sweep.lanes.ilog2() as usize, left);
                let between = without_last(without_last(repeats));
                left &= !between;
                visited.contended |= between;
            }
        }
        visited
    }

    /// None if the sweep has a conflict that counts, and else the cells that have one which does not.
    #[inline(always)]
    fn check(
        &mut self,
        (kind, sweep): (Kind, &Sweep),
        view: &Viewpoint,
        is_alike: impl Fn(Stamp) -> bool,
    ) -> Option<u32> {
        let (opposed, mut contended, mut has_conflict) = (self.opposed(kind), 0, false);
        for table in each(opposed) {
            let (row, earlier) = (&self.tables[table][sweep.row], KINDS[table / 2]);
            row.each_group(
                sweep.cells,
                #[inline(always)]
                |stamp, cells| {
                    let cells =
                        view.unordered(&sweep.map, (stamp, row.lanes()), cells, earlier.is_read());
                    if cells != 0 {
                        contended |= cells;
                        has_conflict |=
                            !(kind == Kind::StrongWrite && earlier == kind && is_alike(stamp));
                    }
                },
            );
        }
        if has_conflict || self.crowds.is_some() && !self.take_crowds((kind, sweep), view) {
            return None;
        }
        Some(contended)
    }

    /// Takes the further rivals as the lanes' own visits would, until one is a conflict. Says whether
    /// none was.
    #[inline(never)]
    fn take_crowds(&mut self, (kind, sweep): (Kind, &Sweep), view: &Viewpoint) -> bool {
        let rivals = self.opposed(kind) & RIVALS;
        let Some(all) = &mut self.crowds else { return true };
        let mut due =
            each(rivals).map(|it| KINDS[it / 2]).filter(|&it| is_crowd_due(kind, it, false));
        due.all(|earlier| {
            let crowds = &mut all[earlier as usize];
            !crowds.has_forgotten
                && each(sweep.cells).all(|at| {
                    let is_covered = |it| view.follows(sweep.map.lane(at), it, earlier.is_read());
                    crowds.take_covered(sweep.row * CELLS + at, is_covered)
                })
        })
    }
}

#[inline(always)]
fn without_last(lanes: u32) -> u32 {
    lanes & u32::MAX.unbounded_shr(lanes.leading_zeros() + 1)
}
