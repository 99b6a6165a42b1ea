//! Keeps one copy of what many cells have in common, since a run may have millions.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use crate::{KernelRun, Outcome, Outputs, Position, Ran, Resources};

#[derive(Debug, Clone, Default)]
pub struct Sharing {
    positions: HashSet<Arc<Position>>,
    outputs: HashSet<Outputs>,
    /// The last with these resources and so many checked instructions. Little else sets the runs
    /// of sound kernels apart.
    runs: HashMap<(Option<Resources>, Option<u64>), Arc<KernelRun>>,
}

impl Sharing {
    pub fn position(&mut self, position: &Position) -> Arc<Position> {
        self.positions.get(position).cloned().unwrap_or_else(|| {
            let copy = Arc::new(position.clone());
            self.positions.insert(copy.clone());
            copy
        })
    }

    /// What is new is copied, since it has spare capacity from decoding, and lies among
    /// allocations that are soon freed.
    pub fn outcome(&mut self, outcome: &mut Outcome) {
        outcome.outputs = self.outputs.get(&outcome.outputs).cloned().unwrap_or_else(|| {
            let copy = Outputs::from(outcome.outputs.to_vec());
            self.outputs.insert(copy.clone());
            copy
        });
        if let Ran::Kernel(run, _) = &mut outcome.ran {
            *run = self.run(run);
        }
    }

    pub fn run(&mut self, run: &KernelRun) -> Arc<KernelRun> {
        let key = (run.resources, run.check.as_ref().map(|it| it.instructions));
        let known = self.runs.entry(key).or_default();
        if **known != *run {
            *known = Arc::new(run.clone());
        }
        known.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CellResult, Digest, Openness, OutputResult, PlannedCell};

    #[test]
    fn a_cell_holds_little_of_its_own() {
        let sizes = (size_of::<PlannedCell>(), size_of::<Option<CellResult>>());
        assert!(sizes.0 <= 40 && sizes.1 <= 128, "{sizes:?}");
    }

    #[test]
    fn outcomes_keep_their_values_and_share_only_what_is_equal() {
        let outcome = |(array, time_ns, open): (u8, u64, Option<Vec<Openness>>)| {
            let digests = vec![Digest([array; 32])];
            let mut outcome = Outcome::ok(vec![OutputResult { digests, unwritten: None }]);
            outcome.kernel_mut().open = open;
            outcome.usage_mut().time_ns = Some(time_ns);
            outcome
        };
        let given = [(1, 5, None), (1, 6, None), (2, 7, Some(Vec::new()))].map(outcome);
        let (mut shared, mut sharing) = (given.clone(), Sharing::default());
        shared.iter_mut().for_each(|it| sharing.outcome(it));
        assert_eq!(shared, given);
        let [a, b, _] = &mut shared;
        assert!(a.outputs.as_ptr() == b.outputs.as_ptr() && std::ptr::eq(a.kernel(), b.kernel()));

        a.outputs.clear();
        a.kernel_mut().open = Some(Vec::new());
        assert_eq!(*b, given[1]);
    }
}
