//! What can go wrong in the store. Each message is whole: it names its own cause.

use std::{
    io,
    path::{Path, PathBuf},
};

use archsweep_model::{Digest, limits};

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot transfer the sealed run: {0}")]
    Stream(io::Error),
    #[error("this user has no data directory: set ARCHSWEEP_HOME")]
    NoHome,
    #[error("{} must hold one token of printable ASCII; delete it to get a new one", .0.display())]
    BadToken(PathBuf),
    #[error("{0:?} cannot name a token: use up to 64 letters, digits and any of `-_.@`")]
    BadTokenName(String),
    #[error("there is a token named {0:?}: choose another name, or revoke that one")]
    TokenExists(String),
    #[error("no token is named {0:?}: `archsweep token list` shows them")]
    NoSuchToken(String),
    #[error("blob {0} is not in the store")]
    Missing(Digest),
    #[error("blob {digest} in {} is corrupt, and now counts as missing", path.display())]
    Corrupt { digest: Digest, path: PathBuf },
    #[error("the bytes given for blob {expected} have the digest {actual}")]
    Mismatch { expected: Digest, actual: Digest },
    #[error(
        "a blob has {0} bytes or more, and the limit is {limit} GiB; divide the array or file",
        limit = limits::BUFFER_BYTES >> 30
    )]
    BlobTooLarge(u64),
    #[error("{what} has format {found}, and this archsweep reads up to {known}: upgrade archsweep")]
    Newer { what: String, found: u32, known: u32 },
    #[error("{what} is damaged: {why}")]
    Damaged { what: String, why: String },
    #[error("there are no finished runs yet")]
    NoRuns,
    #[error("no run matches {0:?}: `archsweep runs` lists them")]
    NoSuchRun(String),
    #[error("{selector:?} matches {count} runs; the newest are {}", newest.join(", "))]
    Ambiguous { selector: String, count: usize, newest: Vec<String> },
    #[error("{0:?} is not a run id, which has only letters, digits, `-` and `_`")]
    BadRunId(String),
}

impl StoreError {
    pub(crate) fn damaged(path: &Path, why: impl ToString) -> Self {
        Self::Damaged { what: path.display().to_string(), why: why.to_string() }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.io_kind() == io::ErrorKind::NotFound
    }

    fn io_kind(&self) -> io::ErrorKind {
        match self {
            Self::Io { cause, .. } | Self::Stream(cause) => cause.kind(),
            Self::Missing(_) => io::ErrorKind::NotFound,
            Self::Corrupt { .. } | Self::Mismatch { .. } | Self::Damaged { .. } => {
                io::ErrorKind::InvalidData
            }
            _ => io::ErrorKind::Other,
        }
    }
}

impl From<StoreError> for io::Error {
    fn from(error: StoreError) -> Self {
        Self::new(error.io_kind(), error)
    }
}

/// Adds the action and the path to an I/O error.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| StoreError::Io { action, path: path.to_owned(), cause })
    }
}
