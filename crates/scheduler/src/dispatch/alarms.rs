//! What the passing of time does to tasks: giving up on an empty pool, and recalling a backlog.

use std::time::Duration;

use archsweep_model::Time;

use super::{Dispatcher, Need, PoolId, SlotId, Task, window::STALE_MS};
use crate::task::RunKey;

/// An alarm is never cancelled: what it is about is checked again when it rings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alarm {
    Stranded(PoolId, RunKey),
    Backlog(SlotId),
}

impl Dispatcher {
    pub fn next_alarm(&self) -> Option<Time> {
        self.alarms.next()
    }

    /// Rings the alarms that are due, up to one that gives up on tasks. Returns those, and why.
    /// Tasks for which a device `will_come` go on waiting.
    pub fn next_abandoned(
        &mut self,
        now: Time,
        will_come: impl Fn(RunKey, &Need) -> bool,
    ) -> Option<(Vec<Task>, String)> {
        while let Some(alarm) = self.alarms.pop_due(now) {
            match alarm {
                Alarm::Backlog(slot) => self.recall_backlog(now, slot),
                Alarm::Stranded(pool, run) => {
                    if self.given_up_at(pool, run).is_some_and(|deadline| deadline <= now) {
                        if !will_come(run, &self.pools[pool].need) {
                            return Some((self.take_queue(pool, run), self.why_abandoned(pool)));
                        }
                        self.alarms.set(now.saturating_add(self.patience.max(STALE_MS)), alarm);
                    }
                }
            }
        }
        None
    }

    /// Follows a pool's getting its first member or losing its last.
    pub(super) fn update_stranded(&mut self, pool: PoolId) {
        let runs: Vec<_> = self.pools[pool].queues.keys().copied().collect();
        for run in runs {
            if self.pools[pool].members == 0 {
                self.strand(pool, run);
            } else if let Some(queues) = self.run_queues.get_mut(&run) {
                queues.stranded_in.remove(&pool);
                self.disturbed.insert(run);
            }
        }
    }

    pub(super) fn strand(&mut self, pool: PoolId, run: RunKey) {
        if let Some(queues) = self.run_queues.get_mut(&run) {
            queues.stranded_in.insert(pool);
            self.disturbed.insert(run);
        }
        if let Some(deadline) = self.given_up_at(pool, run) {
            self.alarms.set(deadline, Alarm::Stranded(pool, run));
        }
    }

    /// Counts from the loss, so that tasks which turn up later do not each start a new wait.
    fn given_up_at(&self, pool: PoolId, run: RunKey) -> Option<Time> {
        let queues =
            self.run_queues.get(&run).filter(|queues| queues.stranded_in.contains(&pool))?;
        let emptied = self.pools[pool].emptied.as_ref().map_or(0, |(when, _)| *when);
        Some(emptied.max(queues.since).saturating_add(self.patience))
    }

    fn why_abandoned(&self, pool: PoolId) -> String {
        let pool = &self.pools[pool];
        let mut reason = format!("it needs {}, which is not connected", pool.need);
        if self.patience > 0 {
            reason += &format!(" after a wait of {:?}", Duration::from_millis(self.patience));
        }
        if let Some((_, loss)) = &pool.emptied {
            reason += &format!(": {loss}");
        }
        reason
    }

    pub(super) fn watch_backlog(&mut self, now: Time, id: SlotId) {
        if let Some(slot) = self.slots.get_mut(&id)
            && !slot.backlog_watched
            && slot.leases.len() > slot.window.narrowest()
        {
            slot.backlog_watched = true;
            self.alarms.set(now + STALE_MS / 2, Alarm::Backlog(id));
        }
    }

    /// Takes back what waits behind slow tasks, if another slot or another run could gain by it.
    fn recall_backlog(&mut self, now: Time, id: SlotId) {
        let Some(slot) = self.slots.get_mut(&id) else { return };
        slot.backlog_watched = false;
        let oldest = slot.leases.first().and_then(|lease| self.leases.get(lease));
        let is_stale =
            oldest.is_some_and(|it| slot.window.is_stale(slot.leases.len(), now - it.since));
        let has_peers = slot.pools.iter().any(|&pool| self.pools[pool].members > 1);
        if is_stale && (has_peers || self.run_queues.len() > 1) {
            slot.window.collapse();
            let backlog: Vec<_> =
                slot.leases.iter().skip(slot.window.narrowest()).copied().collect();
            for lease in backlog.into_iter().rev() {
                if let Some(task) = self.revoke(lease) {
                    self.requeue(task);
                }
            }
            self.relist(id);
        }
        self.watch_backlog(now, id);
    }
}
