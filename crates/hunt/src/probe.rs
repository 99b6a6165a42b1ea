//! Runs modules on the fleet, and says which of their kernels fail and with which toolkits.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use archsweep_client::{Remote, RemoteError};
use archsweep_generate::{Answered, Language};
use archsweep_loader::Bundle;
use archsweep_model::{
    Compiler, Digest, FlagSet, Goal, Matrix, Progress, Release, Request, Run, Status, Suite, Work,
};
use tokio_util::sync::CancellationToken;

use crate::{
    suite::{Cases, expected},
    target::{Target, Targets},
};

/// A coordinator that restarts forgets the steps that it had.
const ATTEMPTS: u32 = 3;
/// Into how many a module is split when it fails as a whole.
const PARTS: usize = 8;

/// A module with so few kernels is given this part of the time for a build, since a hang is then
/// met again at every step of splitting and reducing. What they end in is confirmed with all of it.
const FEW_KERNELS: usize = 12;
const PART_OF_TIME: u64 = 5;
/// What a builder says of a compiler that passed its limit.
const STOPPED: &str = "the compiler was stopped";

/// Why the hunt cannot go on.
#[derive(Debug, Clone)]
pub(crate) enum Halt {
    Stopped,
    Failed(String),
}

/// The toolkits with which a kernel fails, and how. `Status::Ok` stands for a wrong result.
pub(crate) type Failures = BTreeSet<(Release, Status)>;

/// What came of one kernel.
#[derive(Debug, Clone, Default)]
pub(crate) struct Seen {
    pub failures: Failures,
    /// The toolkits that gave it the right result on every device.
    pub right: BTreeSet<Release>,
    /// Whether a compiler crashed or hung, and did not merely refuse it.
    pub has_crashed: bool,
    /// Whether a compiler was stopped when it had had only a part of its time.
    pub was_cut_short: bool,
    /// What the compiler or the device said, if the module failed as a whole.
    pub said: Option<Arc<str>>,
    /// The places of the kernels in its module, among all that `each` was given.
    pub module: Range<usize>,
    /// What was seen of it in a module that was then split, if no part shows that: a wrong result,
    /// or for the first kernel the module's own failure.
    pub with_others: Option<Box<Seen>>,
    /// Why some toolkit or device did not try it.
    pub not_run: Option<Arc<str>>,
    pub statements: u32,
}

impl Seen {
    /// Whether its whole module gave no output somewhere, which any of the kernels may have caused.
    pub fn is_of_module(&self) -> bool {
        self.failures.iter().any(|it| it.1 != Status::Ok)
    }

