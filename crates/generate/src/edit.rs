//! Changes to a kernel's tree, and the clearing up after one.

use std::collections::{HashMap, HashSet};

use crate::{
    constants::Constants,
    kernel::{Kernel, Operand, Register, Statement},
    random::Random,
};

impl Kernel {
    /// `change` is given each statement's place, and gives what stands in for it, if anything does.
    /// The statements within one that is replaced are not offered.
    pub(crate) fn rewritten(
        &self,
        mut change: impl FnMut(usize, &Statement) -> Option<Vec<Statement>>,
    ) -> Self {
        Self { body: rewrite(&self.body, &mut 0, &mut change), ..*self }
    }

    pub(crate) fn replaced(&self, place: usize, by: Vec<Statement>) -> Self {
        let mut by = Some(by);
        self.rewritten(|at, _| by.take_if(|_| at == place))
    }

    /// The same program with branches in place of guards, and so with the same answer.
    pub fn without_guards(&self) -> Self {
        let mut kernel = self.clone();
        visit(&mut kernel.body, &mut |statement| {
            if let Statement::If { is_guard, .. } = statement {
                *is_guard = false;
            }
        });
        kernel
    }

    /// The same code, which loads other values. Each `number` gives its own.
    pub fn with_other_inputs(&self, number: u64) -> Self {
        let (mut kernel, mut random) = (self.clone(), Random::new(0, number));
        visit(&mut kernel.body, &mut |statement| {
            if let Statement::Load { to, values } = statement {
                *values = Constants::default().column(&mut random, to.0).into();
            }
        });
        kernel
    }

    /// Without copies that nothing needs, and without what no store, branch or loop depends on.
    pub(crate) fn cleared(&self) -> Self {
        let mut kernel = self.without_copies();
        let statements = kernel.statements();
        let is_value =
            |it: &Statement| matches!(it, Statement::Compute { .. } | Statement::Load { .. });
        let mut needed = HashSet::new();
        loop {
            let known = needed.len();
            for statement in statements.iter().rev() {
                if !is_value(statement)
                    || statement.written().is_some_and(|it| needed.contains(&it))
                {
                    needed.extend(statement.read());
                }
            }
            if needed.len() == known {
                break;
            }
        }
        kernel = kernel.rewritten(|_, it| {
            (is_value(it) && it.written().is_some_and(|it| !needed.contains(&it))).then(Vec::new)
        });
        kernel
    }

    /// Reads the source of a move in place of its result, where neither is written afterwards.
    fn without_copies(&self) -> Self {
        let statements = self.statements();
        let writers =
            |block: &[&Statement], it| block.iter().filter(|own| own.written() == Some(it)).count();
        let is_counter = |it| {
            statements
                .iter()
                .any(|own| matches!(own, Statement::Loop { counter, .. } if *counter == it))
        };
        let mut copies = HashMap::new();
        for (place, statement) in statements.iter().enumerate() {
            if let Statement::Compute { op, to, from } = statement
                && let (true, &[from]) = (op.is_move(), &from[..])
                && writers(&statements, *to) == 1
                && from
                    .register()
                    .is_none_or(|it| writers(&statements[place..], it) == 0 && !is_counter(it))
            {
                let first = from.register().and_then(|it| copies.get(&it).copied());
                copies.insert(*to, first.unwrap_or(from));
            }
        }
        let mut kernel = self.clone();
        visit(&mut kernel.body, &mut |statement| match statement {
            Statement::Compute { op, from, .. } => {
                for (source, operand) in op.from.iter().zip(from) {
                    let copied = operand.register().and_then(|it| copies.get(&it).copied());
                    *operand = copied.filter(|&it| source.takes(it)).unwrap_or(*operand);
                }
            }
            Statement::Store(it) | Statement::Break(it) | Statement::If { condition: it, .. } => {
                *it = copies.get(it).and_then(|it| it.register()).unwrap_or(*it);
            }
            Statement::Load { .. } | Statement::Loop { .. } => {}
        });
        kernel
    }

    /// With registers numbered as they come, so that kernels which differ only in that are equal.
    pub(crate) fn renumbered(mut self) -> Self {
        let mut seen = Vec::new();
        let mut rename = |register: &mut Register| {
            if !seen.contains(register) {
                seen.push(*register);
            }
            let alike = seen.iter().filter(|it| it.0 == register.0);
            register.1 = alike.take_while(|it| *it != register).count() as u16;
        };
        visit(&mut self.body, &mut |statement| {
            let (operands, own): (&mut [Operand], _) = match statement {
                Statement::Compute { to, from, .. } => (from, to),
                Statement::Loop { counter, trips, .. } => (std::slice::from_mut(trips), counter),
                Statement::Load { to: it, .. }
                | Statement::If { condition: it, .. }
                | Statement::Store(it)
                | Statement::Break(it) => (&mut [], it),
            };
            for operand in operands {
                if let Operand::Register(register) = operand {
                    rename(register);
                }
            }
            rename(own);
        });
        self
    }
}

type Change<'a> = dyn FnMut(usize, &Statement) -> Option<Vec<Statement>> + 'a;

fn rewrite(block: &[Statement], place: &mut usize, change: &mut Change) -> Vec<Statement> {
    let mut rewritten = Vec::with_capacity(block.len());
    for statement in block {
        *place += 1;
        if let Some(by) = change(*place - 1, statement) {
            *place += size(statement) - 1;
            rewritten.extend(by);
            continue;
        }
        let [first, second] = statement.blocks().map(|it| rewrite(it, place, change));
        rewritten.push(match *statement {
            Statement::If { condition, when, is_guard, .. } => {
                Statement::If { condition, when, is_guard, then: first, otherwise: second }
            }
            Statement::Loop { counter, trips, counting, .. } => {
                Statement::Loop { counter, trips, counting, body: first }
            }
            _ => statement.clone(),
        });
    }
    rewritten
}

fn size(statement: &Statement) -> usize {
    1 + statement.blocks().into_iter().flatten().map(size).sum::<usize>()
}

fn visit(block: &mut [Statement], change: &mut dyn FnMut(&mut Statement)) {
    for statement in block {
        change(statement);
        match statement {
            Statement::If { then, otherwise, .. } => {
                visit(then, change);
                visit(otherwise, change);
            }
            Statement::Loop { body, .. } => visit(body, change),
            _ => {}
        }
    }
}
