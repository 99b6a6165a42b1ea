//! One snapshot as a kernel case of its own, run with the image of every cell that has the kernel.

use std::sync::Arc;

use archsweep_compare::{element_types, records::Paired};
use archsweep_model::*;

use super::{Ended, Inside, STOPPED};
use crate::{
    setup::UNOPTIMISED,
    source::is_code,
    trials::{
        Wait, {self},
    },
};

const REPEATS: u32 = 3;
/// Processor time for a whole launch on the reference executor.
const REFERENCE_MS: u64 = 15_000;
/// More instructions than the executor can run in that time. Such a launch has an envelope only.
pub(super) const MOST_INSTRUCTIONS: u64 = 1 << 30;
/// Likewise for a launch whose results differ in their last bits alone.
pub(super) const MOST_INSTRUCTIONS_FOR_ROUNDING: u64 = 1 << 25;

pub(super) struct Replay<'a> {
    pub inside: &'a Inside<'a>,
    pub id: &'a LaunchId,
    /// Among all the launches of the program.
    pub number: u64,
    /// That of the first member, whose program the snapshot is of.
    pub code: &'a KernelCode,
    /// As it is run, in bytes.
    pub launch: Arc<Launch>,
    /// What the program's own launch left in each region. Empty if it died.
    pub recorded: Vec<Digest>,
    /// The program's allocations beside its regions, each as a start and a length.
    pub neighbours: &'a [[u64; 2]],
    pub members: Vec<Member>,
    /// A launch with more is not run whole on the reference executor.
    pub most_instructions: u64,
    /// Whether a control's code could not make the launch, and no unoptimised code is left to compare with.
    pub lacks_a_control: bool,
    /// What its PTX gave without optimisation, if that differs by more than last bits.
    pub rival: Option<&'a Outcome>,
    /// The program's for its kernels.
    pub tolerance: Option<Tolerance>,
    /// The places of regions that differ between members or repeats, and are not held against the PTX.
    pub differing: Vec<usize>,
    /// Those whose rounding was found to make its difference.
    pub lines: Vec<SourceLine>,
    /// The causes of its differences, where those are no findings. `Unknown` for one that is in doubt.
    pub harmless: Vec<Cause>,
    /// How accurate each group is that rounds in its own way, by its condition.
    pub accuracy: Vec<(String, Accuracy)>,
}

pub(super) struct Member {
    pub cell: CellId,
    pub build: BuildSpec,
    pub artifact: Arc<KernelArtifact>,
    /// With its check for hazards.
    pub outcome: Outcome,
    pub trial: u32,
}

impl Member {
    /// Its PTX, for the driver to compile without optimisation.
    pub fn for_plain_jit(&self) -> Arc<KernelArtifact> {
        let jit = JitOptions { optimization_level: Some(0), ..JitOptions::default() };
        let (parts, needs_link) = (self.artifact.ptx.clone(), self.artifact.ptx.len() > 1);
        let image = Image { kind: ImageKind::Ptx, parts, needs_link, jit };
        KernelArtifact { image, ..KernelArtifact::clone(&self.artifact) }.into()
    }
}

impl<'a> Replay<'a> {
    /// Or why there is none.
    pub fn run(
        inside: &'a Inside<'a>,
        paired: &'a Paired<'a>,
        snapshot: &'a Snapshot,
    ) -> Wait<Result<Self, String>> {
        let Some(mut replay) = Self::prepare(inside, paired, snapshot) else {
            return Ok(Err(snapshot
                .refusal
                .clone()
                .unwrap_or_else(|| "its snapshot does not fit the record".to_owned())));
        };
        let ran = trials::all(replay.members.iter().map(|member| {
            let class = inside.results.plan.cells[member.cell as usize].class;
            let check = Some(inside.results.plan.classes[class as usize].compute_capability);
            let check = match member.artifact.ptx.is_empty() {
                true => Ok(None),
                false => replay.owe(member, 1, Mode { check, ..Mode::default() }, Place::Reference),
            };
            let on_gpu = |first_pattern| {
                replay.owe(
                    member,
                    REPEATS,
                    Mode { first_pattern, ..Mode::default() },
                    inside.place_of(member.cell),
                )
            };
            // A worker whose own memory lay at the recorded addresses has been replaced by now.
            let ran = match on_gpu(0)? {
                Some((_, first)) if first.outcome.status == Status::NotRun => on_gpu(1)?,
                first => first,
            };
            Ok((ran, check?))
        }))?;
        for (member, (ran, check)) in replay.members.iter_mut().zip(ran) {
            let Some((trial, ran)) = ran else { return Ok(Err(STOPPED.to_owned())) };
            (member.trial, member.outcome) = (trial, ran.outcome.clone());
            let check = check.map(|it| &it.1.outcome);
            member.outcome.kernel_mut().check =
                Some(match check.and_then(|it| it.kernel().check.clone()) {
                    Some(check) => check,
                    None if member.artifact.ptx.is_empty() => {
                        Check::without(Unchecked::NoPtx).into()
                    }
                    None => {
                        Check::lost(check.and_then(|it| it.reason.as_deref()).unwrap_or(STOPPED))
                            .into()
                    }
                });
        }
        let (all, first) = (replay.members.len(), replay.members[0].cell);
        replay.members.retain(|it| {
            it.outcome.status.was_launched()
                || it.cell == first
                || !inside.results.is_control(it.cell)
        });
        // The driver's JIT optimises as `ptxas` does, so only unoptimised code makes up for it.
        let is_plain = |it: &Member| it.build.flags.iter().any(|it| it == UNOPTIMISED);
        replay.lacks_a_control =
            replay.members.len() < all && !replay.members[1..].iter().any(is_plain);
        Ok(Ok(replay))
    }

