//! The progress and summary of a run.

use archsweep_model::{Progress, Summary};

use super::{required, word};
use crate::{WireError, messages::RunEvent, v1, v1::run_event::Event};

impl From<Progress> for v1::Progress {
    fn from(progress: Progress) -> Self {
        Self {
            id: progress.id,
            suite: progress.suite,
            started_ms: progress.started_ms,
            builds: progress.builds,
            builds_done: progress.builds_done,
            cells: progress.cells,
            cells_done: progress.cells_done,
            experiments: progress.experiments,
            experiments_done: progress.experiments_done,
            waiting: progress.waiting,
        }
    }
}

impl From<v1::Progress> for Progress {
    fn from(wire: v1::Progress) -> Self {
        Self {
            id: wire.id,
            suite: wire.suite,
            started_ms: wire.started_ms,
            builds: wire.builds,
            builds_done: wire.builds_done,
            cells: wire.cells,
            cells_done: wire.cells_done,
            experiments: wire.experiments,
            experiments_done: wire.experiments_done,
            waiting: wire.waiting,
        }
    }
}

impl From<Summary> for v1::Summary {
    fn from(summary: Summary) -> Self {
        Self {
            id: summary.id,
            suite: summary.suite,
            started_ms: summary.started_ms,
            finished_ms: summary.finished_ms,
            verdict: summary.verdict.to_string(),
            stopped: summary.stopped,
            cells: summary.cells,
            cells_ok: summary.cells_ok,
            findings: summary.findings,
            selection: summary.selection,
        }
    }
}

impl TryFrom<v1::Summary> for Summary {
    type Error = WireError;

    fn try_from(wire: v1::Summary) -> Result<Self, WireError> {
        Ok(Self {
            id: wire.id,
            suite: wire.suite,
            started_ms: wire.started_ms,
            finished_ms: wire.finished_ms,
            verdict: word(&wire.verdict)?,
            stopped: wire.stopped,
            cells: wire.cells,
            cells_ok: wire.cells_ok,
            findings: wire.findings,
            selection: wire.selection,
        })
    }
}

impl From<RunEvent> for v1::RunEvent {
    fn from(event: RunEvent) -> Self {
        let event = match event {
            RunEvent::Progress(progress) => Event::Progress(progress.into()),
            RunEvent::Finished(summary) => Event::Finished(summary.into()),
        };
        Self { event: Some(event) }
    }
}

impl TryFrom<v1::RunEvent> for RunEvent {
    type Error = WireError;

    fn try_from(wire: v1::RunEvent) -> Result<Self, WireError> {
        Ok(match required(wire.event, "RunEvent.event")? {
            Event::Progress(progress) => Self::Progress(progress.into()),
            Event::Finished(summary) => Self::Finished(summary.try_into()?),
        })
    }
}
