//! Finds, installs and drives CUDA toolkits, and reads what they build.
//!
//! Every call blocks. Compilers run in child processes, so a crash in one costs a single build.

mod build;
mod child;
mod disassemble;
mod discover;
mod headers;
mod host;
mod image;
mod inputs;
mod install;
mod key;
mod private;
pub mod program;
pub mod secrets;
mod site;

use std::{collections::BTreeMap, ffi::OsString, io, path::PathBuf};

use archsweep_model::{
    Digest,
    build::{Artifact, BuildFailure, BuildSpec, CompilerId, Image},
    fleet::{CompilerOffer, HostCompiler},
};

use build::failure::not_run;
use disassemble::Disassembler;

pub use build::by_hand::{NvccStep, NvccSteps};
pub use build::shell_text::check_nvcc_paths;
pub use child::compile_child_main;
pub use discover::Search;
pub use host::{BuildEnvironment, system};
pub use inputs::{InputLog, Inputs, SharedInputs, observer::observe_main};
pub use install::{InstallError, download, install, install_downloaded};
pub use private::temporary_folder;
pub use site::{Site, SiteCompiler, SiteToolkit};

/// The variables that toolkits are found by and that compilers run with.
pub type Environment = BTreeMap<OsString, OsString>;

/// The working compilers of this machine. Dropping it ends their processes.
pub struct Toolchain {
    compilers: Vec<discover::Installed>,
    disassemblers: Vec<Disassembler>,
    hosts: Vec<host::Host>,
    pairs: host::Pairs,
    problems: Vec<String>,
    helper: PathBuf,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Built {
    pub artifact: Artifact,
    /// The bytes of each distinct digest in `artifact.blobs()`, in that order.
    pub blobs: Vec<Vec<u8>>,
}

impl Toolchain {
    pub fn discover(search: &Search) -> Self {
        Self::discover_in(search, &std::env::vars_os().collect())
    }

    /// As [`Toolchain::discover`], with another environment than this process's own.
    pub fn discover_in(search: &Search, environment: &Environment) -> Self {
        let (compilers, mut problems) = discover::discover(search, environment);
        let (hosts, broken_hosts) = host::discover(search, environment);
        problems.extend(broken_hosts);
        let pairs = host::Pairs::new(search, environment);
        let disassemblers = search.programs(&["bin/nvdisasm"], environment).into_iter();
        let disassemblers =
            disassemblers.map(|it| Disassembler::new(it, &search.helper, environment)).collect();
        Self { compilers, disassemblers, hosts, pairs, problems, helper: search.helper.clone() }
    }

    pub fn offers(&self) -> Vec<CompilerOffer> {
        self.compilers.iter().map(|it| it.offer.clone()).collect()
    }

    pub fn host_compilers(&self) -> Vec<HostCompiler> {
        self.hosts.iter().map(|it| it.offer.clone()).collect()
    }

    /// Where a whole program is built by this nvcc and, if one is named, this host compiler.
    ///
    /// A pair that nvcc refuses is `Unsupported`, with its reason. The first call for a pair runs
    /// their set-ups and compiles a small program; later ones are answered from memory.
    pub fn build_environment(
        &self,
        nvcc: &CompilerId,
        host_compiler: Option<&str>,
    ) -> Result<BuildEnvironment, BuildFailure> {
        let toolkit = self.compilers.iter().find(|it| it.offer.id == *nvcc).ok_or_else(|| {
            not_run(format!("this builder has no {} {}", nvcc.compiler, nvcc.version))
        })?;
        let host = host_compiler.map(|name| {
            let host = self.hosts.iter().find(|it| it.offer.name == name);
            host.ok_or_else(|| not_run(format!("this builder has no host compiler `{name}`")))
        });
        self.pairs.get(toolkit, host.transpose()?)
    }

    /// For each compiler that was found and does not work, where it is and why.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// Equal for two builds only if they give the same artifact from the same [`Inputs`].
    pub fn key(&self, spec: &BuildSpec) -> Digest {
        match &spec.program {
            Some(_) => program::key(self, spec),
            None => key::of_build(spec, self.compiler_for(spec)),
        }
    }

    /// Compiles `spec`, or reads it if it is prebuilt. `read` gives the bytes of a source file.
    /// PTX becomes a cubin when `spec` has a compiler and a real target, and else stays PTX.
    ///
    /// A failure with the status `NotRun` is this machine's or this moment's: do not cache it.
    pub fn build(
        &self,
        spec: &BuildSpec,
        read: &dyn Fn(Digest) -> io::Result<Vec<u8>>,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Built, BuildFailure> {
        self.build_logged(spec, read, cancelled, &InputLog::new(&SharedInputs::default()))
    }

    /// As [`Toolchain::build`], for a caller that keeps the result and must know when it is stale.
    pub fn build_logged(
        &self,
        spec: &BuildSpec,
        read: &dyn Fn(Digest) -> io::Result<Vec<u8>>,
        cancelled: &dyn Fn() -> bool,
        inputs: &InputLog,
    ) -> Result<Built, BuildFailure> {
        match &spec.program {
            Some(program) => program::build(self, spec, program, read, cancelled, inputs),
            None => build::build(spec, self.compiler_for(spec), read, cancelled, inputs),
        }
    }

    pub fn can_disassemble(&self) -> bool {
        !self.disassemblers.is_empty()
    }

    /// The machine code of all of an image's parts, as `cuobjdump -sass` prints it.
    ///
    /// PTX has none, which is `Unsupported`; every other failure is `NotRun`.
    pub fn disassemble(
        &self,
        image: &Image,
        read: &dyn Fn(Digest) -> io::Result<Vec<u8>>,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<String, BuildFailure> {
        disassemble::disassemble(&self.disassemblers, image, read, cancelled)
    }

    fn compiler_for(&self, spec: &BuildSpec) -> Option<&discover::Installed> {
        self.compilers.iter().find(|it| Some(&it.offer.id) == spec.compiler.as_ref())
    }
}
