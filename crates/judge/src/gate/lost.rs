//! Findings of cells that ran before an upgrade, and are unsupported after it.

use std::collections::BTreeMap;

use archsweep_compare::regroup;
use archsweep_model::{Arrays, Axis, Case, Cause, Explanation, Finding, Results, Status, Symptom};

use super::survey::{Cell, Surveyed, distinct};

/// What made a cell unsupported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    /// The toolkit or the driver.
    Software,
    SkipExit,
    Either,
}

/// One for each way in which cells were lost.
pub(super) fn findings(
    source: (&Results, &dyn Arrays),
    case: &Surveyed,
    lost: &[&Cell],
    axis: Axis,
) -> Vec<Finding> {
    let mut by_loss = BTreeMap::<_, Vec<&Cell>>::new();
    for &cell in lost {
        by_loss.entry(Loss::of(source.0, case.case, cell)).or_default().push(cell);
    }
    let finding = |(loss, lost): (Loss, Vec<&Cell>)| {
        let ran = case.cells.iter().filter(|it| it.entry.status == Status::Ok).map(|it| it.id);
        let groups = vec![(lost.iter().map(|it| it.id).collect(), 0)];
        let mut finding =
            regroup::finding(source, case.case, Symptom::Fails, groups, ran.collect(), &[]);
        finding.groups[0].status = Some(Status::Unsupported);
        finding.groups[0].messages =
            distinct(lost.iter().filter_map(|it| it.outcome.reason.clone()));
        (finding.axes, finding.confounded) = (vec![axis], Vec::new());
        finding.cause = Cause::Unsupported;
        let devices = distinct(lost.iter().map(|it| it.entry.at.device_name()));
        finding.explanation = Some(loss.explain(&devices.join(", ")));
        finding
    };
    by_loss.into_iter().map(finding).collect()
}

impl Loss {
    /// A program that was started is unsupported by its `skip_exit`, or for PTX that is newer than
    /// the driver.
    fn of(results: &Results, case: &Case, cell: &Cell) -> Self {
        let started = case.program().filter(|_| cell.outcome.program().is_some());
        let Some(program) = started.filter(|it| it.invocation.skip_exit.is_some()) else {
            return Self::Software;
        };
        let planned = &results.plan.cells[cell.id as usize];
        let driver = results.plan.classes[planned.class as usize].driver_cuda;
        let fits_driver = planned.toolkit.is_some_and(|it| it.without_label() <= driver);
        if fits_driver || !program.invocation.gpu { Self::SkipExit } else { Self::Either }
    }

    fn explain(self, devices: &str) -> Explanation {
        const KEEP: &str = "Keep the old toolkit for these devices, or update their driver.";
        const ASK: &str = "Find out why the program skips these devices.";
        const READ: &str = "Read the cells' reason, which says which.";
        let (now, next) = match self {
            Self::Software => (" the upgrade, and cannot after it", KEEP),
            Self::SkipExit => (", and now exits with its `skip_exit`", ASK),
            Self::Either => (", and now skips itself or has PTX that the driver refuses", READ),
        };
        Explanation {
            summary: format!("It ran on {devices} before{now}."),
            next: vec![next.to_owned()],
            root: (self == Self::Software).then(|| format!("the upgrade loses {devices}")),
            ..Explanation::default()
        }
    }
}
