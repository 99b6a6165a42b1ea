//! The cells of one case that are compared with each other.

use archsweep_model::{Case, Cause, CellId, Finding, Group, GroupVerdict, Results, Symptom};

use crate::axes;

/// One case and its cells.
pub(crate) struct Scope<'a> {
    pub(crate) results: &'a Results,
    pub(crate) case: &'a Case,
    pub(crate) cells: &'a [CellId],
}

impl Scope<'_> {
    pub(crate) fn outcome(&self, cell: CellId) -> &archsweep_model::Outcome {
        &self.results.cells[cell as usize].outcome
    }

    /// A finding with these groups of cells, yet to be given its verdicts and details.
    pub(crate) fn finding(
        &self,
        symptom: Symptom,
        groups: Vec<Vec<CellId>>,
        place: axes::Place,
    ) -> Finding {
        let group = |(cells, when)| Group {
            when,
            cells,
            verdict: GroupVerdict::Unknown,
            status: None,
            messages: Vec::new(),
            differences: Vec::new(),
            accuracy: None,
        };
        Finding {
            case: self.case.name.clone(),
            symptom,
            outputs: Vec::new(),
            axes: place.axes,
            confounded: place.confounded,
            cause: Cause::Unknown,
            waived: false,
            standing: None,
            new_because: None,
            groups: groups.into_iter().zip(place.conditions).map(group).collect(),
            evidence: Vec::new(),
            line: None,
            explanation: None,
            kernel: None,
            replayed: None,
            reduced: None,
        }
    }
}
