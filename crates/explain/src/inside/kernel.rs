//! One kernel's verdict, from its digests and its replays.

use std::collections::BTreeSet;

use archsweep_compare::records::{Bridge, Paired};
use archsweep_model::*;

use super::{Inside, choose, death, launch::Shown, library, replay::Replay};
use crate::trials::{
    Wait, {self},
};

const OVER_BUDGET: &str = "no launch of it fits in the `budget` for snapshots";

/// `taken` has the snapshots of each side.
pub(super) fn judge<'a>(
    inside: &'a Inside<'a>,
    paired: &'a Paired<'a>,
    taken: &'a [Vec<Snapshot>],
) -> Wait<(JudgedKernel, Vec<Finding>)> {
    let (records, mut judged) = (&inside.records, inside.records.judge(paired));
    if judged.is_left_out {
        return Ok((judged, Vec::new()));
    }
    let obstacle = choose::obstacle(records, paired);
    let is_replayed = obstacle.is_none() && !choose::is_needless(records, paired);
    let mut own = Vec::from_iter(
        taken[paired.members[0].0]
            .iter()
            .filter(|it| is_replayed && it.of.kernel == judged.signature),
    );
    let deaths = records.deaths(paired);
    for (side, fatal) in deaths.iter().filter(|it| it.0 != paired.members[0].0) {
        own.extend(taken[*side].iter().filter(|it| it.of == fatal.of));
    }
    own.sort_by_key(|it| it.of.occurrence);
    let replays = trials::all(own.iter().map(|it| Replay::run(inside, paired, it)))?;
    let none = obstacle.unwrap_or(if is_replayed { OVER_BUDGET } else { "its image has no PTX" });
    let is_sampled = (replays.len() as u64) < judged.launches;
    let sampled = || is_sampled.then(|| "only some launches were checked".to_owned());
    judged.unchecked = unchecked(&replays, none).or_else(sampled);

    let is_alone = !records.is_everywhere(paired) && judged.verdict != KernelVerdict::Same;
    let (mut shown, mut known, mut is_doubted) = (Vec::new(), None, false);
    let mut harmless = Vec::new();
    for (snapshot, replay) in own.iter().zip(replays) {
        let verdict = match replay {
            Ok(mut replay) => {
                let is_last = snapshot.of.occurrence == own[own.len() - 1].of.occurrence;
                let shown = match replay.of_death(&judged.name, is_doubted) {
                    Some(shown) => shown?,
                    None => replay.judge(&judged.name, [is_alone, is_last], known)?,
                };
                is_doubted |= matches!(shown, Shown::Nothing(_) | Shown::Doubt(_));
                judged.lines.append(&mut replay.lines);
                harmless.append(&mut replay.harmless);
                if judged.accuracy.is_empty() {
                    judged.accuracy = replay.accuracy;
                }
                shown
            }
            Err(why) => Shown::Nothing(why),
        };
        if let Shown::Rounding(cause, _) = verdict {
            known = known.or(cause);
        }
        shown.push((Some(snapshot.of.occurrence), verdict));
    }
    judged.lines.sort();
    judged.lines.dedup();
    let deaths = deaths.iter().filter_map(|it| death::unexplained(it.1, &shown, none));
    shown.splice(..0, Vec::from_iter(deaths.map(|it| (None, it))));
    shown.extend(unexplained(paired, &shown, none).map(|it| (None, it)));
    let points = paired.shared_points().iter();
    let bridged = points.map(|it| library::at_shared_point(inside, paired, it, taken));
    let bridged = Option::<Vec<_>>::from_iter(bridged).unwrap_or_default();
    let is_open = bridged.is_empty() && paired.bridge != Bridge::Same;
    shown.extend(bridged.into_iter().map(|it| (None, it)));
    // Its own PTX says nothing of what another version of the program computes.
    if is_open && records.is_of_other_version(paired) {
        let why = "another environment has other code in its place, and the two were never given equal inputs";
        shown.push((None, Shown::Doubt(why.to_owned())));
    }
    if shown.is_empty() && is_replayed || obstacle.is_some() && !paired.is_equal {
        shown.push((None, Shown::Nothing(none.to_owned())));
    }
    judged.rounds_beside_race = has_only_races(&shown)
        && !harmless.is_empty()
        && harmless.iter().all(|&it| it.is_rounding() && it != Cause::Nondeterministic);
    Ok(add_up(judged, paired, shown))
}

/// Whether it has races that changed no result, and nothing else is wrong or in doubt.
fn has_only_races(shown: &[(Option<u64>, Shown)]) -> bool {
    let is_race = |it: &Finding| (it.symptom, it.cause) == (Symptom::Hazard, Cause::Race);
    shown.iter().any(|it| matches!(it.1, Shown::Findings(_)))
        && shown.iter().all(|it| match &it.1 {
            Shown::Findings(all) => all.iter().all(is_race),
            Shown::Same | Shown::Rounding(..) => true,
            Shown::Nothing(_) | Shown::Doubt(_) => false,
        })
}

