//! Loads, stores, atomics, fences and conversions of addresses.

use archsweep_ptx::{Constant, Operand};

use super::{
    Decoded, Decoder, Refusal,
    operand::{WORD, flatten},
};
use crate::{
    alu::{
        Type, {self},
    },
    machine::code::{Access, AsyncCopy, Atomic, Op, Rank, Scope, Source, Space},
};

/// The modifiers that memory instructions share, which come in any order.
pub struct Modifiers<'p> {
    pub space: Space,
    /// All that are named. A copy names its target's, and then its source's.
    pub spaces: Vec<Space>,
    scope: Scope,
    strong: bool,
    volatile: bool,
    acquires: bool,
    releases: bool,
    has_policy: bool,
    pub elements: usize,
    pub rest: Vec<&'p str>,
}

impl<'p> Modifiers<'p> {
    fn of(parts: &[&'p str]) -> Self {
        let mut it = Self {
            space: Space::Generic,
            spaces: Vec::new(),
            scope: Scope::Device,
            strong: matches!(parts[0], "atom" | "red"),
            volatile: false,
            acquires: false,
            releases: false,
            has_policy: false,
            elements: 1,
            rest: Vec::new(),
        };
        for &part in &parts[1..] {
            match part {
                "global" => it.spaces.push(Space::Global),
                "const" => it.spaces.push(Space::Const),
                "local" => it.spaces.push(Space::Local),
                "param" | "param::entry" | "param::func" => it.spaces.push(Space::Param),
                "shared" | "shared::cta" => it.spaces.push(Space::Shared),
                "shared::cluster" => it.spaces.push(Space::Cluster),
                "cta" => it.scope = Scope::Block,
                "cluster" => it.scope = Scope::Cluster,
                "gpu" | "gl" | "sys" => it.scope = Scope::Device,
                "relaxed" | "mmio" => it.strong = true,
                "acquire" => (it.strong, it.acquires) = (true, true),
                "release" => (it.strong, it.releases) = (true, true),
                "acq_rel" | "sc" => (it.strong, it.acquires, it.releases) = (true, true, true),
                "volatile" => (it.strong, it.volatile) = (true, true),
                // These pass the multiprocessor's cache, which is how older libraries share flags.
                "cg" | "cv" | "wt" if matches!(parts[0], "ld" | "st") => it.strong = true,
                "v2" => it.elements = 2,
                "v4" => it.elements = 4,
                "v8" => it.elements = 8,
                "L2::cache_hint" => it.has_policy = true,
                "weak" | "nc" | "ca" | "cg" | "cs" | "lu" | "wb" => {}
                _ if part.starts_with("L1::") || part.starts_with("L2::") => {}
                _ => it.rest.push(part),
            }
        }
        Self { space: it.spaces.last().copied().unwrap_or(it.space), ..it }
    }
}

pub fn element_type(name: &str) -> Decoded<Type> {
    Ok(match name.split_at_checked(1) {
        Some(("f", "32")) => Type::F32,
        Some(("f", "64")) => Type::F64,
        Some((kind @ ("b" | "u" | "s"), bits @ ("8" | "16" | "32" | "64"))) => {
            let bits = bits.parse().map_err(|_| Refusal::Unsupported)?;
            if kind == "s" { Type::Signed(bits) } else { Type::Bits(bits) }
        }
        _ => return Err(Refusal::Unsupported),
    })
}

pub fn elements(operand: &Operand, count: usize) -> Decoded<Vec<&Operand>> {
    Some(flatten(operand)).filter(|it| it.len() == count).ok_or(Refusal::Unsupported)
}

/// One that has no operands yet.
pub fn atomic_operation(words: &[&str]) -> Decoded<Atomic> {
    let operation = alu::Atomic::decode(words).map_err(|_| Refusal::Unsupported)?;
    let compares = operation.operands() == 2;
    let peeks = |part: &&str| matches!(*part, "cas" | "min" | "max" | "or" | "and");
    Ok(Atomic {
        operation,
        // Signed and unsigned sums are the same.
        name: words.join(".").replace("add.s", "add.u"),
        compares,
        swaps: compares || words.contains(&"exch"),
        follows_a_peek: words.iter().any(peeks),
        to: Box::default(),
        from: Box::default(),
    })
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn memory(&mut self, parts: &[&str], operands: &'a [Operand]) -> Decoded<Op> {
        let how = Modifiers::of(parts);
        let operands = &operands[..operands.len().saturating_sub(how.has_policy.into())];
        let (space, wide) = (how.space, Type::Bits(64));
        Ok(match (parts[0], &how.rest[..], operands) {
            ("cp", words, _) if words.contains(&"bulk") => self.bulk(&how, operands)?,
            (verb @ ("st" | "red"), ["async", ..], _) => {
                self.send(verb == "red", &how, operands)?
            }
            ("ld" | "ldu", [ty], [to, address]) => {
                let to = elements(to, how.elements)?.into_iter().map(|it| self.destination(it));
                let to = to.collect::<Decoded<_>>()?;
                Op::Load(self.access(&how, element_type(ty)?, address)?, to)
            }
            ("st", [ty], [address, from]) => {
                let ty = element_type(ty)?;
                let from = elements(from, how.elements)?.into_iter().map(|it| self.source(it, ty));
                let from = from.collect::<Decoded<_>>()?;
                Op::Store(self.access(&how, ty, address)?, from)
            }
            ("atom", _, [to, address, from @ ..]) => self.atomic(&how, Some(to), address, from)?,
            ("red", _, [address, from @ ..]) => self.atomic(&how, None, address, from)?,
            (
                "cp",
                ["async"],
                [to, from, Operand::Constant(Constant::Integer(bytes)), rest @ ..],
            ) => self.copy(to, from, *bytes, rest)?,
            ("mbarrier", words, _) | ("cp", words @ ["async", "mbarrier", ..], _) => {
                let (to, address, rest) = match operands {
                    [address @ Operand::Address { .. }, rest @ ..] => (None, address, rest),
                    [to, address, rest @ ..] => (Some(to), address, rest),
                    _ => return Err(Refusal::Unsupported),
                };
                let access = self.access(&how, wide, address)?;
                self.gate(words, access, to, rest.first())?
            }
            ("cp", ["async", "commit_group"], []) => Op::CommitCopies,
            ("cp", ["async", "wait_all"], []) => Op::AwaitCopies { pending: 0, commits: true },
            ("cp", ["async", "wait_group"], [Operand::Constant(Constant::Integer(pending))]) => {
                Op::AwaitCopies { pending: *pending, commits: false }
            }
            ("cvta", ["u64"] | ["to", "u64"], [to, from]) => Op::Convert {
                to: self.named_register(to)?,
                from: self.source(from, wide)?,
                space,
                to_generic: how.rest.len() == 1,
            },
            ("isspacep", [], [to, from]) => {
                Op::IsSpace { to: self.named_register(to)?, from: self.source(from, wide)?, space }
            }
            ("mapa", ["u32" | "u64"], [to, address, _])
            | ("getctarank", ["u32" | "u64"], [to, address]) => Op::Rank(Box::new(Rank {
                space,
                to: self.named_register(to)?,
                address: self.source(address, wide)?,
                target: operands.get(2).map(|it| self.source(it, WORD)).transpose()?,
            })),
            // A fence that names neither half is both.
            (
                "fence" | "membar",
                [] | ["sync_restrict::shared::cta" | "sync_restrict::shared::cluster"],
                [],
            ) => Op::Fence {
                scope: how.scope,
                acquires: how.acquires || !how.releases,
                releases: how.releases || !how.acquires,
            },
            ("fence" | "membar", ["proxy" | "mbarrier_init", ..], _) => Op::Nothing,
            ("prefetch" | "prefetchu" | "applypriority", ..) => Op::Nothing,
            // A policy is only a hint to the cache, so any value will do.
            ("createpolicy", _, [to, ..]) => {
                let to = self.named_register(to)?;
                Op::Convert {
                    to,
                    from: Source::Constant(0),
                    space: Space::Global,
                    to_generic: true,
                }
            }
            _ => return Err(Refusal::Unsupported),
        })
    }

    fn access(&mut self, how: &Modifiers, ty: Type, address: &'a Operand) -> Decoded<Access> {
        let (space, base, offset) = self.address(address, how.space)?;
        let element = (ty.bits() / 8) as u8;
        Ok(Access {
            space,
            base,
            offset,
            element,
            bytes: element * how.elements as u8,
            signed: matches!(ty, Type::Signed(_)),
            strong: how.strong.then_some(how.scope),
            volatile: how.volatile,
            acquires: how.acquires,
            releases: how.releases,
            tested: false,
            polls: false,
            peeks: false,
            sets_flag: false,
        })
    }

    fn atomic(
        &mut self,
        how: &Modifiers,
        to: Option<&'a Operand>,
        address: &'a Operand,
        operands: &'a [Operand],
    ) -> Decoded<Op> {
        let atomic = atomic_operation(&how.rest)?;
        let Atomic { operation, compares, .. } = &atomic;
        let from = operands.iter().flat_map(flatten).map(|it| self.source(it, operation.ty()));
        let from: Box<[_]> = from.collect::<Decoded<_>>()?;
        if from.len() != how.elements * operation.operands() || *compares && how.elements > 1 {
            return Err(Refusal::Unsupported);
        }
        let to = match to {
            Some(Operand::Sink) | None => vec![None; how.elements].into(),
            Some(to) => {
                let to = elements(to, how.elements)?.into_iter().map(|it| self.destination(it));
                to.collect::<Decoded<_>>()?
            }
        };
        let access = self.access(how, operation.ty(), address)?;
        Ok(Op::Atomic(access, Box::new(Atomic { to, from, ..atomic })))
    }

    fn copy(
        &mut self,
        to: &'a Operand,
        from: &'a Operand,
        bytes: u64,
        rest: &'a [Operand],
    ) -> Decoded<Op> {
        let length = match (bytes, rest) {
            (4 | 8 | 16, []) => Source::Constant(bytes),
            (4 | 8 | 16, [length @ (Operand::Name(_) | Operand::Constant(_))]) => {
                self.source(length, WORD)?
            }
            _ => return Err(Refusal::Unsupported),
        };
        let how =
            |space| Modifiers { space, elements: bytes as usize / 4, ..Modifiers::of(&["cp"]) };
        Ok(Op::Copy(Box::new(AsyncCopy {
            to: self.access(&how(Space::Shared), WORD, to)?,
            from: self.access(&how(Space::Global), WORD, from)?,
            length,
            length_is_predicate: matches!(length,
                Source::Register(it) if self.registers[it as usize].is_predicate),
        })))
    }
}
