//! Turns a case's findings and the claims about them into one finding for each cause.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use archsweep_compare::regroup;
use archsweep_model::{Cause, CellId, Explanation, Finding, GroupVerdict, Symptom};

use crate::{
    claim::{Claim, push_new},
    code, tolerance,
    trials::CaseTrials,
};

pub(super) fn findings(trials: &CaseTrials, found: &[&Finding], claims: &[Claim]) -> Vec<Finding> {
    let mut sorted: Vec<(Key, Vec<&Claim>)> = Vec::new();
    for claim in claims {
        let key = key(claim, found);
        match sorted.iter_mut().find(|it| it.0 == key) {
            Some((_, claims)) => claims.push(claim),
            None => sorted.push((key, vec![claim])),
        }
    }
    let is_claimed = |index| claims.iter().any(|claim| claim.about.finding == Some(index));
    let untouched = (0..found.len()).filter(|&it| !is_claimed(it)).map(|it| found[it].clone());
    let explained = sorted.iter().map(|((cause, _), own)| {
        let mut finding = shape(trials, found, claims, own);
        finding.cause = *cause;
        annotate(trials, &mut finding, own);
        finding
    });
    explained.chain(untouched).collect()
}

/// Findings of unknown cause have nothing in common, and stay apart.
type Key = (Cause, Option<usize>);

fn key(claim: &Claim, found: &[&Finding]) -> Key {
    let apart = |&it: &usize| claim.cause == Cause::Unknown && !has_sides(found[it]);
    (claim.cause, claim.about.finding.filter(apart))
}

fn has_sides(finding: &Finding) -> bool {
    matches!(finding.symptom, Symptom::Differs | Symptom::Unexpected)
}

/// The groups, outputs and axes of one cause.
fn shape(trials: &CaseTrials, found: &[&Finding], all: &[Claim], own: &[&Claim]) -> Finding {
    let mut sources =
        Vec::from_iter(BTreeSet::from_iter(own.iter().filter_map(|it| it.about.finding)));
    // A hazard or a failure says more about its cause than the differences that follow from it.
    sources.sort_by_key(|&it| match found[it].symptom {
        Symptom::Hazard => 0,
        Symptom::Fails | Symptom::Overruns => 1,
        Symptom::Unwritten => 4,
        _ => 2 + u8::from(has_sides(found[it])),
    });
    let Some(&main) = sources.first() else { return of_hazard(trials, own[0]) };
    let is_whole = |source| {
        all.iter().filter(|it| it.about.finding == Some(source)).all(|it| it.cause == own[0].cause)
    };
    let sided = Vec::from_iter(sources.iter().copied().filter(|&it| has_sides(found[it])));
    // A program's outputs are explained together, and its groups stay measured from the first.
    if has_sides(found[main]) && own.iter().all(|it| it.about.output.is_none()) {
        let is_kept = |at: &usize| {
            is_whole(main) || *at == 0 || own.iter().any(|it| it.about.groups.contains(at))
        };
        let kept = (0..found[main].groups.len()).filter(is_kept);
        return Finding {
            groups: kept.map(|at| found[main].groups[at].clone()).collect(),
            ..found[main].clone()
        };
    }
    if has_sides(found[main]) && (sided.len() > 1 || !is_whole(main)) {
        return regrouped(trials, found, &sided, own);
    }
    let mut finding = found[main].clone();
    if !is_whole(main) && own.iter().all(|it| it.about.output.is_some()) {
        let outputs = trials.case.output_buffers();
        let is_own = |name: &String| {
            own.iter().any(|it| it.about.output.is_some_and(|it| outputs[it].0 == *name))
        };
        finding.outputs.retain(is_own);
        finding
            .groups
            .iter_mut()
            .for_each(|group| group.differences.retain(|it| is_own(&it.output)));
    }
    for other in sources[1..].iter().map(|&it| found[it]) {
        other.outputs.iter().for_each(|it| push_new(&mut finding.outputs, it.clone()));
        if let (Symptom::Varies, Symptom::Varies) = (finding.symptom, other.symptom) {
            finding.groups[0].differences.extend(other.groups[0].differences.iter().cloned());
        }
        for group in other.groups.iter().take(1) {
            let cells = HashSet::<_>::from_iter(&group.cells);
            for own in &mut finding.groups {
                if own.cells.iter().any(|cell| cells.contains(cell)) {
                    let mut told = HashSet::<_>::from_iter(own.messages.clone());
                    let new = group.messages.iter().filter(|&it| told.insert(it.clone()));
                    own.messages.extend(new.cloned());
                }
            }
        }
        finding.axes = BTreeSet::from_iter(finding.axes.iter().chain(&other.axes).copied())
            .into_iter()
            .collect();
    }
    finding
}

