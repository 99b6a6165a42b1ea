//! A checked suite, in which digests stand for files so that it can travel to any machine.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Buffer, Compiler, Digest, Goal, KernelChecks, KernelNames, Launch, Limits, Matrix, Program,
    Request, Requires,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Suite {
    pub name: String,
    pub cases: Vec<Case>,
    /// Cases with a mistake in them. The others still run, and the run can never be green.
    pub rejected: Vec<RejectedCase>,
    pub request: Request,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RejectedCase {
    pub name: String,
    /// Starts with the file and line.
    pub message: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Case {
    pub name: String,
    /// Where the case is declared, as `suite.toml:12`, for messages.
    pub origin: String,
    /// The suite's matrix with the case's own keys and the command line applied.
    pub matrix: Arc<Matrix>,
    pub requires: Requires,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    Kernel(Kernel),
    Program(Program),
}

impl Case {
    pub fn kernel(&self) -> Option<&Kernel> {
        match &self.body {
            Body::Kernel(kernel) => Some(kernel),
            Body::Program(_) => None,
        }
    }

    pub fn kernel_mut(&mut self) -> Option<&mut Kernel> {
        match &mut self.body {
            Body::Kernel(kernel) => Some(kernel),
            Body::Program(_) => None,
        }
    }

    pub fn program(&self) -> Option<&Program> {
        match &self.body {
            Body::Kernel(_) => None,
            Body::Program(program) => Some(program),
        }
    }

    pub fn sources(&self) -> &Arc<Sources> {
        match &self.body {
            Body::Kernel(Kernel { sources, .. }) | Body::Program(Program { sources, .. }) => {
                sources
            }
        }
    }

    pub fn kernel_checks(&self) -> Option<&KernelChecks> {
        self.program()?.invocation.kernels.as_ref()
    }

    /// Whether this output is a text. Its numbers are read as doubles, whose ULP says nothing.
    pub fn prints(&self, output: &str) -> bool {
        let mut declared = self.program().into_iter().flat_map(|it| &it.invocation.outputs);
        declared.any(|it| it.name == output && matches!(it.format, crate::Format::Text(_)))
    }

    /// What a kernel adds to every flag set.
    pub fn options(&self) -> &[String] {
        self.kernel().map_or(&[], |kernel| &kernel.options)
    }

    /// A kernel's outputs. A program has none whose size is known beforehand.
    pub fn output_buffers(&self) -> Vec<(String, Buffer)> {
        self.kernel().map(|kernel| kernel.launch.outputs()).unwrap_or_default()
    }

    /// Each output's name and right answer, in the order of a result's outputs.
    pub fn outputs(&self) -> Vec<(String, Option<Digest>)> {
        let buffers = self.output_buffers().into_iter();
        let of_kernel = buffers.map(|(name, it)| (name, it.output.and_then(|it| it.expected)));
        let declared = self.program().into_iter().flat_map(|it| &it.invocation.outputs);
        let of_program = declared.map(|it| (it.name.clone(), it.expected.as_ref().map(|it| it.0)));
        of_kernel.chain(of_program).collect()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Kernel {
    pub sources: Arc<Sources>,
    /// The kernel's name as C++ spells it.
    pub entry: String,
    /// Added to every flag set.
    pub options: Vec<String>,
    /// `None` leaves the choice to the planner.
    pub compiler: Option<Compiler>,
    pub launch: Arc<Launch>,
    pub limits: Limits,
}

impl Kernel {
    pub fn names(&self) -> KernelNames {
        let symbols = self.launch.variables().iter().map(|it| it.name.clone()).collect();
        KernelNames { entry: self.entry.clone(), symbols }
    }
}

/// The files of a case, as a small tree that a builder lays out again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Sources {
    /// The units and all that they include. Keys are relative to the tree's root and have no `..`.
    pub files: BTreeMap<String, Digest>,
    /// The suite's folder within the tree, empty for the root. Compilers run there.
    pub workdir: String,
    /// The files to compile, relative to `workdir`, so they may have `..`.
    pub units: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    Cuda,
    Ptx,
    Cubin,
    Fatbin,
}

impl SourceKind {
    pub fn of(path: &str) -> Self {
        let extension = path.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
        match extension.as_deref() {
            Some("ptx") => Self::Ptx,
            Some("cubin") => Self::Cubin,
            Some("fatbin") => Self::Fatbin,
            _ => Self::Cuda,
        }
    }
}

impl Sources {
    /// The key in `files` of a path that is relative to `workdir`, unless it leaves the tree.
    pub fn key_of(&self, path: &str) -> Option<String> {
        if path.starts_with('/') {
            return None;
        }
        let mut parts = Vec::new();
        for part in self.workdir.split('/').chain(path.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        Some(parts.join("/"))
    }

    pub fn kind(&self) -> SourceKind {
        self.units.first().map_or(SourceKind::Cuda, |unit| SourceKind::of(unit))
    }
}

impl Suite {
    /// Whether it is only to be built.
    pub fn is_inspection(&self) -> bool {
        self.request.goal == Goal::Inspect
    }

    pub fn is_search(&self) -> bool {
        self.request.goal == Goal::Search
    }

    /// Every blob that the suite names, possibly more than once.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        let of_cases = self.cases.iter().flat_map(|case| {
            let inputs = case.kernel().into_iter().flat_map(|it| it.launch.input_blobs());
            let expected = case.outputs().into_iter().filter_map(|(_, expected)| expected);
            case.sources().files.values().copied().chain(inputs).chain(expected)
        });
        of_cases.chain(self.request.arrays.iter().copied())
    }
}
