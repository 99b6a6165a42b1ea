//! The combinations that a case runs in.

use std::sync::Arc;

use crate::{
    Capability, DeviceClass, DeviceKind, Environment, Goal, Position, Release, Request, Target,
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Matrix {
    /// `None`: all that are on offer.
    pub toolkits: Option<Vec<Release>>,
    pub targets: Vec<Target>,
    /// `None`: all that are on offer.
    pub compute_capabilities: Option<Vec<Capability>>,
    /// For programs. Empty leaves the choice to nvcc.
    pub host_compilers: Vec<String>,
    /// For programs, in the suite's order. Empty leaves them in the agent's own.
    pub environments: Vec<Arc<Environment>>,
    pub every_device: bool,
    pub exclude: Vec<Exclusion>,
    /// The cells of a program that nobody ships, and that are there to be compared with.
    pub controls: Vec<Exclusion>,
    pub allow_unsupported: bool,
    pub repeats: u32,
    /// In the suite's order, never empty.
    pub flags: Vec<FlagSet>,
}

impl Matrix {
    /// Whether programs are built by whatever nvcc their environment has, and not by toolkits.
    pub fn builds_in_environments(&self) -> bool {
        self.toolkits.is_none()
            && self.host_compilers.is_empty()
            && !self.environments.is_empty()
            && self.environments.iter().all(|it| it.brings_software())
    }

    pub fn environment(&self, index: Option<u32>) -> Option<&Arc<Environment>> {
        self.environments.get(index? as usize)
    }

    pub fn coordinates(&self, cell: &Position) -> Coordinates<'_> {
        Coordinates {
            toolkit: cell.toolkit,
            target: cell.target,
            flags: &self.flags[cell.flags as usize].name,
            host_compiler: cell.host_compiler.map(|it| &self.host_compilers[it as usize]),
            environment: self.environment(cell.environment).map(|it| &it.name),
        }
    }

    /// Whether the devices of this class take part.
    pub fn admits(&self, request: &Request, class: &DeviceClass) -> bool {
        let capability = &class.compute_capability;
        (request.goal == Goal::Inspect) == class.is_stand_in()
            && self.compute_capabilities.as_ref().is_none_or(|named| named.contains(capability))
            && request.reference.as_ref().is_none_or(|named| {
                class.kind == DeviceKind::Reference
                    && (named.is_empty() || named.contains(capability))
            })
    }

    /// The capabilities that are asked for by name and that none of these classes supplies.
    pub fn lacks<'a>(
        &'a self,
        request: &'a Request,
        classes: impl Iterator<Item = &'a DeviceClass> + Clone,
    ) -> impl Iterator<Item = Capability> {
        let named = self.compute_capabilities.as_ref().or(request.reference.as_ref());
        named.into_iter().flatten().copied().filter(move |&capability| {
            !classes
                .clone()
                .any(|it| it.compute_capability == capability && self.admits(request, it))
        })
    }
}

impl Default for Matrix {
    fn default() -> Self {
        Self {
            toolkits: None,
            targets: vec![Target::Native],
            compute_capabilities: None,
            host_compilers: Vec::new(),
            environments: Vec::new(),
            every_device: false,
            exclude: Vec::new(),
            controls: Vec::new(),
            allow_unsupported: false,
            repeats: 3,
            flags: vec![FlagSet { name: "default".to_owned(), flags: Vec::new() }],
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FlagSet {
    pub name: String,
    /// In nvcc's spelling.
    pub flags: Vec<String>,
}

/// Where a cell lies in its matrix, by names.
#[derive(Debug, Clone, Copy)]
pub struct Coordinates<'a> {
    pub toolkit: Option<Release>,
    pub target: Target,
    pub flags: &'a String,
    pub host_compiler: Option<&'a String>,
    pub environment: Option<&'a String>,
}

/// The cells that match every key given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Exclusion {
    pub toolkit: Option<Release>,
    pub target: Option<Target>,
    /// A flag set's name.
    pub flags: Option<String>,
    pub host_compiler: Option<String>,
    pub environment: Option<String>,
    pub compute_capability: Option<Capability>,
}

impl Exclusion {
    pub fn matches(&self, capability: Capability, at: Coordinates) -> bool {
        self.toolkit.is_none_or(|it| Some(it) == at.toolkit)
            && self.target.is_none_or(|it| it == at.target)
            && self.flags.as_ref().is_none_or(|it| it == at.flags)
            && self.host_compiler.as_ref().is_none_or(|it| Some(it) == at.host_compiler)
            && self.environment.as_ref().is_none_or(|it| Some(it) == at.environment)
            && self.compute_capability.is_none_or(|it| it == capability)
    }
}

/// The least that a device must have; other devices are left out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Requires {
    pub compute_capability: Option<Capability>,
    pub memory_bytes: Option<u64>,
}
