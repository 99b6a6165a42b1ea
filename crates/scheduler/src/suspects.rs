//! Tells a broken GPU from a broken kernel, by trying a cell that faulted on a twin of its device.
//!
//! The fault stays the cell's result whatever the twin does, since a kernel may fault only now and
//! then. A device that is set aside takes no more cells for its class, only those that name it.

use std::collections::{BTreeMap, HashMap};

use archsweep_model::{CellId, Device, DeviceKind, Offer, Status, Time};

use crate::{
    Scheduler, Timer,
    dispatch::{Leased, Need, Seat, SlotId, Task},
    fit,
    run::LiveRun,
    task::{Purpose, Report, RunKey},
};

/// Faults that a twin does not share, with no cell passed between them.
const STRIKES: u32 = 3;
const ASIDE_FOR_MS: Time = 60 * 60 * 1000;

#[derive(Default)]
pub struct Suspects {
    /// The device of each fault that waits for a twin's answer.
    doubts: BTreeMap<(RunKey, CellId), Device>,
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
    /// Gives the report back, unless it is a fault to try on a twin, or a twin's answer.
    pub(super) fn screen(&mut self, leased: Leased, report: Report) -> Option<Report> {
        let Leased { task, slot, .. } = leased;
        let device = self.fleet.agents.get(&slot.agent).and_then(|it| slot.seat.device(&it.offer));
        let device = device.filter(|it| it.class.kind == DeviceKind::Gpu);
        let (Purpose::Cell(cell), Some(device), Report::Ran(outcome, _)) =
            (task.purpose, device, &report)
        else {
            return Some(report);
        };
        let has_passed = outcome.status == Status::Ok;
        if has_passed {
            self.suspects.strikes.remove(&device.uuid);
        }
        if self.suspects.doubts.contains_key(&(task.run, cell)) {
            let passed_on = has_passed.then(|| name(device));
            self.settle_doubt(task, passed_on);
            return None;
        }
        let is_twin = |it: &&Device| {
            (&it.class, it.memory_bytes) == (&device.class, device.memory_bytes)
                && it.uuid != device.uuid
                && !self.suspects.aside.contains_key(&it.uuid)
        };
        let may_move = outcome.status == Status::Fault
            && matches!(self.out.dispatcher.need(task.pool), Need::Class(_));
        // The twin with the cleanest record, so that two broken ones do not vouch for each other.
        let strikes = |it: &&Device| self.suspects.strikes.get(&it.uuid).copied();
        let twin = may_move.then(|| self.fleet.devices().filter(is_twin).min_by_key(strikes));
        let Some(twin) = twin.flatten() else { return Some(report) };
        let Some(sweep) = self.runs.get_mut(&task.run).and_then(LiveRun::sweep_mut) else {
            return Some(report);
        };
        if fit::check(sweep.job(cell, Some(device)).as_ref(), &report).is_err() {
            return Some(report);
        }
        sweep.hold(cell, device, outcome, &mut self.out);
        let pool = self.out.dispatcher.pool(Need::Device(twin.class.clone(), twin.uuid.clone()));
        self.out.dispatcher.requeue(Task { pool, ..task });
        self.suspects.doubts.insert((task.run, cell), device.clone());
        None
    }

    /// Ends the cell whose fault this task was to check. Returns whether there was one.
    pub(super) fn settle_doubt(&mut self, check: Task, passed_on: Option<String>) -> bool {
        let Purpose::Cell(cell) = check.purpose else { return false };
        let Some(device) = self.suspects.doubts.remove(&(check.run, cell)) else { return false };
        let mut remark = String::new();
        if let Some(twin) = passed_on {
            remark = format!("; the same cell passed on its twin {twin}");
            if self.strike(&device) {
                remark += &format!(". {}", verdict(&device));
            }
        }
        if let Some(sweep) = self.runs.get_mut(&check.run).and_then(LiveRun::sweep_mut) {
            sweep.release(cell, &remark, &mut self.out);
            self.touched.insert(check.run);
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
    fn strike(&mut self, device: &Device) -> bool {
        if self.suspects.aside.contains_key(&device.uuid) {
            return true;
        }
        let strikes = self.suspects.strikes.entry(device.uuid.clone()).or_default();
        *strikes += 1;
        if *strikes < STRIKES {
            return false;
        }
        let (back, verdict) = (self.now.saturating_add(ASIDE_FOR_MS), verdict(device));
        tracing::warn!("{verdict}");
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
        "{device} is set aside for an hour: it faulted on {STRIKES} cells in a row that a twin passed"
    )
}
