//! A run's growing graph of tasks: its builds, and the cells, checks and trials that follow each.
//!
//! Whoever needs a build asks for it by its spec, so equal builds are made once.

use std::{collections::HashMap, mem, sync::Arc};

use archsweep_model::{Artifact, BuildOutcome, BuildSpec};

use crate::{
    dispatch::{Dispatcher, Need, PoolId, Task},
    entry::Entry,
    task::{Purpose, RunKey},
};

/// Where runs put new tasks and journal entries.
#[derive(Default)]
pub struct Outbox {
    pub dispatcher: Dispatcher,
    pub graphs: HashMap<RunKey, Graph>,
    pub entries: Vec<Entry>,
}

#[derive(Default)]
pub struct Graph {
    pub builds: Vec<Build>,
    /// Of the builds that are under way, or whose outcome another try would only repeat.
    places: HashMap<Arc<BuildSpec>, u32>,
}

pub struct Build {
    pub spec: Arc<BuildSpec>,
    pub outcome: Option<BuildOutcome>,
    pub waiting: Vec<Purpose>,
}

impl Outbox {
    pub fn graph(&mut self, run: RunKey) -> &mut Graph {
        self.graphs.entry(run).or_default()
    }

    /// The place of this build in the run's graph. A new one is queued.
    pub fn build(&mut self, run: RunKey, spec: BuildSpec) -> u32 {
        if let Some(&place) = self.graph(run).places.get(&spec) {
            return place;
        }
        let pool = self.dispatcher.pool(Need::of_build(&spec));
        let place = self.graph(run).add(spec);
        self.queue(run, Purpose::Build(place), pool);
        place
    }

    pub fn queue(&mut self, run: RunKey, purpose: Purpose, pool: PoolId) {
        self.dispatcher.enqueue(Task { run, purpose, pool, failed_attempts: 0 });
    }
}

impl Graph {
    /// The build's outcome. If it has none yet, the task waits for it.
    pub fn after(&mut self, place: u32, purpose: Purpose) -> Option<BuildOutcome> {
        let build = &mut self.builds[place as usize];
        build.waiting.extend(build.outcome.is_none().then_some(purpose));
        build.outcome.clone()
    }

    /// Returns the tasks that waited for the build.
    pub fn finish(&mut self, place: u32, outcome: BuildOutcome) -> Vec<Purpose> {
        let build = &mut self.builds[place as usize];
        if outcome.result.as_ref().is_err_and(|it| !it.repeatable) {
            self.places.remove(&build.spec);
        }
        build.outcome = Some(outcome);
        mem::take(&mut build.waiting)
    }

    /// Takes a build from the journal, so that later trials test the very same code.
    pub fn restore(&mut self, spec: &BuildSpec, artifact: &Artifact) {
        if !self.places.contains_key(spec) {
            let place = self.add(spec.clone());
            self.finish(place, BuildOutcome { result: Ok(artifact.clone()), cached: true });
        }
    }

    pub fn artifact(&self, spec: &BuildSpec) -> Option<Artifact> {
        self.builds[*self.places.get(spec)? as usize].outcome.clone()?.result.ok()
    }

    fn add(&mut self, spec: BuildSpec) -> u32 {
        let (spec, place) = (Arc::new(spec), self.builds.len() as u32);
        self.places.insert(spec.clone(), place);
        self.builds.push(Build { spec, outcome: None, waiting: Vec::new() });
        place
    }
}
