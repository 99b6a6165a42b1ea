//! The parent's side: keeps one compiler's children warm, and kills one that is no longer wanted.

use std::{
    fs::File,
    io::{
        Read, Seek, {self},
    },
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    time::Duration,
};

use archsweep_model::{BuildFailure, Status};
use archsweep_process::{Environment, frames};
use parking_lot::Mutex;
use process_wrap::std::{ChildWrapper, CommandWrap, ProcessGroup};
use rustix::process::Signal;

use super::{Answer, Patience, Reply, Request};
use crate::failure::{failed, not_run, ran_short};

/// A child is replaced after this many requests, which bounds what a compiler can leak.
const REQUESTS_PER_CHILD: u32 = 500;
/// How often a request is begun when its child keeps being killed, as by a lack of memory.
const DEATHS: u32 = 3;
const POLL: Duration = Duration::from_millis(25);

/// Grows to as many children as there are callers at once.
pub(crate) struct Pool {
    helper: PathBuf,
    environment: Environment,
    idle: Mutex<Vec<Child>>,
}

impl Pool {
    pub fn new(helper: &Path, environment: Environment) -> Self {
        Self { helper: helper.to_owned(), environment, idle: Mutex::default() }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn call(&self, request: &Request, patience: &Patience) -> Result<Reply, BuildFailure> {
        patience.check()?;
        let mut deaths = 0;
        let (mut child, answer) = loop {
            // Whatever killed one child may have killed the idle ones too.
            let warm = if deaths == 0 { self.idle.lock().pop() } else { None };
            let is_warm = warm.is_some();
            let mut child = warm.map_or_else(|| self.start(), Ok)?;
            let mut waiting = patience.wait_for(&child.socket, child.process.id());
            match frames::write(&child.socket, request)
                .map(|()| frames::read::<Answer>(&mut waiting))
            {
                Ok(Ok(answer)) => break (child, answer),
                // It was killed while idle, which is not this build's doing.
                Err(_) if is_warm => continue,
                _ => waiting.end()?,
            }
            let failure = child.post_mortem();
            deaths += 1;
            if failure.status != Status::NotRun || deaths == DEATHS {
                return Err(failure);
            }
        };
        // nvJitLink prints some of its errors instead of logging them.
        let printed = child.take_output();
        child.requests += 1;
        if child.requests < REQUESTS_PER_CHILD && patience.leaves_room_in(child.process.id()) {
            self.idle.lock().push(child);
        }
        answer.map(|reply| Reply { log: printed + &reply.log, ..reply }).map_err(not_run)
    }

    fn start(&self) -> Result<Child, BuildFailure> {
        let start = || {
            let (socket, childs_end) = UnixStream::pair()?;
            socket.set_read_timeout(Some(POLL))?;
            let output = tempfile::tempfile()?;
            let mut command = Command::new(&self.helper);
            command
                .arg("__compile")
                .env_clear()
                .envs(&self.environment)
                .stdin(OwnedFd::from(childs_end))
                .stdout(output.try_clone()?)
                .stderr(output.try_clone()?);
            let process = CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()?;
            io::Result::Ok(Child { process, socket, output, requests: 0, ended: None })
        };
        start().map_err(|error| not_run(format!("cannot start {}: {error}", self.helper.display())))
    }
}

struct Child {
    process: Box<dyn ChildWrapper>,
    socket: UnixStream,
    output: File,
    requests: u32,
    ended: Option<ExitStatus>,
}

impl Child {
    /// Kills the group before reaping its leader, so that the group's id cannot be another's yet.
    fn end(&mut self) -> Option<ExitStatus> {
        if self.ended.is_none() {
            let _ = self.process.start_kill();
            self.ended = self.process.wait().ok();
        }
        self.ended
    }

    /// What it has printed since this was last called.
    fn take_output(&mut self) -> String {
        let mut output = Vec::new();
        let _ =
            self.output.rewind().and_then(|()| (&self.output).take(4096).read_to_end(&mut output));
        let _ = self.output.set_len(0).and_then(|()| self.output.rewind());
        String::from_utf8_lossy(&output).into_owned()
    }

    fn post_mortem(&mut self) -> BuildFailure {
        let status = self.end();
        let how = status.map(|it| format!(" ({it})")).unwrap_or_default();
        let detail = format!("{how}\n{}", self.take_output());
        let crashes =
            [Signal::SEGV, Signal::ABORT, Signal::ILL, Signal::FPE, Signal::BUS, Signal::TRAP]
                .map(Signal::as_raw);
        if status.and_then(|it| it.signal()).is_some_and(|it| crashes.contains(&it)) {
            // A library that cannot allocate aborts.
            ran_short(&detail).unwrap_or_else(|| failed(format!("the compiler crashed{detail}")))
        } else {
            not_run(format!("the compiler's process ended{detail}"))
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}
