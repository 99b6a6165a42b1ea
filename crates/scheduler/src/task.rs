//! Tasks: why a run wants one, what its agent is sent, and what comes back.

use std::{num::NonZero, sync::Arc};

use archsweep_model::{
    Artifact, BuildOutcome, BuildSpec, Case, CellId, Device, Digest, Execution, KernelArtifact,
    Launch, Mode, Outcome, ProgramExecution, RecorderTask, Status,
};
use archsweep_proto::messages::CPU;

/// One connection of an agent. An agent that reconnects gets a new one.
pub type AgentKey = u64;

/// A live run, numbered in the order of arrival.
pub type RunKey = u64;

/// The right to report on one task. Never reused.
pub type Lease = u64;

/// A task as its agent sees it.
#[derive(Debug, Clone)]
pub enum Job {
    Build { run: Arc<str>, spec: BuildSpec },
    List(Arc<KernelArtifact>),
    Execute { device: String, execution: Execution },
    Run { device: String, execution: Box<ProgramExecution> },
}

/// What an agent says came of a job.
#[derive(Debug, Clone)]
pub enum Report {
    Built(BuildOutcome),
    /// With the size in bytes of each of its arrays.
    Ran(Outcome, Vec<u64>),
    Listed(Result<Digest, String>),
    /// Stands in for a report that was found wanting before it reached the scheduler.
    Unusable(String),
}

impl Report {
    /// What the task cost its device, unless sending its arrays, or replacing the worker that it
    /// spoiled, may have cost more.
    pub(super) fn work_us(&self) -> Option<NonZero<u64>> {
        let Self::Ran(outcome, sizes) = self else { return None };
        let is_all = outcome.status != Status::Fault && sizes.iter().sum::<u64>() <= 1 << 20;
        NonZero::new(outcome.device_us).filter(|_| is_all)
    }
}

/// Why a run wants a task done. All but a build come after one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// By its place in the run's graph.
    Build(u32),
    Cell(CellId),
    /// A look for hazards in what GPUs run.
    Check(u32),
    /// By its position in its round.
    Trial(u32),
}

impl Job {
    /// One cell or trial of a case. `None` if the artifact is of another kind than the case.
    pub(super) fn run(
        case: &Case,
        (spec, artifact): (&BuildSpec, &Artifact),
        (launch, repeats, mode): (Option<&Arc<Launch>>, u32, Mode),
        recorder: Option<RecorderTask>,
        device: Option<&Device>,
    ) -> Option<Self> {
        let device = device.map_or(CPU, |it| &it.uuid).to_owned();
        Some(match artifact {
            Artifact::Kernel(artifact) => {
                let (launch, artifact) =
                    (launch.or(case.kernel().map(|it| &it.launch))?.clone(), artifact.clone());
                Self::Execute { device, execution: Execution { artifact, launch, repeats, mode } }
            }
            Artifact::Program(package) => {
                let (build, package) = (spec.clone(), package.clone());
                let (invocation, sanitizer) = (case.program()?.invocation.clone(), mode.sanitizer);
                let execution =
                    ProgramExecution { build, package, invocation, repeats, sanitizer, recorder };
                Self::Run { device, execution: execution.into() }
            }
        })
    }
}
