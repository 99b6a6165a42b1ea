//! Findings and notes from the hazards that the reference executor saw, whether or not cells agree.

use std::{cmp::Reverse, collections::BTreeSet};

use archsweep_model::{
    Cause, CellId, Finding, Hazard, HazardKind, Note, NoteKind, Status, Symptom, gather,
};

use crate::{axes, scope::Scope};

/// One finding for each cause.
pub(super) fn find(scope: &Scope) -> Vec<Finding> {
    let causes: BTreeSet<_> = all(scope).filter_map(|hazard| hazard.kind.cause()).collect();
    causes.into_iter().map(|cause| finding(scope, cause)).collect()
}

fn finding(scope: &Scope, of: Cause) -> Finding {
    let is_of = |hazard: &&Hazard| hazard.kind.cause() == Some(of);
    let has_it = |cell: &CellId| scope.outcome(*cell).all_hazards().any(|it| is_of(&it));
    let is_clear = |cell: &CellId| scope.outcome(*cell).is_watched() && !has_it(cell);
    let cells = || scope.cells.iter().copied();
    let mut groups =
        vec![Vec::from_iter(cells().filter(has_it)), cells().filter(is_clear).collect()];
    groups.retain(|cells| !cells.is_empty());
    let watched: usize = groups.iter().map(Vec::len).sum();
    let has_unwatched =
        cells().filter(|&it| scope.outcome(it).status.was_launched()).count() > watched;

    let place = axes::between(scope, &groups);
    let mut finding = scope.finding(Symptom::Hazard, groups, place);
    let places = commonest_first(all(scope).filter(is_of));
    finding.cause = of;
    finding.line = places.iter().find_map(|it| it.line.clone());
    finding.groups[0].messages = places.into_iter().map(|it| describe(it).into()).collect();
    if has_unwatched {
        let among = if finding.groups.len() == 1 { "" } else { ", among cells" };
        for group in &mut finding.groups {
            group.when += &format!("{among} that the reference executor ran");
        }
    }
    finding
}

/// One note for each kind that is no finding. NVIDIA's math functions cast floats that do not fit
/// all the time, so that is only evidence where results differ.
pub(super) fn notes(scope: &Scope) -> Vec<Note> {
    let is_told = |it: &&Hazard| it.kind.cause().is_none() && it.kind != HazardKind::FloatToInteger;
    let mut places = commonest_first(all(scope).filter(is_told));
    places.sort_by_key(|hazard| hazard.kind);
    places.dedup_by_key(|hazard| hazard.kind);
    let note = |hazard| Note {
        case: scope.case.name.clone(),
        kind: NoteKind::Hazard,
        output: None,
        text: describe(hazard),
    };
    places.into_iter().map(note).collect()
}

/// Whether this finding only shows the effect of a hazard, which has a finding of its own.
pub(super) fn account_for(scope: &Scope, finding: &Finding) -> bool {
    let kind = match (finding.symptom, finding.groups.first().and_then(|it| it.status)) {
        // On a reference device, nothing but the poison changes from one repeat to the next.
        (Symptom::Varies, _) => HazardKind::Uninitialised,
        (Symptom::Fails, Some(Status::Timeout)) => HazardKind::StuckBarrier,
        _ => return false,
    };
    let has_it = |&cell: &CellId| scope.outcome(cell).hazards.iter().any(|it| it.kind == kind);
    finding.groups.first().is_some_and(|group| group.cells.iter().all(has_it))
}

fn all<'a>(scope: &'a Scope) -> impl Iterator<Item = &'a Hazard> {
    scope.cells.iter().flat_map(|&cell| scope.outcome(cell).all_hazards())
}

/// One hazard for each kind and source line: builds differ in the threads and addresses that show it.
fn commonest_first<'a>(hazards: impl Iterator<Item = &'a Hazard>) -> Vec<&'a Hazard> {
    let mut places = gather(hazards.map(|it| ((it.kind, &it.line), it)));
    places.sort_by_key(|(_, hazards)| Reverse(hazards.len()));
    places.into_iter().map(|(_, hazards)| hazards[0]).collect()
}

pub fn describe(hazard: &Hazard) -> String {
    let line = hazard.line.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
    let times = if hazard.count > 1 { format!(" ({} times)", hazard.count) } else { String::new() };
    format!("{line}{}{times}", hazard.text)
}
