//! The register instructions, against worked examples and independent arithmetic.

mod examples;
mod floats;
mod integers;
mod reports;
mod unknown;

use archsweep_reference::alu::{
    Events, LANES, Lanes, Operation, Shape, Unsupported, {self},
};

/// Decodes text such as `setp.lt.and.s32 p|q a b !c`. `{2}` is a vector, and `a.b0` has a selector.
fn try_decode(text: &str) -> Result<Operation, Unsupported> {
    let mut words = text.split_whitespace();
    let parts: Vec<&str> = words.next().unwrap().split('.').collect();
    let shapes: Vec<Shape> = words.map(shape).collect();
    if !shapes.is_empty() {
        return alu::decode(&parts, &shapes);
    }
    // With no operands written, all are plain and as few as will do.
    let plain = |count| alu::decode(&parts, &[Shape::Scalar; 5][..count]);
    (2..5).find_map(|count| plain(count).ok()).map_or_else(|| plain(5), Ok)
}

fn shape(word: &str) -> Shape<'_> {
    match word.split_once('.') {
        Some((_, selector)) => Shape::Selected(selector),
        None if word.starts_with('!') => Shape::Not,
        None if word.contains('|') => Shape::Pair,
        None if word.starts_with('{') => Shape::Vector(word[1..2].parse().unwrap()),
        None => Shape::Scalar,
    }
}

fn decode(text: &str) -> Operation {
    try_decode(text).unwrap()
}

const LANE: usize = 5;

/// Runs one lane among idle ones, with rubbish wherever the operation must not look.
fn run(operation: &Operation, values: &[u64]) -> (Vec<u64>, Events) {
    let mut sources = [[0xdead_beef_0bad_f00d; LANES]; 4];
    for ((source, value), ty) in sources.iter_mut().zip(values).zip(operation.sources()) {
        source[LANE] = source[LANE] & !ty.mask() | value & ty.mask();
    }
    let mut results: [Lanes; 4] = [[0; LANES]; 4];
    let events = operation.run(&sources.each_ref(), 1 << LANE, &mut results);
    (results[..operation.destinations().len()].iter().map(|lanes| lanes[LANE]).collect(), events)
}

fn result(operation: &Operation, values: &[u64]) -> u64 {
    run(operation, values).0[0]
}

/// Bits that favour the edges: long runs of ones and zeros, and small numbers.
fn edgy(random: &mut fastrand::Rng, width: u32) -> u64 {
    let run = |random: &mut fastrand::Rng| u64::MAX.unbounded_shl(random.u32(..=width));
    let bits = match random.u8(..4) {
        0 => random.u64(..),
        1 => run(random) ^ run(random),
        2 => run(random) ^ run(random) ^ run(random) ^ random.u64(..2),
        _ => random.u64(..80),
    };
    bits & u64::MAX >> (64 - width)
}
