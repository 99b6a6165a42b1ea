//! Keeps one device's worker fed, timed and alive.
//!
//! The worker runs cells in the order sent and names each phase before it starts. So whatever goes
//! wrong belongs to the oldest unanswered cell, or to none if that cell has not begun.
//!
//! A cell that asks for a sanitizer has a worker of its own, in place of the warm one: a GPU in
//! exclusive mode takes only one.

use std::{collections::VecDeque, future::pending, io, sync::Arc, time::Duration};

use archsweep_cuda::nvml::Watch;
use archsweep_launcher::{Array, Phase};
use archsweep_model::{Device, DeviceKind, Digest, ImageKind, Outcome, Status};
use archsweep_store::Blobs;
use tokio::{
    sync::{mpsc, oneshot},
    task::{JoinHandle, spawn_blocking},
    time::{Instant, sleep_until, timeout},
};

use super::{
    process::{Program, Worker},
    protocol::{Carried, Reply},
    sanitizer, unless_shared,
};
use crate::runner::{Finished, Job, Loan, Runner};

/// Cells that a worker holds, so that it never waits for the next.
const PIPELINE: usize = 16;
/// Answers that may wait for the agent before the device is held back.
const BACKLOG: usize = 64;
/// Added to a case's timeout, for the launch itself and a busy host.
const TIMEOUT_SLACK: Duration = Duration::from_millis(100);
/// A cancelled cell may run on this long, since a new worker costs more.
const CANCEL_GRACE: Duration = Duration::from_millis(100);
/// Workers in a row that may die before any cell begins. Then the waiting cells are given up.
const STARTS: u32 = 3;
/// How often a cell is begun when its worker keeps being killed, as by a lack of memory.
const DEATHS: u32 = 3;
const CANCELLED: &str = "cancelled";

#[derive(Clone, Copy, PartialEq)]
enum State {
    Starting,
    /// Between cells.
    Idle,
    Busy(Phase),
}

struct Supervisor {
    device: Device,
    program: Arc<Program>,
    blobs: Blobs,
    worker: Option<Worker>,
    state: State,
    since: Instant,
    /// When to stop the oldest sent job, which is cancelled.
    stop_at: Option<Instant>,
    failed_starts: u32,
    /// Whether a program had the device last. Another is likely to follow, so no worker is kept warm.
    was_lent: bool,
    /// Workers that were killed during the oldest job.
    deaths: u32,
    /// When the oldest sent job began to keep the device from other work.
    began: Instant,
    /// The index of the sanitizer to use. It moves on when one fails.
    sanitizer: usize,
    waiting: VecDeque<Job>,
    sent: VecDeque<Job>,
    answers: VecDeque<Finished>,
    /// A fault or a timeout on a GPU. It is the cell's only if the next worker can use that GPU.
    doubted: Option<Finished>,
    /// Since the worker's start. One that hangs cannot tell what its own has seen.
    watch: Option<JoinHandle<Watch>>,
}

/// Serves `device`, beginning with a worker that is ready.
pub(super) fn spawn(
    device: Device,
    worker: Worker,
    program: &Arc<Program>,
    blobs: &Blobs,
) -> Runner {
    let (jobs, inbox) = mpsc::unbounded_channel();
    let (outbox, finished) = mpsc::channel(BACKLOG);
    let supervisor = Supervisor {
        device: device.clone(),
        program: program.clone(),
        blobs: blobs.clone(),
        worker: Some(worker),
        state: State::Idle,
        since: Instant::now(),
        stop_at: None,
        failed_starts: 0,
        was_lent: false,
        deaths: 0,
        began: Instant::now(),
        sanitizer: 0,
        waiting: VecDeque::new(),
        sent: VecDeque::new(),
        answers: VecDeque::new(),
        doubted: None,
        watch: watch(&device),
    };
    let (loans, borrowers) = mpsc::channel(1);
    tokio::spawn(supervisor.run(inbox, outbox, borrowers));
    Runner { device, jobs, finished, loans: Some(loans) }
}

