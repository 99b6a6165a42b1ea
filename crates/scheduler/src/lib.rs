//! The scheduler: a state machine with events in, actions out and time as an argument.
//!
//! It does no I/O and reads no clock. Give it any number of events with [`Scheduler::handle`],
//! then call [`Scheduler::step`], which answers them all in one batch. Call that again no later
//! than [`Scheduler::next_deadline`].

mod agents;
mod dispatch;
mod entry;
mod events;
mod experiments;
mod fit;
mod fleet;
mod graph;
mod pool_visits;
mod resume;
mod review;
mod run;
mod supply;
mod suspects;
mod sweep;
mod task;
#[cfg(test)]
mod tests;
mod timers;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    mem,
    sync::Arc,
    time::Duration,
};

use archsweep_model::{Device, Offer, Suite, Time};
use archsweep_slurm::pools::Pools;
pub use entry::{Ending, Entry, Proposal};
pub use events::{Action, Event, Receipt};
pub use review::{Decision, Explainer, Next, Review};
pub use task::{AgentKey, Job, Lease, Report, RunKey};

use crate::{dispatch::Dispatcher, fleet::Fleet, graph::Outbox, run::LiveRun, timers::Timers};

#[derive(Debug, Clone, Copy)]
pub struct Policy {
    /// How long a run waits for what its suite names, and for what it lost to come back.
    pub wait_for_agents_ms: u64,
    /// An agent that says nothing for this long is lost.
    pub silence_ms: u64,
    /// How often a task may be begun.
    pub max_attempts: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Silence(AgentKey),
    Patience(RunKey),
    /// Of the devices that were set aside.
    Recall,
    /// With the time that the run was allowed.
    Timeout(RunKey, u64),
}

pub struct Scheduler {
    policy: Policy,
    now: Time,
    fleet: Fleet,
    suspects: suspects::Suspects,
    runs: BTreeMap<RunKey, LiveRun>,
    run_keys: HashMap<Arc<str>, RunKey>,
    last_run: RunKey,
    timers: Timers<Timer>,
    out: Outbox,
    /// Entries that the journal has been given, and has yet to make durable.
    unwritten: usize,
    /// Runs that changed since the last step.
    touched: BTreeSet<RunKey>,
    actions: Vec<Action>,
    pools: Option<Pools>,
    listed: Vec<Device>,
}

impl Scheduler {
    pub fn new(now: Time, policy: Policy) -> Self {
        let dispatcher = Dispatcher::new(now, policy.wait_for_agents_ms);
        Self {
            policy,
            now,
            fleet: Fleet::default(),
            suspects: <_>::default(),
            runs: BTreeMap::new(),
            run_keys: HashMap::new(),
            last_run: 0,
            timers: Timers::default(),
            out: Outbox { dispatcher, ..Outbox::default() },
            unwritten: 0,
            touched: BTreeSet::new(),
            actions: Vec::new(),
            pools: None,
            listed: Vec::new(),
        }
    }

    pub fn handle(&mut self, now: Time, event: Event) {
        self.now = self.now.max(now);
        match event {
            Event::Submitted { run, suite } => self.submit(run, suite),
            Event::Cancelled { run, reason } => {
                if let Some(&key) = self.run_keys.get(&run) {
                    self.stop(key, reason);
                }
            }
            Event::Joined { agent, identity, offer } => self.join(agent, identity, offer),
            Event::Heard { agent, reports } => self.hear(agent, reports),
            Event::Lost { agent, reason } => self.lose(agent, &reason),
            Event::Slurm(news) => self.hear_slurm(&news),
            Event::Listed(devices) => self.listed = devices,
            Event::Durable(Receipt { counts, entries }) => {
                self.unwritten -= entries;
                for (key, counts) in counts {
                    if let Some(run) = self.runs.get_mut(&key) {
                        run.durable = Some(counts);
                        self.out.dispatcher.disturbed.insert(key);
                    }
                }
            }
            Event::Proposed { run, next } => {
                if let Some(&key) = self.run_keys.get(&run)
                    && let Some(run) = self.runs.get_mut(&key)
                {
                    run.begin_round(*next, &mut self.out);
                    self.touched.insert(key);
                }
            }
            Event::Sealed { run, stored } => {
                if let Some(key) = self.run_keys.remove(&run) {
                    self.out.dispatcher.close_run(key);
                    self.runs.remove(&key);
                    self.out.graphs.remove(&key);
                    self.suspects.forget(key);
                    self.out.entries.extend(stored.then_some(Entry::Dropped { run }));
                }
            }
        }
    }

