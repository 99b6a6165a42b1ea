//! Keeps the fleet full of new kernels, and hands each that fails to a reduction.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use archsweep_client::Remote;
use archsweep_generate::{Answered, Form, Language};
use archsweep_loader::Bundle;
use archsweep_model::{Hunt, HuntGapKind, Offer, Request, millis, words::list};
use parking_lot::Mutex;
use tokio::{sync::Semaphore, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    batch::Batch,
    company::Sighting,
    faults::Found,
    probe::{Build, Halt, Prober, Seen},
    reduce::{Reduced, Reduction, off_thread},
    state::State,
    target::{Target, Targets},
};

/// Together these stay far below the runs that a coordinator has live at once.
const MOST_SEARCHES: usize = 24;
const MOST_REDUCTIONS: usize = 48;

#[derive(Debug, Clone, Copy)]
pub enum Extent {
    /// Failures that are known by then are still reduced.
    Time(Duration),
    Kernels(u64),
}

pub struct Settings {
    pub seed: u64,
    pub extent: Extent,
    /// `None` for both.
    pub language: Option<Language>,
    /// That of the last run. The faults in its baseline are known from the start.
    pub request: Request,
    /// Whether it may be green without a GPU.
    pub accepts_reference: bool,
    /// A hunt to go on from, whose seed then holds.
    pub earlier: Option<Arc<Hunt>>,
}

/// How far a hunt has come.
#[derive(Debug, Clone, Copy)]
pub struct Status {
    pub kernels: u64,
    pub faults: usize,
    pub reducing: usize,
}

pub struct Hunter {
    prober: Prober,
    began: Instant,
    reductions: Arc<Semaphore>,
    state: Mutex<State>,
}

impl Hunter {
    pub fn new(
        settings: Settings,
        offers: &[Offer],
        remote: Remote,
        stop: &CancellationToken,
    ) -> Result<Self, Refusal> {
        let targets =
            Targets::of(offers, &settings.request, settings.language).map_err(Refusal::Fleet)?;
        let began = Instant::now();
        let state = State::new(&settings, targets.has_gpu, began).map_err(Refusal::Stored)?;
        Ok(Self {
            reductions: Semaphore::new(targets.build_slots.clamp(2, MOST_REDUCTIONS)).into(),
            prober: Prober {
                remote,
                targets,
                request: settings.request,
                stop: stop.child_token(),
                effort: <_>::default(),
            },
            began,
            state: Mutex::new(state),
        })
    }

    pub fn status(&self) -> Status {
        let state = self.state.lock();
        Status {
            kernels: state.hunt.kernels,
            faults: state.faults.all.len(),
            reducing: state.reducing,
        }
    }

    /// Logs where the time has gone so far.
    pub fn log_effort(&self) {
        let state = self.state.lock();
        let Hunt { kernels, statements, avoided, .. } = state.hunt;
        tracing::info!(
            elapsed_ms = self.elapsed_ms(),
            kernels,
            statements,
            avoided,
            faults = state.faults.all.len(),
            reducing = state.reducing,
            generating_ms = millis(state.generating),
            effort = ?self.prober.effort,
            "hunting"
        );
    }

    /// Returns once the extent is reached and every failure is reduced, or soon after the stop.
    pub async fn search(self: Arc<Self>) {
        match self.revisit().await {
            Err(halt) => self.halt(halt, None),
            Ok(()) => {
                // More than can be built at once, since some are being generated or judged.
                let modules = self.prober.targets.build_slots * 3;
                let searches = modules.div_ceil(2).min(MOST_SEARCHES);
                let search = |_| self.clone().keep_searching(modules.div_ceil(searches).min(64));
                JoinSet::from_iter((0..searches).map(search)).join_all().await;
            }
        }
        self.state.lock().hunt.search_ms = self.elapsed_ms();
        self.log_effort();
    }

