//! Describes groups that were chosen after comparing, when findings are sorted by their causes.

use archsweep_model::{Arrays, Basis, Case, CellId, Finding, Results, Symptom};

use crate::{axes, likeness, scope::Scope};

/// A finding with these groups, whose conditions also keep out the `others`. Each comes with
/// the group that it is measured from, in the outputs at the given positions.
pub fn finding(
    (results, arrays): (&Results, &dyn Arrays),
    case: &Case,
    symptom: Symptom,
    groups: Vec<(Vec<CellId>, usize)>,
    others: Vec<CellId>,
    outputs: &[usize],
) -> Finding {
    let (groups, bases): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
    let scope = Scope { results, case, cells: &[] };
    let mut place = axes::between(&scope, &groups);
    if !others.is_empty() {
        place.conditions = axes::between(&scope, &[&groups[..], &[others]].concat()).conditions;
    }
    let mut finding = scope.finding(symptom, groups, place);
    let declared = case.output_buffers();
    for &output in outputs {
        let (name, buffer) = &declared[output];
        finding.outputs.push(name.clone());
        let array = |cells: &[CellId]| {
            scope.outcome(*cells.first()?).outputs.get(output)?.digests.first().copied()
        };
        let expected = buffer.output.and_then(|it| it.expected);
        let firsts = Vec::from_iter(finding.groups.iter().map(|group| array(&group.cells)));
        for ((group, &ours), &base) in finding.groups.iter_mut().zip(&firsts).zip(&bases) {
            let (from, basis) = match (expected, base) {
                (Some(_), _) => (expected, Basis::Expected),
                (None, 0) => (firsts[0], Basis::FirstGroup),
                (None, _) => (firsts[base], Basis::Counterpart),
            };
            let unequal = ours.zip(from).filter(|(ours, from)| ours != from);
            let measured =
                unequal.and_then(|it| likeness::distance(arrays, (name, *buffer), it, basis));
            group.differences.extend(measured);
        }
    }
    finding
}

/// A finding with these groups that concerns no output.
pub fn bare(results: &Results, case: &Case, symptom: Symptom, groups: Vec<Vec<CellId>>) -> Finding {
    let scope = Scope { results, case, cells: &[] };
    let place = axes::between(&scope, &groups);
    scope.finding(symptom, groups, place)
}
