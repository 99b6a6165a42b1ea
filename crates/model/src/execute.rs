//! What a device is asked to run, and what came of it.

use std::sync::{Arc, LazyLock};

use crate::{
    Capability, Check, Digest, EnvelopeResult, EnvelopeTask, Hazard, KernelArtifact, Launch,
    Openness, Outputs, ProgramRun, Reach, Recording, Resources, word_enum,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Execution {
    pub artifact: Arc<KernelArtifact>,
    pub launch: Arc<Launch>,
    pub repeats: u32,
    pub mode: Mode,
}

/// Poison repeats after this many patterns, and the bytes around the buffers do not.
pub const POISON_PATTERNS: u32 = 13;

/// How an experiment runs a kernel. The default is how planned cells run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    pub sanitizer: Option<Sanitizer>,
    /// The number of the first repeat's poison pattern. Each repeat takes the next.
    pub first_pattern: u32,
    /// The byte that shared memory holds before every repeat, in place of the repeat's pattern.
    pub fixed_shared: Option<u8>,
    /// Asks the reference executor for a `Check` on behalf of such a GPU, in place of outputs.
    pub check: Option<Capability>,
    /// Asks it to judge these arrays, in place of outputs.
    pub envelope: Option<Arc<EnvelopeTask>>,
    /// Whose tensor cores and texture units the reference executor has.
    pub capability: Option<Capability>,
    /// Asks for `KernelRun::digests` in place of outputs, so that no array is copied or kept.
    pub only_digests: bool,
}

impl Mode {
    pub fn gives_outputs(&self) -> bool {
        self.check.is_none() && self.envelope.is_none() && !self.only_digests
    }

    /// The arrays that are to be judged.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        self.envelope.iter().flat_map(|it| &it.outputs).flat_map(|it| it.arrays.iter().copied())
    }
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
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub status: Status,
    /// For every status but `Ok`. Shared, since one compile error can end thousands of cells.
    pub reason: Option<Arc<str>>,
    /// In the order of `Launch::outputs`. Empty unless every repeat ran to its end.
    pub outputs: Outputs,
    /// From the reference executor or a sanitizer.
    pub hazards: Vec<Hazard>,
    /// How long it kept its device busy, in microseconds.
    pub device_us: u64,
    pub ran: Ran,
    /// How a machine failed at it: this one if the status is `NotRun`, and else one that was tried first.
    pub machine_fault: Option<Arc<str>>,
}

/// What only a launch or only a program shows.
#[derive(Debug, Clone, PartialEq)]
pub enum Ran {
    Nothing,
    /// Many cells share the first, and each has its own figures.
    Kernel(Arc<KernelRun>, Usage),
    Program(Arc<ProgramRun>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct KernelRun {
    /// Guard bands that the kernel wrote to, which makes the status `Fault`.
    pub overruns: Vec<Overrun>,
    /// As the driver reported them for the loaded kernel.
    pub resources: Option<Resources>,
    /// On a GPU. `None` in the runs of earlier releases.
    pub check: Option<Arc<Check>>,
    /// On a reference run with hazards, what they can alter.
    pub reach: Option<Arc<Reach>>,
    /// On a reference run, what left its result open: nothing when it is exact.
    pub open: Option<Vec<Openness>>,
    pub envelope: Option<Arc<EnvelopeResult>>,
    /// After `Mode::only_digests`, one for each output. None if an output varied.
    pub digests: Vec<Digest>,
}

impl Ran {
    pub fn kernel(run: KernelRun, usage: Usage) -> Self {
        let is_empty = run == KernelRun::default() && usage == Usage::default();
        if is_empty { Self::Nothing } else { Self::Kernel(run.into(), usage) }
    }
}

impl From<KernelRun> for Ran {
    fn from(run: KernelRun) -> Self {
        Self::kernel(run, Usage::default())
    }
}

/// What only a launch on a GPU shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// The percentage of a multiprocessor's warps that the kernel's blocks can fill.
    pub occupancy: Option<u32>,
    /// Between events around the kernel, in its fastest timed launch.
    pub time_ns: Option<u64>,
}

impl Outcome {
    /// Work that ran to its end.
    pub fn ok(outputs: Vec<OutputResult>) -> Self {
        let (status, hazards) = (Status::Ok, Vec::new());
        Self {
            status,
            reason: None,
            outputs: outputs.into(),
            hazards,
            device_us: 0,
            ran: Ran::Nothing,
            machine_fault: None,
        }
    }

