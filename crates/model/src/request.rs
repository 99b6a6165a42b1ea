//! What a run is asked, besides its cases. Every command that starts a run fills one.

use std::{sync::Arc, time::Duration};

use crate::{
    Baseline, Capability, Compiler, Digest, Hunt, Release, Scope, Selection, Waiver, millis,
};

/// GPU time for the experiments of a run that sets none.
pub const EXPLAIN_BUDGET: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Sweep,
    /// A device that the newest toolkit loses is a finding, even with no baseline.
    Upgrade,
    /// The cells are for stand-in devices, and end with their builds.
    Inspect,
    /// A step of a hunt, whose client judges the outputs. It is no part of the fleet's history.
    Search,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub goal: Goal,
    /// The command line that asked, without its secrets, for reports. It may be empty.
    pub command: String,
    /// Unless empty, only the cases with one of these names or globs are loaded.
    pub cases: Vec<String>,
    /// Unless empty, this and the next replace what each case's matrix has.
    pub toolkits: Vec<Release>,
    pub capabilities: Vec<Capability>,
    pub compiler: Option<Compiler>,
    /// Turns it on in every matrix.
    pub every_device: bool,
    /// Reference devices only, of these capabilities or, if empty, of any.
    pub reference: Option<Vec<Capability>>,
    pub scope: Scope,
    /// How much of the suite and the fleet is left, if the run was narrowed.
    pub selection: Option<Selection>,
    pub timeout_ms: Option<u64>,
    /// For each build of a kernel. A compiler that takes longer has hung, and the build fails.
    pub build_limit_ms: Option<u64>,
    /// GPU time for all its experiments. With `None` it looks for no cause.
    pub explain_budget_ms: Option<u64>,
    pub waivers: Vec<Waiver>,
    pub baseline: Option<Arc<Baseline>>,
    /// The baseline's path as it was given, for reports.
    pub baseline_file: String,
    /// Those of the baseline's arrays that were found beside it.
    pub arrays: Vec<Digest>,
    /// The search that gave the cases, if they are the faults of a hunt.
    pub hunt: Option<Arc<Hunt>>,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            goal: Goal::Sweep,
            command: String::new(),
            cases: Vec::new(),
            toolkits: Vec::new(),
            capabilities: Vec::new(),
            compiler: None,
            every_device: false,
            reference: None,
            scope: Scope::default(),
            selection: None,
            timeout_ms: None,
            build_limit_ms: None,
            explain_budget_ms: Some(millis(EXPLAIN_BUDGET)),
            waivers: Vec::new(),
            baseline: None,
            baseline_file: String::new(),
            arrays: Vec::new(),
            hunt: None,
        }
    }
}
