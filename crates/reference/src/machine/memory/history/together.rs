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
                visited.contended |= if kind == Kind::StrongWrite { between } else { 0 };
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

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::machine::order::{Order, Time};

    const BYTES: usize = 512;

    fn places(random: &mut Rng) -> Places {
        let (bytes, pattern) = (1 << random.u32(1..4), random.u8(..5));
        let start = random.usize(..=BYTES / bytes - 32);
        let offsets = std::array::from_fn(|lane| {
            let element =
                [lane, lane, lane ^ 1, lane / 16, random.usize(..32)][usize::from(pattern)];
            ((start + element) * bytes) as u16
        });
        let lanes = if random.bool() { u32::MAX } else { random.u32(1..) };
        Places { page: 0, lanes, offsets, bytes, are_consecutive: pattern == 0 }
    }

    fn stamps(history: &History) -> Vec<Option<Stamp>> {
        let rows = history.tables.iter().flatten();
        rows.flat_map(|row| (0..CELLS).map(|cell| row.get(cell))).collect()
    }

    #[test]
    fn gives_the_history_and_the_conflicts_of_one_lane_after_another() {
        let (mut together, mut apart) = (0, 0);
        for seed in 0..300 {
            let mut random = Rng::with_seed(seed);
            let partial_order =
                [None, None, Some(Scope::Block), Some(Scope::Device)][random.usize(..4)];
            let growth = || Growth { most_for_crowds: 1 << (10 + seed % 10), ..Growth::default() };
            let mut both = [(); 2].map(|()| (History::new(BYTES), growth()));
            let (mut time, mut orders) =
                (Time { block: 1, ..Time::default() }, <[Order; 2]>::default());
            for pc in 0..24 {
                let warp = random.usize(..2);
                match random.u8(..12) {
                    0..4 => time.floor = time.tick(),
                    4 => orders[warp].sync(time.tick(), random.u32(..), random.bool()),
                    5 => orders[warp].meet(time.tick(), random.u32(..), random.bool()),
                    6 if pc > 16 => {
                        (time, orders) =
                            (Time { block: time.block + 1, ..Time::default() }, Default::default())
                    }
                    _ => {}
                }
                let (first, order) = (Stamp::new(&time, 32 * warp, pc), &orders[warp]);
                let view = (&Viewpoint { order, time, first, acquisitions: None }, partial_order);
                let (places, kind) = (places(&mut random), KINDS[random.usize(..3)]);
                let (history, growth) = &mut both[0];
                let visited = history.visit_together((&places, kind), view, |_| true, growth);
                together += visited.lanes.count_ones();
                apart += (places.lanes & !visited.lanes).count_ones();
                for lane in each(places.lanes) {
                    let conflicts = |(history, growth): &mut (History, Growth)| {
                        let (place, mut found) =
                            ((lane, places.offset(lane), places.bytes), Vec::new());
                        history.visit(place, (kind, first.of_lane(lane)), view, &mut found, growth);
                        Vec::from_iter(
                            found.iter().map(|it| (it.kind, it.stamp, it.byte, it.is_last)),
                        )
                    };
                    let expected = conflicts(&mut both[1]);
                    let is_alike =
                        kind == Kind::StrongWrite && expected.iter().all(|it| it.0 == kind);
                    if visited.lanes >> lane & 1 == 1 {
                        assert!(expected.is_empty() || is_alike, "seed {seed}");
                        assert_eq!(
                            visited.contended >> lane & 1 == 0,
                            expected.is_empty(),
                            "seed {seed}"
                        );
                    } else {
                        assert!(conflicts(&mut both[0]) == expected || is_alike, "seed {seed}");
                    }
                }
                let [own, other] = both.each_ref().map(|(history, growth)| {
                    (stamps(history), growth.tables, growth.crowds, growth.fell_short)
                });
                assert!(own == other, "seed {seed}");
            }
        }
        assert!(together > 20_000 && apart > 20_000, "{together} and {apart}");
    }
}
