//! Says why a case has no cell, or none for a capability that it names.

use bytesize::ByteSize;

use super::Found;
use crate::{
    Capability,
    build::Compiler,
    fleet::{DeviceClass, DeviceKind},
    plan::{Plan, compilers_for},
    run::GapKind,
    suite::Case,
};

pub(super) fn find(case: &Case, has_cells: bool, plan: &Plan, found: &mut Found) {
    let mut add = |reason: &str, blocks| found.add(GapKind::Missing, reason, &case.name, 0, blocks);
    let classes = &plan.classes;
    let absent = absent(case, classes.iter());
    absent.iter().for_each(|reason| add(reason, true));
    let is_reference = case.matrix.reference.is_some();
    if has_cells || !absent.is_empty() {
        return;
    }
    if is_reference && classes.iter().all(|it| it.kind != DeviceKind::Reference) {
        add("no reference device was on offer; start an agent with --reference", true);
    } else if classes.is_empty() {
        add("no device was on offer", true);
    } else if let Some(reason) = no_toolkit(case, plan) {
        add(reason, true);
    } else if let Some(least) = case.requires.compute_capability
        && classes.iter().all(|it| it.compute_capability < least)
    {
        let blocks = !case.matrix.allow_unsupported || plan.cells.is_empty();
        add(&format!("no device has compute capability {least} or above"), blocks);
    } else {
        add(&ruled_out(case, plan), true);
    }
}

/// A reason for each capability that the case names and that none of these classes has.
pub(crate) fn absent<'a>(
    case: &Case,
    classes: impl Iterator<Item = &'a DeviceClass> + Clone,
) -> Vec<String> {
    let device = if case.matrix.reference.is_some() { "reference device" } else { "device" };
    let lacking = case.matrix.lacks(classes).filter(|&it| is_enough(case, it));
    lacking.map(|it| format!("no {device} of compute capability {it} was on offer")).collect()
}

fn is_enough(case: &Case, capability: Capability) -> bool {
    case.requires.compute_capability.is_none_or(|least| capability >= least)
}

/// A case that names no toolkits brings into the plan every compiler that could build it.
fn no_toolkit(case: &Case, plan: &Plan) -> Option<&'static str> {
    let wanted = compilers_for(case).filter(|_| case.matrix.toolkits.is_none())?;
    if plan.compilers.iter().any(|it| wanted.contains(&it.compiler)) {
        return None;
    }
    Some(match wanted {
        [Compiler::Nvcc] => {
            "no toolkit with nvcc was on offer; try `archsweep toolkit install 13.0 --full`"
        }
        [Compiler::Nvrtc] => {
            "no toolkit with NVRTC was on offer; try `archsweep toolkit install 13.0`"
        }
        _ => "no toolkit was on offer; try `archsweep toolkit install 13.0`",
    })
}

/// Which of the case's own keys leave it nothing of the devices and toolkits on offer.
fn ruled_out(case: &Case, plan: &Plan) -> String {
    let mut admitted = plan.classes.iter().filter(|it| case.matrix.admits(it));
    if !admitted.any(|it| is_enough(case, it.compute_capability)) {
        return "no device on offer has a compute capability that both the matrix and `requires` allow"
            .to_owned();
    }
    // The plan keeps no device's memory, so with both keys either may be the reason.
    match (case.requires.memory_bytes.map(ByteSize), case.matrix.exclude.is_empty()) {
        (Some(least), true) => format!("no device for the case has the {least} that it `requires`"),
        (Some(least), false) => {
            format!("`exclude`, and the {least} that it `requires`, leave no cell")
        }
        (None, false) => "`exclude` leaves no cell on the devices and toolkits on offer".to_owned(),
        (None, true) => "the matrix has no cell on the devices and toolkits on offer".to_owned(),
    }
}
