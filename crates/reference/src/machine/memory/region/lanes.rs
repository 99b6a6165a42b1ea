//! Reads and writes of several lanes at once, for values that have no hazard's mark.
//!
//! Each is of one element of `bytes`, which lies `skip` bytes into the lane's access.

use super::{PAGE, Region, Shade};
use crate::{
    alu::{LANES, Lanes},
    machine::{
        marks::{Flags, Marks},
        masks::{each, select},
        memory::Places,
    },
    vector::per_lane,
};

impl Region {
    /// Adds the marks that [`Self::read`] gives each lane. Fails if a word that one of them touches
    /// has a hazard's mark or an uninitialised bit.
    #[inline(always)]
    pub fn read_marks(
        &self,
        places: &Places,
        skip: usize,
        bytes: usize,
        marks: &mut Marks,
    ) -> bool {
        let shades = &self.pages[places.page / PAGE].shades[..];
        if shades.is_empty() {
            return self.blank == Shade::default() || self.are_written(places, skip, bytes);
        }
        let shade = |lane: usize| {
            let word = (places.offset(lane) + skip) / 4;
            Shade(shades[word].0 | shades[word + bytes / 8].0)
        };
        let (mut in_any, mut in_all) = (0, u64::MAX);
        if let Some(start) = places.start_of_range(bytes) {
            for it in &shades[start / 4..(start + LANES * bytes).div_ceil(4)] {
                (in_any, in_all) = (in_any | it.0, in_all & it.0);
            }
        } else {
            for lane in each(places.lanes) {
                (in_any, in_all) = (in_any | shade(lane).0, in_all & shade(lane).0);
            }
        }
        if Shade(in_any).has_hazard() {
            return false;
        }
        marks.raise(Shade(in_all).flags(), 0, places.lanes);
        for kind in each(Shade(in_any & !in_all).flags().into()) {
            marks.raise(
                1 << kind,
                0,
                select(places.lanes, |it| shade(it).flags() >> kind & 1 == 1),
            );
        }
        true
    }

    fn are_written(&self, places: &Places, skip: usize, bytes: usize) -> bool {
        let (Some(written), own) = (&self.written, u8::MAX >> (8 - bytes)) else { return false };
        each(places.lanes).all(|lane| {
            let offset = places.page + places.offset(lane) + skip;
            written[offset / 8] >> (offset % 8) & own == own
        })
    }

    /// The bits that [`Self::read`] gives each lane.
    #[inline(always)]
    pub fn read_bits(&self, places: &Places, skip: usize, bytes: usize) -> Lanes {
        let page = &self.bytes[places.page + skip..];
        match bytes {
            1 => gather::<1>(page, places),
            2 => gather::<2>(page, places),
            4 => gather::<4>(page, places),
            _ => gather::<8>(page, places),
        }
    }

    /// As [`Self::write`] for each lane. All have these `flags`.
    #[inline(always)]
    pub fn write_lanes(
        &mut self,
        places: &Places,
        skip: usize,
        bytes: usize,
        (bits, flags): (&Lanes, Flags),
    ) {
        let page = &mut self.bytes[places.page + skip..];
        match bytes {
            1 => scatter::<1>(page, places, bits),
            2 => scatter::<2>(page, places, bits),
            4 => scatter::<4>(page, places, bits),
            _ => scatter::<8>(page, places, bits),
        }
        self.note_written(places, skip, bytes);
        let offsets = || each(places.lanes).map(|lane| places.offset(lane) + skip);
        if let Some(shadows) = &mut self.pages[places.page / PAGE].shadows {
            offsets().for_each(|offset| shadows.erase(offset, bytes));
        }
        let shade = Shade::new(0, flags, 0);
        if !self.needs_shades(places.page, shade) {
            return;
        }
        let shades = self.shades(places.page);
        if let Some(start) = places.start_of_range(bytes).filter(|_| bytes >= 4) {
            return shades[start / 4..][..LANES * bytes / 4].fill(shade);
        }
        for offset in offsets() {
            match bytes {
                4 => shades[offset / 4] = shade,
                8 => (shades[offset / 4], shades[offset / 4 + 1]) = (shade, shade),
                _ => shades[offset / 4].mix(offset, bytes, shade),
            }
        }
    }

