//! Runs a user's command so that nothing of it is left afterwards.
//!
//! The command's parent is a keeper, `archsweep __keep`, which adopts every orphan, even one that
//! has left its process group. It ends them all when the command ends, when a byte arrives on its
//! socket, or when that closes. In the last case the agent has died, so it removes the folder too.
//! It shares the agent's lock on the folder, so that this is nobody else's by then.

use std::{
    env, fmt, fs,
    io::{
        Read, Write, {self},
    },
    os::{
        fd::{AsFd, OwnedFd},
        unix::{
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    path::{Path, PathBuf},
    process::{Command, ExitCode, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use rustix::process::{
    Pid, Signal, WaitOptions, {self},
};

use crate::{
    folder, listing,
    memory::{Excess, MemoryWatch},
    pauses::Pauses,
};

const POLL: Duration = Duration::from_millis(20);
/// A process that is stuck inside the driver outlives even `SIGKILL`.
const EXIT_LIMIT: Duration = Duration::from_secs(30);

/// Takes what a command prints on one stream, on a thread of its own.
pub trait Listener: Send + 'static {
    /// Gives whether it read to the end. If not, the command is stopped.
    fn listen(&mut self, pipe: fs::File) -> bool;

    /// The last lines, to follow a sentence.
    fn quote(&self) -> String;
}

pub struct Kept<L> {
    pub ending: Ending,
    pub took: Duration,
    pub stdout: L,
    pub stderr: L,
}

/// How long a command may go on, how large it may grow, and how it is slowed.
pub struct Pace<'a> {
    pub limit: Duration,
    /// Resident bytes in any one of its processes.
    pub memory: Option<u64>,
    pub pauses: Option<Pauses>,
    pub cancelled: &'a dyn Fn() -> bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    OutOfMemory(Excess),
    /// It printed more than its listener can keep.
    Flooded,
    Cancelled,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => match status.code() {
                Some(code) => write!(f, "exited with status {code}"),
                None => write!(f, "ended with {status}"),
            },
            Self::TimedOut(limit) => write!(f, "did not end within {limit:?}"),
            Self::OutOfMemory(_) => write!(f, "passed its limit of memory, and was stopped"),
            Self::Flooded => write!(f, "printed more than can be kept, and was stopped"),
            Self::Cancelled => write!(f, "was cancelled"),
        }
    }
}

impl<L: Listener> Kept<L> {
    /// `command` gives the words and the whole environment.
    pub fn run(
        helper: &Path,
        (root, workdir): (&Path, &Path),
        command: &Command,
        [stdout, stderr]: [L; 2],
        Pace { limit, memory, pauses, cancelled }: Pace,
    ) -> io::Result<Self> {
        let (mut socket, keepers_end) = UnixStream::pair()?;
        let mut keeper = Command::new(helper)
            .arg("__keep")
            .arg(root)
            .arg(command.get_program())
            .args(command.get_args())
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .current_dir(workdir)
            .stdin(OwnedFd::from(keepers_end))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let flooded = Arc::new(AtomicBool::new(false));
        let streams = [
            listen(stdout, keeper.stdout.take().map(OwnedFd::from), flooded.clone()),
            listen(stderr, keeper.stderr.take().map(OwnedFd::from), flooded.clone()),
        ];
        let pausing = pauses.map(|it| it.start(Pid::from_child(&keeper)));
        let mut watch = memory.map(|it| MemoryWatch::new(keeper.id(), it));

        let (started, mut status) = (Instant::now(), [0; 4]);
        socket.set_read_timeout(Some(POLL))?;
        let stopped = loop {
            match socket.read_exact(&mut status) {
                Ok(()) => {
                    break Ok(Ending::Exited(ExitStatus::from_raw(i32::from_le_bytes(status))));
                }
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => break Err(error),
                Err(_) if cancelled() => break Ok(Ending::Cancelled),
                Err(_) if flooded.load(Ordering::Relaxed) => break Ok(Ending::Flooded),
                Err(_) if started.elapsed() > limit => break Ok(Ending::TimedOut(limit)),
                Err(_) => {
                    if let Some(excess) = watch.as_mut().and_then(MemoryWatch::excess) {
                        break Ok(Ending::OutOfMemory(excess));
                    }
                }
            }
        };
        let took = started.elapsed();
        drop(pausing);
        let _ = socket.write_all(&[0]);
        socket.set_read_timeout(Some(EXIT_LIMIT))?;
        if socket
            .read_to_end(&mut Vec::new())
            .is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock)
        {
            keeper.kill()?;
        }
        keeper.wait()?;
        let [stdout, stderr] = streams.map(|it| it.recv_timeout(EXIT_LIMIT).ok());
        let (stdout, stderr) =
            stdout.zip(stderr).ok_or_else(|| io::Error::other("it cannot be killed"))?;
        let ending = stopped
            .map_err(|_| io::Error::other(format!("its keeper ended early{}", stderr.quote())))?;
        let is_cut = flooded.load(Ordering::Relaxed) && ending != Ending::Cancelled;
        Ok(Self { ending: if is_cut { Ending::Flooded } else { ending }, took, stdout, stderr })
    }
}

