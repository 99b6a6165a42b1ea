//! Checks, for tests, that no cell of a sweep is forgotten, doubled or in the wrong hands.

use archsweep_model::fleet::Offer;

use super::{Build, Purpose, Sweep};
use crate::dispatch::Seat;

impl Sweep {
    /// `tasks` are the purposes of all the run's queued and leased tasks.
    pub fn audit(&self, tasks: impl Iterator<Item = Purpose>) {
        let mut builds: Vec<_> =
            self.builds.iter().map(|it| u32::from(matches!(it, Build::Done(..)))).collect();
        let mut cells: Vec<_> = self.cells.iter().map(|it| u32::from(it.is_some())).collect();
        assert_eq!(
            (builds.len(), cells.len()),
            (self.plan().builds.len(), self.plan().cells.len())
        );
        assert_eq!(self.builds_done, u64::from(builds.iter().sum::<u32>()));
        assert_eq!(self.cells_done, u64::from(cells.iter().sum::<u32>()));

        let mut checks = self.checks.tasks();
        for purpose in tasks {
            match purpose {
                Purpose::Build(build) => builds[build as usize] += 1,
                Purpose::Cell(cell) => cells[cell as usize] += 1,
                Purpose::Check(at) | Purpose::Lines(at) => checks[at as usize] -= 1,
                Purpose::Ahead(_) => assert!(self.is_building_ahead()),
                Purpose::TrialBuild(_) | Purpose::Trial(_) => panic!("{purpose:?} in a sweep"),
            }
        }
        assert!(checks.iter().all(|&missing| missing == 0), "{checks:?}");
        for build in &self.builds {
            if let Build::Pending(waiting) = build {
                waiting.iter().for_each(|&cell| cells[cell as usize] += 1);
            }
        }
        for (&leader, followers) in &self.twins.followers {
            assert!(self.cells[leader as usize].is_none());
            followers.iter().for_each(|&cell| cells[cell as usize] += 1);
        }
        assert!(builds.iter().chain(&cells).all(|&places| places == 1), "{builds:?} {cells:?}");
    }

    /// Whether the plan allows a task on this agent's builder, or on one of its devices.
    pub fn allows(&self, purpose: Purpose, offer: &Offer, seat: Seat) -> bool {
        match (purpose, seat) {
            (Purpose::Cell(cell), Seat::Device(device)) => {
                self.plan().accepts(cell, &offer.devices[device])
            }
            (Purpose::Build(build), Seat::Builder) => {
                let compiler = self.plan().build_spec(&self.suite, build).compiler;
                compiler.is_none_or(|id| offer.compilers.iter().any(|it| it.id == id))
            }
            (Purpose::Ahead(_) | Purpose::Lines(_), Seat::Builder)
            | (Purpose::Check(_), Seat::Cpu) => true,
            _ => false,
        }
    }
}
