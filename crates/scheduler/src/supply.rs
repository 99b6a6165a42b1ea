//! Turns what the runs wait for into demand on the Slurm pools, and the pools' answers into waits.

use std::mem;

use archsweep_model::{JobRequest, Time, millis};
use archsweep_slurm::{
    Slurm,
    pools::{Demand, News, Order, Pools},
};

use crate::{Scheduler, dispatch::Task, graph::Outbox, run::LiveRun, task::RunKey};

/// Each time that this many tasks wait for a pool, one more job is worth its start.
const TASKS_FOR_A_JOB: usize = 256;
const NO_BUILDER: &str = "no job was submitted, as nothing builds for it; start an agent with \
    toolkits, or let the coordinator run submitted code with `builder = true` under [slurm]";

impl Scheduler {
    pub fn use_slurm(&mut self, settings: Slurm) {
        self.pools = Some(Pools::new(settings));
    }

    /// What to ask of Slurm. Answer with `Event::Slurm`.
    pub fn take_orders(&mut self) -> Vec<Order> {
        self.pools.as_mut().map(|pools| mem::take(&mut pools.orders)).unwrap_or_default()
    }

    pub(super) fn hear_slurm(&mut self, news: &News) {
        self.pools.iter_mut().for_each(|pools| pools.hear(self.now, news));
        if let News::Surveyed(pool, nodes) = news {
            for (&key, run) in &mut self.runs {
                run.pool_visits.surveyed(pool, nodes, run.suite.scope());
                self.touched.insert(key);
            }
        }
    }

    pub(super) fn next_tending(&self) -> Option<Time> {
        let pools = self.pools.as_ref().filter(|it| it.has_jobs() || !self.runs.is_empty())?;
        Some(self.now + millis(pools.settings.poll).min(1000))
    }

    pub(super) fn tend_pools(&mut self) {
        let Some(pools) = &mut self.pools else { return };
        let mut demand = Demand::default();
        for (&key, agent) in &self.fleet.agents {
            if let Some(job) = agent.offer.devices.first().and_then(|it| it.details.job.clone()) {
                demand
                    .agents
                    .insert(job, self.out.dispatcher.last_work(self.now, key, &agent.offer));
            }
        }
        let mut hopeless = Vec::new();
        for (&key, run) in &mut self.runs {
            run.plan_pool_visits(pools, &self.fleet, &mut self.out);
            let before = (run.pool_visits.is_open(), run.pool_visits.status.take());
            if run.lacks_builder(&self.fleet) {
                for request in mem::take(&mut run.pool_visits.stops).into_keys() {
                    run.pool_visits.fail(request, NO_BUILDER.to_owned());
                }
            }
            hopeless.extend(ask(key, run, pools, &mut demand, &mut self.out));
            pools.orders.extend(run.seek_classes(&self.listed).into_iter().map(Order::Survey));
            if before.0 != run.pool_visits.is_open() || before.1 != run.pool_visits.status {
                self.touched.insert(key);
            }
        }
        pools.meet(self.now, &demand);
        for (task, reason) in hopeless {
            self.give_up(task, &reason.into());
        }
    }
}

/// Adds a run's wants to the demand. Returns the tasks that no job will come for, and why.
fn ask(
    key: RunKey,
    run: &mut LiveRun,
    pools: &Pools,
    demand: &mut Demand,
    out: &mut Outbox,
) -> Vec<(Task, String)> {
    let (is_building, is_explaining) = (run.is_building_ahead(), run.experiments.rounds > 0);
    let (pool_visits, mut hopeless, mut waits) = (&mut run.pool_visits, Vec::new(), Vec::new());
    demand.pools.extend(pool_visits.pools.keys().cloned());
    let mut want_jobs = |request: JobRequest, count: usize| {
        let jobs = demand.jobs.entry(request).or_default();
        *jobs = count.max(*jobs);
    };
    for (request, devices) in mem::take(&mut pool_visits.stops) {
        if pool_visits.has_seen(&request, devices)
            || request.node.is_some() && pools.is_met(&request, &demand.agents)
        {
            continue;
        }
        match pools.status(&request) {
            _ if is_explaining => {
                pool_visits.fail(request, "it was not reached before a restart".to_owned())
            }
            Err(reason) => pool_visits.fail(request, reason),
            Ok(status) => {
                if !is_building {
                    want_jobs(request.clone(), 1);
                    waits.push((request.clone(), status));
                }
                pool_visits.stops.insert(request, devices);
            }
        }
    }
    for (queue, need, tasks, is_stranded) in out.dispatcher.queues_of(key) {
        let Some(request) = pool_visits.source(&need, run.suite.scope()) else { continue };
        let more = if request.node.is_some() { 0 } else { tasks / TASKS_FOR_A_JOB };
        match pool_visits.failed.get(&request).cloned().map_or_else(|| pools.status(&request), Err)
        {
            Ok(status) if is_stranded || more > 0 => {
                waits.extend(is_stranded.then(|| (request.clone(), status)));
                want_jobs(request, 1 + more);
            }
            Err(reason) if is_stranded => {
                let why = format!("it needs {need}, and {request} gave none: {reason}");
                let tasks = out.dispatcher.take_queue(queue, key);
                hopeless.extend(tasks.into_iter().map(|task| (task, why.clone())));
                pool_visits.fail(request, reason);
            }
            Ok(_) | Err(_) => {}
        }
    }
    pool_visits.status = describe(waits);
    hopeless
}

/// The first wait of each pool stands for the others.
fn describe(mut waits: Vec<(JobRequest, String)>) -> Option<String> {
    waits.sort();
    waits.dedup();
    let pools = waits.chunk_by(|a, b| a.0.pool == b.0.pool).map(|waits| match waits.len() - 1 {
        0 => format!("{}: {}", waits[0].0, waits[0].1),
        others => format!("{} and {others} more: {}", waits[0].0, waits[0].1),
    });
    Some(Vec::from_iter(pools).join("; and for ")).filter(|it| !it.is_empty())
}
