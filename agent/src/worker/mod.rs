//! Runs cells in child processes, so that no kernel can take the agent down.
//!
//! The agent's side is [`start`]; the child's side is [`serve`], over any [`Executor`].

mod child;
mod process;
mod protocol;
pub(crate) mod sanitizer;
mod supervisor;

use std::{path::Path, process::ExitCode, sync::Arc};

use archsweep_model::Device;
use archsweep_store::Blobs;
use archsweep_toolchain::Search;
pub use child::serve;
pub use process::Program;
use tokio::time::timeout;

pub use crate::reference::reference_runner;
use crate::{
    runner::Runner,
    worker::{process::Worker, protocol::Reply},
};

/// The worker for GPUs, with the sanitizers and the driver that `search` leads to.
pub fn gpu_program(helper: &Path, search: &Search) -> Program {
    let mut program = Program::new(helper, &["__worker"]);
    (program.sanitizers, program.driver_folder) =
        (search.sanitizers(), search.driver_folder.clone());
    program
}

/// The body of `archsweep __worker`.
pub fn child_main() -> ExitCode {
    serve::<archsweep_cuda::Gpu>()
}

/// The body of `archsweep __reference CAPABILITY`.
pub fn reference_child_main() -> ExitCode {
    serve::<crate::reference::Reference>()
}

/// One runner for each device that `program` finds and can open.
pub async fn start(program: Program, blobs: &Blobs) -> Result<Vec<Runner>, String> {
    let program = Arc::new(program);
    // The worker that lists the devices goes on to serve the first, which saves starting the
    // driver a second time.
    let mut first = Worker::spawn(&program, blobs, None, None)?;
    let devices = match greeting(&mut first, &program).await? {
        Reply::Found(devices) => devices,
        _ => return Err("the worker did not list its devices".to_owned()),
    };
    let mut workers = vec![Ok(first)];
    let others = devices.iter().skip(1);
    workers.extend(others.map(|device| Worker::spawn(&program, blobs, Some(&device.uuid), None)));

    let mut runners = Vec::new();
    let mut problems = Vec::new();
    for (device, worker) in devices.into_iter().zip(workers) {
        match ready(worker, &program).await {
            Ok(worker) => runners.push(supervisor::spawn(device, worker, &program, blobs)),
            Err(reason) => problems.push(unusable(&device, &reason)),
        }
    }
    if runners.is_empty() {
        return Err(problems.join("; "));
    }
    for problem in problems {
        tracing::warn!("{problem}");
    }
    Ok(runners)
}

fn unusable(device: &Device, reason: &str) -> String {
    format!("{} ({}) cannot be used: {reason}", device.class.name, device.uuid)
}

async fn ready(worker: Result<Worker, String>, program: &Program) -> Result<Worker, String> {
    let mut worker = worker?;
    while !matches!(greeting(&mut worker, program).await?, Reply::Ready) {}
    Ok(worker)
}

/// The next reply of a worker that is starting. After an error the worker is gone.
async fn greeting(worker: &mut Worker, program: &Program) -> Result<Reply, String> {
    let reason = match timeout(program.start_limit, worker.reply()).await {
        Ok(Some(Reply::Unusable(reason))) => reason,
        Ok(Some(reply)) => return Ok(reply),
        Ok(None) => return Err(format!("the worker {}", worker.stop().await)),
        Err(_) => format!("the driver did not start within {:?}", program.start_limit),
    };
    worker.stop().await;
    Err(reason)
}
