//! Judges the kernels inside a program, each on identical inputs.
//!
//! `choose` picks launches from the cells' records, and one more run takes snapshots of them. Each
//! becomes a `replay`: a kernel case with every cell's own image, which is compared and explained as
//! any other. `kernel` adds those up to a verdict.

mod choose;
mod death;
mod experiments;
mod heap;
mod kernel;
mod launch;
mod library;
mod own_ptx;
mod replay;
mod streams;

use std::{
    collections::HashMap,
    num::NonZero,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use archsweep_compare::records::{Paired, Records};
use archsweep_model::*;
use parking_lot::Mutex;

pub(super) use self::streams::race_between_streams;
use crate::trials::{
    Pending, Wait, {self},
};

/// A trial that has ended, with its position among the run's experiments.
type Ended<'a> = (u32, &'a TrialResult);

pub(super) struct Inside<'a> {
    results: &'a Results,
    resources: &'a TrialResources,
    arrays: &'a dyn Arrays,
    index: u32,
    case: &'a Case,
    checks: &'a KernelChecks,
    records: Records<'a>,
    /// By the launch that they are about.
    ended: HashMap<Option<&'a LaunchId>, Vec<Ended<'a>>>,
    left_us: u64,
    /// Each with its cost.
    pub wanted: Mutex<Vec<(u64, Trial)>>,
}

impl<'a> Inside<'a> {
    /// `None` unless the case is a program that was recorded.
    pub fn new(
        (results, resources, arrays): (&'a Results, &'a TrialResources, &'a dyn Arrays),
        (index, cells): (u32, &[CellId]),
        done: &[Ended<'a>],
        left_us: u64,
    ) -> Option<Self> {
        let case = &results.suite.cases[index as usize];
        let (checks, records) = (case.kernel_checks()?, Records::of(results, cells, arrays)?);
        let ended =
            gather(done.iter().map(|&it| (it.1.trial.within.as_ref(), it))).into_iter().collect();
        Some(Self {
            results,
            resources,
            arrays,
            index,
            case,
            checks,
            records,
            ended,
            left_us,
            wanted: Mutex::default(),
        })
    }

    pub fn judge(&self) -> Wait<(ProgramKernels, Vec<Finding>)> {
        let chosen = choose::launches(&self.records, self.checks, &|it| self.has_one_code(it));
        let taken =
            trials::all(chosen.into_iter().enumerate().map(|(side, it)| self.snapshots(side, it)))?;
        let judge = |at: usize| {
            let judge = || kernel::judge(self, &self.records.kernels[at], &taken);
            remembered(self.arrays, (self.index, at), judge)
        };
        let judged = trials::all(on_all_cores(self.records.kernels.len(), &judge))?;
        let (kernels, findings): (Vec<_>, Vec<_>) = judged.into_iter().unzip();
        let is_shown = |at: usize| {
            matches!(kernels[at].verdict, KernelVerdict::Rounding | KernelVerdict::Differs)
        };
        let is_open = |at: usize| kernels[at].verdict == KernelVerdict::NotCompared;
        let first_difference = self
            .records
            .first_difference(|at, it| is_shown(at) || is_open(at) && it.has_equal_parameters);
        Ok((
            ProgramKernels { case: self.case.name.clone(), first_difference, kernels },
            findings.concat(),
        ))
    }

    /// One for each of these launches of a side, which says why if it could not be taken.
    fn snapshots(&self, side: usize, launches: Vec<LaunchId>) -> Wait<Vec<Snapshot>> {
        let cell = self.records.sides[side].cell;
        let Some(build) = self.build_of(cell).filter(|_| !launches.is_empty()) else {
            return Ok(Vec::new());
        };
        let label = format!("snapshots of {}", words::count(launches.len(), "launch"));
        let task = TrialStep::Record {
            task: RecorderTask::Snapshot(launches.clone()),
            repeats: 1,
            place: self.place_of(cell),
        };
        let is_it = |it: &Trial| it.task == task && it.build == build;
        let ended = self.owe(Trial::new(self.index, label, build.clone(), task.clone()), &is_it)?;
        let outcome = ended.map(|it| &it.1.outcome);
        let recording = outcome.and_then(Outcome::recording);
        let why = outcome
            .and_then(|it| it.reason.as_deref())
            .or(recording.and_then(|it| Some(it.unseen.first()?.as_str())));
        let why = why.unwrap_or(if ended.is_some() {
            "another run of the program did not make that launch"
        } else {
            STOPPED
        });
        let taken = HashMap::<_, _>::from_iter(
            recording.iter().flat_map(|it| &it.snapshots).map(|it| (&it.of, it)),
        );
        let missing = |of| Snapshot::refused(of, format!("no snapshot was taken: {why}"));
        Ok(launches
            .into_iter()
            .map(|of| taken.get(&of).copied().cloned().unwrap_or_else(|| missing(of)))
            .collect())
    }

    /// The result of a trial that the verdict needs, or of one like it. `None` once the run is ending.
    fn owe(&self, trial: Trial, is_alike: &dyn Fn(&Trial) -> bool) -> Wait<Option<Ended<'a>>> {
        let mut ended = self.ended.get(&trial.within.as_ref()).into_iter().flatten();
        if let Some(&ended) = ended.find(|it| it.1.trial.is_owed && is_alike(&it.1.trial)) {
            return Ok(Some(ended));
        } else if self.resources.budget_us == 0 {
            return Ok(None);
        }
        let mut wanted = self.wanted.lock();
        if !wanted.iter().any(|(_, it)| it.within == trial.within && it.is_owed && is_alike(it)) {
            wanted.push((0, Trial { is_owed: true, ..trial }));
        }
        Err(Pending)
    }

    /// Whether every cell runs the same machine code for it in the same place, and no launch gave
    /// other outputs for equal inputs. Its replays could then show hazards, but no difference.
    fn has_one_code(&self, paired: &Paired) -> bool {
        let mut each = paired.members.iter().map(|&(side, at)| {
            let side = &self.records.sides[side];
            let code = side.recording.kernels[at].code.as_ref()?.artifact.code;
            Some((code.digest?, code.ptx, self.place_of(side.cell)))
        });
        let first = each.next().flatten();
        first.is_some()
            && each.all(|it| it == first)
            && self.records.is_everywhere(paired)
            && paired.suspects.is_empty()
    }

    fn build_of(&self, cell: CellId) -> Option<BuildSpec> {
        let Work::Build(build) = self.results.plan.cells[cell as usize].work else { return None };
        Some(self.results.plan.build_spec(&self.results.suite, build))
    }

    fn place_of(&self, cell: CellId) -> Place {
        let planned = &self.results.plan.cells[cell as usize];
        let class = || Place::Class(self.results.plan.classes[planned.class as usize].clone());
        planned.uuid().map_or_else(class, |uuid| Place::Device(uuid.to_owned()))
    }
}

const STOPPED: &str = "the run ended first";

/// The results of `work` for each number below `count`, in order.
fn on_all_cores<T: Send>(count: usize, work: &(dyn Fn(usize) -> T + Sync)) -> Vec<T> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(count) {
            scope.spawn(|| {
                let own = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for at in own.take_while(|&it| it < count) {
                    let result = work(at);
                    done.lock().push((at, result));
                }
            });
        }
    });
    let mut done = done.into_inner();
    done.sort_by_key(|it| it.0);
    done.into_iter().map(|it| it.1).collect()
}
