//! Checks, for tests, that no cell of a sweep is forgotten, doubled or in the wrong hands.

use super::Sweep;
use crate::task::Purpose;

impl Sweep {
    /// `tasks` are all the run's queued, leased and waiting tasks.
    pub fn audit(&self, tasks: &[Purpose]) {
        let builds = Vec::from_iter(self.builds.iter().map(|it| u32::from(it.done.is_some())));
        let mut cells: Vec<_> = self.cells.iter().map(|it| u32::from(it.is_some())).collect();
        assert_eq!(
            (builds.len(), cells.len()),
            (self.plan().builds.len(), self.plan().cells.len())
        );
        assert_eq!(self.builds_done, u64::from(builds.iter().sum::<u32>()));
        assert_eq!(self.cells_done, u64::from(cells.iter().sum::<u32>()));

        let mut checks = self.checks.tasks();
        for &purpose in tasks {
            match purpose {
                Purpose::Cell(cell) => cells[cell as usize] += 1,
                Purpose::Check(at) => checks[at as usize] -= 1,
                Purpose::Build(_) | Purpose::Trial(_) => {}
            }
        }
        assert!(checks.iter().all(|&missing| missing == 0), "{checks:?}");
        for (&leader, followers) in &self.twins.followers {
            assert!(self.cells[leader as usize].is_none());
            followers.iter().for_each(|&cell| cells[cell as usize] += 1);
        }
        assert!(cells.iter().all(|&places| places == 1), "{cells:?}");
    }
}
