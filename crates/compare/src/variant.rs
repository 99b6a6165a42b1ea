//! The cells of one output, gathered by the digests that their repeats gave.

use std::{borrow::Cow, collections::HashSet};

use archsweep_model::{CellId, Digest, Outcome, gather};

use crate::scope::Scope;

/// Cells whose repeats gave the same set of arrays.
pub(super) struct Variant {
    /// Sorted, and never empty.
    pub digests: Vec<Digest>,
    pub cells: Vec<CellId>,
}

impl Variant {
    pub fn is_stable(&self) -> bool {
        self.digests.len() == 1
    }

    /// How many of the cells really ran: one that took another's result is no new observation.
    pub fn executions(&self, scope: &Scope) -> usize {
        let source = |&cell: &CellId| scope.results.cells[cell as usize].same_as.unwrap_or(cell);
        self.cells.iter().map(source).collect::<HashSet<_>>().len()
    }
}

/// In the order of their first cells.
pub(super) fn collect(scope: &Scope, output: usize) -> Vec<Variant> {
    collect_by(scope, |outcome| Some(Cow::from(&outcome.outputs.get(output)?.digests)))
}

/// Likewise, by the digests that `of` gives for each outcome.
pub(super) fn collect_by<'a>(
    scope: &'a Scope,
    of: impl Fn(&'a Outcome) -> Option<Cow<'a, [Digest]>>,
) -> Vec<Variant> {
    let with_digests = scope.cells.iter().filter_map(|&cell| {
        let mut digests = of(scope.outcome(cell))?;
        if digests.len() > 1 {
            digests.to_mut().sort_unstable();
            digests.to_mut().dedup();
        }
        (!digests.is_empty()).then_some((digests, cell))
    });
    let variant = |(digests, cells): (Cow<[Digest]>, _)| Variant { digests: digests.into(), cells };
    gather(with_digests).into_iter().map(variant).collect()
}

/// All their arrays, each once, the first variant's first.
pub(super) fn digests<'a>(variants: impl IntoIterator<Item = &'a Variant>) -> Vec<Digest> {
    let mut seen = HashSet::new();
    let all = variants.into_iter().flat_map(|variant| variant.digests.iter().copied());
    all.filter(|&digest| seen.insert(digest)).collect()
}

pub(super) fn cells<'a>(variants: impl IntoIterator<Item = &'a Variant>) -> Vec<CellId> {
    let mut cells: Vec<_> = variants.into_iter().flat_map(|it| it.cells.iter().copied()).collect();
    cells.sort_unstable();
    cells
}
