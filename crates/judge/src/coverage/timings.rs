//! Finds the programs that print how long they took, and nothing of what they computed.

use archsweep_model::{Case, Gaps, Reason, Status};

use super::Cell;

/// Neither a baseline nor an expected output makes up for that.
pub(super) fn find(case: &Case, cells: &[Cell], gaps: &mut Gaps) {
    let outputs = case.program().map_or(0, |it| it.invocation.outputs.len());
    let ran = cells.iter().filter(|it| it.outcome.status == Status::Ok);
    let runs = ran.filter_map(|it| it.outcome.program());
    let empty = runs.filter(|run| run.timings.iter().filter(|it| it.is_all).count() == outputs);
    let count = empty.count() as u64;
    if outputs > 0 && count > 0 {
        gaps.add(Reason::OnlyTimings, &case.name, count, true);
    }
}
