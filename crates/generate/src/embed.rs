//! A kernel as the body of a CUDA function, which any toolkit's compilers take.

use archsweep_model::{Capability, Release};

use crate::{
    cuda,
    kernel::{Kernel, Language},
    module::{Layout, Module, UNIFORMS},
    ptx,
};

/// Of the function that a [`Module`] has, in one block of [`crate::LANES`] threads.
pub struct Embedded {
    pub body: String,
    pub inputs: Vec<u8>,
    /// The oldest GPU and toolkit that have its instructions, unless all do.
    pub capability: Option<Capability>,
    pub toolkit: Option<Release>,
}

impl Kernel {
    /// PTX becomes one `asm` statement, so that `ptxas` reads what it would in a module.
    pub fn embedded(&self) -> Embedded {
        let any_gpu = Self { floor: 0, ..self.clone() };
        let (Module { inputs, needs, .. }, level) =
            (Module::of(&[&any_gpu]), ptx::level(&[&any_gpu]));
        let body = match self.language {
            Language::Ptx => assembly(self),
            Language::Cuda => cuda::statements(&[cuda::body(self, &mut Layout::default())]),
        };
        let (capability, toolkit) = (Some(needs).filter(|it| it.major > 0), level.toolkit());
        Embedded { body, inputs, capability, toolkit }
    }
}

fn assembly(kernel: &Kernel) -> String {
    // The compiler's names for its operands may be those that the kernel declares, so they are
    // copied before that.
    let mut text =
        ptx::statements(&[ptx::body(kernel, 0, &mut Layout::default())]).replace("ret;\n", "");
    let mut start = String::new();
    let mut operands = Vec::new();
    let names = ["in", "out"]
        .map(String::from)
        .into_iter()
        .chain((0..UNIFORMS.len()).map(|it| format!("u{it}")));
    for (place, name) in names.enumerate() {
        let (bits, constraint) = if place < 2 { (64, 'l') } else { (32, 'r') };
        let loads = |line: &str| line.contains("ld.param") && line.ends_with(&format!("[{name}];"));
        if !text.lines().any(loads) {
            continue;
        }
        let copy = |line: &str| match loads(line) {
            true => {
                line.replace("ld.param", "mov")
                    .replace(&format!("[{name}]"), &format!("%given_{name}"))
                    + "\n"
            }
            false => format!("{line}\n"),
        };
        text = text.lines().map(copy).collect();
        start += &format!(
            ".reg .b{bits} %%given_{name}; mov.b{bits} %%given_{name}, %{};\n",
            operands.len()
        );
        operands.push(format!("\"{constraint}\"({name})"));
    }
    let text = format!("{{\n{start}{}}}", text.replace('%', "%%"));
    let lines = String::from_iter(text.lines().map(|it| format!("    \"{it}\\n\"\n")));
    format!("asm volatile(\n{lines}    :: {} : \"memory\");\n", operands.join(", "))
}
