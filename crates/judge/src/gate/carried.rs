//! What one of several runs found, and their cells together do not show: it may have had another
//! baseline or tolerance, or experiments.

use std::collections::{HashMap, HashSet};

use archsweep_model::{Axis, Cause, Finding, GapKind, Gaps, Reason, Request, Run};

/// Adds those of the runs' own findings that `whole` lacks, as their runs judged them.
pub(crate) fn add_findings(whole: &mut Vec<Finding>, own: Vec<Finding>) {
    let mut by_case = HashMap::<_, Vec<_>>::new();
    whole.iter().for_each(|it| by_case.entry(&it.case).or_default().push(it));
    let is_lost =
        |own: &Finding| !by_case.get(&own.case).into_iter().flatten().any(|it| shows(it, own));
    let lost = Vec::from_iter(own.into_iter().filter(is_lost));
    whole.extend(lost);
}

fn shows(whole: &Finding, own: &Finding) -> bool {
    let kind = |it: &Finding| (it.symptom, it.axes.contains(&Axis::Baseline));
    let has_its_cells = || {
        let cells = HashSet::<_>::from_iter(whole.parties().map(|it| it.0));
        own.parties().all(|it| cells.contains(&it.0))
    };
    kind(whole) == kind(own)
        && whole.own_kernel() == own.own_kernel()
        && (own.cause == Cause::Unknown || own.cause == whole.cause)
        && own.outputs.iter().all(|it| whole.outputs.contains(it))
        && has_its_cells()
}

/// Adds what a run lacked of its own baseline, where the whole is held against another.
pub(super) fn add_gaps(run: &Run, whole: &Request, gaps: &mut Gaps) {
    let is_other = |case: &&String| {
        let [own, whole] = [&run.results.suite.request, whole]
            .map(|request| request.baseline.as_ref().and_then(|it| it.cases.get(*case)));
        own != whole
    };
    for gap in run.gaps.iter().filter(|it| matches!(it.kind, GapKind::Lost | GapKind::Stale)) {
        for case in gap.cases.iter().filter(is_other) {
            let (run, said) = (run.summary.id.clone(), gap.reason.clone());
            gaps.add(Reason::InRun { run, kind: gap.kind, said }, case, 0, gap.blocks);
        }
    }
}

/// The newest run's request. For a case that `--case` kept from it, that of the newest run with the case.
pub(super) fn request(newest_first: &[Run]) -> Request {
    let Some((newest, older)) = newest_first.split_first() else { return Request::default() };
    let mut request = newest.results.suite.request.clone();
    // No one command asked for the whole.
    request.command.clear();
    let mut taken = HashSet::new();
    for suite in older.iter().map(|it| &it.results.suite) {
        let names = suite.cases.iter().map(|it| &it.name);
        let own = HashSet::<_>::from_iter(
            names.filter(|&it| newest.results.suite.leaves_out(it) && taken.insert(it)),
        );
        request
            .waivers
            .extend(suite.request.waivers.iter().filter(|it| own.contains(&it.case)).cloned());
        if let Some((ours, theirs)) = request.baseline.as_mut().zip(suite.request.baseline.as_ref())
        {
            let cases = theirs.cases.iter().filter(|it| own.contains(it.0));
            std::sync::Arc::make_mut(ours)
                .cases
                .extend(cases.map(|it| (it.0.clone(), it.1.clone())));
        }
    }
    request
}
