//! Says why a case has no cell, or none for a capability that it names.

use archsweep_model::{Capability, Case, DeviceClass, DeviceKind, Gaps, Plan, Reason, Request};
use archsweep_suite::plan::compilers_for;

pub(super) fn find(
    (case, request): (&Case, &Request),
    has_cells: bool,
    plan: &Plan,
    gaps: &mut Gaps,
) {
    let mut add = |reason, blocks| gaps.add(reason, &case.name, 0, blocks);
    let classes = &plan.classes;
    let absent = absent((case, request), classes.iter());
    absent.iter().for_each(|reason| add(reason.clone(), true));
    let is_reference = request.reference.is_some();
    if has_cells || !absent.is_empty() {
        return;
    }
    if is_reference && classes.iter().all(|it| it.kind != DeviceKind::Reference) {
        add(Reason::NoReferenceDevice, true);
    } else if classes.is_empty() {
        add(Reason::NoDevice, true);
    } else if let Some(reason) = no_toolkit(case, plan) {
        add(reason, true);
    } else if let Some(least) = case.requires.compute_capability
        && classes.iter().all(|it| it.compute_capability < least)
    {
        add(Reason::NoDeviceFrom(least), !case.matrix.allow_unsupported || plan.cells.is_empty());
    } else {
        add(ruled_out(case, request, plan), true);
    }
}

/// A reason for each capability that the case names and that none of these classes has.
pub(crate) fn absent<'a>(
    (case, request): (&'a Case, &'a Request),
    classes: impl Iterator<Item = &'a DeviceClass> + Clone,
) -> Vec<Reason> {
    let is_reference = request.reference.is_some();
    let lacking = case.matrix.lacks(request, classes).filter(|&it| is_enough(case, it));
    lacking.map(|capability| Reason::NoDeviceOf { capability, is_reference }).collect()
}

fn is_enough(case: &Case, capability: Capability) -> bool {
    case.requires.compute_capability.is_none_or(|least| capability >= least)
}

/// A case that names no toolkits brings into the plan every compiler that could build it.
fn no_toolkit(case: &Case, plan: &Plan) -> Option<Reason> {
    let wanted = compilers_for(case).filter(|_| case.matrix.toolkits.is_none())?;
    if plan.compilers.iter().any(|it| wanted.contains(&it.compiler)) {
        return None;
    }
    Some(Reason::NoToolkit(if let [only] = wanted { Some(*only) } else { None }))
}

/// Which of the case's own keys leave it nothing of the devices and toolkits on offer.
fn ruled_out(case: &Case, request: &Request, plan: &Plan) -> Reason {
    let mut admitted = plan.classes.iter().filter(|it| case.matrix.admits(request, it));
    if !admitted.any(|it| is_enough(case, it.compute_capability)) {
        return Reason::NoAdmittedDevice;
    }
    let excludes = !case.matrix.exclude.is_empty();
    Reason::RuledOut { memory_bytes: case.requires.memory_bytes, excludes }
}
