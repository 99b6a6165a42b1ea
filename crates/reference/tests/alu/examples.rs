//! Results worked out by hand from the specification.

use archsweep_reference::alu::Atomic;

use crate::{run, try_decode};

fn numbers(text: &str) -> Vec<u64> {
    text.split_whitespace().map(|number| u64::from_str_radix(number, 16).unwrap()).collect()
}

#[test]
fn every_example_gives_its_result() {
    let lines = include_str!("examples.txt").lines();
    let mut wrong = Vec::new();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (instruction, values) = line.split_once(':').unwrap();
        let (sources, expected) = values.split_once('=').unwrap();
        let found = try_decode(instruction).map(|operation| run(&operation, &numbers(sources)).0);
        if found != Ok(numbers(expected)) {
            wrong.push(format!("{line}, but found {found:x?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn atomics_update_memory() {
    for (name, old, b, c, global, expected) in [
        ("add.u32", 0xffff_ffff, 2, 0, true, 1),
        ("min.s32", 1, 0xffff_ffff, 0, true, 0xffff_ffff),
        ("max.u64", 1, u64::MAX, 0, true, u64::MAX),
        ("and.b32", 6, 3, 0, true, 2),
        ("or.b32", 6, 3, 0, true, 7),
        ("xor.b64", 6, 3, 0, true, 5),
        ("exch.b32", 6, 3, 0, true, 3),
        ("inc.u32", 4, 5, 0, true, 5),
        ("inc.u32", 5, 5, 0, true, 0),
        ("dec.u32", 0, 5, 0, true, 5),
        ("dec.u32", 9, 5, 0, true, 5),
        ("dec.u32", 5, 5, 0, true, 4),
        ("cas.b16", 7, 0x1_0007, 9, true, 9),
        ("cas.b32", 7, 8, 9, true, 7),
        ("add.f32", 1, 1, 0, true, 0),
        ("add.f32", 1, 1, 0, false, 2),
        ("add.f64", 1, 1, 0, true, 2),
        ("add.noftz.f16x2", 0x3c00_0001, 0x3c00_0001, 0, true, 0x4000_0002),
        ("max.noftz.bf16", 0xbf80, 0x3f80, 0, true, 0x3f80),
    ] {
        let atomic = Atomic::decode(&name.split('.').collect::<Vec<_>>()).unwrap();
        assert_eq!(atomic.apply(old, b, c, global), expected, "{name}");
        let rounds = name.starts_with("add") && name.contains('f');
        let replaces = name.starts_with("cas") || name.starts_with("exch");
        assert_eq!((atomic.rounds(), atomic.commutes()), (rounds, !rounds && !replaces), "{name}");
    }
    for parts in [&["exch", "b128"][..], &["min", "f32"], &["add", "sat", "s32"], &[]] {
        assert!(Atomic::decode(parts).is_err(), "{parts:?}");
    }
}
