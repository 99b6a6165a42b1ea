//! Queues tasks and leases them to builders and devices. It knows nothing of plans or results.
//!
//! A *slot* is one builder, device or CPU. A *pool* is the slots that meet one [`Need`], with a
//! queue for each run. Placing a task takes time logarithmic in the size of the fleet, and linear
//! only in the number of live runs.

mod alarms;
#[cfg(test)]
mod audit;
mod need;
mod scope;
mod shares;
mod window;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    mem,
};

use archsweep_model::{Device, Offer, Time};
pub use need::Need;

use crate::{
    dispatch::{alarms::Alarm, shares::Shares, window::Window},
    task::{AgentKey, Lease, Purpose, Report, RunKey},
    timers::Timers,
};

pub type PoolId = usize;

/// With this many tasks leased or waiting for the journal, no slot gets more than its narrowest
/// window. It is more than a coordinator handles in a round trip, so more would only fill memory.
pub const MOST_IN_FLIGHT: usize = 98_304;

/// The unit of scheduling. Only its run knows what the purpose means.
#[derive(Debug, Clone, Copy)]
pub struct Task {
    pub run: RunKey,
    pub purpose: Purpose,
    pub pool: PoolId,
    pub failed_attempts: u32,
}

/// What a queue does not say of a task in it. There may be one for each cell of a run.
#[derive(Clone, Copy)]
struct Queued(Purpose, u32);

