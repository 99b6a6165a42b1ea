//! Modules as cases.

use std::sync::Arc;

use archsweep_generate::{Answered, ENTRY, LANES, Language, Module, UNIFORMS, UNWRITTEN};
use archsweep_model::{
    Argument, Body, Buffer, Case, Compiler, Digest, ElementType, Init, Kernel, Launch, Matrix,
    Output, Requires, Sources, Value,
};

/// A kernel takes microseconds, and a module on a reference device a fraction of a second.
const LAUNCH_TIMEOUT_MS: u64 = 5_000;

/// The cases of one run, with the files that they name.
pub(crate) struct Cases {
    pub cases: Vec<Case>,
    pub blobs: Vec<Vec<u8>>,
    /// For C++.
    compiler: Compiler,
    /// Whether the coordinator is given the answers, and so compares the outputs with them.
    has_answers: bool,
}

impl Cases {
    pub fn new(compiler: Compiler, has_answers: bool) -> Self {
        Self { cases: Vec::new(), blobs: Vec::new(), compiler, has_answers }
    }

    /// Gives the number of statements in each kernel.
    pub fn add(&mut self, name: String, kernels: &[Answered], matrix: Matrix) -> Vec<u32> {
        let module = Module::of(&Vec::from_iter(kernels.iter().map(|it| &it.kernel)));
        let (file, expected) = (module.file_name().to_owned(), expected(kernels));
        let words = |bytes: &[u8], init, output| Buffer {
            element: ElementType::U64,
            count: bytes.len() as u64 / 8,
            init,
            output,
        };
        let input = words(&module.inputs, Init::Blob(Digest::of(&module.inputs)), None);
        let answer = self.has_answers.then(|| Digest::of(&expected));
        let output = Some(Output { expected: answer, ..Output::default() });
        let output = words(&expected, Init::Fill(UNWRITTEN), output);

        let mut regions = Vec::new();
        let arrays = [("in", input), ("out", output)].map(|(name, buffer)| Argument {
            name: name.to_owned(),
            value: Value::own(name.to_owned(), buffer, &mut regions),
        });
        let uniforms = UNIFORMS.into_iter().enumerate().map(|(number, value)| Argument {
            name: format!("u{number}"),
            value: Value::Scalar { element: ElementType::U32, lanes: vec![value.into()] },
        });
        let launch = Launch {
            grid: [kernels.len() as u32, 1, 1],
            block: [LANES as u32, 1, 1],
            timeout_ms: LAUNCH_TIMEOUT_MS,
            args: arrays.into_iter().chain(uniforms).collect(),
            regions,
            ..Launch::default()
        };
        let files = [(file.clone(), Digest::of(module.source.as_bytes()))].into();
        let is_cuda = module.language == Language::Cuda;
        self.cases.push(Case {
            name,
            origin: "hunt".to_owned(),
            matrix: Arc::new(matrix),
            requires: Requires {
                compute_capability: Some(module.needs).filter(|_| !is_cuda),
                memory_bytes: None,
            },
            body: Body::Kernel(Kernel {
                sources: Arc::new(Sources { files, workdir: String::new(), units: vec![file] }),
                entry: ENTRY.to_owned(),
                options: Vec::new(),
                compiler: is_cuda.then_some(self.compiler),
                launch: Arc::new(launch),
                limits: <_>::default(),
            }),
        });
        self.blobs.extend([module.source.into_bytes(), module.inputs]);
        self.blobs.extend(self.has_answers.then_some(expected));
        module.statements
    }
}

pub(crate) fn expected(kernels: &[Answered]) -> Vec<u8> {
    Vec::from_iter(kernels.iter().map(|it| &it.expected[..])).concat()
}
