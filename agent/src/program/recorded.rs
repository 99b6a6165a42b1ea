//! Runs a program with the recorder in it, and listens to each of its processes.

use std::{fs, io, os::unix::net::UnixListener, thread, time::Duration};

use archsweep_launcher::Array;
use archsweep_model::{Digest, RecorderTask, Recording};
use archsweep_process::Ending;

use super::{
    gpu_work::GpuWork,
    recording::Session,
    run::{Job, Manner, Ran, Stopped},
};

/// Recording makes launches wait for each other, which can stop a program for good. So a recorded
/// run may take so many times as long as a plain one, and a while longer.
const SLOWDOWN: u32 = 20;
const START: Duration = Duration::from_secs(60);
/// For each GiB of snapshots.
const COPYING: Duration = Duration::from_secs(30);

/// A run, or why there was none, with what was recorded and the bytes of that.
pub(super) struct Recorded {
    pub ran: Result<Ran, Stopped>,
    pub recording: Recording,
    pub arrays: Vec<(Digest, Array)>,
    /// If the trace covers it.
    pub work: Option<GpuWork>,
}

/// How the program ran without the recorder.
#[derive(Clone, Copy)]
pub(super) struct Plain {
    pub took: Duration,
    pub ending: Ending,
    /// The error of a kernel that took the context with it.
    pub death: Option<u32>,
}

impl Job<'_> {
    pub(super) fn recorded(&self, task: &RecorderTask, plain: Option<Plain>) -> Recorded {
        let invocation = &self.execution.invocation;
        let checks = invocation.kernels.clone().unwrap_or_default();
        let usual = Duration::from_millis(invocation.timeout_ms);
        let limit = match (task, plain) {
            (RecorderTask::Snapshot(_), _) => {
                usual * 2 + COPYING.saturating_mul(1 + (checks.budget >> 30).min(1000) as u32)
            }
            (_, Some(plain)) => plain.took * SLOWDOWN + START,
            (_, None) => usual * 2,
        };
        let death = plain.and_then(|it| it.death);
        let orders = (task, death.is_some());
        let session = Session::new(self.execution, self.device, self.blobs, &checks, orders);
        let ran = self.listening(&session, limit).unwrap_or_else(|error| {
            Err(super::run::stop(
                archsweep_model::Status::NotRun,
                format!("cannot start the recorder: {error}"),
            ))
        });
        let work = session.work();
        let (mut recording, arrays) = session.finish();
        // Another error is another fault, which recording may have brought about.
        recording.fatal.take_if(|it| Some(it.error) != death);
        let is_usual = |ending: Ending| {
            matches!(ending, Ending::Exited(it) if it.code() == Some(invocation.expect_exit.into()))
                || plain.is_some_and(|it| it.ending == ending)
        };
        recording.unseen.extend(match &ran {
            Ok(ran) if is_usual(ran.kept.ending) => None,
            Ok(ran) => Some(format!("with the recorder in it, the program {}", ran.kept.ending)),
            Err(stopped) => stopped.reason.as_deref().map(str::to_owned),
        });
        let work =
            work.filter(|_| recording.unseen.is_empty() && recording.printf().next().is_none());
        Recorded { ran, recording, arrays, work }
    }

    fn listening(&self, session: &Session, limit: Duration) -> io::Result<Result<Ran, Stopped>> {
        let folder = archsweep_toolchain::temporary_folder()?;
        let [library, socket] = ["recorder.so", "socket"].map(|it| folder.path().join(it));
        fs::write(&library, archsweep_recorder::LIBRARY)?;
        let listener = UnixListener::bind(&socket)?;
        thread::scope(|scope| {
            scope.spawn(|| {
                for process in listener.incoming().map_while(Result::ok) {
                    scope.spawn(|| session.serve(process));
                }
            });
            // No process of the program outlives this, so each connection has ended by then.
            let ran = self.once(Manner::Recorded { library: &library, socket: &socket, limit });
            rustix::net::shutdown(&listener, rustix::net::Shutdown::Both)?;
            Ok(ran)
        })
    }
}
