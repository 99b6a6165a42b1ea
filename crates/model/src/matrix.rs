//! The combinations that a case runs in.

use serde::{Deserialize, Serialize};

use crate::{
    Capability, Release, Target,
    fleet::{DeviceClass, DeviceKind},
};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Matrix {
    /// `None`: all that are on offer.
    pub toolkits: Option<Vec<Release>>,
    pub targets: Vec<Target>,
    /// `None`: all that are on offer.
    pub compute_capabilities: Option<Vec<Capability>>,
    /// From `--reference`: reference devices only, of these capabilities or, if empty, of any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<Vec<Capability>>,
    /// From `inspect`: the cells are for stand-in devices, and end with their builds.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub build_only: bool,
    /// For programs. Empty leaves the choice to nvcc.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub host_compilers: Vec<String>,
    pub every_device: bool,
    /// From `--host`, `--pool` and `--min-coverage`.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub scope: crate::scope::Scope,
    pub exclude: Vec<Exclusion>,
    pub allow_unsupported: bool,
    pub repeats: u32,
    /// In the suite's order, never empty.
    pub flags: Vec<FlagSet>,
}

impl Matrix {
    /// Whether the devices of this class take part.
    pub fn admits(&self, class: &DeviceClass) -> bool {
        let capability = &class.compute_capability;
        self.build_only == class.is_stand_in()
            && self.compute_capabilities.as_ref().is_none_or(|named| named.contains(capability))
            && self.reference.as_ref().is_none_or(|named| {
                class.kind == DeviceKind::Reference
                    && (named.is_empty() || named.contains(capability))
            })
    }

    /// The capabilities that are asked for by name and that none of these classes supplies.
    pub fn lacks<'a>(
        &self,
        classes: impl Iterator<Item = &'a DeviceClass> + Clone,
    ) -> impl Iterator<Item = Capability> {
        let named = self.compute_capabilities.as_ref().or(self.reference.as_ref());
        named.into_iter().flatten().copied().filter(move |&capability| {
            !classes.clone().any(|it| it.compute_capability == capability && self.admits(it))
        })
    }
}

impl Default for Matrix {
    fn default() -> Self {
        Self {
            toolkits: None,
            targets: vec![Target::Native],
            compute_capabilities: None,
            reference: None,
            build_only: false,
            host_compilers: Vec::new(),
            every_device: false,
            scope: crate::scope::Scope::default(),
            exclude: Vec::new(),
            allow_unsupported: false,
            repeats: 3,
            flags: vec![FlagSet { name: "default".to_owned(), flags: Vec::new() }],
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FlagSet {
    pub name: String,
    /// In nvcc's spelling.
    pub flags: Vec<String>,
}

/// Leaves out the cells that match every key given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Exclusion {
    pub toolkit: Option<Release>,
    pub target: Option<Target>,
    /// A flag set's name.
    pub flags: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_compiler: Option<String>,
    pub compute_capability: Option<Capability>,
}

/// The least that a device must have; other devices are left out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Requires {
    pub compute_capability: Option<Capability>,
    pub memory_bytes: Option<u64>,
}
