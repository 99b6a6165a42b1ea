//! Runs whole programs, one at a time on each device.

mod caches;
mod code;
mod collected;
mod cuda_errors;
mod gpu_work;
mod outputs;
mod printed;
mod ranks;
mod recorded;
mod recording;
mod repeats;
mod run;
mod snapshot;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use archsweep_model::{Data, Digest, ProgramExecution};
use archsweep_proto::transfer::distinct;
use archsweep_store::Blobs;
use archsweep_toolchain::{Search, Toolchain};
pub(crate) use code::ProgramCode;
use parking_lot::Mutex;
use tokio::{sync::mpsc::unbounded_channel, task::spawn_blocking};

use crate::{
    builder::Builder,
    cells::Station,
    link::{Answer, Broken, Fetcher, Inbox, ResultReporter, Tasks, Ticket},
    program::run::Job,
};

pub(crate) struct Equipment {
    search: Search,
    sanitizers: Vec<PathBuf>,
    /// On an agent that takes no builds, toolkits are found only once a program needs their libraries.
    toolchain: OnceLock<Toolchain>,
    /// The stamp that data had on this machine when it was last found to have these contents.
    stamps: Mutex<HashMap<(String, Digest), Digest>>,
}

impl Equipment {
    pub fn new(search: Search, sanitizers: Vec<PathBuf>) -> Self {
        Self { search, sanitizers, toolchain: OnceLock::new(), stamps: Mutex::default() }
    }

    fn confirm(&self, data: &Data) -> Result<(), String> {
        let key = (data.path.clone(), data.contents);
        let known = self.stamps.lock().get(&key).copied().unwrap_or(data.stamp);
        let stamp = archsweep_loader::data::confirm(data, known)?;
        self.stamps.lock().insert(key, stamp);
        Ok(())
    }

    fn toolchain(&self) -> &Toolchain {
        self.toolchain.get_or_init(|| Toolchain::discover(&self.search))
    }
}

/// Starts the task that runs one connection's programs on a device.
pub(crate) fn attach(
    shared: (Arc<Builder>, Arc<Equipment>, Blobs),
    station: &Arc<Station>,
    reporter: &Arc<ResultReporter>,
    fetcher: &Arc<Fetcher>,
    tasks: &mut Tasks,
) -> Inbox<ProgramExecution> {
    let (inbox, mut assigned) = unbounded_channel::<Vec<(Ticket, ProgramExecution)>>();
    let (station, reporter, fetcher) = (station.clone(), reporter.clone(), fetcher.clone());
    tasks.spawn(async move {
        while let Some(batch) = assigned.recv().await {
            for (ticket, execution) in batch.into_iter().filter(|it| !it.0.cancel.is_cancelled()) {
                let lacking = fetcher.fetch(distinct(execution.blobs())).await?;
                if let Some(reason) = lacking.reason(execution.blobs()) {
                    reporter.deliver(vec![Answer::cell_not_run(ticket, &reason)]).await?;
                    continue;
                }
                let loan = if execution.invocation.gpu { station.borrow().await } else { None };
                let ((builder, equipment, blobs), device) =
                    (shared.clone(), station.device.clone());
                let answer = spawn_blocking(move || {
                    let caches = match archsweep_toolchain::temporary_folder() {
                        Ok(folder) => folder,
                        Err(error) => {
                            return Answer::cell_not_run(
                                ticket,
                                &format!("cannot run the program: {error}"),
                            );
                        }
                    };
                    let cancelled = &|| ticket.cancel.is_cancelled();
                    let job = Job {
                        caches: caches.path(),
                        set_up: archsweep_toolchain::program::SetUp::new(cancelled),
                        execution: &execution,
                        device: &device,
                        toolchain: builder.toolchain().unwrap_or_else(|| equipment.toolchain()),
                        equipment: &equipment,
                        blobs: &blobs,
                        cancelled,
                    };
                    let (outcome, arrays) = job.run();
                    drop(loan);
                    Answer::cell(ticket, outcome, arrays)
                });
                reporter.deliver(vec![answer.await.map_err(|it| Broken(it.to_string()))?]).await?;
            }
        }
        Ok(())
    });
    inbox
}
