//! Reading and writing the user's files.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
};

/// Opens a regular file and gives its size. Anything else could block or never end.
pub(crate) fn open(path: &Path) -> io::Result<(File, u64)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("this is not a regular file"));
    }
    Ok((File::open(path)?, metadata.len()))
}

/// Reads a whole file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, size) = open(path)?;
    if size > limit {
        let problem = format!("the file has {size} bytes; the limit is {} MiB", limit >> 20);
        return Err(io::Error::other(problem));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// UTF-8, or UTF-16 after a byte order mark.
pub(crate) fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The folder that holds `path`, which is `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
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
