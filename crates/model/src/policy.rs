//! What a suite's owners have accepted. It travels with the suite, so a run's record holds it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Digest,
    baseline::Baseline,
    execute::Status,
    finding::{Cause, Symptom},
    launch::Tolerance,
    matrix::Exclusion,
    selection::Selection,
    time::Date,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub waivers: Vec<Waiver>,
    pub baseline: Option<Arc<Baseline>>,
    /// The baseline's path as it was given, for reports.
    pub baseline_file: String,
    /// Those of the baseline's arrays that were found beside it.
    pub arrays: Vec<Digest>,
    /// The run is there to judge an upgrade, so a device that its newest toolkit loses is a finding
    /// even with no baseline.
    pub judges_upgrade: bool,
    /// What the command line narrowed the run to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<Selection>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    /// Where it is declared, as `suite.toml:40`.
    pub origin: String,
    pub case: String,
    pub cause: Cause,
    /// `None` for the symptoms that go with the cause, of which a crash is never one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symptom: Option<Symptom>,
    /// How the cells may fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The cells that may deviate.
    pub when: Option<Exclusion>,
    pub within: Option<Tolerance>,
    pub reason: String,
    /// The last day on which it holds.
    pub until: Date,
}
