//! Runs a program once, in a fresh folder, and judges how it ended.

use std::{
    ffi::OsString,
    fmt,
    fs::{
        File, {self},
    },
    io::{
        Read, {self},
    },
    ops::RangeInclusive,
    path::Path,
    time::{Duration, Instant, UNIX_EPOCH},
};

use archsweep_cuda::nvml;
use archsweep_launcher::Array;
use archsweep_model::{
    Device, Digest, ErrorCheck, Origin, Outcome, ProgramExecution, ProgramRun, RecorderTask,
    Release, Sanitizer, Software, Status, limits::TEXT_BYTES,
};
use archsweep_process::{Ending, Kept, Lapse, Listener, Pace, Pauses, Script};
use archsweep_store::Blobs;
use archsweep_toolchain::{
    Toolchain,
    program::{LibraryTrace, Loaded, SetUp, Shell, Stage},
};

use super::{Equipment, caches, cuda_errors::Logged, outputs, printed::Printed};
use crate::worker::{sanitizer, unless_shared};

const LOG_VARIABLE: &str = "CUDA_LOG_FILE";
pub(super) const DRIVER_LOG: &str = "driver.log";
/// The first driver that writes that log.
const LOGS_SINCE: Release = Release::new(12, 9);

pub(super) struct Job<'a> {
    pub execution: &'a ProgramExecution,
    pub device: &'a Device,
    pub toolchain: &'a Toolchain,
    pub equipment: &'a Equipment,
    pub blobs: &'a Blobs,
    /// For whatever compiles as the program runs.
    pub caches: &'a Path,
    pub set_up: SetUp<'a>,
    pub cancelled: &'a dyn Fn() -> bool,
}

/// One run, whose folder is still there.
pub(super) struct Ran {
    pub stage: Stage,
    pub kept: Kept<Printed>,
    lapse: Option<Lapse>,
    /// Of its GPU, since before it began.
    watch: Option<nvml::Watch>,
    pub loaded: Loaded,
    /// In Unix seconds.
    pub during: RangeInclusive<u64>,
}

#[derive(Clone, Copy)]
pub(super) enum Manner<'a> {
    Plain,
    /// With this empty folder for its caches.
    Cold(&'a Path),
    Paused(Pauses),
    Recorded {
        library: &'a Path,
        socket: &'a Path,
        limit: Duration,
    },
    /// It gives the words of a tool, under which the program may take twice as long.
    Under(&'a dyn Fn(&Stage) -> Vec<OsString>),
}

impl Manner<'_> {
    fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Cold(_) => "cold",
            Self::Paused(_) => "slowed",
            Self::Recorded { .. } => "recorded",
            Self::Under(_) => "sanitized",
        }
    }
}

pub(super) type Stopped = Box<Outcome>;

pub(super) fn stop(status: Status, reason: impl Into<String>) -> Stopped {
    Outcome::without_output(status, reason.into()).into()
}

