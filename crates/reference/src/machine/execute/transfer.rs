//! Bulk copies, `st.async` and `red.async`.
//!
//! Their bytes move at once, but in the name of an `Agent` that no thread is ordered after until it
//! has waited. So whatever touches the source or the target too early is a race like any other.

use super::{OPERANDS, Step, access::Spot};
use crate::{
    alu::LANES,
    machine::{
        HazardKind,
        code::{Access, Payload, Scope, Transfer},
        layout::Agent,
        marks::{Datum, Flags, Mark, ROUNDING},
        masks::each,
        memory::Kind,
        order::{self, Stamp, Time},
        report::Halt,
        visits::Visit,
    },
};

/// A wait that leaves more groups than this pending waits for none.
const MOST_GROUPS: usize = 1024;

/// One lane's transfer to one block.
#[derive(Clone, Copy)]
struct Route {
    lane: usize,
    from: u64,
    to: u64,
    gate: Option<u64>,
    bytes: u32,
}

impl Step<'_, '_> {
    pub(super) fn transfer(&mut self, op: &Transfer, mask: u32) -> Result<(), Halt> {
        let (targets, _) = self.addresses(&op.to, mask, Flags::MAX);
        let gates = op.gate.as_ref().map(|it| self.addresses(it, mask, Flags::MAX).0);
        let ranks = op.ranks.map(|it| self.deciding(it, mask, "an address"));
        let (sources, lengths) = match &op.from {
            Payload::Memory { from, length } => (
                self.addresses(from, mask, Flags::MAX).0,
                self.deciding(*length, mask, "the length of a copy"),
            ),
            Payload::Values(values) => {
                values.iter().enumerate().for_each(|(slot, it)| self.prepare(slot, it));
                ([0; LANES], [op.to.bytes.into(); LANES])
            }
        };
        for lane in each(mask) {
            let (from, to, gate) = (sources[lane], targets[lane], gates.map(|it| it[lane]));
            let route = Route { lane, from, to, gate, bytes: lengths[lane] as u32 };
            let Some(ranks) = &ranks else {
                self.follow_route(op, route)?;
                continue;
            };
            for rank in each(ranks[lane] as u32 & 0xffff) {
                let moved = |address| self.in_block(address, rank as u32);
                self.follow_route(op, Route { to: moved(to), gate: gate.map(moved), ..route })?;
            }
        }
        self.machine.progressed = true;
        Ok(())
    }

    fn follow_route(&mut self, op: &Transfer, route: Route) -> Result<(), Halt> {
        let (lane, now) = (route.lane, self.block.time.tick());
        let Some((access, address)) = op.gate.as_ref().zip(route.gate) else {
            let thread = self.stamp(lane).thread();
            let [reader, writer] =
                [Agent::Reader, Agent::Writer].map(|it| self.agent(it, thread, now));
            self.move_bytes(op, route, [reader?, writer?]);
            return Ok(());
        };
        if self.spot(access, address, lane, true).is_none() {
            return Ok(());
        }
        let gate = self.machine.cluster.gates.get(&address).ok_or_else(|| self.lacks_gate(lane))?;
        // The transfers that one barrier counts are over phase by phase, so they pass for one thread.
        let stamp = self.agent(Agent::Counted, gate.number % 1024, now)?;
        self.move_bytes(op, route, [stamp; 2]);
        if let Some(rank) = self.rank_at(route.to).filter(|&it| it != self.block.rank) {
            let visit = Visit {
                stamp,
                address: route.to,
                writes: true,
                is_signal: false,
                arrivals: u32::MAX,
            };
            self.machine.cluster.visits.add(rank, visit, &mut self.machine.watch);
        }
        self.machine.cluster.gates.entry(address).and_modify(|it| it.land(stamp, route.bytes));
        Ok(())
    }

    fn agent(&self, agent: Agent, thread: usize, now: u32) -> Result<Stamp, Halt> {
        let block = self.machine.layout.agent(self.block.time.block, agent);
        let block = block.ok_or_else(|| self.unsupported("in so large a grid"))?;
        Ok(Stamp::new(&Time { block, now, floor: 0 }, thread, self.path.pc))
    }

