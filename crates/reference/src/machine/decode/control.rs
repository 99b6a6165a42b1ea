//! Branches, calls and the ends of threads.

use archsweep_ptx::Operand;

use super::{Decoded, Decoder, MOST_INSTRUCTIONS, Refusal, names::Meaning, operand::WORD};
use crate::{
    alu::Type,
    machine::code::{Call, Op, Slot},
};

impl<'a> Decoder<'a, '_> {
    pub(super) fn control(&mut self, parts: &[&str], operands: &'a [Operand]) -> Decoded<Op> {
        Ok(match (parts[0], operands) {
            ("bra", [Operand::Name(label)]) => Op::Branch(self.label(label)?),
            ("brx", [index, Operand::Name(table)]) => {
                if self.cache.targets > MOST_INSTRUCTIONS {
                    return Err(Refusal::Unsupported);
                }
                let targets = self.table(table)?;
                self.cache.targets += targets.len();
                Op::Switch(self.source(index, WORD)?, targets)
            }
            ("call", _) => Op::Call(Box::new(self.call(operands)?)),
            ("ret", []) => Op::Return,
            ("exit", []) => Op::Exit,
            ("trap" | "brkpt", []) => Op::Trap,
            ("nanosleep", [_]) => Op::Sleep,
            ("pmevent" | "griddepcontrol" | "setmaxnreg", _) => Op::Nothing,
            _ => return Err(Refusal::Unsupported),
        })
    }

    fn call(&mut self, operands: &'a [Operand]) -> Decoded<Call> {
        let list = |operands: &'a [Operand]| match operands {
            [Operand::List(list), rest @ ..] => (&list[..], rest),
            _ => (&[][..], operands),
        };
        let (results, [target, rest @ ..]) = list(operands) else {
            return Err(Refusal::Unsupported);
        };
        Ok(Call {
            target: self.source(target, Type::Bits(64))?,
            arguments: self.slots(list(rest).0)?,
            results: self.slots(results)?,
        })
    }

    fn slots(&mut self, operands: &'a [Operand]) -> Decoded<Vec<Slot>> {
        let slot = |operand: &'a Operand| {
            if let Operand::Name(name) = operand
                && let Meaning::Frame { offset, bytes, .. } = self.meaning(name)?
            {
                return Ok(Slot::Memory { offset, bytes });
            }
            self.source(operand, Type::Bits(64)).map(Slot::Value)
        };
        operands.iter().map(slot).collect()
    }
}
