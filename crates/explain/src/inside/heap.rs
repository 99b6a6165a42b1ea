//! Addresses that a kernel gets from `malloc`, which are others in each run.

use archsweep_compare::likeness;

use super::{launch::Shown, replay::Replay};

const VARY: &str = "only addresses from `malloc` differ";
const STEADY: &str = "its cells differ in words that may be addresses from `malloc`, or results";

impl Replay<'_> {
    /// Gives all members the program's own result in each region that differs in such addresses alone.
    /// If there is one, says what the launch shows at best.
    pub fn set_heap_addresses_aside(&mut self) -> Option<Shown> {
        let has_outputs =
            self.members.iter().all(|it| it.outcome.outputs.len() == self.recorded.len());
        let mut shown = None;
        let regions = self.launch.regions.iter().zip(&self.recorded).enumerate();
        for (at, (region, &recorded)) in regions.filter(|_| self.code.calls_malloc && has_outputs) {
            let all = self.members.iter().flat_map(|it| &it.outcome.outputs[at].digests);
            let others = Vec::from_iter(all.copied().filter(|&it| it != recorded));
            if !likeness::differ_as_heap_addresses(
                self.inside.arrays,
                region.buffer,
                recorded,
                &others,
            ) {
                continue;
            }
            // What one image gives each time may be a number that only looks like an address.
            let is_steady = self.members.iter().all(|it| it.outcome.outputs[at].digests.len() == 1)
                && self.members[0].outcome.outputs[at].digests == [recorded];
            match is_steady {
                true => shown = Some(Shown::Doubt(STEADY.to_owned())),
                false => drop(shown.get_or_insert(Shown::Rounding(None, VARY.to_owned()))),
            }
            self.members.iter_mut().for_each(|it| it.outcome.outputs[at].digests = vec![recorded]);
        }
        shown
    }
}