    fn move_bytes(&mut self, op: &Transfer, route: Route, [reader, writer]: [Stamp; 2]) {
        let Route { lane, bytes, .. } = route;
        let (piece, size) = (u32::from(op.to.bytes), usize::from(op.to.element));
        if bytes % piece != 0 {
            let who = self.stamp(lane);
            self.machine.watch.hazard(HazardKind::Misaligned, who.pc(), 1, |names| {
                format!("{} copied {bytes} bytes, which is no multiple of {piece}", names.who(who))
            });
        }
        for start in (0..bytes / piece).map(|it| u64::from(it * piece)) {
            self.machine.work += u64::from(start % 64 == 0);
            let (mut all, mut source) = ([Datum::default(); OPERANDS], None);
            let data = &mut all[..piece as usize / size];
            match &op.from {
                Payload::Memory { from, .. } => {
                    source = self.spot(from, route.from.wrapping_add(start), lane, false);
                    self.fetch(from, source, reader, data);
                }
                Payload::Values(values) => {
                    for (slot, (datum, &value)) in data.iter_mut().zip(values).enumerate() {
                        let ones = u64::MAX >> (64 - 8 * size);
                        *datum = self.value(slot, value).get(lane, Flags::MAX).truncated(ones);
                    }
                }
            }
            let Some(target) = self.spot(&op.to, route.to.wrapping_add(start), lane, true) else {
                // What was skipped may be far from any buffer.
                return self.machine.watch.tracer.escapes(HazardKind::OutOfBounds);
            };
            if self.deposit(op, &target, writer, data) && self.machine.judging.is_some() {
                self.transfer_shadows(&op.from, source, &target, &op.to);
            }
        }
    }

    fn fetch(&mut self, access: &Access, source: Option<Spot>, reader: Stamp, data: &mut [Datum]) {
        let Some(spot) = source else { return data.fill(self.marks_of_bad_load()) };
        let (size, mut seen) = (usize::from(access.element), Datum::default());
        if self.visit_as(reader, &spot, access.bytes.into(), Kind::Read, false) {
            seen = self.judge_read(access, &spot);
        }
        for (index, datum) in data.iter_mut().enumerate() {
            *datum = self.read(&spot, index * size, size);
            datum.depend_on(seen);
        }
    }

    /// Says whether the target now surely holds just these values.
    fn deposit(&mut self, op: &Transfer, spot: &Spot, writer: Stamp, data: &[Datum]) -> bool {
        let (size, atomic, mut flags) = (usize::from(op.to.element), op.atomic.as_ref(), 0);
        let kind = if atomic.is_some() { Kind::StrongWrite } else { Kind::Write };
        if self.visit_as(writer, spot, op.to.bytes.into(), kind, false) {
            let is_same = |(index, datum): (usize, &Datum)| {
                let old = self.region(spot.object).map(|it| it.read(spot.at(index * size), size));
                old.is_some_and(|it| it.unknown == 0 && it.bits == datum.bits)
            };
            let is_silent = atomic.is_none() && data.iter().enumerate().all(is_same);
            flags = self.judge_write(&op.to, spot, atomic, is_silent);
        }
        for (index, mut datum) in data.iter().copied().enumerate() {
            if let Some(atomic) = atomic {
                let old = self.read(spot, index * size, size);
                datum.bits = atomic.operation.apply(old.bits, datum.bits, 0, spot.is_global());
                datum.depend_on(old);
                datum = datum.truncated(atomic.operation.ty().mask());
            }
            datum.flags = datum.flags & !Mark::Product.flag() | flags;
            self.write(spot, index * size, size, datum);
        }
        atomic.is_none() && flags & ROUNDING == 0
    }

    #[cold]
    fn transfer_shadows(
        &mut self,
        from: &Payload,
        source: Option<Spot>,
        target: &Spot,
        to: &Access,
    ) {
        if let Payload::Values(values) = from {
            for (slot, &value) in values.iter().enumerate() {
                self.store_shadows(target, slot, value, to.element.into());
            }
        }
        let Some(source) = source else { return };
        for byte in (0..usize::from(to.bytes)).step_by(2) {
            let shadow =
                self.region(source.object).and_then(|it| it.shadow(source.at(byte)).copied());
            if let Some((shadow, region)) = shadow.zip(self.region(target.object)) {
                region.set_shadow(target.at(byte), shadow);
            }
        }
    }

    pub(super) fn commit_transfers(&mut self, mask: u32) {
        let now = self.block.time.tick();
        for lane in each(mask) {
            let commits = &mut self.warp.copies.get_or_insert_default()[lane].commits;
            commits.truncate(MOST_GROUPS - 1);
            commits.push_front(now);
        }
    }

    /// Orders the threads after all of their groups but the latest `pending`.
    pub(super) fn await_transfers(
        &mut self,
        pending: u64,
        only_reads: bool,
        mask: u32,
    ) -> Result<(), Halt> {
        for lane in each(mask) {
            let commits = self.warp.copies.as_ref().map(|it| &it[lane].commits);
            let Some(&time) = commits.and_then(|it| it.get(pending as usize)) else { continue };
            for agent in [Agent::Reader].into_iter().chain((!only_reads).then_some(Agent::Writer)) {
                let stamp = self.agent(agent, self.stamp(lane).thread(), time)?;
                order::include(&mut self.warp.order.knowledge()[lane].observed, stamp);
            }
        }
        if !only_reads {
            // A thread's own loads see what its copies wrote.
            self.acquire(Scope::Cluster, mask);
        }
        Ok(())
    }
}
