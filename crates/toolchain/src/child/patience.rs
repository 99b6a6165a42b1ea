//! How long to wait for a compiler, and how large to let it grow.

use std::{
    io::{self, ErrorKind, Read},
    os::unix::net::UnixStream,
    time::{Duration, Instant},
};

use archsweep_model::BuildFailure;
use archsweep_process::memory::{self, MemoryWatch};

use super::hang::HangWatch;
use crate::{BuildLimits, failure::not_run, limits};

pub(crate) struct Patience<'a> {
    started: Instant,
    time: Duration,
    /// What is said when that time has passed.
    overdue: fn(Duration) -> BuildFailure,
    hung: Option<Duration>,
    memory: Option<u64>,
    cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Patience<'a> {
    /// For a tool that is given no code of the user's to compile.
    pub fn new(time: Duration, cancelled: &'a dyn Fn() -> bool) -> Self {
        let overdue =
            |it: Duration| not_run(format!("the compiler was stopped after {} s", it.as_secs()));
        Self { started: Instant::now(), time, overdue, hung: None, memory: None, cancelled }
    }

    /// `hung` is a time so far above what the build needs that to pass it is the compiler's fault.
    pub fn for_kernel(
        limits: BuildLimits,
        hung: Option<Duration>,
        cancelled: &'a dyn Fn() -> bool,
    ) -> Self {
        let memory = Some(limits.memory_of_kernel());
        let (time, overdue) = (limits.time_of_kernel(), limits::too_slow);
        Self { started: Instant::now(), time, overdue, hung, memory, cancelled }
    }

    pub(super) fn check(&self) -> Result<(), BuildFailure> {
        if (self.cancelled)() {
            Err(not_run("the build was cancelled"))
        } else if self.started.elapsed() > self.time {
            Err((self.overdue)(self.time))
        } else {
            Ok(())
        }
    }

    /// What a warm child keeps from earlier builds would count against the next.
    pub(super) fn leaves_room_in(&self, child: u32) -> bool {
        self.memory
            .is_none_or(|limit| memory::resident_bytes(child).is_none_or(|it| it < limit / 4))
    }

    pub(super) fn wait_for(&'a self, socket: &'a UnixStream, child: u32) -> Waiting<'a> {
        let watch = self.memory.map(|limit| MemoryWatch::new(child, limit));
        let hang = self.hung.map(|limit| HangWatch::new(child, limit));
        Waiting { socket, patience: self, watch, hang, stopped: None }
    }
}

/// Reads from a child for as long as patience lasts.
pub(super) struct Waiting<'a> {
    socket: &'a UnixStream,
    patience: &'a Patience<'a>,
    watch: Option<MemoryWatch>,
    hang: Option<HangWatch>,
    stopped: Option<BuildFailure>,
}

impl Waiting<'_> {
    /// Why there is no answer, unless it is that the child ended.
    pub fn end(self) -> Result<(), BuildFailure> {
        self.stopped.map_or_else(|| self.patience.check(), Err)
    }
}

impl Read for Waiting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.stopped.is_none() {
            match self.socket.read(buffer) {
                Err(it) if it.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            let excess = self.watch.as_mut().and_then(MemoryWatch::excess);
            self.stopped = excess
                .map(limits::too_large)
                .or_else(|| self.patience.check().err())
                .or_else(|| self.hang.as_mut()?.hang());
        }
        Err(ErrorKind::TimedOut.into())
    }
}
