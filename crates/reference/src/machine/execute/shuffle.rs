//! `shfl`, on its three sources `a`, `b` and `c`.

use super::meeting::Results;
use crate::{
    alu::{LANES, Lanes},
    machine::{
        code::{Register, Shuffle},
        marks::{Datum, HAZARDS, Mark, Marks, Value},
        masks::each,
    },
    vector::{lanes_where, merge, per_lane},
};

pub(super) type Sources<'a> = [&'a Value; 3];

/// Which lane each lane reads.
pub(super) struct Route {
    lanes: u32,
    pub sources: [u32; LANES],
    /// The lanes whose source is within their segment. The others read their own value.
    valid: u32,
    /// Those that read from a lane that is not there.
    pub absent: u32,
}

pub(super) struct Carried {
    lanes: u32,
    bits: Lanes,
    marks: Marks,
    valid: u32,
    /// The marks of `b` and `c`, which the predicate gets too.
    steering: Marks,
}

impl Carried {
    #[inline(always)]
    pub fn write(&self, registers: &mut [Value], [value, predicate]: [Option<Register>; 2]) {
        if let Some(register) = value {
            registers[register as usize].write(&self.bits, &self.marks, self.lanes);
        }
        if let Some(register) = predicate {
            let mut valid = [0; LANES];
            merge(&mut valid, &[1; LANES], self.valid);
            registers[register as usize].write(&valid, &self.steering, self.lanes);
        }
    }
}

impl Route {
    #[inline(always)]
    pub fn of(mode: Shuffle, operands: Sources, lanes: u32) -> Self {
        let (b, c) = (&operands[1].lanes, &operands[2].lanes);
        let distance = per_lane(|lane| b[lane] as i32 & 31);
        let segment = per_lane(|lane| c[lane] as i32 >> 8 & 31);
        let bound = per_lane(|it| it as i32 & segment[it] | c[it] as i32 & 31 & !segment[it]);
        let other = match mode {
            Shuffle::Up => per_lane(|it| it as i32 - distance[it]),
            Shuffle::Down => per_lane(|it| it as i32 + distance[it]),
            Shuffle::Butterfly => per_lane(|it| it as i32 ^ distance[it]),
            Shuffle::Index => per_lane(|it| it as i32 & segment[it] | distance[it] & !segment[it]),
        };
        // `Up` is valid at or above its bound, and the others at or below.
        let sign = if mode == Shuffle::Up { -1 } else { 1 };
        let is_valid = |lane: usize| sign * (other[lane] - bound[lane]) <= 0;
        let valid = lanes_where(is_valid);
        let sources = per_lane(|it| if is_valid(it) { other[it] } else { it as i32 } as u32);
        let mut route = Self { lanes, sources, valid, absent: 0 };
        route.absent = route.readers(!lanes);
        route
    }

    /// The lanes that read one of these.
    #[inline(always)]
    fn readers(&self, read: u32) -> u32 {
        match read {
            0 | u32::MAX => read & self.lanes,
            _ => lanes_where(|lane| read >> self.sources[lane] & 1 == 1) & self.lanes,
        }
    }

    #[inline(always)]
    pub fn is_free_of_hazards(&self, operands: Sources) -> bool {
        self.absent == 0 && operands.iter().all(|it| it.marks.lanes_with(HAZARDS) & self.lanes == 0)
    }

    /// The results of a shuffle that is free of hazards.
    #[inline(always)]
    pub fn carry(&self, [a, b, c]: Sources) -> Carried {
        let mut steering = Marks::NONE;
        steering.add(&b.marks, self.lanes);
        steering.add(&c.marks, self.lanes);
        steering.set(Mark::Product, 0);
        let mut marks = Marks::NONE;
        marks.add(&steering, self.lanes);
        for kind in each((a.marks.flags(self.lanes) & !Mark::Product.flag()).into()) {
            marks.raise(1 << kind, 0, self.readers(a.marks.lanes_with(1 << kind)));
        }
        let bits = per_lane(|lane| u64::from(a.lanes[self.sources[lane] as usize % LANES] as u32));
        Carried { lanes: self.lanes, bits, marks, valid: self.valid, steering }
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
            let is_valid = Datum::plain((self.valid >> lane & 1).into());
            results[lane] = [value.truncated(u32::MAX.into()), is_valid];
            for result in &mut results[lane] {
                result.depend_on(b.truncated(31));
                result.depend_on(c.truncated(0x1f1f));
            }
        }
    }
}
