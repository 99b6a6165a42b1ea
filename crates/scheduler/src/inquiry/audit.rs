//! Checks, for tests, that no trial is forgotten, doubled or in the wrong hands.

use archsweep_model::{
    experiment::{Place, TrialStep},
    fleet::Offer,
};

use super::{Inquiry, Purpose};
use crate::dispatch::Seat;

impl Inquiry {
    /// `tasks` are the purposes of all the run's queued and leased tasks.
    pub fn audit(&self, tasks: impl Iterator<Item = Purpose>) {
        let mut places: Vec<_> = self.round.iter().map(|it| u64::from(it.1.is_some())).collect();
        assert_eq!(self.ended, u64::from(self.first) + places.iter().sum::<u64>());
        for purpose in tasks {
            let trials = match purpose {
                Purpose::TrialBuild(first) => self.waiting[&first].clone(),
                Purpose::Trial(at) => vec![at],
                Purpose::Build(_)
                | Purpose::Ahead(_)
                | Purpose::Cell(_)
                | Purpose::Check(_)
                | Purpose::Lines(_) => {
                    panic!("{purpose:?} among experiments")
                }
            };
            trials.into_iter().for_each(|at| places[at as usize] += 1);
        }
        assert!(places.iter().all(|&count| count == 1), "{places:?}");
    }

    pub fn allows(&self, purpose: Purpose, offer: &Offer, seat: Seat) -> bool {
        match purpose {
            Purpose::TrialBuild(at) => {
                let compiler = self.proposal(at).trial.build.compiler.as_ref();
                seat == Seat::Builder
                    && compiler.is_none_or(|id| offer.compilers.iter().any(|it| it.id == *id))
            }
            Purpose::Trial(at) => match &self.proposal(at).trial.task {
                TrialStep::Build => false,
                TrialStep::Disassemble => seat == Seat::Builder && offer.tools.disassembler,
                TrialStep::Execute { mode, .. }
                    if mode.sanitizer.is_some() && !offer.tools.sanitizer =>
                {
                    false
                }
                TrialStep::Execute { place, .. } => match (place, seat.device(offer)) {
                    (Place::Class(class), Some(device)) => device.class == *class,
                    (Place::Device(uuid), Some(device)) => device.uuid == *uuid,
                    (place, _) => *place == Place::Reference && seat == Seat::Cpu,
                },
            },
            Purpose::Build(_)
            | Purpose::Ahead(_)
            | Purpose::Cell(_)
            | Purpose::Check(_)
            | Purpose::Lines(_) => false,
        }
    }
}