    /// What to do about the events since the last step, and about the time that has passed.
    pub fn step(&mut self, now: Time) -> Vec<Action> {
        self.now = self.now.max(now);
        self.ring_timers();

        let touched = mem::take(&mut self.touched);
        let counts = touched.iter().filter_map(|key| Some((*key, self.runs.get(key)?.counts()?)));
        let counts = counts.collect();
        let review = |key| self.runs.get_mut(key)?.review(self.now, &self.fleet, &mut self.out);
        let reviews: Vec<_> = touched.iter().filter_map(review).collect();

        for (agent, leases) in mem::take(&mut self.out.dispatcher.revoked) {
            self.actions.push(Action::Revoke { agent, leases });
        }
        self.assign();
        if !self.out.entries.is_empty() {
            let entries = mem::take(&mut self.out.entries);
            let receipt = Receipt { counts, entries: entries.len() };
            self.unwritten += entries.len();
            self.actions.push(Action::Journal { entries, receipt });
        }
        for key in mem::take(&mut self.out.dispatcher.disturbed).union(&touched) {
            let lost = self.out.dispatcher.awaited(*key);
            let progress = self.runs.get(key).and_then(|run| run.progress(lost));
            self.actions.extend(progress.map(Action::Publish));
        }
        self.actions.extend(reviews.into_iter().map(|it| Action::Review(Box::new(it))));
        mem::take(&mut self.actions)
    }

    pub fn next_deadline(&self) -> Option<Time> {
        [self.timers.next(), self.out.dispatcher.next_alarm(), self.next_tending()]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn offers(&self) -> Vec<Offer> {
        self.fleet.agents.values().map(|agent| agent.offer.clone()).collect()
    }

    fn submit(&mut self, id: Arc<str>, suite: Arc<Suite>) {
        let started_ms = self.now;
        let key = self.open_run(id.clone(), suite.clone(), started_ms);
        self.out.entries.push(Entry::Submitted { run: id, started_ms, suite });
        if let Some(run) = self.runs.get_mut(&key) {
            run.try_planning(&self.fleet, &mut self.out);
        }
    }

    fn open_run(&mut self, id: Arc<str>, suite: Arc<Suite>, started: Time) -> RunKey {
        self.last_run += 1;
        let (key, timeout_ms) = (self.last_run, suite.request.timeout_ms);
        self.run_keys.insert(id.clone(), key);
        self.runs.insert(key, LiveRun::new(key, id, suite, started));
        self.out.dispatcher.open_run(self.now, key);
        self.timers
            .set(self.now.saturating_add(self.policy.wait_for_agents_ms), Timer::Patience(key));
        if let Some(allowed) = timeout_ms {
            self.timers.set(started.saturating_add(allowed), Timer::Timeout(key, allowed));
        }
        self.touched.insert(key);
        key
    }

    fn stop(&mut self, key: RunKey, reason: String) {
        if let Some(run) = self.runs.get_mut(&key) {
            run.stop(reason, &self.fleet, &mut self.out);
            self.touched.insert(key);
        }
    }

    fn ring_timers(&mut self) {
        while let Some(timer) = self.timers.pop_due(self.now) {
            match timer {
                Timer::Silence(agent) => self.check_silence(agent),
                Timer::Recall => self.recall_devices(),
                Timer::Patience(key) => {
                    if let Some(run) = self.runs.get_mut(&key) {
                        run.stop_waiting(&self.fleet, &mut self.out);
                        self.touched.insert(key);
                    }
                }
                Timer::Timeout(key, allowed) => {
                    self.stop(key, format!("timed out after {:?}", Duration::from_millis(allowed)));
                }
            }
        }
        self.tend_pools();
        while let Some((tasks, reason)) =
            self.out.dispatcher.next_abandoned(self.now, |run, need| {
                self.runs
                    .get(&run)
                    .is_some_and(|it| it.pool_visits.source(need, it.suite.scope()).is_some())
            })
        {
            let reason = reason.into();
            tasks.into_iter().for_each(|task| self.give_up(task, &reason));
        }
    }

    /// One batch for each agent that gets work, and another if some of it is for hunts.
    fn assign(&mut self) {
        let mut batches = BTreeMap::<(AgentKey, bool), Vec<(Lease, Job)>>::new();
        let unwritten = self.unwritten + self.out.entries.len();
        for (lease, leased) in self.out.dispatcher.grant(self.now, unwritten) {
            let (task, slot) = (leased.task, leased.slot);
            let device = slot.seat.device(&self.fleet.agents[&slot.agent].offer);
            let job =
                self.runs.get(&task.run).and_then(|run| run.job(task.purpose, device, &self.out));
            let job = job.expect("only a working run has tasks, and each comes after its build");
            let is_search = self.runs[&task.run].suite.is_search();
            batches.entry((slot.agent, is_search)).or_default().push((lease, job));
        }
        self.actions.extend(batches.into_iter().map(|((agent, is_search), jobs)| Action::Assign {
            agent,
            jobs,
            is_search,
        }));
    }
}
