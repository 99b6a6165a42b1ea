//! Checks, for tests, that no trial is forgotten, doubled or in the wrong hands.

use archsweep_model::{Offer, Place, TrialStep};

use super::{Experiments, Purpose};
use crate::dispatch::Seat;

impl Experiments {
    /// `tasks` are all the run's queued, leased and waiting tasks.
    pub fn audit(&self, tasks: &[Purpose]) {
        for (at, (_, ending)) in (0..).zip(&self.round) {
            let places = tasks.iter().filter(|it| **it == Purpose::Trial(at)).count();
            assert_eq!(places + usize::from(ending.is_some()), 1, "trial {at}");
        }
    }

    pub fn allows(&self, at: u32, offer: &Offer, seat: Seat) -> bool {
        match &self.proposal(at).trial.task {
            TrialStep::Build => false,
            TrialStep::Disassemble => seat == Seat::Builder && offer.tools.disassembler,
            TrialStep::Execute { mode, .. }
                if mode.sanitizer.is_some() && !offer.tools.sanitizer =>
            {
                false
            }
            TrialStep::Execute { place, .. } | TrialStep::Record { place, .. } => {
                match (place, seat.device(offer)) {
                    (Place::Class(class), Some(device)) => device.class == *class,
                    (Place::Device(uuid), Some(device)) => device.uuid == *uuid,
                    (place, _) => *place == Place::Reference && seat == Seat::Cpu,
                }
            }
        }
    }
}
