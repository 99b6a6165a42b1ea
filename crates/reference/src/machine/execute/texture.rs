//! Lookups in textures, and loads and stores of surfaces.

use archsweep_model::{Storage, Texture};

use super::{Step, access::Spot};
use crate::{
    alu::LANES,
    machine::{
        HazardKind, address, buffer_address,
        code::{Access, Source, Space},
        marks::{Datum, Flags, Mark},
        masks::each,
        report::Halt,
        units::{SurfaceAccess, TextureAction, TextureOp},
    },
    texture::{Backing, Channels, Lookup, MOST_TAPS, Outside, place},
};

impl Step<'_, '_> {
    #[inline(never)]
    pub(super) fn texture(&mut self, op: &TextureOp, mask: u32) -> Result<(), Halt> {
        let handles = self.deciding(op.handle, mask, "the choice of a texture");
        let is_surface = match op.action {
            TextureAction::Look { level: Some(level), .. } => {
                let levels = self.deciding(level, mask, "the level of a texture");
                if each(mask).any(|lane| (levels[lane] as u32) << 1 != 0) {
                    return Err(self.unsupported("with a level besides 0"));
                }
                false
            }
            TextureAction::Look { .. } => false,
            TextureAction::Size { is_surface, .. } => is_surface,
            _ => true,
        };
        let mut coordinates = [[Datum::default(); 4]; LANES];
        for (axis, &source) in op.coordinates.iter().enumerate() {
            // No lookup in a texture can fault, so its coordinates only pass their marks on.
            if is_surface {
                self.deciding(source, mask, "an address");
            }
            self.prepare(0, &source);
            let value = self.value(0, source);
            let present =
                if is_surface { 0 } else { value.marks.flags(mask) & !Mark::Product.flag() };
            each(mask).for_each(|lane| {
                coordinates[lane][axis] = value.get(lane, present).truncated(u32::MAX.into())
            });
        }
        let mut last = None;
        for lane in each(mask) {
            let is_meant =
                |it: &&Texture| it.handle == handles[lane] && it.sampler.is_none() == is_surface;
            last = last
                .filter(is_meant)
                .or_else(|| self.machine.launch.textures.iter().find(is_meant));
            let texture =
                last.ok_or_else(|| self.unsupported("with a handle that the launch lacks"))?;
            let at = coordinates[lane].map(|it| it.bits as u32);
            let results = self.in_lane(&op.action, texture, at, lane);
            let results =
                results.ok_or_else(|| self.unsupported("on a texture of another kind"))?;
            for (&register, mut datum) in op.to.iter().zip(results) {
                let Some(register) = register else { continue };
                coordinates[lane].into_iter().for_each(|it| datum.depend_on(it));
                let value = self.register_mut(register);
                value.marks.clear(1 << lane);
                value.put(lane, datum);
            }
        }
        Ok(())
    }

    /// None if the instruction does not suit the texture.
    fn in_lane(
        &mut self,
        action: &TextureAction,
        texture: &Texture,
        at: [u32; 4],
        lane: usize,
    ) -> Option<[Datum; 4]> {
        let mut results = [Datum::default(); 4];
        match action {
            &TextureAction::Look { geometry, method, .. } => {
                results = self.look(Lookup::new(texture, geometry, method)?, texture, at, lane);
            }
            TextureAction::Load(how) | TextureAction::Store(how, _) if !how.suits(texture) => {
                return None;
            }
            TextureAction::Load(how) => {
                if let Some(address) = self.on_surface(how, texture, at, lane, "read") {
                    let spot = self.spot(&how.access, address, lane, false);
                    results = self.read_elements(&how.access, spot);
                }
            }
            TextureAction::Store(how, from) => {
                let address = self.on_surface(how, texture, at, lane, "wrote");
                if let Some(spot) = address.and_then(|it| self.spot(&how.access, it, lane, true)) {
                    let bits = u64::MAX >> (64 - 8 * how.access.element);
                    let data =
                        Vec::from_iter(from.iter().map(|&it| self.datum(it, lane).truncated(bits)));
                    self.write_elements(&how.access, &spot, &data);
                }
            }
            &TextureAction::Size { axis, is_surface } => {
                let size = match (texture.storage, texture.size) {
                    (Storage::Layered, [width, 0, layers]) => [width, layers, 0],
                    (Storage::Cube, [width, height, _]) => [width, height, 0],
                    (Storage::Array, [width, 0, _]) => [width, (!is_surface).into(), 0],
                    (_, size) => size,
                };
                let is_given = size[axis] == texture.size[axis] && size[axis] != 0;
                results[0] = Datum {
                    flags: self.unless_backed(if is_given {
                        Backing::Guide
                    } else {
                        Backing::Hopper
                    }),
                    ..Datum::plain(size[axis].into())
                };
            }
        }
        Some(results)
    }

