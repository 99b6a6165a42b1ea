//! Finds the outputs on which cells agree only because the values say nothing.

use std::collections::HashSet;

use archsweep_compare::content;
use archsweep_model::{
    Arrays, Buffer, Case, Digest, Gaps, Init, Outcome, Output, Reason, Status, Void,
};

use super::Cell;

/// Whoever gives `expected` has said what the values are. Where some cell's values do say
/// something, the others differ from it, and that is a finding.
pub(super) fn find(case: &Case, cells: &[Cell], arrays: &dyn Arrays, gaps: &mut Gaps) {
    let ran = || cells.iter().map(|it| it.outcome).filter(|it| it.status == Status::Ok);
    // An inexact result is not held against a GPU's, so it cannot speak for one.
    let has_firm = ran().any(|it| it.exact() != Some(false));
    let outcomes = Vec::from_iter(ran().filter(|it| !has_firm || it.exact() != Some(false)));
    let buffers = case.output_buffers();
    for (index, (output, expected)) in case.outputs().into_iter().enumerate() {
        let void_of = |(digest, outcome): (Digest, &Outcome)| {
            let void = match (buffers.get(index), case.program()) {
                (Some((_, buffer)), _) => content::of_array(arrays, digest, buffer),
                (None, Some(program)) => {
                    let declared = &program.invocation.outputs[index];
                    let layouts = outcome.program().and_then(|it| it.layouts.get(index));
                    match layouts.and_then(|it| it.first()) {
                        None => content::of_text(arrays, digest, declared),
                        Some(layout) => {
                            let (tolerance, allow_nan) = (declared.tolerance, declared.allow_nan);
                            let output = Some(Output { tolerance, expected: None, allow_nan });
                            let (element, count) = (layout.element, layout.count());
                            let buffer = Buffer { element, count, init: Init::Poison, output };
                            content::of_array(arrays, digest, &buffer)
                        }
                    }
                }
                (None, None) => Ok(None),
            };
            void.unwrap_or(Some(Void::Unreadable))
        };
        let mut seen = HashSet::new();
        let firsts = outcomes.iter().filter(|_| expected.is_none()).filter_map(|&outcome| {
            let digest = *outcome.outputs.get(index)?.digests.first()?;
            seen.insert(digest).then_some((digest, outcome))
        });
        let voids: Option<Vec<_>> = firsts.map(void_of).collect();
        if let Some(void) = voids.and_then(|it| it.into_iter().next()) {
            gaps.add(Reason::VoidOutput { output, void }, &case.name, outcomes.len() as u64, true);
        }
    }
}
