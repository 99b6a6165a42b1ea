//! The experiments of one run, a round at a time: turns trials into tasks, and reports into results.
//!
//! Every trial runs, even if its like has. Builds are shared, and are not journalled: after a
//! restart the builders' caches answer them.

#[cfg(test)]
mod audit;
mod place;

use std::{
    collections::{BTreeMap, HashMap},
    mem,
    sync::Arc,
};

use archsweep_model::{
    arguments,
    build::{BuildFailure, BuildSpec},
    execute::{Execution, Outcome, Status},
    experiment::{
        TrialResources, TrialResult, {self},
    },
    fleet::{Device, DeviceKind},
    program_run::ProgramExecution,
    suite::Suite,
};
use archsweep_proto::messages::CPU;

use crate::{
    Ending, Entry, Job, Proposal, Report, RunKey,
    dispatch::{Need, Task},
    fit,
    review::ROUNDS,
    sweep::{Answer, Outbox, Purpose},
};

const SPENT: &str = "the run's GPU time for experiments is spent; --explain-budget sets it";

/// What the journal holds of a run's experiments.
#[derive(Default)]
pub struct Recorded {
    pub resources: Option<TrialResources>,
    /// By the number of each round's first trial.
    pub rounds: BTreeMap<u32, Vec<Proposal>>,
    pub endings: HashMap<u32, Ending>,
}

pub struct Inquiry {
    key: RunKey,
    id: Arc<str>,
    suite: Arc<Suite>,
    /// Fixed, so that the planner of experiments sees the same fleet in every round.
    resources: TrialResources,
    rounds: u32,
    spent_us: u64,
    /// How many trials the earlier rounds had.
    first: u32,
    ended: u64,
    round: Vec<(Proposal, Option<Ending>)>,
    /// The trials that wait for each build, by the first of them.
    waiting: HashMap<u32, Vec<u32>>,
}

impl Inquiry {
    pub fn new(key: RunKey, id: Arc<str>, suite: Arc<Suite>, resources: TrialResources) -> Self {
        let (round, waiting) = Default::default();
        Self {
            key,
            id,
            suite,
            resources,
            rounds: 0,
            spent_us: 0,
            first: 0,
            ended: 0,
            round,
            waiting,
        }
    }

    /// How many trials were asked for, and how many have ended.
    pub fn counts(&self) -> (u64, u64) {
        (u64::from(self.first) + self.round.len() as u64, self.ended)
    }

    /// What the next round can use.
    pub fn resources(&self) -> TrialResources {
        let budget_us = if self.rounds < ROUNDS { self.resources.budget_us } else { 0 };
        TrialResources { budget_us, ..self.resources.clone() }
    }

    pub fn begin_round(&mut self, proposals: Vec<Proposal>, out: &mut Outbox) {
        let (run, first) = (self.id.clone(), self.first);
        if self.rounds == 0 {
            out.entries
                .push(Entry::Equipped { run: run.clone(), resources: self.resources.clone() });
        }
        out.entries.push(Entry::Proposed { run, first, proposals: proposals.clone() });
        self.rounds += 1;
        self.round = proposals.into_iter().map(|proposal| (proposal, None)).collect();
        self.start(out);
    }

    /// Queues what the journal's last round has still to do. Returns the earlier rounds' results.
    pub fn restore(
        &mut self,
        mut recorded: Recorded,
        out: &mut Outbox,
    ) -> Result<Vec<TrialResult>, String> {
        let mut earlier = Vec::new();
        for (first, proposals) in recorded.rounds {
            earlier.extend(self.end_round("its result is not in the journal"));
            let cases = self.suite.cases.len();
            if first != self.first || proposals.iter().any(|it| it.trial.case as usize >= cases) {
                return Err(format!("experiment {first} does not fit the run"));
            }
            self.rounds += 1;
            self.round = proposals.into_iter().map(|proposal| (proposal, None)).collect();
            for at in 0..self.round.len() as u32 {
                if let Some(ending) = recorded.endings.remove(&(first + at)) {
                    self.settle(at, ending);
                }
            }
        }
        self.start(out);
        Ok(earlier)
    }

