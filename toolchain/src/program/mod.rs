//! Builds whole programs with their own build systems, and sets the stage for running them.

mod inspect;
mod keeper;
mod libraries;
mod log;
mod pauses;
mod script;
mod stage;
mod steer;

use std::{
    collections::BTreeMap, fs, io, os::unix::fs::PermissionsExt, path::Path, time::Duration,
};

use archsweep_model::{
    Digest,
    build::{Artifact, BuildFailure, BuildSpec, Image, ImageKind},
    execute::Status,
    limits::{PACKAGE_BYTES, SOURCE_FILES},
    program::{Entry, Package, ProgramBuild, text},
};

use self::inspect::Made;
pub use self::{
    keeper::{Ending, Kept, Listener, Pace, keep_main},
    libraries::{LibraryTrace, Loaded},
    pauses::Pauses,
    script::{Lapse, Script},
    stage::Stage,
    steer::Shell,
};
use crate::{
    Built, Toolchain,
    build::{
        effect,
        failure::not_run,
        workspace::{Reader, disk},
    },
    key,
};

/// What build systems read besides the set-up of the compilers.
const READ_BY_BUILDS: [&str; 14] = [
    "PATH",
    "CC",
    "CXX",
    "FC",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "CUDAFLAGS",
    "CPATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "CMAKE_PREFIX_PATH",
    "PKG_CONFIG_PATH",
];
const LOG_LINES: usize = 60;

pub(crate) fn key(toolchain: &Toolchain, spec: &BuildSpec) -> Digest {
    let environment = steer::environment(toolchain, spec).ok().flatten();
    let variables =
        environment.as_ref().map(|it| (it.identity, READ_BY_BUILDS.map(|name| it.variable(name))));
    key::of(&(spec, variables))
}