fn watch(device: &Device) -> Option<JoinHandle<Watch>> {
    let uuid = (device.class.kind == DeviceKind::Gpu).then(|| device.uuid.clone())?;
    Some(spawn_blocking(move || Watch::begin(&uuid)))
}

/// Never ends when there is nothing to wait for.
async fn when_some<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

impl Supervisor {
    async fn run(
        mut self,
        mut inbox: mpsc::UnboundedReceiver<Job>,
        outbox: mpsc::Sender<Finished>,
        mut borrowers: mpsc::Receiver<oneshot::Sender<Loan>>,
    ) {
        loop {
            self.feed().await;
            let deadline = self.deadline();
            let cancel = self.sent.front().filter(|_| self.stop_at.is_none());
            tokio::select! {
                biased;
                () = when_some(cancel.map(|job| job.cancel.cancelled())) => {
                    self.stop_at = Some(Instant::now() + CANCEL_GRACE);
                }
                () = when_some(self.stop_at.map(sleep_until)) => {
                    self.end_oldest(Outcome::without_output(Status::NotRun, CANCELLED), Vec::new(), true);
                    self.retire().await;
                }
                room = outbox.reserve(), if !self.answers.is_empty() => {
                    let (Ok(room), Some(answer)) = (room, self.answers.pop_front()) else { break };
                    room.send(answer);
                }
                job = inbox.recv() => match job {
                    Some(job) => self.waiting.push_back(job),
                    None => break,
                },
                Some(borrower) = borrowers.recv(), if self.sent.is_empty() && self.answers.is_empty() && self.doubted.is_none() => {
                    self.lend(borrower).await;
                }
                // Ahead of the deadline, so that a slow agent never looks like a slow kernel.
                reply = when_some(self.worker.as_mut().map(Worker::reply)) => self.hear(reply).await,
                () = when_some(deadline.map(sleep_until)) => self.time_out().await,
            }
        }
        self.retire().await;
        self.give_up(Outcome::without_output(Status::NotRun, "the agent stopped"));
        for answer in self.doubted.into_iter().chain(self.answers) {
            let _ = outbox.send(answer).await;
        }
    }

    async fn lend(&mut self, borrower: oneshot::Sender<Loan>) {
        self.retire().await;
        self.was_lent = true;
        let (loan, returned) = oneshot::channel();
        drop(borrower.send(loan));
        let _ = returned.await;
    }

    async fn feed(&mut self) {
        loop {
            self.refuse_hopeless();
            let tool = self.waiting.front().and_then(|job| job.execution.mode.sanitizer);
            let is_in_the_way = self.worker.as_ref().is_some_and(|it| it.tool != tool);
            if is_in_the_way && self.sent.is_empty() {
                self.retire().await;
            }
            self.was_lent &= self.waiting.is_empty();
            if self.worker.is_some()
                || self.was_lent
                || self.failed_starts > 0 && self.waiting.is_empty()
            {
                break;
            }
            let under = tool.map(|tool| (&*self.program.sanitizers[self.sanitizer], tool));
            match Worker::spawn(&self.program, &self.blobs, Some(&self.device.uuid), under) {
                Ok(worker) => self.worker = Some(worker),
                Err(reason) if tool.is_some() => self.pass_over_sanitizer(&reason),
                Err(reason) => self.count_failed_start(&reason),
            }
            self.watch = watch(&self.device);
            self.enter(State::Starting);
            self.began = self.since;
        }
        loop {
            self.refuse_hopeless();
            let Some(job) = self.waiting.pop_front() else { break };
            let tool = job.execution.mode.sanitizer;
            let has_room = self.state != State::Starting
                && self.sent.len() < if tool.is_some() { 1 } else { PIPELINE }
                && self.answers.len() < PIPELINE;
            let Some(worker) = self.worker.as_mut().filter(|it| has_room && it.tool == tool) else {
                self.waiting.push_front(job);
                break;
            };
            if let Err(error) = worker.send(&job.execution) {
                self.refuse(&job, &format!("cannot send the cell to the worker: {error}"));
                continue;
            }
            if self.sent.is_empty() {
                self.enter(State::Idle);
            }
            self.sent.push_back(job);
        }
    }

