//! Builds for devices that have yet to come, so that no allocation waits for a compiler.
//!
//! They are outside the plan and the journal until a real device needs one.

use std::collections::HashMap;

use archsweep_model::{
    build::{BuildOutcome, BuildSpec},
    execute::Status,
    fleet::Device,
};

use super::{Need, Outbox, Purpose, Sweep};

#[derive(Default)]
pub struct Ahead {
    pub specs: Vec<BuildSpec>,
    /// `None` until it is built, and for one that no builder took.
    outcomes: HashMap<BuildSpec, Option<BuildOutcome>>,
    pub pending: usize,
}

impl Ahead {
    pub fn finish(&mut self, index: u32, outcome: Option<BuildOutcome>) {
        let was_tried =
            |it: &BuildOutcome| !matches!(&it.result, Err(it) if it.status == Status::NotRun);
        self.outcomes.insert(self.specs[index as usize].clone(), outcome.filter(was_tried));
        self.pending -= 1;
    }

    pub fn outcome(&self, spec: &BuildSpec) -> Option<BuildOutcome> {
        self.outcomes.get(spec)?.clone()
    }
}

impl Sweep {
    /// Starts the builds that such a device would add to the plan.
    pub fn build_ahead(&mut self, device: &Device, out: &mut Outbox) {
        let mut planner = self.planner.clone();
        // A matrix that is too large stops the run when the real device comes.
        let _ = planner.add_device(device);
        for build in self.builds.len()..planner.plan().builds.len() {
            let spec = planner.plan().build_spec(&self.suite, build as u32);
            if !self.ahead.outcomes.contains_key(&spec) {
                let pool = out.dispatcher.pool(Need::of_build(&spec));
                out.dispatcher
                    .enqueue(self.task(Purpose::Ahead(self.ahead.specs.len() as u32), pool));
                self.ahead.outcomes.insert(spec.clone(), None);
                self.ahead.specs.push(spec);
                self.ahead.pending += 1;
            }
        }
    }

    pub fn has_built(&self) -> bool {
        self.builds_done > 0 || self.ahead.outcomes.values().any(Option::is_some)
    }

    pub fn is_building_ahead(&self) -> bool {
        self.ahead.pending > 0
    }
}
