//! Whether the variation between an output's repeats accounts for where later repeats lie.

use archsweep_model::{Arrays, Basis, Buffer, Difference, Digest};

use crate::{
    lockstep::Lockstep,
    measure::Subject,
    number::{Key, Range, Scale},
};

/// A few repeats understate how far an element varies, so this many times their spread is noise.
const REACH: f64 = 10.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Noise {
    Accounts,
    /// With an element that it does not account for.
    Leaves(u64),
}

/// A distance in both measures, since elements of one output may be of any size.
#[derive(Debug, Clone, Copy, Default)]
struct Distance {
    abs: f64,
    ulp: f64,
}

impl Distance {
    fn between(scale: &Scale, a: Key, b: Key) -> Self {
        let abs = scale.abs(a, b);
        Self { abs, ulp: if abs.is_finite() { scale.ulp(a, b) as f64 } else { abs } }
    }

    fn widen(&mut self, other: Self) {
        (self.abs, self.ulp) = (self.abs.max(other.abs), self.ulp.max(other.ulp));
    }

    fn reaches(self, other: Self) -> bool {
        other.abs <= REACH * self.abs && other.ulp <= REACH * self.ulp
    }
}

/// `None` if an array cannot be read.
///
/// An element that varied may move by `REACH` times its own spread, or as far as the widest noise of
/// the output reaches both in value and in ULP. One that was steady may not move, unless it can have
/// been steady by luck: others that varied must then be steady now, in like number.
pub fn judge(
    arrays: &dyn Arrays,
    buffer: Buffer,
    earlier: &[Digest],
    later: &[Digest],
) -> Option<Noise> {
    let scale = Scale::new(buffer.element, buffer.output.and_then(|it| it.tolerance));
    let mut lockstep = Lockstep::default();
    let places = [earlier, later].map(|it| lockstep.add_all(it));
    let each = |visit: &mut dyn FnMut(u64, [Range; 2])| {
        let scanned = lockstep.scan(arrays, &buffer, |window| {
            for (offset, index) in (0..window.len).zip(window.first..) {
                let range = |it: &Vec<usize>| Range::at(&scale, window.arrays, it, offset);
                visit(index, places.each_ref().map(range));
            }
        });
        scanned.ok()
    };
    let spread = |it: Range| Distance::between(&scale, it.least, it.greatest);

    let (mut widest, mut fell_quiet) = (Distance::default(), 0_u64);
    each(&mut |_, [before, now]| {
        if !before.is_within(&scale) {
            widest.widen(Some(spread(before)).filter(|it| it.abs.is_finite()).unwrap_or_default());
            fell_quiet += u64::from(now.is_within(&scale));
        }
    })?;

    let (mut far, mut first_steady) = (None, None);
    let (mut began_to_vary, mut moved) = (0_u64, 0_u64);
    each(&mut |index, [before, now]| {
        let whole = before.with(now.least).with(now.greatest);
        if whole.is_within(&scale) {
            return;
        }
        let mut gone = Distance::between(&scale, whole.least, before.least);
        gone.widen(Distance::between(&scale, whole.greatest, before.greatest));
        let was_noisy = !before.is_within(&scale);
        if !(widest.reaches(gone) || was_noisy && gone.abs <= REACH * spread(before).abs) {
            far.get_or_insert(index);
        } else if !was_noisy {
            first_steady.get_or_insert(index);
            *if now.is_within(&scale) { &mut moved } else { &mut began_to_vary } += 1;
        }
    })?;
    let is_luck = fell_quiet > 0 && began_to_vary <= 2 * fell_quiet + 2 && moved <= fell_quiet;
    Some(far.or(first_steady.filter(|_| !is_luck)).map_or(Noise::Accounts, Noise::Leaves))
}

/// How the first array differs from the second, with that element as the sample if it differs.
pub fn distance_at(
    arrays: &dyn Arrays,
    (name, buffer): (&str, Buffer),
    pair: (Digest, Digest),
    index: u64,
) -> Option<Difference> {
    Subject::new(name, buffer, arrays).measure(&[pair], Basis::Baseline, Some(index)).ok()?.pop()
}

/// Whether any two of the arrays lie outside the buffer's tolerance. `None` if one cannot be read.
pub fn any_apart(arrays: &dyn Arrays, buffer: Buffer, set: &[Digest]) -> Option<bool> {
    Subject::new("", buffer, arrays).disagree(&[set]).ok()?.pop()
}
