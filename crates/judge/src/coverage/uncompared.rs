//! Finds the cases whose results nothing independent bears out.

use archsweep_model::{Case, Gaps, Outcome, Reason, Status};

use super::{Cell, twins};

/// An inexact reference result can be compared with other reference results only.
pub(super) fn find(case: &Case, cells: &[Cell], gaps: &mut Gaps) {
    let mut add = |reason, count: usize, blocks| gaps.add(reason, &case.name, count as u64, blocks);
    let mut possible = Vec::from_iter(cells.iter().filter(|it| it.status() != Status::Unsupported));
    if possible.is_empty() && !cells.is_empty() {
        add(Reason::AllUnsupported, 0, true);
    }
    // A cell that failed or did not run is already a finding or a gap. But `--min-coverage` may
    // excuse those of a lost device, and a waiver or a baseline a fault, so the others must be
    // enough without them. A fault that left outputs is compared like any result.
    possible.retain(|it| match it.status() {
        Status::NotRun => it.planned.pinned.is_none(),
        Status::Fault => !it.is_accepted || !it.outcome.outputs.is_empty(),
        _ => true,
    });
    let is_told = |it: &&Cell| it.status() != Status::Ok && !it.is_accepted;
    if possible.is_empty() || possible.iter().any(is_told) {
        return;
    }
    let outputs = case.outputs();
    let expected = outputs.iter().filter(|(_, expected)| expected.is_some()).count();
    let mut names = possible.len();
    if names > 1 && twins::are_one_test(case, &possible) {
        possible.truncate(1);
    } else {
        names = 1;
    }
    let count =
        |wanted: &dyn Fn(&Outcome) -> bool| possible.iter().filter(|it| wanted(it.outcome)).count();
    let inexact = count(&|it| it.exact() == Some(false));
    let (firm, reference) = (possible.len() - inexact, count(&|it| it.exact().is_some()));

    // One exact reference result has the inexact ones for company, and one GPU's result has not.
    if firm == 1 && (inexact == 0 || reference == inexact) && expected < outputs.len() {
        let one_cell = Reason::OneCell { beside_inexact: inexact > 0, has_expected: expected > 0 };
        add(if names > 1 { Reason::OneBuild } else { one_cell }, names, true);
    }
    if inexact == 1 && reference == 1 {
        add(if names > 1 { Reason::OneBuild } else { Reason::OneInexact }, names, firm == 0);
    } else if firm == 0 && expected > 0 {
        add(Reason::ExpectedUnchecked, inexact, true);
    }
}