    /// Answers the jobs at the head of the queue that need no worker.
    fn refuse_hopeless(&mut self) {
        while let Some(job) = self.waiting.pop_front() {
            if job.cancel.is_cancelled() {
                self.refuse(&job, CANCELLED);
            } else if job.execution.mode.sanitizer.is_some() && self.program.sanitizers.is_empty() {
                self.refuse(&job, "this agent has no compute-sanitizer");
            } else {
                return self.waiting.push_front(job);
            }
        }
    }

    fn is_gpu(&self) -> bool {
        self.device.class.kind == DeviceKind::Gpu
    }

    fn is_sanitized(&self) -> bool {
        self.worker.as_ref().is_some_and(|it| it.tool.is_some())
    }

    /// Whether loading the oldest job's image is the work of the driver's compiler or linker.
    fn needs_drivers_compiler(&self) -> bool {
        let image = self.sent.front().map(|job| &job.execution.artifact.image);
        self.is_gpu() && image.is_some_and(|it| it.kind != ImageKind::Cubin || it.needs_link)
    }

    fn enter(&mut self, state: State) {
        self.state = state;
        self.since = Instant::now();
    }

    fn limit(&self) -> Option<Duration> {
        self.worker.as_ref()?;
        match self.state {
            State::Starting | State::Busy(Phase::SelfTest) => Some(self.program.start_limit),
            State::Busy(Phase::Kernel) => {
                let timeout = Duration::from_millis(self.sent.front()?.execution.launch.timeout_ms);
                Some(if self.is_sanitized() { sanitizer::kernel_limit(timeout) } else { timeout })
            }
            State::Idle | State::Busy(_) => self.sent.front().map(|_| self.program.step_limit),
        }
    }

    fn deadline(&self) -> Option<Instant> {
        self.since.checked_add(self.limit()? + TIMEOUT_SLACK)
    }

    async fn hear(&mut self, reply: Option<Reply>) {
        match reply {
            Some(Reply::Candidates(_) | Reply::Found(_)) => self.enter(State::Starting),
            Some(Reply::Ready) => {
                self.answers.extend(self.doubted.take());
                self.enter(State::Idle);
            }
            Some(Reply::Unusable(reason)) => self.abandon(Status::NotRun, &reason).await,
            Some(Reply::Entered(phase)) => {
                self.failed_starts = 0;
                if self.state == State::Idle && !self.is_sanitized() {
                    self.began = Instant::now();
                }
                self.enter(State::Busy(phase));
            }
            Some(Reply::Done { outcome, arrays, spent }) => {
                self.finish(outcome, arrays, spent).await;
            }
            None => self.bury().await,
        }
    }

    async fn finish(&mut self, mut outcome: Outcome, arrays: Vec<(Digest, Carried)>, spent: bool) {
        let Some(worker) = &mut self.worker else { return };
        let adopt = |(digest, array)| Ok((digest, worker.adopt(array, &self.blobs)?));
        let arrays: io::Result<Vec<_>> = arrays.into_iter().map(adopt).collect();
        let spent = spent || worker.tool.is_some();
        if worker.tool.is_some() {
            worker.await_sanitizer().await;
            outcome.device_us = self.began.elapsed().as_micros() as u64;
            match sanitizer::hazards(&worker.sanitizer_log()) {
                Ok(hazards) => outcome.hazards = hazards,
                // A trap is an error to the sanitizer, and no hazard.
                Err(_) if outcome.status == Status::Fault => {}
                Err(doubt) => {
                    self.retire().await;
                    return self.pass_over_sanitizer(&doubt);
                }
            }
        }
        if spent && let Some(assertion) = worker.stop().await.assertion() {
            outcome.reason = outcome.reason.map(|reason| format!("{reason}: {assertion}").into());
        }
        match arrays {
            Ok(arrays) => self.end_oldest(outcome, arrays, spent),
            Err(error) => {
                let reason = format!("cannot keep an output: {error}");
                self.end_oldest(Outcome::without_output(Status::NotRun, reason), Vec::new(), spent);
            }
        }
        if spent {
            self.retire().await;
        }
    }

