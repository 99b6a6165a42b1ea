//! Extra work that changes one thing, to find a finding's cause, and what came of it.

use std::sync::Arc;

use crate::{
    Artifact, BuildSpec, CompilerOffer, Device, DeviceClass, Digest, KernelArtifact, Launch,
    LaunchId, Mode, Outcome, RecorderTask,
};

/// A build, and one thing to do with its artifact.
#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    /// Index into `Suite::cases`.
    pub case: u32,
    pub label: String,
    pub build: BuildSpec,
    /// Generated sources that `build` names by digest. They are stored before it starts.
    pub files: Vec<String>,
    pub task: TrialStep,
    /// For a trial of one launch inside a program.
    pub within: Option<LaunchId>,
    /// Code that the program was seen to load, in place of a build.
    pub given: Option<Arc<KernelArtifact>>,
    /// Whether the verdict needs it, so that no budget for experiments holds it back.
    pub is_owed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TrialStep {
    /// Nothing after the build.
    Build,
    Disassemble,
    Execute {
        /// `None` for the case's own.
        launch: Option<Arc<Launch>>,
        repeats: u32,
        mode: Mode,
        place: Place,
    },
    /// Runs a program under the recorder.
    Record {
        task: RecorderTask,
        repeats: u32,
        place: Place,
    },
}

impl Trial {
    pub fn new(case: u32, label: String, build: BuildSpec, task: TrialStep) -> Self {
        Self {
            case,
            label,
            build,
            files: Vec::new(),
            task,
            within: None,
            given: None,
            is_owed: false,
        }
    }
}

impl TrialStep {
    /// `None` unless something runs.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Execute { place, .. } | Self::Record { place, .. } => Some(place),
            Self::Build | Self::Disassemble => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Place {
    /// Any member; with a sanitizer, any member whose agent has one.
    Class(DeviceClass),
    /// By UUID.
    Device(String),
    /// Any agent's CPU, which runs `Artifact::ptx`.
    Reference,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TrialResult {
    pub trial: Trial,
    /// `None` if the build gave none.
    pub artifact: Option<Artifact>,
    /// A failed build's status and message; `NotRun` with the reason if the trial could not be
    /// done; `Ok` with no outputs after `TrialStep::Build` and `TrialStep::Disassemble`.
    pub outcome: Outcome,
    /// The machine code as text, after `TrialStep::Disassemble`.
    pub listing: Option<Digest>,
    /// Where it ran. `None` if it reached no device, and for `Place::Reference`.
    pub device: Option<Device>,
}

/// What experiments can use.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TrialResources {
    pub compilers: Vec<CompilerOffer>,
    pub devices: Vec<Device>,
    /// The UUIDs of the devices whose agents have a sanitizer.
    pub sanitizer_on: Vec<String>,
    pub disassembler: bool,
    /// GPU time for all the experiments of the run, including those that have ended. Zero says
    /// that no further trial of any kind will run.
    pub budget_us: u64,
}
