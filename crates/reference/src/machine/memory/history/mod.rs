//! The accesses to one page that a later access could race with.

mod together;

use std::ops::Range;

pub use self::together::Visited;
use super::{
    crowd::Crowds,
    places::Sweep,
    row::{CELLS, Row},
};
use crate::alu::LANES;
use crate::machine::{
    code::Scope,
    masks::each,
    order::{LaneMap, Stamp, Viewpoint},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Write,
    StrongWrite,
    Read,
    StrongRead,
}

const KINDS: [Kind; 4] = [Kind::Write, Kind::StrongWrite, Kind::Read, Kind::StrongRead];

/// The tables of rivals, a bit for each.
const RIVALS: u32 = 0b1010_1010;

impl Kind {
    #[inline]
    pub fn is_read(self) -> bool {
        matches!(self, Self::Read | Self::StrongRead)
    }

    #[inline]
    pub fn is_strong(self) -> bool {
        matches!(self, Self::StrongWrite | Self::StrongRead)
    }
}

/// Whether an access is held against the further rivals of an `earlier` kind too. A strong write must
/// find all the reads that it overtakes. Else one conflict will do.
#[inline]
fn is_crowd_due(kind: Kind, earlier: Kind, has_conflict: bool) -> bool {
    if kind.is_strong() && earlier.is_strong() { earlier.is_read() } else { !has_conflict }
}

/// An earlier access that does not happen before the present one.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub kind: Kind,
    pub stamp: Stamp,
    /// A byte of the present access that both touch.
    pub byte: u8,
    /// Whether it is the latest of its kind there.
    pub is_last: bool,
}

/// The bytes that the histories of one object have allocated.
#[derive(Default)]
pub struct Growth {
    /// At a stamp for each cell, however the rows hold them. Bounds on work count these.
    pub tables: usize,
    pub crowds: usize,
    pub most_for_crowds: usize,
    /// Whether an access could not be held against all the earlier ones.
    pub fell_short: bool,
}

impl Growth {
    fn room(&self) -> usize {
        self.most_for_crowds.saturating_sub(self.crowds)
    }
}

/// The cells of a row whose access is not ordered before a sweep's, and those of them in which it is
/// of the same block, and of the same warp.
#[derive(Default)]
struct Unordered {
    all: u32,
    in_block: u32,
    in_warp: u32,
}

impl Unordered {
    #[inline(always)]
    fn of(row: &Row, sweep: &Sweep, cells: u32, (view, own): (&Viewpoint, Stamp)) -> Self {
        let mut found = Self::default();
        row.each_group(
            cells,
            #[inline(always)]
            |stamp, cells| {
                let cells = view.unordered(&sweep.map, (stamp, row.lanes()), cells, false);
                found.all |= cells;
                found.in_block |= if own.distance(stamp) <= 1 { cells } else { 0 };
                found.in_warp |= if own.distance(stamp) == 0 { cells } else { 0 };
            },
        );
        found
    }
}

/// For each cell and kind, the last access and a rival: one that is not ordered before the last.
pub struct History {
    bytes: usize,
    /// A cell is as wide as the narrowest access so far: two to this power.
    shift: u32,
    /// By kind, the last and then the rival. Each stays empty until it is needed.
    tables: [Vec<Row>; 8],
    present: u32,
    /// By kind, the further rivals.
    crowds: Option<Box<[Crowds; 4]>>,
}

