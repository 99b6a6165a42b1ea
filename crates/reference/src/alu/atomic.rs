//! The arithmetic of `atom` and `red`.

use super::{
    Type, Unsupported,
    float::extreme,
    form::{BIT_TYPES, Form, LONG_TYPES},
    format::{BRAIN, Float, HALF, Rounding, SINGLE},
    types::{Int, pack},
};

/// What an atomic instruction does to one element of memory.
#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    ty: Type,
    update: Update,
}

#[derive(Clone, Copy, Debug)]
enum Update {
    And,
    Or,
    Xor,
    Exchange,
    CompareAndSwap,
    Add,
    Increment,
    Decrement,
    Min(Int),
    Max(Int),
    FloatAdd(Float),
    FloatExtreme { float: Float, larger: bool },
}

impl Atomic {
    /// Decodes the operation and type, such as `["add", "noftz", "f16x2"]`. The caller removes the
    /// opcode, state space, ordering, scope, cache hint and vector length.
    pub fn decode(parts: &[&str]) -> Result<Self, Unsupported> {
        let decoded = Form::new(&[&["atom"], parts].concat(), &[])
            .and_then(|mut form| Self::read(&mut form).filter(|_| form.all_taken()));
        decoded.ok_or_else(|| Unsupported(parts.join(".")))
    }

    fn read(form: &mut Form) -> Option<Self> {
        let name =
            form.one_of(&["and", "or", "xor", "exch", "cas", "add", "inc", "dec", "min", "max"])?;
        if let Some(float) = form.take(Float::named) {
            let half = matches!(float.format, HALF | BRAIN);
            let update = match name {
                _ if half && !form.flag("noftz") => return None,
                "add" => Update::FloatAdd(float),
                "min" | "max" if half => Update::FloatExtreme { float, larger: name == "max" },
                _ => return None,
            };
            return Some(Self { ty: float.ty(), update });
        }
        let int = form.int(match name {
            "add" | "min" | "max" => LONG_TYPES,
            "inc" | "dec" => &["u32"],
            _ => BIT_TYPES,
        })?;
        let update = match name {
            "and" => Update::And,
            "or" => Update::Or,
            "xor" => Update::Xor,
            "exch" => Update::Exchange,
            "cas" => Update::CompareAndSwap,
            "add" => Update::Add,
            "inc" => Update::Increment,
            "dec" => Update::Decrement,
            "min" => Update::Min(int),
            _ => Update::Max(int),
        };
        Some(Self { ty: int.ty, update })
    }

    /// The type of the element and of the operands.
    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The operands after the address: two for `cas`, else one.
    pub fn operands(&self) -> usize {
        if matches!(self.update, Update::CompareAndSwap) { 2 } else { 1 }
    }

    /// Whether it rounds, so that the final value depends on the order of the threads.
    #[inline]
    pub fn rounds(&self) -> bool {
        matches!(self.update, Update::FloatAdd(_))
    }

    /// Whether it adds integers, as most do.
    #[inline]
    pub(crate) fn is_integer_sum(&self) -> bool {
        matches!(self.update, Update::Add)
    }

    /// Whether any order of such operations on one element leaves the same final value.
    /// For `inc` and `dec` that takes one limit, which is how counters use them.
    #[inline]
    pub fn commutes(&self) -> bool {
        !matches!(self.update, Update::Exchange | Update::CompareAndSwap | Update::FloatAdd(_))
    }

    /// The value to store in place of `old`. Only `cas` reads `c`. `add.f32` flushes subnormal
    /// numbers in `global` memory and keeps them in shared memory.
    #[inline(always)]
    pub fn apply(&self, old: u64, b: u64, c: u64, global: bool) -> u64 {
        let mask = self.ty.mask();
        let (old, b) = (old & mask, b & mask);
        mask & match self.update {
            Update::And => old & b,
            Update::Or => old | b,
            Update::Xor => old ^ b,
            Update::Exchange => b,
            Update::CompareAndSwap if old == b => c,
            Update::CompareAndSwap => old,
            Update::Add => old.wrapping_add(b),
            Update::Increment if old >= b => 0,
            Update::Increment => old + 1,
            Update::Decrement if old == 0 || old > b => b,
            Update::Decrement => old - 1,
            Update::Min(int) => int.min(old, b),
            Update::Max(int) => int.max(old, b),
            Update::FloatAdd(float) => float_sum(float, old, b, global),
            Update::FloatExtreme { float, larger } => float_extreme(float, old, b, larger),
        }
    }
}

#[inline(never)]
fn float_sum(float: Float, a: u64, b: u64, global: bool) -> u64 {
    let flush = |bits| float.format.flush_if(global && float.format == SINGLE, bits);
    pack(float.count, float.format.bits(), |i| {
        let (a, b) = (flush(float.element(a, i)), flush(float.element(b, i)));
        flush(float.format.add(a, b, Rounding::NearestEven))
    })
}

#[inline(never)]
fn float_extreme(float: Float, a: u64, b: u64, larger: bool) -> u64 {
    pack(float.count, float.format.bits(), |i| {
        extreme(float.format, larger, float.element(a, i), float.element(b, i))
    })
}
