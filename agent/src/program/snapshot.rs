//! Turns the recorder's account of one launch into a launch that can be made again.

use std::collections::HashMap;

use archsweep_model::*;

/// A replay may take so many times as long as the program's own launch, and a while longer.
const SLOWDOWN: u64 = 100;
const LEAST_TIMEOUT_MS: u64 = 10_000;

/// With what the launch left in each region. `None` if the message does not fit the kernel.
pub(super) fn read(
    kernel: &RecordedKernel,
    sizes: &[u64],
    (numbers, mut bytes): (&[u64], &[u8]),
    contents: &HashMap<u64, Digest>,
) -> Option<(Launch, Vec<Digest>)> {
    let (&[gx, gy, gz, bx, by, bz, shared, micros], reached) = numbers.split_first_chunk()?;
    let values: Vec<&[u8]> =
        sizes.iter().map(|&it| bytes.split_off(..it as usize)).collect::<Option<_>>()?;
    let mut regions = Vec::new();
    for (index, &[address, count, variable, before, after]) in
        reached.as_chunks().0.iter().enumerate()
    {
        let (init, after) = (Init::Blob(*contents.get(&before)?), *contents.get(&after)?);
        let buffer =
            Buffer { element: ElementType::U8, count, init, output: Some(Output::default()) };
        let (name, placement) = match variable.checked_sub(1) {
            Some(at) => {
                (kernel.code.as_ref()?.variables.get(at as usize)?.clone(), Placement::Variable)
            }
            None => (
                name_of(&values, address, count).unwrap_or(format!("memory{}", index + 1)),
                Placement::At(address),
            ),
        };
        regions.push((Region { name, buffer, placement }, after));
    }
    regions.sort_by_key(|it| it.0.placement == Placement::Variable);
    let (regions, after) = regions.into_iter().unzip();
    let argument = |(at, value): (usize, &[u8])| Argument {
        name: format!("arg{at}"),
        value: Value::Bytes(value.to_vec()),
    };
    let launch = Launch {
        grid: [gx, gy, gz].map(|it| it as u32),
        block: [bx, by, bz].map(|it| it as u32),
        shared_bytes: shared as u32,
        timeout_ms: (micros / 1000)
            .saturating_mul(SLOWDOWN)
            .clamp(LEAST_TIMEOUT_MS, limits::TIMEOUT_MS),
        regions,
        args: (1..).zip(values).map(argument).collect(),
    };
    Some((launch, after))
}

/// After the first parameter that points into it: `arg2`, or for a field of a struct `arg2+16`.
fn name_of(values: &[&[u8]], address: u64, bytes: u64) -> Option<String> {
    (1..).zip(values).find_map(|(number, value)| {
        let mut words = value.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it));
        let at = words.position(|it| it.wrapping_sub(address) < bytes)?;
        Some(if value.len() == 8 {
            format!("arg{number}")
        } else {
            format!("arg{number}+{}", 8 * at)
        })
    })
}
