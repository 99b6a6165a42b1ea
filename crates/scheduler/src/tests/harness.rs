//! Records what the scheduler does, and checks its whole state after every step.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    io,
};

use archsweep_explain::Step;
use archsweep_judge::{fleet::Visit, verdict::conclude};
use archsweep_model::{
    Arrays, Digest, Header, Inventory, Observed, Offer, Progress, Request, Results, Run, Scope,
    Status, Suite, Time, TrialResult,
};

use super::samples;
use crate::{
    Action, Decision, Entry, Event, Explainer, Policy, Receipt, Review, Scheduler,
    dispatch::Seat,
    task::{AgentKey, Job, Lease, Purpose, Report},
};

pub const PATIENCE: u64 = 60_000;
pub const POLICY: Policy =
    Policy { wait_for_agents_ms: PATIENCE, silence_ms: u64::MAX, max_attempts: 3 };

pub struct Harness {
    pub scheduler: Scheduler,
    pub now: Time,
    last_agent: AgentKey,
    last_lease: Lease,
    /// What the agents believe that they hold.
    pub held: BTreeMap<Lease, (AgentKey, Job)>,
    pub revoked: usize,
    pub dismissed: Vec<(AgentKey, String)>,
    unwritten: VecDeque<(Vec<Entry>, Receipt)>,
    pub journal: Vec<Entry>,
    pub progress: BTreeMap<String, Progress>,
    pub sealed: BTreeMap<String, (Header, Results)>,
    pub experiments: BTreeMap<String, Vec<TrialResult>>,
    /// Each sealed run in full, with what it was to get from Slurm.
    pub records: BTreeMap<String, (Observed, Vec<Visit>)>,
    pub explainer: Explainer,
    /// What each cell says it took of its device's time.
    pub device_us: u64,
    /// With this set, reviews wait for `review_one`, as they wait for a thread.
    pub slow_reviews: bool,
    reviews: VecDeque<Review>,
}

/// The scripted cells of a case agree, so comparing needs no array.
struct NoArrays;

impl Arrays for NoArrays {
    fn open(&self, _: Digest) -> io::Result<Box<dyn io::Read + '_>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

pub fn answer(job: &Job) -> Report {
    match job {
        Job::Build { spec, .. } => Report::Built(samples::build(spec).0),
        Job::Run { .. } => unreachable!("these suites have no program"),
        Job::List(artifact) => Report::Listed(Ok(Digest::of(&samples::listing(artifact)))),
        Job::Execute { execution, .. } => {
            let (outcome, array) = samples::execute(execution);
            Report::Ran(outcome, vec![array.len() as u64])
        }
    }
}

impl Harness {
    pub fn new(policy: Policy) -> Self {
        Self {
            scheduler: Scheduler::new(1, policy),
            now: 1,
            last_agent: 0,
            last_lease: 0,
            held: BTreeMap::new(),
            revoked: 0,
            dismissed: Vec::new(),
            unwritten: VecDeque::new(),
            journal: Vec::new(),
            progress: BTreeMap::new(),
            sealed: BTreeMap::new(),
            experiments: BTreeMap::new(),
            records: BTreeMap::new(),
            explainer: |_, comparison, _, _, _| Step::Done(comparison.clone()),
            device_us: samples::DEVICE_US,
            slow_reviews: false,
            reviews: VecDeque::new(),
        }
    }

    pub fn tell(&mut self, event: Event) {
        self.scheduler.handle(self.now, event);
        self.step();
    }

    /// Steps only when the scheduler asked to be woken, as the engine does.
    pub fn pass(&mut self, ms: u64) {
        let end = self.now + ms;
        while let Some(deadline) = self.scheduler.next_deadline().filter(|&it| it <= end) {
            self.now = self.now.max(deadline);
            self.step();
        }
        self.now = end;
    }

    pub fn submit(&mut self, run: &str, suite: Suite) {
        self.tell(Event::Submitted { run: run.into(), suite: suite.into() });
    }

    pub fn submit_on(&mut self, request: Request, run: &str, suite: Suite) {
        self.submit(run, Suite { request, ..suite });
    }

    pub fn cancel(&mut self, run: &str) {
        self.tell(Event::Cancelled { run: run.into(), reason: "enough".to_owned() });
    }

