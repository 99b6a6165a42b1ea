//! Turns a finding into a folder that shows it with nvcc alone.

mod choose;
mod extract;
mod folder;
mod header;
mod inside;
mod reduce;
mod script;
mod side;
mod text;

use std::{
    collections::BTreeSet,
    io::{
        Read, {self},
    },
};

use archsweep_client::RemoteError;
use archsweep_model::{
    Arrays, Buffer, BuildSpec, Case, Cause, DeviceClass, DeviceKind, Digest, Finding, Kernel,
    Product, Region, Status, Symptom,
};
pub use choose::Findings;
pub use extract::Extract;
pub use folder::check_vacant;
pub use reduce::{Cvise, Reduction, interestingness_main};
use side::Side;

#[derive(Debug, thiserror::Error)]
pub enum ReproError {
    /// The user asked for something that cannot be.
    #[error("{0}")]
    Refused(String),
    /// This machine cannot show the problem, so there is nothing to hold a reduction to.
    #[error("cannot reduce: {0}. Without --reduce, the reproducer is written as it is")]
    Irreducible(String),
    #[error(transparent)]
    Fleet(#[from] RemoteError),
    #[error("{what}: {cause}")]
    Io { what: String, cause: io::Error },
}

fn io_error(what: impl ToString) -> impl FnOnce(io::Error) -> ReproError {
    move |cause| ReproError::Io { what: what.to_string(), cause }
}

/// One finding, narrowed to the one or two cells that show it.
#[derive(Debug, Clone)]
pub struct Reproducer {
    run: String,
    case: Case,
    kernel: Kernel,
    finding: Finding,
    sign: Sign,
    /// The cell that misbehaves or, where that is not known, one of two that disagree.
    actual: Side,
    control: Option<Side>,
    /// The outputs that show the problem, by name, with what they are held against.
    compared: Vec<(String, Option<Digest>)>,
    /// Whether they are held against a right answer, and not merely the control's.
    has_right_answer: bool,
    /// What reducing did, if it was asked for.
    reduction: Option<String>,
}

/// What a reproducer looks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sign {
    Difference,
    Variation,
    Overrun,
    Unwritten,
    Failure(Status),
    Hazard,
}

impl Sign {
    fn of(symptom: Symptom, side: &Side) -> Self {
        match symptom {
            Symptom::Differs | Symptom::Unexpected | Symptom::Unreadable => Self::Difference,
            Symptom::Varies => Self::Variation,
            Symptom::Overruns => Self::Overrun,
            Symptom::Unwritten => Self::Unwritten,
            // What stops the reference executor, a GPU may let pass.
            _ if side.outcome.status == Status::Fault && side.is_reference() => Self::Hazard,
            Symptom::Fails => Self::Failure(side.outcome.status),
            _ => Self::Hazard,
        }
    }
}

/// Whether the difference lies in the PTX, so that one GPU can show both sides through its JIT.
fn lies_in_ptx(cause: Cause, a: &DeviceClass, b: &DeviceClass) -> bool {
    let on_reference = a.kind == DeviceKind::Reference && b.kind == DeviceKind::Reference;
    on_reference || (cause == Cause::ArchPath && a != b)
}

impl Reproducer {
    /// The blobs that `write` reads.
    pub fn blobs(&self) -> Vec<Digest> {
        let kernel = &self.kernel;
        let mut blobs = BTreeSet::from_iter(kernel.sources.files.values().copied());
        blobs.extend(kernel.launch.input_blobs());
        for (name, expected) in &self.compared {
            blobs.extend(expected.iter().chain(self.arrays(&self.actual, name)));
        }
        blobs.into_iter().collect()
    }

    /// The distinct arrays that a side gave for an output, as many as are worth keeping.
    fn arrays<'a>(&self, side: &'a Side, output: &str) -> &'a [Digest] {
        let place = self.kernel.launch.outputs().iter().position(|(name, _)| name == output);
        let result = place.and_then(|it| side.outcome.outputs.get(it));
        result.map_or(&[], |it| &it.digests[..it.digests.len().min(3)])
    }

    fn is_compared(&self, output: &str) -> bool {
        self.compared.iter().any(|(name, _)| name == output)
    }

    /// Whether the script builds PTX in place of a side's machine code.
    fn uses_ptx(&self) -> bool {
        let other = self.control.as_ref().unwrap_or(&self.actual);
        lies_in_ptx(self.finding.cause, &self.actual.class, &other.class)
    }

    /// Whether one toolkit on one GPU can run both sides.
    fn is_self_contained(&self) -> bool {
        self.control.as_ref().is_some_and(|control| {
            let same_device = self.actual.class == control.class || self.uses_ptx();
            let (ours, theirs) = (self.build_spec(&self.actual), self.build_spec(control));
            let toolkit = |spec: &BuildSpec| spec.compiler.as_ref().map(|it| it.release);
            same_device
                && toolkit(&ours) == toolkit(&theirs)
                && (ours.flags != theirs.flags || ours.arch != theirs.arch)
        })
    }

    fn build_spec(&self, side: &Side) -> BuildSpec {
        let kernel = &self.kernel;
        let as_ptx = side.artifact.is_some() && (side.is_reference() || self.uses_ptx());
        BuildSpec {
            environment: None,
            limit_ms: None,
            sources: kernel.sources.clone(),
            flags: side.flags.flags.iter().chain(&kernel.options).cloned().collect(),
            compiler: side.compiler.clone(),
            arch: side.built_for.map(|arch| if as_ptx { arch.to_virtual() } else { arch }),
            product: Product::Kernel(kernel.names()),
        }
    }

    /// Each buffer with the name of its files, which is safe whatever the user called it.
    fn buffers(&self) -> Vec<(String, String, Buffer)> {
        let named = |(index, Region { name, buffer, .. })| {
            let plain = |it: char| if it.is_ascii_alphanumeric() { it } else { '_' };
            let stem: String = name.chars().take(40).map(plain).collect();
            (name, format!("{}-{stem}", index + 1usize), buffer)
        };
        self.kernel.launch.regions.iter().cloned().enumerate().map(named).collect()
    }
}

fn read(arrays: &dyn Arrays, digest: Digest) -> Result<Vec<u8>, ReproError> {
    let mut bytes = Vec::new();
    let outcome = arrays.open(digest).and_then(|mut it| it.read_to_end(&mut bytes));
    outcome.map_err(io_error("cannot read a file of the run"))?;
    Ok(bytes)
}
