//! The child's side: answers requests until the parent goes.

use std::{
    env, io,
    os::{
        fd::AsFd,
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    path::Path,
    process::{
        Command, ExitCode, Stdio, {self},
    },
    sync::mpsc,
    thread,
};

use archsweep_process::frames;
use rustix::process::{Signal, getpid, kill_process_group};

use super::{Answer, Job, Reply, Request, nvjitlink, nvrtc, shared_library::Libraries};

/// Compilers recurse deeply on templates and on long expressions.
const STACK_BYTES: usize = 256 << 20;

/// The body of `archsweep __compile`.
pub fn compile_child_main() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("__compile is for archsweep's own use: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // Fails unless it really is a socket.
    socket.local_addr()?;
    let replies = socket.try_clone()?;
    let (queue, requests) = mpsc::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let mut libraries = Libraries::default();
        for request in requests {
            if frames::write(&replies, &answer(request, &mut libraries)).is_err() {
                break;
            }
        }
        let _ = replies.shutdown(std::net::Shutdown::Both);
    })?;
    // This thread only listens, so it sees the parent go even in the middle of a compilation.
    while frames::read(&socket).is_ok_and(|request: Request| queue.send(request).is_ok()) {}
    let _ = kill_process_group(getpid(), Signal::KILL);
    process::exit(0)
}

fn answer(Request { folder, job }: Request, libraries: &mut Libraries) -> Answer {
    env::set_current_dir(&folder)
        .map_err(|error| format!("cannot enter the build's folder: {error}"))?;
    match job {
        Job::Run { program, arguments, temp } => run(&program, &arguments, &temp),
        Job::ListTargets { library } => nvrtc::targets(libraries.open(library)?),
        Job::Compile { library, unit, options, names, wanted } => {
            nvrtc::compile(libraries.open(library)?, &unit, &options, &names, wanted)
        }
        Job::Link { library, release, options, inputs, given, wanted } => {
            nvjitlink::link(libraries.open(library)?, release, &options, &inputs, given, wanted)
        }
    }
}

fn run(program: &Path, arguments: &[String], temp: &Path) -> Answer {
    let output = Command::new(program)
        .args(arguments)
        .env("TMPDIR", temp)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("cannot run {}: {error}", program.display()))?;
    let mut log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    // nvcc reports a part that was killed, by a shortage of memory for one, as a shell does.
    let killed = [Signal::KILL, Signal::TERM, Signal::XCPU, Signal::XFSZ].map(Signal::as_raw);
    let signal = output.status.signal().or(output.status.code().map(|code| code - 128));
    if signal.is_some_and(|it| killed.contains(&it)) {
        return Err(format!("the compiler was killed ({})\n{log}", output.status));
    }
    if !output.status.success() && log.trim().is_empty() {
        log = format!("the compiler said nothing and ended with {}", output.status);
    }
    Ok(Reply { succeeded: output.status.success(), log, ..Reply::default() })
}
