//! Toolchains and builds for the tests.

use std::{
    collections::HashMap,
    env, fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use archsweep_model::{
    BuildFailure, BuildSpec, Compiler, Digest, KernelArtifact, KernelNames, Product, SourceKind,
    Sources, Status,
};
use archsweep_process::Environment;
use archsweep_testkit::{cases_dir, full_toolkit, toolkit};
use archsweep_toolchain::{Search, Toolchain};

/// A release and one of its compilers.
pub type Choice = (&'static str, Compiler);

pub const NVRTC_11: Choice = ("11.8", Compiler::Nvrtc);
pub const NVRTC_12: Choice = ("12.4", Compiler::Nvrtc);
pub const NVRTC_13: Choice = ("13.0", Compiler::Nvrtc);
pub const NVCC: Choice = ("13.0", Compiler::Nvcc);
pub const BOTH: [Choice; 2] = [NVRTC_12, NVCC];
pub const EVERY: [Choice; 4] = [NVRTC_11, NVRTC_12, NVRTC_13, NVCC];

pub const PLAIN: &str = "extern \"C\" __global__ void k(float* p) { *p = *p * p[1] + 1; }";

/// NVRTC alone, which needs nothing but pip.
pub static PLAIN_TOOLKITS: LazyLock<Toolchain> =
    LazyLock::new(|| Toolchain::discover(&search(&["11.8", "12.4", "13.0"].map(toolkit))));

/// Tests a function of a `Choice` with these releases of NVRTC and, as a `tooled` test, with nvcc.
macro_rules! by_each_compiler {
    ($check:ident, $releases:expr) => {
        mod $check {
            use crate::support::*;

            #[test]
            fn nvrtc() {
                $releases.into_iter().for_each(super::$check);
            }

            mod tooled {
                #[test]
                #[ignore = "needs micromamba and g++; .ci/run has them"]
                fn nvcc() {
                    super::super::$check(super::NVCC);
                }
            }
        }
    };
}
pub(crate) use by_each_compiler;

/// With nvcc and its tools, for `tooled` tests.
pub static ALL: LazyLock<Toolchain> = LazyLock::new(|| {
    Toolchain::discover(&search(&[toolkit("11.8"), toolkit("12.4"), full_toolkit("13.0")]))
});

fn having(compiler: Compiler) -> &'static Toolchain {
    if compiler == Compiler::Nvcc { &ALL } else { &PLAIN_TOOLKITS }
}

/// Looks in these folders and nowhere else.
pub fn search(folders: &[PathBuf]) -> Search {
    let helper = env::current_exe().unwrap().parent().unwrap().with_file_name("examples/helper");
    assert!(helper.is_file(), "build it first: cargo build -p archsweep-toolchain --examples");
    Search {
        install_dir: "/nonexistent".into(),
        system: false,
        extra: folders.to_vec(),
        ..Search::from_env(Path::new(""), helper)
    }
}

pub fn environment(changes: &[(&str, &str)]) -> Environment {
    env::vars_os().chain(changes.iter().map(|&(name, value)| (name.into(), value.into()))).collect()
}

pub fn write_script(path: &Path, body: &str) {
    // Another test's child could inherit the open file, which then cannot be run: so `cp` writes it.
    let draft = path.with_extension("draft");
    fs::write(&draft, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
    assert!(std::process::Command::new("cp").args([&draft, path]).status().unwrap().success());
}

#[derive(Clone)]
pub struct Job {
    pub spec: BuildSpec,
    blobs: HashMap<Digest, Vec<u8>>,
}

impl Job {
    /// Kernel `k` for `sm_90`. Every file but a header is a unit.
    pub fn of(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let blobs = files.iter().map(|(_, it)| (Digest::of(it.as_ref()), it.as_ref().to_vec()));
        let sources = Sources {
            files: files
                .iter()
                .map(|(path, it)| (path.to_string(), Digest::of(it.as_ref())))
                .collect(),
            workdir: String::new(),
            units: files
                .iter()
                .map(|it| it.0.to_owned())
                .filter(|it| !it.ends_with(".h"))
                .collect(),
        };
        let arch = (sources.kind() == SourceKind::Cuda).then(|| "sm_90".parse().unwrap());
        let spec = BuildSpec {
            environment: None,
            limit_ms: None,
            sources: Arc::new(sources),
            flags: Vec::new(),
            compiler: None,
            arch,
            product: Product::Kernel(KernelNames { entry: "k".into(), symbols: Vec::new() }),
        };
        Self { spec, blobs: blobs.collect() }
    }

    pub fn new(source: &str) -> Self {
        Self::of(&[("k.cu", source)])
    }

    /// A recorded case, named after its first file.
    pub fn case(units: &[&str]) -> Self {
        let files = units.iter().map(|&unit| (unit, fs::read(cases_dir().join(unit)).unwrap()));
        Self::of(&Vec::from_iter(files)).entry(units[0].trim_end_matches(".cu"))
    }

    pub fn by(mut self, (release, compiler): Choice) -> Self {
        let toolchain = having(compiler);
        let mut ids = toolchain.offers().into_iter().map(|it| it.id);
        let id = ids.find(|it| it.release.to_string() == release && it.compiler == compiler);
        assert!(id.is_some(), "no {compiler} {release}: {:?}", toolchain.problems());
        self.spec.compiler = id;
        self
    }

    pub fn names(&mut self) -> &mut KernelNames {
        let Product::Kernel(names) = &mut self.spec.product else { panic!("a program") };
        names
    }

    pub fn entry(mut self, entry: &str) -> Self {
        self.names().entry = entry.into();
        self
    }

    pub fn symbols(mut self, symbols: &[&str]) -> Self {
        self.names().symbols = symbols.iter().map(|&it| it.into()).collect();
        self
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.spec.flags = flags.iter().map(|&it| it.into()).collect();
        self
    }

    pub fn target(mut self, target: &str) -> Self {
        self.spec.arch = (target != "as_built").then(|| target.parse().unwrap());
        self
    }

    pub fn in_folder(mut self, workdir: &str, units: &[&str]) -> Self {
        let sources = Arc::make_mut(&mut self.spec.sources);
        sources.workdir = workdir.into();
        sources.units = units.iter().map(|&it| it.into()).collect();
        self
    }

    pub fn attempt(
        &self,
        toolchain: &Toolchain,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Built, BuildFailure> {
        let read = |digest| self.blobs.get(&digest).cloned().ok_or(io::ErrorKind::NotFound.into());
        let built = toolchain.build(&self.spec, &read, cancelled)?;
        Ok(Built {
            artifact: KernelArtifact::clone(built.artifact.kernel().unwrap()),
            blobs: built.blobs,
        })
    }

    #[track_caller]
    pub fn build(&self) -> Built {
        match self.attempt(self.toolchain(), &|| false) {
            Ok(built) => built,
            Err(failure) => panic!("{}: {}: {}", self.label(), failure.status, failure.message),
        }
    }

    /// The message of a build that must end with `status`.
    #[track_caller]
    pub fn fails(&self, status: Status) -> String {
        let Err(failure) = self.attempt(self.toolchain(), &|| false) else {
            panic!("{} built", self.label())
        };
        assert_eq!(failure.status, status, "{}: {}", self.label(), failure.message);
        failure.message
    }

    fn toolchain(&self) -> &'static Toolchain {
        having(self.spec.compiler.as_ref().map_or(Compiler::Nvrtc, |it| it.compiler))
    }

    pub fn label(&self) -> String {
        let BuildSpec { product, compiler, flags, arch, .. } = &self.spec;
        let compiler = compiler.as_ref().map(|it| format!("{} {}", it.compiler, it.version));
        format!(
            "{product:?} by {compiler:?} with {flags:?} for {:?}",
            arch.map(|it| it.to_string())
        )
    }
}

#[derive(Debug, PartialEq)]
pub struct Built {
    pub artifact: KernelArtifact,
    pub blobs: Vec<Vec<u8>>,
}

pub fn blob(built: &Built, digest: Digest) -> &[u8] {
    built.blobs.iter().find(|it| Digest::of(it) == digest).unwrap()
}

pub fn image(built: &Built) -> &[u8] {
    blob(built, built.artifact.image.parts[0])
}

pub fn ptx(built: &Built) -> String {
    built.artifact.ptx.iter().map(|&it| String::from_utf8_lossy(blob(built, it))).collect()
}

/// What cuobjdump prints about the image.
pub fn dump(built: &Built, option: &str) -> String {
    let file = tempfile::Builder::new().suffix(".cubin").tempfile().unwrap();
    fs::write(&file, image(built)).unwrap();
    let tools = full_toolkit("13.0").join("bin");
    let mut command = std::process::Command::new(tools.join("cuobjdump"));
    let output = command.arg(option).arg(file.path()).env("PATH", tools).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
