//! Values at which arithmetic changes its behaviour, and near those that a kernel already has.

use crate::{
    kernel::{Class, Column},
    operation::{Role, Source},
    random::Random,
};

const FLOATS: [f64; 18] = [
    0.0,
    1.0,
    2.0,
    0.5,
    1.5,
    2.5,
    3.0,
    0.1,
    255.0,
    65504.0,
    16777216.0,
    2147483648.0,
    4294967296.0,
    9223372036854775808.0,
    1e-40,
    1.1754943508222875e-38,
    3.4028234663852886e38,
    f64::INFINITY,
];

/// The integer constants of one kernel.
#[derive(Default)]
pub(crate) struct Constants(Vec<u64>);

impl Constants {
    pub fn for_source(&mut self, random: &mut Random, Source { class, role }: Source) -> u64 {
        let value = match role {
            Role::Amount => amount(random),
            Role::Table => return random.below(256).into(),
            Role::Selector if random.chance(70) => random.word() & 0x7777,
            Role::Selector => random.word() & 0xffff,
            Role::Bound if is_integer(class) && random.chance(55) => {
                let bound = random.pick(&[1, 1, 2, 34]);
                random.below(bound).into()
            }
            Role::Divisor => self.value(random, class).max(1),
            Role::Any | Role::Register | Role::Bound => self.value(random, class),
        };
        self.0.extend(is_integer(class).then_some(value));
        value
    }

    pub fn column(&self, random: &mut Random, class: Class) -> Column {
        std::array::from_fn(|_| self.value(random, class))
    }

    fn value(&self, random: &mut Random, class: Class) -> u64 {
        let half = |random: &mut Random| {
            let bits = random.word() & 0xffff;
            if Class::Half.is_nan(bits) { bits & 0xfc00 } else { bits }
        };
        match class {
            Class::Flag => random.word() & 1,
            Class::Half => half(random),
            Class::Halves => half(random) << 16 | half(random),
            Class::Single => (float(random) as f32).to_bits().into(),
            Class::Double => float(random).to_bits(),
            _ if !self.0.is_empty() && random.chance(22) => {
                let known = random.pick(&self.0);
                let near = [known, known, !known, known.wrapping_neg(), known.wrapping_add(1)];
                random.pick(&near) & class.mask()
            }
            _ => integer(random, class.bits()) & class.mask(),
        }
    }
}

fn is_integer(class: Class) -> bool {
    matches!(class, Class::Short | Class::Word | Class::Long)
}

fn amount(random: &mut Random) -> u64 {
    match random.below(20) {
        0..12 => random.below(32).into(),
        12..18 => random.pick(&[0, 1, 1, 8, 15, 16, 24, 31, 31]),
        18 => random.pick(&[32, 32, 33, 63, 64]),
        _ => (32 + random.below(32)).into(),
    }
}

fn integer(random: &mut Random, bits: u32) -> u64 {
    let (power, sign) = (1u64 << random.below(bits), 1u64 << (bits - 1));
    let small = u64::from(random.below(33));
    match random.below(20) {
        0..2 => 0,
        2 => 1,
        3..5 => u64::MAX,
        5..8 => small,
        8 => small.wrapping_neg(),
        9..11 => power,
        11 => power - 1,
        12 => power.wrapping_neg(),
        13 => random.pick(&[sign, sign, sign - 1]),
        14 => (sign - 16).wrapping_add(small),
        15 => random.pick(&[0xff, 0xffff, 0x8000, 0x7fff, 0xff00, 0xffff_0000, 0xffff_ffff]),
        16 => random.word() & 0xffff,
        17 => random.word().wrapping_mul(power),
        _ => random.word(),
    }
}

fn float(random: &mut Random) -> f64 {
    let size = match random.chance(60) {
        true => random.pick(&FLOATS),
        false => f64::from(random.below(1 << 24)) / f64::from(1u32 << random.below(28)),
    };
    if random.chance(35) { -size } else { size }
}