    /// Empty unless a kernel was launched.
    pub fn kernel(&self) -> &KernelRun {
        static EMPTY: LazyLock<KernelRun> = LazyLock::new(KernelRun::default);
        if let Ran::Kernel(run, _) = &self.ran { run } else { &EMPTY }
    }

    pub fn usage(&self) -> Usage {
        if let Ran::Kernel(_, usage) = self.ran { usage } else { Usage::default() }
    }

    /// Makes it the outcome of a launch, if it is not one.
    pub fn kernel_mut(&mut self) -> &mut KernelRun {
        Arc::make_mut(self.launch_mut().0)
    }

    /// Likewise.
    pub fn usage_mut(&mut self) -> &mut Usage {
        self.launch_mut().1
    }

    fn launch_mut(&mut self) -> (&mut Arc<KernelRun>, &mut Usage) {
        if !matches!(self.ran, Ran::Kernel(..)) {
            self.ran = Ran::Kernel(Arc::default(), Usage::default());
        }
        let Ran::Kernel(run, usage) = &mut self.ran else { unreachable!("it was just made one") };
        (run, usage)
    }

    pub fn program(&self) -> Option<&ProgramRun> {
        if let Ran::Program(run) = &self.ran { Some(run) } else { None }
    }

    /// A cell that gave no output.
    pub fn without_output(status: Status, reason: impl Into<Arc<str>>) -> Self {
        Self { status, reason: Some(reason.into()), ..Self::ok(Vec::new()) }
    }

    /// A cell that says nothing about its code, and that another GPU may well run.
    pub fn of_machine(reason: impl Into<Arc<str>>) -> Self {
        let failed = Self::without_output(Status::NotRun, reason);
        Self { machine_fault: failed.reason.clone(), ..failed }
    }

    pub fn is_machines_fault(&self) -> bool {
        self.status == Status::NotRun && self.machine_fault.is_some()
    }

    /// Whether PTX allows this result alone. `None` unless the reference executor gave it.
    pub fn exact(&self) -> Option<bool> {
        self.kernel().open.as_ref().map(Vec::is_empty)
    }

    /// Those of the run itself, and those of its check.
    pub fn all_hazards(&self) -> impl Iterator<Item = &Hazard> {
        self.hazards.iter().chain(self.kernel().check.iter().flat_map(|it| &it.hazards))
    }

    /// Whether the reference executor saw every thread to its end. Nothing else shows that a
    /// hazard is absent.
    pub fn is_watched(&self) -> bool {
        self.kernel().check.as_ref().map_or(self.kernel().open.is_some(), |it| {
            matches!(it.unchecked, None | Some(crate::Unchecked::Fences))
        })
    }

    pub fn recording(&self) -> Option<&Recording> {
        self.program()?.recording.as_ref()
    }

    /// Its arrays, and then what was recorded.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        self.arrays().chain(self.recording().into_iter().flat_map(Recording::blobs))
    }

    pub fn arrays(&self) -> impl Iterator<Item = Digest> {
        self.outputs.iter().flat_map(|output| output.digests.iter().copied())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct OutputResult {
    /// The distinct arrays over the repeats, in the order first seen: one when stable. A program's
    /// digest stands once for each layout that it came in.
    pub digests: Vec<Digest>,
    /// Elements that kept their poison in every repeat. The arrays hold zeros in their place, so
    /// that they do not also look like variation between repeats.
    pub unwritten: Option<Unwritten>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unwritten {
    pub count: u64,
    pub first: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Overrun {
    pub buffer: String,
    /// Of the first changed byte, from the buffer's start: negative before it.
    pub offset: i64,
    /// How many guard bytes changed.
    pub bytes: u64,
}
