//! Keeps output options off the user's own files, and earlier reports from passing for this run's.
//!
//! A file is told by what it holds, so no other spelling or link hides it.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{
        File, Metadata, {self},
    },
    io::{
        Read, Write, {self},
    },
    os::{
        fd::AsFd,
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use archsweep_model::{Digest, Suite, limits};

use crate::arguments::ReportFiles;

/// Enough to tell a report or an archive by.
const HEAD_BYTES: u64 = 64 << 10;
const MOST_LINKS: usize = 40;
/// Even an empty file with such a name is the user's.
const SOURCE_EXTENSIONS: [&str; 12] =
    ["c", "cc", "cpp", "cu", "cuh", "h", "hpp", "npy", "ptx", "py", "sh", "toml"];

/// What an option writes.
#[derive(Clone, Copy)]
pub struct Output {
    option: &'static str,
    noun: &'static str,
    extensions: &'static [&'static str],
    is_earlier: fn(&[u8]) -> bool,
}

const fn report(option: &'static str, extensions: &'static [&'static str]) -> Output {
    Output { option, noun: "report", extensions, is_earlier: archsweep_report::is_report }
}

const REPORTS: [Output; 4] = [
    report("--json", &["json"]),
    report("--html", &["html", "htm"]),
    report("--junit", &["xml"]),
    report("--markdown", &["md"]),
];

pub const ARCHIVE: Output = Output {
    option: "export",
    noun: "archive",
    extensions: &["archive"],
    is_earlier: archsweep_loader::archive::is_archive,
};

fn wanted(files: &ReportFiles) -> impl Iterator<Item = (Output, &Path)> {
    let paths = [&files.json, &files.html, &files.junit, &files.markdown];
    REPORTS.into_iter().zip(paths).filter_map(|(output, path)| Some((output, path.as_deref()?)))
}

/// Called before all else that can fail, parsing included, so that no ending leaves an earlier
/// verdict in place. What resists is refused by `prepare`.
pub fn discard_earlier(words: &[OsString]) {
    let words = words.split(|word| word == "--").next().unwrap_or_default();
    if words.iter().any(|word| word == "--help" || word == "-h") {
        return;
    }
    for (at, word) in words.iter().enumerate() {
        let path = REPORTS.iter().find_map(|it| {
            match word.as_bytes().strip_prefix(it.option.as_bytes())? {
                [] => words.get(at + 1).map(Path::new),
                [b'=', path @ ..] => Some(Path::new(OsStr::from_bytes(path))),
                _ => None,
            }
        });
        if let Some(Err(error)) = path.map(discard_report) {
            eprintln!("warning: {error:#}");
        }
    }
}

fn discard_report(path: &Path) -> Result<()> {
    match stored(path).is_some() && head(path).is_ok_and(|it| archsweep_report::is_report(&it)) {
        true => discard(path),
        false => Ok(()),
    }
}

/// A link stays a link, and a file that others may not read keeps its mode.
fn discard(path: &Path) -> Result<()> {
    let is_plain = path.symlink_metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o004 != 0);
    if is_plain && fs::remove_file(path).is_ok() {
        return Ok(());
    }
    File::create(path).map(drop).with_context(|| format!("cannot replace {}", path.display()))
}

