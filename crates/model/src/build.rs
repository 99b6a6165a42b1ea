//! What a builder is asked for, and what it gives back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Arch, Digest, ElementType, Release, execute::Status, package::Package, program::ProgramBuild,
    suite::Sources, word_enum,
};

word_enum! {
    Compiler {
        Nvcc = "nvcc",
        Nvrtc = "nvrtc",
    }
}

/// One compiler of one toolkit. Builders that offer an equal one are interchangeable.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CompilerId {
    pub release: Release,
    pub compiler: Compiler,
    /// In full, such as `12.4.127`.
    pub version: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BuildSpec {
    pub sources: Arc<Sources>,
    pub entry: String,
    /// The variables that the launch names, as C++ spells them.
    pub symbols: Vec<String>,
    /// The flag set, then the case's options, in nvcc's spelling.
    pub flags: Vec<String>,
    /// `None` for a prebuilt image that is only read.
    pub compiler: Option<CompilerId>,
    /// `None` for `as_built`.
    pub arch: Option<Arch>,
    /// For a program, which has no entry or symbols.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<ProgramBuild>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    pub image: Image,
    /// One module for each unit, where the compiler gave PTX.
    pub ptx: Vec<Digest>,
    /// The kernel's name in the image.
    pub lowered_name: String,
    /// The names in the image of `BuildSpec::symbols`, in that order.
    pub lowered_symbols: Vec<String>,
    /// `None` only where the image cannot be read without a driver.
    pub parameters: Option<Vec<Parameter>>,
    /// Whether the image has, or may have, `__device__` variables that a launch can change.
    pub has_variables: bool,
    /// `None` for PTX, whose machine code only the driver knows.
    pub resources: Option<Resources>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub code: Code,
    /// The compiler's warnings.
    pub log: String,
    /// Flags that were not passed on as written, each with the reason.
    pub flag_notes: Vec<String>,
    /// What was really asked of which compiler. Two builds of one case that have an equal one are
    /// one build under two names. `None` in the runs of earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Digest>,
    /// For a program, whose image is the package's files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<Arc<Package>>,
}

/// What an image shows of a kernel's code.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Code {
    /// Of its machine code and that of the functions that it calls. Both are `None` for PTX and
    /// a fatbin.
    pub bytes: Option<u32>,
    pub digest: Option<Digest>,
    /// Whether it was built with `-G`.
    pub debug: bool,
    /// Of its PTX, without the header, comments and source lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ptx: Option<Digest>,
}

impl Artifact {
    pub fn is_device_debug(&self) -> bool {
        self.code.debug || self.package.iter().flat_map(|it| &it.code).any(|it| it.debug)
    }

    /// What the reference executor runs. Empty where the compiler gave no PTX.
    pub fn runnable_ptx(&self) -> &[Digest] {
        if self.image.kind == ImageKind::Ptx { &self.image.parts } else { &self.ptx }
    }

    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        self.image.parts.iter().chain(&self.ptx).copied()
    }
}

word_enum! {
    ImageKind {
        Cubin = "cubin",
        Ptx = "ptx",
        Fatbin = "fatbin",
        /// The files of a program.
        Package = "package",
    }
}

/// What the driver loads.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Image {
    pub kind: ImageKind,
    pub parts: Vec<Digest>,
    /// Whether the driver must link the parts first. Always so when there are several.
    pub needs_link: bool,
    pub jit: JitOptions,
}

/// The back-end flags, which PTX does not carry, as options of the driver's compiler.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JitOptions {
    pub optimization_level: Option<u32>,
    pub max_registers: Option<u32>,
}

/// A parameter of the compiled kernel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub size: u32,
    pub kind: ParameterKind,
}

/// As much of a parameter's type as the compiled code shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParameterKind {
    Unknown,
    /// PTX gives both the same type.
    IntegerOrPointer,
    Integer,
    Float,
    /// With the type that it points to, when that is a plain number.
    Pointer(Option<ElementType>),
    /// A struct, a vector or a 16-bit float.
    Aggregate,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub registers: u32,
    pub stack_bytes: u32,
    /// Spill stores. `None` where no `ptxas` reported them: the driver's JIT, a prebuilt image.
    pub spill_bytes: Option<u32>,
    pub shared_bytes: u32,
}

/// Why there is no artifact; every cell of the build ends this way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BuildFailure {
    /// `BuildFailed` (the code or flags), `Unsupported` (cannot exist) or `NotRun` (a missing tool).
    pub status: Status,
    /// The compiler's own text where there is one, with paths as the suite wrote them.
    pub message: String,
    /// Whether the same build would fail alike, so that the failure may be cached. A compiler that
    /// crashed or ran out of room might not.
    #[serde(default)]
    pub repeatable: bool,
}

impl BuildFailure {
    /// A failure that is not known to be repeatable.
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), repeatable: false }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BuildOutcome {
    pub result: Result<Arc<Artifact>, BuildFailure>,
    /// True when no compiler ran.
    pub cached: bool,
}
