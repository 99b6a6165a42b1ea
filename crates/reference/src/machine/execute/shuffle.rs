//! `shfl`, on its three sources `a`, `b` and `c`.

use fearless_simd::{i32x16, prelude::*};

use super::meeting::Results;
use crate::{
    alu::{LANES, Lanes},
    machine::{
        code::{Register, Shuffle},
        marks::{Datum, Flags, HAZARDS, Mark, Value},
        masks::{each, select},
    },
    vector::{merge, per_lane},
};

pub(super) type Sources<'a> = [&'a Value; 3];

/// Which lane each lane reads.
pub(super) struct Route {
    lanes: u32,
    pub sources: [i32; LANES],
    /// One in the lanes whose source is within their segment. The others read their own value.
    valid: [i32; LANES],
    /// Those that read from a lane that is not there.
    pub absent: u32,
}

/// The value and the predicate, each with the marks of all its lanes.
type Carried = [(Lanes, Flags); 2];

#[inline(always)]
pub(super) fn deliver(
    carried: &Carried,
    registers: &mut [Value],
    to: [Option<Register>; 2],
    lanes: u32,
) {
    for (index, (bits, flags)) in carried.iter().enumerate() {
        let Some(register) = to[index] else { continue };
        let value = &mut registers[register as usize];
        merge(&mut value.lanes, bits, lanes);
        value.marks.assign(*flags, lanes);
    }
}

impl Route {
    #[inline(always)]
    pub fn of(simd: impl Simd, mode: Shuffle, [_, b, c]: Sources, lanes: u32) -> Self {
        let (b, c) = (per_lane(|it| b.lanes[it] as i32), per_lane(|it| c.lanes[it] as i32));
        let (mut sources, mut valid) = ([0; LANES], [0; LANES]);
        for half in [0..16, 16..32] {
            let own = i32x16::from_fn(simd, |it| (half.start + it) as i32);
            let (b, c) = (
                i32x16::from_slice(simd, &b[half.clone()]),
                i32x16::from_slice(simd, &c[half.clone()]),
            );
            let (distance, segment) = (b & 31, c >> 8 & 31);
            let bound = own & segment | c & 31 & !segment;
            let other = match mode {
                Shuffle::Up => own - distance,
                Shuffle::Down => own + distance,
                Shuffle::Butterfly => own ^ distance,
                Shuffle::Index => own & segment | distance & !segment,
            };
            let is_valid =
                if mode == Shuffle::Up { other.simd_ge(bound) } else { other.simd_le(bound) };
            is_valid.select(other, own).store_slice(&mut sources[half.clone()]);
            is_valid
                .select(i32x16::splat(simd, 1), i32x16::splat(simd, 0))
                .store_slice(&mut valid[half]);
        }
        let absent =
            if lanes == u32::MAX { 0 } else { select(lanes, |it| lanes >> sources[it] & 1 == 0) };
        Self { lanes, sources, valid, absent }
    }

    /// The results, if the lanes agree in the marks of each source and none is a hazard's.
    #[inline(always)]
    pub fn carry(&self, [a, b, c]: Sources) -> Option<Carried> {
        let steering =
            (b.marks.common(self.lanes)? | c.marks.common(self.lanes)?) & !Mark::Product.flag();
        let flags = a.marks.common(self.lanes)? & !Mark::Product.flag() | steering;
        if self.absent != 0 || flags & HAZARDS != 0 {
            return None;
        }
        let bits = per_lane(|lane| u64::from(a.lanes[self.sources[lane] as usize % LANES] as u32));
        Some([(bits, flags), (per_lane(|lane| (self.valid[lane] as u32).into()), steering)])
    }

    /// The same for any shuffle, with uninitialised bits and the origins of hazards.
    pub fn carry_by_lane(&self, operands: Sources, results: &mut Results) {
        let present =
            [0, 1, 2].map(|slot| operands[slot].marks.flags(self.lanes) & !Mark::Product.flag());
        for lane in each(self.lanes) {
            let [b, c] = [1, 2].map(|slot| operands[slot].get(lane, present[slot]));
            let value = match self.absent >> lane & 1 {
                1 => Datum { unknown: u64::MAX, ..Datum::default() },
                _ => operands[0].get(self.sources[lane] as usize, present[0]),
            };
            let is_valid = Datum::plain(self.valid[lane] as u64);
            results[lane] = [value.truncated(u32::MAX.into()), is_valid];
            for result in &mut results[lane] {
                result.depend_on(b.truncated(31));
                result.depend_on(c.truncated(0x1f1f));
            }
        }
    }
}
