//! Finds the toolkits that were asked for by name and built nothing.

use std::collections::{BTreeMap, BTreeSet};

use archsweep_model::{Case, Gaps, Idle, Reason, Release};

use super::Cell;

/// For each toolkit, the cases that name it and do without it.
#[derive(Default)]
pub(super) struct Named<'a> {
    used: BTreeSet<Release>,
    idle: BTreeMap<(Release, Idle), Vec<&'a Case>>,
}

impl<'a> Named<'a> {
    /// A toolkit whose cells cannot exist or did not run is a gap already, as is a case with no cell.
    pub fn add(&mut self, case: &'a Case, cells: &[Cell]) {
        for &release in case.matrix.toolkits.iter().flatten().filter(|_| !cells.is_empty()) {
            let mut own = cells.iter().filter(|it| it.planned.toolkit == Some(release)).peekable();
            let idle = if cells.iter().all(|it| it.planned.toolkit.is_none()) {
                Idle::NoBuild
            } else if own.peek().is_none() {
                Idle::Excluded
            } else if own.any(|it| !it.uses_toolkit) {
                Idle::NotCalled
            } else {
                self.used.insert(release);
                continue;
            };
            self.idle.entry((release, idle)).or_default().push(case);
        }
    }

    /// A case may be left out of a toolkit that others use. One whose cells bear its name may not.
    pub fn finish(self, gaps: &mut Gaps) {
        for ((release, idle), cases) in self.idle {
            for case in cases {
                let blocks = !self.used.contains(&release)
                    || (idle == Idle::NotCalled && !case.matrix.allow_unsupported);
                gaps.add(Reason::IdleToolkit(release, idle), &case.name, 0, blocks);
            }
        }
    }
}
