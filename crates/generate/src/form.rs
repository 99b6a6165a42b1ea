//! What a kernel is made of, without its registers, values and order: the kinds of its operations,
//! which of them feeds which, and which stand in a branch or a loop.

use std::collections::BTreeSet;

use crate::{
    kernel::{Kernel, Operand, Register, Statement},
    operation::MOVE,
};

const IF: &str = "if";
const LOOP: &str = "loop";
const CONSTANT: &str = "constant";
/// A chain of moves is followed this far.
const MOST_MOVES: u32 = 3;

/// The first feeds or encloses the second. Where the first is empty, the second is just there.
type Feature = (&'static str, &'static str);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Form {
    structure: BTreeSet<Feature>,
    /// Which operations have a source that the compiler knows something of, such as a constant.
    origins: BTreeSet<Feature>,
    /// In the order in which they first come.
    kinds: Vec<&'static str>,
}

impl Form {
    pub fn of(kernel: &Kernel) -> Self {
        let mut form = Self::default();
        form.add(&kernel.body, &[], &kernel.statements());
        form
    }

    /// Whether a kernel of this form has all that a reduced one has, and so may well fail as it does.
    pub fn contains(&self, reduced: &Self) -> bool {
        !reduced.structure.is_empty()
            && reduced.structure.is_subset(&self.structure)
            && reduced.origins.is_subset(&self.origins)
    }

    /// Whether two reduced kernels are taken to show one fault.
    pub fn is_like(&self, other: &Self) -> bool {
        let (own, other) = (&self.structure, &other.structure);
        own == other
            || !own.is_empty()
                && !other.is_empty()
                && (own.is_subset(other) || other.is_subset(own))
    }

    /// Such as `neg_shf_add`.
    pub fn name(&self) -> String {
        if self.kinds.is_empty() { MOVE.to_owned() } else { self.kinds.join("_") }
    }

    fn add(&mut self, block: &[Statement], around: &[&'static str], all: &[&Statement]) {
        for statement in block {
            let kind = match statement {
                Statement::Compute { op, from, .. } if !from.is_empty() => op.row.kind,
                Statement::If { .. } => IF,
                Statement::Loop { .. } => LOOP,
                Statement::Break(_) => "break",
                Statement::Store(_) if !around.is_empty() => "store",
                _ => continue,
            };
            self.structure.extend(around.iter().map(|&it| (it, kind)));
            if kind == MOVE {
                continue;
            }
            if self.structure.insert(("", kind)) {
                self.kinds.push(kind);
            }
            if let Statement::Compute { from, .. } = statement
                && from.iter().any(|it| it.register().is_none())
            {
                self.origins.insert((CONSTANT, kind));
            }
            statement.read().for_each(|it| self.add_writers(it, kind, all, MOST_MOVES));
            for block in statement.blocks().into_iter().filter(|it| !it.is_empty()) {
                self.add(block, &[around, &[kind]].concat(), all);
            }
        }
    }

    fn add_writers(&mut self, read: Register, user: &'static str, all: &[&Statement], moves: u32) {
        for writer in all.iter().filter(|it| it.written() == Some(read)) {
            match writer {
                Statement::Compute { op, from, .. } => match from[..] {
                    [] => drop(self.origins.insert((op.row.kind, user))),
                    _ if !op.is_move() => drop(self.structure.insert((op.row.kind, user))),
                    [Operand::Register(it)] if moves > 0 => {
                        self.add_writers(it, user, all, moves - 1)
                    }
                    [Operand::Constant(_)] => drop(self.origins.insert((CONSTANT, user))),
                    _ => {}
                },
                Statement::Loop { .. } => drop(self.origins.insert(("counter", user))),
                _ => {}
            }
        }
    }
}
