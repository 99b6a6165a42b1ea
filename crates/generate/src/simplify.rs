//! The kernels that are one step simpler than a given one.
//!
//! A step need not keep the kernel's answer, since each candidate gets an answer of its own. Steps
//! lead towards one spelling, so that what is left of a failing kernel is what its fault needs.

use std::{collections::HashSet, sync::Arc};

use crate::{
    kernel::{Class, Column, Counting, Kernel, Operand, Register, Statement},
    operation::Op,
};

/// How many of the simplest operations, and of an operation's own kind, are tried in its place.
const STAND_INS: usize = 12;

/// Statements, then their nesting, operations, constants and loads. Every step lowers it, so steps end.
type Cost = [u64; 5];

impl Kernel {
    /// Those with fewer statements first, and among them the smallest.
    pub fn simpler(&self) -> Vec<Self> {
        let (statements, values, own) = (self.statements(), self.values(), self.cost());
        let unused = statements.iter().filter_map(|it| it.written()).map(|it| it.1).max();
        let steps = Steps { kernel: self, spare: unused.map_or(0, |it| it.saturating_add(1)) };
        let mut all = vec![self.cleared()];
        for (place, (statement, values)) in statements.iter().zip(&values).enumerate() {
            // Dead code can be part of a fault, and then nothing may be cleared.
            all.push(self.replaced(place, Vec::new()));
            all.extend(steps.around(place, statement).iter().map(Self::cleared));
            let stand_ins = steps.in_place_of(statement, values.as_ref()).into_iter();
            all.extend(stand_ins.map(|by| self.replaced(place, by).cleared()));
        }
        let mut seen = HashSet::new();
        let all =
            all.into_iter().map(|it| (it.cost(), it)).filter(|it| it.0 < own && it.1.is_valid());
        let all = all.map(|(cost, it)| (cost, it.renumbered()));
        let mut all = Vec::from_iter(all.filter(|it| seen.insert(it.1.clone())));
        all.sort_by_key(|it| it.0);
        all.into_iter().map(|it| it.1).collect()
    }

    /// For each statement that computes, what it last gave in each thread.
    fn values(&self) -> Vec<Option<Column>> {
        let watched = self.rewritten(|_, statement| match statement {
            Statement::Compute { to, .. } => Some(vec![statement.clone(), Statement::Store(*to)]),
            Statement::Store(_) => Some(Vec::new()),
            _ => None,
        });
        let mut columns = watched.outputs().unwrap_or_default().into_iter();
        let of = |statement: &Statement| match statement {
            Statement::Compute { to, .. } => Some(columns.next()?.map(|it| it & to.0.mask())),
            _ => None,
        };
        self.statements().into_iter().map(of).collect()
    }

    fn cost(&self) -> Cost {
        let constant = |operand: &Operand| match *operand {
            Operand::Register(_) => 0,
            Operand::Constant(bits @ 0..2) => 2 + bits,
            Operand::Constant(bits) => 4 + u64::from(bits.count_ones()),
        };
        let of = |statement: &Statement| match statement {
            Statement::Load { .. } => [0, 0, 0, 1],
            Statement::Store(it) => [2, 0, u64::from(it.0 != Class::Word), 0],
            Statement::Compute { op, from, .. } => {
                let size = if op.is_move() || from.is_empty() { 3 } else { 4 };
                [size, op.0.into(), from.iter().map(constant).sum(), 0]
            }
            Statement::Break(_) => [4, 0, 0, 0],
            Statement::If { is_guard, when, otherwise, .. } => [
                6 + u64::from(!otherwise.is_empty()),
                0,
                u64::from(*is_guard) + u64::from(!when),
                0,
            ],
            Statement::Loop { trips, counting, .. } => {
                let trips = if let Operand::Constant(trips) = trips { *trips } else { 9 };
                [10, *counting as u64, trips, 0]
            }
        };
        let add = |sum: Cost, statement: &Statement| {
            let ([size, op, constants, loads], [first, second]) =
                (of(statement), statement.blocks());
            let own = [size, (first.len() + second.len()) as u64, op, constants, loads];
            std::array::from_fn(|it| sum[it] + own[it])
        };
        self.statements().into_iter().fold([0; 5], add)
    }
}

struct Steps<'a> {
    kernel: &'a Kernel,
    /// The number of a register that the kernel does not have.
    spare: u16,
}

