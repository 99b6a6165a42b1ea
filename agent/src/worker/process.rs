//! One worker process, as the agent sees it.

use std::{
    env,
    ffi::OsString,
    fmt, io,
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use archsweep_formats::As;
use archsweep_launcher::Array;
use archsweep_model::{Execution, Sanitizer};
use archsweep_process::{frames, mps, temporary::TemporaryFolder};
use archsweep_store::Blobs;
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
    process::{ChildStderr, Command},
    task::JoinHandle,
    time::timeout,
};

use super::{
    protocol::{
        Carried, Reply, {self},
    },
    sanitizer,
};

/// A process that is stuck inside the driver outlives even `SIGKILL`.
const EXIT_LIMIT: Duration = Duration::from_secs(30);
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
const READ_BYTES: usize = 256 << 10;
const STDERR_TAIL_BYTES: usize = 4 << 10;

/// How to start a worker, and how long it may take over all that is not a kernel.
#[derive(Debug, Clone)]
pub struct Program {
    path: PathBuf,
    args: Vec<OsString>,
    /// For starting the driver, and again for opening the device.
    pub start_limit: Duration,
    /// For loading one image, or moving one chunk of data.
    pub step_limit: Duration,
    /// Each compute-sanitizer that a worker may be run under, in order of preference.
    pub sanitizers: Vec<PathBuf>,
    /// Searched first for the driver's libraries.
    pub driver_folder: Option<PathBuf>,
    /// Set once a worker has not survived its self-test.
    pub(super) checks_on_host: bool,
}

impl Program {
    pub fn new(path: &Path, args: &[&str]) -> Self {
        Self {
            path: path.to_owned(),
            args: args.iter().map(OsString::from).collect(),
            start_limit: Duration::from_secs(120),
            step_limit: Duration::from_secs(600),
            sanitizers: Vec::new(),
            driver_folder: None,
            checks_on_host: false,
        }
    }
}

/// A compute-sanitizer and one of its tools.
pub(super) type Under<'a> = Option<(&'a Path, Sanitizer)>;

pub(super) struct Worker {
    /// With one, the worker serves a single cell.
    pub tool: Option<Sanitizer>,
    child: Box<dyn ChildWrapper>,
    socket: UnixStream,
    unsent: Vec<u8>,
    received: Vec<u8>,
    /// How much of `received` has been decoded.
    decoded: usize,
    stderr: Option<JoinHandle<String>>,
    scratch: TemporaryFolder,
}

/// How a worker ended.
pub(super) struct Ending {
    status: Option<ExitStatus>,
    /// The last of its standard error.
    pub stderr: String,
}

impl Worker {
    pub fn spawn(
        program: &Program,
        blobs: &Blobs,
        uuid: Option<&str>,
        under: Under,
    ) -> Result<Self, String> {
        let path = under.map_or(&*program.path, |(sanitizer, _)| sanitizer);
        Self::try_spawn(program, blobs, uuid, under)
            .map_err(|error| format!("cannot start {}: {error}", path.display()))
    }

    fn try_spawn(
        program: &Program,
        blobs: &Blobs,
        uuid: Option<&str>,
        under: Under,
    ) -> io::Result<Self> {
        let scratch = TemporaryFolder::within(blobs.scratch())?;
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let socket = UnixStream::from_std(ours)?;
        let mut command = Command::new(&program.path);
        command.env_remove(protocol::SANITIZED_VARIABLE);
        if let Some((path, tool)) = under {
            command = Command::new(path);
            command.args(sanitizer::arguments(tool, scratch.path())).arg(&program.path);
            command.env(protocol::SANITIZED_VARIABLE, "1");
        }
        if let Some(folder) = &program.driver_folder {
            // The driver loads its compilers by name, and must get those of its own version.
            let others = env::var_os(LIBRARY_PATH).unwrap_or_default();
            let others = env::split_paths(&others).filter(|it| it.is_absolute());
            let folders = env::join_paths([folder.clone()].into_iter().chain(others));
            command.env(LIBRARY_PATH, folders.map_err(io::Error::other)?);
        }
        command
            .args(&program.args)
            .env(protocol::BLOBS_VARIABLE, blobs.path())
            .env(protocol::SCRATCH_VARIABLE, scratch.path())
            .env_remove(protocol::DEVICE_VARIABLE)
            .envs(uuid.map(|uuid| (protocol::DEVICE_VARIABLE, uuid)))
            // Else the driver would start all the host's GPUs, and fail if one does.
            .envs(uuid.map(|uuid| ("CUDA_VISIBLE_DEVICES", uuid)))
            .envs(program.checks_on_host.then_some((archsweep_cuda::CHECKS_VARIABLE, "0")))
            .env("CUDA_CACHE_DISABLE", "1")
            // These would run other code than the cell names.
            .env_remove("CUDA_FORCE_PTX_JIT")
            .env_remove("CUDA_FORCE_JIT")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        // Ctrl-C is for the agent alone, which would take a worker's death for a crash.
        let mut child = CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()?;
        let stderr = child.stderr().take().map(|pipe| tokio::spawn(tail(pipe)));
        let (unsent, received) = (Vec::new(), Vec::new());
        let tool = under.map(|(_, tool)| tool);
        Ok(Self { tool, child, socket, unsent, received, decoded: 0, stderr, scratch })
    }

