//! The scheduler's thread: feeds it events and carries out its actions, without ever waiting for
//! a disk or a peer.

use std::{
    collections::HashMap,
    ops::ControlFlow,
    sync::{Arc, mpsc},
    time::Duration,
};

use archsweep_model::{Offer, Time};
use archsweep_proto::messages::{Assign, BuildTask, CellTask, ListingTask, ProgramTask, ToAgent};
use archsweep_scheduler::{Action, AgentKey, Event, Explainer, Job, Lease, Scheduler};
use archsweep_slurm::pools::Order;
use archsweep_store::{Blobs, Runs};
use parking_lot::Mutex;
use tokio::sync::{
    mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    oneshot,
};

use crate::{
    CoordinatorError, Settings,
    absences::Absences,
    clock::Clock,
    inventory::{InventoryFile, News},
    journal::{Journal, JournalError},
    reviewer,
    run_states::{RunState, RunStates},
};

/// Under load, this many commands are answered together.
const BATCH: usize = 1024;

/// The way to an agent's connection. An error is why the connection must end.
pub type Link = UnboundedSender<Result<ToAgent, String>>;

pub enum Command {
    Event(Event),
    Connect { agent: AgentKey, identity: String, offer: Offer, link: Link },
    Offers(oneshot::Sender<Vec<Offer>>),
    Stop(Result<(), JournalError>),
}

/// What the services hold of the engine.
#[derive(Clone)]
pub struct Handle {
    commands: mpsc::Sender<(Time, Command)>,
    pub clock: Clock,
    pub run_states: RunStates,
    pub blobs: Blobs,
    pub runs: Runs,
    pub inventory: Option<Arc<InventoryFile>>,
    pub absences: Arc<Mutex<Absences>>,
}

impl Handle {
    /// Once the engine has stopped this does nothing: every call is being ended then.
    pub fn send(&self, command: Command) {
        let _ = self.commands.send((self.clock.now(), command));
    }

    pub fn tell(&self, event: Event) {
        self.send(Command::Event(event));
    }

    /// What the scheduler must know of the inventory before a run begins. It blocks.
    pub fn listed(&self) -> Option<Event> {
        Some(Event::Listed(self.inventory.as_ref()?.flush(|_| ()).ok()?.of_jobs()))
    }
}

pub struct Engine {
    pub handle: Handle,
    commands: mpsc::Receiver<(Time, Command)>,
    scheduler: Scheduler,
    journal: Journal,
    explainer: Explainer,
    links: HashMap<AgentKey, Link>,
    slurm: Option<UnboundedSender<Order>>,
}

impl Engine {
    /// Opens the stores and takes up the runs that the journal holds. It blocks.
    pub fn open(settings: &Settings) -> Result<Self, CoordinatorError> {
        let (blobs, runs) = (settings.home.blobs()?, settings.home.runs()?);
        let (journal, entries) = Journal::open(&settings.journal)?;
        let clock = Clock::start();
        let mut scheduler = Scheduler::new(clock.now(), settings.policy());
        if let Some(slurm) = &settings.slurm {
            scheduler.use_slurm(slurm.clone());
        }
        if let Err(reason) = scheduler.resume(entries, |id| runs.path(id).exists()) {
            return Err(CoordinatorError::Resume { journal: settings.journal.clone(), reason });
        }
        let (sender, commands) = mpsc::channel();
        let inventory = settings.inventory.clone().map(|it| Arc::new(InventoryFile::at(it)));
        let handle = Handle {
            commands: sender,
            clock,
            run_states: RunStates::default(),
            blobs,
            runs,
            inventory,
            absences: Arc::default(),
        };
        let (explainer, links) = (settings.explainer, HashMap::new());
        let mut engine =
            Self { handle, commands, scheduler, journal, explainer, links, slurm: None };
        if let Some(event) = engine.handle.listed() {
            engine.scheduler.handle(clock.now(), event);
        }
        // Publishes the resumed runs before any client can ask for them.
        engine.step(clock.now());
        Ok(engine)
    }

    /// What is to be asked of Slurm. It ends with the engine.
    pub fn slurm_orders(&mut self) -> UnboundedReceiver<Order> {
        let (sender, orders) = unbounded_channel();
        self.slurm = Some(sender);
        orders
    }

