//! Runs a program's `build` command, and judges how it ended.

use std::{os::unix::process::ExitStatusExt, time::Duration};

use archsweep_model::{BuildFailure, BuildSpec, Recipe, Status};
use archsweep_process::{Ending, Lapse, Pace, Script};
use archsweep_text::text;
use rustix::process::Signal;

use super::{SetUp, Shell, Stage, log::Log};
use crate::{
    BuildEnvironment, InputLog, Toolchain,
    failure::{not_run, ran_short},
    inputs::observer,
    library::blame_lack,
    limits,
    workspace::{Reader, disk},
};

const LOG_LINES: usize = 60;

pub(super) struct BuildCommand<'a> {
    pub toolchain: &'a Toolchain,
    pub spec: &'a BuildSpec,
    pub recipe: &'a Recipe,
    pub environment: Option<&'a BuildEnvironment>,
    pub read: Reader<'a>,
    pub cancelled: &'a dyn Fn() -> bool,
    pub inputs: &'a InputLog<'a>,
}

impl BuildCommand<'_> {
    /// The folder as the command left it, and the end of its log.
    pub fn run(&self) -> Result<(Stage, String), BuildFailure> {
        // A wrapper's paths may not be this machine's, and what a set-up reads is not traced.
        let is_set_up = self.spec.environment.as_ref().is_some_and(|it| it.brings_software());
        self.attempt(!is_set_up && self.environment.is_some_and(|it| it.variables().is_some()))
    }

    fn attempt(&self, is_observed: bool) -> Result<(Stage, String), BuildFailure> {
        let Self { toolchain, spec, recipe, cancelled, .. } = *self;
        let stage = Stage::lay_out(spec, None, self.read).map_err(disk)?;
        let Some(text) = &recipe.command else { return Ok((stage, String::new())) };
        let cannot_start = |error| not_run(format!("cannot start the build: {error}"));
        let toolkit = (toolchain, self.environment.cloned());
        let shell = Shell::steered(toolkit, (spec, &SetUp::new(cancelled)), &stage, &recipe.env)
            .map_err(cannot_start)?;
        let script = Script::new(text, &stage.scratch()).map_err(disk)?;
        let under = is_observed.then(|| observer::words(&toolchain.helper, stage.root()));
        let command = (&under.unwrap_or_default()[..], &*format!("exec 2>&1; {}", script.text));
        let own = Duration::from_millis(recipe.timeout_ms);
        let limit = toolchain.limits.time.map_or(own, |it| it.min(own));
        let memory = Some(toolchain.limits.memory_of_program());
        let pace = Pace { limit, memory, pauses: None, cancelled };
        let place = (&stage, &*stage.tree().join(&spec.sources.workdir));
        let kept = shell.run(place, command, <[Log; 2]>::default(), pace).map_err(cannot_start)?;
        if is_observed && observer::gave_up(stage.root()) {
            drop(stage);
            return self.attempt(false);
        }
        self.inputs.add(observer::inputs(stage.root()));
        let log = stage.tidy(&text::decode(&[kept.stdout.0, kept.stderr.0].concat()));
        let judged = judge(script.ending(kept.ending), &log, own);
        let blamed = judged.map_err(|it| match toolchain.compiler_for(spec) {
            Some(nvcc) => blame_lack(it, &log, nvcc),
            None => for_want_of_nvcc(&shell, it),
        });
        blamed.map(|()| (stage, tail(&log)))
    }
}

/// An environment with no compiler is no fault of the program's.
fn for_want_of_nvcc(shell: &Shell, failure: BuildFailure) -> BuildFailure {
    let is_missing = |line: &str| {
        ["nvcc: not found", "nvcc: No such file", "nvcc: command not found"]
            .iter()
            .any(|it| line.contains(it))
            || line.contains("Failed to find nvcc")
            || line.contains("No CMAKE_CUDA_COMPILER")
    };
    match &shell.environment {
        Some(it) if failure.message.lines().any(is_missing) => not_run(format!(
            "the environment {} has no nvcc to build with; load one in it, or name `toolkits`",
            it.definition.name
        )),
        _ => failure,
    }
}

/// `timeout` is the program's own.
fn judge(
    (ending, lapse): (Ending, Option<Lapse>),
    log: &str,
    timeout: Duration,
) -> Result<(), BuildFailure> {
    let status = match (ending, &lapse) {
        (_, Some(lapse @ Lapse::Unchecked)) => return Err(not_run(lapse.to_string())),
        (Ending::Exited(status), None) if status.success() => return Ok(()),
        (Ending::Exited(status), _) => status,
        (Ending::OutOfMemory(excess), _) => return Err(limits::too_large(excess)),
        (Ending::TimedOut(limit), _) if limit < timeout => return Err(limits::too_slow(limit)),
        (Ending::TimedOut(_), _) => {
            return Err(not_run(format!("the build {ending}; raise its `build_timeout`")));
        }
        (Ending::Cancelled | Ending::Flooded, _) => {
            return Err(not_run(format!("the build {ending}")));
        }
    };
    let how = lapse.map_or_else(|| ending.to_string(), |it| format!("failed: {it}"));
    let is_killed =
        status.signal().or(status.code().map(|it| it - 128)) == Some(Signal::KILL.as_raw());
    Err(ran_short(log).unwrap_or_else(|| match is_killed {
        true => not_run(format!("the build was killed, as for want of memory; it {how}")),
        false => {
            BuildFailure::new(Status::BuildFailed, format!("{}\nthe build {how}", tail(log)).trim())
        }
    }))
}

/// The end of a log, from its first error if that is not too far back.
fn tail(log: &str) -> String {
    let lines = Vec::from_iter(log.lines().map(|it| &it[..it.floor_char_boundary(1000)]));
    let last = lines.len().saturating_sub(LOG_LINES);
    let error =
        lines[..last].iter().position(|it| it.contains("error:") || it.contains("Error at"));
    let early = error.map(|at| [&lines[at..last.min(at + LOG_LINES / 4)], &["..."]].concat());
    [&early.unwrap_or_default()[..], &lines[last..]].concat().join("\n")
}