/// A launch that gave other outputs in the program, from equal inputs, and whose replay does not say why.
fn unexplained(paired: &Paired, shown: &[(Option<u64>, Shown)], none: &str) -> Option<Shown> {
    let mut suspects =
        paired.suspects.iter().take(choose::MOST_SUSPECTS).filter(|it| it.has_equal_parameters);
    suspects.find_map(|suspect| {
        let why = match shown.iter().find(|it| it.0 == Some(suspect.occurrence)).map(|it| &it.1) {
            Some(Shown::Rounding(..) | Shown::Findings(_)) => return None,
            Some(Shown::Same) if paired.kernel.code.iter().any(|it| it.has_atomics) => {
                let how =
                    "it has atomics, and its results differ in the program and agree on their own";
                return Some(Shown::Rounding(Some(Cause::Nondeterministic), how.to_owned()));
            }
            Some(Shown::Same) => "no replay shows that",
            Some(Shown::Nothing(why) | Shown::Doubt(why)) => why,
            None => none,
        };
        Some(Shown::Doubt(format!("its outputs differ for equal inputs, and {why}")))
    })
}

fn add_up(
    mut judged: JudgedKernel,
    paired: &Paired,
    shown: Vec<(Option<u64>, Shown)>,
) -> (JudgedKernel, Vec<Finding>) {
    let is_shared = paired.members.len() > 1 || judged.verdict == KernelVerdict::Same;
    let mut compared = BTreeSet::from_iter(paired.equal.iter().copied().filter(|_| is_shared));
    let (mut findings, mut rounding, mut doubt, mut nothing, mut is_same) =
        (Vec::<Finding>::new(), None, None, None, false);
    for (occurrence, shown) in shown {
        compared
            .extend(occurrence.filter(|_| !matches!(shown, Shown::Nothing(_) | Shown::Doubt(_))));
        match shown {
            Shown::Same => is_same = true,
            Shown::Rounding(cause, how) => drop(rounding.get_or_insert((cause, how))),
            Shown::Nothing(why) => drop(nothing.get_or_insert(why)),
            Shown::Doubt(why) => drop(doubt.get_or_insert(why)),
            Shown::Findings(mut new) => {
                let is_death = |it: &Finding| it.symptom == Symptom::Fails;
                // The launch that a program dies in tells most of a hazard.
                for death in new.iter().filter(|it| is_death(it)) {
                    findings.retain(|it| {
                        (it.symptom, it.cause, &it.line)
                            != (Symptom::Hazard, death.cause, &death.line)
                    });
                }
                new.retain(|new| is_death(new) || findings.iter().all(|it| it.cause != new.cause));
                findings.extend(new);
            }
        }
    }
    (judged.verdict, judged.cause, judged.detail) =
        match (findings.iter().map(|it| it.cause).min(), doubt, rounding) {
            (Some(cause), ..) => (KernelVerdict::Differs, Some(cause), None),
            (None, Some(why), _) => (KernelVerdict::NotCompared, None, Some(why)),
            (None, None, Some((cause, how))) => (KernelVerdict::Rounding, cause, Some(how)),
            _ if judged.verdict == KernelVerdict::Same => (KernelVerdict::Same, None, None),
            _ if is_same => {
                let is_alone = paired.members.len() == 1;
                (
                    KernelVerdict::Same,
                    None,
                    is_alone.then(|| "as its own PTX gives; no other cell has it".to_owned()),
                )
            }
            _ => (KernelVerdict::NotCompared, None, nothing.or(judged.detail)),
        };
    judged.compared = compared.len() as u64;
    // The first cell may have died before another.
    judged.launches = judged.launches.max(judged.compared);
    (judged, findings)
}

/// Why the checks of these replays leave something out.
fn unchecked(replays: &[Result<Replay, String>], none: &str) -> Option<String> {
    let Some(first) = replays.first() else { return Some(none.to_owned()) };
    if replays.iter().all(Result::is_err) {
        return first.as_ref().err().cloned();
    }
    let checks = replays
        .iter()
        .flatten()
        .flat_map(|it| &it.members)
        .flat_map(|it| &it.outcome.kernel().check);
    Some(match checks.filter_map(|it| it.unchecked.as_ref()).max()? {
        Unchecked::NoPtx => "its image has no PTX".to_owned(),
        Unchecked::Sample { .. } => "only a sample of its blocks was checked".to_owned(),
        Unchecked::Fences => "its fences around `wgmma` or bulk copies were not checked".to_owned(),
        Unchecked::History => {
            "too many threads share some memory for all their accesses to be kept".to_owned()
        }
        Unchecked::Executor { reason } | Unchecked::Lost { reason } => reason.clone(),
    })
}
