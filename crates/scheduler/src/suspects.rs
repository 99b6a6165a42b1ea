//! Tells a broken GPU from a broken kernel, by trying a cell that failed on a twin of its device.
//!
//! A fault or a timeout stays the cell's result whatever the twin does, since a kernel may fault only
//! now and then. A failure of the machine is no result, and the twin's takes its place. A device that
//! is set aside takes no more cells for its class, only those that name it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use archsweep_model::{Device, DeviceKind, Offer, Status, Time};

use crate::{
    Scheduler, Timer,
    dispatch::{Leased, Need, PoolId, Seat, SlotId, Task},
    fit,
    run::LiveRun,
    task::{Purpose, Report, RunKey},
};

/// Failures that a twin does not share, with no cell passed between them.
const STRIKES: u32 = 3;
const ASIDE_FOR_MS: Time = 60 * 60 * 1000;
/// A cell that makes every GPU fail must not be taken round the fleet.
const MOST_TRIED: usize = 8;

/// A task that waits for a twin.
struct Doubt {
    /// The devices that it has failed on, and how.
    tried: Vec<(Device, Arc<str>)>,
    /// Its own, before it was given to the twin.
    pool: PoolId,
    /// Whether the last failure stands as its result.
    is_held: bool,
}

#[derive(Default)]
pub struct Suspects {
    doubts: BTreeMap<(RunKey, Purpose), Doubt>,
    /// By UUID.
    strikes: HashMap<String, u32>,
    /// By UUID, with the time at which each comes back.
    aside: BTreeMap<String, Time>,
}

impl Suspects {
    /// What a seat may be given.
    pub fn needs(&self, offer: &Offer, seat: Seat) -> Vec<Need> {
        let mut needs = Need::met_by(offer, seat);
        if seat.device(offer).is_some_and(|device| self.aside.contains_key(&device.uuid)) {
            needs.retain(names_a_device);
        }
        needs
    }

    pub fn forget(&mut self, run: RunKey) {
        self.doubts.retain(|key, _| key.0 != run);
    }
}

impl Scheduler {
    /// The devices that are set aside, by UUID, with the time at which each comes back.
    pub fn set_aside(&self) -> &BTreeMap<String, Time> {
        &self.suspects.aside
    }

    /// Gives the report back, unless it is a failure to try on a twin, or a twin's opinion of a fault.
    pub(super) fn screen(&mut self, leased: Leased, mut report: Report) -> Option<Report> {
        let Leased { mut task, slot, .. } = leased;
        let device = self.fleet.agents.get(&slot.agent).and_then(|it| slot.seat.device(&it.offer));
        let device = device.filter(|it| it.class.kind == DeviceKind::Gpu).cloned();
        let (Some(device), Report::Ran(outcome, _)) = (device, &mut report) else {
            return Some(report);
        };
        let (key, has_passed) = ((task.run, task.purpose), outcome.status == Status::Ok);
        if has_passed {
            self.suspects.strikes.remove(&device.uuid);
        }
        if self.suspects.doubts.get(&key).is_some_and(|it| it.is_held) {
            self.settle_doubt(task, has_passed.then(|| name(&device)));
            return None;
        }
        let doubt = self.suspects.doubts.remove(&key);
        task.pool = doubt.as_ref().map_or(task.pool, |it| it.pool);
        let mut tried = doubt.map(|it| it.tried).unwrap_or_default();
        if outcome.is_machines_fault() {
            tried.push((device.clone(), outcome.machine_fault.clone().unwrap_or_default()));
            return (!self.try_twin(task, tried, false)).then_some(report);
        }
        let told = Vec::from_iter(tried.iter().map(|(failed, why)| {
            let aside = if self.strike(failed, why) { "; it is set aside for an hour" } else { "" };
            format!("{}: {why}{aside}", name(failed))
        }));
        outcome.machine_fault = (!told.is_empty()).then(|| told.join("; and of ").into());
        let has_died = matches!(outcome.status, Status::Fault | Status::Timeout);
        let (Purpose::Cell(cell), true) = (task.purpose, has_died) else { return Some(report) };
        let (why, outcome) = (outcome.reason.clone().unwrap_or_default(), outcome.clone());
        let sweep = self.runs.get_mut(&task.run).and_then(LiveRun::sweep_mut);
        let fits = sweep
            .is_some_and(|it| fit::check(it.job(cell, Some(&device)).as_ref(), &report).is_ok());
        tried.push((device.clone(), why));
        if !fits || !self.try_twin(task, tried, true) {
            return Some(report);
        }
        let sweep = self.runs.get_mut(&task.run).and_then(LiveRun::sweep_mut)?;
        sweep.hold(cell, &device, &outcome, &mut self.out);
        None
    }