    /// The worker has gone by itself.
    async fn bury(&mut self) {
        let is_compiling = self.needs_drivers_compiler();
        let Some(worker) = &mut self.worker else { return };
        let ending = worker.stop().await;
        let (status, who) = match self.state {
            State::Busy(Phase::SelfTest) if !self.program.checks_on_host => {
                return self.check_on_host(&ending.to_string()).await;
            }
            State::Busy(Phase::Kernel) if ending.crashed() => {
                (Status::Fault, "the worker crashed while the kernel ran, and")
            }
            State::Busy(Phase::Loading) if ending.crashed() && is_compiling => {
                (Status::BuildFailed, "the driver's compiler crashed: the worker")
            }
            State::Busy(Phase::Loading) if ending.crashed() => {
                (Status::LaunchFailed, "the worker crashed while loading the image, and")
            }
            State::Busy(_) if self.deaths + 1 < DEATHS && !self.is_sanitized() => {
                tracing::warn!("a worker of {} {ending}; its cell runs again", self.device.uuid);
                self.deaths += 1;
                return self.retire().await;
            }
            _ => (Status::NotRun, "the worker"),
        };
        self.abandon(status, &format!("{who} {ending}")).await;
    }

    async fn time_out(&mut self) {
        let (status, what) = match self.state {
            State::Busy(Phase::SelfTest) if !self.program.checks_on_host => {
                return self.check_on_host("hung").await;
            }
            State::Busy(Phase::Kernel) => (Status::Timeout, "the kernel did not end"),
            // The limit is ours, and the kernel has not begun.
            State::Busy(Phase::Loading) if self.needs_drivers_compiler() => {
                (Status::NotRun, "the driver's compiler did not end")
            }
            State::Busy(Phase::Loading) => (Status::Timeout, "the image did not load"),
            _ => (Status::NotRun, "the worker did not answer"),
        };
        let limit = self.limit().unwrap_or_default();
        let (reason, watch) = (format!("{what} within {limit:?}"), self.watch.take());
        let health = async {
            let watch = watch?.await.ok()?;
            spawn_blocking(move || watch.health()).await.ok()
        };
        match timeout(self.program.start_limit, health).await {
            Ok(Some(it)) if it.has_failed => {
                self.abandon(Status::NotRun, &(reason + &it.remark)).await
            }
            _ => self.abandon(status, &reason).await,
        }
    }

    /// Runs the cell again, on a worker that leaves the checking of large buffers to the host.
    async fn check_on_host(&mut self, ending: &str) {
        let device = &self.device.uuid;
        tracing::warn!("the host hashes all arrays of {device}: a worker's self-test {ending}");
        Arc::make_mut(&mut self.program).checks_on_host = true;
        self.retire().await;
    }