impl History {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, shift: 4, tables: Default::default(), present: 0, crowds: None }
    }

    /// The bytes of each cell that was written, who wrote it last, and whether that was strong.
    pub fn writers(&self) -> impl Iterator<Item = (Range<usize>, Stamp, bool)> {
        let cells = if self.present & 0b101 == 0 { 0 } else { self.bytes >> self.shift };
        (0..cells).filter_map(|cell| {
            // A plain write removes the strong one before it.
            [Kind::StrongWrite, Kind::Write].into_iter().find_map(|kind| {
                let stamp = self.tables[2 * kind as usize].get(cell / CELLS)?.get(cell % CELLS)?;
                Some((cell << self.shift..(cell + 1) << self.shift, stamp, kind.is_strong()))
            })
        })
    }

    /// Whether some cell had a plain read and no write.
    pub fn has_unwritten_reads(&self) -> bool {
        let mut reads = self.tables[2 * Kind::Read as usize].iter().enumerate();
        reads.any(|(row, it)| it.held() & !self.written(row) != 0)
    }

    pub fn has_writer(&self, offset: usize, bytes: usize) -> bool {
        let mut cells = offset >> self.shift..(offset + bytes) >> self.shift;
        cells.any(|cell| self.written(cell / CELLS) >> (cell % CELLS) & 1 == 1)
    }

    /// The cells of this row that were written.
    fn written(&self, row: usize) -> u32 {
        let held = |kind: Kind| self.tables[2 * kind as usize].get(row).map_or(0, Row::held);
        held(Kind::Write) | held(Kind::StrongWrite)
    }

    /// Adds the conflicts of one lane's access of a power of two bytes, and has it `recorded` so.
    pub fn visit(
        &mut self,
        (lane, offset, bytes): (usize, usize, usize),
        (kind, recorded): (Kind, Stamp),
        (view, partial_order): (&Viewpoint, Option<Scope>),
        conflicts: &mut Vec<Conflict>,
        growth: &mut Growth,
    ) {
        if bytes >> self.shift == 0 {
            self.refine(bytes.trailing_zeros(), growth);
        }
        let opposed = self.opposed(kind);
        for cell in offset >> self.shift..(offset + bytes) >> self.shift {
            let byte = ((cell << self.shift) - offset) as u8;
            let (mut contested, mut held) = (0, 0);
            for table in each(opposed) {
                let (row, earlier) = (&mut self.tables[table][cell / CELLS], KINDS[table / 2]);
                let Some(stamp) = row.get(cell % CELLS) else { continue };
                held |= 1 << table;
                if !view.follows(lane, stamp, earlier.is_read()) {
                    conflicts.push(Conflict {
                        kind: earlier,
                        stamp,
                        byte,
                        is_last: table % 2 == 0,
                    });
                    contested |= 1 << (table | 1);
                } else if kind == Kind::Write {
                    row.remove(1 << (cell % CELLS));
                }
            }
            if let Some(crowds) = &mut self.crowds {
                for table in each(opposed & RIVALS) {
                    let earlier = KINDS[table / 2];
                    if is_crowd_due(kind, earlier, contested >> table & 1 == 1) {
                        // A cell without a rival had no further ones to forget.
                        growth.fell_short |=
                            crowds[earlier as usize].has_forgotten && held >> table & 1 == 1;
                        let crowd = crowds[earlier as usize].take(cell);
                        let unordered =
                            crowd.filter(|&it| !view.follows(lane, it, earlier.is_read()));
                        conflicts.extend(unordered.map(|stamp| Conflict {
                            kind: earlier,
                            stamp,
                            byte,
                            is_last: false,
                        }));
                    }
                }
            }
            let recorded = (recorded, &LaneMap::all(recorded.thread() % LANES));
            self.record(
                (kind, &Sweep::of_one(lane, cell)),
                recorded,
                (view, partial_order),
                growth,
            );
        }
    }

    /// The tables with which an access of this kind can conflict, a bit for each.
    #[inline]
    fn opposed(&self, kind: Kind) -> u32 {
        // A plain write's rival wrote the same value, or that race is known already.
        self.present & if kind.is_read() { 0b1101 } else { 0xff }
    }

    /// Makes the accesses of a sweep the last of their kind in their cells.
    #[inline(always)]
    fn record(
        &mut self,
        (kind, sweep): (Kind, &Sweep),
        (own, lanes): (Stamp, &LaneMap),
        (view, partial_order): (&Viewpoint, Option<Scope>),
        growth: &mut Growth,
    ) {
        let (last, rival) = (2 * kind as usize, 2 * kind as usize + 1);
        self.provide(last, growth);
        let displaced =
            Unordered::of(&self.tables[last][sweep.row], sweep, sweep.cells, (view, own));
        if displaced.all != 0 {
            self.provide(rival, growth);
            let held =
                Unordered::of(&self.tables[rival][sweep.row], sweep, displaced.all, (view, own));
            // The farther thread is the less likely to be ordered before what comes next.
            let stays = held.all
                & (displaced.in_warp & !held.in_warp | displaced.in_block & !held.in_block);
            let moves = displaced.all & !stays;
            // Where both are unordered, one is left over.
            let crowded = match partial_order {
                None => 0,
                // Nothing within a block can order the rival, if it is in another.
                Some(Scope::Block) => {
                    held.all & (stays & held.in_block | moves & displaced.in_block)
                }
                Some(_) => held.all,
            };
            if crowded != 0 {
                self.crowd((kind, sweep), (crowded, stays), view, growth);
            }
            let (lasts, rivals) = self.tables.split_at_mut(rival);
            let (from, to) = (&lasts[last][sweep.row], &mut rivals[0][sweep.row]);
            from.each_group(
                moves,
                #[inline(always)]
                |stamp, cells| to.put(cells, stamp, from.lanes()),
            );
        }
        self.tables[last][sweep.row].put(sweep.cells, own, lanes);
    }

    /// Keeps the access that is left over in each `crowded` cell: the last where the rival `stays`,
    /// and else the rival.
    #[inline(never)]
    fn crowd(
        &mut self,
        (kind, sweep): (Kind, &Sweep),
        (crowded, stays): (u32, u32),
        view: &Viewpoint,
        growth: &mut Growth,
    ) {
        let crowds = &mut self.crowds.get_or_insert_default()[kind as usize];
        for lane in each(sweep.lanes) {
            for at in each(sweep.map.cells(lane) & crowded) {
                let table = 2 * kind as usize + usize::from(stays >> at & 1 == 0);
                let Some(third) = self.tables[table][sweep.row].get(at) else { continue };
                let cell = sweep.row * CELLS + at;
                crowds.shrink(cell, |it| view.follows(lane, it, false));
                growth.crowds += crowds.add((cell, self.bytes >> self.shift), third, growth.room());
            }
        }
    }

    #[inline(always)]
    fn provide(&mut self, table: usize, growth: &mut Growth) {
        if self.present >> table & 1 == 0 {
            self.allocate(table, growth);
        }
    }

    #[cold]
    fn allocate(&mut self, table: usize, growth: &mut Growth) {
        self.present |= 1 << table;
        let cells = self.bytes >> self.shift;
        self.tables[table].resize_with(cells.div_ceil(CELLS), Row::default);
        growth.tables += cells * size_of::<Stamp>();
    }

    #[cold]
    fn refine(&mut self, shift: u32, growth: &mut Growth) {
        let (cells, parts) = (self.bytes >> self.shift, 1 << (self.shift - shift));
        for table in each(self.present) {
            growth.tables += cells * size_of::<Stamp>() * (parts - 1);
            let mut rows = vec![Row::default(); (cells * parts).div_ceil(CELLS)];
            for cell in 0..cells {
                let Some(stamp) = self.tables[table][cell / CELLS].get(cell % CELLS) else {
                    continue;
                };
                let (first, lanes) = (cell * parts, LaneMap::all(stamp.thread() % LANES));
                rows[first / CELLS].put(((1 << parts) - 1) << (first % CELLS), stamp, &lanes);
            }
            self.tables[table] = rows;
        }
        for crowds in self.crowds.iter_mut().flat_map(|it| it.iter_mut()) {
            growth.crowds += crowds.refine(parts, growth.room());
        }
        self.shift = shift;
    }
}
