//! Builds and outcomes. Each has one form, in which a program leaves a kernel's fields blank.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    sync::Arc,
};

use archsweep_model::*;
use serde::{Deserialize, Serialize};

use crate::{As, Convert, Restore, Stored, convert::stored, is_default};

stored! {
    struct CompilerId { release: Release, compiler: Compiler, version: String, }
    struct ProgramBuild {
        recipe: Arc<Recipe>, host_compiler: Option<String>, platform: Option<Platform>,
    }
    struct Code {
        bytes: Option<u32>, digest: Option<Digest>, debug: bool = default,
        ptx: Option<Digest> = default,
    }
    struct JitOptions { optimization_level: Option<u32>, max_registers: Option<u32>, }
    struct Parameter { size: u32, kind: ParameterKind, }
    enum ParameterKind {
        Unknown, IntegerOrPointer, Integer, Float, Pointer(to: Option<ElementType>), Aggregate,
    }
    struct Resources {
        registers: u32, stack_bytes: u32, spill_bytes: Option<u32>, shared_bytes: u32,
    }
    struct BuildFailure { status: Status, message: String, repeatable: bool = default, }
    struct BuildOutcome { result: Result<Artifact, BuildFailure>, cached: bool, }
    enum PackageEntry {
        File(digest: Digest), Executable(digest: Digest), Folder, Link(to: String),
    }
    struct Stamp { nvcc: String, host: Option<String>, }
    struct DeviceCode {
        file: String = default, targets: BTreeSet<Arch> = default, release: Option<Release>,
        debug: bool = default, kernels: BTreeMap<String, Option<Resources>> = default,
    }
    struct Mode {
        sanitizer: Option<Sanitizer>, first_pattern: u32 = default, fixed_shared: Option<u8>,
        check: Option<Capability> = default, envelope: Option<Arc<EnvelopeTask>> = default,
        capability: Option<Capability> = default, only_digests: bool = default,
    }
    struct EnvelopeTask { outputs: Vec<Candidates>, is_thorough: bool, }
    struct Candidates { region: u32, element: ElementType, arrays: Vec<Digest>, places: Vec<u64>, }
    struct EnvelopeResult {
        blocks: u64, blocks_run: u64, places_left: u64, may_race: bool = default,
        open: Vec<Openness>,
        arrays: Vec<JudgedArray>,
    }
    struct JudgedArray {
        region: u32, array: Digest, bounded: u64, unbounded: u64, doubtful: u64, near: u64,
        far: u64, first: Option<Sample>, accuracy: Option<Accuracy>,
    }
    struct Accuracy { elements: u64, max_ulp: f64, rms_ulp: f64, }
    struct Execution {
        artifact: Arc<KernelArtifact>, launch: Arc<Launch>, repeats: u32, mode: Mode,
    }
    struct ProgramExecution {
        build: BuildSpec, package: Arc<Package>, invocation: Arc<Invocation>, repeats: u32,
        sanitizer: Option<Sanitizer>, recorder: Option<RecorderTask>,
    }
    struct Usage { occupancy: Option<u32>, time_ns: Option<u64>, }
    struct OutputResult { digests: Vec<Digest>, unwritten: Option<Unwritten>, }
    struct Unwritten { count: u64, first: u64, }
    struct Overrun { buffer: String, offset: i64, bytes: u64, }
    struct Hazard {
        kind: HazardKind, text: String, line: Option<SourceLine>, count: u64,
        lacks: Option<Lack> = default, address: Option<u64> = default,
    }
    struct SourceLine { file: String, line: u32, }
    struct Check {
        hazards: Vec<Hazard> = default, unchecked: Option<Unchecked> = default,
        instructions: u64 = default,
    }
    #[serde(tag = "kind")]
    enum Unchecked {
        NoPtx, Sample { blocks: u64, finished: u64, abandoned: u64 }, Executor { reason: String },
        History, Fences, Lost { reason: String },
    }
    struct Reach {
        followed: BTreeMap<HazardKind, BTreeMap<String, Spans>> = default,
        written_twice: BTreeMap<String, Writers> = default,
    }
    struct ProgramRun {
        libraries: Vec<String>, error_check: ErrorCheck, layouts: Vec<Vec<Layout>>,
        timings: Vec<Timings> = default, repeats_ms: u64 = default, recording: Option<Recording>,
        software: Option<Software> = default,
    }
    struct Software { versions: BTreeMap<String, String>, identity: Digest, }
    struct Layout { element: ElementType, shape: Vec<u64>, }
    struct Timings {
        output: String = default, count: u64 = default, lines: Vec<String> = default,
        is_all: bool = default,
    }
}

