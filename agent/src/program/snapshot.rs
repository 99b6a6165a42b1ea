//! Turns the recorder's account of one launch into a launch that can be made again.

use std::collections::HashMap;

use archsweep_model::*;
use archsweep_recorder::messages::{Resource, TextureNumbers, UNDIGESTED};

/// A replay may take so many times as long as the program's own launch, and a while longer.
const SLOWDOWN: u64 = 100;
const LEAST_TIMEOUT_MS: u64 = 10_000;

/// `None` if the message does not fit the kernel.
pub(super) fn read(
    of: &LaunchId,
    kernel: &RecordedKernel,
    sizes: &[u64],
    (numbers, mut bytes): (&[u64], &[u8]),
    contents: &HashMap<u64, Digest>,
) -> Option<Snapshot> {
    let (&[gx, gy, gz, bx, by, bz, shared], rest) = numbers.split_first_chunk()?;
    let (&[cx, cy, cz, cooperative, micros, textures, neighbours], rest) =
        rest.split_first_chunk()?;
    let numbers_each = size_of::<TextureNumbers>() / size_of::<u64>();
    let (textures, rest) = rest.split_at_checked((textures as usize).checked_mul(numbers_each)?)?;
    let (neighbours, reached) = rest.split_at_checked((neighbours as usize).checked_mul(2)?)?;
    let values: Vec<&[u8]> =
        sizes.iter().map(|&it| bytes.split_off(..it as usize)).collect::<Option<_>>()?;
    let mut regions = Vec::new();
    for (index, &[address, count, variable, before, after]) in
        reached.as_chunks().0.iter().enumerate()
    {
        let init = Init::Blob(*contents.get(&before)?);
        let after = if after == UNDIGESTED { None } else { Some(*contents.get(&after)?) };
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
    let (regions, after): (Vec<_>, Vec<_>) = regions.into_iter().unzip();
    // A replay that needs one of the others does not give what the program's launch did.
    let textures = textures.as_chunks().0.iter().filter_map(|it| texture(it, &regions)).collect();
    let argument = |(at, value): (usize, &[u8])| Argument {
        name: format!("arg{at}"),
        value: Value::Bytes(value.to_vec()),
    };
    let launch = Launch {
        grid: [gx, gy, gz].map(|it| it as u32),
        block: [bx, by, bz].map(|it| it as u32),
        cluster: Some([cx, cy, cz].map(|it| it as u32))
            .filter(|it| it.iter().any(|&size| size > 1)),
        cooperative: cooperative != 0,
        shared_bytes: shared as u32,
        timeout_ms: (micros / 1000)
            .saturating_mul(SLOWDOWN)
            .clamp(LEAST_TIMEOUT_MS, limits::TIMEOUT_MS),
        regions,
        textures,
        args: (1..).zip(values).map(argument).collect(),
    };
    Some(Snapshot {
        of: of.clone(),
        launch: Some(launch.into()),
        after: after.into_iter().flatten().collect(),
        neighbours: neighbours.as_chunks().0.to_vec(),
        refusal: None,
    })
}

/// `None` for one that no launch can name.
fn texture(numbers: &TextureNumbers, regions: &[Region]) -> Option<Texture> {
    const LAYERED: u64 = 1;
    const CUBE: u64 = 4;
    const AS_INTEGER: u64 = 1;
    const UNIT_COORDINATES: u64 = 2;
    const SRGB: u64 = 0x10;
    let [handle, is_surface, resource, address, width, height, depth, row_bytes, rest @ ..] =
        *numbers;
    let [format, channels, array, x, y, z, filter, flags, border @ ..] = rest;
    let resources = [Resource::Array, Resource::Linear, Resource::Pitched];
    let storage = match (resources.get(resource as usize)?, array & (LAYERED | CUBE)) {
        (Resource::Linear, _) => Storage::Linear,
        (Resource::Pitched, _) => Storage::Pitched,
        (_, 0) => Storage::Array,
        (_, LAYERED) => Storage::Layered,
        (_, CUBE) => Storage::Cube,
        _ => return None,
    };
    let element = Texture::FORMATS.iter().find(|it| u64::from(it.1) == format)?.0;
    let (region, offset) = (0..).zip(regions).find_map(|(at, region)| {
        let Placement::At(start) = region.placement else { return None };
        Some((at, address.checked_sub(start).filter(|&it| it < region.buffer.bytes())?))
    })?;
    let sampler = Sampler {
        edges: [x, y, z].map(|it| Edge::ALL[it as usize % Edge::ALL.len()]),
        interpolates: filter != 0 && storage != Storage::Linear,
        has_unit_coordinates: flags & UNIT_COORDINATES != 0,
        has_unit_values: flags & AS_INTEGER == 0 && !element.is_float() && element.size() < 4,
        border: border.map(|it| it as u32),
    };
    (flags & SRGB == 0 && (1..=limits::TEXTURE_HANDLE).contains(&handle)).then(|| Texture {
        handle,
        region,
        offset,
        storage,
        size: [width, height, depth].map(|it| it as u32),
        row_bytes,
        element,
        channels: channels as u32,
        sampler: (is_surface == 0).then_some(sampler),
    })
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