    /// The round's results, in which a trial that has not ended is `not_run` for this reason.
    pub fn end_round(&mut self, reason: &str) -> Vec<TrialResult> {
        self.first += self.round.len() as u32;
        self.ended = self.first.into();
        self.waiting.clear();
        let result = |(Proposal { trial, artifact }, ending): (_, Option<Ending>)| {
            ending.unwrap_or_else(|| Ending { artifact, ..bare(not_run(reason)) }).of(trial)
        };
        mem::take(&mut self.round).into_iter().map(result).collect()
    }

    pub fn job(&self, purpose: Purpose, device: Option<&Device>) -> Option<Job> {
        match purpose {
            Purpose::TrialBuild(at) => Some(Job::Build {
                run: self.id.clone(),
                spec: self.proposal(at).trial.build.clone(),
            }),
            Purpose::Trial(at) if let Some(execution) = self.program_execution(at) => {
                Some(Job::Run { device: device?.uuid.clone(), execution: execution.into() })
            }
            Purpose::Trial(at) => Some(match self.execution(at) {
                Some(execution) => {
                    Job::Execute { device: device.map_or(CPU, |it| &it.uuid).to_owned(), execution }
                }
                None => Job::List(self.proposal(at).artifact.clone()?),
            }),
            Purpose::Build(_)
            | Purpose::Ahead(_)
            | Purpose::Cell(_)
            | Purpose::Check(_)
            | Purpose::Lines(_) => None,
        }
    }

    /// Records a report, or says why it cannot be believed.
    pub fn accept(&mut self, answer: Answer, out: &mut Outbox) -> Result<(), String> {
        let Answer { purpose, device, report } = answer;
        match (purpose, report) {
            (Purpose::TrialBuild(first), Report::Built(outcome)) => {
                fit::build(&outcome, &self.proposal(first).trial.build)?;
                for at in self.waiting.remove(&first).unwrap_or_default() {
                    match &outcome.result {
                        Ok(artifact) => {
                            self.round[at as usize].0.artifact = Some(artifact.clone());
                            self.launch(at, out);
                        }
                        Err(BuildFailure { status, message, .. }) => {
                            self.finish(at, bare(Outcome::without_output(*status, &**message)), out)
                        }
                    }
                }
            }
            (Purpose::Trial(at), Report::Ran(mut outcome, sizes)) => {
                if let Some(execution) = self.program_execution(at) {
                    // A sanitizer's run has hazards in place of outputs.
                    if execution.sanitizer.is_none() || !outcome.outputs.is_empty() {
                        fit::program(&outcome, &sizes, &execution.invocation)?;
                    }
                } else {
                    let Execution { launch, repeats, .. } =
                        self.execution(at).ok_or(fit::OTHER_KIND)?;
                    fit::execution(&outcome, &sizes, &launch, repeats)?;
                    if outcome.status == Status::Timeout {
                        // A worker that was killed could not say how long it held the device.
                        outcome.device_us =
                            outcome.device_us.max(launch.timeout_ms.saturating_mul(1000));
                    }
                }
                let had_time = !self.is_spent();
                self.finish(at, Ending { device: device.cloned(), ..bare(outcome) }, out);
                if had_time && self.is_spent() {
                    for task in out.dispatcher.withdraw_from_gpus(self.key) {
                        self.give_up(task.purpose, SPENT, out);
                    }
                }
            }
            (Purpose::Trial(at), Report::Listed(listing)) if self.execution(at).is_none() => {
                let ending = match listing {
                    Ok(digest) => Ending { listing: Some(digest), ..bare(Outcome::ok(Vec::new())) },
                    Err(reason) => bare(not_run(&reason)),
                };
                self.finish(at, ending, out);
            }
            _ => return Err(fit::OTHER_KIND.to_owned()),
        }
        Ok(())
    }

    /// Ends as `not_run` all the trials that depend on a task.
    pub fn give_up(&mut self, purpose: Purpose, reason: &str, out: &mut Outbox) {
        let trials = match purpose {
            Purpose::TrialBuild(first) => self.waiting.remove(&first).unwrap_or_default(),
            Purpose::Trial(at) => vec![at],
            Purpose::Build(_)
            | Purpose::Ahead(_)
            | Purpose::Cell(_)
            | Purpose::Check(_)
            | Purpose::Lines(_) => Vec::new(),
        };
        trials.into_iter().for_each(|at| self.finish(at, bare(not_run(reason)), out));
    }

