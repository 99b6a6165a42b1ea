//! Arrays, textures and surfaces. An array's handle is the address of its texels.

use std::collections::BTreeMap;

use archsweep_model::{Edge, Sampler, Storage, Texture};

use crate::device::{Device, INVALID_VALUE, Result};

#[derive(Default)]
pub struct Textures {
    /// The words of each array's descriptor.
    pub arrays: BTreeMap<u64, [u64; 5]>,
    /// By handle. Each `offset` is an address.
    pub objects: BTreeMap<u64, Texture>,
}

/// From the words of an array's descriptor.
fn shaped(
    [width, height, depth, format, _]: [u64; 5],
    storage: Storage,
    offset: u64,
) -> Result<Texture> {
    let element = Texture::FORMATS.iter().find(|it| it.1 == format as u32).ok_or(INVALID_VALUE)?.0;
    let (size, channels) = ([width, height, depth].map(|it| it as u32), (format >> 32) as u32);
    let row_bytes = width * element.size() as u64 * u64::from(channels);
    Ok(Texture {
        handle: 0,
        region: 0,
        offset,
        storage,
        size,
        row_bytes,
        element,
        channels,
        sampler: None,
    })
}

impl Device {
    pub fn create_array(&mut self, shape: [u64; 5]) -> Result<u64> {
        let address = self.allocate(shaped(shape, Storage::Array, 0)?.bytes());
        self.memory.entry(address).and_modify(|it| it.fill(0));
        self.textures.arrays.insert(address, shape);
        Ok(address)
    }

    /// It gets the lowest handle that is free.
    pub fn create_texture(
        &mut self,
        resource: [u64; 6],
        sampler: Option<[u32; 14]>,
    ) -> Result<u64> {
        let [kind, at, format, width, height, row_bytes] = resource;
        let texture = match kind as u32 {
            0 => shaped(*self.textures.arrays.get(&at).ok_or(INVALID_VALUE)?, Storage::Array, at)?,
            2 => {
                let texel = shaped([1, 0, 0, format, 0], Storage::Linear, at)?.row_bytes;
                shaped([width / texel, 0, 0, format, 0], Storage::Linear, at)?
            }
            _ => Texture {
                row_bytes,
                ..shaped([width, height, 0, format, 0], Storage::Pitched, at)?
            },
        };
        let sampler = sampler.map(|[x, y, z, filter, flags, .., a, b, c, d]| Sampler {
            edges: [x, y, z].map(|it| Edge::ALL[it as usize]),
            interpolates: filter == 1,
            has_unit_coordinates: flags & 2 != 0,
            has_unit_values: flags & 1 == 0
                && !texture.element.is_float()
                && texture.element.size() < 4,
            border: [a, b, c, d],
        });
        let objects = &mut self.textures.objects;
        let handle =
            (1..=objects.len() as u64 + 1).find(|it| !objects.contains_key(it)).unwrap_or(1);
        objects.insert(handle, Texture { handle, sampler, ..texture });
        Ok(handle)
    }

    /// Each with the position of its allocation.
    pub fn textures_in_memory(&self) -> Vec<Texture> {
        let placed = |texture: &Texture| {
            let before = self.memory.range(..=texture.offset);
            let (region, (start, bytes)) = (before.clone().count().checked_sub(1)?, before.last()?);
            let offset = texture.offset - start;
            let mut placed = Texture { region: region as u32, offset, ..texture.clone() };
            // The real driver lets one state more texels than its memory has.
            if placed.storage == Storage::Linear {
                let texel = placed.element.size() as u64 * u64::from(placed.channels);
                placed.size[0] = placed.size[0]
                    .min(((bytes.len() as u64).saturating_sub(offset) / texel) as u32);
                placed.row_bytes = texel * u64::from(placed.size[0]);
            }
            Some(placed)
        };
        self.textures.objects.values().filter_map(placed).collect()
    }
}
