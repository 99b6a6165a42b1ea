//! Stops a command and all its descendants at chosen system calls, by `ptrace` and a seccomp filter.
//!
//! seccomp's own notifications would be simpler, but a signal can make the notified call fail.
#![allow(unsafe_code)]

use std::{
    ffi::{OsString, c_int, c_long, c_ulong},
    io, mem,
    os::unix::{
        ffi::OsStringExt,
        process::{CommandExt, ExitStatusExt},
    },
    path::PathBuf,
    process::{Command, ExitStatus},
};

use libc::{pid_t, sock_filter};

#[cfg(target_arch = "x86_64")]
const AUDIT_ARCH: u32 = 0xc000_003e;
#[cfg(not(target_arch = "x86_64"))]
const AUDIT_ARCH: u32 = 0xc000_00b7;
/// Marks a call of another ABI, whose numbers mean other things.
const FOREIGN: u32 = 0xffff;
const FIRST_X32_CALL: u32 = 0x4000_0000;
/// No page is smaller, so a read that stays within one of these cannot fail half way.
const PAGE: u64 = 4096;

pub(super) enum Event {
    /// It is about to make the call at this index of those that were chosen.
    Call(usize, [u64; 4]),
    /// It has become another program.
    Executed,
    /// A call that cannot be read.
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) struct Process(pub pid_t);

/// Runs the command to its end, unless `on` answers `false`. `None` then, and if this system does not
/// let it be traced, in which case it has not started. What is left of it dies with this process.
///
/// # Safety
/// This process must have no other thread.
pub(super) unsafe fn run(
    command: &mut Command,
    calls: &[c_long],
    mut on: impl FnMut(Process, Event) -> bool,
) -> Option<ExitStatus> {
    let mut filter = filter(calls);
    // SAFETY: with one thread the child may do anything, and the filter outlives the call that reads it.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            let program =
                libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            let none: c_ulong = 0;
            let is_traced = libc::ptrace(libc::PTRACE_TRACEME, 0, none, none) == 0
                && libc::raise(libc::SIGSTOP) == 0
                && libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1 as c_ulong, none, none, none) == 0
                && libc::prctl(
                    libc::PR_SET_SECCOMP,
                    c_ulong::from(libc::SECCOMP_MODE_FILTER),
                    &program,
                ) == 0;
            if is_traced {
                let _ = command.exec();
            }
            libc::_exit(127);
        }
        child
    };
    let options = libc::PTRACE_O_TRACESECCOMP
        | libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK
        | libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEEXEC
        | libc::PTRACE_O_EXITKILL;
    let (first, _) = wait().filter(|it| libc::WIFSTOPPED(it.1))?;
    first.request(libc::PTRACE_SETOPTIONS, 0, options as usize)?;
    first.request(libc::PTRACE_CONT, 0, 0)?;
    let mut has_started = false;
    loop {
        let (process, status) = wait()?;
        if !libc::WIFSTOPPED(status) {
            if process.0 == child {
                return has_started.then(|| ExitStatus::from_raw(status));
            }
            continue;
        }
        let (event, signal) = match (status >> 16, libc::WSTOPSIG(status)) {
            (libc::PTRACE_EVENT_SECCOMP, _) => (Some(process.call().unwrap_or(Event::Unknown)), 0),
            (libc::PTRACE_EVENT_EXEC, _) => (Some(Event::Executed), 0),
            // Each new process begins with a SIGSTOP that is for its tracer.
            (0, signal) if signal != libc::SIGSTOP => (None, signal),
            _ => (None, 0),
        };
        has_started |= matches!(event, Some(Event::Executed));
        if event.is_some_and(|it| !on(process, it)) {
            return None;
        }
        process.request(libc::PTRACE_CONT, 0, signal as usize);
    }
}

fn wait() -> Option<(Process, c_int)> {
    loop {
        let mut status = 0;
        // SAFETY: it writes one integer.
        match unsafe { libc::waitpid(-1, &mut status, libc::__WALL) } {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 => return None,
            id => return Some((Process(id), status)),
        }
    }
}

fn filter(calls: &[c_long]) -> Vec<sock_filter> {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let stop = |mark| step(libc::BPF_RET, libc::SECCOMP_RET_TRACE | mark, 0, 0);
    let (if_equal, if_at_least) = (libc::BPF_JMP | libc::BPF_JEQ, libc::BPF_JMP | libc::BPF_JGE);
    let mut steps = vec![load(4), step(if_equal, AUDIT_ARCH, 1, 0), stop(FOREIGN)];
    steps.extend([load(0), step(if_at_least, FIRST_X32_CALL, 0, 1), stop(FOREIGN)]);
    for (index, &call) in (0..).zip(calls) {
        steps.extend([step(if_equal, call as u32, 0, 1), stop(index)]);
    }
    steps.push(step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0));
    steps
}

impl Process {
    /// The text at an address in its memory.
    pub fn path(self, mut address: u64) -> Option<PathBuf> {
        let mut text = Vec::new();
        while text.len() <= libc::PATH_MAX as usize {
            let mut part = [0u8; 256];
            let length = part.len().min((PAGE - address % PAGE) as usize);
            let ours = libc::iovec { iov_base: part.as_mut_ptr().cast(), iov_len: length };
            let theirs = libc::iovec { iov_base: address as _, iov_len: length };
            // SAFETY: it writes at most `length` bytes to `part`.
            let read = unsafe { libc::process_vm_readv(self.0, &ours, 1, &theirs, 1, 0) };
            (read == length as isize).then_some(())?;
            let end = part[..length].iter().position(|&byte| byte == 0);
            text.extend(&part[..end.unwrap_or(length)]);
            if end.is_some() {
                return Some(OsString::from_vec(text).into());
            }
            address += length as u64;
        }
        None
    }

    fn call(self) -> Option<Event> {
        let mut mark: c_ulong = 0;
        self.request(libc::PTRACE_GETEVENTMSG, 0, &raw mut mark as usize)?;
        // More than any of these machines has general registers.
        let mut registers = [0u64; 64];
        let (iov_base, iov_len) = (registers.as_mut_ptr().cast(), mem::size_of_val(&registers));
        let mut place = libc::iovec { iov_base, iov_len };
        self.request(libc::PTRACE_GETREGSET, libc::NT_PRSTATUS as usize, &raw mut place as usize)?;
        // rdi, rsi, rdx and r10; or x0 to x3.
        let places = if cfg!(target_arch = "x86_64") { [14, 13, 12, 7] } else { [0, 1, 2, 3] };
        (mark != c_ulong::from(FOREIGN))
            .then(|| Event::Call(mark as usize, places.map(|it| registers[it])))
    }

    fn request(self, request: libc::c_uint, address: usize, data: usize) -> Option<()> {
        // SAFETY: where a request writes, its caller has given the address of room for that.
        (unsafe { libc::ptrace(request, self.0, address, data) } != -1).then_some(())
    }
}
