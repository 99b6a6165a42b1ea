//! The folder in which one build's files are laid out.
//!
//! Compilers write the path of a source into debug information, and a hash of it into the names of
//! unnamed namespaces. So the folder is named after the build, and the same build gives the same bytes.

use std::{
    fs::{
        File, {self},
    },
    io::{
        Write, {self},
    },
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use archsweep_formats::As;
use archsweep_model::{BuildFailure, BuildSpec, Digest, Sources};
use archsweep_process::folder::Folder;

use crate::failure::{failed, not_run};

const BOM: &[u8] = b"\xef\xbb\xbf";

pub(crate) type Reader<'a> = &'a dyn Fn(Digest) -> io::Result<Vec<u8>>;

pub(crate) struct Workspace {
    root: Folder,
    /// The suite's folder, where compilers run.
    pub workdir: PathBuf,
}

impl Workspace {
    pub fn lay_out(spec: &BuildSpec, read: Reader) -> Result<Self, BuildFailure> {
        let sources = &spec.sources;
        let stays_inside = |path: &str| {
            Path::new(path)
                .components()
                .all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
        };
        if let Some(path) =
            sources.files.keys().chain([&sources.workdir]).find(|it| !stays_inside(it))
        {
            return Err(failed(format!("{path} lies outside the case's files")));
        }
        let root = Folder::claim(crate::key::of(&As(spec)), 0).map_err(disk)?;
        let tree = root.path.join("tree");
        let workspace = Self { workdir: tree.join(&sources.workdir), root };
        fs::create_dir(workspace.outputs()).map_err(disk)?;
        fs::create_dir_all(&workspace.workdir).map_err(disk)?;
        for (path, &digest) in &sources.files {
            let bytes = read_source(read, path, digest)?;
            let path = tree.join(path);
            fs::create_dir_all(path.parent().unwrap_or(&tree)).map_err(disk)?;
            write_undated(&path, without_bom(&bytes)).map_err(disk)?;
        }
        Ok(workspace)
    }

    /// For all that is not the user's.
    pub fn outputs(&self) -> PathBuf {
        self.root.path.join("out")
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.root.path)
    }

    /// `text` with this folder's paths as the suite would write them.
    pub fn tidy(&self, text: &str) -> String {
        let mut text = text.to_owned();
        let within = self.workdir.components().as_path().ancestors();
        for (levels, folder) in within.take_while(|it| *it != self.root.path).enumerate() {
            text = text.replace(&format!("{}/", folder.display()), &"../".repeat(levels));
        }
        text.replace(&format!("{}/", self.outputs().display()), "")
    }
}

/// Debug information records when each source was written, so all have the same time.
pub(crate) fn write_undated(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.set_modified(SystemTime::UNIX_EPOCH)
}

pub(crate) fn disk(error: io::Error) -> BuildFailure {
    not_run(format!("cannot use the temporary folder of the build (TMPDIR): {error}"))
}

pub(super) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM).unwrap_or(text)
}

pub(crate) fn read_source(
    read: Reader,
    path: &str,
    digest: Digest,
) -> Result<Vec<u8>, BuildFailure> {
    read(digest).map_err(|error| not_run(format!("cannot read {path}: {error}")))
}

/// The digest of a unit, whose path starts at the suite's folder.
pub(super) fn unit_digest(sources: &Sources, unit: &str) -> Result<Digest, BuildFailure> {
    let find = || {
        let mut parts = Vec::new();
        for part in sources.workdir.split('/').chain(unit.split('/')) {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop()?,
                _ => parts.push(part),
            }
        }
        sources.files.get(&parts.join("/")).copied().filter(|_| !unit.starts_with('/'))
    };
    find().ok_or_else(|| failed(format!("{unit} is not among the case's files")))
}
