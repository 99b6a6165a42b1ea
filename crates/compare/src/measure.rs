//! How far the arrays of one output lie apart.

use archsweep_model::{Arrays, Basis, Buffer, Difference, Digest, Sample, Spread};

use crate::{
    lockstep::{Lockstep, Unreadable},
    number::{Key, Range, Scale},
};

/// One output of a case.
pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub buffer: Buffer,
    pub expected: Option<Digest>,
    pub scale: Scale,
    pub arrays: &'a dyn Arrays,
}

impl<'a> Subject<'a> {
    pub fn new(name: &'a str, buffer: Buffer, arrays: &'a dyn Arrays) -> Self {
        let output = buffer.output.unwrap_or_default();
        let scale = Scale::new(buffer.element, output.tolerance);
        Self { name, buffer, expected: output.expected, scale, arrays }
    }

    /// For each set of distinct arrays, whether any two lie outside the tolerance. The cost is that of
    /// the sets' sizes, not of their pairs.
    pub fn disagree<S: AsRef<[Digest]>>(&self, sets: &[S]) -> Result<Vec<bool>, Unreadable> {
        let several = |set: &'_ S| set.as_ref().len() > 1;
        if self.scale.is_bit_for_bit() {
            return Ok(sets.iter().map(several).collect());
        }
        let mut lockstep = Lockstep::default();
        let mut undecided: Vec<(usize, Vec<usize>)> = (sets.iter().enumerate())
            .filter(|(_, set)| several(set))
            .map(|(index, set)| (index, lockstep.add_all(set.as_ref())))
            .collect();
        let mut answers = vec![false; sets.len()];
        let scale = &self.scale;
        lockstep.scan(self.arrays, &self.buffer, |window| {
            if undecided.is_empty() || window.is_uniform() {
                return;
            }
            let mut ranges = vec![Range::EMPTY; window.len];
            for array in window.arrays {
                for (index, range) in ranges.iter_mut().enumerate() {
                    *range = range.with(scale.key_at(array, index));
                }
            }
            let suspects: Vec<_> =
                (0..window.len).filter(|&index| !ranges[index].is_within(scale)).collect();
            undecided.retain(|(set, members)| {
                let range = |&index: &usize| Range::at(scale, window.arrays, members, index);
                answers[*set] = suspects.iter().map(range).any(|range| !range.is_within(scale));
                !answers[*set]
            });
        })?;
        Ok(answers)
    }

    /// Measures the first array of each pair from the second. `shown` is an element to take as the
    /// sample wherever it differs.
    pub fn measure(
        &self,
        pairs: &[(Digest, Digest)],
        basis: Basis,
        shown: Option<u64>,
    ) -> Result<Vec<Difference>, Unreadable> {
        let mut differences: Vec<_> = pairs.iter().map(|&pair| self.blank(pair, basis)).collect();
        let mut lockstep = Lockstep::default();
        let mut unequal: Vec<_> = (differences.iter_mut())
            .filter(|it| it.digest != it.basis_digest)
            .map(|it| (lockstep.add(it.digest), lockstep.add(it.basis_digest), it))
            .collect();
        lockstep.scan(self.arrays, &self.buffer, |window| {
            for (ours, theirs, difference) in &mut unequal {
                let (ours, theirs) = (&window.arrays[*ours], &window.arrays[*theirs]);
                if ours == theirs {
                    continue;
                }
                for (offset, index) in (0..window.len).zip(window.first..) {
                    let (a, b) = (self.scale.bits(ours, offset), self.scale.bits(theirs, offset));
                    if a != b {
                        let keys = (self.scale.key(a), self.scale.key(b));
                        self.count(difference, index, keys, shown == Some(index));
                    }
                }
            }
        })?;
        Ok(differences)
    }

    fn blank(&self, (digest, basis_digest): (Digest, Digest), basis: Basis) -> Difference {
        Difference {
            output: self.name.to_owned(),
            element: self.buffer.element,
            digest,
            basis,
            basis_digest,
            elements: self.buffer.count,
            differing: 0,
            beyond_tolerance: 0,
            first: None,
            max_ulp: 0,
            max_abs: 0.0,
            max_rel: 0.0,
            nan: 0,
            infinity: 0,
            signed_zero: 0,
            nan_payload: 0,
            spread: None,
        }
    }

    /// Adds one element whose bits differ.
    fn count(&self, difference: &mut Difference, index: u64, (a, b): (Key, Key), is_shown: bool) {
        if a == b {
            difference.nan_payload += 1;
            return;
        }
        let scale = &self.scale;
        let from_expected = difference.basis == Basis::Expected;
        let beyond = !scale.within(a, b, from_expected);
        if difference.differing == 0 || (beyond && (is_shown || difference.beyond_tolerance == 0)) {
            difference.first =
                Some(Sample { index, value: scale.show(a), basis_value: scale.show(b) });
        }
        difference.differing += 1;
        difference.beyond_tolerance += u64::from(beyond);
        let ulp = (scale.is_finite(a) && scale.is_finite(b)).then(|| scale.ulp(a, b));
        let elements = difference.elements;
        difference.spread.get_or_insert_with(|| Spread::new(elements, index)).add(index, ulp);
        if scale.is_nan(a) || scale.is_nan(b) {
            difference.nan += 1;
        } else if !scale.is_finite(a) || !scale.is_finite(b) {
            difference.infinity += 1;
        } else if scale.ulp(a, b) == 0 {
            difference.signed_zero += 1;
        } else {
            difference.max_ulp = difference.max_ulp.max(scale.ulp(a, b));
            difference.max_abs = difference.max_abs.max(scale.abs(a, b));
            // Nothing is relative to an expected zero.
            let rel = Some(scale.rel(a, b, from_expected)).filter(|rel| rel.is_finite());
            difference.max_rel = difference.max_rel.max(rel.unwrap_or(0.0));
        }
    }
}
