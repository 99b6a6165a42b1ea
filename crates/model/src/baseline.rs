//! Accepted results.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Capability, Cause, DeviceKind, Digest, GroupVerdict, Release, Status, Symptom, Target,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Baseline {
    pub suite: String,
    pub cases: BTreeMap<String, BaselineCase>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BaselineCase {
    /// Of the case's sources, launch and inputs.
    pub fingerprint: Digest,
    /// Of its launch and inputs alone. Without it, no edit can be told from a change of those.
    pub launch: Option<Digest>,
    /// For a fault of a hunt, its `Fault::stored`.
    pub fault: Option<String>,
    /// In the order of their places.
    pub cells: Vec<BaselineCell>,
}

impl Baseline {
    pub fn digests(&self) -> BTreeSet<Digest> {
        let cells = self.cases.values().flat_map(|it| &it.cells);
        cells.flat_map(|it| it.outputs.values()).flatten().copied().collect()
    }
}

/// Where a cell lies, in words that hold from run to run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellPlace {
    pub kind: DeviceKind,
    pub compute_capability: Capability,
    pub device: String,
    pub target: Target,
    /// The flags themselves, since a set's name may change or come to mean others.
    pub flags: Vec<String>,
    pub host_compiler: Option<String>,
    pub toolkit: Option<Release>,
    /// By its name, since an upgrade may change what that stands for.
    pub environment: Option<String>,
    pub driver: String,
    /// Under `every_device`.
    pub uuid: Option<String>,
}

/// What one cell gave.
#[derive(Debug, Clone, PartialEq)]
pub struct BaselineCell {
    pub at: CellPlace,
    /// Such as `nvrtc 12.4.127`.
    pub compiler: Option<String>,
    /// The versions of the CUDA libraries that its environment gave it.
    pub libraries: BTreeMap<String, String>,
    /// Its `Software::identity`.
    pub software: Option<Digest>,
    /// How many environments came after its own in the matrix.
    pub superseded: u32,
    pub status: Status,
    /// A reference result that its PTX leaves open.
    pub inexact: bool,
    /// For each output, the distinct arrays of its repeats, sorted.
    pub outputs: BTreeMap<String, Vec<Digest>>,
    /// For each array of a program, the distinct types and shapes of its repeats, sorted, such as
    /// `f32[2, 3]`. Equal bytes can have two.
    pub layouts: BTreeMap<String, Vec<String>>,
    pub findings: Vec<Mark>,
    /// For each kernel of a program, by its signature: its `RecordedKernel::digests` in hexadecimal.
    pub kernels: BTreeMap<String, String>,
}

/// A cell's part in a finding.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub symptom: Symptom,
    pub cause: Cause,
    pub outputs: Vec<String>,
    /// `wrong` for a cell at fault. One side of a difference may also be `right` or `unknown`.
    pub verdict: GroupVerdict,
    /// Bytes overrun, elements unwritten, or hazards.
    pub size: Option<u32>,
    /// Where a limit is crossed, each figure that has one. For a program that faults, how it did.
    pub figures: BTreeMap<String, u64>,
    /// For a finding about one kernel of a program.
    pub kernel: Option<String>,
}

impl CellPlace {
    pub fn slot(&self) -> Slot<'_> {
        let host_compiler = self.host_compiler.as_deref();
        (self.kind, self.compute_capability, &self.device, self.target, &self.flags, host_compiler)
    }

    pub fn but_toolkit(&self) -> (Slot<'_>, &str, [Option<&str>; 2]) {
        (self.slot(), &self.driver, [self.uuid.as_deref(), self.environment.as_deref()])
    }

    /// Such as `NVIDIA H200 (9.0)`.
    pub fn device_name(&self) -> String {
        match self.kind {
            DeviceKind::Gpu => format!("{} ({})", self.device, self.compute_capability),
            DeviceKind::Reference => format!("reference {}", self.compute_capability),
        }
    }
}

impl BaselineCell {
    /// Each coordinate by name, for messages.
    fn coordinates(&self) -> [(&'static str, String); 8] {
        let at = &self.at;
        let toolkit = match (at.toolkit, &self.compiler) {
            (Some(toolkit), Some(compiler)) => format!("{toolkit} ({compiler})"),
            (Some(toolkit), None) => toolkit.to_string(),
            (None, _) => "none".to_owned(),
        };
        [
            ("device", at.device_name()),
            ("target", at.target.to_string()),
            ("flags", format!("`{}`", at.flags.join(" "))),
            ("host compiler", at.host_compiler.as_deref().unwrap_or("default").to_owned()),
            ("toolkit", toolkit),
            ("environment", at.environment.as_deref().unwrap_or("none").to_owned()),
            ("CUDA libraries", crate::words::versions(&self.libraries)),
            ("driver", at.driver.clone()),
        ]
    }

    /// How this cell's place differs from an earlier one's: each axis, with both its values.
    pub fn moves(&self, before: &Self) -> impl Iterator<Item = (&'static str, [String; 2])> {
        let pairs = before.coordinates().into_iter().zip(self.coordinates());
        pairs.filter(|(from, to)| from != to).map(|((axis, from), (_, to))| (axis, [from, to]))
    }

    /// Such as `NVIDIA H200 (9.0), native, -G, toolkit 12.4`.
    pub fn describe(&self) -> String {
        let at = &self.at;
        let flags = Some(at.flags.join(" ")).filter(|it| !it.is_empty());
        let toolkit = at.toolkit.map(|it| format!("toolkit {it}"));
        let target = Some(at.target.to_string());
        let environment = at.environment.as_ref().map(|it| format!("environment {it}"));
        let host = at.host_compiler.clone();
        let parts = [Some(at.device_name()), target, flags, host, toolkit, environment];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }
}

/// A place without what an upgrade changes: its toolkit, environment and driver.
pub type Slot<'a> = (DeviceKind, Capability, &'a str, Target, &'a [String], Option<&'a str>);

impl Mark {
    pub fn is_wrong(&self) -> bool {
        self.verdict == GroupVerdict::Wrong
    }

    /// Whether both stand for one trouble. Experiments rename and merge findings, and a run may
    /// have had none, so either the symptom or the cause will do.
    pub fn is_like(&self, other: &Self) -> bool {
        let has_its_cause =
            self.cause == other.cause && !matches!(self.cause, Cause::Unknown | Cause::Resources);
        self.kernel == other.kernel
            && (has_its_cause || (self.symptom == other.symptom && self.symptom != Symptom::Hazard))
    }
}
