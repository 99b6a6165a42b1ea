//! Shuffles, votes and `__syncwarp`. The lanes that meet may come from different instructions.

use fearless_simd::{Level, Simd, dispatch};

use super::{
    Machine, Step, Then, attendance, matrix, shadows,
    shuffle::{Route, deliver},
};
use crate::{
    alu::LANES,
    machine::{
        HazardKind, Program,
        block::Common,
        code::{Collective, Fold, Meeting, Op, Vote},
        marks::{Datum, Mark, Value},
        masks::{each, select},
        warp::{Path, State, Warp},
        watch::Names,
    },
    vector::{lanes_where, lanes_with_bits, per_lane},
};

/// The operand that the sources pass through, after the three in which they are collected.
const PASSAGE: usize = 3;

impl Step<'_, '_> {
    /// The turn is over once the machine's work comes to `end`.
    #[inline(always)]
    pub(super) fn join(
        &mut self,
        simd: impl Simd,
        collective: &Collective,
        mask: u32,
        end: u64,
    ) -> Then {
        self.narrow(mask);
        let members = match collective.members {
            Some(source) => {
                let masks = self.decider(source, mask, "the lanes that meet");
                if mask & lanes_with_bits(simd, masks, u32::MAX.into()) != u32::MAX {
                    per_lane(|lane| masks[lane] as u32)
                } else if self.machine.work < end && self.shuffle_at_once(simd, collective) {
                    return Then::Next;
                } else {
                    [u32::MAX; LANES]
                }
            }
            None => {
                // Which lanes are here is the machine's choice, unless all are.
                if mask != self.warp.alive {
                    self.machine.watch.open_now(Mark::ActiveMask, self.path.pc);
                }
                [mask; LANES]
            }
        };
        each(mask).for_each(|lane| self.warp.members[lane] = members[lane]);
        self.check_callers(mask);
        self.path.state = State::Meeting(collective.kind);
        Then::Choose
    }

    /// Holds the meeting of a whole warp that has come as one path, if it is a shuffle that
    /// `Route::carry` can do. Says whether it was.
    #[inline(always)]
    fn shuffle_at_once(&mut self, simd: impl Simd, collective: &Collective) -> bool {
        let (Meeting::Shuffle(mode), [a, b, c]) = (collective.kind, &collective.from[..]) else {
            return false;
        };
        if self.machine.judging.is_some() || !self.warp.bypasses.is_empty() {
            return false;
        }
        // The operands lose their old marks, as they would if the sources were collected in them.
        for (slot, source) in collective.from.iter().enumerate() {
            self.machine.operands[slot].marks.clear(u32::MAX);
            self.prepare(slot, source);
        }
        self.machine.operands[PASSAGE].marks.clear(u32::MAX);
        let sources = [self.value(0, *a), self.value(1, *b), self.value(2, *c)];
        let Some(carried) = Route::of(simd, mode, sources, u32::MAX).carry(sources) else {
            return false;
        };
        deliver(&carried, &mut self.warp.storage.registers[self.base..], collective.to, u32::MAX);
        self.warp.order.meet(self.block.time.tick(), u32::MAX, true);
        true
    }
}

/// Carries out each meeting to which all its living members have come, or ever will.
pub fn hold(machine: &mut Machine, block: &mut Common, warp: &mut Warp) {
    while let Some((kind, lanes, members)) =
        complete(warp).or_else(|| hopeless(machine, block, warp))
    {
        let mut paths = Vec::new();
        for path in warp.paths.iter_mut().filter(|it| it.mask & lanes != 0) {
            paths.push(Path { mask: path.mask & lanes, ..path.clone() });
            path.mask &= !lanes;
        }
        warp.paths.retain(|it| it.mask != 0);
        attendance::check_gathering(machine, block.time.block, warp, &paths);
        if kind == Meeting::Matrix {
            matrix::resume(machine, block.time.block, warp, paths);
            continue;
        }
        let (now, is_whole) = (block.time.tick(), warp.launched & !members == 0);
        if kind == Meeting::Sync {
            warp.order.sync(now, members | lanes, is_whole);
        } else {
            warp.order.meet(now, members, is_whole);
            let meeting = (kind, lanes);
            dispatch!(Level::new(), simd => exchange(simd, machine, block, warp, &paths, meeting));
        }
        for path in paths {
            warp.park(Path { pc: path.pc + 1, state: State::Ready, ..path });
        }
    }
}

