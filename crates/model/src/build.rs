//! What a builder is asked for, and what it gives back.

use std::sync::Arc;

use crate::{
    Arch, ArchKind, Capability, Digest, ElementType, Environment, Package, ProgramBuild, Release,
    Sources, Status, word_enum,
};

word_enum! {
    Compiler {
        Nvcc = "nvcc",
        Nvrtc = "nvrtc",
    }
}

/// One compiler of one toolkit. Builders that offer an equal one are interchangeable.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CompilerId {
    pub release: Release,
    pub compiler: Compiler,
    /// In full, such as `12.4.127`.
    pub version: String,
}

impl CompilerId {
    /// NVRTC gave no cubin before 11.1.
    fn gives_only_ptx(&self) -> bool {
        self.compiler == Compiler::Nvrtc && self.release < Release::new(11, 1)
    }

    /// What it makes of CUDA sources for `native`: machine code, or else PTX for the driver.
    pub fn native(&self, capability: Capability) -> Arch {
        let arch = Arch::real(capability);
        if self.gives_only_ptx() { arch.to_virtual() } else { arch }
    }

    /// Why it cannot compile CUDA sources for this kind of target.
    pub fn refuses_machine_code(&self, arch: Arch) -> Option<String> {
        (self.gives_only_ptx() && arch.kind == ArchKind::Real).then(|| {
            format!("NVRTC {} gives only PTX; use {} or native", self.release, arch.to_virtual())
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct BuildSpec {
    pub sources: Arc<Sources>,
    /// The flag set, then the case's options, in nvcc's spelling.
    pub flags: Vec<String>,
    /// `None` for a prebuilt image that is only read.
    pub compiler: Option<CompilerId>,
    /// `None` for `as_built`.
    pub arch: Option<Arch>,
    pub product: Product,
    /// That of a program, which also runs in it, or of the program that a kernel was taken from.
    pub environment: Option<Arc<Environment>>,
    /// The request's `build_limit_ms`.
    pub limit_ms: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Product {
    Kernel(KernelNames),
    Program(ProgramBuild),
    /// One kernel out of a program, by its signature.
    Within(ProgramBuild, KernelNames),
}

/// As C++ spells them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct KernelNames {
    pub entry: String,
    /// The variables that the launch names.
    pub symbols: Vec<String>,
}

impl KernelNames {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.entry).chain(&self.symbols)
    }
}

impl Product {
    /// From the parts that files and messages hold. No kernel's name is empty.
    pub fn of(names: KernelNames, program: Option<ProgramBuild>) -> Self {
        match program {
            None => Self::Kernel(names),
            Some(program) if names.entry.is_empty() => Self::Program(program),
            Some(program) => Self::Within(program, names),
        }
    }
}

impl BuildSpec {
    /// Whether anything is compiled, so that other flags can give other code.
    pub fn is_compiled(&self) -> bool {
        self.compiler.is_some() || self.program().is_some_and(|it| it.recipe.command.is_some())
    }

    pub fn names(&self) -> Option<&KernelNames> {
        match &self.product {
            Product::Kernel(names) | Product::Within(_, names) => Some(names),
            Product::Program(_) => None,
        }
    }

    pub fn program(&self) -> Option<&ProgramBuild> {
        match &self.product {
            Product::Kernel(_) => None,
            Product::Program(program) | Product::Within(program, _) => Some(program),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Artifact {
    Kernel(Arc<KernelArtifact>),
    Program(Arc<Package>),
}

/// What the compiler said, and what it was really asked.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BuildLog {
    /// The compiler's warnings.
    pub text: String,
    /// Flags that were not passed on as written, each with the reason.
    pub flag_notes: Vec<String>,
    /// Two builds of one case that have an equal one are one build under two names. `None` in the
    /// runs of earlier releases.
    pub recipe: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct KernelArtifact {
    pub image: Image,
    /// One module for each unit, where the compiler gave PTX.
    pub ptx: Vec<Digest>,
    /// The kernel's name in the image.
    pub lowered_name: String,
    /// The names in the image of `KernelNames::symbols`, in that order.
    pub lowered_symbols: Vec<String>,
    /// `None` only where the image cannot be read without a driver.
    pub parameters: Option<Vec<Parameter>>,
    /// Whether the image has, or may have, `__device__` variables that a launch can change.
    pub has_variables: bool,
    /// `None` for PTX, whose machine code only the driver knows.
    pub resources: Option<Resources>,
    pub code: Code,
    pub log: BuildLog,
}

/// What an image shows of a kernel's code.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Code {
    /// Of its machine code and that of the functions that it calls. Both are `None` for PTX and
    /// a fatbin.
    pub bytes: Option<u32>,
    pub digest: Option<Digest>,
    /// Whether it was built with `-G`.
    pub debug: bool,
    /// Of its PTX, without the header, comments and source lines.
    pub ptx: Option<Digest>,
}

impl Artifact {
    pub fn kernel(&self) -> Option<&Arc<KernelArtifact>> {
        if let Self::Kernel(kernel) = self { Some(kernel) } else { None }
    }

    pub fn package(&self) -> Option<&Arc<Package>> {
        if let Self::Program(package) = self { Some(package) } else { None }
    }

    pub fn log(&self) -> &BuildLog {
        match self {
            Self::Kernel(kernel) => &kernel.log,
            Self::Program(package) => &package.log,
        }
    }

    pub fn is_device_debug(&self) -> bool {
        match self {
            Self::Kernel(kernel) => kernel.code.debug,
            Self::Program(package) => package.code.iter().any(|it| it.debug),
        }
    }

    pub fn blobs(&self) -> Vec<Digest> {
        match self {
            Self::Kernel(kernel) => kernel.blobs().collect(),
            Self::Program(package) => package.blobs().collect(),
        }
    }
}

impl KernelArtifact {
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
    }
}

/// What the driver loads.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Image {
    pub kind: ImageKind,
    pub parts: Vec<Digest>,
    /// Whether the driver must link the parts first. Always so when there are several.
    pub needs_link: bool,
    pub jit: JitOptions,
}

/// The back-end flags, which PTX does not carry, as options of the driver's compiler.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct JitOptions {
    pub optimization_level: Option<u32>,
    pub max_registers: Option<u32>,
}

/// A parameter of the compiled kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    pub size: u32,
    pub kind: ParameterKind,
}

/// As much of a parameter's type as the compiled code shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    pub registers: u32,
    pub stack_bytes: u32,
    /// Spill stores. `None` where no `ptxas` reported them: the driver's JIT, a prebuilt image.
    pub spill_bytes: Option<u32>,
    pub shared_bytes: u32,
}

/// Why there is no artifact; every cell of the build ends this way.
#[derive(Debug, Clone, PartialEq)]
pub struct BuildFailure {
    /// `BuildFailed` (the code or flags), `Unsupported` (cannot exist) or `NotRun` (a missing tool).
    pub status: Status,
    /// The compiler's own text where there is one, with paths as the suite wrote them.
    pub message: String,
    /// Whether the same build would fail alike, so that the failure may be cached. A compiler that
    /// crashed or ran out of room might not.
    pub repeatable: bool,
}

impl BuildFailure {
    /// A failure that is not known to be repeatable.
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), repeatable: false }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct BuildOutcome {
    pub result: Result<Artifact, BuildFailure>,
    /// True when no compiler ran.
    pub cached: bool,
}
