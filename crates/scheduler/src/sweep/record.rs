//! A sweep to and from its stored forms: the journal's entries, and the results that get sealed.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use archsweep_model::{
    BuildId, BuildOutcome, CellId, CellResult, Check, Device, Outcome, Results, Status,
};

use super::{Build, Sweep};
use crate::graph::Outbox;

/// What the journal holds of a planned run.
#[derive(Default)]
pub struct Recorded {
    pub devices: Vec<Device>,
    pub builds: HashMap<BuildId, BuildOutcome>,
    pub cells: BTreeMap<CellId, CellResult>,
    /// By one of the cells that share each.
    pub checks: BTreeMap<CellId, Arc<Check>>,
    pub has_experiments: bool,
}

impl Sweep {
    /// Brings a new sweep to where the journal left off, and queues what is still to do.
    pub fn restore(&mut self, mut recorded: Recorded, out: &mut Outbox) -> Result<(), String> {
        for device in recorded.devices {
            self.planner.add_device(&device).map_err(|error| error.to_string())?;
            self.list_device(device);
        }
        for build in 0..self.plan().builds.len() as BuildId {
            match recorded.builds.remove(&build) {
                Some(outcome) => {
                    let spec = Arc::new(self.plan().build_spec(&self.suite, build));
                    outcome.result.iter().for_each(|it| out.graph(self.key).restore(&spec, it));
                    self.builds.push(Build { spec, place: None, done: None });
                    self.finish_build(build, outcome);
                }
                None => self.start_build(build, out),
            }
        }
        if let Some(build) = recorded.builds.keys().min() {
            return Err(format!("build {build} is not in its plan"));
        }

        self.open_new_cells();
        self.checks.is_closed = recorded.has_experiments;
        for (cell, check) in recorded.checks {
            let misfit = || format!("the check of cell {cell} does not fit its plan");
            self.restore_check(cell, check).ok_or_else(misfit)?;
        }
        for (cell, mut result) in recorded.cells {
            let is_open = self.cells.get(cell as usize).is_some_and(Option::is_none);
            if !is_open || result.device.is_some_and(|it| it as usize >= self.devices.len()) {
                return Err(format!("the result of cell {cell} does not fit its plan"));
            }
            if result.device.is_some()
                && let Some((likeness, pool)) = self.likeness(cell, out)
            {
                self.twins.leaders(pool).insert(likeness, cell);
            }
            self.check(cell, out);
            self.sharing.outcome(&mut result.outcome);
            self.settle(cell, result);
        }
        for cell in 0..self.cells.len() {
            if self.cells[cell].is_none() {
                self.advance(cell as CellId, out);
            }
        }
        Ok(())
    }

    /// Every planned cell gets a status: those without one are `not_run` for this reason.
    pub fn into_results(mut self, reason: &str) -> Results {
        let not_run = self.result(None, Outcome::without_output(Status::NotRun, reason));
        // First, to make room for what follows.
        drop((self.twins, self.sharing, self.settled));
        let plan = self.planner.into_plan();
        let outcome = |build: Build| Some(build.done?.0);
        let mut builds: Vec<_> = self.builds.into_iter().map(outcome).collect();
        builds.resize(plan.builds.len(), None);

        let or_not_run = |cell: Option<CellResult>| cell.unwrap_or_else(|| not_run.clone());
        let mut cells: Vec<_> = self.cells.into_iter().map(or_not_run).collect();
        cells.resize(plan.cells.len(), not_run);
        self.checks.attach(&mut cells, reason);

        let suite = Arc::unwrap_or_clone(self.suite);
        Results { suite, plan, devices: self.devices, builds, cells }
    }
}
