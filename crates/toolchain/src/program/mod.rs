//! Builds whole programs with their own build systems, and sets the stage for running them.

mod command;
mod environment;
mod inspect;
mod libraries;
mod log;
mod software;
mod stage;
mod steer;

use std::{
    collections::BTreeMap, fs, io, os::unix::fs::PermissionsExt, path::Path, sync::LazyLock,
};

use archsweep_formats::As;
use archsweep_model::{
    Artifact, BuildFailure, BuildLog, BuildSpec, Digest, Package, PackageEntry, ProgramBuild,
    limits::{PACKAGE_BYTES, SOURCE_FILES},
};

pub use self::{
    environment::SetUp,
    libraries::{LibraryTrace, Loaded},
    stage::Stage,
    steer::Shell,
};
use crate::{
    Built, Toolchain,
    build::effect,
    failure::not_run,
    inputs::{InputLog, Stamps},
    key,
    program::{command::BuildCommand, inspect::Made},
    workspace::{Reader, disk},
};

/// What a shell keeps for itself, and sets anew.
const SHELLS_OWN: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];

/// `-march=native` asks the CPU, and reads no file.
static CPU_FEATURES: LazyLock<Option<String>> = LazyLock::new(|| {
    let listed = fs::read_to_string("/proc/cpuinfo").ok()?;
    listed
        .lines()
        .find(|it| it.starts_with("flags") || it.starts_with("Features"))
        .map(str::to_owned)
});

/// Which variables a build reads cannot be observed, so all of them count.
pub(crate) fn key(toolchain: &Toolchain, spec: &BuildSpec) -> Digest {
    let environment = steer::environment(toolchain, spec).ok().flatten().map(|it| {
        let mut variables = it.variables().unwrap_or_default();
        variables.retain(|name, _| !SHELLS_OWN.iter().any(|it| name == it));
        (it.identity, Vec::from_iter(variables), &*CPU_FEATURES)
    });
    key::of(&(As(spec), environment))
}

/// No failure is cached, since a build may read anything on its machine.
pub(crate) fn build(
    toolchain: &Toolchain,
    spec: &BuildSpec,
    program: &ProgramBuild,
    read: Reader,
    cancelled: &dyn Fn() -> bool,
    inputs: &InputLog,
) -> Result<Built, BuildFailure> {
    let environment = steer::environment(toolchain, spec);
    let environment = environment.map_err(|it| BuildFailure { repeatable: false, ..it })?;
    let (recipe, environment) = (&*program.recipe, environment.as_ref());
    let (stage, log) =
        BuildCommand { toolchain, spec, recipe, environment, read, cancelled, inputs }.run()?;

    let mut packer = Packer { spec, entries: BTreeMap::new(), blobs: BTreeMap::new(), bytes: 0 };
    packer
        .folder(&stage.tree(), "")
        .map_err(|error| not_run(format!("cannot ship the build: {error}")))?;
    let mut made = Made::new(spec);
    for (path, entry) in &packer.entries {
        if let PackageEntry::File(digest) | PackageEntry::Executable(digest) = entry {
            made.add(path, &packer.blobs[digest]);
        }
    }
    // What the build did not make anew is what will run.
    if made.code.is_empty() {
        let kept = spec.sources.files.iter().filter(|it| !packer.entries.contains_key(it.0));
        for (path, &digest) in kept.filter(|it| program.recipe.executables.contains(it.0)) {
            made.add_prebuilt(path, &read(digest).map_err(disk)?);
        }
    }
    let mut shipped = Stamps::default();
    for path in environment.iter().flat_map(|it| libraries::to_ship(&it.cuda_home, &made.needed)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        shipped.add(&path);
        packer.file(&path, format!("{}/{name}", libraries::SHIPPED)).map_err(disk)?;
    }
    inputs.add(shipped.finish());
    let mismatch = made.mismatch(toolchain, spec, read);
    let mut flag_notes = Vec::new();
    if made.code.is_empty() && spec.arch.is_some() {
        flag_notes
            .push("a program with no kernels of its own is the same for every target".to_owned());
    }
    let toolkit_unused = spec.compiler.is_some() && !made.uses_toolkit();
    let (entries, Made { stamps, code, .. }) = (packer.entries, made);
    let text = Vec::from_iter(log.lines().filter(|it| it.contains("warning"))).join("\n");
    let log = BuildLog { text, flag_notes, recipe: Some(effect::of_program(spec)) };
    let package =
        Package { entries, stamps, code, mismatch, toolkit_unused, slot: stage.slot(), log };
    let mut packed = packer.blobs;
    let blobs = package.blobs().filter_map(|it| packed.remove(&it)).collect();
    let artifact = Artifact::Program(package.into());
    Ok(Built { artifact, blobs })
}

/// Collects what a build added to its folder.
struct Packer<'a> {
    spec: &'a BuildSpec,
    entries: BTreeMap<String, PackageEntry>,
    blobs: BTreeMap<Digest, Vec<u8>>,
    bytes: u64,
}

impl Packer<'_> {
    fn folder(&mut self, path: &Path, prefix: &str) -> io::Result<()> {
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let (path, key, metadata) =
                (entry.path(), format!("{prefix}{name}"), entry.metadata()?);
            if metadata.is_symlink() {
                let target = fs::read_link(path)?.to_string_lossy().into_owned();
                if self.spec.program().is_none_or(|it| it.recipe.links.get(&key) != Some(&target)) {
                    self.entries.insert(key, PackageEntry::Link(target));
                }
            } else if metadata.is_dir() && name != "CMakeFiles" {
                self.folder(&path, &format!("{key}/"))?;
                self.entries.insert(key, PackageEntry::Folder);
            } else if metadata.is_file() && !self.is_untouched(&key, &metadata) {
                self.file(&path, key)?;
            }
        }
        Ok(())
    }

    fn is_untouched(&self, key: &str, metadata: &fs::Metadata) -> bool {
        let was_executable =
            self.spec.program().is_some_and(|it| it.recipe.executables.contains(key));
        self.spec.sources.files.contains_key(key)
            && stage::is_as_laid_out(metadata)
            && is_executable(metadata) == was_executable
    }

    fn file(&mut self, path: &Path, key: String) -> io::Result<()> {
        let metadata = fs::metadata(path)?;
        self.bytes += metadata.len();
        if self.bytes > PACKAGE_BYTES || self.entries.len() >= SOURCE_FILES {
            return Err(io::Error::other(format!(
                "it may leave {SOURCE_FILES} files and {} GiB, and has left {} files and {} or more; \
                 have it delete what the run does not need",
                PACKAGE_BYTES >> 30,
                self.entries.len() + 1,
                bytesize::ByteSize(self.bytes)
            )));
        }
        let bytes = fs::read(path)?;
        let digest = Digest::of(&bytes);
        self.blobs.insert(digest, bytes);
        let entry =
            if is_executable(&metadata) { PackageEntry::Executable } else { PackageEntry::File };
        self.entries.insert(key, entry(digest));
        Ok(())
    }
}

fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o111 != 0
}
