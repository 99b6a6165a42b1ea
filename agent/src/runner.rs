//! The seam between the agent, which talks to the coordinator, and whatever runs cells.

use archsweep_launcher::Array;
use archsweep_model::{Device, Digest, Execution, Outcome};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// One cell to run. Its blobs are in the agent's store by now.
pub struct Job {
    pub id: u64,
    pub execution: Execution,
    /// Once cancelled, the job is skipped or stopped, and ends as `NotRun`.
    pub cancel: CancellationToken,
}

/// Every job is answered exactly once.
pub struct Finished {
    pub id: u64,
    pub outcome: Outcome,
    /// The bytes behind every digest in `outcome`, unless they are in the agent's store.
    pub arrays: Vec<(Digest, Array)>,
}

/// A device with the task that serves it. Dropping `jobs` ends the task and its worker.
pub struct Runner {
    pub device: Device,
    pub jobs: mpsc::UnboundedSender<Job>,
    /// Bounded, so that a slow network holds the device back instead of filling memory.
    /// It closes once the worker's process is gone.
    pub finished: mpsc::Receiver<Finished>,
    /// For a device that holds one process at a time.
    pub loans: Option<mpsc::Sender<oneshot::Sender<Loan>>>,
}

/// The device has no worker until this is dropped.
pub type Loan = oneshot::Sender<()>;