impl Queued {
    fn task(self, run: RunKey, pool: PoolId) -> Task {
        Task { run, purpose: self.0, pool, failed_attempts: self.1 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotId {
    pub agent: AgentKey,
    pub seat: Seat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Seat {
    Builder,
    /// Index into the agent's devices.
    Device(usize),
    Cpu,
}

impl Seat {
    /// Each seat of an agent, with the number of tasks that it works on at once.
    pub fn all(offer: &Offer) -> impl Iterator<Item = (Self, usize)> + use<> {
        let cores = offer.build_slots as usize;
        let devices = (0..offer.devices.len()).map(|index| (Self::Device(index), 1));
        devices
            .chain([(Self::Cpu, cores.max(1))])
            .chain((cores > 0).then_some((Self::Builder, cores)))
    }

    pub fn device(self, offer: &Offer) -> Option<&Device> {
        match self {
            Self::Device(index) => offer.devices.get(index),
            Self::Builder | Self::Cpu => None,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Leased {
    pub task: Task,
    pub slot: SlotId,
    since: Time,
}

struct Pool {
    need: Need,
    members: usize,
    /// The members with room, least loaded first.
    ready: BTreeSet<(usize, SlotId)>,
    /// No queue is empty.
    queues: BTreeMap<RunKey, VecDeque<Queued>>,
    /// When and why its last member left.
    emptied: Option<(Time, String)>,
}

struct Slot {
    pools: Vec<PoolId>,
    /// Oldest first, which is the order in which the agent works.
    leases: BTreeSet<Lease>,
    window: Window,
    shares: Shares,
    /// Its key in the `ready` of each of its pools.
    listed: Option<usize>,
    last_report: Time,
    backlog_watched: bool,
}

/// Where one run's tasks are.
#[derive(Default)]
struct RunQueues {
    since: Time,
    queued_in: BTreeSet<PoolId>,
    /// Those of `queued_in` that have no member.
    stranded_in: BTreeSet<PoolId>,
    leases: BTreeSet<Lease>,
}

#[derive(Default)]
pub struct Dispatcher {
    /// How long tasks wait in a pool that has no member.
    patience: Time,
    pools: Vec<Pool>,
    pool_ids: HashMap<Need, PoolId>,
    /// For a pool, those that are the part of it within some scope.
    narrowed: HashMap<PoolId, Vec<PoolId>>,
    slots: HashMap<SlotId, Slot>,
    run_queues: HashMap<RunKey, RunQueues>,
    leases: HashMap<Lease, Leased>,
    last_lease: Lease,
    alarms: Timers<Alarm>,
    /// Pools that got work or room since the last `grant`.
    stirred: BTreeSet<PoolId>,
    /// Leases that were ended early, of which their agents must be told.
    pub revoked: BTreeMap<AgentKey, Vec<Lease>>,
    /// Runs for which `awaited` has changed.
    pub disturbed: BTreeSet<RunKey>,
}

impl Dispatcher {
    pub fn new(now: Time, patience: Time) -> Self {
        // Counting from the clock keeps clear of the leases that an earlier process gave.
        Self { patience, last_lease: now << 20, ..Self::default() }
    }

    pub fn pool(&mut self, need: Need) -> PoolId {
        *self.pool_ids.entry(need).or_insert_with_key(|need| {
            let (ready, queues) = Default::default();
            self.pools.push(Pool { need: need.clone(), members: 0, ready, queues, emptied: None });
            self.pools.len() - 1
        })
    }

    pub fn open_run(&mut self, now: Time, run: RunKey) {
        self.run_queues.insert(run, RunQueues { since: now, ..RunQueues::default() });
    }

    /// Drops the run's queued tasks and revokes its leases.
    pub fn close_run(&mut self, run: RunKey) {
        let Some(queues) = self.run_queues.remove(&run) else { return };
        for pool in queues.queued_in {
            self.pools[pool].queues.remove(&run);
        }
        for lease in queues.leases {
            self.revoke(lease);
        }
    }

    /// Takes back the run's tasks that need a GPU, whether queued or leased.
    pub fn withdraw_from_gpus(&mut self, run: RunKey) -> Vec<Task> {
        let Some(queues) = self.run_queues.get(&run) else { return Vec::new() };
        let is_gpu = |pool: PoolId| self.pools[pool].need.is_gpu();
        let pools: Vec<_> = queues.queued_in.iter().copied().filter(|&it| is_gpu(it)).collect();
        let leases = queues.leases.iter().filter(|it| is_gpu(self.leases[*it].task.pool));
        let leases: Vec<_> = leases.copied().collect();
        let mut tasks: Vec<_> = leases.into_iter().filter_map(|it| self.revoke(it)).collect();
        tasks.extend(pools.into_iter().flat_map(|pool| self.take_queue(pool, run)));
        tasks
    }

    pub fn has_tasks(&self, run: RunKey) -> bool {
        self.run_queues
            .get(&run)
            .is_some_and(|it| !it.queued_in.is_empty() || !it.leases.is_empty())
    }

    /// What the run has tasks for and the fleet lacks.
    pub fn awaited(&self, run: RunKey) -> Option<String> {
        let stranded = &self.run_queues.get(&run)?.stranded_in;
        let need = &self.pools[*stranded.first()?].need;
        Some(match stranded.len() - 1 {
            0 => need.to_string(),
            others => format!("{need}, and {others} more"),
        })
    }

    pub fn add_slot(&mut self, id: SlotId, parallelism: usize, meets: Vec<Need>) {
        let whole: Vec<_> = meets.into_iter().map(|need| self.pool(need)).collect();
        let pools: BTreeSet<_> = self.narrowed_pools(&whole).into_iter().chain(whole).collect();
        for &pool in &pools {
            self.pools[pool].members += 1;
            if self.pools[pool].members == 1 {
                self.update_stranded(pool);
            }
        }
        let slot = Slot {
            pools: pools.into_iter().collect(),
            leases: BTreeSet::new(),
            window: Window::new(parallelism),
            shares: Shares::default(),
            listed: None,
            last_report: 0,
            backlog_watched: false,
        };
        self.slots.insert(id, slot);
        self.relist(id);
    }

    /// Returns the tasks that the slot may have begun, oldest first. Those that only waited there
    /// cannot be why it was lost, and go straight back in the queue.
    pub fn remove_slot(&mut self, now: Time, id: SlotId, reason: &str) -> Vec<Task> {
        let Some(slot) = self.slots.remove(&id) else { return Vec::new() };
        for &index in &slot.pools {
            let pool = &mut self.pools[index];
            if let Some(load) = slot.listed {
                pool.ready.remove(&(load, id));
            }
            pool.members -= 1;
            if pool.members == 0 {
                pool.emptied = Some((now, reason.to_owned()));
                self.update_stranded(index);
            }
        }
        let held = slot.leases.iter().filter_map(|&lease| self.release(lease));
        let mut begun: Vec<_> = held.map(|leased| leased.task).collect();
        for task in begun.split_off(slot.window.narrowest().min(begun.len())).into_iter().rev() {
            self.requeue(task);
        }
        begun
    }

    /// Changes what a device may be given. What it holds goes back in the queue.
    pub fn reseat(&mut self, now: Time, id: SlotId, meets: Vec<Need>, reason: &str) {
        let Some(slot) = self.slots.get(&id) else { return };
        for lease in slot.leases.clone().into_iter().rev() {
            if let Some(task) = self.revoke(lease) {
                self.requeue(task);
            }
        }
        self.remove_slot(now, id, reason);
        self.add_slot(id, 1, meets);
    }

    pub fn need(&self, pool: PoolId) -> &Need {
        &self.pools[pool].need
    }

    pub fn enqueue(&mut self, task: Task) {
        self.queue_of(task).push_back(Queued(task.purpose, task.failed_attempts));
    }

    /// Puts a task at the head of its queue.
    pub fn requeue(&mut self, task: Task) {
        self.queue_of(task).push_front(Queued(task.purpose, task.failed_attempts));
    }

    /// Ends a lease, if this agent holds it.
    pub fn complete(
        &mut self,
        now: Time,
        agent: AgentKey,
        lease: Lease,
        report: &Report,
    ) -> Option<Leased> {
        let leased = self.leases.get(&lease).filter(|leased| leased.slot.agent == agent)?;
        let slot = self.slots.get_mut(&leased.slot)?;
        slot.window.observe(now - leased.since, report.work_us());
        slot.shares.charge(leased.task.run, now - leased.since.max(slot.last_report));
        slot.last_report = now;
        self.release(lease)
    }

    /// Fills every window for which there is work, the least loaded slot first. `unwritten` results
    /// wait for the journal.
    pub fn grant(&mut self, now: Time, unwritten: usize) -> Vec<(Lease, Leased)> {
        let mut granted = Vec::new();
        for pool in mem::take(&mut self.stirred) {
            while !self.pools[pool].queues.is_empty()
                && let Some(&(_, slot)) = self.pools[pool].ready.first()
            {
                if self.leases.len() + unwritten >= MOST_IN_FLIGHT && self.hold_back(slot) {
                    continue;
                }
                let Some(lease) = self.grant_one(now, slot) else { break };
                granted.push(lease);
            }
        }
        self.stirred.clear();
        granted
    }

    /// Narrows the slot's window, and says whether that leaves it full.
    fn hold_back(&mut self, id: SlotId) -> bool {
        let Some(slot) = self.slots.get_mut(&id) else { return false };
        slot.window.close_at(slot.leases.len());
        let is_full = slot.window.load(slot.leases.len()).is_none();
        self.relist(id);
        is_full
    }

    /// Leases the slot a task of the run that has had least of its time, from any of its pools.
    fn grant_one(&mut self, now: Time, id: SlotId) -> Option<(Lease, Leased)> {
        let slot = self.slots.get_mut(&id)?;
        let heads = slot.pools.iter().flat_map(|&pool| {
            let queues = self.pools[pool].queues.iter();
            queues.filter_map(move |(&run, queue)| Some(queue.front()?.task(run, pool)))
        });
        let task = heads.min_by_key(|task| (slot.shares.used(task.run), task.run, task.purpose))?;
        slot.shares.take_turn(task.run, |run| self.run_queues.contains_key(&run));

        self.last_lease += 1;
        let (lease, leased) = (self.last_lease, Leased { task, slot: id, since: now });
        slot.leases.insert(lease);
        self.leases.insert(lease, leased);
        self.run_queues.get_mut(&task.run)?.leases.insert(lease);

        let queue = self.pools[task.pool].queues.get_mut(&task.run)?;
        queue.pop_front();
        if queue.is_empty() {
            self.take_queue(task.pool, task.run);
        }
        self.relist(id);
        self.watch_backlog(now, id);
        Some((lease, leased))
    }

    fn queue_of(&mut self, Task { run, pool, .. }: Task) -> &mut VecDeque<Queued> {
        self.stirred.insert(pool);
        let is_new =
            self.run_queues.get_mut(&run).is_some_and(|queues| queues.queued_in.insert(pool));
        if is_new && self.pools[pool].members == 0 {
            self.strand(pool, run);
        }
        self.pools[pool].queues.entry(run).or_default()
    }

    pub fn take_queue(&mut self, pool: PoolId, run: RunKey) -> Vec<Task> {
        if let Some(queues) = self.run_queues.get_mut(&run) {
            queues.queued_in.remove(&pool);
            queues.stranded_in.remove(&pool);
        }
        let queue = self.pools[pool].queues.remove(&run).unwrap_or_default();
        queue.into_iter().map(|it| it.task(run, pool)).collect()
    }

    fn revoke(&mut self, lease: Lease) -> Option<Task> {
        let leased = self.release(lease)?;
        self.revoked.entry(leased.slot.agent).or_default().push(lease);
        Some(leased.task)
    }

    fn release(&mut self, lease: Lease) -> Option<Leased> {
        let leased = self.leases.remove(&lease)?;
        if let Some(queues) = self.run_queues.get_mut(&leased.task.run) {
            queues.leases.remove(&lease);
        }
        if let Some(slot) = self.slots.get_mut(&leased.slot) {
            slot.leases.remove(&lease);
            self.relist(leased.slot);
        }
        Some(leased)
    }

    /// Brings the slot's place among the ready members of its pools up to date.
    fn relist(&mut self, id: SlotId) {
        let Some(slot) = self.slots.get_mut(&id) else { return };
        let load = slot.window.load(slot.leases.len());
        let before = mem::replace(&mut slot.listed, load);
        for &pool in &slot.pools {
            let ready = &mut self.pools[pool].ready;
            if let Some(load) = before {
                ready.remove(&(load, id));
            }
            if let Some(load) = load {
                ready.insert((load, id));
                self.stirred.insert(pool);
            }
        }
    }
}