    /// Queues a cell. It is written while [`Self::reply`] waits.
    pub fn send(&mut self, execution: &Execution) -> io::Result<()> {
        frames::write(&mut self.unsent, &As(execution))
    }

    /// The next reply, or `None` when no more can come. Loses nothing if dropped half way.
    pub async fn reply(&mut self) -> Option<Reply> {
        loop {
            if let Some((reply, bytes)) = frames::decode(&self.received[self.decoded..]).ok()? {
                self.decoded += bytes;
                return Some(reply);
            }
            self.received.drain(..std::mem::take(&mut self.decoded));
            self.received.reserve(READ_BYTES);
            let (mut reader, mut writer) = self.socket.split();
            tokio::select! {
                biased;
                written = writer.write(&self.unsent), if !self.unsent.is_empty() => {
                    // What a dead worker said last must still be read.
                    self.unsent.drain(..written.unwrap_or(self.unsent.len()));
                }
                read = reader.read_buf(&mut self.received) => {
                    read.ok().filter(|&bytes| bytes > 0)?;
                }
            }
        }
    }

    /// Makes an array outlive the worker's scratch folder.
    pub fn adopt(&self, array: Carried, blobs: &Blobs) -> io::Result<Array> {
        match array {
            Carried::Bytes(bytes) => Ok(Array::Memory(bytes)),
            Carried::File(name) => {
                let path = NamedTempFile::new_in(blobs.scratch())?.into_temp_path();
                std::fs::rename(self.scratch.path().join(name), &path)?;
                Ok(Array::File(path))
            }
        }
    }

    /// Waits for a sanitizer whose worker has answered. It holds the socket open until it ends.
    pub async fn await_sanitizer(&mut self) {
        let _ = timeout(EXIT_LIMIT, self.reply()).await;
    }

    /// All that its sanitizer has written so far.
    pub fn sanitizer_log(&self) -> String {
        let log = std::fs::read(self.scratch.path().join(sanitizer::LOG)).unwrap_or_default();
        String::from_utf8_lossy(&log).into_owned()
    }

    /// Kills the process and waits for it, since only then is the device free.
    pub async fn stop(&mut self) -> Ending {
        // The id is known only until the child is reaped, so it cannot be another process's.
        if let Some(id) = self.child.id() {
            if mps::may_run() {
                let _ = tokio::task::spawn_blocking(move || mps::release(id)).await;
            }
            let _ = self.child.start_kill();
        }
        let status = timeout(EXIT_LIMIT, self.child.wait()).await.ok().and_then(Result::ok);
        let mut stderr = None;
        if let Some(task) = self.stderr.take() {
            stderr = timeout(Duration::from_secs(1), task).await.ok().and_then(Result::ok);
        }
        Ending { status, stderr: stderr.unwrap_or_default() }
    }
}

async fn tail(mut pipe: ChildStderr) -> String {
    let mut tail = Vec::with_capacity(2 * STDERR_TAIL_BYTES);
    while pipe.read_buf(&mut tail).await.is_ok_and(|bytes| bytes > 0) {
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    String::from_utf8_lossy(&tail).into_owned()
}

impl Ending {
    /// Whether the process died of what it ran, rather than by someone's hand.
    pub fn crashed(&self) -> bool {
        let signal = self.status.and_then(|status| status.signal());
        signal.is_some_and(|signal| {
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT]
                .contains(&signal)
        })
    }

    /// The driver's line about a failed `assert`, less the thread, which differs from run to run.
    pub fn assertion(&self) -> Option<String> {
        self.stderr.lines().rev().find_map(|line| {
            let (place, rest) = line.split_once(" block: [")?;
            Some(format!("{place} {}", &rest[rest.find("Assertion")?..]))
        })
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "ended with {status}")?,
            None => write!(f, "is stuck and cannot be killed")?,
        }
        match self.stderr.trim() {
            "" => Ok(()),
            text => write!(f, ": {text}"),
        }
    }
}
