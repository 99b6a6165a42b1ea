//! Reads compiled code: its kernels, their parameters and resources, and its variables.

mod cubin;
pub mod fatbin;
pub mod instructions;
pub mod loaded;
pub mod machine_code;
pub mod names;
mod printf;
mod ptx;
pub mod ptxas_log;
mod signature;

use std::collections::{BTreeMap, BTreeSet};

use archsweep_model::{ImageKind, Parameter, Release, Resources};
pub use ptx::target;
pub use signature::refine;

#[derive(Debug, Default)]
pub struct Contents {
    /// By their names in the image.
    pub kernels: BTreeMap<String, Kernel>,
    pub variables: BTreeSet<String>,
    /// Whether a launch could change one of the variables.
    pub has_writable: bool,
    /// Whether it must be linked before it is loaded.
    pub relocatable: bool,
    /// Whether any of it was built with `-G`.
    pub is_debug: bool,
    /// Of the toolkit that made its machine code.
    pub release: Option<Release>,
}

#[derive(Debug, Clone)]
pub struct Kernel {
    pub parameters: Vec<Parameter>,
    pub resources: Option<Resources>,
}

impl Contents {
    pub fn read(kind: ImageKind, parts: &[Vec<u8>]) -> Result<Self, String> {
        let mut contents = Self::default();
        for part in parts {
            match kind {
                ImageKind::Ptx => ptx::read(part, &mut contents)?,
                ImageKind::Cubin => cubin::read(part, &mut contents)?,
                ImageKind::Fatbin => fatbin::read(part, &mut contents)?,
            }
        }
        Ok(contents)
    }

    fn add_variable(&mut self, name: &str, is_global: bool) {
        // String literals, `__func__` and the math library's tables are never written.
        if !["$str", "__unnamed_", "__cudart_"].iter().any(|start| name.starts_with(start)) {
            self.variables.insert(name.to_owned());
            self.has_writable |= is_global;
        }
    }
}

/// The little-endian number of `N` bytes at `offset`.
fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let field = bytes.get(offset..)?.first_chunk::<N>()?;
    Some(field.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)))
}
