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
use archsweep_model::{
    BuildFailure, BuildOutcome, BuildSpec, Digest, KernelNames, Product, ProgramBuild, Status,
};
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

use crate::{
    link::{Answer, Broken, Fetcher, Inbox, ResultReporter, Tasks, Ticket},
    program::ProgramCode,
};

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
            let view = if ticket.is_transient() {
                self.cache.transient_view()
            } else {
                self.cache.view(&run)
            };
            let key = toolchain.key(&spec);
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
        let cancelled = || ticket.cancel.is_cancelled();
        let build = || match &spec.product {
            Product::Within(program, names) => {
                self.within(&spec, (program, names), &view, slot, &cancelled)
            }
            _ => self.build(&spec, (key, &view), slot, &cancelled),
        };
        let Ok((outcome, held)) = catch_unwind(AssertUnwindSafe(build)) else {
            return Answer::build_not_run(ticket, "the builder failed; the agent's log says why");
        };
        let held = held.into_iter().map(|bytes| (Digest::of(&bytes), Array::Memory(bytes)));
        Answer::build(ticket, outcome, held.collect())
    }

    /// With the bytes of the blobs that it made.
    fn build(
        &self,
        spec: &BuildSpec,
        (key, view): (Digest, &RunView),
        slot: OwnedSemaphorePermit,
        cancelled: &dyn Fn() -> bool,
    ) -> (BuildOutcome, Vec<Vec<u8>>) {
        // Another run may have asked for the same while this one waited for a slot.
        if let Some(outcome) = self.cache.get(key, view) {
            return (outcome, Vec::new());
        }
        let read = |digest| self.blobs.read(digest).map_err(io::Error::from);
        let inputs = InputLog::new(&view.shared);
        let toolchain = self
            .toolchain
            .as_ref()
            .expect("`look_up` has refused the builds of an agent without one");
        let (outcome, held) = fresh(toolchain.build_logged(spec, &read, cancelled, &inputs));
        // The next compiler need not wait for the disk.
        drop(slot);
        if outcome.result.is_ok() || !cancelled() {
            self.cache.put((key, view), &outcome.result, &held, inputs.finish());
        }
        (outcome, held)
    }

    /// The experiments of many kernels want one build of their program, which the first of them makes.
    fn within(
        &self,
        spec: &BuildSpec,
        (program, names): (&ProgramBuild, &KernelNames),
        view: &RunView,
        slot: OwnedSemaphorePermit,
        cancelled: &dyn Fn() -> bool,
    ) -> (BuildOutcome, Vec<Vec<u8>>) {
        let whole = BuildSpec { product: Product::Program(program.clone()), ..spec.clone() };
        let key = self.toolchain.as_ref().map_or(Digest([0; 32]), |it| it.key(&whole));
        let mut slot = Some(slot);
        let earlier = view.programs.lock().get(&key).and_then(|it| it.get()?.clone().ok());
        // In a long run, the home's limit may have dropped it. Asking keeps it from that now.
        if earlier.is_some_and(|it| !self.blobs.missing(&Vec::from_iter(it.blobs())).is_empty()) {
            view.programs.lock().remove(&key);
        }
        let shared =
            view.programs.lock().entry(key).and_modify(|_| slot = None).or_default().clone();
        let built = match slot {
            Some(slot) => shared.get_or_init(|| {
                // The others wait for an answer, whatever happens.
                let build =
                    AssertUnwindSafe(|| self.build(&whole, (key, view), slot, cancelled).0.result);
                catch_unwind(build).unwrap_or_else(|_| {
                    Err(BuildFailure::new(Status::NotRun, "the builder failed"))
                })
            }),
            None => shared.wait(),
        };
        fresh(built.clone().and_then(|artifact| {
            let lost = || {
                BuildFailure::new(
                    Status::NotRun,
                    "a build for no one target cannot give its kernels",
                )
            };
            let (package, arch) = artifact.package().zip(spec.arch).ok_or_else(lost)?;
            match package.shortfall(&whole, arch.capability) {
                Some(why) => Err(BuildFailure::new(Status::NotRun, why)),
                None => ProgramCode::of(&whole, package, arch.capability, &self.blobs).build(names),
            }
        }))
    }
}

fn fresh(result: Result<Built, BuildFailure>) -> (BuildOutcome, Vec<Vec<u8>>) {
    let (result, held) = match result {
        Ok(Built { artifact, blobs }) => (Ok(artifact), blobs),
        Err(failure) => (Err(failure), Vec::new()),
    };
    (BuildOutcome { result, cached: false }, held)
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
        let lacking =
            fetcher.fetch_both(|is_transient| needed_sources(&misses, is_transient)).await?;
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

fn needed_sources(misses: &[Miss], is_transient: bool) -> Vec<Digest> {
    let mut seen = HashSet::new();
    let misses = misses.iter().filter(|it| it.ticket.is_transient() == is_transient);
    let trees = misses.map(|it| &it.spec.sources).filter(|it| seen.insert(Arc::as_ptr(it)));
    distinct(trees.flat_map(|sources| sources.files.values().copied()))
}
