//! Runs the ALU's operations, and carries the marks of their sources to their results.

use std::rc::Rc;

use super::{
    Step,
    inherit::{Sources, discard, follow_pointers, unknown_bits},
};
use crate::{
    alu::{Events, Fusion},
    machine::{
        address::{
            Object, {self},
        },
        code::{Compute, Op, Register, Source, Space},
        flow,
        marks::{DOUBTS, Mark, Marks},
        masks::{each, select},
        warp::Path,
        watch::Watch,
    },
    vector::{per_lane, widest},
};

impl Step<'_, '_> {
    pub(super) fn compute(&mut self, compute: &Compute, mask: u32) {
        widest(
            #[inline(always)]
            || self.compute_with_marks(compute, mask),
        );
    }

    #[inline(always)]
    fn compute_with_marks(&mut self, compute: &Compute, mask: u32) {
        let Compute { operation, from, to, .. } = compute;
        for (slot, source) in from.iter().enumerate() {
            self.prepare(slot, source);
        }
        let (machine, registers) = (&mut *self.machine, &self.warp.storage.registers[self.base..]);
        let value = |slot: usize| match from.get(slot) {
            Some(&Source::Register(register)) => &registers[register as usize],
            _ => &machine.operands[slot],
        };
        let values @ [a, b, c, d]: Sources = [value(0), value(1), value(2), value(3)];
        let is_nearest = machine.launch.approximates_to_nearest;
        let operation = if is_nearest { operation.nearest() } else { operation };
        let mut events =
            operation.run(&[&a.lanes, &b.lanes, &c.lanes, &d.lanes], mask, &mut machine.results.0);
        if let Some(bits @ (8 | 16)) = compute.cast_bits {
            // The narrow type's sign is lost, so what either sign can hold passes.
            let (held, results) = (-1 << (bits - 1)..1 << bits, &machine.results.0[0]);
            events.float_to_integer |= select(mask, |lane| !held.contains(&(results[lane] as i64)));
        }

        let mut marks = Marks::default();
        for value in &values[..from.len()] {
            marks.add(&value.marks, mask);
        }
        let mut unknown = None;
        if marks.any() != 0 {
            discard(compute, &values, mask, &mut marks);
            if marks[Mark::Unknown] != 0 {
                unknown = Some(unknown_bits(compute, &values, marks[Mark::Unknown]));
            }
            if marks[Mark::Pointer] != 0 {
                let revealed = follow_pointers(compute, &values, &mut marks);
                if revealed != 0 {
                    marks.raise(machine.watch.opens(Mark::Address, self.path.pc), 0, revealed);
                }
            }
        }
        let products = marks[Mark::Product];
        match operation.fusion() {
            Fusion::Product => marks.set(Mark::Product, mask),
            Fusion::Passes => {}
            Fusion::Sum if products != 0 => {
                marks.set(Mark::Product, 0);
                marks.raise(machine.watch.opens(Mark::Fusable, self.path.pc), 0, products);
            }
            Fusion::Sum | Fusion::Never => marks.set(Mark::Product, 0),
        }
        if operation.approximate() || events.any() != 0 {
            self.mark_events(events, if operation.approximate() { mask } else { 0 }, &mut marks);
        }

        let is_judging = self.machine.judging.is_some();
        if is_judging {
            self.follow(compute, mask, events.unspecified);
        }
        for (index, register) in to.iter().enumerate() {
            let Some(register) = register else { continue };
            let value = &mut self.warp.storage.registers[self.base + *register as usize];
            value.write(&self.machine.results.0[index], &marks, mask);
            if let Some(unknown) = &unknown {
                each(marks[Mark::Unknown]).for_each(|it| value.set_unknown(it, unknown[it][index]));
            }
        }
        if is_judging {
            self.attach(to);
        }
    }

    /// A guard with marks is no branch here: it chooses between the new value and the old.
    pub(super) fn compute_guarded(&mut self, compute: &Compute, mask: u32, guard: &Marks) {
        let open = guard.lanes_with(DOUBTS) & self.path.mask;
        if open != 0 && self.machine.judging.is_some() {
            return self.compute_either(compute, mask, guard, open);
        }
        if mask != 0 {
            self.compute(compute, mask);
        }
        let lanes = self.path.mask;
        for &register in compute.to.iter().flatten() {
            let value = self.register_mut(register);
            value.marks.add(guard, lanes);
            each(guard[Mark::Unknown] & lanes).for_each(|lane| value.set_unknown(lane, u64::MAX));
        }
    }

