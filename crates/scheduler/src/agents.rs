//! What the scheduler does as agents come, report and go.

use std::{sync::Arc, time::Duration};

use archsweep_model::Offer;

use crate::{
    Action, Scheduler, Timer,
    dispatch::{Leased, Seat, SlotId, Task},
    fit,
    fleet::Agent,
    task::{AgentKey, Lease, Report},
};

impl Scheduler {
    pub(super) fn join(&mut self, agent: AgentKey, identity: String, mut offer: Offer) {
        offer.spread_system();
        let earlier = self.fleet.connection_of(&identity);
        if let Some(earlier) = earlier {
            self.dismiss(earlier, "it connected again".to_owned());
        }
        for (seat, parallelism) in Seat::all(&offer) {
            let meets = self.suspects.needs(&offer, seat);
            self.out.dispatcher.add_slot(SlotId { agent, seat }, parallelism, meets);
        }
        self.timers.set(self.now.saturating_add(self.policy.silence_ms), Timer::Silence(agent));

        let devices = offer.devices.clone();
        let is_novel = self.fleet.add(agent, Agent { identity, offer, last_heard: self.now });
        for (&key, run) in &mut self.runs {
            run.add_devices(&devices, &mut self.out);
            if is_novel {
                run.try_planning(&self.fleet, &mut self.out);
            }
            self.touched.insert(key);
        }
    }

    pub(super) fn hear(&mut self, key: AgentKey, reports: Vec<(Lease, Report)>) {
        let Some(agent) = self.fleet.agents.get_mut(&key) else { return };
        agent.last_heard = self.now;
        for (lease, report) in reports {
            // A report that is late, repeated or about another's work has no lease to end.
            if let Some(leased) = self.out.dispatcher.complete(self.now, key, lease, &report)
                && let Some(report) = self.screen(leased, report)
                && let Err(reason) = self.accept(leased, report)
            {
                tracing::warn!("{reason}");
                self.retry(leased.task, &reason);
            }
        }
    }

    pub(super) fn lose(&mut self, agent: AgentKey, reason: &str) {
        let Some(Agent { offer, .. }) = self.fleet.remove(agent) else { return };
        let reason = format!("the agent on {} was lost ({reason})", offer.host);
        for (seat, _) in Seat::all(&offer) {
            let begun = self.out.dispatcher.remove_slot(self.now, SlotId { agent, seat }, &reason);
            begun.into_iter().rev().for_each(|task| self.retry(task, &reason));
        }
    }

    pub(super) fn check_silence(&mut self, key: AgentKey) {
        let Some(agent) = self.fleet.agents.get(&key) else { return };
        let deadline = agent.last_heard.saturating_add(self.policy.silence_ms);
        if deadline > self.now {
            self.timers.set(deadline, Timer::Silence(key));
        } else {
            let silence = Duration::from_millis(self.policy.silence_ms);
            self.dismiss(key, format!("it was silent for {silence:?}"));
        }
    }

    pub(super) fn give_up(&mut self, task: Task, reason: &Arc<str>) {
        if !self.settle_doubt(task, None)
            && let Some(run) = self.runs.get_mut(&task.run)
        {
            run.give_up(task.purpose, reason, &mut self.out);
            self.touched.insert(task.run);
        }
    }

    fn dismiss(&mut self, agent: AgentKey, reason: String) {
        self.lose(agent, &reason);
        self.actions.push(Action::Dismiss { agent, reason });
    }

    fn accept(&mut self, Leased { task, slot, .. }: Leased, report: Report) -> Result<(), String> {
        let run = self.runs.get_mut(&task.run);
        let (Some(run), Some(agent)) = (run, self.fleet.agents.get(&slot.agent)) else {
            return Ok(());
        };
        self.touched.insert(task.run);
        let device = slot.seat.device(&agent.offer);
        fit::check(run.job(task.purpose, device, &self.out).as_ref(), &report).map_err(|flaw| {
            format!("a result from the agent on {} was refused, as {flaw}", agent.offer.host)
        })?;
        run.accept(task.purpose, device, report, &mut self.out);
        Ok(())
    }

    pub(super) fn retry(&mut self, mut task: Task, reason: &str) {
        task.failed_attempts += 1;
        if task.failed_attempts < self.policy.max_attempts {
            self.out.dispatcher.requeue(task);
        } else {
            let reason = format!("given up after attempt {}: {reason}", task.failed_attempts);
            self.give_up(task, &reason.into());
        }
    }
}