/// No failure is cached, since a build may read anything on its machine.
pub(crate) fn build(
    toolchain: &Toolchain,
    spec: &BuildSpec,
    program: &ProgramBuild,
    read: Reader,
    cancelled: &dyn Fn() -> bool,
) -> Result<Built, BuildFailure> {
    let environment = steer::environment(toolchain, spec);
    let environment = environment.map_err(|it| BuildFailure { repeatable: false, ..it })?;
    let stage = Stage::lay_out(spec, None, read).map_err(disk)?;
    let mut log = String::new();
    if let Some(command) = &program.recipe.command {
        let shell =
            Shell::steered(environment.clone(), spec, &stage, &program.recipe.env).map_err(disk)?;
        let limit = Duration::from_millis(program.recipe.timeout_ms);
        let script = Script::new(command, &stage.scratch()).map_err(disk)?;
        let command = shell.command(&[], &format!("exec 2>&1; {}", script.text));
        let kept = Kept::run(
            &toolchain.helper,
            &stage,
            &spec.sources.workdir,
            &command,
            <[log::Log; 2]>::default(),
            Pace { limit, pauses: None, cancelled },
        )
        .map_err(|error| not_run(format!("cannot start the build: {error}")))?;
        log = tail(&stage.tidy(&text::decode(&[kept.stdout.0, kept.stderr.0].concat())));
        let problem = match script.ending(kept.ending) {
            (_, Some(lapse @ Lapse::Unchecked)) => return Err(not_run(lapse.to_string())),
            (_, Some(lapse)) => Some(format!("failed: {lapse}")),
            (Ending::Exited(status), None) if status.success() => None,
            (Ending::Cancelled, None) => return Err(not_run("the build was cancelled")),
            (ending, None) => Some(ending.to_string()),
        };
        if let Some(ending) = problem {
            let is_full = ["No space left on device", "Disk quota exceeded"]
                .iter()
                .any(|it| log.contains(it));
            let status = if is_full { Status::NotRun } else { Status::BuildFailed };
            return Err(BuildFailure::new(status, format!("{log}\nthe build {ending}").trim()));
        }
    }

    let mut packer = Packer { spec, entries: BTreeMap::new(), blobs: BTreeMap::new(), bytes: 0 };
    packer
        .folder(&stage.tree(), "")
        .map_err(|error| not_run(format!("cannot ship the build: {error}")))?;
    let mut made = Made::new(spec);
    for (path, entry) in &packer.entries {
        if let Entry::File(digest) | Entry::Executable(digest) = entry {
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
    for path in environment.iter().flat_map(|it| libraries::to_ship(&it.cuda_home, &made.needed)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        packer.file(&path, format!("{}/{name}", libraries::SHIPPED)).map_err(disk)?;
    }
    let mismatch = made.mismatch(toolchain, spec, read);
    let mut flag_notes = Vec::new();
    if made.code.is_empty() && spec.arch.is_some() {
        flag_notes
            .push("a program with no kernels of its own is the same for every target".to_owned());
    }
    let toolkit_unused = spec.compiler.is_some() && !made.uses_toolkit();
    let (entries, Made { stamps, code, .. }) = (packer.entries, made);
    let package = Package { entries, stamps, code, mismatch, toolkit_unused, slot: stage.slot() };
    let (parts, blobs) = packer.blobs.into_iter().unzip();
    let image = Image { kind: ImageKind::Package, parts, needs_link: false, jit: <_>::default() };
    let artifact = Artifact {
        image,
        ptx: Vec::new(),
        lowered_name: String::new(),
        lowered_symbols: Vec::new(),
        parameters: None,
        has_variables: false,
        resources: None,
        log: Vec::from_iter(log.lines().filter(|it| it.contains("warning"))).join("\n"),
        flag_notes,
        code: <_>::default(),
        recipe: Some(effect::of_program(spec)),
        package: Some(package.into()),
    };
    Ok(Built { artifact, blobs })
}

/// The end of a log, from its first error if that is not too far back.
fn tail(log: &str) -> String {
    let lines = Vec::from_iter(log.lines().map(|it| &it[..it.floor_char_boundary(1000)]));
    let last = lines.len().saturating_sub(LOG_LINES);
    let error =
        lines[..last].iter().position(|it| it.contains("error:") || it.contains("Error at"));
    let early = error.map(|at| [&lines[at..last.min(at + LOG_LINES / 4)], &["..."]].concat());
    [&early.unwrap_or_default()[..], &lines[last..]].concat().join("\n")
}

/// Collects what a build added to its folder.
struct Packer<'a> {
    spec: &'a BuildSpec,
    entries: BTreeMap<String, Entry>,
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
                self.entries.insert(key, Entry::Link(target));
            } else if metadata.is_dir() && name != "CMakeFiles" {
                self.folder(&path, &format!("{key}/"))?;
                self.entries.insert(key, Entry::Folder);
            } else if metadata.is_file() && !self.is_untouched(&key, &metadata) {
                self.file(&path, key)?;
            }
        }
        Ok(())
    }

    fn is_untouched(&self, key: &str, metadata: &fs::Metadata) -> bool {
        let was_executable = self.spec.program.iter().any(|it| it.recipe.executables.contains(key));
        self.spec.sources.files.contains_key(key)
            && stage::is_as_laid_out(metadata)
            && is_executable(metadata) == was_executable
    }

    fn file(&mut self, path: &Path, key: String) -> io::Result<()> {
        let metadata = fs::metadata(path)?;
        self.bytes += metadata.len();
        if self.bytes > PACKAGE_BYTES || self.entries.len() >= SOURCE_FILES {
            return Err(io::Error::other(format!(
                "it may leave {SOURCE_FILES} files and {} GiB; have it delete what the run does not need",
                PACKAGE_BYTES >> 30
            )));
        }
        let bytes = fs::read(path)?;
        let digest = Digest::of(&bytes);
        self.blobs.insert(digest, bytes);
        let entry = if is_executable(&metadata) { Entry::Executable } else { Entry::File };
        self.entries.insert(key, entry(digest));
        Ok(())
    }
}

fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o111 != 0
}