    /// Likewise for a branch that only chooses between values. Takes the lanes whose guard is
    /// uninitialised to where its ways meet, and leaves the others at the branch.
    #[cold]
    pub(super) fn choose_blindly(&mut self, guard: &Marks) -> bool {
        let (code, branch) = (&self.machine.program.code, self.path.pc);
        let choice = self.machine.choices.entry(branch);
        let choice = choice.or_insert_with(|| flow::choice(code, branch as usize).map(Rc::new));
        let Some(choice) = choice.clone() else { return false };
        let (lanes, mut guard) = (guard[Mark::Unknown] & self.path.mask, *guard);
        if !Watch::explains_unknown(guard.origin(lanes)) {
            let who = self.first(lanes);
            let origin = self.machine.watch.origin(Mark::Unknown, branch, |names| {
                format!("{} chose a value by a variable that was never set", names.who(who))
            });
            guard.raise(0, origin, lanes);
        }
        let mut ways = vec![(branch, lanes)];
        while let Some((pc, mask)) = ways.pop() {
            if pc == choice.join || mask == 0 {
                continue;
            }
            let instruction = &code[pc as usize];
            let active = instruction.guard.map_or(mask, |(register, negated)| {
                let truth = self.register(register).truth();
                mask & if negated { !truth } else { truth }
            });
            self.machine.work += 1;
            self.path.pc = pc;
            match &instruction.op {
                &Op::Branch(target) => ways.extend([(target, active), (pc + 1, mask & !active)]),
                Op::Compute(compute) if active != 0 => {
                    self.compute(compute, active);
                    ways.push((pc + 1, mask));
                }
                _ => ways.push((pc + 1, mask)),
            }
        }
        for &register in &choice.written {
            let value = self.register_mut(register);
            value.marks.add(&guard, lanes);
            each(lanes).for_each(|lane| value.set_unknown(lane, u64::MAX));
        }
        self.warp.park(Path { mask: lanes, pc: choice.join, ..self.path.clone() });
        (self.path.mask, self.path.pc) = (self.path.mask & !lanes, branch);
        true
    }

    fn mark_events(&mut self, events: Events, approximate: u32, marks: &mut Marks) {
        let (pc, open) = (self.path.pc, approximate | events.unspecified);
        if open != 0 {
            marks.raise(self.machine.watch.opens(Mark::Approximate, pc), 0, open);
        }
        for (mark, lanes, what) in [
            (Mark::WideShift, events.wide_shift, "shifted a value by its width or more"),
            (Mark::DivisionByZero, events.division_by_zero, "divided an integer by zero"),
            (
                Mark::FloatToInteger,
                events.float_to_integer,
                "cast a float to an integer type that cannot hold it",
            ),
        ] {
            if lanes != 0 {
                let who = self.first(lanes);
                let origin =
                    self.machine.watch.origin(mark, pc, |it| format!("{} {what}", it.who(who)));
                marks.raise(mark.flag(), origin, lanes);
            }
        }
    }

    #[inline(always)]
    pub(super) fn convert(
        &mut self,
        to: Register,
        from: Source,
        space: Space,
        up: bool,
        mask: u32,
    ) {
        self.gather(0, from, mask);
        let value = &mut self.machine.operands[0];
        match space {
            Space::Global | Space::Const => {}
            _ if up => value.lanes = address::generic_lanes(space, &value.lanes),
            _ => value.lanes = per_lane(|lane| address::within(space, value.lanes[lane])),
        }
        self.warp.storage.registers[self.base + to as usize].copy(value, mask);
    }

    pub(super) fn is_space(&mut self, to: Register, from: Source, space: Space, mask: u32) {
        self.gather(0, from, mask);
        let (value, variables) = (&mut self.machine.operands[0], &self.machine.program.variables);
        for lane in each(mask) {
            let found = match self.machine.fixed.locate(value.lanes[lane]).0 {
                Object::Variable(it) if variables.get(it).is_some_and(|it| it.constant) => {
                    Space::Const
                }
                Object::Shared(it)
                    if space != Space::Cluster && self.block.windows.contains(&it) =>
                {
                    Space::Shared
                }
                Object::Shared(_) => Space::Cluster,
                Object::Frame(_) => Space::Local,
                Object::Parameters if space == Space::Param => Space::Param,
                _ => Space::Global,
            };
            value.lanes[lane] = u64::from(found == space);
        }
        value.marks.set(Mark::Pointer, 0);
        self.warp.storage.registers[self.base + to as usize].copy(value, mask);
    }
}
