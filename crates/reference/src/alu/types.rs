//! The operand types that instructions name.

/// The type of one operand, which says how to read an immediate in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Zero or one.
    Pred,
    /// Untyped bits of this width. Packed values such as `f16x2` are bits too.
    Bits(u32),
    Unsigned(u32),
    Signed(u32),
    F16,
    Bf16,
    F32,
    F64,
}

impl Type {
    /// The width of a value; one for a predicate.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Pred => 1,
            Self::Bits(bits) | Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The bits of a register that a value of this type occupies.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

pub(super) const B32: Type = Type::Bits(32);
pub(super) const U32: Type = Type::Unsigned(32);
pub(super) const S32: Type = Type::Signed(32);

/// The lowest `count` bits, or all of them.
#[inline]
pub(super) fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// An integer type, in a shape that lets one loop serve every width and signedness.
#[derive(Clone, Copy, Debug)]
pub(super) struct Int {
    pub ty: Type,
    pub bits: u32,
    pub mask: u64,
    /// The sign bit, or zero if there is none.
    sign: u64,
}

impl Int {
    pub fn new(bits: u32, signed: bool) -> Self {
        let ty = if signed { Type::Signed(bits) } else { Type::Unsigned(bits) };
        Self { ty, bits, mask: ty.mask(), sign: u64::from(signed) << (bits - 1) }
    }

    /// Reads `s32`, `u8`, `b64` and the like.
    pub fn named(name: &str) -> Option<Self> {
        let (kind, width) = name.split_at_checked(1)?;
        let bits = 2 << ["2", "4", "8", "16", "32", "64"].iter().position(|&w| w == width)?;
        match kind {
            "s" | "u" => Some(Self::new(bits, kind == "s")),
            "b" => Some(Self { ty: Type::Bits(bits), ..Self::new(bits, false) }),
            _ => None,
        }
    }

    #[inline]
    pub fn signed(self) -> bool {
        self.sign != 0
    }

    pub fn untyped(self) -> bool {
        matches!(self.ty, Type::Bits(_))
    }

    /// Maps values to unsigned numbers in the same order.
    #[inline]
    pub fn rank(self, bits: u64) -> u64 {
        (bits & self.mask) ^ self.sign
    }

    /// Extends to 64 bits, by the sign if there is one.
    #[inline]
    pub fn extend(self, bits: u64) -> u64 {
        self.rank(bits).wrapping_sub(self.sign)
    }

    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        i128::from(self.rank(bits)) - i128::from(self.sign)
    }

    /// The value at `index` of several packed into `bits`.
    pub fn element(self, bits: u64, index: u32) -> i128 {
        self.value(bits >> (index * self.bits))
    }

    /// The nearest value that the type holds.
    pub fn clamp(self, value: i128) -> i128 {
        value.max(-i128::from(self.sign)).min(i128::from(self.mask - self.sign))
    }

    #[inline]
    pub fn min(self, a: u64, b: u64) -> u64 {
        if self.rank(a) < self.rank(b) { a } else { b }
    }

    #[inline]
    pub fn max(self, a: u64, b: u64) -> u64 {
        if self.rank(a) > self.rank(b) { a } else { b }
    }

    /// The upper half of the double-width product.
    pub fn high_product(self, a: u64, b: u64) -> u64 {
        (self.value(a).wrapping_mul(self.value(b)) >> self.bits) as u64 & self.mask
    }
}

/// Builds a register from `count` elements of `width` bits, lowest first.
#[inline]
pub(super) fn pack(count: u32, width: u32, element: impl Fn(u32) -> u64) -> u64 {
    (0..count).fold(0, |all, index| all | (element(index) & low_bits(width)) << (index * width))
}
