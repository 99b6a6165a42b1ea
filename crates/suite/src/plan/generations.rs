//! Chooses the reference devices for a bare `--reference`.

use std::collections::BTreeSet;

use archsweep_model::{Capability, CompilerOffer, Suite};

use super::toolkits::OnOffer;

/// The capabilities that cases name and, if any leaves them open, one for each generation that all
/// the run's toolkits target. In rising order.
pub fn generations(suite: &Suite, compilers: &[CompilerOffer]) -> Vec<Capability> {
    let on_offer = OnOffer::new(compilers);
    let mut used = Vec::new();
    for choice in suite.cases.iter().filter_map(|case| on_offer.choose(case)) {
        used.extend(choice.releases.iter().filter_map(|&it| on_offer.chosen(it, &choice)));
    }
    // Prebuilt PTX uses no toolkit, so the newest says which generations there are.
    if used.is_empty() {
        used.extend(compilers.iter().max_by_key(|it| it.id.release));
    }
    let common = common_generations(used.into_iter());

    let wanted = suite.cases.iter().map(|case| case.matrix.compute_capabilities.as_ref());
    let chosen: BTreeSet<_> = wanted.flat_map(|named| named.unwrap_or(&common)).copied().collect();
    chosen.into_iter().collect()
}

/// The lowest capability of each major version that all these compilers target.
pub fn common_generations<'a>(
    mut compilers: impl Iterator<Item = &'a CompilerOffer>,
) -> Vec<Capability> {
    let mut common = compilers.next().map(|it| it.capabilities.clone()).unwrap_or_default();
    for compiler in compilers {
        common.retain(|capability| compiler.capabilities.contains(capability));
    }
    common.dedup_by_key(|capability| capability.major);
    common
}
