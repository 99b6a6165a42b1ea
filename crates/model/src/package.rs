//! What a program's build really made, and whether that is what a cell asked for.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Arch, ArchKind, BuildLog, BuildSpec, Capability, Digest, ProgramRun, Release, Resources,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Package {
    /// What the run needs besides the sources, by its path in the program's folder.
    pub entries: BTreeMap<String, PackageEntry>,
    pub stamps: BTreeSet<Stamp>,
    pub code: Vec<DeviceCode>,
    /// Why the build is not the one that was asked for, on whatever device.
    pub mismatch: Option<String>,
    /// Whether a toolkit was chosen, and the build neither compiled nor linked anything with it.
    pub toolkit_unused: bool,
    /// Which of the build's folders it was made in, whose path its files may hold.
    pub slot: u8,
    pub log: BuildLog,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PackageEntry {
    File(Digest),
    Executable(Digest),
    Folder,
    Link(String),
}

/// What nvcc said of itself while it compiled a source.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stamp {
    /// Such as `13.0.88`.
    pub nvcc: String,
    /// The host compiler's version, if it is GCC or Clang.
    pub host: Option<String>,
}

/// One fatbin that has kernels.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct DeviceCode {
    /// The executable or library that holds it.
    pub file: String,
    pub targets: BTreeSet<Arch>,
    /// That of its machine code.
    pub release: Option<Release>,
    /// Whether it was built with `-G`.
    pub debug: bool,
    /// By their C++ names, with their resources where there is machine code for the build's target.
    pub kernels: BTreeMap<String, Option<Resources>>,
}

impl Package {
    /// Each once.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        let files = self.entries.values().filter_map(|entry| match entry {
            PackageEntry::File(digest) | PackageEntry::Executable(digest) => Some(*digest),
            PackageEntry::Folder | PackageEntry::Link(_) => None,
        });
        BTreeSet::from_iter(files).into_iter()
    }

    /// Whether the cell's toolkit had a part in this run of the program: it compiled some of it,
    /// or one of its libraries was linked or loaded.
    pub fn uses_toolkit(&self, run: Option<&ProgramRun>) -> bool {
        let is_driver =
            |path: &String| path.rsplit('/').take(1).any(|it| it.starts_with("libcuda.so"));
        !self.toolkit_unused || run.is_some_and(|it| !it.libraries.iter().all(is_driver))
    }

    /// Why a run on this device would not cover the cell that `spec` was built for.
    pub fn shortfall(&self, spec: &BuildSpec, device: Capability) -> Option<String> {
        if self.mismatch.is_some() {
            return self.mismatch.clone();
        }
        let wanted = spec.arch?;
        // Where nvcc got the target, code that lacks it came ready-made in a library.
        let has_target = |code: &&DeviceCode| code.targets.iter().any(|&it| is_like(it, wanted));
        let is_steered = !self.stamps.is_empty() && self.code.iter().any(|it| has_target(&it));
        let mut own = self.code.iter().filter(|code| !is_steered || has_target(code));
        own.find_map(|code| {
            let (file, chosen) = (&code.file, code.chosen_by(device));
            if !has_target(&code) {
                let made = Vec::from_iter(code.targets.iter().map(Arch::to_string)).join(", ");
                return Some(format!(
                    "the build made {file} for {made}, not for {wanted}; have it use $ARCHSWEEP_ARCH"
                ));
            }
            let other = chosen.filter(|&it| !is_like(it, wanted))?;
            Some(format!(
                "the build also made {file} for {other}, which compute capability {device} runs \
                 in place of {wanted}; have it use $ARCHSWEEP_ARCH alone"
            ))
        })
    }
}

impl DeviceCode {
    /// The driver takes the newest machine code that fits, and only then the newest PTX.
    fn chosen_by(&self, device: Capability) -> Option<Arch> {
        let fitting = self.targets.iter().copied().filter(|it| it.runs_on(device));
        fitting.max_by_key(|it| (it.kind == ArchKind::Real, it.capability))
    }
}

/// A fatbin's index gives the kind and the number.
fn is_like(a: Arch, b: Arch) -> bool {
    (a.kind, a.capability) == (b.kind, b.capability)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Sources;

    #[test]
    fn a_target_is_covered_only_if_the_driver_would_run_it() {
        for (stamped, fatbins, wanted, device, words) in [
            (true, "sm_90 compute_90", "sm_90", "9.0", None),
            (true, "sm_75 sm_90", "sm_90", "9.0", None),
            (true, "sm_80,sm_86", "sm_86", "8.6", None),
            (false, "sm_80,sm_86", "sm_86", "8.6", Some("for sm_80, not for sm_86")),
            (true, "sm_75", "sm_90", "9.0", Some("for sm_75, not for sm_90")),
            (true, "compute_90", "sm_90", "9.0", Some("not for sm_90")),
            (true, "sm_80 sm_86", "sm_80", "8.6", Some("also made app for sm_86")),
            (true, "sm_80 sm_86", "sm_80", "8.0", None),
            (true, "compute_75 sm_90", "compute_75", "9.0", Some("also made app for sm_90")),
            (true, "compute_75 compute_80", "compute_75", "9.0", Some("for compute_80")),
            (true, "compute_75 sm_80", "compute_75", "9.0", None),
        ] {
            let code = fatbins.split(',').map(|targets| DeviceCode {
                file: "app".to_owned(),
                targets: targets.split(' ').map(|it| it.parse().unwrap()).collect(),
                ..DeviceCode::default()
            });
            let stamps = stamped.then(|| Stamp { nvcc: "13.0.88".to_owned(), host: None });
            let (code, stamps) = (code.collect(), stamps.into_iter().collect());
            let sources = Sources { files: <_>::default(), workdir: "".into(), units: vec![] };
            let spec = BuildSpec {
                sources: sources.into(),

                flags: Vec::new(),
                compiler: None,
                arch: wanted.parse().ok(),
                product: crate::Product::Program(crate::ProgramBuild::default()),
                environment: None,
                limit_ms: None,
            };
            let package = Package { code, stamps, ..Package::default() };
            match (package.shortfall(&spec, device.parse().unwrap()), words) {
                (None, None) => {}
                (Some(said), Some(words)) if said.contains(words) => {}
                (said, _) => panic!("{fatbins} for {wanted} on {device}: {said:?}"),
            }
        }
    }
}
