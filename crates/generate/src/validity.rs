//! Whether a tree is a program: edits and stored text can make one that is not.

use crate::kernel::{Class, Kernel, Language, Operand, Register, Statement};

const MOST_TRIPS: u64 = 8;
const MOST_NESTING: u32 = 4;
const MOST_STATEMENTS: usize = 2000;

#[derive(Clone, Copy)]
struct Place<'a> {
    language: Language,
    nesting: u32,
    /// Those of the loops around it.
    counters: &'a [Register],
}

impl Kernel {
    /// Every operand fits, every register is written on all paths to where it is read, every loop
    /// ends, and all threads come to what needs them all.
    pub fn is_valid(&self) -> bool {
        let place = Place { language: self.language, nesting: 0, counters: &[] };
        (30..=75).contains(&self.floor)
            && self.statements().len() <= MOST_STATEMENTS
            && !self.stores().is_empty()
            && is_valid(&self.body, place, &mut Vec::new())
    }
}

fn is_valid(block: &[Statement], place: Place, written: &mut Vec<Register>) -> bool {
    let inner = Place { nesting: place.nesting + 1, ..place };
    block.iter().all(|statement| {
        let is_sound = place.nesting <= MOST_NESTING
            && statement.read().all(|it| written.contains(&it))
            && statement.written().is_none_or(|it| !place.counters.contains(&it));
        written.extend(statement.written());
        let fits = match statement {
            Statement::Compute { op, to, from } => {
                (op.language, op.to, op.from.len()) == (place.language, to.0, from.len())
                    && op.from.iter().zip(from).all(|(source, &operand)| source.takes(operand))
                    && (place.nesting == 0 || !op.row.is_collective)
            }
            Statement::Load { to: Register(class, _), values } => {
                let is_integer = (*class as usize) <= Class::Long as usize;
                (is_integer || place.language == Language::Ptx)
                    && values.iter().all(|&it| it <= class.mask() && !class.is_nan(it))
            }
            Statement::Store(_) => true,
            Statement::Break(condition) => condition.0 == Class::Flag && !place.counters.is_empty(),
            Statement::If { condition, then, otherwise, .. } => {
                let (mut first, mut second) = (written.clone(), written.clone());
                let fits =
                    is_valid(then, inner, &mut first) & is_valid(otherwise, inner, &mut second);
                first.retain(|it| second.contains(it));
                *written = first;
                fits && condition.0 == Class::Flag
            }
            Statement::Loop { counter, trips, body, .. } => {
                let is_bounded = match *trips {
                    Operand::Constant(trips) => trips <= MOST_TRIPS,
                    Operand::Register(it) => it.0 == Class::Word,
                };
                let counters = &[place.counters, &[*counter]].concat();
                let fits = is_valid(body, Place { counters, ..inner }, &mut written.clone());
                fits && is_bounded && counter.0 == Class::Word
            }
        };
        is_sound && fits
    })
}
