//! The labels that keep a result of the CPU from being taken for a GPU's.

use archsweep_model::{CellId, DeviceClass, DeviceKind, Plan, Results};

use crate::words::{
    count, list, {self},
};

/// Stands in every report that has a reference cell.
pub(crate) const LIMITS: &str = "Reference cells run PTX on the CPU: \
    they cannot show what ptxas, a driver or a GPU does.";

pub(crate) fn is_cell(plan: &Plan, cell: CellId) -> bool {
    let class = plan.cells.get(cell as usize).and_then(|it| plan.classes.get(it.class as usize));
    class.is_some_and(|it| it.kind == DeviceKind::Reference)
}

/// `LIMITS`, if the plan has a reference cell.
pub(crate) fn limits(plan: &Plan) -> Option<&'static str> {
    (0..plan.cells.len() as CellId).any(|cell| is_cell(plan, cell)).then_some(LIMITS)
}

/// Whether no cell was launched on a GPU, in a run that had reference cells.
pub(crate) fn has_no_gpu(Results { plan, cells, .. }: &Results) -> bool {
    let mut launched = (0..).zip(cells).filter(|it| it.1.outcome.status.was_launched());
    limits(plan).is_some() && launched.all(|(cell, _)| is_cell(plan, cell))
}

/// `3 cells`, `3 reference cells` or `3 cells, 1 of them reference`.
pub(crate) fn cells(plan: &Plan, cells: &[CellId]) -> String {
    match cells.iter().filter(|&&cell| is_cell(plan, cell)).count() {
        0 => count(cells.len(), "cell"),
        all if all == cells.len() => count(all, "reference cell"),
        some => format!("{}, {some} of them reference", count(cells.len(), "cell")),
    }
}

/// The classes that have cells: the GPUs, of which at most `most` are named, and then the rest.
pub(crate) fn devices(plan: &Plan, most: usize) -> String {
    let mut is_used = vec![false; plan.classes.len()];
    for cell in &plan.cells {
        if let Some(is_used) = is_used.get_mut(cell.class as usize) {
            *is_used = true;
        }
    }
    // With no cell at all, what was on offer helps to see why.
    let shown = plan.classes.iter().zip(is_used).filter(|(_, it)| *it || plan.cells.is_empty());
    let (gpus, references): (Vec<&DeviceClass>, Vec<_>) =
        shown.map(|(class, _)| class).partition(|it| it.kind == DeviceKind::Gpu);
    let mut capabilities = Vec::from_iter(references.iter().map(|it| it.compute_capability));
    capabilities.sort();
    capabilities.dedup();
    let gpus = (!gpus.is_empty()).then(|| list(gpus.into_iter().map(words::class), most));
    let references = (!capabilities.is_empty())
        .then(|| format!("reference (CPU) for compute capability {}", list(capabilities, 20)));
    Vec::from_iter(gpus.into_iter().chain(references)).join("; ")
}
