//! The folder in which a program is built or run.
//!
//! Both happen at one path, since CMake writes that path into what it makes. While another process
//! has that folder, a run gets one whose name is as long, and the name is replaced in the files.

use std::{
    borrow::Cow,
    ffi::OsString,
    fs::{
        OpenOptions, {self},
    },
    io::{
        Write, {self},
    },
    os::unix::{
        ffi::OsStringExt,
        fs::{OpenOptionsExt, symlink},
    },
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use archsweep_formats::As;
use archsweep_model::{BuildSpec, Package, PackageEntry};
use archsweep_process::folder::{Folder, remove};
use regex::bytes::Regex;

use crate::workspace::Reader;

/// The ages that make `make` do the right thing: it remakes what came compiled with the sources, and
/// leaves alone what the cell's build made.
#[derive(Clone, Copy)]
enum Age {
    Stale,
    Source,
    Built,
}

impl Age {
    fn time(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs((10_000 + self as u64) * 24 * 60 * 60)
    }
}

pub(super) fn is_as_laid_out(metadata: &fs::Metadata) -> bool {
    metadata.modified().is_ok_and(|it| it == Age::Stale.time() || it == Age::Source.time())
}

/// Removed when dropped.
pub struct Stage {
    root: Folder,
    /// The toolkit's folder, which a program may print as it was built.
    pub toolkit: Option<PathBuf>,
    /// The folder for code that it compiles, which a compiler's log may name.
    pub caches: Option<PathBuf>,
}

impl Stage {
    /// The sources, and over them what their build made.
    pub fn lay_out(spec: &BuildSpec, package: Option<&Package>, read: Reader) -> io::Result<Self> {
        let built_in = package.map_or(0, |it| it.slot);
        let stage = Self {
            root: Folder::claim(crate::key::of(&As(spec)), built_in)?,
            toolkit: None,
            caches: None,
        };
        [stage.tree(), stage.scratch(), stage.temp()].iter().try_for_each(fs::create_dir)?;
        let moved = stage.mover_from(built_in)?;
        let recipe = spec.program().map(|it| it.recipe.clone()).unwrap_or_default();
        let made = package.map(|it| it.entries.clone()).unwrap_or_default();
        for folder in &recipe.folders {
            fs::create_dir_all(stage.place(folder)?)?;
        }
        for (path, &digest) in spec.sources.files.iter().filter(|it| !made.contains_key(it.0)) {
            let bytes = read(digest)?;
            let is_compiled = bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"!<arch>\n");
            let age = if is_compiled { Age::Stale } else { Age::Source };
            write(&stage.place(path)?, &bytes, recipe.executables.contains(path), age)?;
        }
        // Links come last, so that nothing is written through one.
        let (links, others): (Vec<_>, Vec<_>) =
            made.iter().partition(|it| matches!(it.1, PackageEntry::Link(_)));
        for (path, entry) in others.into_iter().chain(links) {
            let place = stage.place(path)?;
            match entry {
                PackageEntry::File(digest) => {
                    write(&place, &moved(read(*digest)?), false, Age::Built)?
                }
                PackageEntry::Executable(digest) => {
                    write(&place, &moved(read(*digest)?), true, Age::Built)?
                }
                PackageEntry::Folder => fs::create_dir_all(place)?,
                PackageEntry::Link(target) => {
                    remove(&place);
                    symlink(OsString::from_vec(moved(target.clone().into())), place)?;
                }
            }
        }
        for (path, target) in recipe.links.iter().filter(|it| !made.contains_key(it.0)) {
            symlink(target, stage.place(path)?)?;
        }
        Ok(stage)
    }

    pub fn root(&self) -> &Path {
        &self.root.path
    }

    pub(super) fn slot(&self) -> u8 {
        self.root.slot
    }

    /// Replaces the name of the folder of `slot` with that of this one.
    fn mover_from(&self, slot: u8) -> io::Result<impl Fn(Vec<u8>) -> Vec<u8> + use<>> {
        let old = (slot != self.slot()).then(|| Regex::new(&self.root.name_in(slot)));
        let (old, new) =
            (old.transpose().map_err(io::Error::other)?, self.root.name_in(self.slot()));
        Ok(move |bytes: Vec<u8>| {
            match old.as_ref().map(|it| it.replace_all(&bytes, new.as_bytes())) {
                Some(Cow::Owned(changed)) => changed,
                _ => bytes,
            }
        })
    }

    /// The program's own folder.
    pub fn tree(&self) -> PathBuf {
        self.root().join("tree")
    }

    /// For files that are not the program's.
    pub fn scratch(&self) -> PathBuf {
        self.root().join("out")
    }

    /// The program's `TMPDIR`.
    pub(super) fn temp(&self) -> PathBuf {
        self.root().join("tmp")
    }

    /// `text` without this folder's path, which differs from cell to cell.
    pub fn tidy(&self, text: &str) -> String {
        self.tidier()(text)
    }

    /// `tidy`, for another thread.
    pub fn tidier(&self) -> impl Fn(&str) -> String + Send + Sync + use<> {
        let names = [(self.tree(), "."), (self.temp(), "$TMPDIR"), (self.root().to_owned(), "..")];
        // The toolkit of a distribution lies in `/usr`.
        let toolkit = self.toolkit.clone().filter(|it| it.components().count() > 2);
        let names = names.into_iter().chain(toolkit.map(|it| (it, "$CUDA_HOME")));
        let names = names.chain(self.caches.clone().map(|it| (it, "$CUDA_CACHE_PATH")));
        let names =
            Vec::from_iter(names.map(|(path, name)| (path.to_string_lossy().into_owned(), name)));
        move |text| {
            names.iter().fold(text.to_owned(), |text, (path, name)| text.replace(path, name))
        }
    }

    fn place(&self, path: &str) -> io::Result<PathBuf> {
        if !Path::new(path).components().all(|it| matches!(it, Component::Normal(_))) {
            return Err(io::Error::other(format!("{path} lies outside the program's folder")));
        }
        let place = self.tree().join(path);
        place.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(place)
    }
}

fn write(path: &Path, bytes: &[u8], is_executable: bool, age: Age) -> io::Result<()> {
    let mode = if is_executable { 0o755 } else { 0o644 };
    let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
    file.write_all(bytes)?;
    file.set_modified(age.time())
}