/// Refuses a place that must not or cannot be written, before any GPU time is spent.
pub fn prepare(files: &ReportFiles, suite: &Suite) -> Result<()> {
    let mut taken = HashMap::new();
    let named = wanted(files).map(|(output, path)| (output.option, path));
    for (option, path) in named.chain(files.outputs.as_deref().map(|it| ("--outputs", it))) {
        if let Some(other) = taken.insert(identity(path)?, option) {
            bail!("{other} and {option} name the same file, {}", path.display());
        }
    }
    wanted(files).try_for_each(|(output, path)| output.check(path, suite))?;
    let folders = wanted(files).filter_map(|(_, path)| path.parent());
    for folder in folders.chain(files.outputs.as_deref()) {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    // A path such as `new/../suite.toml` leads somewhere only now.
    wanted(files).try_for_each(|(output, path)| output.check(path, suite))?;
    let filled = wanted(files).filter(|(_, path)| stored(path).is_some_and(|it| it.len() > 0));
    filled.into_iter().try_for_each(|(_, path)| discard(path))
}

impl Output {
    /// An earlier output may be replaced, and so may a file that is named like one, unless it is
    /// one of the suite's.
    pub fn check(self, path: &Path, suite: &Suite) -> Result<()> {
        let (Self { option, noun, .. }, shown) = (self, path.display());
        ensure!(!path.is_dir(), "{option} takes a file, and {shown} is a folder");
        let Some(found) = stored(path) else { return Ok(()) };
        let may_go = || {
            let real = path.canonicalize()?;
            let is_one_of = |names: &[&str]| {
                real.extension()
                    .is_some_and(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name)))
            };
            let head = head(path)?;
            io::Result::Ok(match () {
                () if (self.is_earlier)(&head) => true,
                () if found.nlink() > 1 => false,
                () if head.is_empty() => !is_one_of(&SOURCE_EXTENSIONS),
                () => is_one_of(self.extensions) && !may_be_input(&real, found.len(), suite)?,
            })
        };
        ensure!(
            may_go().with_context(|| format!("cannot read {shown}"))?,
            "{option} would overwrite {shown}, which is not an earlier {noun}; \
             name another file, or remove that one"
        );
        Ok(())
    }
}

fn may_be_input(real: &Path, size: u64, suite: &Suite) -> io::Result<bool> {
    // Nothing is known of the files of a case that was not loaded, and an expected text is known
    // only as its filter left it.
    let is_partial = suite.selection().is_some_and(|it| it.cases.is_some());
    let mut declared =
        suite.cases.iter().flat_map(|it| it.program()).flat_map(|it| &it.invocation.outputs);
    let mut names = suite.cases.iter().flat_map(|it| it.sources().files.keys());
    if is_partial
        || !suite.rejected.is_empty()
        || size > limits::BASELINE_BYTES
        || declared.any(|it| it.expected.is_some())
        || names.any(|name| real.ends_with(name))
    {
        return Ok(true);
    }
    let bytes = fs::read(real)?;
    // Suites, baselines and waivers are TOML, whatever their names.
    let is_toml = archsweep_loader::may_be_toml(&bytes);
    let digest = Digest::of(&bytes);
    Ok(is_toml || suite.blobs().any(|it| it == digest))
}

/// Opens a path that `prepare` accepted.
pub fn create(path: &Path) -> io::Result<Box<dyn Write>> {
    Ok(match path.metadata().ok().and_then(|it| standard_stream(&it)) {
        // Opened again, a file that the shell redirected it to would lose what it has.
        Some(stream) => Box::new(stream),
        None => Box::new(File::create(path)?),
    })
}

/// `None` for a pipe, a device, standard output or error, and where there is no file.
fn stored(path: &Path) -> Option<Metadata> {
    path.metadata().ok().filter(|it| it.is_file() && standard_stream(it).is_none())
}

fn standard_stream(found: &Metadata) -> Option<File> {
    let streams = [io::stdout().as_fd(), io::stderr().as_fd()].map(|it| it.try_clone_to_owned());
    let is_it = |it: Metadata| (it.dev(), it.ino()) == (found.dev(), found.ino());
    streams.into_iter().flatten().map(File::from).find(|it| it.metadata().is_ok_and(is_it))
}

fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Inode(u64, u64),
    Path(PathBuf),
}

/// Standard output and error may be one terminal, so streams go by their names.
fn identity(path: &Path) -> io::Result<Identity> {
    let absolute = std::path::absolute(path)?;
    let real = resolve(&absolute, MOST_LINKS);
    Ok(match stored(&real) {
        Some(found) => Identity::Inode(found.dev(), found.ino()),
        None if path.exists() && !path.is_dir() => Identity::Path(absolute),
        None => Identity::Path(real),
    })
}

/// As `canonicalize`, for a file that need not exist yet.
fn resolve(absolute: &Path, links: usize) -> PathBuf {
    let mut real = PathBuf::new();
    for part in absolute.components() {
        if part == Component::ParentDir {
            real.pop();
        } else if let Some(links) = links.checked_sub(1)
            && let Ok(target) = real.join(part).read_link()
        {
            real = resolve(&real.join(target), links);
        } else {
            real.push(part);
        }
    }
    real
}