impl Job<'_> {
    pub fn run(&self) -> (Outcome, Vec<(Digest, Array)>) {
        let (began, mut arrays) = (Instant::now(), Vec::new());
        let invocation = &self.execution.invocation;
        let mut record = ProgramRun {
            libraries: Vec::new(),
            software: None,
            error_check: match invocation.gpu {
                true if self.driver_logs() => ErrorCheck::Driver,
                true => ErrorCheck::NotChecked,
                false => ErrorCheck::NotNeeded,
            },
            layouts: vec![Vec::new(); invocation.outputs.len()],
            timings: Vec::new(),
            repeats_ms: 0,
            recording: None,
        };
        let outcome = match (self.execution.sanitizer, &self.execution.recorder) {
            (Some(tool), _) => self.watched(tool),
            (None, Some(task @ RecorderTask::Snapshot(_))) => {
                let recorded = self.recorded(task, None);
                (record.recording, arrays) = (Some(recorded.recording), recorded.arrays);
                Ok(Outcome::ok(Vec::new()))
            }
            (None, _) => self.repeats(&mut record, &mut arrays),
        };
        let mut outcome = outcome.unwrap_or_else(|stopped| *stopped);

        outcome.device_us = if invocation.gpu { began.elapsed().as_micros() as u64 } else { 0 };
        outcome.ran = archsweep_model::Ran::Program(record.into());
        (outcome, arrays)
    }

    /// A case that sets the variable itself keeps its own log.
    fn driver_logs(&self) -> bool {
        self.device.class.driver_cuda >= LOGS_SINCE
            && !self.execution.invocation.env.contains_key(LOG_VARIABLE)
    }

    pub(super) fn once(&self, manner: Manner) -> Result<Ran, Stopped> {
        let ProgramExecution { build, package, invocation, .. } = self.execution;
        let attempt = || {
            let read = |digest| self.blobs.read(digest).map_err(io::Error::from);
            let mut stage = Stage::lay_out(build, Some(package), &read)?;
            fs::create_dir_all(stage.tree().join(&invocation.workdir))?;
            outputs::clear(invocation, &stage)?;
            let mut shell = self.shell(&stage)?;
            stage.toolkit = shell
                .variable("ARCHSWEEP_CUDA_HOME")
                .filter(|_| build.compiler.is_some())
                .map(Into::into);
            shell.set("CUDA_VISIBLE_DEVICES", if invocation.gpu { &self.device.uuid } else { "" });
            let caches = if let Manner::Cold(empty) = manner { empty } else { self.caches };
            caches::confine(&mut shell, caches);
            stage.caches = Some(caches.to_owned());
            if invocation.gpu && self.driver_logs() {
                shell.set(LOG_VARIABLE, stage.scratch().join(DRIVER_LOG));
            }
            let search = &self.equipment.search;
            let trace = LibraryTrace::start(
                &mut shell,
                &stage,
                Some(package),
                search.driver_folder.as_deref(),
            )?;
            let script = Script::new(&invocation.command, &stage.scratch())?;
            let limit = Duration::from_millis(invocation.timeout_ms);
            let (under, limit, pauses) = match manner {
                Manner::Plain | Manner::Cold(_) => (Vec::new(), limit, None),
                Manner::Paused(pauses) => (Vec::new(), limit + pauses.delay(), Some(pauses)),
                Manner::Recorded { library, socket, limit } => {
                    shell.prepend("LD_PRELOAD", library, " ");
                    shell.set(archsweep_recorder::messages::SOCKET_VARIABLE, socket);
                    (Vec::new(), limit, None)
                }
                Manner::Under(tool) => (tool(&stage), limit * 2, None),
            };
            let listen = |origin| {
                Printed::new(invocation, &origin, Box::new(stage.tidier()))
                    .map_err(io::Error::other)
            };
            let listeners = [listen(Origin::Stdout)?, listen(Origin::Stderr)?];
            let (pace, began) =
                (Pace { limit, memory: None, pauses, cancelled: self.cancelled }, unix_seconds());
            let place = (&stage, &*stage.tree().join(&invocation.workdir));
            let watch = invocation.gpu.then(|| nvml::Watch::begin(&self.device.uuid));
            let kept = shell.run(place, (&under, &script.text), listeners, pace)?;
            tracing::debug!(manner = manner.name(), took = ?kept.took, "a program's run ended");
            let (ending, lapse) = script.ending(kept.ending);
            let (kept, during) = (Kept { ending, ..kept }, began..=unix_seconds());
            io::Result::Ok(Ran { loaded: trace.read(&stage)?, stage, kept, lapse, watch, during })
        };
        self.confirm_data("")?;
        let ran = attempt().map_err(|error| self.cannot_run(error))?;
        self.confirm_data(", perhaps by the program's own doing; what it writes cannot be `data`")?;
        Ok(ran)
    }

    fn shell(&self, stage: &Stage) -> io::Result<Shell> {
        let ProgramExecution { build, invocation, .. } = self.execution;
        Shell::for_run(self.toolchain, (build, &self.set_up), stage, invocation)
    }

    fn cannot_run(&self, error: impl fmt::Display) -> Stopped {
        stop(Status::NotRun, format!("cannot run the program on {}: {error}", self.device.host))
    }

    fn confirm_data(&self, remark: &str) -> Result<(), Stopped> {
        let mut all = self.execution.invocation.data.iter();
        all.try_for_each(|it| self.equipment.confirm(it))
            .map_err(|why| stop(Status::NotRun, format!("on {}, {why}{remark}", self.device.host)))
    }

    /// What a run used of its environment, if it has one.
    pub(super) fn software(&self, ran: &Ran) -> Result<Option<Software>, Stopped> {
        let invocation = &self.execution.invocation;
        let place = (&ran.stage, &*ran.stage.tree().join(&invocation.workdir));
        let ask = |it: Shell| {
            it.software(
                place,
                (&self.execution.package, &invocation.command, &ran.loaded),
                self.cancelled,
            )
        };
        self.shell(&ran.stage).and_then(ask).map_err(|error| self.cannot_run(error))
    }

    /// Whether the run counts, and did what the case asks of it.
    pub(super) fn judge(&self, ran: &Ran, logged: Logged) -> Result<(), Stopped> {
        let has_died = logged.death.is_some();
        let Err(stopped) = self.judge_program(ran, logged.error) else { return Ok(()) };
        let is_doubted = stopped.status.is_failure() || stopped.is_machines_fault();
        let Some(watch) = ran.watch.as_ref().filter(|_| is_doubted) else { return Err(stopped) };
        let (uuid, reason) = (&self.device.uuid, stopped.reason.as_deref().unwrap_or_default());
        // No process of ours is on the GPU by now.
        let holds =
            |tenths| nvml::memory_in_use(uuid).is_some_and(|(used, all)| used > all / 10 * tenths);
        // With no log, only a GPU that is all but full shows that memory ran out.
        let is_crowded = || {
            if logged.lacked_memory {
                holds(1)
            } else {
                !self.driver_logs() && !has_died && holds(9)
            }
        };
        let health = watch.health();
        Err(Box::new(if health.has_failed || stopped.is_machines_fault() {
            Outcome::of_machine(format!("{reason}{}", health.remark))
        } else if is_crowded() {
            Outcome::of_machine(format!("other work holds some of the GPU's memory: {reason}"))
        } else if has_died || stopped.status == Status::Timeout {
            unless_shared(self.device, *stopped)
        } else {
            *stopped
        }))
    }

    fn judge_program(
        &self,
        ran: &Ran,
        cuda_error: Option<(Status, String)>,
    ) -> Result<(), Stopped> {
        let (Ran { kept, lapse, loaded, .. }, invocation) = (ran, &self.execution.invocation);
        let (ending, said) = (kept.ending, kept.stdout.quote() + &kept.stderr.quote());
        let code = match ending {
            Ending::Exited(status) => status.code(),
            Ending::TimedOut(_) => {
                return Err(stop(Status::Timeout, format!("the program {ending}{said}")));
            }
            Ending::Flooded => {
                return Err(match kept.stdout.full().or(kept.stderr.full()) {
                    Some(output) => outputs::too_long(output),
                    None => stop(Status::NotRun, "cannot read what the program printed"),
                });
            }
            Ending::Cancelled => return Err(stop(Status::NotRun, "cancelled")),
            ending @ Ending::OutOfMemory(_) => return Err(self.cannot_run(format!("it {ending}"))),
        };
        if let Some((nvcc, path)) =
            self.execution.build.compiler.as_ref().zip(loaded.foreign.as_ref())
        {
            let release = nvcc.release;
            let reason = format!("the program loaded {path}, which is not toolkit {release}'s");
            return Err(stop(Status::NotRun, reason));
        }
        // A program that finds no GPU may well skip itself.
        if let Some((Status::NotRun, error)) = &cuda_error {
            return Err(Outcome::of_machine(format!("{error}; the program {ending}")).into());
        }
        if code.is_some() && code == invocation.skip_exit.map(i32::from) {
            return Err(stop(
                Status::Unsupported,
                format!("the program {ending}, its `skip_exit`{said}"),
            ));
        }
        if code != Some(invocation.expect_exit.into()) && said.contains("invalid device ordinal") {
            let reason = "the program asks for a second GPU, and a cell has one";
            return Err(stop(Status::NotRun, format!("{reason}{said}")));
        }
        if let Some((status, error)) = cuda_error {
            return Err(stop(status, format!("{error}; the program {ending}")));
        }
        if code == Some(127) && said.contains("error while loading shared libraries") {
            return Err(stop(
                Status::NotRun,
                format!("this machine lacks a library of the program{said}"),
            ));
        }
        match lapse {
            Some(lapse @ Lapse::Unchecked) => return Err(stop(Status::NotRun, lapse.to_string())),
            Some(lapse) => return Err(stop(Status::Fault, format!("{lapse}{said}"))),
            None => {}
        }
        if code != Some(invocation.expect_exit.into()) {
            let wanted = invocation.expect_exit;
            return Err(stop(
                Status::Fault,
                format!("the program {ending}, not status {wanted}{said}"),
            ));
        }
        let find = |pattern| kept.stdout.first_match(pattern).or(kept.stderr.first_match(pattern));
        for pattern in &invocation.must_match {
            if find(pattern).is_none() {
                return Err(stop(
                    Status::Fault,
                    format!("nothing that it printed matches `{pattern}`{said}"),
                ));
            }
        }
        for pattern in &invocation.must_not_match {
            if let Some(found) = find(pattern) {
                return Err(stop(
                    Status::Fault,
                    format!("it printed `{found}`, which `must_not_match` forbids{said}"),
                ));
            }
        }
        if invocation.gpu && !loaded.has_driver {
            let reason = "the program never loaded the CUDA driver; if it is not meant to, set `gpu = false`";
            return Err(stop(Status::NotRun, reason));
        }
        Ok(())
    }

    /// The log of one run under each sanitizer in turn, until `read` can use one.
    fn sanitized<T>(
        &self,
        arguments: &dyn Fn(&Path) -> Vec<OsString>,
        read: &dyn Fn(&Ran, String) -> Result<T, String>,
    ) -> Result<T, Stopped> {
        let mut doubt = "this agent has no compute-sanitizer".to_owned();
        for path in &self.equipment.sanitizers {
            let under = |stage: &Stage| {
                let all = ["--target-processes", "all"].map(OsString::from);
                [&[path.into()], &all[..], &arguments(&stage.scratch())].concat()
            };
            let ran = self.once(Manner::Under(&under))?;
            match read(&ran, read_log(&ran.stage.scratch().join(sanitizer::LOG))) {
                Ok(result) => return Ok(result),
                Err(why) => doubt = format!("{} did not check the program: {why}", path.display()),
            }
        }
        Err(stop(Status::NotRun, doubt))
    }

    /// For a driver that keeps no log. No kernel is instrumented, so this costs about one more run.
    pub(super) fn failed_calls(&self) -> Option<String> {
        let arguments = |scratch: &Path| {
            let log = scratch.join(sanitizer::LOG).to_string_lossy().replace('%', "%%");
            let words =
                ["--log-file", &log, "--show-backtrace", "no", "--launch-skip", "2000000000"];
            // Calls that are only tried must not use up the 100 messages that it prints by itself.
            words.into_iter().chain(["--print-limit", "0"]).map(OsString::from).collect()
        };
        let read = |_: &Ran, log: String| {
            let is_whole = log.contains("ERROR SUMMARY")
                && !log.contains("= Error: ")
                && !log.contains("were not printed");
            if is_whole || Logged::read(&log, &[]).error.is_some() { Ok(log) } else { Err(log) }
        };
        self.sanitized(&arguments, &read).ok()
    }

    /// An experiment, which looks for hazards and has no outputs.
    fn watched(&self, tool: Sanitizer) -> Result<Outcome, Stopped> {
        let read = |ran: &Ran, log: String| match (sanitizer::hazards(&log)?, ran.kept.ending) {
            (hazards, ending) if hazards.is_empty() && !matches!(ending, Ending::Exited(_)) => {
                Err(format!("it {ending}"))
            }
            (hazards, _) => Ok(hazards),
        };
        let hazards = self.sanitized(&|scratch| sanitizer::arguments(tool, scratch), &read)?;
        Ok(Outcome { hazards, ..Outcome::ok(Vec::new()) })
    }
}

fn read_log(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|it| it.take(TEXT_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

fn unix_seconds() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
