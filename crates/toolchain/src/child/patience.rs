//! How long to wait for a compiler, and how large to let it grow.

use std::{
    io::{self, ErrorKind, Read},
    os::unix::net::UnixStream,
    time::{Duration, Instant},
};

use archsweep_model::BuildFailure;
use archsweep_process::memory::{self, MemoryWatch};

use crate::{
    BuildLimits,
    failure::{failed, not_run},
    limits,
};

pub(crate) struct Patience<'a> {
    started: Instant,
    time: Duration,
    /// What it means to pass that time.
    overdue: fn(Duration) -> BuildFailure,
    memory: Option<u64>,
    cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Patience<'a> {
    /// For a tool that is given no code of the user's to compile.
    pub fn new(time: Duration, cancelled: &'a dyn Fn() -> bool) -> Self {
        let overdue = |time| not_run(stopped_after(time));
        Self { started: Instant::now(), time, overdue, memory: None, cancelled }
    }

    /// `hung` is a time so far above what the build needs that to pass it is the compiler's fault.
    pub fn for_kernel(
        limits: BuildLimits,
        hung: Option<Duration>,
        cancelled: &'a dyn Fn() -> bool,
    ) -> Self {
        let memory = Some(limits.memory_of_kernel());
        match hung.filter(|&hung| limits.time.is_none_or(|it| hung <= it)) {
            Some(hung) => Self {
                overdue: |it| failed(stopped_after(it)),
                memory,
                ..Self::new(hung, cancelled)
            },
            None => Self {
                overdue: limits::too_slow,
                memory,
                ..Self::new(limits.time_of_kernel(), cancelled)
            },
        }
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
        Waiting { socket, patience: self, watch, stopped: None }
    }
}

fn stopped_after(time: Duration) -> String {
    format!("the compiler was stopped after {} s", time.as_secs())
}

/// Reads from a child for as long as patience lasts.
pub(super) struct Waiting<'a> {
    socket: &'a UnixStream,
    patience: &'a Patience<'a>,
    watch: Option<MemoryWatch>,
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
            self.stopped = excess.map(limits::too_large).or_else(|| self.patience.check().err());
        }
        Err(ErrorKind::TimedOut.into())
    }
}
