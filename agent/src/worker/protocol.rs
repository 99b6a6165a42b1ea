//! The messages between an agent and its worker, which are the same program.
//!
//! They travel on a socket that is the worker's standard input, out of reach of a kernel's
//! `printf`. The agent sends `Execution`s, and the worker answers them in order.

use std::io::{
    Read, {self},
};

use archsweep_launcher::Phase;
use archsweep_model::{Digest, execute::Outcome, fleet::Device};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub(super) const BLOBS_VARIABLE: &str = "ARCHSWEEP_WORKER_BLOBS";
pub(super) const SCRATCH_VARIABLE: &str = "ARCHSWEEP_WORKER_SCRATCH";
/// The UUID to serve. Unset, the worker serves the first device.
pub(super) const DEVICE_VARIABLE: &str = "ARCHSWEEP_WORKER_DEVICE";
/// Set for a worker under a sanitizer. It ends after one cell, so that the sanitizer sums up.
pub(super) const SANITIZED_VARIABLE: &str = "ARCHSWEEP_WORKER_SANITIZED";

const HEADER: usize = size_of::<u32>();

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// Never empty.
    Found(Vec<Device>),
    Ready,
    Unusable(String),
    Entered(Phase),
    Done {
        outcome: Outcome,
        arrays: Vec<(Digest, Carried)>,
        spent: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Carried {
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The name of a file in the worker's scratch folder.
    File(std::ffi::OsString),
}

/// Appends a message behind its length.
pub(super) fn encode(message: &impl Serialize, out: &mut Vec<u8>) -> io::Result<()> {
    let body = rmp_serde::to_vec_named(message).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    out.extend(length.to_le_bytes());
    out.extend(body);
    Ok(())
}

/// The first message in `bytes` with the bytes that it takes up, once all of it is there.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<Option<(T, usize)>> {
    let Some((header, rest)) = bytes.split_first_chunk::<HEADER>() else { return Ok(None) };
    let Some(body) = rest.get(..u32::from_le_bytes(*header) as usize) else { return Ok(None) };
    let message = rmp_serde::from_slice(body).map_err(io::Error::other)?;
    Ok(Some((message, HEADER + body.len())))
}

/// Blocks until a whole message has come.
pub(super) fn read<T: DeserializeOwned>(from: &mut impl Read) -> io::Result<T> {
    let mut header = [0; HEADER];
    from.read_exact(&mut header)?;
    let mut body = Vec::new();
    from.take(u32::from_le_bytes(header).into()).read_to_end(&mut body)?;
    rmp_serde::from_slice(&body).map_err(io::Error::other)
}
