//! Holds results against each other in one output.

use archsweep_compare::likeness;
use archsweep_model::{Basis, Buffer, Difference, Digest};

use crate::trials::{CaseTrials, Observation};

/// Holds two runs against each other: of a kernel in one output, or of a program.
pub(super) trait Comparer<'a> {
    fn trials(&self) -> &'a CaseTrials<'a>;

    /// Whether they agree. `None` unless both are steady.
    fn compare(&self, a: &Observation, b: &Observation) -> Option<bool>;

    /// How `a` compares with `b`, for the table of experiments.
    fn tell(&self, a: &Observation, b: &Observation) -> String;
}

#[derive(Clone)]
pub(super) struct OutputComparer<'a> {
    pub trials: &'a CaseTrials<'a>,
    pub index: usize,
    pub name: String,
    pub buffer: Buffer,
    /// Whether the output's tolerance is set aside.
    is_strict: bool,
}

impl<'a> OutputComparer<'a> {
    pub fn new(trials: &'a CaseTrials<'a>, name: &str) -> Option<Self> {
        let mut outputs = trials.case.output_buffers().into_iter().enumerate();
        let (index, (name, buffer)) = outputs.find(|(_, output)| output.0 == name)?;
        Some(Self { trials, index, name, buffer, is_strict: false })
    }

    pub fn strict(&self) -> Self {
        Self { is_strict: true, ..self.clone() }
    }

    pub fn arrays<'s>(&self, seen: &'s Observation) -> &'s [Digest] {
        seen.outcome.outputs.get(self.index).map_or(&[], |output| &output.digests)
    }

    pub fn first(&self, seen: &Observation) -> Option<Digest> {
        self.arrays(seen).first().copied()
    }

    pub fn distance(&self, a: Digest, b: Digest) -> Option<Difference> {
        likeness::distance(self.trials.arrays, (&self.name, self.buffer), (a, b), Basis::FirstGroup)
    }

    pub fn gap(&self, a: &Observation, b: &Observation) -> Option<Difference> {
        self.distance(self.first(a)?, self.first(b)?)
    }

    /// `None` if that cannot be read.
    pub fn are_equal(&self, a: Digest, b: Digest) -> Option<bool> {
        if a == b {
            return Some(true);
        }
        let gap = self.distance(a, b)?;
        Some(0 == if self.is_strict { gap.differing } else { gap.beyond_tolerance })
    }

    pub fn varies(&self, seen: &Observation) -> bool {
        let arrays = self.arrays(seen);
        arrays.iter().any(|&array| self.are_equal(array, arrays[0]) == Some(false))
    }

    /// Its array, if all repeats agree on one.
    pub fn value(&self, seen: &Observation) -> Option<Digest> {
        self.first(seen).filter(|_| !self.varies(seen))
    }

    pub fn agree(&self, a: &Observation, b: &Observation) -> bool {
        self.compare(a, b) == Some(true)
    }

    /// Not the opposite of `agree`: a result with no steady array does neither.
    pub fn differ(&self, a: &Observation, b: &Observation) -> bool {
        self.compare(a, b) == Some(false)
    }

    /// Whether they differ in the last bits of floats, at most.
    pub fn are_close(&self, a: &Observation, b: &Observation) -> bool {
        let arrays = self.first(a).zip(self.first(b));
        arrays.is_some_and(|it| {
            it.0 == it.1 || likeness::is_close(self.trials.arrays, self.buffer, it)
        })
    }

    /// Visits the index of each element that sets two arrays apart. False if they cannot be read.
    pub fn each_difference(&self, arrays: (Digest, Digest), visit: impl FnMut(u64)) -> bool {
        let output = self.buffer.output.filter(|_| !self.is_strict);
        likeness::each_difference(
            self.trials.arrays,
            Buffer { output, ..self.buffer },
            arrays,
            visit,
        )
    }

    pub fn expected(&self) -> Option<Digest> {
        self.buffer.output?.expected
    }

    pub fn is_as_expected(&self, seen: &Observation) -> bool {
        let output = (&*self.name, self.buffer);
        let arrays = self.value(seen).zip(self.expected());
        let gap = arrays
            .and_then(|it| likeness::distance(self.trials.arrays, output, it, Basis::Expected));
        gap.is_some_and(|gap| gap.beyond_tolerance == 0)
    }
}

impl<'a> Comparer<'a> for OutputComparer<'a> {
    fn trials(&self) -> &'a CaseTrials<'a> {
        self.trials
    }

    fn compare(&self, a: &Observation, b: &Observation) -> Option<bool> {
        self.are_equal(self.value(a)?, self.value(b)?)
    }

    fn tell(&self, a: &Observation, b: &Observation) -> String {
        let name = &self.name;
        if let Some(empty) = [a, b].into_iter().find(|it| self.arrays(it).is_empty()) {
            return empty.trouble();
        }
        if self.varies(a) || self.varies(b) {
            return format!("`{name}` varies between repeats");
        }
        match self.gap(a, b) {
            None => format!("`{name}` cannot be read"),
            Some(gap) if gap.differing == 0 => format!("the same `{name}`"),
            Some(_) if self.agree(a, b) => format!("`{name}` is within tolerance"),
            Some(Difference { differing, elements, max_ulp, .. }) => {
                let is_in_ulps = self.buffer.element.is_float() && self.are_close(a, b);
                let size =
                    if is_in_ulps { format!(", by up to {max_ulp} ULP") } else { String::new() };
                format!("`{name}` differs in {differing} of {elements} elements{size}")
            }
        }
    }
}
