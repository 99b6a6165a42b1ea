//! NVIDIA's Multi-Process Service, under which a client that is killed during a kernel can hang or
//! corrupt the others. Its guide has the server end the client's work first.

use std::{
    collections::BTreeSet,
    env,
    io::{self, Write},
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::listing;

pub const CONTROL: &str = "nvidia-cuda-mps-control";
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Whether there is the socket by which a process finds the daemon, which may have died since.
pub fn may_run() -> bool {
    let folder = env::var_os("CUDA_MPS_PIPE_DIRECTORY").unwrap_or("/tmp/nvidia-mps".into());
    PathBuf::from(folder).join("control").exists()
}

/// Without its program nobody can ask the daemon, and the socket must be believed.
pub fn runs() -> bool {
    may_run() && !matches!(ask("get_server_list"), Ok(None))
}

/// The ids of each server and client.
pub fn clients() -> io::Result<Vec<[i32; 2]>> {
    let mut all = Vec::new();
    for server in ask("get_server_list")?.into_iter().flatten() {
        let clients = ask(&format!("get_client_list {server}"))?;
        all.extend(clients.into_iter().flatten().map(|it| [server, it]));
    }
    Ok(all)
}

/// Ends the GPU's work for this process and all below it, so that they can be killed.
pub fn release(root: u32) {
    if !may_run() {
        return;
    }
    let (all, mut own) =
        (Vec::from_iter(listing::processes()), BTreeSet::from([root.cast_signed()]));
    while let Some(child) = all.iter().find(|it| own.contains(&it.parent) && !own.contains(&it.id))
    {
        own.insert(child.id);
    }
    for [server, client] in clients().into_iter().flatten().filter(|it| own.contains(&it[1])) {
        // There is nothing else to try, and a kernel that never ends cannot be left to run.
        let _ = ask(&format!("terminate_client {server} {client}"));
    }
}

/// The numbers in the daemon's answer. `None` if it gives none.
fn ask(command: &str) -> io::Result<Option<Vec<i32>>> {
    let mut control = Command::new(CONTROL);
    control.env_remove("LD_PRELOAD").env_remove("LD_DEBUG").stderr(Stdio::null());
    let mut child = control.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().into_iter().for_each(|mut it| drop(writeln!(it, "{command}")));
    let began = Instant::now();
    loop {
        match child.try_wait() {
            Ok(None) if began.elapsed() < TIME_LIMIT => thread::sleep(Duration::from_millis(2)),
            Ok(None) => return child.kill().and(child.wait()).map(|_| None),
            Ok(Some(status)) if !status.success() => return Ok(None),
            // In a keeper, another thread may have taken its status.
            Ok(Some(_)) | Err(_) => break,
        }
    }
    let said = child.stdout.take().map(io::read_to_string).transpose()?;
    Ok(said.map(|it| it.split_whitespace().flat_map(str::parse).collect()))
}