    /// Its wrong results alone, if it has any.
    fn wrong(&self) -> Option<Self> {
        let failures =
            Failures::from_iter(self.failures.iter().copied().filter(|it| it.1 == Status::Ok));
        (!failures.is_empty()).then(|| Self { failures, said: None, ..self.clone() })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Build {
    Optimised,
    Unoptimised,
    /// The front end optimises, and `ptxas` does not.
    FrontEndOnly,
}

/// What probes have cost. Times are summed over those that overlap.
#[derive(Debug, Default)]
pub(crate) struct Effort {
    pub runs: AtomicU64,
    pub modules: AtomicU64,
    pub statements: AtomicU64,
    pub sent_bytes: AtomicU64,
    pub submitting_ms: AtomicU64,
    pub waiting_ms: AtomicU64,
    pub fetching_ms: AtomicU64,
    pub device_us: AtomicU64,
}

pub(crate) struct Prober {
    pub remote: Remote,
    pub targets: Targets,
    pub request: Request,
    pub stop: CancellationToken,
    pub effort: Effort,
}

impl Prober {
    /// What came of each kernel, in order. One that takes its module down is found among the others.
    pub async fn each(&self, target: &Target, modules: &[&[Answered]]) -> Result<Vec<Seen>, Halt> {
        let starts = modules.iter().scan(0, |at, it| Some(std::mem::replace(at, *at + it.len())));
        let mut open = Vec::from_iter(starts.zip(modules.iter().copied()));
        let mut all = vec![Seen::default(); modules.iter().map(|it| it.len()).sum()];
        let (mut split, mut wrong) = (Vec::new(), Vec::new());
        while !open.is_empty() {
            let asked = Vec::from_iter(open.iter().map(|it| (it.1, Build::Optimised)));
            let answers = self.briefly(target, &asked).await?;
            for ((start, kernels), mut seen) in std::mem::take(&mut open).into_iter().zip(answers) {
                seen.iter_mut().for_each(|it| it.module = start..start + kernels.len());
                if kernels.len() > 1 && seen.iter().any(Seen::is_of_module) {
                    let size = kernels.len().div_ceil(PARTS);
                    split.push(seen[0].clone());
                    wrong.extend((start..).zip(&seen).filter_map(|it| Some((it.0, it.1.wrong()?))));
                    open.extend((start..).step_by(size).zip(kernels.chunks(size)));
                }
                all[start..start + kernels.len()].swap_with_slice(&mut seen);
            }
        }
        for whole in split.into_iter().rev() {
            let module = &mut all[whole.module.clone()];
            if !module.iter().any(|it| it.is_of_module() || it.with_others.is_some()) {
                module[0].with_others = Some(whole.into());
            }
        }
        for (at, seen) in wrong.into_iter().rev() {
            if !seen.failures.is_subset(&all[at].failures) {
                all[at].with_others.get_or_insert(seen.into());
            }
        }
        Ok(all)
    }

    pub async fn patiently(
        &self,
        target: &Target,
        modules: &[(&[Answered], Build)],
    ) -> Result<Vec<Vec<Seen>>, Halt> {
        self.modules(target, modules, self.request.build_limit_ms).await
    }

    pub async fn briefly(
        &self,
        target: &Target,
        modules: &[(&[Answered], Build)],
    ) -> Result<Vec<Vec<Seen>>, Halt> {
        // nvcc takes about as long for one kernel as for many.
        let is_by_nvcc =
            target.language == Language::Cuda && self.targets.compiler == Compiler::Nvcc;
        let is_small = !is_by_nvcc && modules.iter().all(|it| it.0.len() <= FEW_KERNELS);
        let part = if is_small { PART_OF_TIME } else { 1 };
        let limit_ms = self.request.build_limit_ms.map(|it| it / part);
        let mut all = self.modules(target, modules, limit_ms).await?;
        for seen in all.iter_mut().flatten().filter(|_| is_small) {
            seen.was_cut_short = seen.said.as_ref().is_some_and(|it| it.contains(STOPPED));
        }
        Ok(all)
    }

    /// One run, with a case for each module.
    async fn modules(
        &self,
        target: &Target,
        modules: &[(&[Answered], Build)],
        build_limit_ms: Option<u64>,
    ) -> Result<Vec<Vec<Seen>>, Halt> {
        let mut cases = Cases::new(self.targets.compiler, false);
        let statements =
            Vec::from_iter(modules.iter().enumerate().map(|(number, (kernels, build))| {
                cases.add(format!("module_{number}"), kernels, matrix(target, *build))
            }));
        let Effort { runs, modules: built, statements: sent, sent_bytes, .. } = &self.effort;
        runs.fetch_add(1, Relaxed);
        built.fetch_add(modules.len() as u64, Relaxed);
        sent.fetch_add(statements.iter().flatten().map(|&it| u64::from(it)).sum(), Relaxed);
        sent_bytes.fetch_add(cases.blobs.iter().map(|it| it.len() as u64).sum(), Relaxed);

        let request = Request {
            goal: Goal::Search,
            reference: self.request.reference.clone(),
            scope: self.request.scope.clone(),
            build_limit_ms,
            explain_budget_ms: None,
            ..Request::default()
        };
        let suite =
            Suite { name: "hunt step".into(), cases: cases.cases, rejected: Vec::new(), request };
        let bundle = Bundle::new(suite, cases.blobs);
        let answers = Vec::from_iter(modules.iter().map(|it| Digest::of(&expected(it.0))));
        let mut attempt = 1;
        let (run, arrays) = loop {
            match self.run(&bundle, &answers).await {
                Err(Halt::Failed(why)) if attempt < ATTEMPTS => {
                    tracing::warn!("trying again: {why}")
                }
                ended => break ended?,
            }
            attempt += 1;
        };
        let cells = run.results.cells_by_case();
        let of_module = |((module, cells), statements): ((&(&[Answered], _), Vec<_>), Vec<_>)| {
            let mut all = read(&run, &cells, module.0, &arrays);
            all.iter_mut().zip(statements).for_each(|(seen, count)| seen.statements = count);
            all
        };
        Ok(modules.iter().zip(cells).zip(statements).map(of_module).collect())
    }

    /// With the arrays that are not their case's answer.
    async fn run(&self, bundle: &Bundle, answers: &[Digest]) -> Result<(Run, Arrays), Halt> {
        let failed = |error: RemoteError| Halt::Failed(error.to_string());
        let mut since = Instant::now();
        let mut charge = |total: &AtomicU64| {
            let spent = std::mem::replace(&mut since, Instant::now()).elapsed();
            total.fetch_add(spent.as_millis() as u64, Relaxed);
        };
        let submitted = self.stop.run_until_cancelled(self.remote.submit(bundle)).await;
        let id = submitted.ok_or(Halt::Stopped)?.map_err(failed)?;
        charge(&self.effort.submitting_ms);
        let quiet = &mut |_: &Progress| {};
        let Some(followed) = self.stop.run_until_cancelled(self.remote.follow(&id, quiet)).await
        else {
            // It may have ended in the meantime.
            let _ = self.remote.cancel(&id, "the hunt was stopped").await;
            return Err(Halt::Stopped);
        };
        followed.map_err(failed)?;
        charge(&self.effort.waiting_ms);

        let run = self.remote.fetch_followed(&id).await.map_err(failed)?;
        let mut wrong = BTreeSet::new();
        for (planned, cell) in run.results.plan.cells.iter().zip(&run.results.cells) {
            wrong.extend(
                cell.outcome.arrays().filter(|it| answers.get(planned.case as usize) != Some(it)),
            );
            self.effort.device_us.fetch_add(cell.outcome.device_us, Relaxed);
        }
        let arrays = self.remote.read_blobs(&Vec::from_iter(wrong)).await.map_err(failed)?;
        charge(&self.effort.fetching_ms);
        Ok((run, arrays))
    }
}

type Arrays = HashMap<Digest, Vec<u8>>;

fn matrix(target: &Target, build: Build) -> Matrix {
    let flags = match (build, target.language) {
        (Build::Optimised, _) => Vec::new(),
        (Build::FrontEndOnly, _) | (Build::Unoptimised, Language::Ptx) => {
            vec!["-Xptxas=-O0".to_owned()]
        }
        (Build::Unoptimised, Language::Cuda) => vec!["-G".to_owned()],
    };
    Matrix {
        toolkits: Some(target.toolkits.clone()),
        compute_capabilities: Some(vec![target.capability]),
        repeats: 1,
        flags: vec![FlagSet { name: "default".to_owned(), flags }],
        ..Matrix::default()
    }
}

fn read(run: &Run, cells: &[u32], kernels: &[Answered], arrays: &Arrays) -> Vec<Seen> {
    let results = &run.results;
    let (mut all, answer) = (vec![Seen::default(); kernels.len()], Digest::of(&expected(kernels)));
    let (mut not_run, mut refusal) = (None, None);
    for &cell in cells {
        let (planned, outcome) =
            (&results.plan.cells[cell as usize], &results.cells[cell as usize].outcome);
        let (toolkit, build) = match (planned.toolkit, &planned.work, outcome.status) {
            // What cannot exist for any kernel is a gap of the hunt's last run.
            (_, Work::Impossible { .. }, Status::Unsupported) => {
                refusal.clone_from(&outcome.reason);
                continue;
            }
            (Some(toolkit), &Work::Build(build), status)
                if status == Status::Ok || status.is_failure() =>
            {
                (toolkit, build as usize)
            }
            _ => {
                not_run = outcome.reason.clone().or(Some(outcome.status.as_str().into()));
                continue;
            }
        };
        let built = results.builds.get(build).and_then(|it| it.as_ref()?.result.as_ref().err());
        let has_crashed =
            built.is_some_and(|it| it.status == Status::BuildFailed && !it.repeatable);
        let array = outcome.arrays().next();
        let mut start = 0;
        for (seen, Answered { expected, .. }) in all.iter_mut().zip(kernels) {
            let own = array.and_then(|it| arrays.get(&it)?.get(start..start + expected.len()));
            start += expected.len();
            if outcome.status == Status::Ok && (array == Some(answer) || own == Some(expected)) {
                seen.right.insert(toolkit);
            } else {
                seen.failures.insert((toolkit, outcome.status));
            }
            seen.has_crashed |= has_crashed;
            if outcome.status != Status::Ok {
                seen.said.clone_from(&outcome.reason);
            }
        }
    }
    for seen in &mut all {
        seen.right.retain(|toolkit| seen.failures.iter().all(|it| it.0 != *toolkit));
        let is_untried = seen.right.is_empty() && seen.failures.is_empty();
        let nowhere =
            || refusal.clone().unwrap_or_else(|| "their device has left the fleet".into());
        seen.not_run = not_run.clone().or_else(|| is_untried.then(nowhere));
    }
    all
}
