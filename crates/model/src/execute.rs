//! What a device is asked to run, and what came of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Capability, Digest,
    build::{Artifact, Resources},
    hazard::{Check, Hazard, Openness},
    launch::Launch,
    program_run::ProgramRun,
    reach::Reach,
    word_enum,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub artifact: Arc<Artifact>,
    pub launch: Arc<Launch>,
    pub repeats: u32,
    #[serde(default)]
    pub mode: Mode,
}

/// Poison repeats after this many patterns, and the bytes around the buffers do not.
pub const POISON_PATTERNS: u32 = 13;

/// How an experiment runs a kernel. The default is how planned cells run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Mode {
    pub sanitizer: Option<Sanitizer>,
    /// The number of the first repeat's poison pattern. Each repeat takes the next.
    pub first_pattern: u32,
    /// The byte that shared memory holds before every repeat, in place of the repeat's pattern.
    pub fixed_shared: Option<u8>,
    /// Asks the reference executor for a `Check` on behalf of such a GPU, in place of outputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Capability>,
}

word_enum! {
    /// A tool of compute-sanitizer.
    Sanitizer {
        Memcheck = "memcheck",
        Racecheck = "racecheck",
        Initcheck = "initcheck",
        Synccheck = "synccheck",
    }
}

impl Execution {
    /// The blobs that must be on the device's machine.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        self.artifact.image.parts.iter().copied().chain(self.launch.input_blobs())
    }
}

word_enum! {
    Status {
        Ok = "ok",
        /// Cannot exist: CUDA 13 for Kepler, or PTX newer than the driver.
        Unsupported = "unsupported",
        BuildFailed = "build_failed",
        LaunchFailed = "launch_failed",
        Fault = "fault",
        Timeout = "timeout",
        NotRun = "not_run",
    }
}

impl Status {
    /// Whether the kernel or program began to run.
    pub fn was_launched(self) -> bool {
        matches!(self, Self::Ok | Self::Fault | Self::Timeout)
    }

    /// Whether the cell was tried and went wrong, which is a finding.
    pub fn is_failure(self) -> bool {
        match self {
            Self::BuildFailed | Self::LaunchFailed | Self::Fault | Self::Timeout => true,
            Self::Ok | Self::Unsupported | Self::NotRun => false,
        }
    }
}

/// How a cell ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    /// For every status but `Ok`. Shared, since one compile error can end thousands of cells.
    pub reason: Option<Arc<str>>,
    /// In the order of `Launch::outputs`. Empty unless every repeat ran to its end.
    pub outputs: Vec<OutputResult>,
    /// Guard bands that the kernel wrote to, which makes the status `Fault`.
    pub overruns: Vec<Overrun>,
    /// As the driver reported them for the loaded kernel.
    pub resources: Option<Resources>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub usage: Usage,
    /// From the reference executor or a sanitizer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hazards: Vec<Hazard>,
    /// Of a kernel on a GPU. `None` in the runs of earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Arc<Check>>,
    /// On a reference run with hazards, what they can alter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Arc<Reach>>,
    /// On a reference run, what left its result open: nothing when it is exact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open: Option<Vec<Openness>>,
    /// How long it kept its device busy, in microseconds.
    #[serde(default)]
    pub device_us: u64,
    /// For a program that was started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<Arc<ProgramRun>>,
}

/// What only a launch on a GPU shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The percentage of a multiprocessor's warps that the kernel's blocks can fill.
    pub occupancy: Option<u32>,
    /// Between events around the kernel, in its fastest timed launch.
    pub time_ns: Option<u64>,
}

impl Outcome {
    /// Work that ran to its end.
    pub fn ok(outputs: Vec<OutputResult>) -> Self {
        Self {
            status: Status::Ok,
            reason: None,
            outputs,
            overruns: Vec::new(),
            resources: None,
            usage: Usage::default(),
            hazards: Vec::new(),
            check: None,
            reach: None,
            open: None,
            device_us: 0,
            program: None,
        }
    }

    /// A cell that gave no output.
    pub fn without_output(status: Status, reason: impl Into<Arc<str>>) -> Self {
        Self { status, reason: Some(reason.into()), ..Self::ok(Vec::new()) }
    }

    /// Whether PTX allows this result alone. `None` unless the reference executor gave it.
    pub fn exact(&self) -> Option<bool> {
        self.open.as_ref().map(Vec::is_empty)
    }

    /// Those of the run itself, and those of its check.
    pub fn all_hazards(&self) -> impl Iterator<Item = &Hazard> {
        self.hazards.iter().chain(self.check.iter().flat_map(|it| &it.hazards))
    }

    /// Whether the reference executor saw every thread to its end. Nothing else shows that a
    /// hazard is absent.
    pub fn is_watched(&self) -> bool {
        self.check.as_ref().map_or(self.open.is_some(), |it| it.unchecked.is_none())
    }

    pub fn arrays(&self) -> impl Iterator<Item = Digest> {
        self.outputs.iter().flat_map(|output| output.digests.iter().copied())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OutputResult {
    /// The distinct arrays over the repeats, in the order first seen: one when stable. A program's
    /// digest stands once for each layout that it came in.
    pub digests: Vec<Digest>,
    /// Elements that kept their poison in every repeat. The arrays hold zeros in their place, so
    /// that they do not also look like variation between repeats.
    pub unwritten: Option<Unwritten>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Unwritten {
    pub count: u64,
    pub first: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Overrun {
    pub buffer: String,
    /// Of the first changed byte, from the buffer's start: negative before it.
    pub offset: i64,
    /// How many guard bytes changed.
    pub bytes: u64,
}
