//! Finds, installs and drives CUDA toolkits, and reads what they build.
//!
//! Every call blocks. Compilers run in child processes, so a crash in one costs a single build.

mod build;
mod child;
mod disassemble;
mod discover;
mod failure;
mod headers;
mod host;
mod inputs;
mod install;
mod key;
mod library;
mod limits;
mod offered;
mod private;
pub mod program;
mod site;
mod workspace;

use std::io;

use archsweep_model::{BuildFailure, BuildSpec, Digest, Image, Product};
pub use build::{
    artifact::Built,
    by_hand::{NvccStep, NvccSteps},
    recipe::jit_of_program,
    shell_text::check_nvcc_paths,
};
pub use child::compile_child_main;
pub use discover::Search;
pub use host::{BuildEnvironment, system};
pub use inputs::{InputLog, Inputs, SharedInputs, observer::observe_main};
pub use install::{Extras, InstallError, download, install, install_downloaded};
pub use limits::BuildLimits;
pub use offered::Toolchain;
pub use private::temporary_folder;
pub use site::{Site, SiteCompiler, SiteToolkit};

impl Toolchain {
    /// Equal for two builds only if they give the same artifact from the same [`Inputs`].
    pub fn key(&self, spec: &BuildSpec) -> Digest {
        match spec.program() {
            Some(_) => program::key(self, spec),
            None => build::effect::key(spec, self.compiler_for(spec)),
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
        match &spec.product {
            Product::Program(program) => {
                program::build(self, spec, program, read, cancelled, inputs)
            }
            Product::Within(..) => {
                Err(failure::not_run("a kernel is taken from its program once that is built"))
            }
            Product::Kernel(names) => build::build(
                spec,
                names,
                (self.compiler_for(spec), self.limits),
                read,
                cancelled,
                inputs,
            ),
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
}
