//! Keeps archsweep's secrets from every process that it starts.
#![allow(unsafe_code)]

use std::{
    env,
    ffi::{CString, OsStr, OsString},
    os::unix::ffi::OsStrExt,
    sync::OnceLock,
};

use crate::Environment;

/// The variables that hold a secret, or lead to one.
pub const NAMES: [&str; 3] = ["ARCHSWEEP_TOKEN", "ARCHSWEEP_WEBHOOK", "ARCHSWEEP_TOKEN_FILE"];
/// A shorter value may be in another variable by chance.
const DISTINCTIVE_BYTES: usize = 16;

static TAKEN: OnceLock<Environment> = OnceLock::new();

/// Moves the secrets out of this process's environment, so that no child inherits one. Variables
/// that repeat a secret go too, as when a CI system sets it under a name of its own.
///
/// # Safety
/// The process must have no other thread.
pub unsafe fn take() {
    let values = NAMES[..2].iter().filter_map(|name| Some(env::var(name).ok()?.trim().to_owned()));
    let values = Vec::from_iter(values.filter(|it| it.len() >= DISTINCTIVE_BYTES));
    let taken = Environment::from_iter(env::vars_os().filter(|(name, value)| {
        NAMES.iter().any(|it| name == it)
            || values.iter().any(|it| value.to_string_lossy().contains(it))
    }));
    for name in taken.keys().filter(|it| !it.is_empty() && !it.as_bytes().contains(&b'=')) {
        let Ok(text) = CString::new(name.as_bytes()) else { continue };
        // SAFETY: no other thread reads the environment, whose strings end in zero and can be written.
        unsafe {
            // `/proc/PID/environ` goes on showing a variable that was only removed.
            let value = libc::getenv(text.as_ptr());
            if !value.is_null() {
                value.write_bytes(0, libc::strlen(value));
            }
            env::remove_var(name);
        }
    }
    let _ = TAKEN.set(taken);
}

/// As `env::var_os`, for a variable that [`take`] may have taken.
pub fn variable(name: &str) -> Option<OsString> {
    TAKEN.get().and_then(|it| it.get(OsStr::new(name)).cloned()).or_else(|| env::var_os(name))
}
