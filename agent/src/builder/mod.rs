//! Answers builds from the cache at once, and compiles the rest a few at a time.

mod cache;
pub(crate) mod listings;

use std::{
    collections::HashSet,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use archsweep_launcher::Array;
use archsweep_model::{BuildOutcome, BuildSpec, Digest};
use archsweep_proto::{messages::BuildTask, transfer::distinct};
use archsweep_store::{Blobs, Cache};
use archsweep_toolchain::{Built, InputLog, Toolchain};
use cache::{BuildCache, RunView};
use tokio::{
    sync::{
        OwnedSemaphorePermit, Semaphore,
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
        oneshot,
    },
    task::spawn_blocking,
};

use crate::link::{Answer, Broken, Fetcher, Inbox, ResultReporter, Tasks, Ticket};

type Request = (Ticket, BuildTask);

pub(crate) struct Builder {
    /// `None` on an agent that takes no builds.
    toolchain: Option<Toolchain>,
    /// Shared by all connections, since a lost one's compilers take a moment to end.
    slots: Arc<Semaphore>,
    blobs: Blobs,
    cache: BuildCache,
    /// Last, so that it is dropped after the toolchain has ended its processes.
    _alive: oneshot::Sender<()>,
}

impl Builder {
    /// The receiver resolves once the builder is dropped, and so every build has ended.
    pub fn new(
        toolchain: Option<Toolchain>,
        slots: u32,
        blobs: Blobs,
        cache: Cache,
    ) -> (Self, oneshot::Receiver<()>) {
        let (_alive, gone) = oneshot::channel();
        let slots = Arc::new(Semaphore::new(slots as usize));
        (
            Self { toolchain, slots, cache: BuildCache::new(cache, blobs.clone()), blobs, _alive },
            gone,
        )
    }

    pub fn toolchain(&self) -> Option<&Toolchain> {
        self.toolchain.as_ref()
    }

    /// Answers what needs no compiler, and returns the rest.
    fn look_up(&self, requests: Vec<Request>, answers: &UnboundedSender<Answer>) -> Vec<Miss> {
        let mut misses = Vec::new();
        for (ticket, BuildTask { run, spec, .. }) in
            requests.into_iter().filter(|it| !it.0.cancel.is_cancelled())
        {
            let Some(toolchain) = &self.toolchain else {
                let _ = answers.send(Answer::build_not_run(ticket, "this agent takes no builds"));
                continue;
            };
            let (key, view) = (toolchain.key(&spec), self.cache.view(&run));
            match self.cache.get(key, &view) {
                Some(outcome) => drop(answers.send(Answer::build(ticket, outcome, Vec::new()))),
                None => misses.push(Miss { ticket, spec, key, view }),
            }
        }
        misses
    }

    fn compile(
        &self,
        Miss { ticket, spec, key, view }: Miss,
        slot: OwnedSemaphorePermit,
    ) -> Answer {
        // Another run may have asked for the same while this one waited for a slot.
        if let Some(outcome) = self.cache.get(key, &view) {
            return Answer::build(ticket, outcome, Vec::new());
        }
        let read = |digest| self.blobs.read(digest).map_err(io::Error::from);
        let cancelled = || ticket.cancel.is_cancelled();
        let inputs = InputLog::new(&view.shared);
        let build =
            || Some(self.toolchain.as_ref()?.build_logged(&spec, &read, &cancelled, &inputs));
        let Ok(Some(result)) = catch_unwind(AssertUnwindSafe(build)) else {
            return Answer::build_not_run(ticket, "the builder failed; the agent's log says why");
        };
        // The next compiler need not wait for the disk.
        drop(slot);
        let (result, held) = match result {
            Ok(Built { artifact, blobs }) => (Ok(artifact), blobs),
            Err(failure) => (Err(failure), Vec::new()),
        };
        if result.is_ok() || !cancelled() {
            self.cache.put((key, &view), &result, &held, inputs.finish());
        }
        let held = held.into_iter().map(|bytes| (Digest::of(&bytes), Array::Memory(bytes)));
        Answer::build(ticket, BuildOutcome { result, cached: false }, held.collect())
    }
}

struct Miss {
    ticket: Ticket,
    spec: BuildSpec,
    key: Digest,
    view: Arc<RunView>,
}

/// Starts the tasks that serve one connection's builds. They are three, so that a hit waits
/// neither for a compiler nor for sources.
pub(crate) fn attach(
    builder: &Arc<Builder>,
    reporter: &Arc<ResultReporter>,
    fetcher: Arc<Fetcher>,
    tasks: &mut Tasks,
) -> Inbox<BuildTask> {
    let (inbox, assigned) = unbounded_channel();
    let (misses, missed) = unbounded_channel();
    let (answers, answered) = unbounded_channel();
    tasks.spawn(look_up_all(builder.clone(), assigned, misses, answers.clone()));
    tasks.spawn(compile_all(builder.clone(), missed, fetcher, answers));
    tasks.spawn(deliver_all(reporter.clone(), answered));
    inbox
}

async fn look_up_all(
    builder: Arc<Builder>,
    mut assigned: UnboundedReceiver<Vec<Request>>,
    misses: UnboundedSender<Vec<Miss>>,
    answers: UnboundedSender<Answer>,
) -> Result<(), Broken> {
    while let Some(requests) = assigned.recv().await {
        if requests.is_empty() {
            continue;
        }
        let (builder, answers) = (builder.clone(), answers.clone());
        let missed = spawn_blocking(move || builder.look_up(requests, &answers)).await;
        let _ = misses.send(missed.map_err(|error| Broken(error.to_string()))?);
    }
    Ok(())
}

async fn compile_all(
    builder: Arc<Builder>,
    mut missed: UnboundedReceiver<Vec<Miss>>,
    fetcher: Arc<Fetcher>,
    answers: UnboundedSender<Answer>,
) -> Result<(), Broken> {
    let mut batches = Vec::new();
    while missed.recv_many(&mut batches, usize::MAX).await > 0 {
        let wanted = |miss: &Miss| !miss.ticket.cancel.is_cancelled();
        let misses: Vec<_> = batches.drain(..).flatten().filter(wanted).collect();
        if misses.is_empty() {
            continue;
        }
        let lacking = fetcher.fetch(needed_sources(&misses)).await?;
        for miss in misses {
            if let Some(reason) = lacking.reason(miss.spec.sources.files.values().copied()) {
                let _ = answers.send(Answer::build_not_run(miss.ticket, &reason));
                continue;
            }
            let slot = builder.slots.clone().acquire_owned();
            if let Some(Ok(slot)) = miss.ticket.cancel.run_until_cancelled(slot).await {
                let (builder, answers) = (builder.clone(), answers.clone());
                spawn_blocking(move || drop(answers.send(builder.compile(miss, slot))));
            }
        }
    }
    Ok(())
}

async fn deliver_all(
    reporter: Arc<ResultReporter>,
    mut answered: UnboundedReceiver<Answer>,
) -> Result<(), Broken> {
    loop {
        let mut batch = Vec::new();
        if answered.recv_many(&mut batch, usize::MAX).await == 0 {
            return Ok(());
        }
        reporter.deliver(batch).await?;
    }
}

fn needed_sources(misses: &[Miss]) -> Vec<Digest> {
    let mut seen = HashSet::new();
    let trees = misses.iter().map(|it| &it.spec.sources).filter(|it| seen.insert(Arc::as_ptr(it)));
    distinct(trees.flat_map(|sources| sources.files.values().copied()))
}
