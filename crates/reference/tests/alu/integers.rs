//! Integer instructions, against Rust's own integers and bit-at-a-time definitions.

use fastrand::Rng;

use crate::{decode, edgy, result, run};

fn check(name: &str, expected: impl Fn([u64; 4]) -> u64) {
    let mut random = Rng::with_seed(6);
    let operation = decode(name);
    for _ in 0..500 {
        let mut values = [0; 4];
        for (value, ty) in values.iter_mut().zip(operation.sources()) {
            *value = edgy(&mut random, ty.bits());
        }
        let expected = expected(values) & operation.destinations()[0].mask();
        assert_eq!(result(&operation, &values), expected, "{name} of {values:x?}");
    }
}

macro_rules! like_rust {
    ($($name:ident: $int:ty, $wide:ty;)*) => {$(
        #[test]
        fn $name() {
            let binary = |opcode: &str, function: fn($int, $int) -> $int| {
                let name = format!("{opcode}.{}", stringify!($name));
                check(&name, |[a, b, ..]| function(a as $int, b as $int) as u64);
            };
            binary("add", <$int>::wrapping_add);
            binary("sub", <$int>::wrapping_sub);
            binary("mul.lo", <$int>::wrapping_mul);
            binary("mul.hi", |a, b| ((a as $wide * b as $wide) >> <$int>::BITS) as $int);
            binary("div", |a, b| if b == 0 { !0 } else { a.wrapping_div(b) });
            binary("rem", |a, b| if b == 0 { !0 } else { a.wrapping_rem(b) });
            binary("min", Ord::min);
            binary("max", Ord::max);
            binary("setp.le", |a, b| (a <= b).into());
            binary("setp.gt", |a, b| (a > b).into());
            binary("setp.ne", |a, b| (a != b).into());
            let name = |opcode| format!("{opcode}.{}", stringify!($name));
            check(&name("shr"), |[a, b, ..]| (a as $int).unbounded_shr(b as u32) as u64);
            check(&name("mad.lo"), |[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c));
            if <$int>::BITS < 64 {
                check(&name("mul.wide"), |[a, b, ..]| (a as $int as $wide * b as $int as $wide) as u64);
            }
        }
    )*};
}

like_rust! {
    s16: i16, i32;
    u16: u16, u32;
    s32: i32, i64;
    u32: u32, u64;
    s64: i64, i128;
    u64: u64, u128;
}

#[test]
fn unary_instructions() {
    check("abs.s16", |[a, ..]| (a as i16).wrapping_abs() as u64);
    check("abs.s64", |[a, ..]| (a as i64).wrapping_abs() as u64);
    check("neg.s32", |[a, ..]| (a as i32).wrapping_neg() as u64);
    check("brev.b32", |[a, ..]| (a as u32).reverse_bits().into());
    check("clz.b32", |[a, ..]| (a as u32).leading_zeros().into());
    check("popc.b64", |[a, ..]| (0..64).map(|place| a >> place & 1).sum());
}

#[test]
fn bit_fields_match_their_definition() {
    for (width, count_mask) in [(32, 0xff), (64, 0xffff_ffff)] {
        let gather = |bit: &dyn Fn(u64) -> u64| (0..width).map(|i| (bit(i) & 1) << i).sum();
        for kind in ['s', 'u'] {
            check(&format!("bfe.{kind}{width}"), |[a, at, length, _]| {
                let (at, length) = (at & count_mask, length & count_mask);
                let signed = kind == 's' && length > 0;
                let sign = if signed { a >> (at + length - 1).min(width - 1) } else { 0 };
                gather(&|i| if i < length && at + i < width { a >> (at + i) } else { sign })
            });
        }
        check(&format!("bfi.b{width}"), |[a, b, at, length]| {
            let field = at & count_mask..(at & count_mask) + (length & count_mask);
            gather(&|i| if field.contains(&i) { a >> (i - field.start) } else { b >> i })
        });
    }
}

#[test]
fn carry_chains_compute_with_128_bits() {
    let mut random = Rng::with_seed(7);
    for (opcode, function) in
        [("add", u128::wrapping_add as fn(_, _) -> _), ("sub", u128::wrapping_sub)]
    {
        let names = [".cc", "c.cc", "c.cc", "c"];
        let chain = names.map(|suffix| decode(&format!("{opcode}{suffix}.u32")));
        for _ in 0..500 {
            let mut half = || u128::from(edgy(&mut random, 64));
            let (a, b) = (half() << 64 | half(), half() << 64 | half());
            let (mut total, mut carry) = (0, 0);
            for (operation, shift) in chain.iter().zip([0, 32, 64, 96]) {
                let (results, _) =
                    run(operation, &[(a >> shift) as u64, (b >> shift) as u64, carry]);
                total |= u128::from(results[0]) << shift;
                carry = results[results.len() - 1];
            }
            assert_eq!(total, function(a, b), "{a:x} {opcode} {b:x}");
        }
    }
}