    /// Learns which of the earlier faults are still there. One that is gone hides no kernel.
    async fn revisit(&self) -> Result<(), Halt> {
        let modules =
            Vec::from_iter(self.state.lock().faults.all.iter().map(|it| it.module.clone()));
        for target in &self.prober.targets.all {
            // Otherwise a broken toolkit or GPU would fail every kernel, and each would be reduced.
            let plain = Vec::from_iter(target.generator.plain().answered());
            let seen = self.prober.patiently(target, &[(&plain, Build::Optimised)]).await?;
            if seen.iter().flatten().any(|it| !it.failures.is_empty()) {
                let capability = target.capability;
                return Err(Halt::Failed(format!(
                    "a plain copy fails on compute capability {capability}"
                )));
            }
            let fitting = modules
                .iter()
                .enumerate()
                .filter(|it| target.generator.admits(&it.1.failing().kernel));
            let (places, asked): (Vec<_>, Vec<_>) =
                fitting.map(|(at, it)| (at, (&it.kernels[..], Build::Optimised))).unzip();
            if asked.is_empty() {
                continue;
            }
            let seen = self.prober.patiently(target, &asked).await?;
            let faults = &mut self.state.lock().faults;
            for (place, seen) in places.into_iter().zip(seen) {
                let (module, found) = (&modules[place], &mut faults.all[place]);
                let failures = &seen[module.place].failures;
                if found.failures.is_empty() && !failures.is_empty() {
                    found.failures.clone_from(failures);
                    if target.fails_with_newest(failures) && !found.needs_company {
                        faults.avoid(&module.failing().kernel);
                    }
                }
            }
        }
        Ok(())
    }

    async fn keep_searching(self: Arc<Self>, modules: usize) {
        let mut reductions = JoinSet::new();
        while !self.prober.stop.is_cancelled() {
            let Some(batch) = self.state.lock().quota.take(&self.prober.targets, modules) else {
                break;
            };
            if let Err(halt) = self.search_batch(batch, &mut reductions).await {
                self.halt(halt, Some(batch.number));
            }
            while let Some(ended) = reductions.try_join_next() {
                ended.expect("a reduction does not panic");
            }
        }
        if self.prober.stop.is_cancelled() {
            self.halt(Halt::Stopped, None);
        }
        reductions.join_all().await;
    }

    async fn search_batch(
        self: &Arc<Self>,
        batch: Batch,
        reductions: &mut JoinSet<()>,
    ) -> Result<(), Halt> {
        let (own, target) = (self.clone(), &self.prober.targets.all[batch.target]);
        let kernels = off_thread(move || own.generate(batch)).await?;
        let modules = Vec::from_iter(kernels.chunks(Batch::module_size(target.language)));
        let seen = self.prober.each(target, &modules).await?;
        let mut failing = Vec::new();
        for (at, mut seen) in seen.into_iter().enumerate() {
            let mut state = self.state.lock();
            match &seen.not_run {
                Some(why) => state.add_gap(HuntGapKind::NotRun, why, 1),
                None => {
                    state.searched.insert(batch.target);
                    state.hunt.kernels += 1;
                    state.hunt.statements += u64::from(seen.statements);
                }
            }
            failing.extend(seen.with_others.take().map(|it| (at, *it)));
            failing.extend((!seen.failures.is_empty()).then_some((at, seen)));
        }
        for (at, seen) in failing {
            // To wait here holds the search back while failures come faster than they are reduced.
            let (turn, own) = (self.reductions.clone().acquire_owned().await, self.clone());
            let sighting = Sighting::of(&kernels, &seen, at);
            reductions.spawn(async move {
                own.state.lock().reducing += 1;
                let target = &own.prober.targets.all[batch.target];
                if let Err(halt) = own.reduce(target, sighting, seen).await {
                    own.state.lock().add_gap(HuntGapKind::NotReduced, "", 1);
                    own.halt(halt, Some(batch.number));
                }
                own.state.lock().reducing -= 1;
                drop(turn);
            });
        }
        Ok(())
    }

