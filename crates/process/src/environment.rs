//! The variables of a process.

use std::{collections::BTreeMap, ffi::OsString};

/// The variables that toolkits are found by and that compilers run with.
pub type Environment = BTreeMap<OsString, OsString>;
