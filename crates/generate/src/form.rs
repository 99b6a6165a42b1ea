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
/// What most kernels have, and what so tells least of a fault: plain arithmetic, comparisons,
/// conversions and control. One fault shows through many of these.
const ORDINARY: [&str; 28] = [
    "add", "sub", "logic", "shl", "shr", "mul", "add64", "logic64", "mul64", "mulwide", "selp",
    "setp", "setp16", "setp64", "fsetp", "flags", "extend", "widen16", "narrow16", "widen64",
    "narrow64", "tofloat", "toint", "fcvt", "shared", IF, LOOP, "break",
];
/// A chain of moves is followed this far.
const MOST_MOVES: u32 = 3;

/// The first feeds or encloses the second. Where the first is empty, the second is just there.
type Feature = (&'static str, &'static str);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Form {
    structure: BTreeSet<Feature>,
    /// Where moves and stores stand, and which operations have a source that the compiler knows
    /// something of, such as a constant.
    details: BTreeSet<Feature>,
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
            && reduced.details.is_subset(&self.details)
    }

    /// The first kind that is not ordinary.
    pub fn key(&self) -> Option<&'static str> {
        self.kinds.iter().copied().find(|it| !ORDINARY.contains(it))
    }

    pub fn has(&self, kind: &str) -> bool {
        self.kinds.contains(&kind)
    }

    /// Whether two reduced kernels are taken to show one fault: they have one key, or one has all
    /// the structure of the other.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_within =
            |a: &Self, b: &Self| !a.structure.is_empty() && a.structure.is_subset(&b.structure);
        self.key().is_some_and(|it| other.key() == Some(it))
            || self.structure == other.structure
            || is_within(self, other)
            || is_within(other, self)
    }

    /// Such as `sub_shf_add`.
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
                Statement::Store(_) => "store",
                _ => continue,
            };
            let enclosed = around.iter().map(|&it| (it, kind));
            if kind == MOVE || matches!(statement, Statement::Store(_)) {
                self.details.extend(enclosed);
                continue;
            }
            self.structure.extend(enclosed);
            if self.structure.insert(("", kind)) {
                self.kinds.push(kind);
            }
            if let Statement::Compute { from, .. } = statement
                && from.iter().any(|it| it.register().is_none())
            {
                self.details.insert((CONSTANT, kind));
            }
            // Only in a loop can a later statement feed an earlier one.
            let is_before =
                |it: &&&Statement| around.contains(&LOOP) || !std::ptr::eq(**it, statement);
            let before = &all[..all.iter().take_while(is_before).count()];
            statement.read().for_each(|it| self.add_writers(it, kind, before, MOST_MOVES));
            for block in statement.blocks().into_iter().filter(|it| !it.is_empty()) {
                self.add(block, &[around, &[kind]].concat(), all);
            }
        }
    }

    fn add_writers(&mut self, read: Register, user: &'static str, all: &[&Statement], moves: u32) {
        for writer in all.iter().filter(|it| it.written() == Some(read)) {
            match writer {
                Statement::Compute { op, from, .. } => match from[..] {
                    [] => drop(self.details.insert((op.row.kind, user))),
                    _ if !op.is_move() => drop(self.structure.insert((op.row.kind, user))),
                    [Operand::Register(it)] if moves > 0 => {
                        self.add_writers(it, user, all, moves - 1)
                    }
                    [Operand::Constant(_)] => drop(self.details.insert((CONSTANT, user))),
                    _ => {}
                },
                Statement::Loop { .. } => drop(self.details.insert(("counter", user))),
                _ => {}
            }
        }
    }
}