fn listen<L: Listener>(
    mut listener: L,
    pipe: Option<OwnedFd>,
    flooded: Arc<AtomicBool>,
) -> mpsc::Receiver<L> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let is_whole = pipe.is_none_or(|it| listener.listen(it.into()));
        flooded.fetch_or(!is_whole, Ordering::Relaxed);
        drop(sender.send(listener));
    });
    receiver
}

/// The body of `archsweep __keep FOLDER PROGRAM ARGUMENT...`.
pub fn keep_main() -> ExitCode {
    match keep() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

enum Event {
    Exited(i32),
    Stop,
    Orphaned,
}

fn keep() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut words = env::args_os().skip(2);
    let (Ok(_), Some(folder), Some(program)) = (socket.local_addr(), words.next(), words.next())
    else {
        return Err(io::Error::other("__keep is for archsweep's own use"));
    };
    let folder = PathBuf::from(folder);
    let _lock = folder::share(&folder)?;
    // If the agent died before that, the folder may be another's already.
    socket.set_nonblocking(true)?;
    if !socket.read(&mut [0]).is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock) {
        return Ok(());
    }
    socket.set_nonblocking(false)?;
    process::set_child_subreaper(Some(process::getpid()))?;
    let mut command = Command::new(&program);
    let child = command.args(words).stdin(Stdio::null()).process_group(0).spawn();
    let child = child.map_err(|error| io::Error::other(format!("{}: {error}", program.display())));
    let child = Pid::from_child(&child?);

    let (sender, events) = mpsc::channel();
    let (mut listener, on_word) = (socket.try_clone()?, sender.clone());
    thread::spawn(move || {
        let heard = listener.read_exact(&mut [0]);
        on_word.send(if heard.is_ok() { Event::Stop } else { Event::Orphaned })
    });
    thread::spawn(move || {
        while let Ok(Some((ended, status))) = process::wait(WaitOptions::empty()) {
            if ended == child {
                let _ = sender.send(Event::Exited(status.as_raw()));
                break;
            }
        }
    });
    let event = events.recv().map_err(io::Error::other)?;
    if !matches!(event, Event::Exited(_)) {
        crate::mps::release(std::process::id());
        let _ = process::kill_process_group(child, Signal::KILL);
    }
    end_descendants();
    match event {
        Event::Exited(status) => socket.write_all(&status.to_le_bytes())?,
        Event::Stop => {}
        Event::Orphaned => folder::remove(&folder),
    }
    Ok(())
}

/// The children of one that is killed become this process's own, so it goes on until it has none.
fn end_descendants() {
    let own = process::getpid().as_raw_pid();
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => continue,
            Ok(None) => {}
            Err(_) => return,
        }
        let children = listing::processes().filter(|it| it.parent == own);
        for id in children.filter_map(|it| Pid::from_raw(it.id)) {
            let _ = process::kill_process(id, Signal::KILL);
        }
        thread::sleep(Duration::from_millis(2));
    }
}
