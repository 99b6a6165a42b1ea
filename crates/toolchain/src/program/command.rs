//! Runs a program's `build` command, and judges how it ended.

use std::{os::unix::process::ExitStatusExt, time::Duration};

use archsweep_model::{BuildFailure, BuildSpec, Recipe, Status};
use archsweep_process::{Ending, Kept, Lapse, Pace, Script};
use archsweep_text::text;
use rustix::process::Signal;

use super::{Shell, Stage, log::Log};
use crate::{
    BuildEnvironment, InputLog, Toolchain,
    failure::{not_run, ran_short},
    inputs::observer,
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
        // A wrapper's paths may not be this machine's.
        self.attempt(self.environment.is_some_and(|it| it.variables().is_some()))
    }

    fn attempt(&self, is_observed: bool) -> Result<(Stage, String), BuildFailure> {
        let Self { toolchain, spec, recipe, cancelled, .. } = *self;
        let stage = Stage::lay_out(spec, None, self.read).map_err(disk)?;
        let Some(text) = &recipe.command else { return Ok((stage, String::new())) };
        let shell =
            Shell::steered(self.environment.cloned(), spec, &stage, &recipe.env).map_err(disk)?;
        let script = Script::new(text, &stage.scratch()).map_err(disk)?;
        let under = is_observed.then(|| observer::words(&toolchain.helper, stage.root()));
        let command =
            shell.command(&under.unwrap_or_default(), &format!("exec 2>&1; {}", script.text));
        let pace =
            Pace { limit: Duration::from_millis(recipe.timeout_ms), pauses: None, cancelled };
        let logs = <[Log; 2]>::default();
        let kept = Kept::run(
            &toolchain.helper,
            (stage.root(), &stage.tree().join(&spec.sources.workdir)),
            &command,
            logs,
            pace,
        )
        .map_err(|error| not_run(format!("cannot start the build: {error}")))?;
        if is_observed && observer::gave_up(stage.root()) {
            drop(stage);
            return self.attempt(false);
        }
        self.inputs.add(observer::inputs(stage.root()));
        let log = stage.tidy(&text::decode(&[kept.stdout.0, kept.stderr.0].concat()));
        judge(script.ending(kept.ending), &log).map(|()| (stage, tail(&log)))
    }
}

fn judge((ending, lapse): (Ending, Option<Lapse>), log: &str) -> Result<(), BuildFailure> {
    let status = match (ending, &lapse) {
        (_, Some(lapse @ Lapse::Unchecked)) => return Err(not_run(lapse.to_string())),
        (Ending::Exited(status), None) if status.success() => return Ok(()),
        (Ending::Exited(status), _) => status,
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