    /// Blocks until it is told to stop, or the journal fails.
    pub fn run(mut self) -> Result<(), JournalError> {
        let result = loop {
            match self.take_commands() {
                ControlFlow::Continue(now) => self.step(now),
                ControlFlow::Break(result) => break result,
            }
        };
        if result.is_ok() {
            self.write_last_entries();
        }
        self.journal.close();
        result
    }

    /// Waits for a command or a deadline, and returns the time up to which all commands are in.
    /// With a backlog that lags the clock, so that an agent never seems silent because of it.
    fn take_commands(&mut self) -> ControlFlow<Result<(), JournalError>, Time> {
        let clock = self.handle.clock;
        let mut wait = self.scheduler.next_deadline().map_or(Duration::MAX, |it| clock.until(it));
        let mut heard_until = 0;
        for _ in 0..BATCH {
            let Ok((sent, command)) = self.commands.recv_timeout(wait) else {
                return ControlFlow::Continue(clock.now());
            };
            (wait, heard_until) = (Duration::ZERO, sent);
            match command {
                Command::Event(event) => {
                    if let Event::Lost { agent, .. } = &event {
                        self.links.remove(agent);
                    }
                    self.scheduler.handle(sent, event);
                }
                Command::Connect { agent, identity, offer, link } => {
                    self.links.insert(agent, link);
                    self.scheduler.handle(sent, Event::Joined { agent, identity, offer });
                }
                Command::Offers(answer) => drop(answer.send(self.scheduler.offers())),
                Command::Stop(result) => return ControlFlow::Break(result),
            }
        }
        ControlFlow::Continue(heard_until)
    }

    fn step(&mut self, now: Time) {
        let actions = self.scheduler.step(now);
        self.publish_set_aside(now);
        actions.into_iter().for_each(|action| self.perform(action));
        if let Some(slurm) = &self.slurm {
            self.scheduler.take_orders().into_iter().for_each(|order| drop(slurm.send(order)));
        }
    }

    fn publish_set_aside(&self, now: Time) {
        let (aside, mut absences) = (self.scheduler.set_aside(), self.handle.absences.lock());
        if absences.aside == *aside {
            return;
        }
        if let Some(file) = &self.handle.inventory {
            let new = aside.iter().filter(|(uuid, back)| absences.aside.get(*uuid) != Some(back));
            file.enqueue(now, new.map(|it| News::SetAside(it.0.clone())));
        }
        absences.aside.clone_from(aside);
    }

    fn write_last_entries(&mut self) {
        for action in self.scheduler.step(self.handle.clock.now()) {
            if matches!(action, Action::Journal { .. }) {
                self.perform(action);
            }
        }
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Assign { agent, jobs, is_search } => {
                self.send(agent, Ok(assignment(jobs, is_search)))
            }
            Action::Revoke { agent, leases } => self.send(agent, Ok(ToAgent::Revoke(leases))),
            Action::Dismiss { agent, reason } => self.send(agent, Err(reason)),
            Action::Journal { entries, receipt } => {
                let handle = self.handle.clone();
                let done = move |result| match result {
                    Ok(()) => handle.tell(Event::Durable(receipt)),
                    Err(error) => handle.send(Command::Stop(Err(error))),
                };
                self.journal.write(entries, Box::new(done));
            }
            Action::Publish(progress) => {
                self.handle.run_states.post(&progress.id.clone(), RunState::Live(progress));
            }
            Action::Review(review) => reviewer::start(*review, self.explainer, &self.handle),
        }
    }

    fn send(&self, agent: AgentKey, message: Result<ToAgent, String>) {
        if let Some(link) = self.links.get(&agent) {
            // A connection that has ended reports that itself.
            let _ = link.send(message);
        }
    }
}

fn assignment(jobs: Vec<(Lease, Job)>, is_transient: bool) -> ToAgent {
    let mut assign = Assign { is_transient, ..Assign::default() };
    for (lease, job) in jobs {
        match job {
            Job::Build { run, spec } => assign.builds.push(BuildTask { lease, run, spec }),
            Job::Run { device, execution } => {
                assign.programs.push(ProgramTask { lease, device, execution: *execution });
            }
            Job::List(artifact) => assign.listings.push(ListingTask { lease, artifact }),
            Job::Execute { device, execution } => {
                assign.cells.push(CellTask { lease, device, execution });
            }
        }
    }
    ToAgent::Assign(assign)
}
