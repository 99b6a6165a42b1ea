//! The processes that compilers run in, and the messages to and from them.
//!
//! A child serves one compiler, one request at a time, over a socket on its standard input. It leads
//! a process group, which holds nvcc and all that nvcc starts, and it ends that group when the
//! socket closes. So nothing outlives the parent, however the parent ends.

mod hang;
mod nvjitlink;
mod nvrtc;
mod patience;
mod pool;
mod serve;
mod shared_library;

use std::path::PathBuf;

use archsweep_model::Release;
pub(crate) use patience::Patience;
pub(crate) use pool::Pool;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
pub use serve::compile_child_main;

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    /// The working folder.
    pub folder: PathBuf,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Run {
        program: PathBuf,
        arguments: Vec<String>,
        temp: PathBuf,
    },
    ListTargets {
        library: PathBuf,
    },
    Compile {
        library: PathBuf,
        unit: String,
        options: Vec<String>,
        names: Vec<String>,
        wanted: Wanted,
    },
    Link {
        library: PathBuf,
        release: Release,
        options: Vec<String>,
        inputs: Vec<ByteBuf>,
        given: Wanted,
        wanted: Wanted,
    },
}

/// A form of compiled code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Wanted {
    Ptx,
    Cubin,
    /// The input of the link-time optimiser.
    LtoIr,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub succeeded: bool,
    pub log: String,
    #[serde(with = "serde_bytes")]
    pub ptx: Vec<u8>,
    /// In the form that was wanted.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    pub lowered: Vec<String>,
    pub targets: Vec<u32>,
}

/// An error means that the compiler could not be asked at all.
type Answer = Result<Reply, String>;
