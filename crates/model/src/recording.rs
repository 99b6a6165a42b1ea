//! What the recorder saw inside a program, and what became of each of its kernels.

use std::sync::Arc;

use crate::{
    Accuracy, Cause, CellId, Digest, ElementType, KernelArtifact, Launch, SourceLine, Tolerance,
    word_enum,
};

/// A program's `kernels`.
#[derive(Debug, Clone, PartialEq)]
pub struct KernelChecks {
    /// Unless empty, only the kernels with one of these names or globs are compared.
    pub only: Vec<String>,
    /// How many launches of each kernel are replayed.
    pub launches: u32,
    /// The bytes that one run's snapshots may take.
    pub budget: u64,
    /// With one, rounding beyond it fails the run.
    pub tolerance: Option<Tolerance>,
}

impl Default for KernelChecks {
    fn default() -> Self {
        Self { only: Vec::new(), launches: 3, budget: 8 << 30, tolerance: None }
    }
}

/// What the recorder does in a run of a program.
#[derive(Debug, Clone, PartialEq)]
pub enum RecorderTask {
    /// In one more run, after the plain ones.
    Digest,
    /// In every repeat, each piece of work waits for the one before. Nothing is recorded.
    Serialise,
    /// In the only run.
    Snapshot(Vec<LaunchId>),
}

/// Names a launch alike in every run of a program.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LaunchId {
    /// A `RecordedKernel::signature`.
    pub kernel: String,
    /// How often its rank launched that kernel before, plus `RANK_STEP` for each rank below it.
    pub occurrence: u64,
}

pub const RANK_STEP: u64 = 1_000_000_000;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Recording {
    /// In the order of their first launches.
    pub kernels: Vec<RecordedKernel>,
    /// The blob of a `Trace`.
    pub trace: Option<Digest>,
    pub snapshots: Vec<Snapshot>,
    /// What the record lacks, and why.
    pub unseen: Vec<String>,
    /// Whether a kernel was launched on another stream than the default one.
    pub has_streams: bool,
    /// The outputs of the recorded run, if it ended as it should.
    pub outputs: Vec<Digest>,
    /// How many ranks the launcher started, if the program had one.
    pub ranks: u64,
    /// The format strings of the kernels that may run unnamed, in a graph that is launched whole.
    pub unnamed_printf: Vec<String>,
    pub fatal: Option<FatalLaunch>,
}

/// The launch that a program died in. The trace ends before it.
#[derive(Debug, Clone, PartialEq)]
pub struct FatalLaunch {
    pub of: LaunchId,
    /// Among all the launches of its rank, from 1.
    pub number: u64,
    /// Of the memory that it is known to reach.
    pub bytes: u64,
    /// The driver's code.
    pub error: u32,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct RecordedKernel {
    /// With its parameters, and unique in its record. Empty for the copies to the host.
    pub signature: String,
    pub name: String,
    pub launches: u64,
    /// Those of its first launch.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// Whether `only` lets it be compared.
    pub is_watched: bool,
    /// `None` where its image was not found.
    pub code: Option<KernelCode>,
    /// Digests of the inputs and the outputs of its occurrences 0, 1, 2, 4 and so on, and last of
    /// all its launches together.
    pub digests: Vec<[u64; 2]>,
}

/// One kernel of an image that a program loaded.
#[derive(Debug, Clone, PartialEq)]
pub struct KernelCode {
    pub artifact: Arc<KernelArtifact>,
    /// The artifact's `lowered_symbols` as C++ spells them.
    pub variables: Vec<String>,
    /// Whether the program's build made it, so that another build can change it.
    pub is_own: bool,
    /// These four are read from its PTX, if it has any.
    pub has_atomics: bool,
    pub has_textures: bool,
    pub reads_clock: bool,
    pub calls_malloc: bool,
    pub floats: Vec<ElementType>,
    /// If it can call `printf`, the format strings that its PTX shows.
    pub printf: Option<Vec<String>>,
}

/// A launch with all that it could reach.
#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    pub of: LaunchId,
    /// Its regions are bytes at their addresses, and all are outputs.
    pub launch: Option<Arc<Launch>>,
    /// What the program's own launch left in each region. Empty if it died.
    pub after: Vec<Digest>,
    /// The start and the length of each allocation near its regions that no pointer was seen to name.
    pub neighbours: Vec<[u64; 2]>,
    /// Why there is no launch.
    pub refusal: Option<String>,
}

