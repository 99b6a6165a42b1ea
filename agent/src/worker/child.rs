//! The loop of a worker process.

use std::{
    cell::Cell,
    env,
    io::{
        BufReader, Write, {self},
    },
    os::{fd::AsFd, unix::net::UnixStream},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use archsweep_formats::As;
use archsweep_launcher::{Array, Context, Executed, Executor, Phase};
use archsweep_model::{Device, Execution};
use archsweep_process::{frames, mps};
use archsweep_store::Blobs;
use rustix::process::{Signal, getpid, kill_process};

use super::protocol::{
    Carried, Reply, {self},
};

/// How long a phase may go on or come again without the agent hearing so. Each message wakes the
/// agent, whose timeouts have more slack than this.
const QUIET: Duration = Duration::from_millis(10);
/// A longer answer may have to wait for the agent, which must not count against the kernel.
const PROMPT_BYTES: usize = 64 << 10;

/// Serves the agent that started this process, until the agent ends it or is gone.
pub fn serve<E: Executor>() -> ExitCode {
    let folder = |variable| env::var_os(variable).map(PathBuf::from);
    let (Some(blobs), Some(scratch)) =
        (folder(protocol::BLOBS_VARIABLE), folder(protocol::SCRATCH_VARIABLE))
    else {
        eprintln!("only an agent can start a worker");
        return ExitCode::from(2);
    };
    match work::<E>(&blobs, &scratch) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn work<E: Executor>(blobs: &Path, scratch: &Path) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let executions = listen(socket.try_clone()?, scratch.to_owned())?;
    let send = |reply: &Reply| frames::write(&socket, reply);

    let wanted = env::var(protocol::DEVICE_VARIABLE).ok();
    if wanted.is_none() {
        let candidates = E::candidates();
        if !matches!(candidates[..], [] | [Ok(_)]) {
            return send(&Reply::Candidates(candidates));
        }
    }
    let (mut executor, blobs) = match open::<E>(wanted, blobs, send) {
        Ok(opened) => opened,
        Err(reason) => return send(&Reply::Unusable(reason)),
    };
    send(&Reply::Ready)?;

    // A failed send means that the agent is gone, and then the listener ends the process.
    let told = Cell::new(None::<(Phase, Instant)>);
    let enter = |phase| {
        if told.get().is_none_or(|(last, when)| last != phase || when.elapsed() > QUIET) {
            told.set(Some((phase, Instant::now())));
            drop(send(&Reply::Entered(phase)));
        }
    };
    let context = Context { blobs: &blobs, scratch, enter: &enter };
    let is_sanitized = env::var_os(protocol::SANITIZED_VARIABLE).is_some();
    let mut next = None;
    while let Some(execution) = next.take().or_else(|| executions.recv().ok()) {
        enter(Phase::Loading);
        let executed = executor.execute(&execution, &context);
        let Executed { outcome, arrays, spent } =
            if execution.mode.only_digests { executed.into_digests() } else { executed };
        let arrays = arrays.into_iter().map(|(digest, array)| Ok((digest, carry(array)?)));
        let (arrays, mut answer) = (arrays.collect::<io::Result<_>>()?, Vec::new());
        frames::write(&mut answer, &Reply::Done { outcome, arrays, spent })?;
        if answer.len() > PROMPT_BYTES {
            enter(Phase::Moving);
        }
        // One write also says that the next cell has begun.
        next = executions.try_recv().ok().filter(|_| !spent && !is_sanitized);
        told.set(next.as_ref().map(|_| (Phase::Loading, Instant::now())));
        if next.is_some() {
            frames::write(&mut answer, &Reply::Entered(Phase::Loading))?;
        }
        (&socket).write_all(&answer)?;
        if is_sanitized {
            break;
        }
        if spent {
            // The agent kills this process, and gives its other cells to the next one.
            executions.iter().for_each(drop);
        }
    }
    Ok(())
}

fn open<E: Executor>(
    wanted: Option<String>,
    blobs: &Path,
    send: impl Fn(&Reply) -> io::Result<()>,
) -> Result<(E, Blobs), String> {
    const UUID_BYTES: usize = 40;
    let devices = E::devices()?;
    // A number or a short form means whichever device the driver shows for it.
    let is_alias =
        |name: &String| devices.len() == 1 && name.len() != UUID_BYTES && !name.starts_with("GPU-");
    let is_meant =
        |it: &Device| wanted.as_ref().is_none_or(|name| *name == it.uuid || is_alias(name));
    let index = devices.iter().position(is_meant).ok_or("the device is not visible")?;
    let own = devices[index].clone();
    let found = if wanted.is_some() { vec![own.clone()] } else { devices };
    send(&Reply::Found(found)).map_err(|error| error.to_string())?;
    let blobs = Blobs::open(blobs).map_err(|error| error.to_string())?;
    Ok((E::open(index, &own)?, blobs))
}

/// Reads on a thread of its own, so that the agent's death is seen even while a kernel spins.
fn listen(socket: UnixStream, scratch: PathBuf) -> io::Result<mpsc::Receiver<Execution>> {
    let (sender, executions) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut socket = BufReader::new(socket);
        while let Ok(As(execution)) = frames::read(&mut socket) {
            let _ = sender.send(execution);
        }
        let _ = std::fs::remove_dir_all(scratch);
        mps::release(std::process::id());
        // Not `exit`: the driver's exit handlers would wait for the kernel.
        let _ = kill_process(getpid(), Signal::KILL);
    })?;
    Ok(executions)
}

fn carry(array: Array) -> io::Result<Carried> {
    Ok(match array {
        Array::Memory(bytes) => Carried::Bytes(bytes),
        Array::File(path) => Carried::File(path.keep()?.file_name().unwrap_or_default().into()),
    })
}
