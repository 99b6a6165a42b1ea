//! Decides what it means that two accesses are not ordered.

use super::{Step, access::Spot};
use crate::{
    alu::Lanes,
    machine::{
        HazardKind, Lack, Launch, Program,
        address::Object,
        block::Common,
        cluster::Shared,
        code::{Access, Atomic, Op},
        flow,
        marks::{Datum, Flags, Mark},
        masks::select,
        memory::{Conflict, Kind, Memory, Region},
        order::{Stamp, Viewpoint},
        warp::{Echo, Warp},
        watch::Names,
    },
};

const MOST_ECHOES: usize = 64;

/// Each access comes with its verb.
pub(super) fn describe(
    names: Names,
    (own, verb): (Stamp, &str),
    address: u64,
    (other, did): (Stamp, &str),
    lacks: Option<Lack>,
) -> String {
    let (who, place) = (names.who(own), names.place(address));
    let (rival, line) = (names.who(other), names.at(other.pc()));
    let why = match lacks {
        None if names.layout.issuer(other.block) != other.block => {
            "nothing orders the two, as a wait for its completion would"
        }
        None => "nothing orders the two",
        Some(Lack::Acquire) => "no __threadfence() stands between reading the flag and this load",
        Some(Lack::Release) => "no fence that reaches both threads came before the flag was set",
        Some(Lack::Scope) if names.layout.ranks > 1 => {
            "one of the two is atomic within its block or cluster only"
        }
        Some(Lack::Scope) => "one of the two is atomic within its block only",
    };
    format!("{who} {verb} {place}, which {rival} {did}{line}, and {why}")
}

#[inline(always)]
pub(super) fn viewpoint<'a>(
    block: &'a Common,
    warp: &'a Warp,
    first: Stamp,
    is_cached: bool,
) -> Viewpoint<'a> {
    let acquisitions = is_cached.then_some(&block.acquisitions);
    Viewpoint { order: &warp.order, time: block.time, first, acquisitions }
}

/// No cache holds shared memory.
#[inline(always)]
pub(super) fn is_cached(kind: Kind, object: Object) -> bool {
    kind == Kind::Read && !matches!(object, Object::Shared(_))
}

/// The region of an object that threads can race for, as they cannot for a frame or a constant.
#[inline(always)]
pub(super) fn contestable<'a>(
    object: Object,
    (memory, shared): (&'a mut Memory, &'a mut Shared),
    program: &Program,
    launch: &Launch,
) -> Option<&'a mut Region> {
    let region = match object {
        Object::Shared(index) => shared.region(index, program, launch),
        object => memory.region(object),
    };
    region.filter(|it| !it.read_only)
}

fn with_verb(other: Conflict) -> (Stamp, &'static str) {
    (other.stamp, if other.kind.is_read() { "read" } else { "wrote" })
}

