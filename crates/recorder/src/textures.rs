//! The program's textures and surfaces.
//!
//! No pointer reaches an array, so each gets a copy in plain memory, which stands for it in hashes
//! and snapshots.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    driver::{Given, Result, cuda},
    memory::Kind,
    messages::{Resource, TextureNumbers},
    recorder::Recorder,
};

/// With no more, a launch is taken to use all. With more, those that its parameters seem to name, and
/// the newest few.
const MANY: usize = 64;
const FEW: usize = 8;

#[derive(Clone, Copy)]
pub struct Object {
    handle: u64,
    is_surface: bool,
    resource: Resource,
    /// Zero for plain memory.
    array: u64,
    /// Of its texels, or of their copy.
    address: u64,
    size: [u64; 3],
    row_bytes: u64,
    texel_bytes: u64,
    /// Its format, its channels and its array's flags.
    format: [u64; 3],
    sampler: [u64; 9],
}

#[derive(Default)]
pub struct Textures {
    textures: BTreeMap<u64, Object>,
    surfaces: BTreeMap<u64, Object>,
    /// The address of each array's copy.
    copies: HashMap<u64, u64>,
}

impl Object {
    /// From the arguments of the call that made it. A surface has no `sampler`.
    pub fn new(handle: u64, resource: Given, sampler: Given, has_view: bool) -> Self {
        let mut shape = [0_u64; 5];
        let kind = match resource.number::<4>(0) {
            0 if cuda!(cuArray3DGetDescriptor_v2(shape.as_mut_ptr(), resource.word(1))).is_ok() => {
                Resource::Array
            }
            2 => Resource::Linear,
            3 => Resource::Pitched,
            _ => Resource::Other,
        };
        let packed = if kind == Resource::Array { shape[3] } else { resource.word(2) };
        let format = [packed & 0xffff_ffff, packed >> 32, shape[4] & 0xffff_ffff];
        let texel_bytes = format[1]
            * match format[0] {
                1 | 8 => 1,
                2 | 9 | 16 => 2,
                3 | 10 | 32 => 4,
                _ => 0,
            };
        let size = match kind {
            Resource::Linear => [resource.word(3) / texel_bytes.max(1), 0, 0],
            Resource::Pitched => [resource.word(3), resource.word(4), 0],
            _ => [shape[0], shape[1], shape[2]],
        };
        Self {
            handle,
            is_surface: sampler.0 == 0,
            resource: if has_view || texel_bytes == 0 { Resource::Other } else { kind },
            array: if kind == Resource::Array { resource.word(1) } else { 0 },
            address: resource.word(1),
            size,
            row_bytes: if kind == Resource::Pitched {
                resource.word(5)
            } else {
                size[0] * texel_bytes
            },
            texel_bytes,
            format,
            sampler: [0, 4, 8, 12, 16, 40, 44, 48, 52].map(|at| sampler.number::<4>(at)),
        }
    }

    fn bytes(&self) -> u64 {
        let rows = self.size[1].max(1) * self.size[2].max(1);
        (rows - 1) * self.row_bytes + self.size[0] * self.texel_bytes
    }

    pub fn numbers(&self) -> TextureNumbers {
        let head = [self.handle, self.is_surface.into(), self.resource as u64, self.address];
        let all = [&head[..], &self.size, &[self.row_bytes], &self.format, &self.sampler].concat();
        std::array::from_fn(|at| all[at])
    }

    /// Queues the copying of its array.
    fn copy(&self, stream: u64) -> Result<()> {
        let [height, depth] = [1, 2].map(|axis| self.size[axis].max(1));
        let array = [0, 0, 0, 0, 3, 0, 0, self.array, 0, 0, 0];
        let memory = [0, 0, 0, 0, 2, 0, self.address, 0, 0, self.row_bytes, height];
        let copy = [&array[..], &memory, &[self.row_bytes, height, depth]].concat();
        cuda!(cuMemcpy3DAsync_v2(copy.as_ptr(), stream))
    }
}

/// Queues the copying of those arrays that a launch may have written.
pub fn copy_surfaces(objects: &[Object], stream: u64) -> Result<()> {
    let written = |it: &&Object| it.is_surface && it.resource == Resource::Array;
    objects.iter().filter(written).try_for_each(|it| it.copy(stream))
}

impl Textures {
    fn of_kind(&mut self, is_surface: bool) -> &mut BTreeMap<u64, Object> {
        if is_surface { &mut self.surfaces } else { &mut self.textures }
    }

    pub fn add(&mut self, object: Object) {
        self.of_kind(object.is_surface).insert(object.handle, object);
    }

    pub fn remove(&mut self, handle: u64, is_surface: bool) {
        self.of_kind(is_surface).remove(&handle);
    }

    fn used_with(&self, values: &[&[u8]]) -> Vec<Object> {
        let newest = if self.textures.len() > MANY { FEW } else { MANY };
        let mut named = BTreeSet::from_iter(self.textures.keys().rev().take(newest).copied());
        let words = values.iter().flat_map(|it| it.as_chunks().0).map(|it| u64::from_le_bytes(*it));
        named.extend(words.filter(|it| self.textures.contains_key(it)));
        named.iter().map(|it| &self.textures[it]).chain(self.surfaces.values()).copied().collect()
    }
}

impl Recorder {
    pub fn forget_array(&mut self, array: u64) -> Result<()> {
        for all in [&mut self.textures.textures, &mut self.textures.surfaces] {
            all.retain(|_, it| it.array != array);
        }
        let Some(copy) = self.textures.copies.remove(&array) else { return Ok(()) };
        self.settle()?;
        self.memory.remove(copy);
        cuda!(cuMemFree_v2(copy))
    }

    /// Those that a launch may use. Their memory is added to what it reaches.
    pub fn textures_of(
        &mut self,
        values: &[&[u8]],
        stream: u64,
        reached: &mut Vec<u64>,
    ) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for mut object in self.textures.used_with(values) {
            if object.resource == Resource::Other {
                if object.is_surface {
                    self.unseen("what kernels wrote to a surface of a packed format")?;
                }
                objects.push(object);
                continue;
            } else if object.resource == Resource::Array {
                object.address = self.copy_of(&object)?;
                object.copy(stream)?;
                self.memory.forget(object.address);
            }
            // Programs free memory and keep its textures.
            let start = self.memory.holding(object.address);
            // They also state more texels than they have. A replay gets those that there are.
            if let (Some(start), Resource::Linear) = (start, object.resource) {
                let room = start + self.memory.all[&start].bytes - object.address;
                if object.bytes() > room {
                    self.unseen("whether kernels fetch past the memory of a texture that states more texels than it has")?;
                }
                object.size[0] = object.size[0].min((room / object.texel_bytes).max(1));
                object.row_bytes = object.bytes();
            }
            let end = object.address + object.bytes();
            if let Some(start) = start.filter(|it| end <= it + self.memory.all[it].bytes) {
                reached.extend((!reached.contains(&start)).then_some(start));
                objects.push(object);
            }
        }
        Ok(objects)
    }

    fn copy_of(&mut self, object: &Object) -> Result<u64> {
        let mut address = self.textures.copies.get(&object.array).copied().unwrap_or_default();
        if address == 0 {
            cuda!(cuMemAlloc_v2(&raw mut address, object.bytes() + self.padding()))?;
            self.memory.add(address, object.bytes(), Kind::Device);
            self.textures.copies.insert(object.array, address);
        }
        Ok(address)
    }
}