    /// Queues the task for a twin of the device that was tried last, if it may run on one.
    fn try_twin(&mut self, task: Task, tried: Vec<(Device, Arc<str>)>, is_held: bool) -> bool {
        let Some((last, _)) = tried.last().filter(|_| tried.len() < MOST_TRIED) else {
            return false;
        };
        let need = self.out.dispatcher.need(task.pool);
        let is_twin = |it: &&Device| {
            (&it.class, it.memory_bytes) == (&last.class, last.memory_bytes)
                && tried.iter().all(|(own, _)| own.uuid != it.uuid)
                && !self.suspects.aside.contains_key(&it.uuid)
        };
        let twins = self.fleet.devices().filter(is_twin);
        // The twin with the cleanest record, so that two broken ones do not vouch for each other.
        let strikes = |it: &(&Device, _)| self.suspects.strikes.get(&it.0.uuid).copied();
        let twin = twins.filter_map(|it| Some((it, narrowed_to(need, it)?))).min_by_key(strikes);
        let Some((_, need)) = twin else { return false };
        let pool = self.out.dispatcher.pool(need);
        self.out.dispatcher.requeue(Task { pool, ..task });
        self.suspects
            .doubts
            .insert((task.run, task.purpose), Doubt { tried, pool: task.pool, is_held });
        true
    }

    /// Ends the cell whose fault this task was to check, or gives a task whose twin is gone back to
    /// its class. Returns whether it did either.
    pub(super) fn settle_doubt(&mut self, task: Task, passed_on: Option<String>) -> bool {
        let Some(doubt) = self.suspects.doubts.remove(&(task.run, task.purpose)) else {
            return false;
        };
        let (Purpose::Cell(cell), true, Some((device, why))) =
            (task.purpose, doubt.is_held, doubt.tried.last())
        else {
            let task = Task { pool: doubt.pool, ..task };
            return task.failed_attempts < self.policy.max_attempts && {
                self.retry(task, "its GPU failed, and the twin was lost");
                true
            };
        };
        let mut remark = String::new();
        if let Some(twin) = passed_on {
            remark = format!("; the same cell passed on its twin {twin}");
            if self.strike(device, why) {
                remark += &format!(". {}", verdict(device));
            }
        }
        if let Some(sweep) = self.runs.get_mut(&task.run).and_then(LiveRun::sweep_mut) {
            sweep.release(cell, &remark, &mut self.out);
            self.touched.insert(task.run);
        }
        true
    }

    pub(super) fn recall_devices(&mut self) {
        let due = self.suspects.aside.extract_if(.., |_, back| *back <= self.now);
        for (uuid, _) in Vec::from_iter(due) {
            tracing::info!(uuid, "a device that was set aside takes cells again");
            self.suspects.strikes.remove(&uuid);
            self.reseat(&uuid, "");
        }
    }

    /// Returns whether the device is set aside.
    fn strike(&mut self, device: &Device, why: &str) -> bool {
        if self.suspects.aside.contains_key(&device.uuid) {
            return true;
        }
        let strikes = self.suspects.strikes.entry(device.uuid.clone()).or_default();
        *strikes += 1;
        if *strikes < STRIKES {
            return false;
        }
        let (back, verdict) = (self.now.saturating_add(ASIDE_FOR_MS), verdict(device));
        tracing::warn!("{verdict}. The last: {why}");
        self.suspects.aside.insert(device.uuid.clone(), back);
        self.timers.set(back, Timer::Recall);
        self.reseat(&device.uuid, &verdict);
        true
    }

    fn reseat(&mut self, uuid: &str, reason: &str) {
        for (&agent, connected) in &self.fleet.agents {
            if let Some(index) = connected.offer.devices.iter().position(|it| it.uuid == uuid) {
                let seat = Seat::Device(index);
                let needs = self.suspects.needs(&connected.offer, seat);
                self.out.dispatcher.reseat(self.now, SlotId { agent, seat }, needs, reason);
            }
        }
    }
}

/// `None` unless the need is for any member of a class, and this one will do.
fn narrowed_to(need: &Need, twin: &Device) -> Option<Need> {
    match need {
        Need::Class(class) => Some(Need::Device(class.clone(), twin.uuid.clone())),
        Need::On(need, platform) if twin.platform == Some(*platform) => narrowed_to(need, twin),
        Need::Within(need, scope) if scope.admits(twin) => narrowed_to(need, twin),
        _ => None,
    }
}

fn names_a_device(need: &Need) -> bool {
    match need {
        Need::Sanitized(need) | Need::On(need, _) | Need::Within(need, _) => names_a_device(need),
        need => !matches!(need, Need::Class(_)),
    }
}

fn name(device: &Device) -> String {
    format!("{} on {}", device.uuid, device.host)
}

fn verdict(device: &Device) -> String {
    let device = name(device);
    format!(
        "{device} is set aside for an hour: it failed on {STRIKES} cells in a row that a twin passed"
    )
}