impl Steps<'_> {
    /// The kernel with this statement's result as its only output, here or at the end.
    fn around(&self, place: usize, statement: &Statement) -> Vec<Kernel> {
        let keeping = |own: Vec<Statement>| {
            self.kernel.rewritten(|at, it| match it {
                _ if at == place => Some(own.clone()),
                Statement::Store(_) => Some(Vec::new()),
                _ => None,
            })
        };
        let kernels = match statement {
            Statement::Store(_) => vec![keeping(vec![statement.clone()])],
            Statement::Compute { to, .. } => {
                let mut at_end = keeping(vec![statement.clone()]);
                at_end.body.push(Statement::Store(*to));
                vec![keeping(vec![statement.clone(), Statement::Store(*to)]), at_end]
            }
            _ => Vec::new(),
        };
        kernels.into_iter().flat_map(|it| [without_idle_control(&it), it]).collect()
    }

    fn in_place_of(&self, statement: &Statement, values: Option<&Column>) -> Vec<Vec<Statement>> {
        let mut all = vec![Vec::new()];
        match statement.clone() {
            Statement::Compute { op, to, from } => {
                all.extend(self.values_for(to, &from, values).into_iter().map(|it| vec![it]));
                all.extend(self.operations_for(op, to, &from).into_iter().map(|it| vec![it]));
                all.extend(self.constants_for(op, to, &from));
            }
            Statement::If { condition, when, is_guard, then, otherwise } => {
                let branch = |when, is_guard, then: &[Statement], otherwise: &[Statement]| {
                    let (then, otherwise) = (then.to_vec(), otherwise.to_vec());
                    vec![Statement::If { condition, when, is_guard, then, otherwise }]
                };
                all.extend([
                    branch(when, false, &then, &otherwise),
                    branch(true, is_guard, &otherwise, &then),
                    branch(true, is_guard, &then, &otherwise),
                    [otherwise.clone(), branch(when, is_guard, &then, &[])].concat(),
                    [then.clone(), branch(!when, is_guard, &otherwise, &[])].concat(),
                ]);
                all.extend(moved_out(&then, |it| branch(when, is_guard, it, &otherwise)));
                all.extend(moved_out(&otherwise, |it| branch(when, is_guard, &then, it)));
                all.extend([then, otherwise]);
            }
            Statement::Loop { counter, trips, counting, body } => {
                let with = |trips, counting| {
                    vec![Statement::Loop { counter, trips, counting, body: body.clone() }]
                };
                all.extend((1..=4).map(|it| with(Operand::Constant(it), counting)));
                all.extend([Counting::Up, Counting::Down].map(|it| with(trips, it)));
                all.extend(moved_out(&body, |body| {
                    vec![Statement::Loop { counter, trips, counting, body: body.to_vec() }]
                }));
                let start = [self.copy(counter, Operand::Constant(0))];
                all.extend([[&start[..], &body].concat(), [&start[..], &body, &body].concat()]);
            }
            Statement::Load { .. } | Statement::Store(_) | Statement::Break(_) => {}
        }
        all
    }

    fn copy(&self, to: Register, from: Operand) -> Statement {
        Statement::Compute { op: Op::mov(self.kernel.language, to.0), to, from: vec![from] }
    }

    /// One of its sources, or what it gave: as a load, a constant, or the thread's number.
    fn values_for(
        &self,
        to: Register,
        from: &[Operand],
        values: Option<&Column>,
    ) -> Vec<Statement> {
        let mut all = Vec::from_iter(from.iter().map(|&it| self.copy(to, it)));
        if let Some(values) = values {
            all.push(Statement::Load { to, values: Arc::new(*values) });
            let constants = [values[0], values[1], values[31]];
            all.extend(constants.map(|it| self.copy(to, Operand::Constant(it))));
        }
        let starts = Op::all(self.kernel.language).filter(|it| it.from.is_empty());
        all.extend(starts.take(2).map(|op| Statement::Compute { op, to, from: Vec::new() }));
        all
    }

    fn operations_for(&self, op: Op, to: Register, from: &[Operand]) -> Vec<Statement> {
        let simpler = || {
            let all = Op::all(self.kernel.language).take_while(move |it| *it < op);
            let fits = move |it: &Op| it.to == op.to && op.row.needs.has(it.row.needs);
            all.filter(move |it| fits(it) && !it.is_move() && !it.from.is_empty())
        };
        let kin = simpler().filter(|it| it.row.kind == op.row.kind).take(STAND_INS);
        let basic = simpler().filter(|it| it.variant.0 == 0).take(STAND_INS);
        let mut all = Vec::new();
        for op in kin.chain(basic) {
            let choices = match op.from.len() {
                1 => from.iter().map(|&it| vec![it]).collect(),
                2 if from.len() == 1 => vec![vec![Operand::Constant(0), from[0]]],
                2 => pairs(from),
                _ => vec![from.to_vec()],
            };
            all.extend(choices.into_iter().map(|from| Statement::Compute { op, to, from }));
        }
        all
    }

    /// A constant that can be loaded, or be a plainer one, is no part of the fault.
    fn constants_for(&self, op: Op, to: Register, from: &[Operand]) -> Vec<Vec<Statement>> {
        let mut all = Vec::new();
        for (place, (source, operand)) in op.from.iter().zip(from).enumerate() {
            let Operand::Constant(bits) = *operand else { continue };
            let with = |operand| {
                let mut from = from.to_vec();
                from[place] = operand;
                Statement::Compute { op, to, from }
            };
            let loaded = Register(source.class, self.spare);
            let load = Statement::Load { to: loaded, values: Arc::new([bits; _]) };
            all.push(vec![load, with(Operand::Register(loaded))]);
            let highest = bits.checked_ilog2().map_or(0, |it| 1 << it);
            all.extend([0, 1, highest].map(|it| vec![with(Operand::Constant(it))]));
        }
        all
    }
}

/// With the block's first statement before what encloses it, or its last one after that.
fn moved_out(
    block: &[Statement],
    enclose: impl Fn(&[Statement]) -> Vec<Statement>,
) -> Vec<Vec<Statement>> {
    let Some(last) = block.len().checked_sub(1) else { return Vec::new() };
    vec![
        [&block[..1], &enclose(&block[1..])].concat(),
        [&enclose(&block[..last]), &block[last..]].concat(),
    ]
}

fn pairs(operands: &[Operand]) -> Vec<Vec<Operand>> {
    let later = |(place, &first): (usize, &Operand)| {
        operands[place + 1..].iter().map(move |&second| vec![first, second])
    };
    operands.iter().enumerate().flat_map(later).collect()
}

/// Without the branches and loops that do nothing once the kernel is cleared.
fn without_idle_control(kernel: &Kernel) -> Kernel {
    let is_idle = |it: &Statement| {
        matches!(it, Statement::If { .. } | Statement::Loop { .. })
            && it.blocks().into_iter().flatten().all(|it| matches!(it, Statement::Break(_)))
    };
    let clear = |kernel: Kernel| kernel.cleared().rewritten(|_, it| is_idle(it).then(Vec::new));
    clear(clear(clear(kernel.clone())))
}