    pub fn join(&mut self, identity: &str, offer: Offer) -> AgentKey {
        self.last_agent += 1;
        self.tell(Event::Joined { agent: self.last_agent, identity: identity.to_owned(), offer });
        self.last_agent
    }

    pub fn lose(&mut self, agent: AgentKey) {
        self.held.retain(|_, (holder, _)| *holder != agent);
        self.tell(Event::Lost { agent, reason: "cut off".to_owned() });
    }

    /// Oldest first.
    pub fn leases_of(&self, agent: AgentKey) -> Vec<Lease> {
        self.held.iter().filter(|(_, it)| it.0 == agent).map(|(lease, _)| *lease).collect()
    }

    /// Answers leases of one agent, in one message.
    pub fn finish(&mut self, agent: AgentKey, leases: &[Lease]) {
        let report = |lease: &Lease| {
            let mut report = answer(&self.held.remove(lease)?.1);
            if let Report::Ran(outcome, _) = &mut report {
                outcome.device_us = self.device_us;
            }
            Some((*lease, report))
        };
        let reports = leases.iter().filter_map(report).collect();
        self.tell(Event::Heard { agent, reports });
    }

    /// Answers all that the agent holds now, and says how much that was.
    pub fn round(&mut self, agent: AgentKey) -> usize {
        let leases = self.leases_of(agent);
        self.finish(agent, &leases);
        leases.len()
    }

    /// Answers until no agent holds anything, and says how many cells ran.
    pub fn drain(&mut self) -> usize {
        let mut executed = 0;
        while let Some((&lease, (agent, job))) = self.held.first_key_value() {
            executed += usize::from(matches!(job, Job::Execute { .. }));
            self.finish(*agent, &[lease]);
        }
        executed
    }

    /// Makes the oldest pending write durable.
    pub fn write_one(&mut self) -> bool {
        let Some((entries, receipt)) = self.unwritten.pop_front() else { return false };
        self.journal.extend(entries);
        self.tell(Event::Durable(receipt));
        true
    }

    pub fn write_all(&mut self) {
        while self.write_one() {}
    }

    /// A crash: connections and pending writes are gone.
    pub fn restart(&mut self) {
        self.now += 1;
        self.held.clear();
        self.unwritten.clear();
        self.reviews.clear();
        self.scheduler = Scheduler::new(self.now, self.scheduler.policy);
        self.scheduler.resume(self.journal.clone(), |id| self.sealed.contains_key(id)).unwrap();
        self.step();
    }

    pub fn results(&self, run: &str) -> &Results {
        &self.sealed[run].1
    }

    pub fn statuses(&self, run: &str) -> Vec<Status> {
        self.results(run).cells.iter().map(|cell| cell.outcome.status).collect()
    }

    pub fn reason(&self, run: &str, cell: usize) -> &str {
        self.results(run).cells[cell].outcome.reason.as_deref().unwrap()
    }

    pub fn waiting(&mut self, run: &str) -> Option<&str> {
        self.write_all();
        self.progress[run].waiting.as_deref()
    }

    /// A sealed run, held against this inventory, which then has its devices.
    pub fn concluded(&self, run: &str, inventory: &mut Inventory) -> Run {
        let (observed, visits) = &self.records[run];
        inventory.record(observed);
        let fleet =
            archsweep_judge::fleet::assess(&observed.results, visits, &Ok(inventory.clone()));
        conclude(observed.clone(), fleet, &NoArrays)
    }

    /// Does the oldest review that waits.
    pub fn review_one(&mut self) -> bool {
        let Some(review) = self.reviews.pop_front() else { return false };
        let (header, visits) = (review.header.clone(), review.visits.clone());
        let run = header.id.as_str().into();
        match review.decide(self.explainer, &NoArrays, |_| Ok(())) {
            Decision::Try(next) => self.tell(Event::Proposed { run, next }),
            Decision::Seal(record) => {
                check_record(&record.results);
                self.records.insert(header.id.clone(), ((*record).clone(), visits));
                self.experiments.insert(header.id.clone(), record.experiments);
                assert!(self.sealed.insert(header.id.clone(), (header, record.results)).is_none());
                self.tell(Event::Sealed { run, stored: true });
            }
        }
        true
    }