impl Snapshot {
    pub fn refused(of: LaunchId, why: String) -> Self {
        Self { of, launch: None, after: Vec::new(), neighbours: Vec::new(), refusal: Some(why) }
    }
}

/// The launches and copies whose memory was hashed, in their order.
pub type Trace = Vec<Traced>;

#[derive(Debug, Clone, PartialEq)]
pub struct Traced {
    /// Index into `Recording::kernels`.
    pub kernel: u64,
    pub occurrence: u64,
    /// Among all the launches of its rank, from 1.
    pub number: u64,
    pub parameters: u64,
    /// The length of each allocation that it can reach, and its hash before and after. Zeros hash
    /// to zero. A copy has the allocation that it reads, and then the part that it takes.
    pub ranges: Vec<[u64; 3]>,
}

impl RecordedKernel {
    pub fn is_copy(&self) -> bool {
        self.signature.is_empty()
    }

    /// Whether the program's build made it. Any other comes ready-made.
    pub fn is_own(&self) -> bool {
        self.code.as_ref().is_some_and(|it| it.is_own)
    }
}

impl KernelCode {
    /// The artifact with exactly these variables, in this order. `None` if it lacks one.
    pub fn with_variables(&self, wanted: &[String]) -> Option<Arc<KernelArtifact>> {
        let lowered = |name| {
            Some(
                self.artifact
                    .lowered_symbols
                    .get(self.variables.iter().position(|it| it == name)?)?
                    .clone(),
            )
        };
        let lowered_symbols = wanted.iter().map(lowered).collect::<Option<_>>()?;
        Some(Arc::new(KernelArtifact { lowered_symbols, ..(*self.artifact).clone() }))
    }
}

impl Recording {
    /// The format strings of each kernel that can print.
    pub fn printf(&self) -> impl Iterator<Item = &Vec<String>> {
        let named = self.kernels.iter().filter_map(|it| it.code.as_ref()?.printf.as_ref());
        named.chain(Some(&self.unnamed_printf).filter(|it| !it.is_empty()))
    }

    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        let code = self.kernels.iter().flat_map(|it| &it.code).flat_map(|it| it.artifact.blobs());
        let memory = self.snapshots.iter().flat_map(|it| {
            it.launch.iter().flat_map(|it| it.input_blobs()).chain(it.after.iter().copied())
        });
        code.chain(memory).chain(self.trace).chain(self.outputs.iter().copied())
    }
}

word_enum! {
    KernelVerdict {
        Same = "same",
        /// Rounding or the order of atomics accounts for its differences.
        Rounding = "rounding",
        NotCompared = "not_compared",
        /// It has a finding.
        Differs = "differs",
    }
}

/// The kernels of one program, over all its cells.
#[derive(Debug, Clone, PartialEq)]
pub struct ProgramKernels {
    pub case: String,
    pub first_difference: Option<FirstDifference>,
    pub kernels: Vec<JudgedKernel>,
}

/// A launch whose inputs were equal in two cells, and whose outputs were not.
#[derive(Debug, Clone, PartialEq)]
pub struct FirstDifference {
    pub launch: u64,
    pub kernel: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct JudgedKernel {
    pub name: String,
    pub signature: String,
    pub launches: u64,
    /// The launches that were equal in all cells, or were replayed.
    pub compared: u64,
    pub verdict: KernelVerdict,
    pub cause: Option<Cause>,
    /// How far it differs, or why it was not compared.
    pub detail: Option<String>,
    /// The source lines whose rounding makes its difference.
    pub lines: Vec<SourceLine>,
    /// Whether it has a race, and yet all that differs in its replays was laid to rounding.
    pub rounds_beside_race: bool,
    /// In a launch that rounds differently, how accurate each group of cells is, by its condition.
    pub accuracy: Vec<(String, Accuracy)>,
    /// Why hazards are not ruled out in the launches that were replayed.
    pub unchecked: Option<String>,
    /// Whether the suite's `only` leaves it out.
    pub is_left_out: bool,
}

/// The replay that shows a finding inside a program.
#[derive(Debug, Clone, PartialEq)]
pub struct Replayed {
    /// Among all the launches of the program, from 1.
    pub number: u64,
    /// With the types that its regions were compared in.
    pub launch: Arc<Launch>,
    /// For each cell, the position of its replay among the run's experiments.
    pub trials: Vec<(CellId, u32)>,
}
