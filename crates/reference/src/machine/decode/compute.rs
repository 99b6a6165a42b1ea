//! Instructions that the ALU carries out.

use std::sync::Arc;

use archsweep_ptx::Operand;

use super::{Decoded, Decoder, Refusal, operand::flatten};
use crate::{
    alu::{
        Shape, Type, {self},
    },
    envelope::Rule,
    machine::code::{Compute, Op, Role, Source},
};

/// Splits `%r1.b0`, but not `%tid.x`.
fn selector(name: &str) -> Option<(&str, &str)> {
    name.split_once('.').filter(|(_, selector)| selector.starts_with(['b', 'h']))
}

fn shape(operand: &Operand) -> Shape<'_> {
    match operand {
        Operand::Not(_) => Shape::Not,
        Operand::Pair(..) => Shape::Pair,
        Operand::Vector(elements) => Shape::Vector(elements.len()),
        Operand::Name(name) => selector(name).map_or(Shape::Scalar, |it| Shape::Selected(it.1)),
        _ => Shape::Scalar,
    }
}

fn role(parts: &[&str]) -> Role {
    let is_float = parts[1..].iter().any(|it| it.starts_with('f') || it.starts_with("bf"));
    match parts {
        ["mov" | "selp", ..] => Role::Move,
        _ if is_float => Role::Other,
        ["cvt" | "xor", ..] => Role::Move,
        ["add" | "addc", ..] => Role::Add,
        ["mad", ..] => Role::MultiplyAdd,
        ["sub", ..] => Role::Subtract,
        ["setp" | "set", "eq" | "ne", ..] => Role::Equality,
        ["setp" | "set", ..] => Role::Ordering,
        ["and", ..] => Role::And,
        ["or", ..] => Role::Or,
        _ => Role::Other,
    }
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn compute(&mut self, parts: &[&str], operands: &'a [Operand]) -> Decoded<Op> {
        let shapes = Vec::from_iter(operands.iter().map(shape));
        let known = self.cache.operations.entry(format!("{}{shapes:?}", parts.join(".")));
        let operation = known.or_insert_with(|| alu::decode(parts, &shapes).ok().map(Arc::new));
        let (Some(operation), [first, rest @ ..]) = (operation.clone(), operands) else {
            return Err(Refusal::Unsupported);
        };

        let (mut to, mut from) = (Vec::new(), Vec::new());
        for operand in flatten(first) {
            to.push(match selected(operand) {
                Some(name) => Some(self.register(name)?),
                None => self.destination(operand)?,
            });
        }
        let is_cut = matches!(parts, ["cvt", _, _]) && role(parts) == Role::Move;
        for operand in rest.iter().flat_map(flatten) {
            let mut ty = *operation.sources().get(from.len()).ok_or(Refusal::Unsupported)?;
            if is_cut {
                ty = Type::Bits(ty.bits().min(operation.destinations()[0].bits()));
            }
            let source = match selected(operand) {
                Some(name) => Source::Register(self.register(name)?),
                None => self.source(operand, ty)?,
            };
            if let Source::Register(register) = source {
                self.registers[register as usize].read(ty.bits());
                self.registers[register as usize].tested |= matches!(parts[0], "setp" | "and");
            }
            from.push(source);
        }
        if let ("mov" | "cvt", &[Some(to)], &[Source::Register(from)]) = (parts[0], &*to, &*from) {
            self.copies.push((to, from));
        }
        if operation.reads_carry() || operation.writes_carry() {
            let carry = self.carry.unwrap_or_else(|| self.new_register(true));
            self.carry = Some(carry);
            from.extend(operation.reads_carry().then_some(Source::Register(carry)));
            to.extend(operation.writes_carry().then_some(Some(carry)));
        }
        if (to.len(), from.len()) != (operation.destinations().len(), operation.sources().len()) {
            return Err(Refusal::Unsupported);
        }
        let is_cast = matches!(parts, ["cvt", "rzi", ty, _] | ["cvt", "rzi", "ftz", ty, _]
            if ty.starts_with(['s', 'u']));
        let (role, cast_bits) = (role(parts), is_cast.then_some(64));
        let is_plain = !is_cast && !operation.approximate() && from.iter().all(Source::is_plain);
        let plain_target = if let ([only], true) = (&to[..], is_plain) { *only } else { None };
        let (rule, to, from) = (Rule::of(parts, &operation), to.into(), from.into());
        Ok(Op::Compute(Compute { operation, role, rule, cast_bits, plain_target, to, from }))
    }
}

fn selected(operand: &Operand) -> Option<&str> {
    let Operand::Name(name) = operand else { return None };
    selector(name).map(|it| it.0)
}
