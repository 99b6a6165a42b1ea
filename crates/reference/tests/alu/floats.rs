//! Rounding, against LLVM's software floating point.

use std::cmp::Ordering;

use fastrand::Rng;
use rustc_apfloat::{
    Float, FloatConvert, Round,
    ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single},
};

use crate::{decode, edgy, result};

const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

fn bits<F: Float>(value: F) -> u64 {
    value.to_bits() as u64
}

fn number<F: Float>(random: &mut Rng) -> F {
    let fraction_bits = F::PRECISION as u32 - 1;
    let exponent_bits = F::BITS as u32 - 1 - fraction_bits;
    let exponent = match random.bool() {
        true => edgy(random, exponent_bits),
        false => F::MAX_EXP as u64 - 12 + random.u64(..26),
    };
    let value = F::from_bits((exponent << fraction_bits | edgy(random, fraction_bits)).into());
    if random.bool() { -value } else { value }
}

fn assert_same<F: Float>(found: u64, expected: F, name: &str, values: &[u64]) {
    if !(expected.is_nan() && F::from_bits(found.into()).is_nan()) {
        assert_eq!(found, bits(expected), "{name} of {values:x?}");
    }
}

fn arithmetic<F: Float>(ty: &str, opcodes: &[&str]) {
    let mut random = Rng::with_seed(1);
    for (opcode, (mode, round)) in opcodes.iter().flat_map(|&o| MODES.map(|mode| (o, mode))) {
        let name = format!("{opcode}.{mode}.{ty}");
        let operation = decode(&name);
        for _ in 0..3000 {
            let [a, b, mut c] = [(); 3].map(|()| number::<F>(&mut random));
            if random.u8(..4) == 0 {
                // Nearly everything cancels.
                c = -(a * b).value;
            }
            let expected = match opcode {
                "add" => a.add_r(b, round),
                "sub" => a.sub_r(b, round),
                "mul" => a.mul_r(b, round),
                "div" => a.div_r(b, round),
                "rcp" => F::from_u128(1).value.div_r(a, round),
                _ => a.mul_add_r(b, c, round),
            };
            let values = [a, b, c].map(bits);
            assert_same(result(&operation, &values), expected.value, &name, &values);
        }
    }
}

#[test]
fn arithmetic_rounds_correctly() {
    let opcodes = ["add", "sub", "mul", "fma", "div", "rcp"];
    arithmetic::<Half>("f16", &opcodes[..4]);
    arithmetic::<BFloat>("bf16", &opcodes[..4]);
    arithmetic::<Single>("f32", &opcodes);
    arithmetic::<Double>("f64", &opcodes);
}

fn square_roots<F: Float + FloatConvert<Quad>>(ty: &str) {
    let mut random = Rng::with_seed(2);
    let operations = MODES.map(|(mode, _)| decode(&format!("sqrt.{mode}.{ty}")));
    let wide = |value: F| -> Quad { value.convert(&mut false).value };
    for _ in 0..3000 {
        let a = number::<F>(&mut random);
        let roots = operations.each_ref().map(|operation| result(operation, &[bits(a)]));
        let [nearest, zero, down, up] = roots.map(|root| F::from_bits(root.into()));
        if !a.is_finite_non_zero() || a.is_negative() {
            let expected = if a < F::ZERO { F::NAN } else { a };
            roots.iter().for_each(|&root| assert_same(root, expected, "sqrt", &[bits(a)]));
            continue;
        }
        // These squares are exact in quadruple precision.
        let square = |value: Quad| (value * value).value;
        let exact = square(wide(down)) == wide(a);
        assert!(zero == down && up == if exact { down } else { down.next_up().value }, "{a}");
        assert!(square(wide(down)) <= wide(a) && wide(a) <= square(wide(up)), "{a}");
        assert!(exact || wide(a) < square(wide(up)), "{a}");
        let middle = (wide(down) + wide(up)).value.scalbn(-1);
        assert!(nearest == if wide(a) < square(middle) { down } else { up }, "{a}");
    }
}

#[test]
fn square_roots_round_correctly() {
    square_roots::<Single>("f32");
    square_roots::<Double>("f64");
}

fn conversion<From: Float + FloatConvert<To>, To: Float>(types: &str) {
    let mut random = Rng::with_seed(3);
    for (mode, round) in MODES {
        let name = format!("cvt.{mode}.{types}");
        let operation = decode(&name);
        for _ in 0..2000 {
            let a = number::<From>(&mut random);
            let expected: To = a.convert_r(round, &mut false).value;
            assert_same(result(&operation, &[bits(a)]), expected, &name, &[bits(a)]);
        }
    }
}

