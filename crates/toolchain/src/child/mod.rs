//! The processes that compilers run in, and the messages to and from them.
//!
//! A child serves one compiler, one request at a time, over a socket on its standard input. It leads
//! a process group, which holds nvcc and all that nvcc starts, and it ends that group when the
//! socket closes. So nothing outlives the parent, however the parent ends.

mod nvjitlink;
mod nvrtc;
mod pool;
mod serve;
mod shared_library;

use std::{
    io::{
        Read, Write, {self},
    },
    path::PathBuf,
};

use archsweep_model::Release;
pub(crate) use pool::{Patience, Pool};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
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

fn send(mut socket: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    socket.write_all(&(bytes.len() as u64).to_le_bytes())?;
    socket.write_all(&bytes)
}

fn receive<T: DeserializeOwned>(mut socket: impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    socket.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    socket.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    rmp_serde::from_slice(&bytes).map_err(io::Error::other)
}
