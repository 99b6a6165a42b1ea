//! The progress and summary of a run.

use archsweep_model::{Counts, Progress, Summary};

use super::wire;
use crate::{
    messages::RunEvent,
    v1::{
        run_event::Event,
        {self},
    },
};

wire! {
    Progress = v1::Progress {
        id, suite, started_ms, builds, builds_done, cells, cells_done, experiments, experiments_done,
        waiting
    }
}

wire! {
    Summary = v1::Summary {
        id, suite, started_ms, finished_ms, verdict, stopped, cells, cells_ok, findings, selection,
        counts
    }
}

wire! { Counts = v1::Counts { new, known, waived, gaps, lost } }

wire! { RunEvent = v1::RunEvent { event } as (event) }

wire! {
    RunEvent = Event:
    [it] (Self::Progress(it)) = (Event::Progress(it))
    [it] (Self::Finished(it)) = (Event::Finished(it))
}