    fn step(&mut self) {
        let newest_lease = self.last_lease;
        for action in self.scheduler.step(self.now) {
            match action {
                Action::Assign { agent, jobs, .. } => {
                    for (lease, job) in jobs {
                        assert!(lease > newest_lease, "lease {lease} is reused");
                        self.last_lease = self.last_lease.max(lease);
                        assert!(self.held.insert(lease, (agent, job)).is_none());
                    }
                }
                Action::Revoke { agent, leases } => {
                    self.revoked += leases.len();
                    for lease in leases {
                        assert!(self.held.remove(&lease).is_none_or(|it| it.0 == agent));
                    }
                }
                Action::Dismiss { agent, reason } => {
                    self.held.retain(|_, (holder, _)| *holder != agent);
                    self.dismissed.push((agent, reason));
                }
                Action::Journal { entries, receipt } => {
                    self.unwritten.push_back((entries, receipt))
                }
                Action::Publish(new) => {
                    let old = self.progress.insert(new.id.clone(), new.clone()).unwrap_or_default();
                    assert!(new.cells_done <= new.cells && new.builds_done <= new.builds);
                    assert!(new.cells_done >= old.cells_done, "progress that was shown is lost");
                    assert!(
                        (old.experiments_done..=new.experiments).contains(&new.experiments_done)
                    );
                    assert!(new.builds_done >= old.builds_done, "progress that was shown is lost");
                }
                Action::Review(review) => self.reviews.push_back(*review),
            }
        }
        self.audit();
        while !self.slow_reviews && self.review_one() {}
    }

    fn audit(&mut self) {
        let Scheduler { out, runs, fleet, .. } = &mut self.scheduler;
        let (queued, leased) = out.dispatcher.audit();
        let granted: BTreeSet<_> = leased.iter().map(|(id, it)| (*id, it.slot.agent)).collect();
        assert_eq!(granted, self.held.iter().map(|(id, it)| (*id, it.0)).collect());
        for (_, it) in &leased {
            let (run, offer) = (&runs[&it.task.run], &fleet.agents[&it.slot.agent].offer);
            let (seat, graph) = (it.slot.seat, out.graphs.get(&it.task.run).unwrap());
            assert!(match it.task.purpose {
                Purpose::Build(place) => {
                    let compiler = graph.builds[place as usize].spec.compiler.as_ref();
                    seat == Seat::Builder
                        && compiler.is_none_or(|id| offer.compilers.iter().any(|it| it.id == *id))
                }
                Purpose::Cell(cell) =>
                    run.sweep().unwrap().plan().accepts(cell, seat.device(offer).unwrap()),
                Purpose::Check(_) => seat == Seat::Cpu,
                Purpose::Trial(at) => run.experiments.allows(at, offer, seat),
            });
        }
        for (key, run) in runs.iter().filter(|(key, _)| out.dispatcher.is_open(**key)) {
            let tasks = queued.iter().chain(leased.iter().map(|(_, it)| &it.task));
            let mut purposes =
                Vec::from_iter(tasks.filter(|it| it.run == *key).map(|it| it.purpose));
            for (place, build) in (0..).zip(out.graphs.get(key).iter().flat_map(|it| &it.builds)) {
                let tasks = purposes.iter().filter(|it| **it == Purpose::Build(place)).count();
                assert_eq!(tasks, usize::from(build.outcome.is_none()));
                purposes.extend(&build.waiting);
            }
            run.sweep().inspect(|it| it.audit(&purposes));
            run.experiments.audit(&purposes);
        }
    }
}

fn check_record(Results { plan, devices, builds, cells, .. }: &Results) {
    assert_eq!((builds.len(), cells.len()), (plan.builds.len(), plan.cells.len()));
    for (id, cell) in (0..).zip(cells) {
        assert_eq!(cell.outcome.status == Status::Ok, cell.outcome.reason.is_none());
        assert!(cell.outcome.status != Status::Ok || cell.device.is_some());
        assert!(cell.device.is_none_or(|device| plan.accepts(id, &devices[device as usize])));
        if let Some(twin) = cell.same_as.map(|twin| &cells[twin as usize]) {
            assert_eq!(
                (&twin.outcome, twin.device, twin.same_as),
                (&cell.outcome, cell.device, None)
            );
        }
    }
}

/// With the selection that a client gives a suite whose scope is narrow.
pub fn narrowed(mut suite: Suite) -> Suite {
    suite.select_scope();
    suite
}

pub fn scoped(scope: Scope, mut suite: Suite) -> Suite {
    suite.request.scope = scope;
    suite
}