    /// Replaces each lane's bytes in turn by what `apply` makes of the lane and their value, and adds
    /// its `marks` to theirs. They must be initialised and have no shadows. Says whether one changed.
    #[inline(always)]
    pub fn update_lanes(
        &mut self,
        places: &Places,
        marks: &Marks,
        apply: impl Fn(usize, u64) -> u64,
    ) -> bool {
        let page = &mut self.bytes[places.page..];
        let has_changed = match places.bytes {
            2 => update::<2>(page, places, apply),
            4 => update::<4>(page, places, apply),
            _ => update::<8>(page, places, apply),
        };
        self.note_written(places, 0, places.bytes);
        for kind in each(marks.flags(places.lanes).into()) {
            let (shades, added) = (self.shades(places.page), Shade::new(0, 1 << kind, 0));
            for lane in each(marks.lanes_with(1 << kind) & places.lanes) {
                shades[places.offset(lane) / 4].0 |= added.0;
                shades[places.offset(lane) / 4 + places.bytes / 8].0 |= added.0;
            }
        }
        has_changed
    }

    #[inline(always)]
    fn note_written(&mut self, places: &Places, skip: usize, bytes: usize) {
        let Some(written) = &mut self.written else { return };
        let written = &mut written[places.page / 8..];
        if let Some(start) = places.start_of_range(bytes).filter(|it| it % 8 == 0) {
            return written[start / 8..][..LANES * bytes / 8].fill(u8::MAX);
        }
        for lane in each(places.lanes) {
            let offset = places.offset(lane) + skip;
            written[offset / 8] |= u8::MAX >> (8 - bytes) << (offset % 8);
        }
    }
}

#[inline(always)]
fn from_bytes<const BYTES: usize>(bytes: &[u8; BYTES]) -> u64 {
    let mut all = [0; 8];
    all[..BYTES].copy_from_slice(bytes);
    u64::from_le_bytes(all)
}

#[inline(always)]
fn set_bytes<const BYTES: usize>(bytes: &mut [u8; BYTES], bits: u64) {
    bytes.copy_from_slice(&bits.to_le_bytes()[..BYTES]);
}

#[inline(always)]
fn gather<const BYTES: usize>(page: &[u8], places: &Places) -> Lanes {
    let elements = page.as_chunks::<BYTES>().0;
    if let Some(start) = places.start_of_range(BYTES) {
        let range = &elements[start / BYTES..][..LANES];
        return per_lane(|lane| from_bytes(&range[lane]));
    }
    let mut all = [0; LANES];
    for lane in each(places.lanes) {
        all[lane] = from_bytes(&elements[places.offset(lane) / BYTES]);
    }
    all
}

#[inline(always)]
fn scatter<const BYTES: usize>(page: &mut [u8], places: &Places, bits: &Lanes) {
    let elements = page.as_chunks_mut::<BYTES>().0;
    if let Some(start) = places.start_of_range(BYTES) {
        let mut range = [[0; BYTES]; LANES];
        for (lane, element) in range.iter_mut().enumerate() {
            set_bytes(element, bits[lane]);
        }
        return elements[start / BYTES..][..LANES].copy_from_slice(&range);
    }
    for lane in each(places.lanes) {
        set_bytes(&mut elements[places.offset(lane) / BYTES], bits[lane]);
    }
}

#[inline(always)]
fn update<const BYTES: usize>(
    page: &mut [u8],
    places: &Places,
    apply: impl Fn(usize, u64) -> u64,
) -> bool {
    let (elements, mut has_changed) = (page.as_chunks_mut::<BYTES>().0, false);
    for lane in each(places.lanes) {
        let element = &mut elements[places.offset(lane) / BYTES];
        let old = from_bytes(element);
        set_bytes(element, apply(lane, old));
        has_changed |= from_bytes(element) != old;
    }
    has_changed
}