/// Of the sources' groups, those that the claims set apart.
fn regrouped(
    trials: &CaseTrials,
    found: &[&Finding],
    sources: &[usize],
    own: &[&Claim],
) -> Finding {
    let own = Vec::from_iter(
        own.iter().filter(|it| it.about.finding.is_some_and(|it| sources.contains(&it))),
    );
    let mut memberships: BTreeMap<CellId, Vec<(usize, usize)>> = BTreeMap::new();
    let mut named = BTreeSet::<CellId>::new();
    for &source in sources {
        for (index, group) in found[source].groups.iter().enumerate() {
            if own.iter().any(|claim| claim.about.names(source, index)) {
                named.extend(&group.cells);
            }
            group
                .cells
                .iter()
                .for_each(|&cell| memberships.entry(cell).or_default().push((source, index)));
        }
    }
    let (mut parts, mut others) = (BTreeMap::<_, Vec<CellId>>::new(), Vec::new());
    for (cell, membership) in memberships {
        if named.contains(&cell) { parts.entry(membership).or_default() } else { &mut others }
            .push(cell);
    }
    let outputs = Vec::from_iter(BTreeSet::from_iter(own.iter().filter_map(|it| it.about.output)));
    let (symptom, groups) = (
        found[sources[0]].symptom,
        parts.values().cloned().zip(bases(&Vec::from_iter(parts.keys()), &own)).collect(),
    );
    let mut finding = regroup::finding(
        (trials.results, trials.arrays),
        trials.case,
        symptom,
        groups,
        others,
        &outputs,
    );
    for (group, membership) in finding.groups.iter_mut().zip(parts.keys()) {
        let verdicts =
            || membership.iter().map(|&(source, index)| found[source].groups[index].verdict);
        if verdicts().any(|it| it == GroupVerdict::Wrong) {
            group.verdict = GroupVerdict::Wrong;
        } else if verdicts().all(|it| it == GroupVerdict::Right) {
            group.verdict = GroupVerdict::Right;
        }
    }
    let is_own = |axis: &_| own.iter().any(|claim| claim.axes.contains(axis));
    if finding.axes.iter().any(is_own) {
        finding.axes.retain(is_own);
        finding.confounded.retain(is_own);
    }
    finding
}

/// For each part, the first that the claims link it with. Others differ from it in other causes too.
fn bases(parts: &[&Vec<(usize, usize)>], claims: &[&&Claim]) -> Vec<usize> {
    let mut bases = Vec::from_iter(0..parts.len());
    for Claim { about, .. } in claims {
        let is_named = |&(source, group): &(usize, usize)| about.names(source, group);
        let linked = parts.iter().zip(&bases).filter(|(part, _)| part.iter().any(is_named));
        let linked = BTreeSet::from_iter(linked.map(|(_, &base)| base));
        let Some(&first) = linked.first() else { continue };
        bases.iter_mut().filter(|base| linked.contains(base)).for_each(|base| *base = first);
    }
    bases
}

/// For a hazard that only an experiment saw.
fn of_hazard(trials: &CaseTrials, claim: &Claim) -> Finding {
    let has_run = |&cell: &CellId| !trials.results.cells[cell as usize].outcome.outputs.is_empty();
    let (ran, others): (Vec<_>, Vec<_>) = trials.cells.iter().copied().partition(has_run);
    let (cells, others) = if ran.is_empty() { (others, ran) } else { (ran, others) };
    let mut finding = regroup::finding(
        (trials.results, trials.arrays),
        trials.case,
        Symptom::Hazard,
        vec![(cells, 0)],
        others,
        &[],
    );
    finding.groups[0]
        .messages
        .extend(claim.notes.evidence.first().map(|it| it.observed.as_str().into()));
    finding
}

fn annotate(trials: &CaseTrials, finding: &mut Finding, claims: &[&Claim]) {
    let first = claims[0];
    let mut explanation = Explanation { summary: first.summary.clone(), ..Explanation::default() };
    let mut told = Vec::new();
    for claim in claims {
        explanation.experiments.extend(&claim.notes.trials);
        claim.next.iter().for_each(|it| push_new(&mut explanation.next, it.clone()));
        if !told.contains(&&claim.summary) {
            if !told.is_empty() && trials.case.program().is_some() {
                explanation.summary += &format!(" {}", claim.summary);
            }
            told.push(&claim.summary);
            claim.notes.evidence.iter().for_each(|it| push_new(&mut finding.evidence, it.clone()));
        }
        judge_groups(trials, finding, claim);
    }
    let is_tolerable = claims.iter().all(|it| it.is_tolerable);
    explanation.next.extend(tolerance::advice(trials, finding, is_tolerable));
    explanation.experiments.sort_unstable();
    explanation.experiments.dedup();
    let is_shared =
        |part: fn(&Claim) -> Option<String>| claims.iter().all(|it| part(it) == part(first));
    explanation.workaround =
        first.workaround.clone().filter(|_| is_shared(|it| it.workaround.clone()));
    explanation.root = first.root.clone().filter(|_| is_shared(|it| it.root.clone()));
    let is_out = |cause: &Cause| {
        *cause != finding.cause && claims.iter().all(|it| it.notes.ruled_out.contains(cause))
    };
    explanation.ruled_out = Cause::ALL.iter().copied().filter(is_out).collect();
    let shown = claims.iter().find_map(|claim| claim.code.as_ref());
    explanation.code = shown.map(|ends| code::differences(trials, ends)).unwrap_or_default();

    if finding.cause == Cause::Device {
        (finding.axes, finding.confounded) = (first.axes.clone(), Vec::new());
    }
    finding.line =
        finding.line.take().or_else(|| claims.iter().find_map(|claim| claim.line.clone()));
    finding.explanation = Some(explanation);
}

fn judge_groups(trials: &CaseTrials, finding: &mut Finding, claim: &Claim) {
    let Some(output) = claim.about.output else { return };
    for group in &mut finding.groups {
        let has = |array: Option<_>| {
            group.cells.iter().all(|&cell| {
                let result = trials.results.cells[cell as usize].outcome.outputs.get(output);
                result.is_some_and(|it| it.digests == array.as_slice())
            })
        };
        if has(claim.wrong) {
            group.verdict = GroupVerdict::Wrong;
        } else if has(claim.right) && group.verdict == GroupVerdict::Unknown {
            group.verdict = GroupVerdict::Right;
        }
    }
}
