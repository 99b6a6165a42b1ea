//! Keeps a long-lived process's resident memory near what it uses.
//!
//! glibc gives threads arenas of their own, and returns only the top of each to the system. Work
//! moves among threads, so every arena grows to the most that it ever held, and stays there.
#![allow(unsafe_code)]

use std::{env, thread, time::Duration};

const TRIMS_APART: Duration = Duration::from_secs(10);
/// glibc would make as many for each core.
const ARENAS: i32 = 8;

/// For a process whose work moves among hundreds of threads, and before it starts them.
pub fn limit_arenas() {
    if env::var_os("MALLOC_ARENA_MAX").is_none() {
        // SAFETY: it sets one of the allocator's parameters, under the allocator's own lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, ARENAS) };
    }
}

/// From now on, free pages go back to the system from within the arenas too.
pub fn keep_trimmed() {
    let trim = || {
        loop {
            thread::sleep(TRIMS_APART);
            // SAFETY: it takes the allocator's own locks, and touches no memory that is in use.
            unsafe { libc::malloc_trim(0) };
        }
    };
    // Without it the process is only larger.
    let _ = thread::Builder::new().name("trim".to_owned()).spawn(trim);
}
