//! Reading and writing the user's files.

use std::{
    fs::{
        File, Permissions, {self},
    },
    io::{
        Read, {self},
    },
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use archsweep_formats::toml_parts::{Allowance, Part, Problem};

/// Opens a regular file and gives its size. Anything else could block or never end.
pub(crate) fn open(path: &Path) -> io::Result<(File, u64)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("this is not a regular file"));
    }
    Ok((File::open(path)?, metadata.len()))
}

/// Reads a whole file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, size) = open(path)?;
    if size > limit {
        let problem = format!(
            "the file has {size} bytes; the limit is {} MiB: divide it into smaller files",
            limit >> 20
        );
        return Err(io::Error::other(problem));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// UTF-8, or UTF-16 after a byte order mark.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Whether it is a TOML document with something in it. Of a large one, only the start is checked.
pub fn may_be_toml(bytes: &[u8]) -> bool {
    let text = text(bytes);
    match Part::of(&text, std::iter::once(0..text.len())).table(&Allowance::new(&text)) {
        Ok(table) => !table.get_ref().is_empty(),
        Err(problem) => matches!(problem, Problem::TooLarge { .. }),
    }
}

/// UTF-8 in place of text with a byte order mark. Other bytes stay as they are.
pub(crate) fn without_mark(bytes: Vec<u8>) -> Vec<u8> {
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some(_) => text(&bytes).into_owned().into_bytes(),
        None => bytes,
    }
}

/// A path that a suite gives from its `folder`. One that is meant for a shell or for Windows is
/// refused, since "no such file" would puzzle whoever can see the file.
pub(crate) fn locate(folder: &Path, written: &str) -> Result<PathBuf, String> {
    let path = folder.join(written);
    let advice = match written {
        _ if written.starts_with('~') => "`~` is not expanded: give a path from the suite's folder",
        _ if written.contains('$') => "variables are not expanded: give the path itself",
        _ if written.contains('*') => "patterns are not expanded: name each file",
        _ if written.contains('\\') => "write the path with `/` in place of each backslash",
        _ => return Ok(path),
    };
    if path.exists() { Ok(path) } else { Err(format!("{written}: {advice}")) }
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file whole or not at all.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let usual = Permissions::from_mode(0o666);
    let mut draft = tempfile::Builder::new().permissions(usual).tempfile_in(folder_of(path))?;
    write(draft.as_file_mut())?;
    draft.persist(path)?;
    Ok(())
}
