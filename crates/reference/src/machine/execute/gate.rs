//! `mbarrier`: a barrier in shared memory, at which threads arrive and which they then poll.

use super::{Step, Then, access::mix};
use crate::{
    alu::LANES,
    machine::{
        address::Object,
        code::{Access, Gate, GateAction, Register, Scope, Space},
        gate::Phases,
        marks::{Datum, Flags, Mark},
        masks::each,
        order::Clock,
        report::Halt,
        warp::State,
    },
};

impl Step<'_, '_> {
    pub(super) fn gate(&mut self, access: &Access, gate: &Gate, mask: u32) -> Result<Then, Halt> {
        let arguments = self.deciding(gate.argument, mask, "a barrier");
        let (addresses, _) = self.addresses(access, mask, Flags::MAX);
        // An arrival in another block is among the accesses that it releases.
        let mut spots = [None; LANES];
        each(mask).for_each(|lane| spots[lane] = self.spot(access, addresses[lane], lane, true));
        if let GateAction::Copies { .. } = gate.action {
            self.finish_copies(true, 0, mask);
        }
        let releases = match gate.action {
            GateAction::Arrive { .. } | GateAction::Copies { .. } => true,
            GateAction::Bytes { .. } => access.space == Space::Cluster,
            _ => false,
        };
        if releases {
            self.fence(Scope::Block, mask);
            self.machine.progressed = true;
        }
        gate.to.iter().for_each(|&it| self.register_mut(it).marks.clear(mask));
        let (mut vain, mut digest, nothing) = (0, 0, Clock::default());
        for lane in each(mask) {
            let Some(spot) = spots[lane] else { continue };
            let (argument, gates) = (arguments[lane] as u32, &mut self.machine.cluster.gates);
            if gate.action == GateAction::Initialise && matches!(spot.object, Object::Shared(_)) {
                let number = gates.get(&spot.address).map_or(gates.len(), |it| it.number);
                gates.insert(spot.address, Phases::new(number, argument));
            }
            let Some(phases) = gates.get_mut(&spot.address) else {
                return Err(self.lacks_gate(lane));
            };
            let knowledge = &mut self.warp.order.knowledge()[lane];
            let released =
                if releases { &knowledge.fenced[Scope::Block as usize] } else { &nothing };
            let mut result = Datum::plain(phases.parity.into());
            match gate.action {
                GateAction::Initialise => {}
                GateAction::Invalidate => drop(gates.remove(&spot.address)),
                GateAction::Arrive { leaves, expects } => {
                    let (count, bytes) = if expects { (1, argument) } else { (argument, 0) };
                    phases.expected = phases.expected.saturating_sub(count * u32::from(leaves));
                    phases.expect(bytes.into());
                    phases.arrive(count, released);
                }
                GateAction::Bytes { have_come } => {
                    phases.expect(if have_come { -i64::from(argument) } else { argument.into() });
                    phases.arrive(0, released);
                }
                GateAction::Copies { counts } => phases.arrive(counts.into(), released),
                GateAction::Test => {
                    // The state that `arrive` returns is the parity of its phase.
                    let is_over = phases.parity != (argument & 1 == 1);
                    if is_over {
                        knowledge.observed.join(&phases.completed);
                    } else {
                        (vain, digest) = (vain | 1 << lane, mix(digest, spot.address));
                    }
                    result = Datum::plain(is_over.into());
                    if gate.retries.is_none() {
                        result.flags = self.machine.watch.opens(Mark::Contended, self.path.pc);
                    }
                }
            }
            gate.to.iter().for_each(|&it| self.register_mut(it).put(lane, result));
        }
        if let Some(scope) = access.strong.filter(|_| access.acquires && vain != mask) {
            self.acquire(scope, mask & !vain);
        }
        Ok(match &gate.retries {
            Some(varying) => self.stay(vain, varying, mask),
            None if vain != 0 => self.polled(digest),
            None => Then::Next,
        })
    }

    /// The `vain` lanes test again later, without going round a loop that would only bring them
    /// back. A GPU may go round any number of times, which shows in the `varying` registers.
    fn stay(&mut self, vain: u32, varying: &[Register], mask: u32) -> Then {
        for &register in varying {
            self.machine.watch.opens(Mark::Contended, self.path.pc);
            self.register_mut(register).marks.raise(Mark::Contended.flag(), 0, mask & !vain);
        }
        if vain == 0 {
            return Then::Next;
        }
        self.narrow(vain);
        (self.path.state, self.machine.spun) = (State::Yielded, true);
        Then::Choose
    }

    pub(super) fn lacks_gate(&self, lane: usize) -> Halt {
        self.trap(1 << lane, "used an `mbarrier` that is not initialised")
    }
}
