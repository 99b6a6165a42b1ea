//! Extra work that changes one thing, to find a finding's cause, and what came of it.

use std::sync::Arc;

use crate::{
    Artifact, BuildSpec, CompilerOffer, Device, DeviceClass, Digest, Launch, Mode, Outcome,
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
