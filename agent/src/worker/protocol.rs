//! The messages between an agent and its worker, which are the same program.
//!
//! They travel on a socket that is the worker's standard input, out of reach of a kernel's
//! `printf`. The agent sends `Execution`s, and the worker answers them in order.

use archsweep_formats::stored_form;
use archsweep_launcher::Phase;
use archsweep_model::{Device, Digest, Outcome};
use serde::{Deserialize, Serialize};

pub(super) const BLOBS_VARIABLE: &str = "ARCHSWEEP_WORKER_BLOBS";
pub(super) const SCRATCH_VARIABLE: &str = "ARCHSWEEP_WORKER_SCRATCH";
/// The UUID or the candidate to serve. Unset, the worker serves the first device.
pub(super) const DEVICE_VARIABLE: &str = "ARCHSWEEP_WORKER_DEVICE";
/// Set for a worker under a sanitizer. It ends after one cell, so that the sanitizer sums up.
pub(super) const SANITIZED_VARIABLE: &str = "ARCHSWEEP_WORKER_SANITIZED";

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// From a worker with no device named, in place of all else, where each needs a process of its own.
    Candidates(Vec<Result<String, String>>),
    /// Never empty. A worker that was told its device lists that alone.
    Found(#[serde(with = "stored_form")] Vec<Device>),
    Ready,
    Unusable(String),
    Entered(Phase),
    Done {
        #[serde(with = "stored_form")]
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