    fn look(&mut self, lookup: Lookup, texture: &Texture, at: [u32; 4], lane: usize) -> [Datum; 4] {
        let footprint = lookup.footprint(at);
        let (element, bytes) = (texture.element.size() as u8, texture.texel_bytes() as u8);
        let (access, start) = (Access::plain(Space::Global, element, bytes), self.start(texture));
        let texels: [_; MOST_TAPS] = footprint.taps.map(|tap| {
            let spot = self.spot(&access, start.wrapping_add(tap?.offset?), lane, false);
            Some(self.read_elements(&access, spot))
        });
        let bits: Channels =
            lookup.result(&footprint, &texels.map(|it| Some(it?.map(|it| it.bits as u32))));
        let flags = self.unless_backed(lookup.backing(&footprint));
        std::array::from_fn(|index| {
            let (tap, channel) = lookup.source(index);
            let mut result = Datum { flags, ..Datum::plain(bits[index].into()) };
            let used = &texels[tap.map_or(0..MOST_TAPS, |it| it..it + 1)];
            used.iter().flatten().for_each(|texel| result.depend_on(texel[channel]));
            result
        })
    }

    /// The address of an access, unless that lies outside.
    fn on_surface(
        &mut self,
        how: &SurfaceAccess,
        surface: &Texture,
        at: [u32; 4],
        lane: usize,
        verb: &str,
    ) -> Option<u64> {
        let offset = place(surface, (how.geometry, how.outside), at, how.access.bytes);
        if offset.is_none() && how.outside == Outside::Trap {
            let who = self.stamp(lane);
            self.machine.watch.hazard(HazardKind::OutOfBounds, who.pc(), 1, |names| {
                let at =
                    Vec::from_iter(at[..how.geometry.coordinates()].iter().map(|&it| it as i32));
                format!("{} {verb} outside a surface, at {at:?}", names.who(who))
            });
        }
        Some(self.start(surface).wrapping_add(offset?))
    }

    /// The address of the first texel.
    fn start(&self, texture: &Texture) -> u64 {
        let buffer = &self.machine.launch.buffers[texture.region as usize];
        let variable = buffer.variable.as_ref().and_then(|it| self.machine.program.variable(it));
        let start = variable.map(address::variable).or(buffer.address);
        start.unwrap_or(buffer_address(texture.region as usize)).wrapping_add(texture.offset)
    }

    fn read_elements(&mut self, access: &Access, spot: Option<Spot>) -> [Datum; 4] {
        let Some(spot) = &spot else { return [self.marks_of_bad_load(); 4] };
        let (mut seen, size) = (self.check_read(access, spot), usize::from(access.element));
        // Texels are cached, so whether a store of this launch shows in them is not defined.
        if self
            .region(spot.object)
            .is_some_and(|it| it.was_stored(spot.offset, access.bytes.into()))
        {
            seen.flags |= self.machine.watch.opens(Mark::Approximate, self.path.pc);
        }
        std::array::from_fn(|index| {
            if index * size >= access.bytes.into() {
                return Datum::default();
            }
            let mut datum = self.read(spot, index * size, size);
            datum.depend_on(seen);
            datum
        })
    }

    fn datum(&mut self, source: Source, lane: usize) -> Datum {
        self.prepare(0, &source);
        self.value(0, source).get(lane, Flags::MAX)
    }

    fn unless_backed(&mut self, backing: Backing) -> Flags {
        match backing.covers(self.machine.launch.capability) {
            true => 0,
            false => self.machine.watch.opens(Mark::Approximate, self.path.pc),
        }
    }
}
