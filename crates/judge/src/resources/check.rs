//! Holds the cells of a case against one of its limits.

use std::collections::HashMap;

use archsweep_model::{
    Case, CellId, Explanation, Figure, Figures, Finding, Gaps, Limit, Reason, Results, Status,
    Symptom,
};

use super::{
    name,
    timing::{Reruns, Timing},
};

/// A cell's figure, and what a relative limit measures it from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Comparable {
    pub cell: CellId,
    pub value: u64,
    /// The first cell that has the figure on the same class or pinned device. It may be `cell`.
    pub basis: CellId,
    pub basis_value: u64,
}

/// The `ok` cells that have this figure.
pub(crate) fn comparables(results: &Results, cells: &[CellId], figure: Figure) -> Vec<Comparable> {
    let mut firsts = HashMap::new();
    let comparable = |&cell: &CellId| {
        let value = Figures::of(results, cell).filter(|_| is_ok(results, cell))?.get(figure)?;
        let planned = &results.plan.cells[cell as usize];
        let place = (planned.class, planned.pinned.as_deref());
        let (basis, basis_value) = *firsts.entry(place).or_insert((cell, value));
        Some(Comparable { cell, value, basis, basis_value })
    };
    cells.iter().filter_map(comparable).collect()
}

/// Any other cell is a finding or a gap already.
fn is_ok(results: &Results, cell: CellId) -> bool {
    results.cells[cell as usize].outcome.status == Status::Ok
}

pub(super) struct Subject<'a> {
    pub results: &'a Results,
    pub case: &'a Case,
    pub cells: &'a [CellId],
    pub figure: Figure,
    pub limit: Limit,
}

impl Subject<'_> {
    pub fn check(&self, reruns: &Reruns, unchecked: &mut Gaps) -> Option<Finding> {
        let Self { results, case, cells, figure, limit } = *self;
        let measured = comparables(results, cells, figure);
        self.note_unmeasured(&measured, unchecked);

        let (mut beyond, mut within, mut messages) = (Vec::new(), Vec::new(), Vec::new());
        let (mut evidence, mut experiments) = (Vec::new(), Vec::new());
        for mut it in measured {
            let is_crossed = if figure == Figure::Time {
                match reruns.judge(results, it, limit) {
                    Timing::Within => false,
                    Timing::Open(why) => {
                        self.note(unchecked, &why, 1, true);
                        continue;
                    }
                    Timing::Slower(confirmed) => {
                        (it.value, it.basis_value) = (confirmed.time_ns, confirmed.basis_ns);
                        evidence.push(confirmed.evidence);
                        experiments.extend(confirmed.trials);
                        true
                    }
                }
            } else {
                limit.is_crossed(figure, it.value, it.basis_value)
            };
            if is_crossed {
                beyond.push(it.cell);
                messages.push(self.describe(it));
            } else {
                within.push(it.cell);
            }
        }
        if beyond.is_empty() {
            return None;
        }
        experiments.sort_unstable();
        experiments.dedup();
        let summary = format!("The limit on `{figure}` is {}.", limit.show(figure));
        let explanation = Explanation { summary, experiments, ..Explanation::default() };
        let groups = [beyond, within];
        let found =
            super::finding((results, case), Symptom::Exceeds, groups, messages, explanation);
        Some(Finding { evidence, ..found })
    }

    fn describe(&self, it: Comparable) -> String {
        let (figure, own) = (self.figure, name(self.results, it.cell));
        let said = format!("{} {} with {own}", figure.noun(), figure.show(it.value));
        if !self.limit.is_relative() {
            return said;
        }
        format!(
            "{said}, against {} with {}",
            figure.show(it.basis_value),
            name(self.results, it.basis)
        )
    }

    fn note_unmeasured(&self, measured: &[Comparable], unchecked: &mut Gaps) {
        let ok = self.cells.iter().filter(|&&cell| is_ok(self.results, cell)).count();
        let why = match self.figure {
            Figure::Time | Figure::Occupancy => "only a run on a GPU measures it",
            Figure::Spills | Figure::Code => {
                "the driver does not tell it for PTX or a prebuilt image"
            }
            _ => "for PTX or a fatbin, only a run on a GPU tells it",
        };
        // An inspection was not asked for more than builds can show.
        let blocks = !self.results.suite.is_inspection();
        self.note(unchecked, why, ok - measured.len(), blocks);
        if self.limit.is_relative() {
            let mut sizes = HashMap::<CellId, usize>::new();
            measured.iter().for_each(|it| *sizes.entry(it.basis).or_default() += 1);
            let alone = sizes.into_values().filter(|&size| size == 1).count();
            let why = "it is relative, and there is no second cell on that device class to compare";
            self.note(unchecked, why, alone, true);
        }
    }

    fn note(&self, unchecked: &mut Gaps, why: &str, cells: usize, blocks: bool) {
        if cells > 0 {
            let reason = Reason::LimitUnchecked { figure: self.figure, why: why.to_owned() };
            unchecked.add(reason, &self.case.name, cells as u64, blocks);
        }
    }
}
