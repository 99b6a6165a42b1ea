//! Runs a kernel's tree, one thread after another.

use std::{collections::HashMap, ops::ControlFlow};

use crate::{
    kernel::{Column, Counting, Kernel, LANES, Operand, Register, Statement},
    module::UNWRITTEN,
};

/// `None` if any thread does what C++ leaves undefined.
pub(crate) fn evaluate(kernel: &Kernel) -> Option<Vec<Column>> {
    let statements = kernel.statements();
    let stores = statements.iter().filter(|it| matches!(it, Statement::Store(_)));
    let places = HashMap::from_iter(stores.map(|&it| std::ptr::from_ref(it)).zip(0..));
    let count = statements.iter().filter_map(|it| it.written()).map(|it| index(it) + 1).max();
    let mut thread = Thread {
        lane: 0,
        registers: vec![0; count.unwrap_or(0)],
        outputs: vec![[UNWRITTEN; LANES]; places.len()],
        places,
    };
    for lane in 0..LANES {
        thread.lane = lane;
        let _ = thread.block(&kernel.body)?;
    }
    Some(thread.outputs)
}

fn index(Register(class, number): Register) -> usize {
    usize::from(number) * 4 + class as usize
}

struct Thread {
    lane: usize,
    registers: Vec<u64>,
    outputs: Vec<Column>,
    /// The output of each store.
    places: HashMap<*const Statement, usize>,
}

impl Thread {
    fn get(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Register(register) => self.registers[index(register)],
            Operand::Constant(bits) => bits,
        }
    }

    fn set(&mut self, register: Register, value: u64) {
        self.registers[index(register)] = value & register.0.mask();
    }

    fn is_set(&self, flag: Register) -> bool {
        self.registers[index(flag)] != 0
    }

    fn block(&mut self, block: &[Statement]) -> Option<ControlFlow<()>> {
        for statement in block {
            match statement {
                Statement::Compute { op, to, from } => {
                    let mut values = [0, 0, 0, self.lane as u64];
                    values.iter_mut().zip(from).for_each(|(value, &it)| *value = self.get(it));
                    self.set(*to, op.row.evaluate?(values)?);
                }
                Statement::Load { to, values } => self.set(*to, values[self.lane]),
                Statement::Store(from) => {
                    let place = self.places[&std::ptr::from_ref(statement)];
                    self.outputs[place][self.lane] = self.registers[index(*from)];
                }
                Statement::Break(flag) if self.is_set(*flag) => {
                    return Some(ControlFlow::Break(()));
                }
                Statement::Break(_) => {}
                Statement::If { condition, when, then, otherwise, .. } => {
                    let taken = if self.is_set(*condition) == *when { then } else { otherwise };
                    if self.block(taken)?.is_break() {
                        return Some(ControlFlow::Break(()));
                    }
                }
                Statement::Loop { counter, trips, counting, body } => {
                    let mask = if trips.register().is_some() { 3 } else { u64::MAX };
                    self.repeat(*counter, self.get(*trips) & mask, *counting, body)?;
                }
            }
        }
        Some(ControlFlow::Continue(()))
    }

    fn repeat(
        &mut self,
        counter: Register,
        trips: u64,
        counting: Counting,
        body: &[Statement],
    ) -> Option<()> {
        // The counter's value in each trip, and after the last.
        let (during, after): (Vec<u64>, _) = match counting {
            Counting::Up => ((0..trips).collect(), trips),
            Counting::Down => ((0..trips).rev().collect(), 0),
            Counting::DownAfter if trips == 0 => (vec![0], u64::MAX),
            Counting::DownAfter => ((1..=trips).rev().collect(), 0),
        };
        for value in during {
            self.set(counter, value);
            if self.block(body)?.is_break() {
                return Some(());
            }
        }
        self.set(counter, after);
        Some(())
    }
}
