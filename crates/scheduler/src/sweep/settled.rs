//! The cases whose cells are all in, so that their experiments need not wait for the others.

use std::collections::{HashSet, VecDeque};

use archsweep_model::{CellId, CellResult, Plan, Results, Status, Suite};

use super::Sweep;

#[derive(Default)]
pub struct Settled {
    /// By case: its cells, and how many of them are open.
    cases: Vec<(Vec<CellId>, u32)>,
    /// Those that `Sweep::take_settled` has yet to see.
    new: VecDeque<usize>,
}

impl Settled {
    pub fn open(&mut self, plan: &Plan, cell: CellId) {
        let case = plan.cells[cell as usize].case as usize;
        self.cases.resize(self.cases.len().max(case + 1), <_>::default());
        self.cases[case].0.push(cell);
        self.cases[case].1 += 1;
    }

    pub fn close(&mut self, plan: &Plan, cell: CellId) {
        let case = plan.cells[cell as usize].case as usize;
        self.cases[case].1 -= 1;
        self.new.extend((self.cases[case].1 == 0).then_some(case));
    }
}

impl Sweep {
    /// The results of the newly settled cases whose cells are not all alike and ok, if there is one.
    pub fn take_settled(&mut self) -> Option<Results> {
        let (mut planned, mut cells, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        while let Some(&case) = self.settled.new.front() {
            let (own, open) = &self.settled.cases[case];
            let results = || own.iter().flat_map(|&it| &self.cells[it as usize]);
            let mut ran =
                results().map(|it| &it.outcome).filter(|it| it.status != Status::Unsupported);
            let first = ran.clone().next().map(|it| &it.outputs);
            let differs = ran.any(|it| it.status.is_failure() || Some(&it.outputs) != first);
            // A program's replays make up its verdict, so they wait for the journal.
            if *open == 0
                && differs
                && self.suite.cases[case].kernel_checks().is_none()
                && seen.insert(case)
            {
                let checks = Option::<Vec<_>>::from_iter(own.iter().map(|&it| self.checks.of(it)));
                let Some(checks) = checks else { break };
                planned.extend(own.iter().map(|&it| self.plan().cells[it as usize].clone()));
                for (mut result, check) in results().cloned().zip(checks) {
                    if check.is_some() && result.outcome.status.was_launched() {
                        result.outcome.kernel_mut().check = check;
                    }
                    cells.push(CellResult { same_as: None, ..result });
                }
            }
            self.settled.new.pop_front();
        }
        cells.first()?;
        let Plan { compilers, classes, builds, .. } = self.plan();
        let (compilers, classes, builds) = (compilers.clone(), classes.clone(), builds.clone());
        let plan = Plan { compilers, targeted: Vec::new(), classes, builds, cells: planned };
        let builds = self.builds.iter().map(|it| Some(it.done.as_ref()?.0.clone())).collect();
        let (suite, devices) = (Suite::clone(&self.suite), self.devices.clone());
        Some(Results { suite, plan, devices, builds, cells })
    }
}