impl<'a> Step<'a, '_> {
    /// Records an access, and says whether it has conflicts. They are left in the machine.
    #[inline(always)]
    pub(super) fn visit(&mut self, spot: &Spot, bytes: usize, kind: Kind) -> bool {
        let is_cached = is_cached(kind, spot.object);
        self.visit_as(self.stamp(spot.lane), spot, bytes, kind, is_cached)
    }

    /// The same for an access that comes after all that its thread has done, and is `recorded` so.
    #[inline(always)]
    pub(super) fn visit_as(
        &mut self,
        recorded: Stamp,
        spot: &Spot,
        bytes: usize,
        kind: Kind,
        is_cached: bool,
    ) -> bool {
        let (view, machine) =
            (viewpoint(self.block, self.warp, self.stamp(0), is_cached), &mut *self.machine);
        let memory = (&mut machine.memory, &mut machine.cluster.shared);
        let Some(region) = contestable(spot.object, memory, machine.program, machine.launch) else {
            return false;
        };
        let (history, offset, growth) = region.history(spot.offset);
        machine.conflicts.clear();
        let (place, order) = ((spot.lane, offset, bytes), (&view, machine.partial_order));
        history.visit(place, (kind, recorded), order, &mut machine.conflicts, growth);
        machine.has_forgotten |= growth.fell_short;
        if machine.conflicts.is_empty() {
            return false;
        }
        let own = machine.program.code[self.path.pc as usize].op.access();
        let kind = if own.is_some_and(|it| it.sets_flag) { Kind::Write } else { kind };
        if !kind.is_strong() {
            self.accept_tickets(kind);
            let signals = self.block.signals;
            if kind == Kind::Write && signals.tested.is_some() && signals.has_looked {
                self.accept_staged_loads();
            }
        }
        !self.machine.conflicts.is_empty()
    }

    /// Whoever draws the last ticket has seen all the others drawn, and may clear the counter with
    /// a plain store. A fence orders only what came before it, and so not the ticket itself.
    #[cold]
    fn accept_tickets(&mut self, kind: Kind) {
        let mut conflicts = std::mem::take(&mut self.machine.conflicts);
        if !conflicts.iter().any(|it| it.kind == Kind::StrongWrite && it.is_last)
            && (kind == Kind::Write || !self.block.acquisitions.is_empty())
        {
            conflicts.retain(|&it| {
                !(matches!(self.op(it), Op::Atomic(_, op) if op.to.iter().any(Option::is_some))
                    && self.is_since(self.block.signals.chose, it.stamp))
            });
        }
        self.machine.conflicts = conflicts;
    }

    /// A block that has taken its tile into shared memory, met at a barrier and set a flag needs no
    /// fence before a block that has waited overwrites the tile.
    #[cold]
    fn accept_staged_loads(&mut self) {
        let (code, mut conflicts) =
            (&self.machine.program.code, std::mem::take(&mut self.machine.conflicts));
        conflicts.retain(|&Conflict { kind, stamp, .. }| {
            let is_staged = || flow::is_staged(code, stamp.pc() as usize);
            !(kind == Kind::Read
                && stamp.block != self.block.time.block
                && stamp.time < self.signals_of(stamp.block).settled
                && *self.machine.staged.entry(stamp.pc()).or_insert_with(is_staged))
        });
        self.machine.conflicts = conflicts;
    }

    /// What keeps a flag between the two threads from ordering this conflict, if there is one.
    pub(super) fn lack(&self, access: &Access, spot: &Spot, other: Conflict) -> Option<Lack> {
        let (own, earlier) = (self.stamp(spot.lane), other.stamp);
        if own.block == earlier.block {
            None
        } else if self.warp.order.follows(
            &self.block.time,
            own,
            earlier,
            other.kind.is_read(),
            None,
        ) {
            Some(Lack::Acquire)
        } else if other.kind.is_strong()
            && [Some(access), self.op(other).access()]
                .iter()
                .flatten()
                .all(|it| it.strong.is_some() && !it.sets_flag)
            && !self.may_meet(access, other)
        {
            Some(Lack::Scope)
        } else {
            let has_signalled = self.signals_of(earlier.block).sent > earlier.time;
            (has_signalled && self.may_have_waited(earlier)).then_some(Lack::Release)
        }
    }

    /// Reports that this access, which has done `verb`, races with another.
    fn report(&mut self, (access, verb): (&Access, &str), spot: &Spot, other: Conflict) {
        let (own, lacks) = (self.stamp(spot.lane), self.lack(access, spot, other));
        self.machine.watch.race(own.pc(), spot.address, access.bytes, lacks, |names| {
            describe(names, (own, verb), spot.address, with_verb(other), lacks)
        });
    }

    /// Records a read, and returns the marks that its value gets from the order of threads.
    #[inline(always)]
    pub(super) fn check_read(&mut self, access: &Access, spot: &Spot) -> Datum {
        let kind = if access.strong.is_some() { Kind::StrongRead } else { Kind::Read };
        let mut seen = Datum::default();
        if self.visit(spot, access.bytes.into(), kind) {
            seen = self.judge_read(access, spot);
        }
        if kind == Kind::StrongRead && !spot.is_private() {
            seen.flags |= Mark::Tentative.flag();
            if self.machine.judging.is_some() {
                seen.flags |= self.distrust(spot);
            }
            self.observe(spot);
            let is_load =
                matches!(self.machine.program.code[self.path.pc as usize].op, Op::Load(..));
            self.block.signals.has_looked |= spot.is_global() && (is_load || access.polls);
            if matches!(spot.object, Object::Shared(it) if self.block.windows.contains(&it))
                && (is_load || access.polls)
            {
                self.machine.cluster.visits.poll(spot.address);
            }
            if access.tested {
                self.block.signals.tested = Some(self.block.time.now);
                if spot.is_global() {
                    self.machine.volatile.note_flag(spot.address);
                }
            } else if access.volatile {
                seen.depend_on(self.foresee(spot));
            }
        }
        seen
    }

    pub(super) fn judge_read(&mut self, access: &Access, spot: &Spot) -> Datum {
        let (own, mut seen) = (self.stamp(spot.lane), Datum::default());
        for index in 0..self.machine.conflicts.len() {
            let other = self.machine.conflicts[index];
            let op = self.op(other);
            let may_meet = self.may_meet(access, other);
            let is_racy = if may_meet {
                self.is_unordered_data(access, spot, other) && !self.is_echo(spot, true)
            } else if access.strong.is_none()
                && matches!(op, Op::Atomic(_, it) if it.follows_a_peek)
            {
                true
            } else if access.peeks && op.access().is_some_and(|it| it.sets_flag) {
                self.observe(spot);
                true
            } else {
                if !self.is_echo(spot, false) {
                    self.report((access, "read"), spot, other);
                    break;
                }
                continue;
            };
            seen.flags |= self.machine.watch.opens(Mark::Contended, own.pc());
            if is_racy {
                seen.flags |= Mark::Racy.flag();
                let lacks = self.lack(access, spot, other);
                let may_be_flag = may_meet && !self.counts_on_lockstep(access, spot, other);
                let text = |names: Names| {
                    describe(names, (own, "read"), spot.address, with_verb(other), lacks)
                };
                seen.origin = self.machine.watch.origin_with(Mark::Racy, own.pc(), text, |start| {
                    (start.lacks, start.may_be_flag) = (lacks, may_be_flag);
                });
            }
        }
        seen
    }

    /// Returns the marks that the location gets. A silent write stores what is there already.
    pub(super) fn judge_write(
        &mut self,
        access: &Access,
        spot: &Spot,
        atomic: Option<&Atomic>,
        is_silent: bool,
    ) -> Flags {
        let (own, mut flags) = (self.stamp(spot.lane), 0);
        for index in 0..self.machine.conflicts.len() {
            let other = self.machine.conflicts[index];
            let (op, may_meet) = (self.op(other), self.may_meet(access, other));
            let in_lockstep = self.counts_on_lockstep(access, spot, other)
                && !self.is_since(self.block.signals.polled, other.stamp);
            let watch = &mut self.machine.watch;
            let is_alike =
                |own: &Atomic| may_meet && op.atomic().is_some_and(|it| it.name == own.name);
            match (other.kind, atomic, op) {
                (Kind::StrongRead, ..) if may_meet => {
                    watch.overtake(other.stamp.pc());
                    if !is_silent {
                        self.overtake(access, spot, other);
                    }
                }
                (_, Some(own_op), _) if is_alike(own_op) && own_op.operation.rounds() => {
                    flags |= watch.opens(Mark::FloatAtomic, own.pc());
                }
                (_, Some(own_op), _) if is_alike(own_op) && own_op.operation.commutes() => {}
                (_, None, Op::Store(..)) if may_meet && is_silent => {}
                _ if may_meet => {
                    flags |= watch.opens(Mark::Contended, own.pc());
                    // Which volatile store comes last is a race, if the value is kept.
                    if in_lockstep {
                        watch.origin(Mark::Racy, own.pc(), |it| {
                            describe(it, (own, "wrote"), spot.address, with_verb(other), None)
                        });
                        flags |= Mark::Racy.flag();
                    }
                }
                (Kind::Read, Some(own_op), _) if own_op.follows_a_peek => {
                    watch.open_now(Mark::Contended, own.pc());
                }
                (Kind::Read, _, Op::Load(load, _)) if load.peeks && access.sets_flag => {
                    watch.open_now(Mark::Contended, own.pc());
                }
                _ => {
                    if !other.kind.is_read() {
                        watch.written_twice(spot.address, [own, other.stamp]);
                    }
                    if !is_silent || op.atomic().is_some() {
                        self.report((access, "wrote"), spot, other);
                        break;
                    }
                    watch.traced_hazard(HazardKind::SameValueRace, own.pc(), 1, |names| {
                        let own = (own, "wrote the same value to");
                        describe(names, own, spot.address, with_verb(other), None)
                    });
                }
            }
        }
        flags
    }

    /// Remembers which lanes stored the same value here, since each of them may read it back.
    pub(super) fn echo(&mut self, addresses: &Lanes, lane: usize, mask: u32, volatile: bool) {
        let lanes = select(mask, |it| addresses[it] == addresses[lane]);
        let echo = Echo { address: addresses[lane], lanes, time: self.block.time.now, volatile };
        let echoes = &mut self.warp.echoes;
        if echoes.back() != Some(&echo) {
            if echoes.len() == MOST_ECHOES {
                echoes.pop_front();
            }
            echoes.push_back(echo);
        }
    }

    fn is_echo(&self, spot: &Spot, volatile: bool) -> bool {
        self.warp.echoes.iter().any(|it| {
            (it.address, it.volatile) == (spot.address, volatile)
                && it.lanes >> spot.lane & 1 == 1
                && it.time >= self.block.time.floor.max(self.warp.order.floor)
        })
    }

    pub(super) fn op(&self, conflict: Conflict) -> &'a Op {
        &self.machine.program.code[conflict.stamp.pc() as usize].op
    }

    /// Whether both accesses are strong, each in a scope that has the other's thread.
    fn may_meet(&self, access: &Access, other: Conflict) -> bool {
        let needed = self.machine.layout.scope(self.block.time.block, other.stamp.block);
        let reaches = |it: &Access, rival: &Access| {
            it.strong >= Some(needed) && (!it.sets_flag || rival.polls)
        };
        let theirs = self.op(other).access().filter(|_| other.kind.is_strong());
        theirs.is_some_and(|it| reaches(access, it) && reaches(it, access))
    }
}