    fn prepare(
        inside: &'a Inside<'a>,
        paired: &'a Paired<'a>,
        snapshot: &'a Snapshot,
    ) -> Option<Self> {
        let sides = &inside.records.sides;
        let code = |&(side, at): &(usize, usize)| sides[side].recording.kernels[at].code.as_ref();
        let codes: Vec<_> = paired.members.iter().map(code).collect::<Option<_>>()?;
        let fatal = inside
            .records
            .deaths(paired)
            .into_iter()
            .map(|it| it.1)
            .find(|it| it.of == snapshot.of);
        let has_died = fatal.is_some() && snapshot.after.is_empty();
        let taken = snapshot
            .launch
            .as_ref()
            .filter(|it| has_died || it.regions.len() == snapshot.after.len())?;
        // One build may have dropped a table that another keeps.
        let is_in_all = |it: &Region| {
            it.placement != Placement::Variable
                || codes.iter().all(|code| code.variables.contains(&it.name))
        };
        let regions = taken.regions.iter().filter(|it| is_in_all(it)).cloned().collect();
        let recorded = taken.regions.iter().zip(&snapshot.after).filter(|it| is_in_all(it.0));
        let recorded = recorded.map(|it| *it.1).collect();
        let launch = Launch { regions, ..Launch::clone(taken) };
        let symbols = Vec::from_iter(launch.variables().iter().map(|it| it.name.clone()));
        let member = |(&(side, _), code): (&(usize, usize), &&KernelCode)| {
            let (cell, outcome) = (sides[side].cell, Outcome::ok(Vec::new()));
            let product = Product::Kernel(KernelNames {
                entry: snapshot.of.kernel.clone(),
                symbols: symbols.clone(),
            });
            let build = BuildSpec { sources: Arc::default(), product, ..inside.build_of(cell)? };
            Some(Member {
                cell,
                build,
                artifact: code.with_variables(&symbols)?,
                outcome,
                trial: 0,
            })
        };
        let members = paired.members.iter().zip(&codes).map(member).collect::<Option<_>>()?;
        let (side, kernel) = paired.members[0];
        let traced =
            sides[side].launches(kernel).find(|it| it.occurrence == snapshot.of.occurrence);
        let number = fatal.map(|it| it.number).or(traced.map(|it| it.number))?;
        Some(Self {
            inside,
            id: &snapshot.of,
            number,
            code: codes[0],
            launch: launch.into(),
            recorded,
            neighbours: &snapshot.neighbours,
            members,
            most_instructions: MOST_INSTRUCTIONS,
            lacks_a_control: false,
            rival: None,
            tolerance: inside.checks.tolerance,
            differing: Vec::new(),
            lines: Vec::new(),
            harmless: Vec::new(),
            accuracy: Vec::new(),
        })
    }

    pub fn launch_on(&self, place: &Place) -> Arc<Launch> {
        match place {
            Place::Reference => {
                Launch { timeout_ms: REFERENCE_MS, ..Launch::clone(&self.launch) }.into()
            }
            Place::Class(_) | Place::Device(_) => self.launch.clone(),
        }
    }