    fn generate(&self, batch: Batch) -> Vec<Answered> {
        let (began, target) = (Instant::now(), &self.prober.targets.all[batch.target]);
        let (seed, forms) = {
            let state = self.state.lock();
            (state.hunt.seed, state.faults.avoided.clone())
        };
        let (kernels, avoided) = batch.generate(target, seed, &forms);
        let mut state = self.state.lock();
        state.hunt.avoided += avoided;
        state.generating += began.elapsed();
        state.quota.give_back(batch, kernels.len());
        kernels
    }

    async fn reduce(
        &self,
        target: &Target,
        sighting: Sighting,
        Seen { failures, said, was_cut_short, .. }: Seen,
    ) -> Result<(), Halt> {
        let is_known = |form: &Form, needs_company| {
            self.state.lock().faults.claim(target.language, form, &failures, needs_company)
        };
        let (prober, began) = (&self.prober, Instant::now());
        let mut reduction = Reduction {
            prober,
            target,
            failures: &failures,
            is_known: &is_known,
            began,
            steps: 0,
            last_seen: None,
        };
        let reduced = reduction.run(sighting).await?;
        let toolkits = list(
            failures.iter().map(|(toolkit, status)| format!("{toolkit} {status}")),
            usize::MAX,
        );
        let (steps, took_ms, at_ms) = (reduction.steps, millis(began.elapsed()), self.elapsed_ms());
        let said = said.as_deref().and_then(|it| it.lines().next()).unwrap_or("a wrong result");
        let mut state = self.state.lock();
        let (kind, kernel) = match reduced {
            Reduced::Known => {
                tracing::debug!(at_ms, steps, took_ms, "a failure has a known form");
                return Ok(());
            }
            Reduced::Confirmed { module, is_of_back_end } => {
                let (kernel, is_alone) = (&module.failing().kernel, module.kernels.len() == 1);
                let (code, kernel) = (kernel.code().0, kernel.to_stored());
                let (fault, is_new) = state.faults.add(
                    Found { is_of_back_end, ..Found::new(module, failures.clone(), Some(at_ms)) },
                    target.fails_with_newest(&failures),
                );
                tracing::info!(
                    at_ms, fault, is_new, is_alone, steps, took_ms, toolkits, code, "reduced"
                );
                tracing::debug!(fault, kernel, "its stored form");
                return Ok(());
            }
            Reduced::BuiltSince => {
                tracing::info!(at_ms, steps, took_ms, toolkits, said, "a build failed only once");
                let blamed = failures.iter().map(|it| it.0).filter(|_| !was_cut_short);
                state.add_mishap(&format!("{toolkits}: {said}"), blamed);
                return Ok(());
            }
            Reduced::Unconfirmed(kernel) => (HuntGapKind::Unconfirmed, kernel),
            Reduced::NotRepeated(kernel) => (HuntGapKind::NotRepeated, kernel),
        };
        let code = kernel.code().0;
        tracing::info!(at_ms, %kind, steps, took_ms, toolkits, said, code, "not settled");
        tracing::debug!(kernel = kernel.to_stored(), "its stored form");
        state.add_gap(
            kind,
            &format!("{code}// {}: {said}", list(failures.iter().map(|it| it.0), usize::MAX)),
            1,
        );
        if kind == HuntGapKind::Unconfirmed {
            state.faults.avoid(&kernel);
        }
        Ok(())
    }

    fn halt(&self, halt: Halt, batch: Option<u64>) {
        self.prober.stop.cancel();
        let mut state = self.state.lock();
        state.unfinished = state.unfinished.into_iter().chain(batch).min();
        let why = if let Halt::Failed(why) = &halt { why } else { "" };
        state.add_gap(HuntGapKind::Stopped, why, 0);
    }

    /// Ends the search for a reason outside it.
    pub fn fail(&self, why: String) {
        self.halt(Halt::Failed(why), None);
    }

    fn elapsed_ms(&self) -> u64 {
        millis(self.began.elapsed())
    }

    /// The hunt's last run.
    pub fn suite(&self) -> Bundle {
        self.state.lock().suite(&self.prober.targets, &self.prober.request)
    }
}

/// Why a hunt cannot begin.
pub enum Refusal {
    Fleet(String),
    /// A fault of the baseline or of the earlier hunt is damaged.
    Stored(String),
}
