//! The kernels that a program's build made.

use archsweep_image::{loaded::Loaded, names};
use archsweep_model::{
    Artifact, BuildFailure, BuildSpec, Capability, KernelCode, KernelNames, Package, Status,
};
use archsweep_store::Blobs;
use archsweep_toolchain::Built;

pub(crate) struct ProgramCode(Vec<Loaded>);

impl ProgramCode {
    /// From what the build made, and from those of the sources that it found to hold code.
    pub fn of(spec: &BuildSpec, package: &Package, device: Capability, blobs: &Blobs) -> Self {
        let given = package.code.iter().filter_map(|it| spec.sources.files.get(&it.file).copied());
        let files = archsweep_proto::transfer::distinct(package.blobs().chain(given));
        Self(
            files
                .into_iter()
                .flat_map(|it| blobs.read(it))
                .flat_map(|it| Loaded::of_file(&it, device))
                .map(|it| it.with_jit(archsweep_toolchain::jit_of_program(&spec.flags)))
                .collect(),
        )
    }

    /// The first with this signature, and the bytes of its blobs.
    pub fn kernel(&self, signature: &str) -> Option<(KernelCode, Vec<Vec<u8>>)> {
        self.0.iter().find_map(|image| {
            image.kernel(image.kernels().find(|it| names::lasting(it, true) == signature)?)
        })
    }

    /// The format strings of all that can print.
    pub fn printf(&self) -> Vec<String> {
        self.0.iter().flat_map(Loaded::printf).collect()
    }

    pub fn build(&self, names: &KernelNames) -> Result<Built, BuildFailure> {
        let lacking = |what| {
            BuildFailure::new(Status::NotRun, format!("this build of the program lacks {what}"))
        };
        let (code, blobs) = self.kernel(&names.entry).ok_or_else(|| lacking("the kernel"))?;
        let artifact =
            code.with_variables(&names.symbols).ok_or_else(|| lacking("one of its variables"))?;
        Ok(Built { artifact: Artifact::Kernel(artifact), blobs })
    }
}
