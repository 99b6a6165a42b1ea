//! The gaps as reports list them.

use std::collections::HashSet;

use archsweep_model::{Gap, GapKind, Reason, Run};

/// The run's gaps. Judging counts a failure that is accepted as a cell that cannot exist, but a
/// reader must not be told that code which does not build is unsupported.
pub fn told_gaps(run: &Run) -> Vec<Gap> {
    let failed = run.gaps.iter().filter(|it| is(it, Reason::AcceptedFailure));
    let failed = HashSet::<_>::from_iter(failed.flat_map(|it| &it.cases));
    let mut gaps = run.gaps.clone();
    for gap in gaps.iter_mut().filter(|it| is(it, Reason::AllUnsupported)) {
        if gap.cases.iter().any(|it| failed.contains(it)) {
            gap.reason = "no cell gave a result".to_owned();
        }
    }
    gaps
}

/// A stored gap keeps only the words of its reason.
fn is(gap: &Gap, reason: Reason) -> bool {
    gap.reason == reason.describe().1
}

/// Cells that cannot exist fail no run by themselves, but a toolkit or GPU that they leave untested
/// does. So in a case that has such a gap they are told with it, and not again as harmless.
pub(super) fn said_once(run: &Run) -> Vec<Gap> {
    let mut gaps = told_gaps(run);
    let is_uncovered = |it: &Gap| it.blocks && it.kind == GapKind::Uncovered;
    let uncovered = gaps.iter().filter(|it| is_uncovered(it)).flat_map(|it| it.cases.clone());
    let uncovered = HashSet::<_>::from_iter(uncovered);
    for at in 0..gaps.len() {
        if gaps[at].blocks || gaps[at].kind != GapKind::Unsupported {
            continue;
        }
        let moved = gaps[at].cases.extract_if(.., |it| uncovered.contains(it));
        let moved = HashSet::<_>::from_iter(moved);
        let line = match is(&gaps[at], Reason::AcceptedFailure) {
            true => "\nSome cells failed, in a way that is known or waived".to_owned(),
            false => format!("\nSome cells cannot exist: {}", gaps[at].reason),
        };
        let has_one =
            |it: &&mut Gap| is_uncovered(it) && it.cases.iter().any(|it| moved.contains(it));
        if let Some(gap) = gaps.iter_mut().rfind(has_one) {
            gap.reason += &line;
            // A gap does not say how many of its cells each case has.
            gaps[at].cells = 0;
            if gaps[at].cases.is_empty() {
                gaps[at].reason.clear();
            }
        }
    }
    gaps.retain(|it| it.blocks || !it.reason.is_empty());
    gaps
}
