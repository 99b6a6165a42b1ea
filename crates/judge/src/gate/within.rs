//! Holds a finding against the bounds of a waiver's `within`.

use std::{
    collections::{BTreeSet, HashMap},
    mem,
};

use archsweep_compare::noise;
use archsweep_model::{
    Arrays, Basis, Buffer, Case, Difference, Digest, Finding, Group, GroupVerdict, Output, Results,
    Symptom, Tolerance,
};

use super::numbers::Numbers;

const NO_SIZE: &str = "the finding has no size to hold against `within`";

/// Why the finding does not keep to the bounds.
pub(super) fn excess(
    (results, arrays): (&Results, &dyn Arrays),
    finding: &Finding,
    within: Tolerance,
) -> Option<&'static str> {
    let Tolerance { ulp, abs, rel } = within;
    let Some(case) = results.suite.cases.iter().find(|it| it.name == finding.case) else {
        return Some(NO_SIZE);
    };
    let mut doubted = finding.groups.iter().filter(|it| it.verdict != GroupVerdict::Right);
    let has_size =
        matches!(finding.symptom, Symptom::Differs | Symptom::Unexpected | Symptom::Varies);
    // Between groups, the distance may be recorded with the one that is right.
    let is_sized =
        |it: &&Group| finding.symptom == Symptom::Differs || it.verdict != GroupVerdict::Right;
    let differences =
        Vec::from_iter(finding.groups.iter().filter(is_sized).flat_map(|it| &it.differences));
    if !has_size || differences.is_empty() || doubted.any(|it| has_unmeasured(case, it)) {
        return Some(NO_SIZE);
    }
    let is_within = |it: &&Difference| {
        it.nan + it.infinity == 0
            && (ulp.is_some_and(|bound| it.max_ulp <= bound)
                || abs.is_some_and(|bound| it.max_abs <= bound)
                || rel.is_some_and(|bound| it.max_rel <= bound && !hides_a_zero(it)))
    };
    if !differences.iter().all(is_within) {
        return Some("the difference is larger than `within`");
    }
    // Each group was measured from one other, and two may lie on either side of that.
    let outcome = &results.cells[*finding.groups[0].cells.first()? as usize].outcome;
    for (index, (name, _)) in case.outputs().iter().enumerate() {
        for set in related(results, finding, (index, name)) {
            let apart = Numbers::of((case, name), outcome, &set, arrays).and_then(|numbers| {
                let output = Some(Output { tolerance: Some(within), ..Output::default() });
                noise::any_apart(numbers.arrays(), Buffer { output, ..numbers.buffer }, &set)
            });
            match apart {
                Some(false) => {}
                Some(true) => return Some("two of its results lie further apart than `within`"),
                None => return Some(NO_SIZE),
            }
        }
    }
    None
}

/// The sets of one output's arrays that the finding sets against each other. Where an output has two
/// causes, groups that only the other cause parts are in different sets.
fn related(
    results: &Results,
    finding: &Finding,
    (index, name): (usize, &String),
) -> Vec<Vec<Digest>> {
    if !finding.outputs.contains(name) {
        return Vec::new();
    }
    let of_cell = |&cell: &u32| {
        let output = results.cells[cell as usize].outcome.outputs.get(index);
        BTreeSet::from_iter(output.into_iter().flat_map(|it| it.digests.iter().copied()))
    };
    let mut sets = Vec::<BTreeSet<Digest>>::new();
    if finding.symptom == Symptom::Varies {
        sets.extend(BTreeSet::from_iter(finding.groups[0].cells.iter().map(of_cell)));
    } else {
        for group in &finding.groups {
            let mut set = BTreeSet::from_iter(group.cells.iter().flat_map(of_cell));
            let measured = group.differences.iter().filter(|it| it.output == *name);
            set.extend(measured.map(|it| it.basis_digest));
            sets.push(set);
        }
        sets = joined(sets);
    }
    // Two arrays have been measured already.
    sets.into_iter().filter(|it| it.len() > 2).map(Vec::from_iter).collect()
}

/// Makes one set of all that overlap, however indirectly.
fn joined(mut sets: Vec<BTreeSet<Digest>>) -> Vec<BTreeSet<Digest>> {
    let (count, mut holders) = (sets.len(), HashMap::<Digest, Vec<usize>>::new());
    for (at, set) in sets.iter().enumerate() {
        set.iter().for_each(|&it| holders.entry(it).or_default().push(at));
    }
    let from = |first: usize| {
        let (mut whole, mut open) = (BTreeSet::new(), vec![first]);
        while let Some(at) = open.pop() {
            for digest in mem::take(&mut sets[at]) {
                open.extend(holders.remove(&digest).unwrap_or_default());
                whole.insert(digest);
            }
        }
        whole
    };
    (0..count).map(from).filter(|it| !it.is_empty()).collect()
}

/// Whether a message tells of something unmeasured. Each difference in a text has one, with its lines.
fn has_unmeasured(case: &Case, group: &Group) -> bool {
    let quotes_line = |it: &&Difference| it.first.is_some() && case.prints(&it.output);
    group.messages.len() > group.differences.iter().filter(quotes_line).count()
}

/// `max_rel` leaves out elements that are expected to be zero. With relative errors of `r`, others
/// lie at most about `r` times 2^digits ULP away, so a greater distance gives such a zero away.
fn hides_a_zero(difference: &Difference) -> bool {
    use archsweep_model::ElementType::{Bf16, F16, F32, F64};
    let digits = match difference.element {
        Bf16 => 8,
        F16 => 11,
        F32 => 24,
        F64 => 53,
        integer => 8 * integer.size() as i32,
    };
    difference.basis == Basis::Expected
        && difference.max_ulp as f64 > difference.max_rel * 2_f64.powi(digits + 1)
}

#[test]
fn sets_that_overlap_through_a_later_one_are_joined() {
    let sets = |all: &[&[u8]]| {
        Vec::from_iter(all.iter().map(|set| set.iter().map(|&it| Digest([it; 32])).collect()))
    };
    assert_eq!(joined(sets(&[&[1, 2], &[7], &[3, 4], &[2, 3]])), sets(&[&[1, 2, 3, 4], &[7]]));
}