    fn proposal(&self, at: u32) -> &Proposal {
        &self.round[at as usize].0
    }

    fn is_spent(&self) -> bool {
        self.spent_us >= self.resources.budget_us
    }

    /// `None` unless the trial is built and is to be executed.
    fn execution(&self, at: u32) -> Option<Execution> {
        let Proposal { trial, artifact } = self.proposal(at);
        let experiment::TrialStep::Execute { launch, repeats, mode, .. } = &trial.task else {
            return None;
        };
        let kernel = self.suite.cases[trial.case as usize].kernel()?;
        let launch = launch.as_ref().unwrap_or(&kernel.launch);
        let (artifact, launch) = (artifact.clone()?, launch.clone());
        Some(Execution { artifact, launch, repeats: *repeats, mode: *mode })
    }

    /// The same for a program.
    fn program_execution(&self, at: u32) -> Option<ProgramExecution> {
        let Proposal { trial, artifact } = self.proposal(at);
        let experiment::TrialStep::Execute { repeats, mode, .. } = &trial.task else { return None };
        Some(ProgramExecution {
            invocation: self.suite.cases[trial.case as usize].program()?.invocation.clone(),
            build: trial.build.clone(),
            artifact: artifact.clone()?,
            repeats: *repeats,
            sanitizer: mode.sanitizer,
        })
    }

    /// What the trial needs after its build, or why it cannot run.
    fn need(&self, at: u32) -> Result<Option<Need>, String> {
        match place::of_task(&self.proposal(at).trial, &self.resources)? {
            Some(need) if need.is_gpu() && self.is_spent() => Err(SPENT.to_owned()),
            need => Ok(need),
        }
    }

    fn start(&mut self, out: &mut Outbox) {
        let mut builds = HashMap::<BuildSpec, u32>::new();
        for at in 0..self.round.len() as u32 {
            let (Proposal { trial, artifact }, None) = &self.round[at as usize] else { continue };
            if artifact.is_some() {
                self.launch(at, out);
                continue;
            }
            match self.need(at).and_then(|_| place::of_build(trial, &self.resources)) {
                Ok(need) => {
                    let first = *builds.entry(trial.build.clone()).or_insert(at);
                    self.waiting.entry(first).or_default().push(at);
                    if first == at {
                        self.enqueue(Purpose::TrialBuild(at), need, out);
                    }
                }
                Err(reason) => self.finish(at, bare(not_run(&reason)), out),
            }
        }
    }

    /// Takes a trial whose artifact is ready as far as it can go without an agent.
    fn launch(&mut self, at: u32, out: &mut Outbox) {
        let mistake =
            self.execution(at).and_then(|it| arguments::check(&it.launch, &it.artifact).err());
        let outcome = match (self.need(at), mistake) {
            (Err(reason), _) => not_run(&reason),
            (_, Some(mistake)) => Outcome::without_output(Status::LaunchFailed, mistake),
            (Ok(None), None) => Outcome::ok(Vec::new()),
            (Ok(Some(need)), None) => return self.enqueue(Purpose::Trial(at), need, out),
        };
        self.finish(at, bare(outcome), out);
    }

    fn enqueue(&self, purpose: Purpose, need: Need, out: &mut Outbox) {
        let pool = out.dispatcher.pool_within(need, self.suite.scope());
        out.dispatcher.enqueue(Task { run: self.key, purpose, pool, failed_attempts: 0 });
    }

    fn finish(&mut self, at: u32, ending: Ending, out: &mut Outbox) {
        let ending = Ending { artifact: self.proposal(at).artifact.clone(), ..ending };
        let (run, trial) = (self.id.clone(), self.first + at);
        out.entries.push(Entry::Tried { run, trial, ending: ending.clone() });
        self.settle(at, ending);
    }

    fn settle(&mut self, at: u32, ending: Ending) {
        if ending.device.as_ref().is_some_and(|device| device.class.kind == DeviceKind::Gpu) {
            self.spent_us = self.spent_us.saturating_add(ending.outcome.device_us);
        }
        self.round[at as usize].1 = Some(ending);
        self.ended += 1;
    }
}

fn not_run(reason: &str) -> Outcome {
    Outcome::without_output(Status::NotRun, reason)
}

fn bare(outcome: Outcome) -> Ending {
    Ending { artifact: None, outcome, listing: None, device: None }
}