    /// Members with equal code share one trial.
    fn owe(
        &self,
        member: &Member,
        repeats: u32,
        mode: Mode,
        place: Place,
    ) -> Wait<Option<Ended<'a>>> {
        let what = match (&place, mode.check) {
            (_, Some(_)) => "check for hazards in",
            (Place::Reference, None) => "the reference executor's run of",
            _ => "replay of",
        };
        let is_ptx = place == Place::Reference;
        let code = |it: &KernelArtifact| {
            (it.ptx.clone(), (!is_ptx).then(|| it.image.clone()), it.lowered_name.clone())
        };
        let task =
            TrialStep::Execute { launch: Some(self.launch_on(&place)), repeats, mode, place };
        let trial = Trial::new(
            self.inside.index,
            format!("{what} launch {}", self.number),
            member.build.clone(),
            task.clone(),
        );
        let is_alike = |it: &Trial| {
            it.task == task && it.given.as_deref().map(code) == Some(code(&member.artifact))
        };
        self.inside.owe(
            Trial { within: Some(self.id.clone()), given: Some(member.artifact.clone()), ..trial },
            &is_alike,
        )
    }

    /// The first member's whole launch on the reference executor, if that came to its end.
    pub fn on_reference(&self) -> Wait<Option<&'a Outcome>> {
        let capability = self.with_trials(&self.results(Launch::clone(&self.launch)), |trials| {
            trials.cell(0).and_then(|it| it.setup.capability)
        });
        let mode = Mode { capability, ..Mode::default() };
        let ended = self.owe(&self.members[0], REPEATS, mode, Place::Reference)?;
        Ok(ended.map(|it| &it.1.outcome).filter(|it| it.status == Status::Ok))
    }

    /// The first member's launch on its GPU, with no optimisation behind its PTX.
    pub fn through_plain_jit(&self) -> Wait<Option<&'a Outcome>> {
        let Member { cell, ref build, .. } = self.members[0];
        let artifact = self.members[0].for_plain_jit();
        let plain = Member {
            cell,
            build: build.clone(),
            artifact,
            outcome: Outcome::ok(Vec::new()),
            trial: 0,
        };
        let ended = self.owe(&plain, 1, Mode::default(), self.inside.place_of(cell))?;
        Ok(ended.map(|it| &it.1.outcome).filter(|it| it.status == Status::Ok))
    }

    /// The launch with a type for each region. `others` has one more result of each.
    pub fn typed(&self, others: Option<&[Digest]>) -> Launch {
        let mut launch = Launch::clone(&self.launch);
        for (at, region) in launch.regions.iter_mut().enumerate() {
            let results = self
                .members
                .iter()
                .map(|it| &it.outcome)
                .chain(self.rival)
                .flat_map(|it| it.outputs.get(at))
                .flat_map(|it| &it.digests);
            let arrays = Vec::from_iter(results.chain(others.and_then(|it| it.get(at))).copied());
            region.buffer =
                element_types::of(self.inside.arrays, region, (&self.launch, self.code), &arrays);
            let tolerance = self.tolerance.filter(|_| region.buffer.element.is_float());
            region.buffer.output = Some(Output { tolerance, ..Output::default() });
        }
        launch
    }

    /// A run of this one case. Its cells are the members, and its sources the program's C++ files.
    pub fn results(&self, launch: Launch) -> Results {
        let Inside { results, case, .. } = self.inside;
        let files = case
            .sources()
            .files
            .iter()
            .filter(|it| is_code(it.0))
            .map(|(path, digest)| (path.clone(), *digest));
        let sources = Sources {
            files: files.collect(),
            workdir: case.sources().workdir.clone(),
            units: Vec::new(),
        };
        let (entry, launch) = (self.id.kernel.clone(), launch.into());
        let kernel = Kernel {
            sources: sources.into(),
            entry,
            options: Vec::new(),
            compiler: None,
            launch,
            limits: Limits::new(),
        };
        let matrix = Matrix { repeats: REPEATS, ..Matrix::clone(&case.matrix) }.into();
        let cases = vec![Case {
            name: case.name.clone(),
            origin: case.origin.clone(),
            matrix,
            requires: case.requires,
            body: Body::Kernel(kernel),
        }];
        let suite =
            Suite { name: String::new(), cases, rejected: Vec::new(), request: Request::default() };
        let plan = Plan {
            compilers: results.plan.compilers.clone(),
            classes: results.plan.classes.clone(),
            ..Plan::default()
        };
        let mut own = Results {
            suite,
            plan,
            devices: results.devices.clone(),
            builds: Vec::new(),
            cells: Vec::new(),
        };
        for (id, member) in (0..).zip(&self.members) {
            let planned = &results.plan.cells[member.cell as usize];
            let Work::Build(build) = planned.work else { continue };
            // The build may be another case's, whose matrix has these in other places.
            let Position { flags, host_compiler, environment, .. } = *planned.position;
            let shared = results.plan.builds[build as usize];
            let environment = shared.environment.and(environment);
            own.plan.builds.push(PlannedBuild {
                case: 0,
                flags,
                host_compiler,
                environment,
                ..shared
            });
            own.plan.cells.push(PlannedCell { case: 0, work: Work::Build(id), ..planned.clone() });
            own.builds.push(Some(BuildOutcome {
                result: Ok(Artifact::Kernel(member.artifact.clone())),
                cached: true,
            }));
            let twin = self.members[..id as usize].iter().position(|it| it.trial == member.trial);
            let device = results.cells[member.cell as usize].device;
            own.cells.push(CellResult {
                outcome: member.outcome.clone(),
                device,
                same_as: twin.map(|it| it as CellId),
            });
        }
        own
    }

    /// A finding of `results` as one of the program.
    pub fn of_program(&self, mut finding: Finding, kernel: &str, results: &Results) -> Finding {
        finding
            .groups
            .iter_mut()
            .flat_map(|it| &mut it.cells)
            .for_each(|it| *it = self.members[*it as usize].cell);
        let launch = results.suite.cases[0].kernel().map_or(&self.launch, |it| &it.launch).clone();
        let trials = self.members.iter().map(|it| (it.cell, it.trial)).collect();
        let replayed = Some(Replayed { number: self.number, launch, trials });
        Finding { kernel: Some(kernel.to_owned()), replayed, ..finding }
    }
}
