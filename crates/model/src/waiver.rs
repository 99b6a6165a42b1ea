//! A finding that a suite's owners have accepted for a time.

use crate::{Cause, Date, Exclusion, Status, Symptom, Tolerance};

#[derive(Debug, Clone, PartialEq)]
pub struct Waiver {
    /// Where it is declared, as `suite.toml:40`.
    pub origin: String,
    pub case: String,
    /// A name or glob, for findings inside a program.
    pub kernel: Option<String>,
    pub cause: Cause,
    /// `None` for the symptoms that go with the cause, of which a crash is never one.
    pub symptom: Option<Symptom>,
    /// How the cells may fail.
    pub status: Option<Status>,
    /// The cells that may deviate.
    pub when: Option<Exclusion>,
    pub within: Option<Tolerance>,
    pub reason: String,
    /// The last day on which it holds.
    pub until: Date,
}
