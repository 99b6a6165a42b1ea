//! Makes a process fit to work beside a GPU's, on what the host has to spare.

/// Enough that the GPU's worker and the coordinator get a core first, and that a busy host still
/// gives this one a share.
const NICENESS: i32 = 5;

/// Neither step matters to any result, so neither is checked.
#[expect(unsafe_code, reason = "a call to the OS")]
pub(super) fn use_spare_resources() {
    let _ = rustix::process::nice(NICENESS);
    // A sample touches large buffers here and there, and each touch would take a huge page.
    let (on, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
    // SAFETY: this option takes numbers alone, and changes only how this process is given memory.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, on, unused, unused, unused) };
}
