//! Small suites and fleets, and the answers of a scripted compiler and device.

use std::sync::Arc;

use archsweep_model::{
    Artifact, Body, Buffer, BuildFailure, BuildOutcome, BuildSpec, Capability, Case, Compiler,
    CompilerId, CompilerOffer, Device, DeviceClass, DeviceKind, Digest, ElementType, Execution,
    FlagSet, Image, ImageKind, Init, Kernel, KernelArtifact, Launch, Matrix, Offer, Outcome,
    Output, OutputResult, Parameter, ParameterKind, Product, Release, Sources, Status, Suite,
};

pub const SOURCE: &[u8] = b"__global__ void k(unsigned *out) {}";
/// A flag that the scripted compiler refuses.
pub const BAD_FLAG: &str = "-bad";
/// A flag that leaves the scripted compiler's image as it is.
pub const IDLE_FLAG: &str = "-idle";
/// How long every scripted execution takes.
pub const DEVICE_US: u64 = 1000;

/// `devices` are pairs of a major compute capability and a UUID; `toolkits` are major releases.
pub fn offer(devices: &[(u8, &str)], toolkits: &[u8]) -> Offer {
    let device = |&(major, uuid): &(u8, &str)| Device {
        class: DeviceClass {
            kind: DeviceKind::Gpu,
            compute_capability: Capability::new(major, 0),
            name: format!("Model {major}"),
            driver: "580.1".to_owned(),
            driver_cuda: Release::new(13, 0),
        },
        uuid: uuid.to_owned(),
        host: "node".to_owned(),
        memory_bytes: 1 << 30,
        platform: None,
        details: Default::default(),
    };
    let compiler = |&major: &u8| CompilerOffer {
        id: CompilerId {
            release: Release::new(major, 0),
            compiler: Compiler::Nvrtc,
            version: format!("{major}.0.1"),
        },
        capabilities: (major - 5..=9).map(|major| Capability::new(major, 0)).collect(),
        location: String::new(),
        assembles_ptx: false,
        system: None,
    };
    Offer {
        host: "node".to_owned(),
        devices: devices.iter().map(device).collect(),
        compilers: toolkits.iter().map(compiler).collect(),
        build_slots: u32::from(!toolkits.is_empty()),
        tools: <_>::default(),
        system: <_>::default(),
    }
}

/// A flag set for each flag, besides the default one.
pub fn matrix(flags: &[&str]) -> Matrix {
    let mut matrix = Matrix::default();
    let set = |flag: &&str| FlagSet { name: flag[1..].to_owned(), flags: vec![flag.to_string()] };
    matrix.flags.extend(flags.iter().map(set));
    matrix
}

/// Cases of one kernel, each with a launch of its own.
pub fn suite(cases: u32, matrix: Matrix) -> Suite {
    let files = [("k.cu".to_owned(), Digest::of(SOURCE))].into();
    let sources = Arc::new(Sources { files, workdir: String::new(), units: vec!["k.cu".into()] });
    let matrix = Arc::new(matrix);
    let output = Some(Output::default());
    let out = Buffer { element: ElementType::U32, count: 1, init: Init::Poison, output };
    let case = |number| Case {
        name: format!("case{number}"),
        origin: format!("suite.toml:{number}"),
        matrix: matrix.clone(),
        requires: Default::default(),
        body: Body::Kernel(Kernel {
            limits: Default::default(),
            sources: sources.clone(),
            entry: "k".to_owned(),
            options: Vec::new(),
            compiler: None,
            launch: Arc::new(Launch {
                grid: [number, 1, 1],
                ..crate::small_suites::launch([("out", out)])
            }),
        }),
    };
    Suite {
        name: "sample".to_owned(),
        cases: (1..=cases).map(case).collect(),
        rejected: vec![],
        request: Default::default(),
    }
}

/// Also gives the image's bytes.
pub fn build(spec: &BuildSpec) -> (BuildOutcome, Vec<u8>) {
    let flags: Vec<_> = spec.flags.iter().filter(|flag| *flag != IDLE_FLAG).collect();
    let bytes = format!("{:?} {:?} {flags:?}", spec.compiler, spec.arch).into_bytes();
    let Product::Kernel(names) = &spec.product else { panic!("no program is sampled") };
    let artifact = KernelArtifact {
        image: Image {
            kind: ImageKind::Cubin,
            parts: vec![Digest::of(&bytes)],
            needs_link: false,
            jit: Default::default(),
        },
        ptx: Vec::new(),
        lowered_name: names.entry.clone(),
        lowered_symbols: Vec::new(),
        parameters: Some(vec![Parameter { size: 8, kind: ParameterKind::IntegerOrPointer }]),
        has_variables: false,
        resources: None,
        log: Default::default(),
        code: Default::default(),
    };
    let result = if flags.iter().any(|flag| *flag == BAD_FLAG) {
        Err(BuildFailure::new(Status::BuildFailed, "unknown option"))
    } else {
        Ok(Artifact::Kernel(artifact.into()))
    };
    (BuildOutcome { result, cached: false }, bytes)
}

/// Also gives the output's bytes, which are the width of the grid.
pub fn execute(execution: &Execution) -> (Outcome, Vec<u8>) {
    let bytes = execution.launch.grid[0].to_le_bytes().to_vec();
    let outputs = vec![OutputResult { digests: vec![Digest::of(&bytes)], unwritten: None }];
    (Outcome { device_us: DEVICE_US, ..Outcome::ok(outputs) }, bytes)
}

pub fn listing(artifact: &KernelArtifact) -> Vec<u8> {
    format!("the machine code of {}", artifact.image.parts[0]).into_bytes()
}
