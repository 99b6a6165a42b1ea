//! What can go wrong between a client and its coordinator, in an operator's words.

use std::error::Error;

use archsweep_proto::{DialError, WireError, describe, scheme_hint, transfer::TransferError};
use tonic::{Code, Status};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RemoteError {
    #[error(transparent)]
    Dial(#[from] DialError),
    #[error("lost the coordinator at {address}: {cause}. Check that it still runs there{}", scheme_hint(.address))]
    Lost { address: String, cause: String },
    #[error(
        "the coordinator at {address} refused the token: {message}. Set ARCHSWEEP_TOKEN to one \
         from `archsweep token create` there"
    )]
    Token { address: String, message: String },
    #[error("{0}")]
    NoSuchRun(String),
    /// The request was understood and turned down.
    #[error("{0}")]
    Rejected(String),
    #[error("the coordinator at {address} failed: {message}")]
    Failed { address: String, message: String },
    #[error(
        "cannot understand the server at {address}: {cause}. Check that it is a coordinator of \
         the same archsweep release"
    )]
    Unintelligible { address: String, cause: String },
    #[error("cannot send the suite's files: {0}")]
    Upload(String),
    #[error("cannot download an array: {0}")]
    Download(String),
}

impl RemoteError {
    /// Whether the mistake is the caller's: the address, the token, the suite or the run's name.
    pub fn is_refused(&self) -> bool {
        match self {
            Self::Dial(error) => !matches!(error, DialError::Unreachable { .. }),
            Self::Token { .. } | Self::NoSuchRun(_) | Self::Rejected(_) | Self::Upload(_) => true,
            Self::Lost { .. }
            | Self::Failed { .. }
            | Self::Unintelligible { .. }
            | Self::Download(_) => false,
        }
    }

    pub(super) fn from_status(address: &str, status: &Status) -> Self {
        let (address, message) = (address.to_owned(), describe(status));
        match status.code() {
            // Only a status that the transport made up has a source.
            _ if status.source().is_some() => Self::Lost { address, cause: message },
            Code::Unavailable | Code::Cancelled | Code::Unknown => {
                Self::Lost { address, cause: message }
            }
            Code::Unauthenticated | Code::PermissionDenied => Self::Token { address, message },
            Code::NotFound => Self::NoSuchRun(message),
            Code::InvalidArgument | Code::FailedPrecondition => Self::Rejected(message),
            Code::Unimplemented => Self::Unintelligible { address, cause: message },
            _ => Self::Failed { address, message },
        }
    }

    pub(super) fn from_wire(address: &str, error: &WireError) -> Self {
        Self::Unintelligible { address: address.to_owned(), cause: error.to_string() }
    }

    pub(super) fn from_transfer(address: &str, error: &TransferError) -> Self {
        match error {
            TransferError::Call(status) => Self::from_status(address, status),
            TransferError::Wire(error) => Self::from_wire(address, error),
            TransferError::Corrupt(_) | TransferError::Store(_) => {
                Self::Download(error.to_string())
            }
        }
    }
}