#[test]
fn floats_convert_between_formats() {
    conversion::<Double, Single>("f32.f64");
    conversion::<Double, Half>("f16.f64");
    conversion::<Double, BFloat>("bf16.f64");
    conversion::<Single, Double>("f64.f32");
    conversion::<Single, Half>("f16.f32");
    conversion::<Single, BFloat>("bf16.f32");
    conversion::<Half, Single>("f32.f16");
    conversion::<Half, BFloat>("bf16.f16");
    conversion::<BFloat, Half>("f16.bf16");
}

fn byte_conversions<F: Float + FloatConvert<Half>>(ty: &str)
where
    Half: FloatConvert<F>,
{
    let narrow = decode(&format!("cvt.rn.satfinite.{ty}.f16x2"));
    for a in 0..=0xffff {
        let half = Half::from_bits(a.into());
        let rounded: F = half.convert(&mut false).value;
        let overflows = !half.is_nan() && !rounded.is_finite();
        let limit = if half.is_negative() { -F::largest() } else { F::largest() };
        assert_same(result(&narrow, &[a]), if overflows { limit } else { rounded }, ty, &[a]);
    }
    let widen = decode(&format!("cvt.rn.f16x2.{ty}"));
    for a in 0..=0xff {
        let expected: Half = F::from_bits(a.into()).convert(&mut false).value;
        assert_same(result(&widen, &[a]), expected, ty, &[a]);
    }
}

#[test]
fn every_half_converts_to_eight_bits_and_back() {
    byte_conversions::<Float8E4M3FN>("e4m3x2");
    byte_conversions::<Float8E5M2>("e5m2x2");
}

fn integer_conversions<F: Float>(ty: &str) {
    let mut random = Rng::with_seed(4);
    for (mode, round) in MODES {
        let whole = decode(&format!("cvt.{mode}i.{ty}.{ty}"));
        for (kind, width) in [8, 16, 32, 64].into_iter().flat_map(|w| [('s', w), ('u', w)]) {
            let name = format!("{ty} and {kind}{width}, {mode}");
            let to = decode(&format!("cvt.{mode}i.{kind}{width}.{ty}"));
            let from = decode(&format!("cvt.{mode}.{ty}.{kind}{width}"));
            let least = if kind == 's' { -1i128 << (width - 1) } else { 0 };
            for _ in 0..300 {
                let integer = least + i128::from(edgy(&mut random, width));
                let (values, near) = ([integer as u64], F::from_i128_r(integer, round).value);
                assert_same(result(&from, &values), near, &name, &values);

                let a = if random.bool() { near } else { number::<F>(&mut random) };
                let values = [bits(a)];
                assert_same(
                    result(&whole, &values),
                    a.round_to_integral(round).value,
                    &name,
                    &values,
                );
                if !a.is_nan() {
                    let rounded = a.to_i128_r(100, round, &mut false).value;
                    let expected = rounded.clamp(least, least + (1 << width) - 1);
                    assert_eq!(result(&to, &values), expected as u64, "{name}: {a}");
                }
            }
        }
    }
}

#[test]
fn floats_convert_to_and_from_integers() {
    integer_conversions::<Half>("f16");
    integer_conversions::<BFloat>("bf16");
    integer_conversions::<Single>("f32");
    integer_conversions::<Double>("f64");
}

fn comparisons<F: Float>(ty: &str) {
    let mut random = Rng::with_seed(5);
    let relations = "eq:= ne:<> lt:< le:<= gt:> ge:>= equ:=? neu:<>? ltu:<? leu:<=? gtu:>? geu:>=? \
                     num:<=> nan:?";
    for (name, orderings) in relations.split(' ').map(|pair| pair.split_once(':').unwrap()) {
        let operation = decode(&format!("setp.{name}.{ty}"));
        for _ in 0..500 {
            let a = number::<F>(&mut random);
            let b = [a, -a, number(&mut random)][random.usize(..3)];
            let ordering = match a.partial_cmp(&b) {
                Some(Ordering::Less) => '<',
                Some(Ordering::Equal) => '=',
                Some(Ordering::Greater) => '>',
                None => '?',
            };
            let expected = u64::from(orderings.contains(ordering));
            assert_eq!(result(&operation, &[bits(a), bits(b)]), expected, "{a} {name} {b}");
        }
    }
}

#[test]
fn floats_compare() {
    comparisons::<Half>("f16");
    comparisons::<BFloat>("bf16");
    comparisons::<Single>("f32");
    comparisons::<Double>("f64");
}