/// A meeting that can be held: its kind, its lanes and their mask.
fn complete(warp: &Warp) -> Option<(Meeting, u32, u32)> {
    warp.paths.iter().find_map(|path| {
        let State::Meeting(kind) = path.state else { return None };
        let mut left = path.mask;
        while left != 0 {
            let (lanes, members) = present(warp, path, left.trailing_zeros() as usize);
            if members & warp.alive & !lanes == 0 {
                return Some((kind, lanes, members));
            }
            left &= !lanes;
        }
        None
    })
}

/// The lanes that wait for the same meeting as this one of the path, and their mask.
fn present(warp: &Warp, path: &Path, lane: usize) -> (u32, u32) {
    let alike = warp.paths.iter().filter(|it| it.state == path.state);
    let (arrived, members) = (alike.fold(0, |all, it| all | it.mask), warp.members[lane]);
    (arrived & lanes_where(|it| (warp.members[it] ^ members) & warp.alive == 0), members)
}

/// Once every lane waits, none will come. The first meeting is reported and held without them.
fn hopeless(machine: &mut Machine, block: &Common, warp: &Warp) -> Option<(Meeting, u32, u32)> {
    // Lanes at the cluster's barrier may still come, unless that waits for the others.
    let has_arrived = warp.alive & !warp.arrived == 0;
    if warp.paths.iter().any(|it| it.can_run() || it.state == State::Cluster && has_arrived) {
        return None;
    }
    let waiting = warp.paths.iter().filter_map(|path| match path.state {
        State::Meeting(kind) => Some((path, kind)),
        _ => None,
    });
    let (path, kind) = waiting.min_by(|a, b| a.0.progress(b.0, &machine.program.code))?;
    let (lanes, members) = present(warp, path, path.mask.trailing_zeros() as usize);
    attendance::report_absence(machine, block.time.block, warp, path, lanes);
    Some((kind, lanes, members & lanes))
}

#[inline(always)]
fn exchange(
    simd: impl Simd,
    machine: &mut Machine,
    block: &mut Common,
    warp: &mut Warp,
    paths: &[Path],
    meeting: (Meeting, u32),
) {
    let (program, (kind, lanes)) = (machine.program, meeting);
    if lanes != u32::MAX || paths.len() > 1 {
        machine.operands[..PASSAGE].iter_mut().for_each(|it| it.marks.clear(u32::MAX));
    }
    for (path, collective, base) in collectives(program, paths) {
        let mut step = Step { machine, block, warp, path: path.clone(), base };
        for (slot, &source) in collective.from.iter().enumerate() {
            step.gather(PASSAGE, source, path.mask);
            let (collected, passage) = step.machine.operands.split_at_mut(PASSAGE);
            collected[slot].copy(&passage[0], path.mask);
            if collective.negated {
                each(path.mask).for_each(|lane| collected[slot].lanes[lane] ^= 1);
            }
        }
    }
    let [a, b, c, ..] = &*machine.operands;
    let operands = [a, b, c];
    let route = match kind {
        Meeting::Shuffle(mode) => Some(Route::of(simd, mode, operands, lanes)),
        _ => None,
    };
    if let ([path], Some(route)) = (paths, &route)
        && let Op::Collective(collective) = &program.code[path.pc as usize].op
        && machine.judging.is_none()
        && let Some(carried) = route.carry(operands)
    {
        let registers = &mut warp.storage.registers[path.frame().registers as usize..];
        return deliver(&carried, registers, collective.to, lanes);
    }
    exchange_by_lane(machine, block, warp, paths, meeting, route.as_ref());
}

/// Each path with its instruction, and where its registers begin.
#[inline]
fn collectives<'a>(
    program: &'a Program,
    paths: &'a [Path],
) -> impl Iterator<Item = (&'a Path, &'a Collective, usize)> {
    paths.iter().filter_map(|path| match &program.code[path.pc as usize].op {
        Op::Collective(it) => Some((path, &**it, path.frame().registers as usize)),
        _ => None,
    })
}

