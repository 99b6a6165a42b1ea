//! Addresses that a kernel gets from `malloc`, which are others in each run.

use archsweep_compare::likeness;

use super::{launch::Shown, replay::Replay};

const WHY: &str = "it stores addresses from `malloc`, which cannot be compared";

impl Replay<'_> {
    /// If some regions differ in such addresses alone, says what the launch shows at best: an address
    /// may be wrong by an offset. Where they vary, all members are given the program's own.
    pub fn set_heap_addresses_aside(&mut self) -> Option<Shown> {
        let has_outputs =
            self.members.iter().all(|it| it.outcome.outputs.len() == self.recorded.len());
        let (mut has_addresses, mut do_members_differ) = (false, false);
        let regions = self.launch.regions.iter().zip(&self.recorded).enumerate();
        for (at, (region, &recorded)) in regions.filter(|_| self.code.calls_malloc && has_outputs) {
            let each =
                Vec::from_iter(self.members.iter().map(|it| &it.outcome.outputs[at].digests));
            let others = Vec::from_iter(
                each.iter().copied().flatten().copied().filter(|&it| it != recorded),
            );
            if !likeness::differ_as_heap_addresses(
                self.inside.arrays,
                region.buffer,
                recorded,
                &others,
            ) {
                continue;
            }
            has_addresses = true;
            do_members_differ |= each.iter().any(|it| **it != each[0][..1]);
            // What one image gives each time may be a number that only looks like an address.
            if each.iter().any(|it| it.len() > 1) || *each[0] != [recorded] {
                self.members
                    .iter_mut()
                    .for_each(|it| it.outcome.outputs[at].digests = vec![recorded]);
            }
        }
        let shown = if do_members_differ { Shown::Doubt } else { Shown::Nothing };
        has_addresses.then(|| shown(WHY.to_owned()))
    }
}
