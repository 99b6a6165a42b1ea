//! Feeds a device's runner and collects what it finishes, in batches.

use std::{
    collections::{HashMap, HashSet},
    mem,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use archsweep_launcher::Array;
use archsweep_model::{Device, DeviceKind, Digest, Execution};
use archsweep_proto::transfer::distinct;
use parking_lot::Mutex;
use tokio::{
    sync::{
        mpsc, oneshot, {self},
    },
    time::{Instant, timeout_at},
};

use crate::{
    link::{Answer, Broken, Fetcher, Inbox, ResultReporter, Tasks, Ticket},
    runner::{Finished, Job, Loan, Runner},
};

/// A batch of results stops growing here, and then the runner's own bound holds the device back.
const BATCH_BYTES: u64 = 64 << 20;
/// The least time between the batches of a device that has plenty to do. Each costs a call and a
/// write of the journal, which is more than a small cell costs.
const BATCH_SPACING: Duration = Duration::from_millis(50);

/// A runner as the agent keeps it from one connection to the next.
pub(crate) struct Station {
    pub device: Device,
    loans: Option<mpsc::Sender<oneshot::Sender<Loan>>>,
    jobs: mpsc::UnboundedSender<Job>,
    finished: sync::Mutex<mpsc::Receiver<Finished>>,
    /// Jobs are not named by lease: a job of a lost connection may finish after a restarted
    /// coordinator has given the same number to other work.
    next_job: AtomicU64,
}

impl Station {
    pub fn new(Runner { device, jobs, finished, loans }: Runner) -> Self {
        Self { device, loans, jobs, finished: finished.into(), next_job: AtomicU64::new(0) }
    }

    pub fn uuid(&self) -> &str {
        &self.device.uuid
    }

    /// Waits until no kernel runs on the device and no worker holds it.
    pub async fn borrow(&self) -> Option<Loan> {
        let (borrower, loan) = oneshot::channel();
        self.loans.as_ref()?.send(borrower).await.ok()?;
        loan.await.ok()
    }

    /// Only to be asked between connections.
    pub async fn has_stopped(&self) -> bool {
        self.jobs.is_closed() || self.finished.lock().await.is_closed()
    }

    pub fn stopped_reason(&self) -> String {
        format!("device {} stopped working and is no longer offered", self.uuid())
    }

    /// Ends the runner at once. The future resolves when its worker is gone.
    pub fn close(self) -> impl Future<Output = ()> {
        let mut finished = self.finished.into_inner();
        drop(self.jobs);
        async move { while finished.recv().await.is_some() {} }
    }
}

/// A station's work for one connection.
struct Shift {
    station: Arc<Station>,
    reporter: Arc<ResultReporter>,
    /// By job.
    running: Mutex<HashMap<u64, Ticket>>,
}

/// Starts the tasks that run one connection's cells on a device.
pub(crate) fn attach(
    station: &Arc<Station>,
    reporter: &Arc<ResultReporter>,
    fetcher: &Arc<Fetcher>,
    tasks: &mut Tasks,
) -> Inbox<Execution> {
    let shift =
        Shift { station: station.clone(), reporter: reporter.clone(), running: Mutex::default() };
    let shift = Arc::new(shift);
    let (inbox, assigned) = mpsc::unbounded_channel();
    tasks.spawn(shift.clone().feed(assigned, fetcher.clone()));
    tasks.spawn(shift.collect());
    inbox
}

impl Shift {
    fn stopped(&self) -> Broken {
        Broken(self.station.stopped_reason())
    }

    async fn feed(
        self: Arc<Self>,
        mut assigned: mpsc::UnboundedReceiver<Vec<(Ticket, Execution)>>,
        fetcher: Arc<Fetcher>,
    ) -> Result<(), Broken> {
        let (mut batches, kind) = (Vec::new(), self.station.device.class.kind);
        while assigned.recv_many(&mut batches, usize::MAX).await > 0 {
            let wanted = |(ticket, _): &(Ticket, _)| !ticket.cancel.is_cancelled();
            let cells: Vec<_> = batches.drain(..).flatten().filter(wanted).collect();
            let lacking =
                fetcher.fetch_both(|is_transient| needed_blobs(&cells, kind, is_transient)).await?;
            let mut refused = Vec::new();
            for (ticket, execution) in cells {
                let blobs = code(&execution, kind).chain(execution.launch.input_blobs());
                if let Some(reason) = lacking.reason(blobs.chain(execution.mode.blobs())) {
                    refused.push(Answer::cell_not_run(ticket, &reason));
                    continue;
                }
                let id = self.station.next_job.fetch_add(1, Ordering::Relaxed);
                let job = Job { id, execution, cancel: ticket.cancel.clone() };
                self.running.lock().insert(id, ticket);
                self.station.jobs.send(job).map_err(|_| self.stopped())?;
            }
            self.reporter.deliver(refused).await?;
        }
        Ok(())
    }

    /// What finishes while one batch travels makes the next. A batch waits to grow only while the
    /// device has more cells left than the batch answers, so new cells come before it runs dry.
    async fn collect(self: Arc<Self>) -> Result<(), Broken> {
        let mut finished = self.station.finished.lock().await;
        let (mut next, mut due) = (Batch::default(), Instant::now());
        loop {
            if next.answers.is_empty() {
                self.add(&mut next, finished.recv().await.ok_or_else(|| self.stopped())?);
            }
            while next.has_room()
                && next.answers.len() < self.running.lock().len()
                && let Ok(Some(job)) = timeout_at(due, finished.recv()).await
            {
                self.add(&mut next, job);
            }
            while next.has_room()
                && let Ok(job) = finished.try_recv()
            {
                self.add(&mut next, job);
            }
            due = Instant::now() + BATCH_SPACING;
            let mut delivery = pin!(self.reporter.deliver(mem::take(&mut next).answers));
            loop {
                tokio::select! {
                    biased;
                    delivered = &mut delivery => break delivered?,
                    Some(job) = finished.recv(), if next.has_room() => self.add(&mut next, job),
                }
            }
        }
    }

    /// The jobs of earlier connections are not in `running`, and are dropped here.
    fn add(&self, batch: &mut Batch, Finished { id, outcome, arrays }: Finished) {
        let Some(ticket) = self.running.lock().remove(&id) else { return };
        for (_, array) in &arrays {
            batch.bytes += match array {
                Array::Memory(bytes) => bytes.len() as u64,
                // Only large arrays are files, so one is a batch's worth.
                Array::File(_) => BATCH_BYTES,
            };
        }
        batch.answers.push(Answer::cell(ticket, outcome, arrays));
    }
}

#[derive(Default)]
struct Batch {
    answers: Vec<Answer>,
    bytes: u64,
}

impl Batch {
    fn has_room(&self) -> bool {
        self.bytes < BATCH_BYTES
    }
}

/// What a device of this kind runs: a GPU the image, and a reference device the PTX.
fn code(execution: &Execution, kind: DeviceKind) -> impl Iterator<Item = Digest> {
    let artifact = &execution.artifact;
    let code =
        if kind == DeviceKind::Reference { artifact.runnable_ptx() } else { &artifact.image.parts };
    code.iter().copied()
}

fn needed_blobs(
    cells: &[(Ticket, Execution)],
    kind: DeviceKind,
    is_transient: bool,
) -> Vec<Digest> {
    let executions =
        || cells.iter().filter(|it| it.0.is_transient() == is_transient).map(|it| &it.1);
    let mut seen = HashSet::new();
    let launches = executions().map(|it| &it.launch).filter(|it| seen.insert(Arc::as_ptr(it)));
    let images = executions().flat_map(|it| code(it, kind).chain(it.mode.blobs()));
    distinct(images.chain(launches.flat_map(|launch| launch.input_blobs())))
}
