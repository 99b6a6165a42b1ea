//! What an operation says besides its results, and what is refused.

use archsweep_reference::alu::{Events, Fusion, LANES};
use fastrand::Rng;

use crate::{LANE, decode, edgy, run, try_decode};

#[test]
fn events_name_active_lanes_only() {
    let (none, lane) = (Events::default(), 1 << LANE);
    let open = Events { unspecified: lane, ..none };
    for (name, values, expected) in [
        ("shl.b32", &[1, 31][..], none),
        ("shl.b32", &[1, 32], Events { wide_shift: lane, ..none }),
        ("shr.s64", &[1, 32], none),
        ("rem.u16", &[1, 1], none),
        ("rem.u16", &[1, 0], Events { division_by_zero: lane, ..open }),
        ("bfe.u64", &[1, 255, 1], none),
        ("bfe.u64", &[1, 256, 1], open),
        ("fns.b32", &[1, 32, 1], open),
        ("mul.ftz.f32", &[0x0080_0000, 0x3f80_0000], none),
        ("mul.ftz.f32", &[0x0080_0000, 0x3f7f_ffff], open),
        ("cvt.rp.ftz.f16.f32", &[1], open),
        ("vadd.u32.u32.u32.sat", &[1, 1], none),
        ("vadd.u32.u32.u32.sat", &[0xffff_ffff, 1], open),
    ] {
        assert_eq!(run(&decode(name), values).1, expected, "{name} of {values:x?}");
    }
}

#[test]
fn only_unrounded_products_and_sums_may_fuse() {
    for (name, expected) in [
        ("mul.f32", Fusion::Product),
        ("mul.f16x2", Fusion::Product),
        ("sub.ftz.f32", Fusion::Sum),
        ("add.f64", Fusion::Sum),
        ("neg.f32", Fusion::Passes),
        ("mov.b32", Fusion::Passes),
        ("mul.rn.f32", Fusion::Never),
        ("add.rn.f64", Fusion::Never),
        ("add.s32", Fusion::Never),
    ] {
        assert_eq!(decode(name).fusion(), expected, "{name}");
    }
}

#[test]
fn approximations_say_so() {
    for name in ["div.full.f32", "sqrt.approx.ftz.f32", "tanh.approx.bf16x2", "sin.approx.f32"] {
        assert!(decode(name).approximate(), "{name}");
    }
    assert!(!decode("sqrt.rn.ftz.f32").approximate());
}

#[test]
fn selections_name_the_lanes_that_take_the_first_source() {
    let alternating = std::array::from_fn(|lane| lane as u64 & 1);
    let sources = [&[0; LANES], &[0; LANES], &alternating];
    assert_eq!(decode("selp.b32").selection(&sources), Some(0xaaaa_aaaa));
    assert_eq!(decode("selp.b32 d a b !p").selection(&sources), Some(0x5555_5555));
    assert_eq!(decode("slct.b32.s32").selection(&sources), Some(u32::MAX));
    assert_eq!(decode("mad.lo.s32").selection(&sources), None);
}

#[test]
fn what_is_not_understood_is_refused() {
    for text in [
        "add.fast.f32",
        "add.rn.rz.f32",
        "add.sat.u32",
        "add.s32 d a",
        "add.s32 d a !b",
        "add.s32 d a.b0 b",
        "add.s32 p|q a b",
        "mul.wide.s64",
        "div.f32",
        "fma.rn.oob.f16",
        "cvt.f32.f64",
        "cvt.rs.f16x2.f32",
        "mov.b128 d {2}",
        "mov.b32 d {3}",
        "vadd2.u32.u32.u32 d a.h4 b c",
        "tex.1d.v4.f32.s32",
    ] {
        assert_eq!(try_decode(text).unwrap_err().0, text.split(' ').next().unwrap());
    }
}

#[test]
fn no_mixture_of_modifiers_panics() {
    let words = |text: &'static str| text.split_whitespace().collect::<Vec<_>>();
    let examples = include_str!("examples.txt").lines().filter(|line| !line.starts_with('#'));
    let examples: Vec<&str> = examples.filter_map(|line| Some(line.split_once(':')?.0)).collect();
    let mut modifiers = words("u8 s64 u64 b64 f64 bf16 f32x2 e2m1x2 rm rzi sat ftz relu cc é");
    modifiers.extend(examples.iter().flat_map(|text| words(text)[0].split('.')));
    let mut random = Rng::with_seed(8);
    let mut decoded = 0;
    for _ in 0..30_000 {
        let mut text = words(examples[random.usize(..examples.len())]);
        let mut parts: Vec<&str> = text[0].split('.').collect();
        let at = random.usize(..parts.len());
        parts.splice(at..at + random.usize(..2), [modifiers[random.usize(..modifiers.len())]]);
        let mnemonic = parts.join(".");
        text.remove(0);
        if let Ok(operation) = try_decode(&format!("{mnemonic} {}", text.join(" "))) {
            decoded += 1;
            for _ in 0..8 {
                let [values, unknown] = [(); 2].map(|()| [(); 4].map(|()| edgy(&mut random, 64)));
                run(&operation, &values);
                operation.unknown_bits(&values, &unknown);
            }
        }
    }
    assert!(decoded > 1000, "only {decoded} mixtures were instructions");
}
