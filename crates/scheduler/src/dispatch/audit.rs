//! Checks, for tests, that the dispatcher's tables agree with each other.

use std::collections::BTreeSet;

use super::{Dispatcher, Leased, Task};
use crate::{RunKey, task::Lease};

impl Dispatcher {
    pub fn is_open(&self, run: RunKey) -> bool {
        self.run_queues.contains_key(&run)
    }

    /// Returns every queued task and every lease. It holds only after a whole step.
    pub fn audit(&self) -> (Vec<Task>, Vec<(Lease, Leased)>) {
        let mut queued = Vec::new();
        for (id, pool) in self.pools.iter().enumerate() {
            let members: Vec<_> = self.slots.iter().filter(|it| it.1.pools.contains(&id)).collect();
            let ready = members
                .iter()
                .filter_map(|(id, slot)| Some((slot.window.load(slot.leases.len())?, **id)));
            assert_eq!(pool.members, members.len());
            assert_eq!(pool.ready, ready.collect());
            assert!(pool.ready.is_empty() || pool.queues.is_empty(), "a slot idles beside work");
            for (run, queue) in &pool.queues {
                assert!(!queue.is_empty());
                assert!(self.run_queues[run].queued_in.contains(&id));
                queued.extend(queue.iter().map(|it| it.task(*run, id)));
            }
        }
        for (run, queues) in &self.run_queues {
            assert!(queues.queued_in.iter().all(|&pool| self.pools[pool].queues.contains_key(run)));
            let stranded = queues.queued_in.iter().filter(|&&pool| self.pools[pool].members == 0);
            assert_eq!(queues.stranded_in, stranded.copied().collect::<BTreeSet<_>>());
            assert!(queues.stranded_in.is_empty() || self.next_alarm().is_some());
        }
        for (lease, Leased { task, slot, .. }) in &self.leases {
            assert!(self.slots[slot].leases.contains(lease));
            assert!(self.slots[slot].pools.contains(&task.pool));
            assert!(self.run_queues[&task.run].leases.contains(lease));
        }
        assert_eq!(self.leases.len(), self.slots.values().map(|it| it.leases.len()).sum::<usize>());
        assert_eq!(
            self.leases.len(),
            self.run_queues.values().map(|it| it.leases.len()).sum::<usize>()
        );
        (queued, self.leases.iter().map(|(lease, leased)| (*lease, *leased)).collect())
    }
}