/// Hands out the results, once the sources have been collected. A shuffle has a `route`.
#[inline(never)]
fn exchange_by_lane(
    machine: &mut Machine,
    block: &Common,
    warp: &mut Warp,
    paths: &[Path],
    (kind, lanes): (Meeting, u32),
    route: Option<&Route>,
) {
    let (program, absent) = (machine.program, route.map_or(0, |it| it.absent));
    let mut results = [[Datum::default(); 2]; LANES];
    match route {
        Some(route) => route.carry_by_lane([0, 1, 2].map(|it| &machine.operands[it]), &mut results),
        None => combine(kind, &machine.operands[0], lanes, &mut results),
    }
    for (path, collective, base) in collectives(program, paths) {
        if absent & path.mask != 0 {
            let thread = warp.index * LANES + (absent & path.mask).trailing_zeros() as usize;
            let site = path.site(&program.code);
            let text = |names: Names| {
                let who = names.thread(block.time.block, thread);
                format!("{who} shuffled from a lane that took no part")
            };
            let origin = machine.watch.origin_with(Mark::Unknown, site, text, |start| {
                start.kind = HazardKind::WarpMask;
            });
            each(absent & path.mask).for_each(|lane| results[lane][0].origin = origin);
        }
        if kind == Meeting::Elect {
            let flags = machine.watch.opens(Mark::Placement, path.pc);
            results.iter_mut().flatten().for_each(|it| it.flags = flags);
        }
        if let (Some(_), Some(route), [_]) = (&machine.judging, route, paths) {
            shadows::shuffle(
                machine,
                &warp.storage.registers[base..],
                collective,
                (lanes, &route.sources),
            );
        }
        for (index, register) in collective.to.iter().enumerate() {
            let Some(register) = register else { continue };
            let value = &mut warp.storage.registers[base + *register as usize];
            value.marks.clear(path.mask);
            each(path.mask).for_each(|lane| value.put(lane, results[lane][index]));
        }
        if let Some(judging) = &mut machine.judging {
            shadows::attach(
                &mut judging.pending,
                &mut warp.storage.registers[base..],
                &collective.to,
            );
        }
    }
}

pub(super) type Results = [[Datum; 2]; LANES];

fn combine(kind: Meeting, operand: &Value, lanes: u32, results: &mut Results) {
    let ones = match kind {
        Meeting::Elect => 0,
        Meeting::Vote(_) => 1,
        Meeting::Match { wide: true, .. } => u64::MAX,
        _ => u32::MAX.into(),
    };
    let bits = |lane: usize| operand.lanes[lane] & ones;
    let (mut marks, present) = (Datum::default(), operand.marks.flags(lanes));
    each(lanes).for_each(|lane| marks.depend_on(operand.get(lane, present).truncated(ones)));
    if matches!(kind, Meeting::Match { .. }) {
        marks.flags &= !Mark::Pointer.flag();
    }
    let (leader, ayes) = (lanes.trailing_zeros(), select(lanes, |lane| bits(lane) != 0));
    let equal = |lane: usize| select(lanes, |other| bits(other) == bits(lane));
    let common = match kind {
        Meeting::Vote(Vote::All) => u32::from(ayes == lanes),
        Meeting::Vote(Vote::Any) => u32::from(ayes != 0),
        Meeting::Vote(Vote::Uniform) => u32::from(ayes == 0 || ayes == lanes),
        Meeting::Vote(_) => {
            marks.unknown = select(lanes, |lane| operand.unknown(lane) & 1 == 1).into();
            ayes
        }
        Meeting::Match { .. } => lanes * u32::from(equal(leader as usize) == lanes),
        Meeting::Reduce { fold, signed } => {
            let values = each(lanes).map(|lane| bits(lane) as u32);
            values.reduce(|a, b| reduce(fold, signed, a, b)).unwrap_or_default()
        }
        _ => leader,
    };
    for lane in each(lanes) {
        let pair = match kind {
            Meeting::Match { all: false, .. } => [equal(lane), 0],
            Meeting::Elect => [leader, u32::from(lane == leader as usize)],
            _ => [common, u32::from(common != 0)],
        };
        results[lane] = pair.map(|bits| Datum { bits: bits.into(), ..marks });
    }
}

fn reduce(fold: Fold, signed: bool, a: u32, b: u32) -> u32 {
    let key = |it: &u32| it ^ u32::from(signed) << 31;
    match fold {
        Fold::Add => a.wrapping_add(b),
        Fold::Min => std::cmp::min_by_key(a, b, key),
        Fold::Max => std::cmp::max_by_key(a, b, key),
        Fold::And => a & b,
        Fold::Or => a | b,
        Fold::Xor => a ^ b,
    }
}
