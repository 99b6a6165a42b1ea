//! Many kernels in one source file, of which each block of the launch runs one.
//!
//! A compiler takes as long to start as to compile some dozens of kernels, and `ptxas` takes three
//! times as long for an entry as for a branch of one. So a module has one entry.

use archsweep_model::Capability;

use crate::{
    cuda,
    kernel::{Column, Kernel, LANES, Language},
    ptx,
};

/// It takes the inputs, the outputs and then the [`UNIFORMS`]. Both arrays are of 64-bit words.
pub const ENTRY: &str = "generated";
/// Parameters, which the compiler knows to be equal in all threads.
pub const UNIFORMS: [u32; 6] = [32, 1, 0, 0x8000_0000, 0xffff_fff9, 0x9e37_79b9];
/// What each output holds before the launch.
pub const UNWRITTEN: u64 = 0x5a5a_5a5a;

/// A kernel with the one result that it may give.
#[derive(Debug, Clone)]
pub struct Answered {
    pub kernel: Kernel,
    pub expected: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct Module {
    pub language: Language,
    pub source: String,
    pub inputs: Vec<u8>,
    /// For each kernel, its instructions in PTX or its statements in C++.
    pub statements: Vec<u32>,
    /// The oldest GPU that can run it.
    pub needs: Capability,
}

/// Where the next load and the next store of a module go.
#[derive(Default)]
pub(crate) struct Layout {
    pub inputs: Vec<u8>,
    outputs: usize,
}

impl Layout {
    /// Gives the number of the column's first word.
    pub fn load(&mut self, values: &Column) -> usize {
        self.inputs.extend(values.iter().flat_map(|it| it.to_le_bytes()));
        self.inputs.len() / 8 - LANES
    }

    pub fn store(&mut self) -> usize {
        self.outputs += LANES;
        self.outputs - LANES
    }
}

impl Module {
    /// The kernels are of one language and one level. Their outputs follow each other in this order.
    pub fn of(kernels: &[&Kernel]) -> Self {
        let mut layout = Layout::default();
        let language = kernels.first().map_or(Language::Ptx, |it| it.language);
        let bodies =
            Vec::from_iter(kernels.iter().enumerate().map(|(number, kernel)| match language {
                Language::Ptx => ptx::body(kernel, number, &mut layout),
                Language::Cuda => cuda::body(kernel, &mut layout),
            }));
        let level = ptx::level(kernels);
        let source = match language {
            Language::Ptx => ptx::module(level, &bodies),
            Language::Cuda => cuda::module(&bodies),
        };
        // A launch has no empty array.
        layout.inputs.resize(layout.inputs.len().max(8), 0);
        Self {
            language,
            source,
            inputs: layout.inputs,
            statements: bodies.iter().map(|it| it.statements).collect(),
            needs: Capability::new(
                (level.architecture / 10) as u8,
                (level.architecture % 10) as u8,
            ),
        }
    }

    pub fn file_name(&self) -> &'static str {
        match self.language {
            Language::Ptx => "generated.ptx",
            Language::Cuda => "generated.cu",
        }
    }
}

/// One kernel as text.
#[derive(Default)]
pub(crate) struct Body {
    pub declarations: String,
    pub code: String,
    pub statements: u32,
    /// Those of `statements` that load or store an input or an output.
    pub transfers: u32,
}

impl Kernel {
    /// `None` if its language allows more than one result, or none.
    pub fn answered(self) -> Option<Answered> {
        let outputs = self.outputs()?;
        let mut stored = self.stores().into_iter().zip(&outputs);
        if stored.any(|(register, values)| values.iter().any(|&it| register.0.is_nan(it))) {
            return None;
        }
        let expected = outputs.iter().flatten().flat_map(|it| it.to_le_bytes()).collect();
        Some(Answered { kernel: self, expected })
    }

    pub(crate) fn outputs(&self) -> Option<Vec<Column>> {
        match self.language {
            Language::Ptx => ptx::execute(self),
            Language::Cuda => cuda::evaluate(self),
        }
    }

    /// Its statements, and how many they are without loads and stores.
    pub fn code(&self) -> (String, u32) {
        let body = match self.language {
            Language::Ptx => ptx::body(self, 0, &mut Layout::default()),
            Language::Cuda => cuda::body(self, &mut Layout::default()),
        };
        (body.code, body.statements - body.transfers)
    }
}
