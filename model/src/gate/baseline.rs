//! Accepted results.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Capability, Digest, Release, Target,
    execute::Status,
    finding::{Cause, GroupVerdict, Symptom},
    fleet::DeviceKind,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub suite: String,
    pub cases: BTreeMap<String, BaselineCase>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BaselineCase {
    /// Of the case's sources, launch and inputs.
    pub fingerprint: Digest,
    /// Of its launch and inputs alone. Without it, no edit can be told from a change of those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<Digest>,
    /// In the order of their places.
    pub cells: Vec<Entry>,
}

/// Where a cell lies, in words that hold from run to run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub kind: DeviceKind,
    pub compute_capability: Capability,
    pub device: String,
    pub target: Target,
    /// The flags themselves, since a set's name may change or come to mean others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_compiler: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolkit: Option<Release>,
    pub driver: String,
    /// Under `every_device`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
}

/// What one cell gave.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub at: Place,
    /// Such as `nvrtc 12.4.127`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    pub status: Status,
    /// A reference result that its PTX leaves open.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inexact: bool,
    /// For each output, the distinct arrays of its repeats, sorted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, Vec<Digest>>,
    /// For each array of a program, the distinct types and shapes of its repeats, sorted, such as
    /// `f32[2, 3]`. Equal bytes can have two. A file that lacks them holds the bytes alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub layouts: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Mark>,
}

/// A cell's part in a finding.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    pub symptom: Symptom,
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
    /// `wrong` for a cell at fault. One side of a difference may also be `right` or `unknown`.
    pub verdict: GroupVerdict,
    /// Bytes overrun, elements unwritten, or hazards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u32>,
    /// Where a limit is crossed, each figure that has one. For a program that faults, how it did.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<String, u64>,
}
