//! What a kind of device must do in order to run cells.

use std::path::Path;

use archsweep_model::{Device, Digest, Execution, Outcome};
use archsweep_store::Blobs;
use serde::{Deserialize, Serialize};

/// Runs cells on one kind of device, inside a worker process.
pub trait Executor: Sized {
    /// Names for `CUDA_VISIBLE_DEVICES`, one for each device that was granted, or else why that one
    /// cannot be used. It needs no device to work, and may know of none.
    fn candidates() -> Vec<Result<String, String>> {
        Vec::new()
    }

    /// The devices that this process may use.
    fn devices() -> Result<Vec<Device>, String>;

    /// Takes a device, which has this index in [`Self::devices`].
    fn open(index: usize, device: &Device) -> Result<Self, String>;

    /// Nothing that the cell started may still be running on return, unless the worker is spent.
    fn execute(&mut self, execution: &Execution, context: &Context) -> Executed;
}

pub struct Executed {
    pub outcome: Outcome,
    /// The bytes behind every digest in `outcome`, unless they are in [`Context::blobs`]. Files lie
    /// directly in [`Context::scratch`].
    pub arrays: Vec<(Digest, Array)>,
    /// Whether the process is unfit for another cell, and must be replaced.
    pub spent: bool,
}

impl Executed {
    /// As `Mode::only_digests` asks.
    pub fn into_digests(mut self) -> Self {
        let outputs = std::mem::take(&mut self.outcome.outputs);
        let is_steady = outputs.iter().all(|it| it.digests.len() == 1);
        let digests = outputs.into_iter().filter(|_| is_steady).flat_map(|it| it.digests);
        self.outcome.kernel_mut().digests = digests.collect();
        Self { arrays: Vec::new(), ..self }
    }
}

/// What an executor has of the world outside it.
pub struct Context<'a> {
    pub blobs: &'a Blobs,
    /// Removed with the worker.
    pub scratch: &'a Path,
    /// Starts a phase's clock, also when it names the current phase again. It is cheap to repeat,
    /// and then starts the clock a few milliseconds early.
    pub enter: &'a dyn Fn(Phase),
}

/// What a worker is doing for the oldest cell that it has not answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Loading, compiling or linking the image.
    Loading,
    /// Moving inputs or outputs.
    Moving,
    /// One repeat: the only phase that the case's timeout covers.
    Kernel,
    /// Trying the worker's own kernels. What goes wrong now is no fault of the cell.
    SelfTest,
}

/// An output that is held until the coordinator has it or does not need it.
pub enum Array {
    Memory(Vec<u8>),
    /// Removed when dropped.
    File(tempfile::TempPath),
}