    /// Drops the worker. The cell that it had begun, if any, ends with `status`.
    async fn abandon(&mut self, status: Status, reason: &str) {
        let is_machines = status == Status::NotRun && self.state != State::Busy(Phase::Loading);
        let mut outcome = Outcome::without_output(status, reason);
        outcome.machine_fault = outcome.reason.clone().filter(|_| is_machines && self.is_gpu());
        outcome.device_us = self.began.elapsed().as_micros() as u64;
        if let Some(worker) = self.worker.as_ref().filter(|it| it.tool.is_some()) {
            match sanitizer::hazards(&worker.sanitizer_log()) {
                Ok(hazards) if !hazards.is_empty() => outcome.hazards = hazards,
                // The check was cut short, which may be the sanitizer's own slowness.
                _ if status == Status::Timeout => outcome.status = Status::NotRun,
                said => {
                    let said = said.err().map(|it| format!("; {it}")).unwrap_or_default();
                    self.retire().await;
                    return self.pass_over_sanitizer(&format!("{reason}{said}"));
                }
            }
        }
        let had_begun = matches!(self.state, State::Busy(_));
        if had_begun {
            self.end_oldest(outcome, Vec::new(), true);
        }
        self.retire().await;
        if !had_begun {
            self.count_failed_start(reason);
        }
    }

    /// Kills the worker and takes back the cells that it held.
    async fn retire(&mut self) {
        if let Some(mut worker) = self.worker.take() {
            worker.stop().await;
        }
        self.stop_at = None;
        while let Some(job) = self.sent.pop_back() {
            self.waiting.push_front(job);
        }
    }

    /// Leaves the next waiting job to the next sanitizer, or refuses it after the last.
    fn pass_over_sanitizer(&mut self, reason: &str) {
        let path = self.program.sanitizers[self.sanitizer].display();
        let reason = format!("{path} did not check the kernel: {reason}");
        tracing::debug!("{reason}");
        self.sanitizer = (self.sanitizer + 1) % self.program.sanitizers.len();
        let is_lost = |job: &mut Job| self.sanitizer == 0 && job.execution.mode.sanitizer.is_some();
        if let Some(job) = self.waiting.pop_front_if(is_lost) {
            self.refuse(&job, &reason);
        }
    }

    fn count_failed_start(&mut self, reason: &str) {
        let problem = super::unusable(&self.device, reason);
        tracing::warn!("{problem}");
        self.failed_starts = self.failed_starts.saturating_add(1);
        if let Some(mut doubted) = self.doubted.take() {
            let before = doubted.outcome.reason.unwrap_or_default();
            doubted.outcome = Outcome::of_machine(format!("{before}, and since then {problem}"));
            self.answers.push_back(doubted);
        }
        if self.failed_starts >= STARTS {
            self.give_up(Outcome::of_machine(problem));
        }
    }

    fn give_up(&mut self, outcome: Outcome) {
        let answer =
            |job: Job| Finished { id: job.id, outcome: outcome.clone(), arrays: Vec::new() };
        self.answers.extend(self.waiting.drain(..).map(answer));
    }

    /// `is_last` where the worker ends with this job. Only then is there a next one, whose start can
    /// show whose fault it was. A changed guard band is a fault too, but leaves the worker alive.
    fn end_oldest(&mut self, outcome: Outcome, arrays: Vec<(Digest, Array)>, is_last: bool) {
        (self.stop_at, self.deaths) = (None, 0);
        self.enter(State::Idle);
        let has_died = is_last && matches!(outcome.status, Status::Fault | Status::Timeout);
        match self.sent.pop_front() {
            Some(job) if job.cancel.is_cancelled() => self.refuse(&job, CANCELLED),
            Some(job) if self.is_gpu() && job.execution.mode.sanitizer.is_none() && has_died => {
                let outcome = unless_shared(&self.device, outcome);
                self.answers.extend(self.doubted.replace(Finished { id: job.id, outcome, arrays }));
            }
            Some(job) => self.answers.push_back(Finished { id: job.id, outcome, arrays }),
            None => {}
        }
    }

    fn refuse(&mut self, job: &Job, reason: &str) {
        let outcome = Outcome::without_output(Status::NotRun, reason);
        self.answers.push_back(Finished { id: job.id, outcome, arrays: Vec::new() });
    }
}