/// The kind of a program's image.
const PACKAGE: &str = "package";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct SpecForm {
    sources: As<Arc<Sources>>,
    entry: String,
    symbols: Vec<String>,
    flags: Vec<String>,
    compiler: Option<As<CompilerId>>,
    arch: Option<Arch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<As<ProgramBuild>>,
    #[serde(default, skip_serializing_if = "is_default")]
    environment: As<Option<Arc<Environment>>>,
    #[serde(default, skip_serializing_if = "is_default")]
    limit_ms: Option<u64>,
}

impl Convert<Stored> for BuildSpec {
    type Form = SpecForm;
    fn form(&self) -> SpecForm {
        let Self { sources, flags, compiler, arch, environment, limit_ms, .. } = self.clone();
        let KernelNames { entry, symbols } = self.names().cloned().unwrap_or_default();
        let program = self.program().cloned().map(As);
        let (sources, compiler, environment) = (As(sources), compiler.map(As), As(environment));
        SpecForm { sources, entry, symbols, flags, compiler, arch, program, environment, limit_ms }
    }
}

impl Restore for BuildSpec {
    fn restore(form: SpecForm) -> Result<Self, String> {
        let SpecForm {
            sources, entry, symbols, flags, compiler, arch, program, environment, ..
        } = form;
        let product = Product::of(KernelNames { entry, symbols }, program.map(|it| it.0));
        let (sources, compiler, environment) = (sources.0, compiler.map(|it| it.0), environment.0);
        Ok(Self { sources, flags, compiler, arch, product, environment, limit_ms: form.limit_ms })
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct ArtifactForm {
    image: ImageForm,
    ptx: Vec<Digest>,
    lowered_name: String,
    lowered_symbols: Vec<String>,
    parameters: As<Option<Vec<Parameter>>>,
    has_variables: bool,
    resources: As<Option<Resources>>,
    #[serde(default, skip_serializing_if = "is_default")]
    code: As<Code>,
    log: String,
    flag_notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    recipe: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<PackageForm>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct ImageForm {
    kind: String,
    parts: Vec<Digest>,
    needs_link: bool,
    jit: As<JitOptions>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct PackageForm {
    entries: As<BTreeMap<String, PackageEntry>>,
    stamps: As<BTreeSet<Stamp>>,
    code: As<Vec<DeviceCode>>,
    mismatch: Option<String>,
    toolkit_unused: bool,
    slot: u8,
}

impl ArtifactForm {
    fn of(log: BuildLog) -> Self {
        Self { log: log.text, flag_notes: log.flag_notes, recipe: log.recipe, ..Self::default() }
    }

    fn take_log(&mut self) -> BuildLog {
        let (text, flag_notes) = (mem::take(&mut self.log), mem::take(&mut self.flag_notes));
        BuildLog { text, flag_notes, recipe: self.recipe }
    }
}

impl Convert<Stored> for KernelArtifact {
    type Form = ArtifactForm;
    fn form(&self) -> ArtifactForm {
        let own = self.clone();
        let Image { kind, parts, needs_link, jit } = own.image;
        ArtifactForm {
            image: ImageForm { kind: kind.to_string(), parts, needs_link, jit: As(jit) },
            ptx: own.ptx,
            lowered_name: own.lowered_name,
            lowered_symbols: own.lowered_symbols,
            parameters: As(own.parameters),
            has_variables: own.has_variables,
            resources: As(own.resources),
            code: As(own.code),
            ..ArtifactForm::of(own.log)
        }
    }
}

impl Restore for KernelArtifact {
    fn restore(mut form: ArtifactForm) -> Result<Self, String> {
        let (log, ImageForm { kind, parts, needs_link, jit }) = (form.take_log(), form.image);
        let kind = kind.parse().map_err(|error: ParseError| error.to_string())?;
        Ok(Self {
            image: Image { kind, parts, needs_link, jit: jit.0 },
            ptx: form.ptx,
            lowered_name: form.lowered_name,
            lowered_symbols: form.lowered_symbols,
            parameters: form.parameters.0,
            has_variables: form.has_variables,
            resources: form.resources.0,
            code: form.code.0,
            log,
        })
    }
}

impl Convert<Stored> for Package {
    type Form = ArtifactForm;
    fn form(&self) -> ArtifactForm {
        let Self { entries, stamps, code, mismatch, toolkit_unused, slot, log } = self.clone();
        let (entries, stamps, code) = (As(entries), As(stamps), As(code));
        let package = Some(PackageForm { entries, stamps, code, mismatch, toolkit_unused, slot });
        let image =
            ImageForm { kind: PACKAGE.into(), parts: self.blobs().collect(), ..<_>::default() };
        ArtifactForm { image, package, ..ArtifactForm::of(log) }
    }
}

impl Restore for Package {
    fn restore(mut form: ArtifactForm) -> Result<Self, String> {
        let (log, package) = (form.take_log(), form.package.ok_or("a program has no package")?);
        let PackageForm { entries, stamps, code, mismatch, toolkit_unused, slot } = package;
        let (entries, stamps, code) = (entries.0, stamps.0, code.0);
        Ok(Self { entries, stamps, code, mismatch, toolkit_unused, slot, log })
    }
}

impl Convert<Stored> for Artifact {
    type Form = ArtifactForm;
    fn form(&self) -> ArtifactForm {
        match self {
            Self::Kernel(kernel) => KernelArtifact::form(kernel),
            Self::Program(package) => Package::form(package),
        }
    }
}

impl Restore for Artifact {
    fn restore(form: ArtifactForm) -> Result<Self, String> {
        match form.package {
            Some(_) => Arc::restore(form).map(Self::Program),
            None => Arc::restore(form).map(Self::Kernel),
        }
    }
}

impl Convert<Stored> for Result<Artifact, BuildFailure> {
    type Form = Result<ArtifactForm, As<BuildFailure>>;
    fn form(&self) -> Self::Form {
        self.as_ref().map(Artifact::form).map_err(|it| As(it.clone()))
    }
}

impl Restore for Result<Artifact, BuildFailure> {
    fn restore(form: Self::Form) -> Result<Self, String> {
        form.map_or_else(|it| Ok(Err(it.0)), |it| Artifact::restore(it).map(Ok))
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct OutcomeForm {
    status: Status,
    reason: Option<Arc<str>>,
    outputs: As<Vec<OutputResult>>,
    overruns: As<Vec<Overrun>>,
    resources: Option<As<Resources>>,
    #[serde(default, skip_serializing_if = "is_default")]
    usage: As<Usage>,
    #[serde(default, skip_serializing_if = "is_default")]
    hazards: As<Vec<Hazard>>,
    #[serde(default, skip_serializing_if = "is_default")]
    check: As<Option<Arc<Check>>>,
    #[serde(default, skip_serializing_if = "is_default")]
    reach: As<Option<Arc<Reach>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    open: Option<Vec<Openness>>,
    #[serde(default, skip_serializing_if = "is_default")]
    envelope: As<Option<Arc<EnvelopeResult>>>,
    #[serde(default, skip_serializing_if = "is_default")]
    digests: Vec<Digest>,
    #[serde(default)]
    device_us: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<As<ProgramRun>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    machine_fault: Option<Arc<str>>,
}

impl Convert<Stored> for Outcome {
    type Form = OutcomeForm;
    fn form(&self) -> OutcomeForm {
        let KernelRun { overruns, resources, check, reach, open, envelope, digests } =
            self.kernel().clone();
        OutcomeForm {
            status: self.status,
            reason: self.reason.clone(),
            outputs: As(self.outputs.to_vec()),
            overruns: As(overruns),
            resources: resources.map(As),
            usage: As(self.usage()),
            hazards: As(self.hazards.clone()),
            check: As(check),
            reach: As(reach),
            open,
            envelope: As(envelope),
            digests,
            device_us: self.device_us,
            program: self.program().cloned().map(As),
            machine_fault: self.machine_fault.clone(),
        }
    }
}

impl Restore for Outcome {
    fn restore(form: OutcomeForm) -> Result<Self, String> {
        let OutcomeForm { status, reason, outputs, hazards, device_us, open, digests, .. } = form;
        let (overruns, resources) = (form.overruns.0, form.resources.map(|it| it.0));
        let (usage, check, reach) = (form.usage.0, form.check.0, form.reach.0);
        let envelope = form.envelope.0;
        let kernel = KernelRun { overruns, resources, check, reach, open, envelope, digests };
        let ran = form.program.map_or(Ran::kernel(kernel, usage), |it| Ran::Program(it.0.into()));
        let (outputs, hazards, machine_fault) = (outputs.0.into(), hazards.0, form.machine_fault);
        Ok(Self { status, reason, outputs, hazards, device_us, ran, machine_fault })
    }
}
