//! Lays a reproducer out on disk.

use std::{
    fs,
    io::{
        Read, {self},
    },
    os::unix::fs::PermissionsExt,
    path::Path,
};

use archsweep_loader::npy;
use archsweep_model::{Arrays, Buffer, Digest, ElementType, Init, Random};
use tempfile::TempDir;

use crate::{ReproError, Reproducer, io_error};

/// Refuses a place that already holds something.
pub fn check_vacant(folder: &Path) -> Result<(), ReproError> {
    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(ReproError::Refused(format!(
            "{} is not empty, and nothing is overwritten; name a new folder",
            folder.display()
        ))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(io_error(format!("cannot use {} as a folder", folder.display()))(error)),
    }
}

/// Fills a new or empty folder, which stays empty on an error. A program's memory is for its owner
/// alone, so `is_private` closes the folder to others.
pub(super) fn write_staged(
    folder: &Path,
    is_private: bool,
    fill: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<(), ReproError> {
    check_vacant(folder)?;
    let write = || {
        fs::create_dir_all(folder)?;
        if is_private {
            fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
        }
        let stage = TempDir::with_prefix_in(".unfinished-", folder)?;
        fill(stage.path())?;
        let entries = fs::read_dir(stage.path())?.collect::<io::Result<Vec<_>>>()?;
        entries.iter().try_for_each(|it| fs::rename(it.path(), folder.join(it.file_name())))
    };
    write().map_err(io_error(format!("cannot write {}", folder.display())))
}

impl Reproducer {
    pub fn write(&self, folder: &Path, arrays: &dyn Arrays) -> Result<(), ReproError> {
        let texts = [
            ("repro.sh", self.script()?),
            ("host.cpp", include_str!("host.cpp").to_owned()),
            ("case.h", self.header()),
            ("REPORT.md", self.report(arrays)?),
            ("VERSIONS.txt", self.versions()),
        ];
        write_staged(folder, self.finding.replayed.is_some(), |root| {
            for (name, text) in texts {
                fs::write(root.join(name), text)?;
            }
            fs::set_permissions(root.join("repro.sh"), fs::Permissions::from_mode(0o755))?;
            self.write_sources(&root.join("src"), arrays)?;
            self.write_arrays(root, arrays)
        })
    }

    fn write_sources(&self, root: &Path, arrays: &dyn Arrays) -> io::Result<()> {
        let sources = &self.kernel.sources;
        // The run may come from another machine, and its paths must stay inside the folder.
        let inside = |path: &str| {
            let is_plain = path.is_empty() || path.split('/').all(|it| !matches!(it, "" | ".."));
            let outside = || io::Error::other(format!("the run names the file {path:?}"));
            is_plain.then(|| root.join(path)).ok_or_else(outside)
        };
        fs::create_dir_all(inside(&sources.workdir)?)?;
        for (path, &digest) in &sources.files {
            let path = inside(path)?;
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            io::copy(&mut arrays.open(digest)?, &mut fs::File::create(path)?)?;
        }
        Ok(())
    }

    fn write_arrays(&self, root: &Path, arrays: &dyn Arrays) -> io::Result<()> {
        for (name, stem, buffer) in self.buffers() {
            let Buffer { element, count, init, .. } = buffer;
            let write = |folder: &str, stem: &str, raw: &mut dyn Read| {
                fs::create_dir_all(root.join(folder))?;
                npy::write(&root.join(folder).join(format!("{stem}.npy")), element, count, raw)
            };
            let copy =
                |folder, stem: &str, digest: Digest| write(folder, stem, &mut arrays.open(digest)?);
            match init {
                Init::Blob(digest) => copy("inputs", &stem, digest)?,
                Init::Random(random) => {
                    write("inputs", &stem, &mut Drawn { random, element, next: 0, count })?;
                }
                Init::Poison | Init::Fill(_) => {}
            }
            let Some((_, expected)) = self.compared.iter().find(|it| it.0 == name) else {
                continue;
            };
            expected.iter().try_for_each(|&digest| copy("expected", &stem, digest))?;
            for (repeat, &digest) in self.arrays(&self.actual, &name).iter().enumerate() {
                let suffix = if repeat == 0 { String::new() } else { format!(".{}", repeat + 1) };
                copy("actual", &format!("{stem}{suffix}"), digest)?;
            }
        }
        Ok(())
    }
}

/// Seeded values as a stream, for a reader whose buffer holds at least one element.
struct Drawn {
    random: Random,
    element: ElementType,
    next: u64,
    count: u64,
}

impl Read for Drawn {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let size = self.element.size();
        let elements = (self.count - self.next).min((out.len() / size) as u64);
        let out = &mut out[..elements as usize * size];
        self.random.fill(self.element, self.next, out);
        self.next += elements;
        Ok(out.len())
    }
}
