//! Keeps a narrowed run on its own devices, and shows what a run's tasks wait for.

use archsweep_model::{Offer, Scope, Time};

use super::{Dispatcher, Need, PoolId, Seat, SlotId};
use crate::task::{AgentKey, RunKey};

impl Dispatcher {
    /// The slots that meet the need and, if it is for a device, lie within the scope.
    pub fn pool_within(&mut self, need: Need, scope: &Scope) -> PoolId {
        if !scope.is_narrow() || need.device().is_none() {
            return self.pool(need);
        }
        let (whole, known) = (self.pool(need.clone()), self.pools.len());
        let id = self.pool(Need::Within(need.into(), scope.clone().into()));
        if id == known {
            self.narrowed.entry(whole).or_default().push(id);
            let slots = self
                .slots
                .iter()
                .filter(|(_, it)| it.pools.contains(&whole) && self.reaches(id, &it.pools));
            for member in Vec::from_iter(slots.map(|(&member, _)| member)) {
                let Some(slot) = self.slots.get_mut(&member) else { continue };
                slot.pools.push(id);
                self.pools[id].members += 1;
                self.pools[id].ready.extend(slot.listed.map(|load| (load, member)));
            }
        }
        id
    }

    /// The narrowed pools that a slot of these pools belongs to.
    pub(super) fn narrowed_pools(&self, pools: &[PoolId]) -> Vec<PoolId> {
        let narrowed = pools.iter().filter_map(|pool| self.narrowed.get(pool)).flatten();
        narrowed.copied().filter(|&id| self.reaches(id, pools)).collect()
    }

    fn reaches(&self, narrowed: PoolId, pools: &[PoolId]) -> bool {
        let Need::Within(_, scope) = &self.pools[narrowed].need else { return false };
        pools.iter().any(|&pool| {
            matches!(&self.pools[pool].need, Need::At(host, pool)
                if scope.admits_host(host) && scope.admits_pool(pool.as_deref()))
        })
    }

    /// Each queue of the run, with its need, its length and whether no slot serves it.
    pub fn queues_of(&self, run: RunKey) -> Vec<(PoolId, Need, usize, bool)> {
        let queue = |&id: &PoolId| {
            let pool = &self.pools[id];
            (id, pool.need.clone(), pool.queues[&run].len(), pool.members == 0)
        };
        self.run_queues.get(&run).iter().flat_map(|queues| &queues.queued_in).map(queue).collect()
    }

    /// When the agent last held a lease.
    pub fn last_work(&self, now: Time, agent: AgentKey, offer: &Offer) -> Time {
        let slots =
            Seat::all(offer).filter_map(|(seat, _)| self.slots.get(&SlotId { agent, seat }));
        slots.map(|it| if it.leases.is_empty() { it.last_report } else { now }).max().unwrap_or(0)
    }
}
